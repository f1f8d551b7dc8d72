import subprocess
import sys

import crosswarp as cw
import crosswarp.torch
import pytest
import torch
from support.layout import PACKAGES
from torch._dynamo.testing import CompileCounterWithBackend
from torch.nn import functional
from torch.testing import assert_close


@pytest.fixture(scope="module")
def ops():
    package = cw.load(PACKAGES / "cuda_examples.cwk")
    ops = crosswarp.torch.register(package, backward={"layernorm": "layernorm_backward"})
    return ops


@pytest.fixture(scope="module", autouse=True)
def other_operators():
    for name in ["cases", "trio", "cooperation", "layers"]:
        crosswarp.torch.register(cw.load(PACKAGES / f"{name}.cwk"))


@pytest.fixture(autouse=True)
def nothing_compiled():
    torch.compiler.reset()


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def leaves(rows, width, dtype=torch.float32):
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in [(rows, width), (width,), (width,)]]


def integers(*shape, dtype=torch.int32):
    return torch.randint(0, 100, shape, dtype=dtype)


def assert_same_values_and_gradients(function, reference, inputs):
    found, expected = function(*inputs), reference(*inputs)
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    gradient = torch.randn_like(expected)
    gradients = [torch.autograd.grad(result, inputs, gradient) for result in (found, expected)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_importing_crosswarp_does_not_import_torch():
    subprocess.run([sys.executable, "-c", "import crosswarp, sys; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    "schema",
    [
        "trio::saxpy(float alpha, Tensor x, Tensor(a2!) y) -> ()",
        "cases::add(Tensor x, float amount=1.) -> Tensor y",
        "cases::add_optional(Tensor x, Tensor? bias=None) -> Tensor y",
        "cases::split(SymInt n, Tensor x) -> (Tensor low, Tensor high)",
        "cases::count(Tensor(a0!) first, Tensor(a1!) second) -> ()",
        "cases::slow_fill(float value, SymInt cycles, Tensor(a1!) y) -> ()",
        "cooperation::take_turns(Tensor(a0!) order) -> ()",
    ],
)
def test_schema_follows_the_contract(schema):
    namespace, name = schema.partition("(")[0].split("::")
    assert str(getattr(getattr(torch.ops, namespace), name).default._schema) == schema


CALLS = {
    "default": lambda: (torch.ops.cases.add, torch.randn(5)),
    "absent": lambda: (torch.ops.cases.add_optional, torch.randn(5)),
    "present": lambda: (torch.ops.cases.add_optional, torch.randn(5), torch.randn(5)),
    "overloads": lambda: (torch.ops.cases.choose, torch.randn(7)),
    "shape from a scalar": lambda: (torch.ops.cases.split, 3, torch.randn(6)),
    "strided": lambda: (torch.ops.trio.transpose, torch.randn(6, 4)[::2]),
    "batch and dtype": lambda: (torch.ops.trio.rmsnorm, torch.randn(2, 3, 8).half(), torch.randn(8).half()),
    "inout": lambda: (torch.ops.trio.saxpy, 2.0, torch.randn(5), torch.randn(5)),
    "atomic and out": lambda: (torch.ops.cooperation.sum_by_last_block, integers(3, 40), integers(4) * 0),
    "passed out": lambda: (torch.ops.cases.slow_fill, 2.0, 0, torch.zeros(1)),
}


@pytest.mark.parametrize("call", CALLS)
def test_passes_opcheck(device, call):
    operator, *arguments = CALLS[call]()
    assert set(torch.library.opcheck(operator.default, tuple(arguments)).values()) == {"SUCCESS"}


@pytest.mark.parametrize(("dtype", "count"), [(torch.float32, 3), (torch.float16, 2)])
def test_passes_opcheck_with_a_backward(ops, device, dtype, count):
    arguments = tuple(leaves(2, 40, dtype)[:count])
    assert set(torch.library.opcheck(ops.layernorm.default, arguments).values()) == {"SUCCESS"}


def test_compiled_code_sees_results_and_mutations(device):
    def function(x, y):
        before = y + 0
        torch.ops.trio.saxpy(2.0, torch.ops.cases.add(x, amount=3.0), y)
        return y - before

    x, y = torch.arange(5.0), torch.ones(5)
    assert_close(compiled(function)(x, y), 2 * (x + 3))
    assert_close(y, 2 * (x + 3) + 1)


def test_mutation_is_seen_by_autograd(device):
    y = torch.ones(3, requires_grad=True).exp()
    torch.ops.trio.saxpy(2.0, torch.ones(3), y.detach())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_new_sizes_do_not_recompile(device):
    def function(x, weight):
        low, high = torch.ops.cases.split(x.numel() // 2, torch.ops.trio.rmsnorm(x, weight).flatten())
        return torch.ops.cases.choose(low) * high

    counter = CompileCounterWithBackend("aot_eager")
    dynamic = compiled(function, counter, dynamic=True)
    for rows, width in [(3, 10), (4, 16), (2, 2048)]:  # Each takes other variants.
        x, weight = torch.randn(rows, width), torch.randn(width)
        assert_close(dynamic(x, weight), function(x, weight))
    assert counter.frame_count == 1


@pytest.mark.parametrize("backend", [None, "aot_eager"])
def test_gradients_are_those_of_pytorch(ops, device, backend):
    def function(x, weight, bias):
        y, _mean, _rstd = ops.layernorm(x, weight, bias)
        return y.t() * 2

    def reference(x, weight, bias):
        return functional.layer_norm(x, weight.shape, weight, bias).t() * 2

    tested = compiled(function, dynamic=True) if backend else function
    with torch._dynamo.config.patch(error_on_recompile=True):
        for shape in [(5, 40), (3, 70)]:
            assert_same_values_and_gradients(tested, reference, leaves(*shape))


@pytest.mark.gpu
def test_inductor_runs_forward_backward_and_mutation(ops):
    def function(x, weight, bias):
        scale = torch.ones_like(weight)
        torch.ops.trio.saxpy(1.0, torch.full_like(weight, 2), scale)
        return ops.layernorm(x.sin(), weight, bias)[0] * scale

    def reference(x, weight, bias):
        return functional.layer_norm(x.sin(), weight.shape, weight, bias) * 3

    with torch.device("cuda"):
        assert_same_values_and_gradients(compiled(function, "inductor"), reference, leaves(9, 300))


def test_backward_takes_any_layout_and_skips_what_needs_no_gradient(ops, device):
    wide, weight = torch.randn(4, 50), torch.randn(40, requires_grad=True)
    y, mean, _ = ops.layernorm(wide[:, :40], weight)
    y.sum().backward()
    assert not mean.requires_grad
    assert_close(weight.grad, functional.layer_norm(wide[:, :40], [40]).sum(0), atol=1e-4, rtol=1e-4)


def test_refuses_to_lose_a_gradient(device):
    x = torch.ones(3, requires_grad=True)
    with pytest.raises(cw.ContractError, match="x requires grad"):
        torch.ops.cases.add(x)
    with pytest.raises(RuntimeError, match="x requires grad, but the kernel has no backward"):
        compiled(lambda x: torch.ops.cases.add(x))(x)
    with torch.no_grad():
        assert compiled(lambda x: torch.ops.cases.add(x))(x).tolist() == [2, 2, 2]


def test_contract_is_checked_when_traced_and_when_launched(device):
    with pytest.raises(cw.ContractError, match=r"cases\.add: x has dtype i32, but must be f32"):
        torch.ops.cases.add(torch.empty(3, dtype=torch.int32, device="meta"))
    with pytest.raises(cw.ContractError, match=r"bias has shape \[4\], but n = 3"):
        compiled(lambda x, bias: torch.ops.cases.add_optional(x, bias))(torch.ones(3), torch.ones(4))


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        ({"add": "subtract"}, "cases has no kernel 'subtract'; it has echo"),
        ({"reverse": "add"}, "its input x must have a default, or be one of values, grad_values"),
        ({"add": "split"}, "cases.split, as the backward of add: its input n must have a default, or be one of x, y"),
        ({"add": "copy"}, "its output y must be one of grad_x"),
    ],
)
def test_refuses_backward_that_does_not_match_and_defines_nothing(cases, backward, message):
    with pytest.raises(cw.Error, match=message):
        crosswarp.torch.register(cases, namespace="mismatched", backward=backward)
    assert not hasattr(torch.ops.mismatched, "echo")


@pytest.mark.parametrize(
    ("namespace", "message"),
    [(None, "cases.echo exists already"), ("a::b", "identifier"), ("load_library", "does not use itself")],
)
def test_refuses_namespace_that_is_taken_or_malformed(cases, namespace, message):
    with pytest.raises(cw.Error, match=message):
        crosswarp.torch.register(cases, namespace=namespace)
