"""Which kernels may run beside others in a graph, and which may start early. %x is `in`, and %y `inout`."""

import pytest
from support.built import Built, kernel, project
from support.projects import build

HEAD = """.version 8.4
.target sm_90a
.address_size 64
.global .u32 cell;
.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
.func (.reg .b32 r) peek(.reg .b64 p) { ld.volatile.global.u32 r, [p]; ret; }
.func (.reg .b32 r) cached(.reg .b64 p) { ld.global.nc.u32 r, [p]; ret; }
"""
ENTRY = """.entry {name}(.param .u64 x, .param .u64 y, .param .u64 n, .param .align 64 .b8 map[128]) {{
.reg .b64 %x, %y, %n, %a; .reg .b32 %r, %s; .reg .pred %p;
.shared .align 128 .b8 tile[256];
ld.param.u64 %x, [x]; ld.param.u64 %y, [y]; ld.param.u64 %n, [n]; mov.u32 %r, %tid.x; mov.u32 %s, tile;
{body}
st.global.u32 [%y], %r; ret; }}
"""
FREE, WAITS, UNTRACED, SIGNALS = "may run beside", "may wait for another block", "cannot be traced", "a signal"
TENSOR_COPY = "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%a, {%r}], [%s+128];"


def loop(step):
    return f"again: {step} setp.eq.u32 %p, %r, 0; @%p bra again;"


# Each body, what its `graphs` hint says, and whether it starts early.
CASES = {
    "load": ("ld.global.u32 %r, [%x];", FREE, True),
    "constant_load": ("ld.global.nc.u32 %r, [%x];", FREE, False),
    "constant_load_in_a_function": ("call (%r), cached, (%x);", FREE, False),
    "copy_to_shared": ("cp.async.ca.shared.global [%s], [%x], 4;", FREE, True),
    "copy_from_shared": ("cp.async.bulk.global.shared::cta.bulk_group [%y], [%s], 16;", FREE, True),
    "copy_from_anywhere": ("cp.async.ca.shared.global [%s], [%n], 4;", UNTRACED, True),
    "own_tensor_map": ("{ .reg .b64 %b; mov.u64 %b, map; cvta.param.u64 %a, %b; }" + TENSOR_COPY, FREE, True),
    "other_tensor_map": ("mov.u64 %a, %x;" + TENSOR_COPY, "tensor map", True),
    "integer_as_address": ("ld.global.u32 %r, [%n];", UNTRACED, True),
    "table_of_addresses": ("ld.global.u64 %a, [%x]; ld.u32 %r, [%a];", UNTRACED, True),
    "reads_variable": ("ld.global.u32 %r, [cell];", FREE, True),
    "writes_variable": ("st.global.u32 [cell], %r;", "writes a variable", True),
    "prints": ("call (%r), vprintf, (%x, %x);", "prints", True),
    "may_write_input": ("setp.eq.u32 %p, %r, 0; selp.b64 %a, %x, %y, %p; st.u32 [%a], 1;", "its inputs", True),
    "one_ticket": ("atom.global.add.u32 %r, [%y], 1;", FREE, True),
    "adds_in_a_loop": (loop("atom.global.add.u32 %s2, [%y], 1;").join(["{ .reg .b32 %s2;", "}"]), FREE, True),
    "polls_shared": (loop("ld.volatile.shared.u32 %r, [%s];"), FREE, True),
    "polls": (loop("ld.volatile.global.u32 %r, [%y];"), WAITS, True),
    "acquires": (loop("ld.acquire.gpu.u32 %r, [%y];"), WAITS, True),
    "spins_on_a_lock": (loop("atom.global.cas.b32 %r, [%y], 0, 1;"), WAITS, True),
    "fences": (loop("membar.gl; ld.global.u32 %r, [%y];"), SIGNALS, True),
    "sleeps": (loop("nanosleep.u32 20;"), WAITS, True),
    "polls_with_a_plain_load": (loop("ld.global.u32 %r, [%y];"), WAITS, True),
    "searches": (loop("ld.global.u32 %r, [%x]; add.u64 %x, %x, 4;"), FREE, True),
    "fence_before_a_flag": ("membar.sys;", SIGNALS, True),
    "volatile_flag": ("st.volatile.global.u32 [%y], 1;", SIGNALS, True),
    "released_flag": ("atom.global.gpu.acq_rel.exch.b32 %r, [%y], 1;", SIGNALS, True),
    "flag_for_the_host": ("red.sys.global.add.u32 [%y], 1;", SIGNALS, True),
    "looks_at_a_flag": ("ld.acquire.sys.u32 %r, [%y];", SIGNALS, True),
    "fence_in_a_block": ("membar.cta;", FREE, True),
    "timestamp": ("mov.u32 %r, %globaltimer_lo;", "reads the time", True),
    "polls_in_a_function": (loop("call (%r), peek, (%y);"), WAITS, True),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    signature, call = (
        "{}(x: f32[64] align 16, y: inout f32[64] align 16, n: u64)",
        "{}(x, y, n, tensormap(x, box=[32]))",
    )
    contracts = [kernel("k.ptx", signature.format(name), call.format(name)) for name in CASES]
    source = HEAD + "".join(ENTRY.format(name=name, body=body) for name, (body, *_) in CASES.items())
    return Built(
        build(tmp_path_factory.mktemp("ordering"), project(*contracts, targets=["sm_90a"]) | {"k.ptx": source})
    )


def hints_of(variant):
    return {hint["key"]: hint["value"] for hint in variant["hints"]}


@pytest.mark.parametrize("name", CASES)
def test_verdict(built, name):
    _, place, is_early = CASES[name]
    hints = hints_of(built.variant(name))
    assert place in hints["graphs"]
    assert hints.get("starts early") == ("cubin for sm_90a" if is_early else None)


def test_shipped_ptx_is_left_as_it_was(built):
    assert "griddepcontrol" not in built.ptx("load")


def test_one_target_that_keeps_its_place_is_enough(tmp_path):
    source = """#include <cstdio>
__global__ void k(float* y) {
#if __CUDA_ARCH__ < 900
  printf("old");
#endif
  *y = 1;
}"""
    files = project(kernel("k.cu", "k(y: out f32[1])"), targets=["sm_80", "sm_90"]) | {"k.cu": source}
    hints = hints_of(Built(build(tmp_path, files)).variant("k"))
    assert (hints["graphs"], hints["starts early"]) == ("keeps its place: k.cu:4 prints", "cubin for sm_90")
