"""The PTX that barriers, shared memory, atomics and halves become, and the formats that `gpu_printf!` refuses."""

import re

import pytest
from support.projects import build, build_error
from support.rust import entries, kernel_k, project, ptx_of

PARAMETERS = "mut x: DisjointSlice<f32>, mut h: DisjointSlice<f16>, a: &[DeviceAtomicU32], n: u32"
CONTRACT = "(x: inout f32[8], h: inout f16[8], a: atomic u32[8], n: u32)"
ELEMENT = "let element = x.get_mut(thread::index_1d());"

# Shapes in which an optimiser would like to copy WAIT into each branch.
SHAPES = {
    "threaded": ELEMENT + "WAIT; if let Some(x) = element { *x = 1.0 }",
    "called": "fn wait() { WAIT; }" + ELEMENT + "wait(); if let Some(x) = element { *x = 1.0 }",
    "dynamic": "let wait: &dyn Fn() = &|| { WAIT; };" + ELEMENT + "wait(); if let Some(x) = element { *x = 1.0 }",
    "unswitched": "let mut element = x.get_mut(thread::index_1d()); let mut i = 1;"
    "while i < n { if let Some(x) = &mut element { **x += 1.0 } WAIT; i *= 3 }",
    "tail": ELEMENT + "if let Some(x) = element { *x = 1.0 } else { a[0].store(1, Relaxed) } WAIT;",
}
WAITS = {
    "barrier": ("thread::sync_threads()", "barrier.sync", 1),
    "warp": ("warp::sync_mask(!0)", "bar.warp.sync", 1),
    "reduction": ("block::reduce_sum(1)", "barrier.red", 2),
    "tile": ("tile::Tile::<u32, 1024>::splat(thread::blockIdx_x()).sum()", "barrier.sync", 2),
}
BODIES = {
    **{f"{shape}_{wait}": body.replace("WAIT", WAITS[wait][0]) for shape, body in SHAPES.items() for wait in WAITS},
    "tile": """static mut S: SharedArray<f32, 8> = SharedArray::UNINIT;
        let x = x.get_mut(thread::index_1d()).unwrap();
        unsafe { S[n as usize] = *x; thread::sync_threads(); *x = S[n as usize] }""",
    "relaxed": "a[0].fetch_add(n, Relaxed);",
    "ordered": "a[0].fetch_add(n, AcqRel);",
    "from_core": (
        "use core::sync::atomic::*; unsafe { AtomicU32::from_ptr(x.as_mut_ptr().cast()) }.swap(n, Ordering::Acquire);"
    ),
    "message": "a[1].store(a[0].load(Acquire), Release);",
    "halves": "if let Some((h, _)) = h.get_mut_indexed() { *h = *h * *h + *h }",
    "fused": ELEMENT + "if let Some(x) = element { *x = x.mul_add(*x, 1.0).sqrt() }",
}


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    source = "use atomic::{AtomicOrdering::*, *};\n" + "".join(
        f'#[kernel] #[launch_contract(signature = "{name}{CONTRACT}", block = 256, grid = 1)]\n'
        f"fn {name}({PARAMETERS}) {{ {body} }}\n"
        for name, body in BODIES.items()
    )
    return entries(ptx_of(build(tmp_path_factory.mktemp("library"), project(source))))


@pytest.mark.parametrize("wait", WAITS)
@pytest.mark.parametrize("shape", SHAPES)
def test_barrier_is_never_duplicated(code, shape, wait):
    _, opcode, count = WAITS[wait]
    assert code[f"{shape}_{wait}"].count(opcode) == count


@pytest.mark.parametrize(
    ("kernel", "opcodes"),
    [
        ("tile", "st.shared.b32 barrier.sync ld.shared.b32"),
        ("relaxed", "atom.global.add.u32"),
        ("ordered", "fence.acq_rel.gpu atom.global.add.u32 fence.acq_rel.gpu"),
        ("from_core", "atom.global.exch.b32 fence.acq_rel.sys"),
        ("message", "ld.acquire.gpu.global.b32 st.release.gpu.global.b32"),
        ("halves", "mul.rn.f16 add.rn.f16"),
        ("fused", "fma.rn.f32 sqrt.rn.f32"),
    ],
)
def test_operation_is_the_instruction_for_it(code, kernel, opcodes):
    found = re.findall(r"(?m)^\t([a-z][\w.]*)", code[kernel])
    telling = r"shared|barrier|atom|fence|acquire|release|\.f16|\.f32"
    assert [opcode for opcode in found if re.search(telling, opcode)] == opcodes.split()


def test_dynamic_shared_memory_needs_a_size(tmp_path):
    body = "unsafe { DynamicSharedArray::<u8>::get().write_volatile(1) }"
    assert "so it needs `shared`" in build_error(tmp_path, kernel_k("", body, ""))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ('"{} {}", 1', "takes 2 arguments but 1 argument was supplied"),
        ('"%d", 1', "takes 0 arguments but 1 argument was supplied"),
        ('"{"', "unmatched `{`"),
        ('"{:b}", 1', "`{:b}` is not of the form"),
        ('"{0}", 1', "`{0}` is not of the form"),
        ('"{:x}", 1.5', "this format takes an integer"),
        ('"{:.2}", true', "this format takes a float"),
        ('"a\\0b"', "zero byte"),
        ('"' + "{}" * 33 + '"', "at most 32 values"),
        ("", "takes a string literal first"),
    ],
)
def test_printf_refuses_a_bad_format(tmp_path, arguments, message):
    error = build_error(tmp_path, kernel_k("", f"gpu_printf!({arguments});", ""))
    assert message in error
    assert "--> k.rs:5:" in error


@pytest.mark.parametrize(("message", "asks"), [("empty", False), ("{x:?}", True)])
def test_only_a_formatted_panic_asks_for_a_larger_stack(tmp_path, message, asks):
    files = kernel_k("x: &[i32]", f'assert!(x.is_empty(), "{message}");', "x: i32[n]")
    sizes = re.findall(r"__crosswarp_stack\[(\d+)\];", ptx_of(build(tmp_path, files)))
    assert [2048 < int(size) < 3072 for size in sizes] == [True] * asks


def test_block_agrees_on_its_tiles_only_where_it_has_a_choice(tmp_path):
    code = """
        static TILES: [SharedTile<u32, 1, 256>; 2] = [SharedTile::UNINIT, SharedTile::UNINIT];
        #[inline(always)] fn fill(which: usize, y: &mut DisjointSlice<u32>) {
            let value = TILES[which].fill(|_, column| column as u32).get(0, 7);
            if let Some((y, _)) = y.get_mut_indexed() { *y += value }
        }
        #[kernel] fn same(mut y: DisjointSlice<u32>) { fill(0, &mut y); fill(0, &mut y) }
        #[kernel] fn both(mut y: DisjointSlice<u32>) { fill(0, &mut y); fill(1, &mut y) }
        #[kernel] fn either(mut y: DisjointSlice<u32>) { fill(threadIdx_x() as usize % 2, &mut y) }
    """
    kernels = entries(ptx_of(build(tmp_path, project(code))))
    assert {name for name, ptx in kernels.items() if "crosswarp_agreed_tiles" in ptx} == {"both", "either"}
    # Lanes of a warp that come from different places must meet at one instruction.
    assert {name for name, ptx in kernels.items() if "barrier.red" in ptx} == {"either"}
