"""Importing the user's file."""

import subprocess
import sys

import pytest
from support.built import kernel, project
from support.projects import build_error

CONTRACT = project(kernel("src/k.py", "k(x: f32[n])"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("\ndef k(x:\n", ["src/k.py:2: SyntaxError"]),
        ("def f():\n    return 1 / 0\n\nf()\n", ["src/k.py:2: ZeroDivisionError", "return 1 / 0"]),
        ("import json\njson.loads('')\n", ["src/k.py:2: JSONDecodeError"]),
        ("import sibling\n", ["src/sibling.py:1: ValueError: é"]),
        ("import sys\nsys.exit(0)\n", ["src/k.py:2: SystemExit"]),
        ("import os\nprint('last words', flush=True)\nos._exit(3)\n", ["src/k.py", "status 3", "last words"]),
        ("def k(x): ...\n", ["crosswarp.toml:7:", "k of src/k.py is not decorated"]),
        ("if __name__ == '__main__':\n    raise ValueError\n", ["no function named k", "no kernels"]),
        ("k = 1\n".encode("utf-16"), ["src/k.py", "UTF-16"]),
    ],
)
def test_error_points_at_the_users_line(tmp_path, source, words):
    error = build_error(tmp_path, CONTRACT | {"src/k.py": source, "src/sibling.py": "raise ValueError('é')\n"})
    assert all(word in error for word in words), error
    assert "Traceback" not in error
    assert "crosswarp_kernels" not in error


@pytest.mark.parametrize("name", ["my kernel é.py", "json.py", "a.b.py", "my-ops/k.py"])
def test_file_of_any_name_is_imported(tmp_path, name):
    files = project(kernel(name, "k(x: f32[n])")) | {name: "import json\nraise ValueError(json.dumps([1]))\n"}
    assert f"{name}:2: ValueError: [1]" in build_error(tmp_path, files)


@pytest.mark.parametrize(("line", "advice"), [("import triton", "triton"), ("from numba import cuda", "'numba-cuda")])
def test_missing_compiler_says_how_to_install_it(tmp_path, line, advice):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    python = str(tmp_path / "bare/bin/python")
    error = build_error(tmp_path, CONTRACT | {"src/k.py": line}, {"CROSSWARP_PYTHON": python, "PYTHONPATH": ""})
    assert "src/k.py:1:" in error
    assert f"{python} -m pip install {advice}" in error


def test_missing_python_says_how_to_install_it(tmp_path):
    error = build_error(tmp_path, CONTRACT | {"src/k.py": ""}, {"CROSSWARP_PYTHON": str(tmp_path / "absent")})
    assert "Install Python" in error


def test_unknown_option_is_refused(tmp_path):
    files = project(kernel("k.py", "k(x: f32[n])", more="options = { num_wraps = 4 }")) | {"k.py": ""}
    assert "unknown option 'num_wraps'" in build_error(tmp_path, files)
