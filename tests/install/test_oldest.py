"""The oldest PyTorch, NumPy and CUDA that are supported, in an environment of their own."""

import re
import subprocess

import pytest
from support.layout import PACKAGES, ROOT
from support.projects import crosswarp

from tools.toolchain import oldest_environment

pytestmark = pytest.mark.slow

NEWEST_ISA, NEWEST_GPU = 8.0, 90  # Of CUDA 12.0.


@pytest.fixture(scope="module")
def programs():
    return oldest_environment().ensure() / "bin"


def test_arrays_work_with_pytorch_2_4_and_numpy_1_26(programs):
    python = programs / "python"
    versions = "import numpy, torch; print(numpy.__version__, torch.__version__)"
    assert re.match(r"1\.26\.\d+ 2\.4\.", subprocess.check_output([python, "-c", versions], text=True))
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", ROOT / "tests/bindings/test_array_interfaces.py"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    registering = f"import crosswarp.torch; crosswarp.torch.register(crosswarp.load({str(PACKAGES / 'trio.cwk')!r}))"
    assert "needs PyTorch 2.7" in subprocess.run([python, "-c", registering], capture_output=True, text=True).stderr


@pytest.mark.parametrize("package", sorted(PACKAGES.glob("*.cwk")), ids=lambda path: path.stem)
def test_cuda_12_0_assembles_all_ptx_that_claims_to_suit_it(programs, package, tmp_path):
    assert crosswarp("unpack", package, "-o", tmp_path / "parts").returncode == 0
    for file in (tmp_path / "parts").glob("*.ptx"):
        text = file.read_text()
        version, target = float(re.search(r"\.version (\S+)", text)[1]), re.search(r"\.target (sm_(\d+)\w?)", text)
        assert version <= NEWEST_ISA or int(target[2]) >= NEWEST_GPU, file.name
        if version <= NEWEST_ISA:
            command = [programs / "ptxas", "--gpu-name", target[1], "-O0", file, "-o", tmp_path / "made.cubin"]
            result = subprocess.run(command, capture_output=True, text=True)
            assert result.returncode == 0, f"{file.name}: {result.stderr}"
