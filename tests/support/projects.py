"""Writes small projects, and runs the command line on them."""

import os
import subprocess
from pathlib import Path

from support.layout import PRODUCT

PACKAGE_TABLE = '[package]\nname = "demo"\nversion = "1.0.0"\ntargets = ["sm_80"]\n'


def write_project(folder, files):
    folder = Path(folder)
    for name, contents in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return folder


def crosswarp(*arguments, env=None, cwd=None):
    """`env` adds to this process's environment."""
    command = ["crosswarp", *map(str, arguments)]
    return subprocess.run(command, env={**os.environ, **(env or {})}, cwd=cwd, capture_output=True, text=True)


def build(folder, files, env=None):
    package = write_project(folder, files) / "built.cwk"
    result = crosswarp("build", folder, "-o", package, env=env)
    assert result.returncode == 0, result.stderr
    return package


def build_error(folder, files, env=None):
    package = write_project(folder, files) / "refused.cwk"
    result = crosswarp("build", folder, "-o", package, env=env)
    assert result.returncode == 1, f"exit status {result.returncode}\n{result.stderr}"
    assert not package.exists()
    return result.stderr


def c_program(source, folder):
    """Builds one file of C or C++ against the product."""
    compiler = [os.environ["CC"]] if source.suffix == ".c" else [os.environ["CXX"], "-std=c++17"]
    linked = [f"-I{PRODUCT}/include", f"-L{PRODUCT}/lib", f"-Wl,-rpath,{PRODUCT}/lib", "-lcrosswarp"]
    subprocess.run([*compiler, source, *linked, "-o", folder / source.stem], check=True)
    return folder / source.stem
