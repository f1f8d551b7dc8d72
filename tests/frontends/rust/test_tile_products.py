"""What the build makes of strips and products, and what it refuses: one test for each claim."""

import crosswarp as cw
import numpy as np
import pytest
from support.projects import build, build_error
from support.rust import kernel_k, ptx_of

PARAMETERS = "a: tile::View<f16>, b: tile::View<f16>, n: &[atomic::DeviceAtomicU32], mut c: tile::Piece<f32, 64, 64>"
SIGNATURE = "a: f16[p, q], b: f16[r, s], n: atomic u32[1], c: out f32[p, s]"
START = "use tile::*; let [i, j] = c.index(); let mut sum = Tile::<f32, 64, 64>::splat(0.0);"
LEFT, RIGHT = "let mut left = a.across::<64, 64>(i, ..);", "let mut right = b.down::<64, 64>(.., j);"
LOOP = "while let (Some(a), Some(b)) = (left.next(), right.next()) { sum = mma(a, b, sum) }"
ATOMIC = "n[0].load(atomic::AtomicOrdering::Relaxed)"
FORGOTTEN = "the build cannot see that this Strip is dropped"
BY_THREAD = "depends on which thread runs it"
MAY_DIFFER = "all of a block's threads must do this together"


def files(body, targets='"sm_80"'):
    keys = f"partition = {{ c = [64, 64] }}\ntargets = [{targets}]\n"
    return kernel_k(PARAMETERS, f"{START} {body} c.store(sum);", SIGNATURE, keys)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        pytest.param(
            LEFT + "let old = left.next(); left.next(); old.unwrap().load();", "E0499", id="tile past its turn"
        ),
        pytest.param(
            LEFT + "let old = left.next(); drop(left); old.unwrap().load();", "E0505", id="tile past its strip"
        ),
        pytest.param("sum = sum.stage(|staged| staged).load();", "lifetime may not live", id="tile past its stage"),
        pytest.param(LEFT + "let _ = [left, left];", "E0382", id="copied strip"),
        pytest.param(LEFT + "left.next().unwrap().address;", "E0616", id="address of a tile"),
        pytest.param(LEFT + RIGHT.replace("<64,", "<32,") + LOOP, "is no tile of", id="two depths"),
        pytest.param(LEFT + "core::mem::forget(left);", FORGOTTEN, id="forgotten strip"),
        pytest.param(
            "let mut last = None; for row in 0..a.shape()[0] { last = Some(a.across::<64, 64>(row, ..)); }",
            FORGOTTEN,
            id="strip that is made again",
        ),
        pytest.param(LEFT + "once(|| { left.next(); });", BY_THREAD, id="step in one thread"),
        pytest.param(LEFT + "once(|| drop(left));", BY_THREAD, id="drop in one thread"),
        pytest.param("if threadIdx_x() == 3 { return }" + LEFT, BY_THREAD, id="early return"),
        pytest.param("a.across::<64, 64>(i, ..threadIdx_x() as usize);", BY_THREAD, id="range by thread"),
        pytest.param(f"a.across::<64, 64>(i, {ATOMIC} as usize..);", MAY_DIFFER, id="range by an atomic"),
        pytest.param(f"if {ATOMIC} > 0 {{ sum = sum.transpose() }}", MAY_DIFFER, id="branch on an atomic"),
        pytest.param(
            "let mut flags = [false; 256]; flags[threadIdx_x() as usize] = true; if flags[j] { sum = sum.transpose() }",
            MAY_DIFFER,
            id="branch on a thread's own array",
        ),
        pytest.param(
            LEFT + RIGHT + "(if threadIdx_x() < 32 { &mut left } else { &mut right }).next();",
            BY_THREAD,
            id="strip by thread",
        ),
        pytest.param(
            LEFT + RIGHT + "let [x, y] = [left.next(), right.next()].map(|it| it.unwrap().as_group());"
            "sum = mma(if threadIdx_x() < 32 { x } else { y }, x, sum);",
            BY_THREAD,
            id="side by thread",
        ),
        pytest.param("c.store_part::<8, 8>([threadIdx_x() as usize, 0], 1.0.into());", BY_THREAD, id="part by thread"),
        pytest.param(
            "sum.stage(|it| c.store_part::<8, 8>([0, 0], Tile::from_fn(|_, _| it.load().sum())));",
            "cannot work on whole tiles",
            id="load in a closure",
        ),
        pytest.param(
            "sum = sum.scan(|a, b| a + b + n[0].swap(1, atomic::AtomicOrdering::Relaxed) as f32);",
            "cannot have a side effect",
            id="effect in a scan",
        ),
        pytest.param(
            LEFT + "gpu_assert!(DynamicSharedArray::<u8>::get().addr() != j);",
            "uses a DynamicSharedArray",
            id="dynamic shared memory",
        ),
        pytest.param(
            LEFT.replace("across", "down").replace("i, ..", ".., i") + RIGHT + LOOP,
            "Swap across() and down()",
            id="strip the wrong way",
        ),
        pytest.param(
            "fn f<A: Operand<f32, 64, 64>>(a: A) -> f32 { a.slot(0) } f(sum);", "E0599", id="one thread's value"
        ),
        pytest.param("sum = sum.gather(Tile::splat(1));", "takes `rows.zip(columns)`", id="gather by one index"),
        pytest.param("sum.row_sum().row_scan(f32::max);", "for a vector, use `scan`", id="row scan of a vector"),
        pytest.param("sum.reshape::<64, 32>();", "a reshape must keep the number of values", id="lossy reshape"),
    ],
)
def test_race_or_mistake_does_not_build(tmp_path, body, message):
    assert message in build_error(tmp_path, files(body))


