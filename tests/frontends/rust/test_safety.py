"""Safe code cannot race: one test for each claim."""

import pytest
from support.projects import build, build_error
from support.rust import ONE_THREAD, kernel_k, project

SLICE = "mut c: DisjointSlice<f32>"
OUTPUT = "c: out f32[n]"
SHARED = "SharedArray<u8, 4> = SharedArray::UNINIT"
TILE = "static T: SharedTile<u8, 1, 1> = SharedTile::UNINIT; fn send(_: impl Send) {}"
CHUNKS = "|mut d: DisjointSlice<u8, LinearTiles<2>>, context: LaunchContextRef|"
CONSTANT = "static K: ConstantMemory<u8> = ConstantMemory::UNINIT;"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        pytest.param("c.get_mut(0);", "E0308", id="index from a number"),
        pytest.param("thread::ThreadIndex { value: 0, ..thread::index_1d() };", "E0451", id="forged index"),
        pytest.param("thread::index_1d().value = 0;", "E0616", id="changed index"),
        pytest.param("let i = thread::index_1d(); c.get_mut(i); c.get_mut(i);", "E0382", id="copied index"),
        pytest.param("thread::index_1d().clone();", "E0599", id="cloned index"),
        pytest.param("fn send(_: impl Send) {} send(thread::index_1d());", "E0277", id="sent index"),
        pytest.param("fn share(_: impl Sync) {} share(thread::index_1d());", "E0277", id="shared index"),
        pytest.param("let _ = [c.get_mut(thread::index_1d()), c.get_mut(thread::index_1d())];", "E0499", id="two &mut"),
        pytest.param("let _ = [c, c];", "E0382", id="copied slice"),
        pytest.param("let _ = [c.get_mut_indexed(), c.get_mut_indexed()];", "E0499", id="two &mut without indices"),
        pytest.param("fn send(_: impl Send) {} send(c);", "E0277", id="sent slice"),
        pytest.param("c.get_unchecked_mut(0);", "E0133", id="unchecked access"),
        pytest.param("*c.as_mut_ptr() = 0.0;", "E0133", id="write through the address"),
        pytest.param("c.get_mut(thread::index_2d::<8>().unwrap());", "E0308", id="2D index on a 1D slice"),
        pytest.param("c.get_mut(thread::warp_index().unwrap());", "E0308", id="warp's index on a thread's slice"),
        pytest.param(
            "|mut d: DisjointSlice<u8, thread::Index2D<4>>| d.get_mut(thread::index_2d::<8>().unwrap()).is_some();",
            "E0308",
            id="index of another width",
        ),
        pytest.param("let _: DisjointSlice<f32, thread::WarpIndex> = c;", "E0308", id="slice moved to another space"),
        pytest.param("c.shape.width = 1;", "E0616", id="changed width"),
        pytest.param("struct All; impl thread::IndexSpace for All {}", "E0277", id="space of one's own"),
        pytest.param(f"static mut S: {SHARED}; S[0] = 1;", "E0133", id="shared array without unsafe"),
        pytest.param(f"static S: {SHARED};", "E0277", id="shared array in a plain static"),
        pytest.param("*DynamicSharedArray::<u8>::get() = 1;", "E0133", id="dynamic shared array without unsafe"),
        pytest.param(
            "static A: atomic::BlockAtomicU32 = atomic::BlockAtomicU32::new(0);",
            "E0277",
            id="block's atomic in a static",
        ),
        pytest.param("atomic::DeviceAtomicF32::from_ptr(c.as_mut_ptr());", "E0133", id="atomic over a slice"),
        pytest.param("warp::shuffle(&0, 1);", "E0277", id="shuffled reference"),
        pytest.param("block::reduce(thread::index_1d(), |a, _| a);", "E0277", id="index through a reduction"),
        pytest.param('gpu_printf!("{}", "no zero at its end");', "E0277", id="printed str"),
        pytest.param(f"{TILE} let _ = &T.fill(|_, _| 1)[(0, 0)];", "E0608", id="reference into a shared tile"),
        pytest.param(f"{TILE} T.get(0, 0);", "E0599", id="read of a tile that was never filled"),
        pytest.param(f"{TILE} T.stage(|_, _| 1).get(0, 0);", "E0599", id="read of a tile before the wait"),
        pytest.param(f"{TILE} send(T.fill(|_, _| 1));", "E0277", id="filled tile sent to another block"),
        pytest.param(f"{TILE} send(T.stage(|_, _| 1));", "E0277", id="staged values sent to another thread"),
        pytest.param(
            "static T: SharedTile<*mut u8, 1, 1> = SharedTile::UNINIT;", "E0277", id="tile of what is not Send"
        ),
        pytest.param(
            "static T: SharedTile<&u8, 1, 1> = SharedTile::UNINIT; let local = 1; T.fill(|_, _| &local);",
            "E0597",
            id="tile of references to a thread's stack",
        ),
        pytest.param("struct S; impl shared::Shareable for S {}", "E0277", id="code between the barriers"),
        pytest.param("struct All; impl PartSpace for All {}", "E0277", id="parts of one's own"),
        pytest.param(f"{CHUNKS} {{ [d.chunk_mut(), d.chunk_mut()]; }};", "E0499", id="two &mut to a chunk"),
        pytest.param(
            f"{CHUNKS} {{ d.iter_mut_indexed().zip(d.iter_mut_indexed()); }};", "E0499", id="two walks of a part"
        ),
        pytest.param(
            f"{CHUNKS} {{ let mut r = d.grid_stride_runs32(index_1d_u32(context)); [r.next_run(), r.next_run()]; }};",
            "E0499",
            id="two runs at once",
        ),
        pytest.param(f"{CHUNKS} {{ d.get_mut_indexed(); }};", "E0599", id="two rules on one slice"),
        pytest.param(
            "|mut d: DisjointSlice<u8, BlockRows>| { d.row_mut(); };", "E0599", id="whole row that a block shares"
        ),
        pytest.param("DisjointSlice::<f32>::from_raw_parts(c.as_mut_ptr(), 1);", "E0133", id="second slice"),
        pytest.param("let _: LocalIndex32<2> = LocalIndex32(2);", "E0423", id="forged local index"),
        pytest.param(f"#[constant] {CONSTANT} *K.get_ref() = 1;", "E0594", id="write to a constant"),
    ],
)
def test_race_does_not_compile(tmp_path, body, code):
    error = build_error(tmp_path, kernel_k(SLICE, body, OUTPUT))
    assert f"error[{code}]" in error
    assert "--> k.rs:5:" in error


