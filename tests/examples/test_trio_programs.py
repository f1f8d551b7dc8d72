import os
import subprocess
import sys

import pytest
from support.layout import PACKAGES, PROGRAMS, ROOT, WITH_LIBRARY

CALLERS = {
    "C": [PROGRAMS / "trio_c"],
    "C++": [PROGRAMS / "trio_cpp"],
    "Python": [sys.executable, ROOT / "examples/trio/call.py"],
    "Rust": [PROGRAMS / "trio_rust"],
}


@pytest.mark.parametrize("caller", CALLERS)
def test_every_kernel_gives_right_values(caller, device):
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    command = [*CALLERS[caller], PACKAGES / "trio.cwk"]
    output = subprocess.check_output(command, env={**os.environ, **hidden, **WITH_LIBRARY}, text=True)
    kernels = ["saxpy (CUDA C++)", "vecadd (Rust)", "rmsnorm (Triton)", "transpose (Numba)"]
    assert output.replace("cuda:0", "cuda").splitlines()[:5] == [
        f"on {device}",
        *(f"{kernel}: right" for kernel in kernels),
    ]
