import pytest
from support.layout import PACKAGES


@pytest.fixture(scope="session")
def cooperation():
    import crosswarp

    return crosswarp.load(PACKAGES / "cooperation.cwk")