@pytest.mark.parametrize(
    "spelling", ["&mut [f32]", "thread::ThreadIndex", "&[core::cell::Cell<f32>]", "&[atomic::BlockAtomicF32]"]
)
def test_kernel_cannot_take_a_type_that_threads_could_race_through(tmp_path, spelling):
    error = build_error(tmp_path, kernel_k(f"c: {spelling}", "", OUTPUT))
    assert "a kernel cannot take" in error
    assert "--> k.rs:4:9" in error


@pytest.mark.parametrize(
    ("launch", "axis"),
    [("block = [16, 16]\ngrid = 1", "block.y"), ('block = 16\ngrid = [1, 1, "n"]', "grid.z")],
)
def test_index_1d_holds_the_launch_to_one_dimension_even_through_a_pointer(tmp_path, launch, axis):
    body = "static INDEX: &(dyn Fn() -> thread::ThreadIndex<'static> + Sync) = &thread::index_1d; c.get_mut(INDEX());"
    assert f"{axis} must be 1" in build_error(tmp_path, kernel_k(SLICE, body, OUTPUT, launch))


@pytest.mark.parametrize(
    ("space", "block", "axis"),
    [
        ("Index2D<8>", "[2, 2, 2]", "z"),
        ("Runtime2DIndex", "[2, 2, 2]", "z"),
        ("WarpIndex", "[2, 2]", "y"),
        ("BlockIndex", "[2, 2]", "y"),
        ("LinearTiles<2>", "[2, 2]", "y"),
        ("GridStride", "[2, 2]", "y"),
        ("ThreadRows", "[2, 2]", "y"),
        ("WarpRows", "[2, 2]", "y"),
        ("BlockRows", "[2, 2]", "y"),
        ("RowMajorTiles<2, 2, 8>", "[2, 2, 2]", "z"),
        ("RuntimeRowMajorTiles<2, 2>", "[2, 2, 2]", "z"),
        ("BlockTiles<2, 2>", "[2, 2, 2]", "z"),
    ],
)
def test_each_space_holds_the_launch_to_its_rank(tmp_path, space, block, axis):
    parameter, launch = f"mut c: DisjointSlice<f32, {space}>", f"block = {block}\ngrid = 1"
    body = "c.get_mut_indexed();" if "Index" in space else "c.iter_mut_indexed().count();"
    files = kernel_k(parameter, body, "c: out f32[m, 8]", launch)
    assert f"block.{axis} must be 1" in build_error(tmp_path, files)


def test_atomics_never_write_an_input(tmp_path):
    files = kernel_k("c: &[atomic::DeviceAtomicU32]", "", "c: u32[n]")
    assert "c is `in`, but parameter c (&[atomic::DeviceAtomicU32]) of k can write it" in build_error(tmp_path, files)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"let local: {SHARED}; c[0].store(local[0].into(), Relaxed)", "can only be the value of a `static mut`"),
        (
            "static mut S: (SharedArray<u32, 4>, u32) = (SharedArray::UNINIT, 5); c[0].store(unsafe { S.1 }, Relaxed)",
            "S holds a SharedArray beside other data",
        ),
        (
            "static T: Option<SharedTile<u32, 1, 1>> = Some(SharedTile::UNINIT); T.as_ref().unwrap().fill(|_, _| 1);",
            "T holds a SharedArray beside other data",
        ),
        ("let _local = SharedTile::<u32, 1, 1>::UNINIT; core::hint::black_box(&_local);", "of a `static`"),
    ],
)
def test_shared_array_is_nowhere_but_in_shared_memory(tmp_path, body, message):
    body = f"use atomic::AtomicOrdering::*; {body}"
    assert message in build_error(tmp_path, kernel_k("c: &[atomic::DeviceAtomicU32]", body, "c: atomic u32[1]"))


