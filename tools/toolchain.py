"""The pinned conda-forge environment, made on first use in a cache folder outside the checkout."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
ROOT = TOOLS.parent
HOST = "x86_64-conda-linux-gnu"
RATTLER = "py-rattler==0.30.0"


def cache_folder() -> Path:
    chosen = os.environ.get("CROSSWARP_DEV_CACHE")
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(chosen).resolve() if chosen else caches / "crosswarp"


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def read_pins(text: str) -> list[str]:
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def install_conda_packages(prefix: Path, pins: list[str]) -> None:
    manager = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if manager:
        create = [manager, "create", "--yes", "--quiet", "--prefix", str(prefix)]
        packages = {"CONDA_PKGS_DIRS": str(cache_folder() / "packages")}
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, *pins], env={**os.environ, **packages}, check=True)
        return
    rattler = cache_folder() / "rattler"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", str(rattler)]
    subprocess.run([*pip, RATTLER], check=True)
    script = [sys.executable, str(TOOLS / "rattler_install.py"), str(prefix), str(cache_folder() / "packages")]
    subprocess.run([*script, *pins], env={**os.environ, "PYTHONPATH": str(rattler)}, check=True)


def ensure_toolchain() -> Path:
    """The environment's prefix. Its name holds a digest of the pins, so checkouts share it safely."""
    conda = read_pins((TOOLS / "conda-packages.txt").read_text())
    pypi = read_pins((TOOLS / "pypi-packages.txt").read_text())
    digest = hashlib.sha256("\n".join(conda + pypi).encode()).hexdigest()[:12]
    prefix = cache_folder() / f"toolchain-{digest}"
    finished = prefix / ".finished"
    with locked(cache_folder() / "toolchain.lock"):
        if not finished.exists():
            print(f"Installing the toolchain into {prefix} (1 GB to download, once).", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            install_conda_packages(prefix, conda)
            pip = [str(prefix / "bin/python"), "-I", "-m", "pip", "install", "--quiet"]
            subprocess.run([*pip, "--root-user-action=ignore", *pypi], check=True)
            finished.touch()
    return prefix


def activation(prefix: Path) -> dict[str, str]:
    """The variables that put the toolchain to use."""
    return {
        "PATH": os.pathsep.join([str(prefix / "bin"), os.environ.get("PATH", os.defpath)]),
        "CONDA_PREFIX": str(prefix),
        "CMAKE_PREFIX_PATH": os.pathsep.join([str(prefix), str(prefix / "targets/x86_64-linux")]),
        "CC": str(prefix / f"bin/{HOST}-gcc"),
        "CXX": str(prefix / f"bin/{HOST}-g++"),
        "NVCC_CCBIN": str(prefix / f"bin/{HOST}-g++"),
        "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER": str(prefix / f"bin/{HOST}-gcc"),
        "CCACHE_DIR": str(cache_folder() / "ccache"),
        "CCACHE_BASEDIR": str(ROOT),
        "PYTHONNOUSERSITE": "1",
    }
