import os
import subprocess
import sys

import pytest
from support.layout import BUILD


@pytest.fixture(scope="session", params=["pinned Triton", pytest.param("newest Triton", marks=pytest.mark.slow)])
def compiler(request):
    """What a build's environment needs in order to use that Triton. Delete build/newest-triton to look for a newer."""
    if request.param == "pinned Triton":
        return {}
    folder = BUILD / "newest-triton"
    if not (folder / "triton").is_dir():
        subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, "triton"], check=True)
    return {"PYTHONPATH": os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])}
