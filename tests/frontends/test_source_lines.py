"""A comment in lines/ names the instruction that each marked line must be blamed for."""

import re
import shutil
from pathlib import Path

import pytest
from support.built import Built
from support.projects import build

PROJECT = Path(__file__).with_name("lines")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return build(shutil.copytree(PROJECT, tmp_path_factory.mktemp("lines") / "a b é"), {})


@pytest.fixture(scope="module")
def built(package):
    return Built(package)


def places_of(opcode, ptx):
    files = dict(re.findall(r'\.file (\d+) "(.*)"', ptx))
    places, place = set(), None
    for line in ptx.splitlines():
        if position := re.search(r".*\.loc (\d+) (\d+)", line):  # Its callers come first.
            place = files[position[1]], int(position[2])
        elif re.search(rf"\b{opcode}\.", line):
            places.add(place)
    return places


@pytest.mark.parametrize(
    ("kernel", "opcode", "file"),
    [
        ("cuda", "shfl", "src/total.cu"),
        ("cuda", "st.global", "src/total.cu"),
        ("cuda", "atom", "include/count.cuh"),
        ("rust", "shfl", "src/total.rs"),
        ("rust", "st.global", "src/total.rs"),
        ("triton", "shfl", "src/total.py"),
        ("triton", "st.global", "src/total.py"),
        ("numba", "shfl", "src/total.py"),
        ("numba", "st.global", "src/total.py"),
        ("numba", "atom", "src/total.py"),
    ],
)
def test_instruction_has_the_innermost_line_of_the_users(built, kernel, opcode, file):
    mark = f"# {kernel} {opcode}" if file.endswith(".py") else f"// {opcode}"
    (line,) = (n for n, text in enumerate((PROJECT / file).read_text().splitlines(), 1) if text.endswith(mark))
    assert places_of(opcode, built.ptx(kernel)) == {(file, line)}


def test_package_names_no_folder_of_this_machine(package, built):
    assert package.parent.parent.name.encode() not in built.contents()
    for ptx in built.folder.glob("*.ptx"):
        assert all((PROJECT / name).is_file() for name in re.findall(r'\.file \d+ "(.*)"', ptx.read_text()))
        assert ".section" not in ptx.read_text()


def test_cubins_hold_the_lines_but_no_ptx(built):
    cubins = [path.read_bytes() for path in built.folder.glob("*.cubin")]
    assert len(cubins) == 4
    assert any(b"total.py" in cubin for cubin in cubins)
    assert all(b".debug_line" in cubin and b".entry" not in cubin for cubin in cubins)


def test_another_folder_gives_the_same_bytes(package, tmp_path):
    assert build(shutil.copytree(PROJECT, tmp_path / "other"), {}).read_bytes() == package.read_bytes()
