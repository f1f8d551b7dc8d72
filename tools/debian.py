"""Debian's programs that tests run, such as docker-registry and minisign. They are unpacked without root."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from pathlib import Path

from tools.toolchain import cache_folder, locked

# It finds the libraries that were unpacked beside it.
WRAPPER = """#!/bin/sh
here=$(dirname "$0")
LD_LIBRARY_PATH="$here/usr/lib/x86_64-linux-gnu" exec "$here/usr/bin/{}" "$@"
"""


def ensure_program(name: str, *libraries: str) -> Path | None:
    """None on a machine that has neither it nor apt. `libraries` are patterns for other packages that it needs."""
    if installed := shutil.which(name):
        return Path(installed)
    folder = cache_folder() / "debian" / name
    with locked(cache_folder() / "debian.lock"):
        if not folder.exists():
            if not shutil.which("apt-get"):
                return None
            folder.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache_folder()) as work:
                unpack(Path(work), name, libraries).rename(folder)
    return folder / name


def unpack(work: Path, name: str, libraries: tuple[str, ...]) -> Path:
    (work / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"--option=Dir::State::Lists={work}/lists", f"--option=Dir::Cache={work}"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "download", name, *libraries], cwd=work, check=True)
    for package in work.glob("*.deb"):
        subprocess.run(["dpkg", "--extract", package, work / "files"], check=True)
    (work / "files" / name).write_text(WRAPPER.format(name))
    (work / "files" / name).chmod(0o755)
    return work / "files"
