"""The `crosswarp` crate's copies, barriers, warpgroup products, groups and inline PTX, on each device."""

import crosswarp as cw
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from support.instructions import run

LANE = np.arange(32)


def words(*shape, below=2**32):
    return np.random.default_rng(0).integers(below, size=shape, dtype=np.uint32)


def blank(*shape, dtype=np.uint32):
    return np.zeros(shape, dtype)


def mask_of(lanes):
    return sum(1 << int(lane) for lane in lanes)


def test_asynchronous_copies_move_their_bytes_and_fill_with_zeros(instructions):
    x, y = run(instructions.copies, words(32, 4), blank(32, 8, 4), 4)
    for i, (copied, written) in enumerate([(1, 1), (2, 2), (4, 4), (4, 4), (0, 1), (1, 2), (2, 4), (3, 4)]):
        assert_array_equal(y[:, i], np.where(LANE[:4] < copied, x, np.where(LANE[:4] < written, 0, 9)))


def test_matrices_are_loaded_transposed_and_stored(hopper):
    x, loaded, stored = run(hopper.matrices, words(32, 4), blank(32, 15), blank(32, 4, 4))
    transposed = x.view(np.uint16).reshape(4, 8, 8).swapaxes(1, 2).copy().view(np.uint32).reshape(4, 32)
    order = [0, 0, 1, 0, 1, 2, 3]
    assert_array_equal(loaded.T, [*x.reshape(4, 32)[order], *transposed[order], transposed[0]])
    two = x * (LANE < 16)[:, None]
    assert_array_equal(stored.swapaxes(0, 1), [two, two, x, x])


@pytest.mark.parametrize("rank", range(1, 6))
def test_tensor_maps_load_multicast_store_and_add_a_box(hopper, rank):
    x = words(*(3, 5, 4, 3, 12)[-rank:], below=1000).view(np.int32)
    _, y, z = run(hopper[f"boxes{rank}"], x, np.zeros_like(x), np.ones_like(x))
    inside = np.zeros_like(x)
    inside[np.s_[1:3, 3:5, 2:4, 1:3, 4:8][-rank:]] = 1
    assert_array_equal(y, x * inside)
    assert_array_equal(z, 1 + 2 * x * inside)


def test_barriers_hand_values_from_one_warp_to_another(instructions):
    (y,) = run(instructions.handovers, blank(64, 4))
    assert_array_equal(y[32:], np.c_[LANE, LANE + 100, LANE + 200, np.full(32, 10)])


