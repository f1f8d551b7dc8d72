"""Sources that include PyTorch's headers. Those take nvcc a long time, so each test does much."""

from pathlib import Path

import crosswarp as cw
import pytest
import torch
from support.projects import PACKAGE_TABLE, build, build_error

CONTRACTS = """
[common.all]
source = "extension.cu"
types = { T = ["f16", "f32"] }
block = 32

[[kernel]]
use = "all"
signature = "add_bias(x: T[m, d] strided, bias: T[d], y: out T[m, d])"
entry = "add_bias_kernel<T>"
grid = "m"

[[kernel]]
use = "all"
signature = "is_half(x: T[], by: T, y: out f32[])"
entry = "is_half_kernel<T>"
block = 1
grid = 1
"""
# Small enough to compile quickly. The host code instantiates the kernel with HOST.
UNDISPATCHED = """
#include <c10/util/Half.h>
#include <cuda_fp16.h>
template <class T> __global__ void which(const T* x, int* y) { *y = std::is_same_v<T, c10::Half>; }
void launch(HOST* x, int* y) { which<<<1, 1>>>(x, y); }
"""
WHICH = """[[kernel]]
source = "k.cu"
signature = "which(x: f16[], y: out i32[])"
entry = "which<f16>"
block = 1
grid = 1
"""


def test_an_extension_builds_as_it_is(tmp_path):
    files = {"extension.cu": Path(__file__).with_name("extension.cu").read_text()}
    package = cw.load(build(tmp_path, files | {"crosswarp.toml": PACKAGE_TABLE + CONTRACTS}))
    for dtype in (torch.float16, torch.float32):
        x, bias = torch.randn(70, 5).to(dtype).T, torch.randn(70).to(dtype)
        torch.testing.assert_close(package.add_bias(x, bias), 0.5 * x + bias)
    assert package.is_half(torch.tensor(3.0).half(), 0.5).item() == 1.5


def test_an_accessor_holds_a_tensor_to_its_rank(tmp_path):
    source = "#include <ATen/core/TensorAccessor.h>\n#include <c10/util/Half.h>\n"
    source += "__global__ void which(at::PackedTensorAccessor32<c10::Half, 1> x, int* y) { *y = x.size(0); }"
    contract = WHICH.replace("<f16>", "").replace("f16[]", "f16[m, n]")
    error = build_error(tmp_path, {"k.cu": source, "crosswarp.toml": PACKAGE_TABLE + contract})
    assert "x has rank 2, but parameter x" in error and "has rank 1" in error


@pytest.mark.parametrize(("host", "is_pytorchs"), [("c10::Half", 1), ("__half", 0)])
def test_a_template_gets_the_half_that_the_host_code_gives_it(tmp_path, host, is_pytorchs):
    files = {"k.cu": UNDISPATCHED.replace("HOST", host), "crosswarp.toml": PACKAGE_TABLE + WHICH}
    assert cw.load(build(tmp_path, files)).which(torch.zeros(()).half()).item() == is_pytorchs


def test_says_how_to_install_headers_that_are_missing(tmp_path):
    files = {"k.cu": "#include <cutlass/absent.h>", "crosswarp.toml": PACKAGE_TABLE + WHICH}
    error = build_error(tmp_path, files, env={"CROSSWARP_PYTHON": "/bin/false"})
    assert "cutlass/absent.h" in error and "pip install nvidia-cutlass" in error