@pytest.mark.parametrize(
    "loop",
    [
        'while let Some(a) = left.next() { sum = mma(a, right.next().expect("short"), sum) }',
        "while let Some(new) = left.next().zip(right.next()).map(|(a, b)| mma(a, b, sum)) { sum = new }",
        "let mut step = || sum = mma(left.next().unwrap(), right.next().unwrap(), sum);"
        "step(); (0..2).for_each(|_| step());",
        LOOP + "while let Some(_) = a.across::<64, 64>(i, 9 + j..3).next() { panic!() }",
    ],
)
def test_loop_over_strips_may_take_any_usual_form(tmp_path, loop):
    kernel = cw.load(build(tmp_path, files(LEFT + RIGHT + loop))).k
    assert kernel(np.ones((1, 150), "f2"), np.ones((150, 1), "f2"), np.zeros(1, np.uint32)).item() == 150


def test_reduction_is_the_same_in_all_threads_whatever_they_put_in(tmp_path):
    body = "sum += 1.0; if Tile::<u32, 1>::splat(threadIdx_x()).sum() == 0 { sum = sum.transpose() + 1.0 }"
    kernel, x = cw.load(build(tmp_path, files(body))).k, np.ones((64, 64), "f2")
    with cw.checking():
        assert (kernel(x, x, np.zeros(1, np.uint32)) == 2).all()


def test_parts_that_every_piece_would_repeat_are_refused(tmp_path):
    body = "for part in 0..2 { y.store_part([0, part], x.load_padded::<1, 8>([y.index()[0], part], 0.0)) }"
    parameters = "x: tile::View<f32>, mut y: tile::Piece<f32, 1, 16>"
    project = kernel_k(parameters, body, "x: f32[m, n], y: out f32[m, n]", "partition = { y = [1, 16] }")
    kernel, x = cw.load(build(tmp_path, project)).k, np.arange(34, dtype="f4").reshape(2, 17)
    assert (kernel(x[:, :16].copy()) == x[:, :16]).all()
    with pytest.raises(cw.ContractError, match="every block loads the same columns of x"):
        kernel(x)


def test_pieces_have_the_same_number_of_axes(tmp_path):
    parameters = "mut y: tile::Piece<f32, 8, 8, 3>, mut z: tile::Piece<f32, 1, 8>"
    body, keys = "y.store(0.0.into()); z.store(0.0.into());", "partition = { y = [1, 8, 8], z = [1, 8] }"
    error = build_error(tmp_path, kernel_k(parameters, body, "y: out f32[b, m, 8], z: out f32[b, m]", keys))
    assert "k: the pieces of y and z differ in their number of axes" in error


def test_gather_from_a_matrix_needs_rows_and_columns(tmp_path):
    kernel = cw.load(build(tmp_path, files("sum = a.gather(Tile::splat(0)).map(f16::to_f32);"))).k
    with pytest.raises(cw.KernelError, match=r"k\.rs:5: a gather from a tensor with several columns"):
        kernel(np.ones((2, 2), "f2"), np.ones((2, 2), "f2"), np.zeros(1, np.uint32))


def test_sides_of_different_depths_are_refused(tmp_path):
    kernel, n = cw.load(build(tmp_path, files(LEFT + RIGHT + LOOP))).k, np.zeros(1, np.uint32)
    assert kernel(np.ones((2, 70), "f2"), np.ones((70, 1), "f2"), n).tolist() == [[70], [70]]
    with pytest.raises(cw.ContractError, match="a product pairs the columns of a with the rows of b"):
        kernel(np.ones((2, 70), "f2"), np.ones((71, 1), "f2"), n)


def test_one_tile_must_hold_the_whole_depth(tmp_path):
    body = "sum = mma(a.load::<64, 16>([i, 0], f16::ZERO), b.load([0, j], f16::ZERO), sum);"
    with pytest.raises(cw.ContractError, match="a reduction must see all the"):
        cw.load(build(tmp_path, files(body))).k(np.ones((2, 17), "f2"), np.ones((17, 1), "f2"), np.zeros(1, np.uint32))


@pytest.mark.parametrize(
    ("target", "instructions"),
    [
        ("sm_75", ["mma.sync.aligned.m16n8k8"]),
        ("sm_80", ["mma.sync.aligned.m16n8k16", "cp.async.cg"]),
        ("sm_90", [".target sm_90a", "wgmma.mma_async", "cp.async.bulk.tensor.2d"]),
    ],
)
def test_each_target_gets_its_tensor_cores(tmp_path, target, instructions):
    ptx = ptx_of(build(tmp_path, files(LEFT + RIGHT + LOOP, f'"{target}"')))
    assert [it for it in instructions if it not in ptx] == []
    assert ".local" not in ptx


def test_tiles_that_do_not_fit_in_shared_memory_are_refused(tmp_path):
    body = (LEFT + RIGHT + LOOP).replace("<64, 64>(i", "<64, 512>(i").replace("<64, 64>(..", "<512, 64>(..")
    error = build_error(tmp_path, files(body, '"sm_75"'))
    assert "k: its tiles take 131072 bytes of shared memory, but sm_75 has 65536 for them" in error
