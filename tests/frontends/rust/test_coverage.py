"""A launch has a thread for everything that safe code is to write."""

import crosswarp as cw
import numpy as np
import pytest
from support.built import Built
from support.projects import build, build_error
from support.rust import kernel_k, project

FILL = "if let Some((y, _)) = y.get_mut_indexed() { *y = 1 }"
# The index space, and the launch. Each has room for [2, 4].
SPACES = {
    "line": ("Index1D", "block = 4, grid = 2"),
    "fixed_rows": ("Index2D<4>", "block = [4, 2], grid = 1"),
    "rows": ("Runtime2DIndex", "block = [2, 1], grid = [2, 2]"),
    "warps": ("WarpIndex", "block = 40, grid = 4"),
    "blocks": ("BlockIndex", "block = 32, grid = 8"),
}
EACH = "y.iter_mut_indexed().for_each(|(y, _)| *y = 1)"
# The same for spaces in which an owner has several elements.
PARTS = {
    "chunks": ("LinearTiles<4>", "block = 2, grid = 1"),
    "thread_rows": ("ThreadRows", "block = 2, grid = 1"),
    "warp_rows": ("WarpRows", "block = 33, grid = 1"),
    "block_rows": ("BlockRows", "block = 3, grid = 2"),
    "fixed_tiles": ("RowMajorTiles<2, 2, 4>", "block = 2, grid = 1"),
    "thread_tiles": ("RuntimeRowMajorTiles<2, 2>", "block = 2, grid = 1"),
    "block_tiles": ("BlockTiles<2, 2, 2>", "block = 2, grid = 2"),
}
CODE = f"""
use atomic::{{AtomicOrdering::Relaxed, DeviceAtomicU32}};

#[kernel]
fn derived(x: &[u32], mut y: DisjointSlice<u32>, copy: &[DeviceAtomicU32], total: &[DeviceAtomicU32]) {{
    let i = index_1d().get();
    if let Some(copy) = copy.get(i) {{ copy.store(7, Relaxed) }}
    if let Some(&x) = x.get(i) {{ total[0].fetch_add(x, Relaxed); }}
    {FILL}
}}

#[kernel] #[launch_contract(domain = 2)]
fn count(total: &[DeviceAtomicU32]) {{ total[0].fetch_add(1 + 1000 * blockIdx_y(), Relaxed); }}

#[kernel] #[launch_contract(block = 3)]
fn count_blocks(total: &[DeviceAtomicU32], grid_x: u32) {{ total[0].fetch_add(grid_x, Relaxed); }}

#[kernel] #[launch_contract(signature = "usual(x: u32[n], y: out u32[n])", block = 64, threads = "n")]
fn usual(x: &[u32], mut y: DisjointSlice<u32>) {{ {FILL} }}

#[kernel] #[launch_contract(signature = "cleared(y: out u32[n] zeroed)", block = 2, grid = 1)]
fn cleared(mut y: DisjointSlice<u32>) {{ {FILL} }}

#[kernel] #[launch_contract(signature = "unchecked(y: out u32[n])", block = 1, grid = 1)]
fn unchecked(mut y: DisjointSlice<u32>) {{ for i in 0..y.len() {{ unsafe {{ *y.get_unchecked_mut(i) = 1 }} }} }}

#[kernel] #[launch_contract(signature = "strides(y: out u32[n])", block = 2, grid = 1)]
fn strides(mut y: DisjointSlice<u32, GridStride>) {{ {EACH} }}

#[kernel(launch_context = at)] #[launch_contract(signature = "strided_runs(y: out u32[n])", block = 2, grid = 1)]
fn strided_runs(mut y: DisjointSlice<u32, LinearTiles<1>>) {{
    let mut runs = y.grid_stride_runs32(index_1d_u32(at));
    while let Some(mut run) = runs.next_run() {{ run.at(0).unwrap().write(1) }}
}}

#[kernel(launch_context = at)] #[launch_contract(signature = "whole_chunks(y: out u32[m, d])", block = 8, grid = 1)]
fn whole_chunks(mut y: DisjointSlice<u32, LinearTiles<2>>) {{
    if let Some(mut y) = y.tile_thread32(index_1d_u32(at)) {{ y.at_const::<0>().write(1); y.at_const::<1>().write(1) }}
}}

#[kernel(launch_context = at)] #[launch_contract(signature = "whole_tiles(y: out u32[m, d])", block = [4, 4], grid = 1)]
fn whole_tiles(mut y: DisjointSlice<u32, RuntimeRowMajorTiles<2, 1>>) {{
    if let Some(mut y) = y.tile_2d32_rt(coord_2d_u32(at)) {{
        y.at_const::<0, 0>().write(1);
        y.at_const::<1, 0>().write(1);
    }}
}}

#[kernel] #[launch_contract(signature = "pairs(y: out u32[m, d])", block = 4, grid = 1)]
fn pairs(mut y: DisjointSlice<[u32; 2]>) {{ if let Some((y, _)) = y.get_mut_indexed() {{ *y = [1, 1] }} }}

#[kernel] #[launch_contract(signature = "pair_rows(y: inout u32[m, n, d])", block = 4, grid = 1)]
fn pair_rows(mut y: DisjointSlice<[u32; 2], ThreadRows>) {{ y.iter_mut_indexed().for_each(|(y, _)| *y = [1, 1]) }}
""" + "".join(
    f'#[kernel] #[launch_contract(signature = "{name}(y: out u32[m, d])", {launch})]\n'
    f"fn {name}(mut y: DisjointSlice<u32, {space}>) {{ {FILL if name in SPACES else EACH} }}\n"
    for name, (space, launch) in (SPACES | PARTS).items()
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("coverage"), project(CODE))


