"""The locked conda-forge environment, made on first use in a cache folder outside the checkout."""

from __future__ import annotations

import concurrent.futures
import contextlib
import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tools.progress import progress

TOOLS = Path(__file__).resolve().parent
ROOT = TOOLS.parent
HOST = "x86_64-conda-linux-gnu"
RATTLER = "py-rattler==0.30.0"
# It would take NVVM from CUDA_HOME, whose toolkit may be older than itself.
TILEIRAS = """#!/bin/sh
exec env -u CUDA_HOME "$(dirname "$0")/../apart/nvidia/cu13/bin/tileiras" "$@"
"""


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


def read_halves(name: str) -> tuple[list[str], list[str]]:
    """The lines of a list in tools/ that come before its one `# [heading]`, and those after it."""
    first, second = re.split(r"^# \[.*", (TOOLS / name).read_text(), flags=re.MULTILINE)
    return read_pins(first), read_pins(second)


def conda_manager() -> str | None:
    return next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)


def install_conda_packages(prefix: Path, pins: list[str]) -> None:
    packages = str(cache_folder() / "packages")
    if manager := conda_manager():
        create = [manager, "create", "--yes", "--quiet", "--prefix", str(prefix)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        # pip isolates a build through PYTHONPATH, which would hide conda's own modules from it.
        environment = {**os.environ, "CONDA_PKGS_DIRS": packages, "PYTHONPATH": ""}
        subprocess.run([*create, *channel, *pins], env=environment, check=True)
        return
    environment = dict(os.environ)
    if find_spec("rattler") is None:
        environment["PYTHONPATH"] = str(cache_folder() / "rattler")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", environment["PYTHONPATH"]]
        subprocess.run([*pip, RATTLER], check=True)
    script = [sys.executable, str(TOOLS / "rattler_install.py"), str(prefix), packages]
    subprocess.run([*script, *pins], env=environment, check=True)


def conda_records(prefix: Path) -> list[dict[str, Any]]:
    """What the installer noted of each package. It has checked the download against the digest there."""
    return [json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json")]


def lock_line(record: dict[str, Any]) -> str:
    return f"{record['name']}={record['version']}={record['build']} {record.get('sha256')}"


def run_together(*commands: list[str]) -> None:
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(subprocess.check_call, commands))


@dataclass(frozen=True)
class Environment:
    conda: list[str]
    pypi: list[str]
    apart: list[str]  # From PyPI too, but out of Python's sight.
    is_locked: bool = True  # The lists are whole, and each conda line ends with its package's SHA-256.

    @property
    def prefix(self) -> Path:
        """Its name holds a digest of the lists, so checkouts share it safely."""
        digest = hashlib.sha256("\n".join(self.conda + self.pypi + self.apart).encode()).hexdigest()[:12]
        return (cache_folder() / f"toolchain-{digest}").resolve()

    def is_installed(self) -> bool:
        return (self.prefix / ".finished").exists()

    def check_digests(self, prefix: Path) -> None:
        """Done afterwards, since not every installer accepts a digest in a request."""
        if wrong := sorted(set(self.conda) - set(map(lock_line, conda_records(prefix)))):
            names = ", ".join(line.split()[0] for line in wrong)
            raise OSError(f"what conda-forge gave does not have the SHA-256 in tools/*-packages.lock: {names}")

    def install_pypi_packages(self, prefix: Path) -> None:
        pip = [str(prefix / "bin/python"), "-I", "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
        run_together(
            [*pip, *(["--no-deps"] if self.is_locked else []), *self.pypi],
            [*pip, "--no-deps", "--target", str(prefix / "apart"), *self.apart],
        )
        (prefix / "bin/tileiras").write_text(TILEIRAS)
        (prefix / "bin/tileiras").chmod(0o755)

    def install(self, prefix: Path) -> None:
        print(f"Installing the toolchain into {prefix} (up to 2 GB to download, once).", file=sys.stderr)
        with progress("Installing the toolchain") as shown:
            shown.detail = "from conda-forge"
            install_conda_packages(prefix, [line.split()[0] for line in self.conda])
            if self.is_locked:
                self.check_digests(prefix)
            if self.pypi:
                shown.detail = "from PyPI"
                self.install_pypi_packages(prefix)

    def ensure(self) -> Path:
        with locked(cache_folder() / "toolchain.lock"):
            if not self.is_installed():
                shutil.rmtree(self.prefix, ignore_errors=True)
                self.install(self.prefix)
                (self.prefix / ".finished").touch()
        return self.prefix


def full_environment() -> Environment:
    for_building, for_development = read_halves("conda-packages.lock")
    return Environment(for_building + for_development, *read_halves("pypi-packages.lock"))


def oldest_environment() -> Environment:
    """What the tests of old libraries and drivers run in."""
    return Environment(read_pins((TOOLS / "oldest-packages.lock").read_text()), [], [])


def ensure_toolchain() -> Path:
    """The prefix of an environment that has everything."""
    return full_environment().ensure()


def ensure_build_toolchain() -> Path:
    """The prefix of one that can build the product: the full one if it is there, or else a smaller one."""
    if (full := full_environment()).is_installed():
        return full.prefix
    for_building, _ = read_halves("conda-packages.lock")
    return Environment(for_building, [], []).ensure()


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
