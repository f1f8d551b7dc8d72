"""What Numba links into a kernel by itself. tests/conformance/test_python_kernels.py runs such kernels on each device."""

from support.projects import PACKAGE_TABLE, build_error


def test_function_that_nothing_defines_is_still_named(tmp_path):
    source = """from numba import cuda
missing = cuda.declare_device("missing", "float32()")
@cuda.jit
def k(x, y):
    y[0] = x[0] * x[0] + missing()
"""
    table = '[[kernel]]\nsource = "k.py"\nsignature = "k(x: f16[1], y: out f32[1])"\nblock = 1\ngrid = 1\n'
    assert "calls missing" in build_error(tmp_path, {"crosswarp.toml": PACKAGE_TABLE + table, "k.py": source})