@pytest.mark.parametrize("first", [0, 5, 64, 128])
def test_named_barriers_count_votes(instructions, first):
    x, y = run(instructions.tallies, np.arange(128) < first, blank(128, 12))
    for thread, row in enumerate(y):
        half = x.reshape(2, 64)[thread // 64]
        assert row.tolist() == [x.all(), x.any(), x.sum()] * 2 + [half.all(), half.any(), half.sum()] * 2


def test_blocks_know_their_places_in_their_clusters(hopper):
    (places,) = run(hopper.places, blank(2, 6, 4, 2, 12))
    for z, y, x, thread in np.ndindex(places.shape[:-1]):
        rank, cluster = y % 3 * 2 + x % 2, z * 4 + y // 3 * 2 + x // 2
        assert places[z, y, x, thread].tolist() == [
            x % 2,
            y % 3,
            0,
            2,
            3,
            1,
            rank,
            6,
            cluster,
            8,
            2 * rank + thread,
            12,
        ]


def test_blocks_of_a_cluster_reach_each_others_shared_memory(hopper):
    (y,) = run(hopper.neighbours, blank(4, 4))
    assert y.tolist() == [[(i + 1) % 4, 10 + (i + 1) % 4, 20 + (i - 1) % 4, 0] for i in range(4)]


def test_whole_grid_waits_in_a_cooperative_launch(instructions):
    x = words(240)
    for _ in range(2):
        assert_array_equal(run(instructions.rotations, x)[0], np.roll(x, -120))


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_grid_barrier_panics_in_any_other_launch(instructions):
    with pytest.raises(cw.KernelError, match="grid::sync needs a cooperative launch"):
        instructions.uncooperative(blank(1))


def as_bytes(matrix, dtype):
    return torch.from_numpy(matrix).to(dtype).view(torch.uint8).numpy()


def laid_out(matrix, swizzle, is_transposed):
    """The shared memory that holds a matrix of bytes, and its descriptor's `leading` and `stride`."""
    row, byte = np.indices(matrix.shape)
    if is_transposed:
        at, steps = row // 64 * 2048 + byte // 2 * 128 + row % 64 * 2 + byte % 2, (2048, 1024)
    elif swizzle:
        at, steps = row * swizzle + byte, (0, 8 * swizzle)
    else:
        at, steps = row // 8 * 256 + byte // 16 * 128 + row % 8 * 16 + byte % 16, (128, 256)
    memory = blank(32768, dtype=np.uint8)
    memory[at ^ (at >> 3 & max(swizzle - 16, 0))] = matrix
    return memory.view(np.uint32), steps


F16, BF16, TF32 = torch.float16, torch.bfloat16, torch.float32


@pytest.mark.parametrize(
    ("form", "dtype", "columns", "swizzle"),
    [
        *((i, F16, max(16 * i, 8), [128, 0, 32, 64][i % 4]) for i in range(17)),
        *((first + i, dtype, 64, 128) for first in (20, 30) for i, dtype in enumerate([F16, BF16, TF32])),
        *((first + i, dtype, 128, 128) for first in (23, 40) for i, dtype in enumerate([F16, BF16])),
        (50, F16, 64, 128),
    ],
)
def test_warpgroup_multiplies_each_shape_type_and_layout(hopper, form, dtype, columns, swizzle):
    random = np.random.default_rng(form)
    a, b = (random.integers(-4, 5, (rows, 32 // dtype.itemsize)) for rows in (64, columns))
    (left, steps), (right, _) = (laid_out(as_bytes(it, dtype), swizzle, form // 10 == 4) for it in (a, b))
    registers = as_bytes(a, dtype).view(np.uint32).reshape(4, 2, 8, 2, 4).transpose(0, 2, 4, 3, 1).reshape(128, 4)
    factors = np.stack([left * (form not in (30, 31, 32, 41)), right])
    *_, sums = run(hopper.warpgroup, factors, registers, np.ones((128, 128), np.float32), form, *steps, swizzle)
    expected = (a @ b.T + (form != 50)).reshape(4, 2, 8, -1, 4, 2).transpose(0, 2, 4, 3, 1, 5)
    assert_array_equal(sums[:, : columns // 2], expected.reshape(128, -1))


def test_descriptors_have_their_fields_in_warpgroups_that_trade_registers(hopper):
    (y,) = run(hopper.descriptors, blank(512, 6, dtype=np.uint64))
    address = int(y[0, 0])
    custom = address >> 4 | 2 << 16 | 3 << 32
    assert address % 1024 == 256
    assert y.tolist() == [[address, address, address >> 4 | 0xC000_0008_0008_0000, custom, custom | 1 << 62, 0]] * 512


@pytest.mark.parametrize("mask", [0xFFFF_FFFF, 0x8000_1230, 0x40])
def test_lanes_of_a_mask_reduce_match_and_elect(instructions, mask):
    x, y = run(instructions.masked, words(32), blank(32, 14), mask)
    lanes = LANE[mask >> LANE & 1 == 1]
    mine, signed, leader = x[lanes], x[lanes].view(np.int32), y[lanes[0], 11]
    totals = [int(mine.sum()), mine.min(), mine.max(), signed.min(), signed.max()]
    totals += [operation.reduce(mine) for operation in (np.bitwise_and, np.bitwise_or, np.bitwise_xor)]
    assert leader in lanes
    for lane in lanes:
        matches = [mask_of(lanes[mine % 2 == x[lane] % 2]), mask * (len(lanes) == 1), mask]
        assert y[lane].tolist() == [int(it) % 2**32 for it in totals] + matches + [leader] + [lane == leader] * 2


@pytest.mark.parametrize(("threads", "most"), [(64, 32), (48, 32), (37, 32), (64, 7), (33, 8)])
def test_first_lanes_reduce_without_the_others(instructions, threads, most):
    x, y = run(instructions.partial, words(threads, below=99) - 50.0, blank(threads, 6, dtype=np.float64), most)
    for start in range(0, threads, 32):
        part = x[start:][:most]
        assert y[start:][: len(part)].tolist() == [[part.sum(), part.min(), part.max()] * 2] * len(part)


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_lane_outside_a_partial_reduction_panics(instructions):
    with pytest.raises(cw.KernelError, match=r"thread \(7, 0, 0\).*not among those of its partial reduction"):
        instructions.outsider(blank(8, dtype=np.float32))


@pytest.mark.parametrize("width", [4, 32, 0])
def test_groups_of_lanes_vote_match_and_shuffle(instructions, width):
    x, y = run(instructions.groups, words(64, below=2**20), blank(64, 17), width)
    for thread in np.flatnonzero((x % 3 != 0) | (width != 0)):
        lane, values, mask = thread % 32, x.reshape(2, 32)[thread // 32], int(y[thread, 0])
        lanes = [i for i in range(32) if mask >> i & 1]
        if width:
            assert lanes == list(range(lane // width * width, 32))[:width]
        odd = values[lanes] % 2 == 1
        same, rank = mask_of(np.flatnonzero(odd == values[lane] % 2)), lanes.index(lane)
        votes = [
            mask_of(np.flatnonzero(odd)),
            odd.all(),
            odd.any(),
            same,
            same,
            (2 ** len(lanes) - 1) * (len(lanes) > 1),
        ]
        of_rank = dict(enumerate(lanes)).get
        sources = [i if i in lanes else lane for i in (of_rank(1), lane ^ 4, of_rank(rank + 3), of_rank(rank - 3))]
        assert y[thread].tolist() == [mask, len(lanes), rank, *votes, *values[sources * 2]]


@pytest.mark.parametrize("threads", [64, 45])
def test_tiles_and_blocks_reduce_and_scan(instructions, threads):
    x, y = run(instructions.combined, words(threads, below=2**16), blank(threads, 11))
    for i, row in enumerate(y):
        tile = x[i // 8 * 8 :][:8]
        operations = (np.add, np.minimum, np.maximum, np.bitwise_and, np.bitwise_or, np.bitwise_xor)
        scans = [tile[: i % 8 + 1].sum(), x.sum(), x[: i + 1].sum()]
        assert row.tolist() == [operation.reduce(tile) for operation in operations] + [*scans, threads, x[i]]


def test_system_and_half_atomics_count_every_thread(hopper):
    shapes = [(2, "u4"), (1, "i4"), (1, "u8"), (1, "i8"), (1, "f4"), (1, "f8"), (2, "f2"), (4, "f2"), (2, "u4")]
    *counts, pairs = run(hopper.scopes, *(np.zeros(size, dtype) for size, dtype in shapes))
    assert np.concatenate(counts).tolist() == [96] * 13
    assert pairs.tolist() == [0x5600_5600, 0x42C0_42C0]


def test_clocks_advance_and_numbers_are_below_their_counts(instructions):
    y = torch.zeros(14, dtype=torch.uint64)
    instructions.registers(y, 0)
    *times, sm, sms, warp, warps, dynamic, total = y.tolist()
    assert (times[4] - times[0]) % 2**32 < 2**31
    assert 0 < times[1] <= times[5]
    assert 0 < times[2] <= times[6]
    assert times[3] == times[7]
    assert (sm < sms, warp < warps, dynamic, total >= 48) == (True, True, 48, True)


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
@pytest.mark.parametrize("stop", [1, 2])
def test_trap_and_breakpoint_end_the_launch(instructions, stop):
    with pytest.raises(cw.KernelError):
        instructions.registers(blank(14, dtype=np.uint64), stop)


def test_inline_ptx_takes_each_kind_of_operand(instructions):
    x, y = run(instructions.inline_ptx, words(32), blank(32, 9, dtype=np.float64))
    high, low = np.divmod(x.astype(np.uint64) ** 2, 2**32)
    rest = [-4 * LANE, np.full(32, 8), LANE.clip(2), np.where(LANE % 2, 1.5, 3)]
    assert_array_equal(y.T, [x, LANE, LANE + 7, low, high, *rest])