def zeros(*shape):
    return np.zeros(shape, np.uint32)


@pytest.mark.parametrize("sizes", [(1000, 4, 4), (4, 1000, 4), (4, 4, 1000)])
def test_derived_grid_covers_every_tensor_if_any_thread_may_write_one(built, sizes):
    (x, y, copy), total = map(zeros, sizes), zeros(1)
    cw.load(built).derived(x + 1, y, copy, total)
    assert (set(y), set(copy), total[0]) == ({1}, {7}, len(x))


def test_caller_gives_the_launch_of_a_kernel_with_no_disjoint_slice(built):
    total = zeros(1)
    cw.load(built).count(total, grid_x=3, grid_y=2, block_x=5, block_y=7)
    assert total[0] == 3 * 35 * 1002
    cw.load(built).count_blocks(total := zeros(1), 10, 4)
    assert total[0] == 10 * 4 * 3


@pytest.mark.parametrize("space", ["Runtime2DIndex", "BlockIndex"])
def test_grid_that_the_types_do_not_give_must_be_written(tmp_path, space):
    code = f"#[kernel] fn k(mut y: DisjointSlice<u32, {space}>, z: *mut u32) {{ {FILL} }}"
    assert "its types do not say which threads write z" in build_error(tmp_path, project(code))
    build(tmp_path, project('#[launch_contract(threads = "z.size")]' + code))


@pytest.mark.parametrize("name", [*SPACES, "pairs"])
def test_out_tensor_with_more_elements_than_writers_is_refused(built, name):
    kernel = cw.load(built)[name]
    assert kernel(y=zeros(2, 4)).all()
    for shape in [(3, 4), (2, 5)]:
        with pytest.raises(cw.ContractError, match="writes one element of y, which is `out`: launch more"):
            kernel(y=zeros(*shape))


@pytest.mark.parametrize("name", PARTS)
def test_out_tensor_with_more_parts_than_writers_is_refused(built, name):
    kernel = cw.load(built)[name]
    assert kernel(y=zeros(2, 4)).all()
    assert kernel(y=zeros(1, 4 if name == "fixed_tiles" else 3)).all()
    for shape in [(3, 4)] if name == "fixed_tiles" else [(3, 4), (2, 5)]:
        if "rows" in name and shape[0] == 2:
            assert kernel(y=zeros(*shape)).all()
            continue
        with pytest.raises(cw.ContractError, match=f"writes one {name.split('_')[-1][:-1]} of y, which is `out`"):
            kernel(y=zeros(*shape))


@pytest.mark.parametrize("name", ["strides", "strided_runs"])
def test_any_grid_covers_a_grid_stride_loop(built, name):
    assert cw.load(built)[name](y=zeros(99)).all()


@pytest.mark.parametrize("name", ["whole_chunks", "whole_tiles"])
def test_out_tensor_has_no_part_that_a_whole_view_would_leave_out(built, name):
    assert cw.load(built)[name](y=zeros(2, 3)).all()
    with pytest.raises(cw.ContractError, match="a thread writes only a whole"):
        cw.load(built)[name](y=zeros(3, 3))


def test_last_axis_of_a_matrix_of_arrays_is_one_array(built):
    with pytest.raises(cw.ContractError, match="the last axis of y holds one element of DisjointSlice"):
        cw.load(built).pair_rows(zeros(2, 4, 1))


@pytest.mark.parametrize(
    ("parameter", "signature", "message"),
    [
        ("u32, BlockTiles<4, 4>", "y: inout u32[m, n]", "that many threads share each tile of y"),
        ("(u32, u8)", "y: out u8[n, 8]", "y is `out`, but the elements of DisjointSlice<(u32, u8)> have padding"),
        ("[f32; 2]", "y: out u32[n, 2]", "y has u32 elements, but parameter y (DisjointSlice<[f32; 2]>) of k has f32"),
    ],
)
def test_contract_that_cannot_suit_the_slice_is_refused(tmp_path, parameter, signature, message):
    assert message in build_error(tmp_path, kernel_k(f"y: DisjointSlice<{parameter}>", "", signature))


def test_cleared_tensor_or_unsafe_code_needs_no_more_threads(built):
    assert cw.load(built).cleared(y=zeros(3) + 5).tolist() == [1, 1, 0]
    assert cw.load(built).unchecked(y=zeros(3)).tolist() == [1, 1, 1]


def test_usual_contract_gets_no_condition(built):
    assert not Built(built).variant("usual").get("conditions")


def test_complex_number_is_one_whole_pair(tmp_path):
    body = "y.iter_mut_indexed().for_each(|(y, _)| *y = [1.0, 2.0])"
    keys = 'block = 32\nthreads = "m"'
    files = kernel_k("mut y: DisjointSlice<[f32; 2], ThreadRows>", body, "y: out c64[m, n, k]", keys)
    kernel = cw.load(build(tmp_path, files)).k
    assert (kernel(y=np.empty((2, 3, 1), np.complex64)) == 1 + 2j).all()
    with pytest.raises(cw.ContractError, match="k == 1"):
        kernel(y=np.empty((2, 3, 2), np.complex64))


def test_matrix_has_the_width_that_its_tiles_type_says(tmp_path):
    files = kernel_k(
        "mut y: DisjointSlice<u32, RowMajorTiles<2, 2, 4>>", EACH, "y: inout u32[m, n]", "block = [2, 2]\ngrid = 1"
    )
    with pytest.raises(cw.ContractError, match="fixes the width of y"):
        cw.load(build(tmp_path, files)).k(np.zeros((2, 6), np.uint32))
