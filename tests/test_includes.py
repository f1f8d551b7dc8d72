"""Includes point one way, as the table in docs/architecture.md says."""

import os
import re

import pytest
from support.layout import ROOT

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
SUFFIXES = (".c", ".cpp", ".h", ".hpp", ".cu", ".cuh")

# The other parts that each part may include. All may include the public headers, as <crosswarp/NAME>.
ALLOWED = {
    "abi": [],
    "registry": ["abi"],
    "runtime": ["abi", "registry"],
    "frontends": ["abi", "registry"],
    "bindings/stubs": ["abi"],
    "bindings/c": [],
    "bindings/cpp": [],
    "bindings/python": [],
    "cli": ["abi", "registry", "runtime", "frontends", "bindings/stubs"],
}
TOPS = {part.split("/")[0] for part in ALLOWED}


def part_of(path):
    return "/".join(path.split("/")[: 2 if path.startswith("bindings/") else 1])


def wrong_includes(path, text):
    """`path` is relative to the root, as the includes of one part's files are."""
    for name in INCLUDE.findall(text):
        target = os.path.normpath(f"{path}/../{name}") if name.startswith(".") else name
        is_ours = target.split("/")[0] in {*TOPS, "tests", "benchmarks", "examples"}
        if is_ours and part_of(target) not in [part_of(path), *ALLOWED[part_of(path)]]:
            yield f"{path} includes {name}"


@pytest.mark.parametrize("top", sorted(TOPS))
def test_includes_point_one_way(top):
    files = [path for path in (ROOT / top).rglob("*") if path.suffix in SUFFIXES]
    assert files
    assert [it for path in files for it in wrong_includes(str(path.relative_to(ROOT)), path.read_text())] == []


@pytest.mark.parametrize(
    "path, name",
    [
        ("abi/base/error.h", "registry/files.h"),
        ("frontends/cuda/nvcc.cpp", "../../runtime/device.h"),
        ("bindings/python/native/module.cpp", "abi/base/dtype.h"),
    ],
)
def test_an_include_against_the_direction_is_found(path, name):
    assert list(wrong_includes(path, f'#include <vector>\n#include "{name}"\n')) == [f"{path} includes {name}"]
