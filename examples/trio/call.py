"""Calls the trio package from Python: python call.py trio.cwk"""

import sys

import crosswarp as cw
import torch


def compare(name: str, found: torch.Tensor, expected: torch.Tensor) -> None:
    torch.testing.assert_close(found, expected)
    print(f"{name}: right")


trio = cw.load(sys.argv[1])
device = "cuda" if torch.cuda.is_available() else "cpu"
print("on", device)
torch.set_default_device(device)
x, y, matrix = torch.randn(1024), torch.randn(1024), torch.randn(3, 1024)

expected = 2 * x + y
trio.saxpy(2.0, x, y)
compare("saxpy (CUDA C++)", y, expected)

# Outputs that are left out are allocated.
compare("vecadd (Rust)", trio.vecadd(x, y), x + y)
compare("rmsnorm (Triton)", trio.rmsnorm(matrix, y), torch.rms_norm(matrix, [1024], y, 1e-6))
compare("transpose (Numba)", trio.transpose(matrix[:, ::2]), matrix[:, ::2].T)

try:
    trio.saxpy(2.0, x, y[:1000])
except cw.ContractError as refusal:
    print(f"A wrong call is refused:\nContractError: {refusal}")
