"""Input past a stated limit is refused in under a second. The time is the processor's, which load does not change."""

import os
import resource
import struct
import time

import crosswarp as cw
import numpy as np
import pytest
from support.built import kernel, project
from support.projects import build, crosswarp, write_project

HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n"
MANY = list(range(64))
# 4,096 variants, of 64 constants each.
WIDEST = f"constants = {{ A = {MANY}, B = {MANY}, {', '.join(f'C{i} = 1' for i in range(62))} }}"


def toml(*kernels):
    return lambda: project(*kernels)


def keys(text):
    return lambda: project(kernel("k.ptx", "k(n: i32)", more=text()))


def entry(parameters):
    return lambda: project(kernel("k.ptx", "k()")) | {"k.ptx": f"{HEAD}.entry k({parameters}) {{}}"}


PROJECTS = {
    "file": (keys(lambda: "#" * 2**20), "the limit is 1048576"),
    "nested_lists": (keys(lambda: "a = " + "[" * 1_000_000), "nested"),
    "dotted_key": (keys(lambda: "a." * 500_000 + "a = 1"), "more than 1024 dots"),
    "dotted_keys": (keys(lambda: "".join(f"a{i}{'.a' * 1000} = 1\n" for i in range(500))), "more than 262144 dots"),
    "nested_keys": (keys(lambda: "".join(f"a{'.a' * 1000}{i} = 1\n" for i in range(260))), "nested more than 32 deep"),
    "long_key": (keys(lambda: "a" * 1_000_000 + " = 1"), "unknown key"),
    "long_expression": (keys(lambda: f"shared = '{'n+' * 500_000}n'"), "the limit is 16384"),
    "nested_expression": (keys(lambda: f"shared = '{'(' * 16000}'"), "nested more than 128 deep"),
    "lets": (keys(lambda: "[kernel.let]\n" + "".join(f"a{i} = 1\n" for i in range(80_000))), "the limit is 1024"),
    "values": (keys(lambda: f"constants = {{ A = [{'1,' * 500_000}] }}"), "the limit is 4096"),
    "product": (keys(lambda: "[kernel.constants]\n" + "".join(f"C{i} = [1, 2]\n" for i in MANY)), "the limit is 4096"),
    "long_constant": (
        keys(lambda: f"constants = {{ S = '{'s' * 1_000_000}', A = {MANY}, B = {MANY} }}"),
        "bytes, but the limit is 4096",
    ),
    "overloads": (toml(*[kernel("k.ptx", "k()", more=WIDEST)] * 2), "brings k to 8192 variants, but the limit is 4096"),
    "variants": (toml(*(kernel("k.ptx", f"k{i}()", more=WIDEST) for i in range(900))), "the limit is 16384"),
    "kernels": (toml('[[kernel]]\nsource = "k.ptx"\n' * 35_000), "the limit is 16384"),
    "parameters": (toml(kernel("k.ptx", f"k({', '.join(f'a{i}: i8' for i in range(1000))})")), "64"),
    "entry_parameters": (entry(".param .b8 p," * 1000), "more than 512 parameters"),
    "entry_bytes": (entry(".param .b64 p[4294967296][4294967296]"), "past the 32764 bytes"),
}


def refusal_within_a_second(*arguments):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = spent()
    result = crosswarp(*arguments)
    assert result.returncode == 1, result.stderr[:500]
    assert spent() - start < 1
    return result.stderr


@pytest.mark.parametrize("name", PROJECTS)
def test_project(tmp_path, name):
    files, message = PROJECTS[name]
    assert message in refusal_within_a_second("build", write_project(tmp_path, files()), "-o", tmp_path / "k.cwk")


def test_source(tmp_path):
    write_project(tmp_path, entry("")())
    os.truncate(tmp_path / "k.ptx", 2**28 + 1)
    assert "the limit is 268435456" in refusal_within_a_second("build", tmp_path, "-o", tmp_path / "k.cwk")


@pytest.mark.parametrize(("size", "limit"), [(2**31 + 1, 2**31), (2**26 + 65, 2**26)], ids=["file", "manifest"])
def test_package(tmp_path, size, limit):
    package = tmp_path / "k.cwk"
    package.write_bytes(struct.pack("<8sQQQ", b"\x89CWK\r\n\x1a\n", 1, size, size - 64))
    os.truncate(package, size)
    assert f"the limit is {limit}" in refusal_within_a_second("verify", package)


@pytest.mark.parametrize(
    "body", ["{" * 300 + "}" * 300, f".reg .b32 r; mov.b32 r, {'(' * 300}1{')' * 300};"], ids=["blocks", "expression"]
)
def test_ptx_on_the_cpu_device(tmp_path, body):
    files = project(kernel("k.ptx", "k(y: inout i32[1])")) | {"k.ptx": f"{HEAD}.entry k(.param .u64 y) {{{body}}}"}
    package = cw.load(build(tmp_path, files))
    start = time.process_time()
    with pytest.raises(cw.Error, match="nested more than 200 deep"):
        package.k(y=np.zeros(1, np.int32))
    assert time.process_time() - start < 1
