"""Tensor descriptors and scratch memory. The CPU device runs sm_80's code, and an H100 runs sm_90's."""

from pathlib import Path

import crosswarp as cw
import pytest
import torch
from support.built import Built
from support.projects import build


@pytest.fixture(scope="module")
def package(tmp_path_factory, compiler):
    sources = Path(__file__).with_name("descriptors").glob("*.*")
    return build(tmp_path_factory.mktemp("descriptors"), {path.name: path.read_bytes() for path in sources}, compiler)


@pytest.fixture(scope="module")
def descriptors(package):
    return cw.load(package)


@pytest.mark.parametrize("name", ["from_host", "on_device"])
def test_descriptor_moves_tiles_that_overhang_the_tensor(descriptors, device, name):
    x = torch.randn(70, 208)[:, :200]
    y = torch.zeros(72, 204)
    descriptors[name](x, y=y[:70, :200])
    assert torch.equal(y, torch.nn.functional.pad(x + x, (0, 4, 0, 2)))


def test_descriptors_feed_a_matrix_product(descriptors, device):
    a, b = (torch.randint(-4, 5, shape).half() for shape in [(70, 96), (96, 72)])
    assert torch.equal(descriptors.product(a, b), a.float() @ b.float())


def test_scratch_from_the_contract_is_a_pointer_to_bytes(descriptors, device):
    x = torch.randn(128)
    assert torch.equal(descriptors.reverse(x), x.flip(0))


def test_only_sm_90_takes_tensor_maps_and_global_scratch(package):
    built = Built(package)
    assert sorted(len(variant.get("tensor_maps", [])) for variant in built.variants("from_host")) == [0, 2]
    assert sorted(len(variant.get("scratch", [])) for variant in built.variants("on_device")) == [0, 1]
