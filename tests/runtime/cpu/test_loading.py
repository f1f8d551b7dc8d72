"""What the CPU device refuses, and its cache of compiled code."""

import os
import subprocess
import sys

import crosswarp as cw
import numpy as np
import pytest
from support.built import kernel, project
from support.layout import PACKAGES
from support.projects import build

BODIES = {
    "fine": "st.global.u32 [%rd], 7;",
    "many_gpus": "multimem.st.global.u32 [%rd], 7;",
    "texture": "tex.1d.v4.u32.s32 {%r, %r, %r, %r}, [%rd, {%r}];",
    "cluster_scope": "st.relaxed.cluster.global.u32 [%rd], 7;",
    "cluster_register": "mov.u32 %r, %cluster_nctarank; add.u32 %r, %r, 6; st.global.u32 [%rd], %r;",
    "register_index": ".local .u32 cells[4]; ld.local.u32 %r, cells[%r];",
    "bottomless": "call.uni descend, ();",
    "wild_call": "types: .callprototype _ (); call %rd, (), types;",
    "after_position": ".loc 1 2 3 st.global.u32 [%rd], 7;",
    "unwritten_local": """.local .u32 cell; .reg .pred %p; ld.local.u32 %r, [cell]; setp.eq.u32 %p, %r, 5;
        @%p bra last; st.global.u32 [%rd], 3; last: st.global.u32 [%rd], 7;""",
    "initialiser_with_gaps": """.global .u32 rows[3][4] = {{1}, {2, 3}, {4, 7}}; .reg .u32 gap;
        ld.global.u32 gap, [rows+4]; ld.global.u32 %r, [rows+36]; add.u32 %r, %r, gap; st.global.u32 [%rd], %r;""",
    "float_in_wide_bits": ".global .b64 g = 0f00000007; ld.global.u32 %r, [g]; st.global.u32 [%rd], %r;",
    "vector_parameter": """.reg .v2 .u32 both; mov.u32 both.x, 9; mov.u32 both.y, 2;
        call (%r), subtract, (both); st.global.u32 [%rd], %r;""",
    "second_spelling": ".reg .b32 %q<9>; mov.u32 %q1, 7; st.global.u32 [%rd], %q01;",
}
HEAD = """.version 8.1
.target sm_90a
.address_size 64
.file 1 "all.cu" .global .u32 depth;
.func descend() { call.uni descend, (); red.global.add.u32 [depth], 1; } \
.func (.reg .u32 difference) subtract(.reg .v2 .u32 pair) { sub.u32 difference, pair.x, pair.y; }
"""
ENTRY = ".entry {}(.param .s64 y) {{ .reg .u64 %rd; .reg .u32 %r; ld.param.u64 %rd, [y]; {} }}\n"


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    source = HEAD + "".join(ENTRY.format(name, body) for name, body in BODIES.items())
    contracts = [kernel("all.ptx", f"{name}(y: out i32[1] zeroed)", launch="block = 128\ngrid = 1") for name in BODIES]
    return cw.load(
        build(tmp_path_factory.mktemp("cpu"), {"all.ptx": source, **project(*contracts, targets=["sm_90a"])})
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("many_gpus", "line 7: multimem.st.global.u32 is not supported"),
        ("texture", "line 8: tex.1d.v4.u32.s32 is not supported"),
        ("register_index", "line 11: ld.local.u32 is not supported: an array is indexed by a register"),
        ("second_spelling", ".*%q01"),
    ],
)
def test_unsupported_instruction_refuses_its_kernel_alone(module, name, message):
    y = np.zeros(1, np.int32)
    with pytest.raises(cw.Error, match=f"demo.{name}: the CPU device cannot run its PTX 8.1 for sm_90a: {message}"):
        module[name](y=y)
    assert module.fine(y=y).tolist() == [7]


@pytest.mark.parametrize(
    ("name", "message"), [("bottomless", "ran out of stack"), ("wild_call", "bad function pointer")]
)
def test_runaway_call_is_a_kernel_error(module, name, message):
    y = np.zeros(1, np.int32)
    with pytest.raises(cw.KernelError, match=rf"block \(0, 0, 0\), thread \(0, 0, 0\) .*{message}"):
        module[name](y=y)
    assert module.fine(y=y).tolist() == [7]


@pytest.mark.parametrize(
    "name",
    [
        "after_position",
        "unwritten_local",
        "initialiser_with_gaps",
        "float_in_wide_bits",
        "cluster_scope",
        "cluster_register",
        "vector_parameter",
    ],
)
def test_no_store_is_dropped(module, name):
    assert module[name](y=np.zeros(1, np.int32)).tolist() == [7]


def test_initialiser_never_takes_a_variable_that_its_function_hides(tmp_path):
    body = ".global .u32 depth = 7; .global .u64 p = depth; ld.global.u32 %r, [p]; st.global.u32 [%rd], %r;"
    contract = kernel("all.ptx", "k(y: out i32[1])", launch="block = 1\ngrid = 1")
    files = {"all.ptx": HEAD + ENTRY.format("k", body), **project(contract, targets=["sm_90a"])}
    with pytest.raises(cw.Error, match="p is initialised with depth, which a function declares"):
        cw.load(build(tmp_path, files)).k(y=np.zeros(1, np.int32))


def test_alias_of_an_alias_runs_though_it_comes_before_what_it_names(tmp_path):
    source = """.version 8.0
.target sm_80
.address_size 64
.func put(.param .b64 p);
.func near(.param .b64 p);
.func far(.param .b64 p);
.func put(.param .b64 p) { .reg .b64 %p; ld.param.b64 %p, [p]; st.u32 [%p], 7; ret; }
.alias far, near;
.alias near, put;
""" + ENTRY.format("get", "{ .param .b64 p; st.param.b64 [p], %rd; call far, (p); }")
    package = build(tmp_path, {"k.ptx": source, **project(kernel("k.ptx", "get(y: out i32[1])"))})
    assert cw.load(package).get(y=np.zeros(1, np.int32)).tolist() == [7]


def launch_in_new_process(home):
    script = f"""
import crosswarp, numpy
assert crosswarp.load({str(PACKAGES / "cases.cwk")!r}).add(numpy.ones(3, "f")).tolist() == [2, 2, 2]
"""
    subprocess.run([sys.executable, "-c", script], env={**os.environ, "CROSSWARP_HOME": str(home)}, check=True)


def test_compiled_code_is_reused_and_a_damaged_entry_rebuilt(tmp_path):
    launch_in_new_process(tmp_path)
    (entry,) = (tmp_path / "cache/cpu").iterdir()
    whole, inode = entry.read_bytes(), entry.stat().st_ino
    launch_in_new_process(tmp_path)
    assert entry.stat().st_ino == inode
    for damaged in (b"", whole[:-1], whole[:200] + bytes(len(whole) - 200)):
        entry.write_bytes(damaged)
        launch_in_new_process(tmp_path)
        assert len(entry.read_bytes()) == len(whole)
        assert entry.read_bytes() != damaged


def test_runs_where_nothing_can_be_cached(tmp_path):
    (tmp_path / "file").touch()
    launch_in_new_process(tmp_path / "file")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
