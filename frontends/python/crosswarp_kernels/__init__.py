"""Compiles Triton and Numba kernels for the build, without a GPU."""
