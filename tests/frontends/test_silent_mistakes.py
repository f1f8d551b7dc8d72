"""Contracts that would build, and then give wrong values."""

import crosswarp as cw
import numpy as np
from support.built import kernel, project
from support.projects import build, build_error

PTX = """.version 7.0
.target sm_70
.address_size 64
.entry pair(.param .u64 x, .param .u64 y) { ret; }
.entry packed(.param .align 8 .b8 bytes[16]) { ret; }
"""
NUMBA = """from numba import cuda

@cuda.jit
def k(bias, y):
    y[0] = 1
    if bias is not None:
        y[0] += bias[0]
"""
OPTIONAL = "k(bias: f32[1]? = None, y: out f32[1])"


def test_zeroed_output_cannot_be_in_place(tmp_path):
    contract = kernel("k.ptx", "pair(x: f32[n], y: out f32[n] zeroed)", more='inplace = [["x", "y"]]')
    assert "one is `zeroed`" in build_error(tmp_path, {"k.ptx": PTX, **project(contract)})


def test_float_literal_needs_a_typed_member(tmp_path):
    contract = kernel("k.ptx", "k(x: f32[n])", "packed({x, 2.5})")
    assert "`2.5` could be f32 or f64" in build_error(tmp_path, {"k.ptx": PTX, **project(contract)})


def test_is_none_does_not_guard_an_optional_tensor(tmp_path):
    error = build_error(tmp_path, {"k.py": NUMBA, **project(kernel("k.py", OPTIONAL))})
    assert "bias may be absent, but `bias is not None` in k is settled as it compiles" in error


def test_two_overloads_do(tmp_path):
    one = "block = 1\ngrid = 1"
    given = kernel("k.py", OPTIONAL, more='requires = ["present(bias)"]', launch=one)
    absent = kernel("k.py", OPTIONAL, "k(null, y)", launch=one)
    k = cw.load(build(tmp_path, {"k.py": NUMBA, **project(given, absent)})).k
    assert k(np.float32([2])).tolist() == [3]
    assert k(y=np.zeros(1, np.float32)).tolist() == [1]
