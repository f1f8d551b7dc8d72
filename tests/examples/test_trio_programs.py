import subprocess
import sys

import pytest
from support.layout import PACKAGES, PROGRAMS, ROOT

CALLERS = {
    "C": [PROGRAMS / "trio_c"],
    "C++": [PROGRAMS / "trio_cpp"],
    "Python": [sys.executable, ROOT / "examples/trio/call.py"],
}


@pytest.mark.gpu
@pytest.mark.parametrize("caller", CALLERS)
def test_every_kernel_gives_right_values(caller):
    output = subprocess.check_output([*CALLERS[caller], PACKAGES / "trio.cwk"], text=True)
    kernels = ["saxpy (CUDA C++)", "vecadd (Rust)", "rmsnorm (Triton)", "transpose (Numba)"]
    assert output.splitlines()[:4] == [f"{kernel}: right" for kernel in kernels]
