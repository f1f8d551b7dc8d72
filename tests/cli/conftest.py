from pathlib import Path

import pytest
from support.projects import build


@pytest.fixture(scope="session")
def scale():
    """The files of a project that needs only ptxas."""
    return {path.name: path.read_text() for path in (Path(__file__).parent / "scale").iterdir()}


@pytest.fixture(scope="session")
def package(scale, tmp_path_factory):
    return build(tmp_path_factory.mktemp("scale"), scale)
