import pytest
from support.layout import PACKAGES


@pytest.fixture(scope="session")
def cooperation():
    import crosswarp

    return crosswarp.load(PACKAGES / "cooperation.cwk")


@pytest.fixture
def instructions(device):
    import crosswarp

    return crosswarp.load(PACKAGES / "rust_instructions.cwk")


@pytest.fixture
def hopper(instructions, device):
    """The same package, for its kernels that need sm_90."""
    import torch

    if device == "cuda" and torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    return instructions
