"""Writes the toolchain's lock files: the exact builds that the short lists in tools/*-packages.txt come to."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from tools.toolchain import TOOLS, Environment, cache_folder, conda_records, lock_line, locked, read_halves, read_pins

CONDA = """# Written by `./dev lock`, from conda-packages.txt. A line is NAME=VERSION=BUILD and the package's SHA-256.

# What building the product needs.
{}

# [development]
{}
"""
PYPI = """# Written by `./dev lock`, from pypi-packages.txt. What conda-forge supplies is left out.
{}

# [apart]
{}
"""


def name_in(requirement: str) -> str:
    return re.split(r"[ =<>!~\[]", requirement)[0]


def closure(requirements: Iterable[str], records: dict[str, dict[str, Any]]) -> set[str]:
    """The names of these packages, and of all that they depend on. Virtual ones, such as __glibc, have no record."""
    found: set[str] = set()
    waiting = list(requirements)
    while waiting:
        name = name_in(waiting.pop())
        if name in records and name not in found:
            found.add(name)
            # conda and mamba add pip to Python unasked.
            waiting += [*records[name]["depends"], *(["pip"] if name == "python" else [])]
    return found


def pypi_lines(folder: Path, from_conda: set[Path]) -> str:
    ours = [it for it in distributions(path=[str(folder)]) if it.read_text("INSTALLER") == "pip\n"]
    ours = [it for it in ours if from_conda.isdisjoint(folder / file for file in it.files or [])]
    return "\n".join(sorted(f"{re.sub('[_.]', '-', it.metadata['Name']).lower()}=={it.version}" for it in ours))


def write_locks(prefix: Path) -> None:
    """Locks what is installed in `prefix`. The smaller environment is a part of the full one, build for build."""
    records = {record["name"]: record for record in conda_records(prefix)}
    for_building = closure(read_halves("conda-packages.txt")[0], records)
    halves = [sorted(lock_line(records[name]) for name in half) for half in [for_building, set(records) - for_building]]
    (TOOLS / "conda-packages.lock").write_text(CONDA.format(*map("\n".join, halves)))

    from_conda = {prefix / file for record in records.values() for file in record["files"]}
    python = ".".join(records["python"]["version"].split(".")[:2])
    folders = [prefix / f"lib/python{python}/site-packages", prefix / "apart"]
    (TOOLS / "pypi-packages.lock").write_text(PYPI.format(*(pypi_lines(folder, from_conda) for folder in folders)))


def write_oldest_lock(prefix: Path) -> None:
    heading = CONDA.partition("\n")[0].replace("conda-packages", "oldest-packages")
    lines = [heading, *sorted(map(lock_line, conda_records(prefix)))]
    (TOOLS / "oldest-packages.lock").write_text("\n".join(lines) + "\n")


def refresh() -> None:
    """It installs the lists in a temporary prefix, since pip's choices depend on what conda has put there."""
    for_building, for_development = read_halves("conda-packages.txt")
    wished = Environment(for_building + for_development, *read_halves("pypi-packages.txt"), is_locked=False)
    with locked(cache_folder() / "toolchain.lock"), tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
        wished.install(Path(folder, "prefix"))
        write_locks(Path(folder, "prefix"))
        oldest = Environment(read_pins((TOOLS / "oldest-packages.txt").read_text()), [], [], is_locked=False)
        oldest.install(Path(folder, "oldest"))
        write_oldest_lock(Path(folder, "oldest"))
    print("Wrote the lock files in tools/.")
