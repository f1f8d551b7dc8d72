"""Threads that work together, on each device."""

import ctypes

import pytest
import torch


def integers(*shape, low=-1000, high=1000):
    generator = torch.Generator("cpu").manual_seed(0)
    values = torch.randint(low, high, shape, generator=generator, dtype=torch.int32, device="cpu")
    return values.to(torch.get_default_device())


def zeros(count):
    return torch.zeros(count, dtype=torch.int32)


def same(got, want):
    return got.flatten().tolist() == want.flatten().tolist()


def test_cub_reduces_scans_and_sorts(cooperation, device):
    x = integers(6, 128)
    assert same(cooperation.cub_reduce(x), x.sum(1))
    assert same(cooperation.cub_scan(x), x.cumsum(1))
    assert same(cooperation.cub_warp_scan(x), x.view(-1, 16).cumsum(1))
    keys = integers(3, 256, low=-(2**31), high=2**31 - 1)
    assert same(cooperation.cub_sort(keys), keys.sort(1).values)


def test_tiles_reduce_within_and_across_warps(cooperation, device):
    x = integers(3, 128)
    for size, sums in zip((8, 64), cooperation.tile_sums(x)):
        assert same(sums, x.view(-1, size).sum(1).repeat_interleave(size))


def test_threads_that_take_a_branch_coalesce(cooperation, device):
    x, kept, counts = integers(3, 128), zeros(3 * 128), zeros(2)
    cooperation.keep_odd(x, kept, counts)
    odd = x[x % 2 == 1]
    assert counts.tolist() == [len(odd), x.numel() // 32]
    assert same(kept[: len(odd)].sort().values, odd.sort().values)


@pytest.mark.parametrize("means", ["group_copy", "barrier", "pipeline"])
def test_asynchronous_copies_arrive_before_they_are_read(cooperation, device, means):
    x = integers(5, 128)
    assert same(cooperation[f"reverse_by_{means}"](x), x.flip(1))


def test_parts_of_a_warp_shuffle_and_vote_apart_then_rejoin(cooperation, device):
    x = integers(64)
    first, mask_after = cooperation.divergent(x)
    warps = x.view(2, 32).tolist()
    assert first.tolist() == [next(v for v in warp if v % 2 == own % 2) for warp in warps for own in warp]
    assert mask_after.tolist() == [-1] * 64


def test_named_barriers_count_warps_with_exited_lanes(cooperation, device):
    x = integers(7, 32)
    assert same(cooperation.hand_over(x), x.view(-1, 2).sum(1))


def test_exited_threads_release_a_barrier(cooperation, device):
    assert cooperation.count_survivors(counts=zeros(100)).tolist() == list(range(100, 0, -1))


@pytest.mark.parametrize(("lockers", "blocks"), [(64, 1), (1, 200), (40, 10)])
def test_a_spin_lock_excludes_lanes_and_blocks(cooperation, device, lockers, blocks):
    state = zeros(2)
    cooperation.count_under_lock(state, lockers, blocks)
    assert state.tolist() == [0, lockers * blocks]


def test_a_thread_can_spin_on_a_later_one(cooperation, device):
    assert cooperation.take_turns(order=zeros(70)).tolist() == list(range(69, -1, -1))


@pytest.mark.parametrize("threads", [32, 1024])
def test_the_last_block_sees_every_other_blocks_sum(cooperation, device, threads):
    x = integers(50, threads)
    assert cooperation.sum_by_last_block(x, zeros(51)).item() == x.sum().item()


def test_a_block_can_wait_for_the_one_before(cooperation, device):
    x, totals = integers(2000, 32, low=1), zeros(2000)
    cooperation.look_back(x, totals)
    assert same(totals, x.sum(1).cumsum(0))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_triton_multiplies_matrices(cooperation, device, dtype):
    a, b = integers(128, 192, low=-8, high=8), integers(192, 64, low=-9, high=9)
    assert same(cooperation.matmul(a.to(dtype), b.to(dtype)), a.double() @ b.double())


def test_wmma_multiplies_matrices(cooperation, device):
    a, b = integers(16, 48, low=-8, high=8), integers(48, 16, low=-9, high=9)
    assert same(cooperation.wmma_product(a.half(), b.half()), a.double() @ b.double())


def test_printf_writes_each_call_whole(cooperation, device, capfd):
    cooperation.say(torch.tensor(-42, dtype=torch.int32), 2.5)
    if device == "cuda":
        torch.cuda.synchronize()
        ctypes.CDLL(None).fflush(None)
    line = "-42|  -42|ff   |+2.50|-5000000000|z|text|     abc|2.500000e+00|-2|100%"
    assert sorted(capfd.readouterr().out.splitlines()) == [f"{thread}: {line}" for thread in range(3)]


def test_threads_allocate_and_free(cooperation, device):
    assert cooperation.use_heap(y=zeros(70)).tolist() == [sum(range(n + 1)) for n in range(70)]


def test_the_callers_floating_point_mode_is_neither_used_nor_changed(cooperation, device):
    subnormals = torch.full((3,), 8, dtype=torch.int32).view(torch.float32)
    assert torch.set_flush_denormal(True)
    try:
        halves = cooperation.halve(subnormals)
        assert subnormals.cpu().mul(0.5).view(torch.int32).tolist() == [0] * 3
    finally:
        torch.set_flush_denormal(False)
    assert halves.view(torch.int32).tolist() == [4] * 3
