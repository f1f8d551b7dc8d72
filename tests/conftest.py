import functools
import os

import pytest
from support.layout import BUILD, PACKAGES

# Away from the user's own store, and shared between runs so that Rust's core is compiled once.
os.environ["CROSSWARP_HOME"] = str(BUILD / "home")
os.environ.setdefault("TRIO_PACKAGE", str(PACKAGES / "trio.cwk"))
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@functools.cache
def has_gpu():
    import torch

    return torch.cuda.is_available()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Makes each device in turn PyTorch's default."""
    import torch

    with torch.device(request.param):
        yield request.param


@pytest.fixture(scope="session")
def cases():
    import crosswarp

    return crosswarp.load(PACKAGES / "cases.cwk")
