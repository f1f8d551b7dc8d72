"""A result has the same shape when it is traced as when it is launched."""

import subprocess

import crosswarp as cw
import crosswarp.torch
import pytest
import torch
from support.built import kernel, project
from support.layout import PACKAGES
from support.projects import build

SIZES = {
    "scaled": ("by: f32", "floor(n * by)"),
    "scaled_half": ("by: f16", "ceil(n * by)"),
    "scaled_brain": ("by: bf16", "ceil(n * by)"),
    "mixed": ("by: f64", "ceil(sqrt(float(n)) + log2(float(n)) - pow(by, 2.0) / 3.0)"),
    "compared": ("by: f32", "floor(max(by, 0.5) * n) + (by < 0.7) + 2 * (min(by, 1.0) == 1.0)"),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    launch = 'block = 1\ngrid = "y.size"'
    kernels = [
        kernel("k.cu", f"{name}(x: f32[n], {scalar}, y: out f32[{size}])", "fill(y)", launch=launch)
        for name, (scalar, size) in SIZES.items()
    ]
    too_large = 'shared = "1024 * n"'
    kernels += [
        kernel("k.cu", "fitted(x: f32[n], y: out f32[1])", "fill(y)", too_large, launch),
        kernel("k.cu", "fitted(x: f32[n], y: out f32[2])", "fill(y)", launch=launch),
    ]
    for name, qualifier in [("sums", ""), ("aligned_sums", "align 16")]:
        for block, first in [(4, qualifier), (16, "")]:
            signature = f"{name}(x: f32[n] {first}, y: out f32[cdiv(n, {block})])"
            kernels.append(kernel("k.cu", signature, "fill(y)", f'requires = ["n <= {block**2}"]', launch))
    kernels += [
        kernel("k.cu", "padded(x: f32[n], extra: f32[..., n]? = None, y: out f32[n + batch])", "fill(y)", "", launch),
        kernel("k.cu", "stepped(x: f32[m, n] strided, y: out f32[x.stride[0]])", "fill(y)", "", launch),
        kernel("k.cu", "rounded(x: f32[n], k: i32, y: out f32[next_pow2(n) + cdiv(n, k) + 9])", "fill(y)", "", launch),
        kernel(
            "k.cu",
            "reserved(x: f32[n], y: out f32[n], lambda: f32 = -2)",
            "fill(y)",
            'requires = ["lambda < 0.0"]',
            launch,
        ),
        kernel("k.cu", "ranged(x: f32[n], v: i32, y: out f32[1])", "fill(y)", 'requires = ["v != 0"]', launch),
        kernel("k.cu", "ranged(x: f32[n], v: i64, y: out f32[2])", "fill(y)", "", launch),
        kernel("k.cu", "per_sm(x: f32[n], y: out f32[device.sms])", "fill(y)", "", launch),
    ]
    files = {**project(*kernels), "k.cu": "__global__ void fill(float* y) { y[blockIdx.x] = 1; }"}
    return cw.load(build(tmp_path_factory.mktemp("floats"), files))


@pytest.fixture(scope="module")
def ops(package):
    return crosswarp.torch.register(package, namespace="floats")


@pytest.mark.parametrize("name", SIZES)
def test_traced_shape_is_the_launched_one(ops, name):
    operator = getattr(ops, name)
    for n, by in [(10, 0.7), (1000, 0.1), (64, 1.5), (1000, 0.3)]:
        assert operator(torch.empty(n, device="meta"), by).shape == operator(torch.empty(n), by).shape


def test_each_symbolic_size_gets_its_own_shape(ops):
    compiled = torch.compile(lambda x: ops.scaled(x, 0.7).shape[0], fullgraph=True, dynamic=True, backend="aot_eager")
    assert [compiled(torch.empty(n)) for n in (10, 15)] == [6, 10]  # As an f32, 0.7 is a little less.


def test_launch_is_refused_if_the_traced_variant_does_not_fit_the_device(ops):
    compiled = torch.compile(lambda x: (y := ops.fitted(x)) * len(y), fullgraph=True, backend="aot_eager")
    assert compiled(torch.empty(4)).tolist() == [1]
    with pytest.raises(cw.ContractError, match=r"y is torch.float32\[2\], but traced code expects torch.float32\[1\]"):
        compiled(torch.empty(4096))


@pytest.mark.parametrize(
    ("name", "arguments", "size"),
    [
        ("padded", lambda: [torch.empty(4)], 4),
        ("padded", lambda: [torch.empty(4), torch.empty(2, 3, 4)], 10),
        ("stepped", lambda: [torch.empty(6, 5)[::2]], 10),
        ("stepped", lambda: [torch.empty(6, 5)[::6]], 5),
        ("rounded", lambda: [torch.empty(9), 2], 30),
        ("rounded", lambda: [torch.empty(9), -2], 21),
        ("sums", lambda: [torch.empty(13)], 4),
        ("sums", lambda: [torch.empty(17)], 2),
    ],
)
def test_launch_meta_and_symbolic_tracing_agree(ops, name, arguments, size):
    operator = getattr(ops, name)
    assert len(operator(*arguments())) == size
    with torch.device("meta"):
        assert len(operator(*arguments())) == size
    torch.compiler.reset()
    traced = torch.compile(lambda *args: operator(*args).shape[0], fullgraph=True, dynamic=True, backend="eager")
    assert traced(*arguments()) == size


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("sums", 300, r"(?s)requires n <= 16, but n = 300.*requires n <= 256"),
        ("aligned_sums", 13, "layout or alignment"),
        ("per_sm", 1, "depends on a property of the device"),
    ],
)
def test_refuses_what_tracing_cannot_decide(ops, name, size, message):
    with pytest.raises(cw.ContractError, match=message):
        getattr(ops, name)(torch.empty(size, device="meta"))


def test_symbolic_scalar_is_guarded_where_its_range_decides(ops):
    compiled = torch.compile(lambda x, v: len(ops.ranged(x, v)), fullgraph=True, dynamic=True, backend="eager")
    assert [compiled(torch.empty(4), v) for v in (5, 2**40, 7, -(2**31) - 1)] == [1, 2, 1, 2]


def test_launch_is_held_to_a_graph_that_another_process_traced(package):
    fitted = crosswarp.torch.register(package, namespace="never_traced").fitted
    with pytest.raises(cw.ContractError, match="traced code expects"):
        fitted(torch.empty(4096))


def test_schema_avoids_names_that_python_reserves(ops):
    assert str(ops.reserved.default._schema) == "floats::reserved(Tensor x, float lambda_=-2.) -> Tensor y"


def test_registering_starts_no_process(monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    ops = crosswarp.torch.register(cw.load(PACKAGES / "cases.cwk"), namespace="without_process")
    assert ops.add(torch.ones(2)).tolist() == [2, 2]
