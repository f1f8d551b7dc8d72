import functools
import os

import crosswarp as cw
import crosswarp.torch
import pytest
import torch
from support.projects import build

X = torch.zeros(4, 6)
BIAS = """
@triton.jit
def add_bias(x, bias, y, columns, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.program_id(0) * columns
    tl.store(y + row + at, tl.load(x + row + at, at < columns) + tl.load(bias + at, at < columns), at < columns)

def biased(x, bias):
    y = torch.empty_like(x)
    add_bias[(x.shape[0],)](x, bias, y, x.shape[1], triton.next_power_of_2(x.shape[1]))
    return y
"""


def affine(x, scale=2.0):
    return x * scale + torch.arange(x.shape[1]) + 0.25 * torch.arange(x.shape[0])[:, None]


def test_sizes_that_are_equal_in_the_example_stay_apart(library, export, device):
    biased = export(library(BIAS).biased, (torch.zeros(8, 8), torch.zeros(8))).biased
    x, bias = torch.randn(3, 5), torch.randn(5)
    assert torch.equal(biased(x, bias), x + bias)
    with pytest.raises(cw.ContractError, match="bias"):
        biased(x, torch.zeros(3))


def test_each_example_adds_the_calls_that_take_its_branches(library, export, device):
    f = library("def f(x):\n    return launch(x, scale=3.0) if x.shape[0] > 4 else launch(x.T).T\n").f
    tall, short = torch.randn(9, 2), torch.randn(2, 9)
    with pytest.raises(cw.ContractError, match="rows > 4"):
        export(f, (torch.zeros(5, 6),)).f(short)
    both = export(f, (torch.zeros(5, 6),), (X,)).f
    torch.testing.assert_close(both(tall), affine(tall, 3.0))
    torch.testing.assert_close(both(short), affine(short.T).T)


def test_a_wrapper_that_writes_its_argument_gives_an_operator_that_does(library, export, device):
    f = export(library("def f(x):\n    launch(x, x)\n").f, (X,)).f
    x = torch.ones(2, 3)
    f(x)
    assert torch.equal(x, affine(torch.ones(2, 3)))


def test_a_heuristics_flag_has_a_variant_for_each_value(library, export, device):
    text = """
@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def mark(y, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 1.0 if EVEN else 2.0, None if EVEN else at < n)

def f(x):
    y = torch.empty_like(x)
    mark[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](y, x.numel(), BLOCK=16)
    return y
"""
    f = export(library(text).f, (torch.zeros(32),)).f
    assert f(torch.zeros(48)).tolist() == [1.0] * 48
    assert f(torch.zeros(17)).tolist() == [2.0] * 17


def test_a_function_has_its_own_name_and_its_backward(library, export, device):
    text = """
class Twice(torch.autograd.Function):
    @staticmethod
    def forward(x, scale):
        return launch(x, scale=scale)

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.scale = inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.scale, None
"""
    function = library(text).Twice
    ops = crosswarp.torch.register(export(function, (X, 2.0)), namespace=f"twice{os.urandom(4).hex()}")
    x = torch.ones(3, 2, requires_grad=True)
    ops.Twice(x, 5.0).sum().backward()
    assert x.grad.eq(5).all()
    with torch.no_grad():
        assert list(export(function, (X, 2.0))) == ["Twice"]


def test_tracing_leaves_nothing_in_the_wrappers_module(library, export):
    module = library("seen = []\ndef f(x):\n    seen.append(x)\n    return launch(x)\n")
    before = dict(vars(module)), torch.empty, torch.cuda.is_available
    export(module.f, (X,))
    assert module.seen == []
    assert (vars(module), torch.empty, torch.cuda.is_available) == before


def test_the_folder_keeps_other_exports_and_builds_alone(library, export, tmp_path):
    module = library(BIAS)
    export(module.launch, (X,))
    export(module.biased, (X, X[0]))
    contracts = tmp_path / "out/crosswarp.toml"
    contracts.write_bytes(("\ufeff# Mine.\n" + contracts.read_text()).replace("\n", "\r\n").encode())
    export(module.launch, (X.half(),))
    assert contracts.read_text().startswith("# Mine.\n")
    package = cw.load(build(tmp_path / "out", {}))
    assert sorted(package) == ["biased", "launch"]
    assert package.launch(torch.ones(1, 1).half()).item() == 2
    with pytest.raises(cw.ContractError, match="f16"):
        package.launch(X)


def test_a_branch_on_the_capability_has_an_overload_for_each_side(library, export, device, tmp_path):
    (tmp_path / "out/crosswarp.toml").unlink()  # For the default targets.
    f = library("def f(x):\n    return launch(x, scale=3.0 if torch.cuda.get_device_capability()[0] >= 9 else 5.0)\n").f
    is_new = device == "cuda" and torch.cuda.get_device_capability()[0] >= 9
    assert export(f, (X,)).f(torch.ones(1, 1)).item() == (3 if is_new else 5)


def test_two_settings_of_one_function_ship_under_their_own_names(library, export, device):
    launch = library("").launch
    export(functools.partial(launch, scale=3.0), (X,), name="triple")
    package = export(functools.partial(launch, scale=5.0), (X,), name="quintuple")
    assert [package[name](torch.ones(1, 1)).item() for name in ("triple", "quintuple")] == [3, 5]


def test_a_kernels_global_has_the_value_that_it_was_given_before_the_export(library, export, device):
    text = """
GAIN = tl.constexpr(1.0)

@triton.jit
def gain(y):
    tl.store(y, GAIN)

def f(x):
    gain[(1,)](y := x.new_empty(()))
    return y
"""
    module = library(text)
    module.GAIN = module.tl.constexpr(3.0)
    assert export(module.f, (X,)).f(torch.ones(1, 1)).item() == 3


def test_a_reshape_that_copied_refuses_the_calls_in_which_a_write_would_show(library, export, device):
    f = library("def f(x):\n    flat = x.reshape(-1, x.shape[-1])\n    return launch(flat, flat)\n").f
    f = export(f, (torch.zeros(2, 4, 9)[:, :3, :6],)).f
    assert f(torch.zeros(2, 4, 9)[:, :3, :6]).shape == (6, 6)
    with pytest.raises(cw.ContractError, match="requires"):
        f(torch.zeros(2, 3, 9)[:, :, :6])


def test_pythons_types_and_numpys_functions_mean_what_they_do_in_pytorch(library, export, device):
    f = library("import numpy\ndef f(x):\n    return x.to(int).movedim(0, 1) * (1 / numpy.sqrt(x.shape[0]))\n").f
    x = torch.randn(9, 2) * 5
    torch.testing.assert_close(export(f, (X,)).f(x), f(x))
