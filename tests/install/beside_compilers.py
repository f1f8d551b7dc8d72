"""Puts three copies of LLVM to work in one process: beside_compilers.py trio.cwk STEP..."""

import sys

import numpy as np


def saxpy():
    import crosswarp

    y = np.ones(4, "f4")
    crosswarp.load(sys.argv[1]).saxpy(2.0, np.ones(4, "f4"), y)
    assert y.tolist() == [3] * 4


def vecadd():
    import crosswarp

    x = np.ones(4, "f4")
    assert crosswarp.load(sys.argv[1]).vecadd(x, x).tolist() == [2] * 4


def fill(y):
    tl.store(y, 1.0)


def use_triton():
    global tl
    import triton
    import triton.language as tl
    from triton.backends.compiler import GPUTarget

    source = triton.compiler.ASTSource(triton.jit(fill), {"y": "*fp32"})
    assert ".entry fill" in triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["ptx"]


def use_numba():
    import numba
    from numba import cuda

    assert numba.njit(lambda x: x + 1)(1) == 2
    assert "add.s64" in cuda.compile_ptx(lambda x: x + 1, (numba.int64,), device=True, cc=(8, 0))[0]


for step in sys.argv[2:]:
    {"saxpy": saxpy, "vecadd": vecadd, "triton": use_triton, "numba": use_numba}[step]()
    print(step)
