"""Writes dist/bundle/: what an offline GPU host with no compilers needs to run the tests and the benchmarks."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from tools.checkout import BUILD, build, run
from tools.toolchain import ROOT, TOOLS, full_environment

BUNDLE = ROOT / "dist/bundle"
MAX_MIB = 56
COPIED = ["benchmarks", "examples", "tests", "build/bin"]


def write_wheel(folder: Path) -> None:
    """Packs what has been built, which saves compiling it all again."""
    with tempfile.TemporaryDirectory() as staging:
        product = Path(staging, "crosswarp")
        run("cmake", "--install", BUILD, "--strip", "--prefix", product)
        settings = ["wheel.cmake=false", "wheel.platlib=true", f"wheel.packages={product}"]
        pip = ["python", "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"]
        run(*pip, *(f"--config-settings={setting}" for setting in settings), "--wheel-dir", folder, ROOT)


def bundle() -> None:
    build()
    shutil.rmtree(BUNDLE, ignore_errors=True)
    for name in COPIED:
        shutil.copytree(ROOT / name, BUNDLE / name, ignore=shutil.ignore_patterns("__pycache__", "target"))
    run("strip", *(path for path in (BUNDLE / "build/bin").iterdir() if path.suffix != ".fatbin"))
    run("tar", "-cJf", BUNDLE / "built.tar.xz", "-C", ROOT, "build/packages", "-C", BUNDLE, "build/bin")
    shutil.rmtree(BUNDLE / "build")
    shutil.copy(ROOT / "pyproject.toml", BUNDLE)
    shutil.copy(TOOLS / "run-bundle", BUNDLE / "run")
    write_wheel(BUNDLE / "wheels")
    peers = [pin for pin in full_environment().pypi if "tvm-ffi" in pin]
    run("python", "-m", "pip", "download", "--quiet", "--no-deps", "--dest", BUNDLE / "wheels", *peers)

    mib = sum(path.stat().st_size for path in BUNDLE.rglob("*") if path.is_file()) / 2**20
    if mib > MAX_MIB:
        raise OSError(f"the bundle is {mib:.0f} MiB, but must stay under {MAX_MIB}")
    print(f"Wrote {BUNDLE} ({mib:.0f} MiB). On the GPU host, use its `run test` or `run bench`.")
