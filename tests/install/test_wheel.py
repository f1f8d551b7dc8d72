"""A wheel of what has been built, in a venv with its extras."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.installing import make_venv, path_with, plainly, run_consumer
from support.layout import PACKAGES, ROOT

pytestmark = pytest.mark.slow

CALL_TRIO = """
import crosswarp, numpy as np
trio = crosswarp.load("trio.cwk")
x, y = np.ones(2, "f4"), np.array([3, 4], "f4")
trio.saxpy(2.0, x, y)
print(y, trio.vecadd(x, y), trio.rmsnorm(x, y, 0.0).round(3), trio.transpose(y[None]).tolist())
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    script = "import sys, tools.bundle; tools.bundle.write_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, folder], cwd=ROOT, check=True)
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    programs = make_venv(sys.executable, folder)
    plainly(programs / "pip", "install", "--no-compile", f"{wheel}[all]", cwd=folder)
    yield programs
    shutil.rmtree(folder)  # More than a gigabyte.


def test_holds_the_library_once_and_what_users_compile_against(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert [name for name in names if "libcrosswarp.so" in name] == ["crosswarp/lib/libcrosswarp.so.1"]
    for name in ["include/crosswarp/crosswarp.hpp", "include/dlpack/dlpack.h", "share/crosswarp/crates/Cargo.toml"]:
        assert f"crosswarp/{name}" in names


def test_platform_tag_is_true(wheel, tmp_path):
    assert wheel.name.endswith("-manylinux_2_28_x86_64.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    binaries = [path for path in tmp_path.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    assert len(binaries) == 4
    for binary in binaries:
        listing = subprocess.check_output(["readelf", "--dynamic", "--version-info", binary], text=True)
        needed = set(re.findall(r"\(NEEDED\).*\[([a-z]+)", listing))
        assert needed <= {"libcrosswarp", "libc", "libm", "libdl", "libpthread", "librt", "ld"}, binary
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", listing))) <= 28, binary
        assert re.search(r"path: \[\$ORIGIN[^:]*\]", listing), binary


def test_uses_the_compilers_that_the_extras_brought(venv, tmp_path):
    report = plainly(venv / "crosswarp", "doctor", cwd=tmp_path)
    for line in ["nvcc +release 13.0, .* at ", "ptxas +release 13.0, .* at ", "libdevice +", "python3 .* at "]:
        assert re.search(f"^{line}{re.escape(str(venv.parent))}/", report, re.MULTILINE), report
    assert re.search("^triton +version.*\nnumba-cuda +version", report, re.MULTILINE), report


def test_builds_and_runs_every_language(venv, tmp_path):
    shutil.copytree(ROOT / "examples/trio/kernels", tmp_path / "kernels")
    path = path_with(tmp_path / "rust", "rustc")
    plainly(venv / "crosswarp", "build", "kernels", "-o", "trio.cwk", cwd=tmp_path, PATH=path)
    assert plainly(venv / "python", "-c", CALL_TRIO, cwd=tmp_path) == "[5. 6.] [6. 7.] [5. 6.] [[5.0], [6.0]]\n"


def test_cccl_and_the_runtimes_headers_are_there(venv, tmp_path):
    (tmp_path / "crosswarp.toml").write_text(
        '[package]\nname = "demo"\nversion = "1.0.0"\ntargets = ["sm_80"]\n'
        '[[kernel]]\nsource = "k.cu"\nsignature = "k(y: out f16[])"\nblock = 1\ngrid = 1\n'
    )
    (tmp_path / "k.cu").write_text(
        "#include <cuda_fp16.h>\n#include <cuda/std/bit>\n"
        "__global__ void k(__half* y) { *y = cuda::std::popcount(7u); }\n"
    )
    plainly(venv / "crosswarp", "build", "-o", "k.cwk", cwd=tmp_path)
    assert plainly(venv / "crosswarp", "run", "k.cwk", "k", "--device=cpu", cwd=tmp_path) == "y: f16[] = 3\n"


@pytest.mark.parametrize("order", ["saxpy triton numba vecadd", "numba triton saxpy numba vecadd"])
def test_works_beside_triton_and_numba(venv, tmp_path, order):
    # With empty caches, so that each step compiles.
    caches = {"CROSSWARP_HOME": tmp_path / "home", "TRITON_CACHE_DIR": tmp_path / "triton"}
    script = Path(__file__).with_name("beside_compilers.py")
    printed = plainly(venv / "python", script, PACKAGES / "trio.cwk", *order.split(), cwd=tmp_path, **caches)
    assert printed.split() == order.split()


def test_cmake_finds_it(venv, tmp_path):
    folder = plainly(venv / "crosswarp", "--cmake-dir", cwd=tmp_path).strip()
    assert folder.startswith(str(venv.parent))
    assert run_consumer(tmp_path, f"-Dcrosswarp_DIR={folder}") == "4 kernels\n12 24\n"
