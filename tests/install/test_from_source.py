"""Builds of a copy of the working tree.

They use the checkout's flags, and a build folder of the same name, so that ccache has nearly all of their objects.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.installing import make_venv, path_with, plainly, run_consumer
from support.layout import PACKAGES, ROOT

pytestmark = pytest.mark.slow

SYSTEM_PYTHON = "/usr/bin/python3"
AS_THE_CHECKOUT = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", "-DCROSSWARP_WERROR=ON"]
JOBS = str(len(os.sched_getaffinity(0)))
CALL_SAXPY = """
import sys, crosswarp, numpy as np
y = np.ones(2, "f4")
crosswarp.load(sys.argv[1]).saxpy(2.0, y.copy(), y)
print(y)
"""


@pytest.fixture
def source(tmp_path):
    listing = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    copy = tmp_path / "source"
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    return copy


def python_that_can_build():
    """The system's, where it is fit, since it is not the toolchain's."""
    check = (
        "import ensurepip, os, sys, sysconfig as s; assert sys.version_info >= (3, 10); os.stat(s.get_path('include'))"
    )
    fit = Path(SYSTEM_PYTHON).exists() and subprocess.run([SYSTEM_PYTHON, "-c", check]).returncode == 0
    return SYSTEM_PYTHON if fit else sys.executable


def test_pip_installs_from_git_for_the_venvs_interpreter(source, tmp_path):
    author = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in [["init"], ["add", "."], [*author, "commit", "--message=test"]]:
        plainly("git", *command, cwd=source)
    venv = make_venv(python_that_can_build(), tmp_path)
    settings = {
        "CMAKE_ARGS": " ".join(AS_THE_CHECKOUT),
        "SKBUILD_BUILD_DIR": "build",
        "CMAKE_BUILD_PARALLEL_LEVEL": JOBS,
    }
    plainly(venv / "pip", "install", f"git+file://{source}", "numpy", cwd=tmp_path, **settings)
    shutil.rmtree(source)
    assert plainly(venv / "python", "-c", CALL_SAXPY, PACKAGES / "trio.cwk", cwd=tmp_path) == "[3. 3.]\n"
    assert "saxpy(alpha" in plainly(venv / "crosswarp", "inspect", PACKAGES / "trio.cwk", cwd=tmp_path)


def test_pip_fetches_only_what_building_needs(source, tmp_path):
    """All of the product is configured with it, but since ccache cannot help, only a little is compiled."""
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "packages").symlink_to(Path(os.environ["CONDA_PREFIX"]).with_name("packages"))
    venv = make_venv(python_that_can_build(), tmp_path)
    settings = {
        "CROSSWARP_DEV_CACHE": cache,
        "PATH": path_with(tmp_path / "managers", "micromamba", "mamba", "conda"),
        "SKBUILD_BUILD_TARGETS": "crosswarp_abi",
        "SKBUILD_CMAKE_BUILD_TYPE": "None",
        "SKBUILD_INSTALL_COMPONENTS": "none",
        "SKBUILD_BUILD_DIR": "build",
    }
    plainly(venv / "pip", "wheel", "--no-deps", source, cwd=tmp_path, **settings)
    (fetched,) = cache.glob("toolchain-*")
    assert f"LLVM_DIR:PATH={fetched}/" in (source / "build/CMakeCache.txt").read_text()
    assert (source / "build/abi/libcrosswarp_abi.a").exists()
    assert not any((fetched / "bin" / program).exists() for program in ["nvcc", "rustc", "clang-tidy"])
    shutil.rmtree(fetched)


def test_gpu_runtime_builds_alone(source, tmp_path):
    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ["LLVM", "Python", "CLI11", "nlohmann_json"]]
    prefix = tmp_path / "prefix"
    for arguments in [
        ["-G", "Ninja", "-B", "build", "-DCROSSWARP_LLVM=OFF", "-DCROSSWARP_CLI=OFF", *absent, *AS_THE_CHECKOUT],
        ["--build", "build", "--parallel", JOBS],
        ["--install", "build", "--prefix", prefix],
    ]:
        subprocess.run(["cmake", *arguments], cwd=source, env={**os.environ, "CCACHE_BASEDIR": source}, check=True)
    assert sorted(path.name for path in prefix.iterdir()) == ["include", "lib"]
    assert sorted(path.name for path in prefix.glob("lib/lib*")) == ["libcrosswarp.so", "libcrosswarp.so.1"]
    printed = run_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert printed.startswith("4 kernels\ntrio.saxpy: ")
    assert "CROSSWARP_LLVM" in printed
