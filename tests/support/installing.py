"""Runs commands as a user would: with the system's programs, and nothing of the toolchain, the checkout or CUDA."""

import os
import shutil
import subprocess
from pathlib import Path

from support.layout import PACKAGES, ROOT

SYSTEM_PATH = "/usr/bin:/bin"
TOOLCHAIN_VARIABLES = ("CC", "CXX", "CMAKE_", "CONDA_", "CUDA_", "CARGO_", "LIBRARY_PATH", "NVCC_", "PYTHON")


def plainly(*command, cwd, **variables):
    """Returns the standard output of a command that must succeed."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(TOOLCHAIN_VARIABLES)}
    environment = {**inherited, "PATH": SYSTEM_PATH, **{name: str(value) for name, value in variables.items()}}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


def path_with(folder, *programs):
    """The system's PATH, and these programs from ours."""
    folder.mkdir()
    for found in filter(None, map(shutil.which, programs)):
        (folder / Path(found).name).symlink_to(found)
    return f"{folder}:{SYSTEM_PATH}"


def make_venv(python, folder):
    """Returns its bin/."""
    plainly(python, "-m", "venv", folder / "venv", cwd=folder)
    return folder / "venv/bin"


def run_consumer(folder, *cmake_options):
    """Builds a project that uses find_package, and returns what its C and C++ programs print."""
    shutil.copytree(ROOT / "tests/install/consumer", folder / "consumer")
    plainly("cmake", "-S", "consumer", "-B", "consumer/build", *cmake_options, cwd=folder)
    plainly("cmake", "--build", "consumer/build", cwd=folder)
    programs = [folder / "consumer/build" / name for name in ["kernels", "saxpy"]]
    return "".join(plainly(program, PACKAGES / "trio.cwk", cwd=folder) for program in programs)
