import functools

import crosswarp as cw
import crosswarp.torch
import pytest
import torch

X = torch.zeros(4, 6)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("scale = x.sum().item()", "reads a tensor's values back to the host"),
        ("scale = 1.0 if x[0, 0] else 2.0", "reads a tensor's values back to the host"),
        ("x = x.cpu()", "reads a tensor's values back to the host"),
        ("x = torch.relu(x)", "PyTorch's `relu` cannot be exported"),
        ("x = x + x", "PyTorch's `add` cannot be exported"),
        ("x = x @ x.T", "PyTorch's `matmul` cannot be exported"),
        ("mask = x != x.shape[0]", "PyTorch's `ne` cannot be exported"),
        ("x = x * x", "only by a number or a tensor of rank 0"),
        ("x = x[[0, 2]]", "gathers elements"),
        ("x = x.view(torch.int32)", "a view cannot change the dtype"),
        ("offset = x.data_ptr() + 4", "uses a tensor's address"),
        ("name = torch.cuda.get_device_name()", "cannot read the device's name"),
        ("stream = torch.cuda.Stream()", "runs on its caller's stream"),
        ("x = torch.rand(4, 6, device=x.device)", "PyTorch's `rand` cannot be exported"),
        ("seed = int(torch.randint(9, (1,)).item())", "draws a random number on the host"),
        ("x = x.type(torch.HalfTensor)", "is no torch.dtype"),
        ("x = x.view(5, -1)", "RuntimeError: shape .5, -1. is invalid for 24 elements"),
        ("assert x.ndim == 3, 'three axes'", "AssertionError: three axes"),
    ],
)
def test_names_the_file_and_line(library, tmp_path, line, cause):
    module = library(f"def f(x):\n    {line}\n    return launch(x)\n")
    before = (tmp_path / "out/crosswarp.toml").read_text()
    with pytest.raises(cw.BuildError, match=cause) as caught:
        crosswarp.torch.export(module.f, [(X,)], tmp_path / "out")
    first, excerpt, last = str(caught.value).splitlines()
    assert first.startswith(f"{module.__file__}:{module.f.__code__.co_firstlineno + 1}: ")
    assert (excerpt.strip(), last.strip()) == (line, "while exporting f, with example 1")
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == [before]


def test_a_handler_in_the_wrapper_cannot_hide_a_refusal(library, tmp_path):
    module = library(
        "def f(x):\n    try:\n        return launch(x, scale=x.max().item())\n"
        "    except Exception:\n        return launch(x)\n"
    )
    with pytest.raises(cw.BuildError, match="`max` cannot be exported"):
        crosswarp.torch.export(module.f, [(X,)], tmp_path / "out")


@pytest.mark.parametrize("draw", ["__import__('random').random()", "__import__('numpy').random.rand()"])
def test_any_random_number_from_the_host_is_refused(library, tmp_path, draw):
    with pytest.raises(cw.BuildError, match="make the seed an argument"):
        crosswarp.torch.export(library(f"def f(x):\n    return launch(x, scale={draw})\n").f, [(X,)], tmp_path / "out")


def test_a_tensors_own_attribute_is_refused(library, tmp_path):
    x = X.clone()
    x.scale = 3.0
    module = library("def f(x):\n    return launch(x, scale=getattr(x, 'scale', 1.0))\n")
    with pytest.raises(cw.BuildError, match="a tensor's attribute scale"):
        crosswarp.torch.export(module.f, [(x,)], tmp_path / "out")


def test_a_tensor_that_the_module_keeps_is_refused(library, tmp_path):
    module = library("TABLE = torch.ones(4, 6)\ndef f(x):\n    return launch(TABLE, torch.empty_like(x))\n")
    with pytest.raises(cw.BuildError, match="x of affine is a tensor that is no argument of the wrapper"):
        crosswarp.torch.export(module.f, [(X,)], tmp_path / "out")


def test_a_string_must_be_bound(library, tmp_path):
    module = library("def f(x, mode):\n    return launch(x, scale={'double': 2.0}[mode])\n")
    with pytest.raises(cw.BuildError, match=r"f: the examples give mode as a str.*functools.partial"):
        crosswarp.torch.export(module.f, [(X, "double")], tmp_path / "out")
    package = crosswarp.torch.export(functools.partial(module.f, mode="double"), [(X,)], tmp_path / "out")
    assert package.f(torch.ones(1, 2)).tolist() == [[2.0, 3.0]]


@pytest.mark.parametrize("examples", [[], (X,), [X], X])
def test_examples_must_be_a_list_of_tuples(library, tmp_path, examples):
    with pytest.raises(TypeError, match="a list of examples, each a tuple"):
        crosswarp.torch.export(library("").launch, examples, tmp_path / "out")


def test_a_build_that_fails_leaves_the_folder_as_it_was(library, tmp_path):
    contracts = tmp_path / "out/crosswarp.toml"
    contracts.write_text(before := contracts.read_text() + "[[kernel]]\nsignature = 'broken('\n")
    with pytest.raises(cw.BuildError, match=r"kept as .*crosswarp.failed.toml"):
        crosswarp.torch.export(library("").launch, [(X,)], tmp_path / "out")
    assert contracts.read_text() == before