def test_kernel_that_never_reaches_index_1d_may_have_three_dimensions(tmp_path):
    code = """
        #[kernel] #[launch_contract(signature = "line()", block = 8, grid = 1)]
        fn line() { thread::index_1d(); }
        #[kernel] #[launch_contract(signature = "cube()", block = [2, 2, 2], grid = [2, 2, 2])]
        fn cube() { thread::threadIdx_z(); }
    """
    files = project(code)
    build(tmp_path, {**files, "k.rs": "#![forbid(unsafe_code, warnings)]\n" + files["k.rs"]})


@pytest.mark.parametrize(
    ("first", "keys", "message"),
    [
        ("DisjointSlice<f32>", 'entry = "k(y, y)"', "y is passed twice"),
        ("&[f32]", 'inplace = [["x", "y"]]', "`inplace`"),
    ],
)
def test_nothing_else_reaches_a_disjoint_slice(tmp_path, first, keys, message):
    files = kernel_k(f"a: {first}, {SLICE}", "", "x: f32[n], y: out f32[n]", ONE_THREAD + keys)
    assert message in build_error(tmp_path, files)


def test_shared_slice_is_never_written_in_place(tmp_path):
    files = kernel_k("a: &[f32], c: *mut f32", "", "x: f32[n], y: out f32[n]", ONE_THREAD + 'inplace = [["x", "y"]]')
    assert "x is in `inplace`, but parameter a (&[f32])" in build_error(tmp_path, files)


@pytest.mark.parametrize(
    "write", ["*p = 1", "p.write_bytes(0, x.len())", "DeviceAtomicU32::from_ptr(p).fetch_add(1, Relaxed)"]
)
def test_write_through_a_shared_slice_is_refused_and_not_dropped(tmp_path, write):
    body = f"use atomic::{{*, AtomicOrdering::*}}; let p = x.as_ptr().cast_mut(); unsafe {{ {write} }};"
    error = build_error(tmp_path, kernel_k("x: &[u32]", body, "x: u32[n]"))
    assert "k.rs:3:1: k: this writes through x (&[u32]), which is read-only" in error


def test_no_function_is_declared_safe_without_unsafe(tmp_path):
    code = '#[device] extern "C" { safe fn free(address: *mut u8); }'
    assert "only an `unsafe extern` block can declare something `safe`" in build_error(tmp_path, project(code))


@pytest.mark.parametrize(
    ("element", "reason"),
    [
        ("[bool; 2]", "may not make a valid `bool`"),
        ("(u32, char)", "may not make a valid `char`"),
        ("Option<u8>", "may not make a valid `Option<u8>`"),
        ("core::cmp::Ordering", "may not make a valid `Ordering`"),
        ("(u8, core::convert::Infallible, u8)", "Infallible"),
        ("&u8", "may not make a valid `&u8`"),
        ("&[u8]", "may not make a valid `&[u8]`"),
        ("[*mut u8; 2]", "may not make a valid `*mut u8`"),
        ("fn()", "may not make a valid `fn()`"),
        ("core::mem::MaybeUninit<u8>", "may not make a valid `MaybeUninit<u8>`"),
        ("core::num::NonZeroU8", "is private to another crate"),
        ("Uniform<u32>", "is private to another crate"),
        ("(u8, u32, u8)", "rustc has reordered the fields"),
        ("()", "each element has 0 bytes"),
    ],
)
def test_tensor_never_makes_an_invalid_value(tmp_path, element, reason):
    error = build_error(tmp_path, kernel_k(f"x: &[{element}]", "", "x: u8[n]"))
    assert "k.rs:4:6: k: parameter x (&[" in error
    assert reason in error


@pytest.mark.parametrize(
    ("declaration", "keys", "message"),
    [
        (CONSTANT, "", "can only be the value of a `static` with #[constant]"),
        (f"#[constant] {CONSTANT}", "", "k reads the constant K, which nothing fills"),
        (f"#[constant] {CONSTANT}", 'globals = { K = "x" }', "x is f32, but the variable K holds u8"),
        (
            f"#[constant] {CONSTANT}",
            'globals = { J = "x" }',
            "J, which is no #[constant] static of this crate; it has K",
        ),
        (
            "#[constant] " + CONSTANT.replace("u8", "&u8"),
            "",
            "the constant K: a tensor's bytes may not make a valid `&u8`",
        ),
        (
            "#[constant] " + CONSTANT.replace("u8", "bool"),
            "",
            "the constant K: a tensor's bytes may not make a valid `bool`",
        ),
    ],
)
def test_constant_is_read_only_once_filled_with_a_valid_value(tmp_path, declaration, keys, message):
    files = kernel_k("x: f32", f"{declaration} K.get();", "x: f32", ONE_THREAD + keys)
    assert message in build_error(tmp_path, files)
