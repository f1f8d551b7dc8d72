import os
import subprocess
import sys

import crosswarp as cw
import pytest
import torch
from support.layout import PACKAGES
from torch.testing import assert_close


@pytest.fixture(scope="module")
def rust():
    return cw.load(PACKAGES / "rust.cwk")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def integers(*shape):
    """Floats whose sums and products are exact in any order."""
    return torch.randint(-9, 10, shape).float()


@pytest.mark.parametrize("n", [0, 1, 1000])
def test_vecadd(rust, device, n):
    a, b = torch.randn(2, n)
    assert torch.equal(rust.vecadd(a, b), a + b)


@pytest.mark.parametrize(("m", "k", "n"), [(32, 48, 16), (33, 17, 50), (1, 1, 1), (5, 0, 3)])
def test_matmul_with_ragged_edges(rust, device, m, k, n):
    a, b = integers(m, k), integers(k, n)
    assert torch.equal(rust.matmul(a, b), a @ b)


@pytest.mark.parametrize("shape", [(64, 32), (33, 70), (1, 1), (0, 5)])
def test_transpose_with_ragged_edges(rust, device, shape):
    x = torch.randn(shape)
    assert torch.equal(rust.transpose(x), x.T)


@pytest.mark.parametrize(("m", "k", "n"), [(1, 8, 8), (128, 64, 256), (300, 328, 520), (2400, 72, 264), (4, 0, 8)])
def test_hgemm_with_ragged_edges(rust, device, m, k, n):
    a, b = integers(m, k), integers(k, n)
    assert torch.equal(rust.hgemm(a.half(), b.half()), (a @ b).half())


def test_hgemm_for_hopper_on_the_cpu_device():
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "hgemm_with_ragged_edges and cpu"]
    subprocess.run(command, env={**os.environ, "CROSSWARP_CPU_TARGET": "sm_90"}, check=True)


@pytest.mark.parametrize("shape", [(11, 1000), (8, 5), (3, 0)])
def test_rows_are_reduced_by_warps_and_by_blocks(rust, device, shape):
    x = integers(*shape)
    assert torch.equal(rust.row_sums(x), x.sum(1))
    assert_close(rust.row_norms(x), x.norm(dim=1))


@pytest.mark.parametrize("n", [0, 100, 300_001])
def test_histogram_adds_to_its_counts(rust, device, n):
    values, counts = torch.randint(256, (n,), dtype=torch.uint8), torch.ones(256, dtype=torch.int32)
    rust.histogram(values, counts.view(torch.uint32))
    assert torch.equal(counts.long(), values.bincount(minlength=256) + 1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_map_applies_a_closure_to_each_type(rust, device, dtype):
    x = torch.randn(3, 111, dtype=dtype)
    assert_close(rust.swish(x, 1.5), (x.float() * torch.sigmoid(1.5 * x.float())).to(dtype))
