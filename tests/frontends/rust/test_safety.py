"""Safe code cannot race: one test for each claim."""

import pytest
from support.projects import build, build_error
from support.rust import ONE_THREAD, kernel_k, project

SLICE = "mut c: DisjointSlice<f32>"
OUTPUT = "c: out f32[n]"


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
        pytest.param("c.get_unchecked_mut(0);", "E0133", id="unchecked access"),
    ],
)
def test_race_does_not_compile(tmp_path, body, code):
    error = build_error(tmp_path, kernel_k(SLICE, body, OUTPUT))
    assert f"error[{code}]" in error
    assert "--> k.rs:5:" in error


@pytest.mark.parametrize("spelling", ["&mut [f32]", "thread::ThreadIndex", "&[core::cell::Cell<f32>]"])
def test_kernel_cannot_take_a_type_that_threads_could_race_through(tmp_path, spelling):
    error = build_error(tmp_path, kernel_k(f"c: {spelling}", "", OUTPUT))
    assert "a kernel cannot take" in error
    assert "--> k.rs:4:9" in error


@pytest.mark.parametrize(
    ("launch", "axis"),
    [("block = [16, 16]\ngrid = 1", "block.y"), ('block = 16\ngrid = [1, 1, "n"]', "grid.z")],
)
def test_index_1d_holds_the_launch_to_one_dimension_even_through_a_pointer(tmp_path, launch, axis):
    body = "static INDEX: &(dyn Fn() -> thread::ThreadIndex + Sync) = &thread::index_1d; c.get_mut(INDEX());"
    assert f"{axis} must be 1" in build_error(tmp_path, kernel_k(SLICE, body, OUTPUT, launch))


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
