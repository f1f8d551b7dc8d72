"""What Numba links into a kernel by itself. tests/conformance/test_python_kernels.py runs such kernels."""

import crosswarp as cw
import numpy as np
import pytest
from support.projects import PACKAGE_TABLE, build, build_error


def test_function_that_nothing_defines_is_still_named(tmp_path):
    source = """from numba import cuda
missing = cuda.declare_device("missing", "float32()")
@cuda.jit
def k(x, y):
    y[0] = x[0] * x[0] + missing()
"""
    table = '[[kernel]]\nsource = "k.py"\nsignature = "k(x: f16[1], y: out f32[1])"\nblock = 1\ngrid = 1\n'
    assert "calls missing" in build_error(tmp_path, {"crosswarp.toml": PACKAGE_TABLE + table, "k.py": source})


def test_grid_barrier_says_that_it_needs_a_cooperative_launch(tmp_path):
    source = "from numba import cuda\n@cuda.jit\ndef k(y):\n    y[0] = 1\n    cuda.cg.this_grid().sync()\n"
    table = '[[kernel]]\nsource = "k.py"\nsignature = "k(y: out f32[1])"\nblock = 1\ngrid = 1\n'
    package = cw.load(build(tmp_path, {"crosswarp.toml": PACKAGE_TABLE + table, "k.py": source}))
    with pytest.raises(cw.KernelError, match="needs `cooperative = true`"):
        package.k(y=np.zeros(1, "f4"))
