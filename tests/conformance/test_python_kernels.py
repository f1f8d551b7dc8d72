"""What Triton and Numba kernels check, assume and default to, on both devices."""

import subprocess
import sys

import crosswarp as cw
import numpy as np
import pytest
import torch
from support.layout import PACKAGES

PACKAGE = PACKAGES / "python_kernels.cwk"
# A failed kernel loses the GPU's context, so it needs a process of its own.
FAILING = f"""
import sys
import numpy as np
import crosswarp as cw

def tensor(values, dtype):
    values = np.array(values, dtype)
    made = cw.Tensor.allocate(values.shape, "f32" if dtype == "float32" else "i32", sys.argv[1])
    made.copy_from_host(values)
    return made

package = cw.load({str(PACKAGE)!r})
try:
    result = CALL
    result.copy_to_host(np.empty(result.shape, "DTYPE"))
except cw.KernelError as error:
    print("KernelError:", error)
"""


def failure(device, call, dtype="int32"):
    """The error, and then what the driver printed."""
    script = FAILING.replace("CALL", call).replace("DTYPE", dtype)
    done = subprocess.run([sys.executable, "-c", script, device], capture_output=True, text=True, timeout=120)
    assert done.stdout.startswith("KernelError:"), done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def package():
    return cw.load(PACKAGE)


@pytest.fixture
def hopper():
    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs capability 9.0")


@pytest.mark.parametrize("name", ["asserting", "raising"])
def test_kernel_whose_checks_hold_runs(package, device, name):
    assert package[name](torch.tensor([1, 0, 2, 3], dtype=torch.int32)).tolist() == [2, 0, 4, 6]


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("asserting", [1, -1, 2, 3], ["a value is negative", "tiled.py:"]),
        ("asserting", [1, 2**30, 2, 3], ["overflow detected for operation mul"]),
        ("raising", [1, 2, -1, 3], ["thread (2, 0, 0) panicked at threaded.py:7: ValueError: a value is négative"]),
        ("raising", [13] * 4, ["panicked at threaded.py:14: AssertionError"]),
    ],
    ids=["device_assert", "overflow", "raise", "assert"],
)
def test_failed_check_is_a_kernel_error(device, name, values, words):
    message = failure(device, f"package.{name}(tensor({values}, 'int32'))")
    assert all(word in message for word in words), message


def test_defaults_of_run_time_parameters_are_passed(package, device):
    assert package.shifted(torch.arange(4.0)).tolist() == [1.5, 2.5, 3.5, 4.5]


@pytest.mark.parametrize(("columns", "skipped"), [(32, 0), (30, 0), (32, 1)], ids=["aligned", "stride", "address"])
def test_descriptor_that_a_tensor_map_cannot_hold_falls_back_to_ordinary_loads(package, device, columns, skipped):
    x = torch.randn(8, columns)[:, skipped:]
    assert torch.equal(package.described(x), x)


@pytest.mark.gpu
def test_descriptor_with_no_fallback_is_refused_with_its_stride(package, hopper):
    x = torch.randn(8, 32, device="cuda")
    assert torch.equal(package.described_hopper(x[:, :30]), x[:, :30])
    with pytest.raises(cw.ContractError, match=r"x has strides \[30, 1\].* must be aligned to 16 bytes"):
        package.described_hopper(x[:, :30].contiguous())
    with pytest.raises(cw.ContractError, match="16"):
        package.described_hopper(x[:, 1:])


@pytest.mark.gpu
def test_descriptor_whose_stride_is_loaded_asserts_it(package, hopper):
    x = torch.randn(8, 32, device="cuda")
    assert torch.equal(package.described_late(x, torch.tensor([32], dtype=torch.int32, device="cuda")), x)
    call = f"package.described_late(tensor({np.ones((8, 30)).tolist()}, 'float32'), tensor([30], 'int32'))"
    assert "a stride that is a multiple of 16 bytes" in failure("cuda", call, "float32")


def test_numba_computes_in_halves(device):
    x = np.float16([0.3, -1.7, 2.1, 100.1])
    wanted = np.where(x > x[1], abs(x * x + x) / x[0], -x)
    np.testing.assert_allclose(cw.load(PACKAGE).in_halves(torch.tensor(x)).cpu(), wanted, rtol=2e-3)


def test_numba_reshapes(device):
    assert cw.load(PACKAGE).reshaping(torch.arange(6.0)).tolist() == [[0, 3], [1, 4], [2, 5]]


def test_numba_synchronises_its_grid(device):
    assert cw.load(PACKAGE).reversing(torch.zeros(256, dtype=torch.int32)).tolist() == list(range(255, -1, -1))
