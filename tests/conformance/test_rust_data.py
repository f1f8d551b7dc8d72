"""Shared tiles, parts of outputs, slices of structs, and constants, in safe Rust, on each device."""

import subprocess
import sys

import crosswarp as cw
import numpy as np
import pytest
import torch
from support.layout import PACKAGES

PACKAGE = PACKAGES / "rust_data.cwk"
# A panic loses a GPU's context, so it needs a process of its own.
APART = """
import sys
import numpy as np
import crosswarp as cw

package, device, kernel, dtype, size, *numbers = sys.argv[1:]
y, host = cw.Tensor.allocate([int(size)], dtype, device), np.empty(int(size), {"u32": "u4", "i64": "i8"}[dtype])
try:
    cw.load(package)[kernel](*map(int, numbers), y=y).copy_to_host(host)
    print(host.tolist())
except cw.KernelError as error:
    print(error)
"""


def printed_by(*words):
    """The output `y` of a kernel, or its error."""
    command = [sys.executable, "-c", APART, PACKAGE, *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.fixture(scope="module")
def data():
    return cw.load(PACKAGE)


def unsigned(*shape):
    return torch.zeros(shape, dtype=torch.int32).view(torch.uint32)


@pytest.mark.parametrize(("width", "height"), [(7, 5), (12, 1), (3, 4), (33, 31)])
@pytest.mark.parametrize("rounds", [0, 1, 4])
def test_tile_is_filled_from_itself_by_a_block_of_any_shape(data, device, width, height, rounds):
    y = torch.zeros(height, width, dtype=torch.int32)
    data.flips(y, width, height, rounds)
    rows, columns = np.indices(y.shape)
    assert y.tolist() == (10 * (4 - rows % 5 if rounds % 2 else rows % 5) + columns % 7 + rounds).tolist()


def test_threads_may_share_the_same_tiles_from_different_places(device):
    wanted = [2 + 990 * i if i % 2 else 1 + 1010 * i for i in reversed(range(40))]
    assert printed_by(device, "mixed", "i64", 40) == str(wanted)


@pytest.mark.parametrize("depth", [0, 3])
def test_fills_may_nest(device, depth):
    assert printed_by(device, "nested", "u32", 32, depth) == str([(i + depth + 1) % 32 for i in range(32)])


@pytest.mark.parametrize("shape", [(1, 1), (4, 8), (9, 21)])
def test_loaded_tile_has_a_halo_past_every_edge(data, device, shape):
    x = torch.randint(100, shape, dtype=torch.int32)
    padded = torch.nn.functional.pad(x, (1, 1, 1, 1), value=-7)
    assert torch.equal(data.corners(x), padded[:-2, :-2] + 1000 * padded[2:, 2:])


@pytest.mark.parametrize(
    ("fault", "thread", "threads", "message"),
    [
        (1, 5, 64, "or filled another"),
        (1, 0, 64, "or filled another"),
        (2, 40, 64, "a thread returned before its block filled"),
        (2, 0, 64, "a thread returned before its block filled"),
        (3, 5, 64, "the len is 64 but the index is 64"),
        (0, 0, 63, "the block has too few threads"),
    ],
)
def test_tile_that_is_not_whole_is_never_read(device, fault, thread, threads, message):
    error = printed_by(device, "astray", "u32", 1, fault, thread, threads)
    assert "panicked at sharing.rs:" in error
    assert message in error


@pytest.mark.parametrize("n", [0, 1, 24, 100])
def test_chunks_and_strides_give_each_element_to_one_thread(data, device, n):
    i = torch.arange(n)
    for kernel, owner in [(data.chunks, i // 3), (data.strides, i % 24)]:
        y = torch.zeros_like(i)
        kernel(y)
        assert torch.equal(y, 1_000_000 * i + owner)


OWNERS = {
    "thread_rows": lambda row, column: row,
    "warp_rows": lambda row, column: row // 2 * 40 + np.where(row % 2, 32 + column % 8, column % 32),
    "block_rows": lambda row, column: 8 * row + column % 8,
    "fixed_tiles": lambda row, column: row // 2 * 100 + column // 3,
    "thread_tiles": lambda row, column: row // 2 * 100 + column // 3,
    "block_tiles": lambda row, column: row // 3 * 100 + column // 5 * 8 + (row % 3 * 5 + column % 5) % 8,
}


@pytest.mark.parametrize("name", OWNERS)
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (6, 15), (11, 71)])
def test_rows_and_tiles_give_each_element_to_one_thread(data, device, name, shape):
    y = torch.zeros((shape[0], 7) if name == "fixed_tiles" else shape, dtype=torch.int64)
    data[name](y)
    row, column = np.indices(y.shape)
    assert y.tolist() == (1_000_000 * (1000 * row + column) + OWNERS[name](row, column)).tolist()


def test_row_and_chunk_are_slices(data, device):
    rows, chunks = torch.ones(300, 3, dtype=torch.int64), torch.ones(10, dtype=torch.int64)
    data.prefix_sums(rows, chunks)
    assert torch.equal(rows, torch.arange(300)[:, None] + torch.arange(1, 4))
    assert chunks.tolist() == list(range(1, 11))


def test_views_of_chunks_are_whole_clipped_or_strided(data, device):
    single, whole, clipped, strided = map(unsigned, [3, 5, 8, 50])
    data.runs(5, single, whole, clipped, strided)
    assert (single.tolist(), whole.tolist()) == ([10, 11, 12], [0, 10, 0, 11, 0])
    assert clipped.tolist() == [10 + i // 3 for i in range(8)]
    assert strided.tolist() == [10 + i // 3 % 8 for i in range(50)]


def test_matrix_views_multiply_and_only_whole_tiles_are_given(data, device):
    a, b, corners = torch.randint(9, (5, 3)), torch.randint(9, (3, 6)), torch.zeros(5, 5, dtype=torch.int64)
    assert torch.equal(data.products(a, b, corners), (a[:, :, None] * b).sum(1))
    assert corners.tolist() == [[0] * 5, [0, 1, 0, 1, 0], [0] * 5, [0, 2, 0, 2, 0], [0] * 5]


def test_structs_of_one_dtype_lie_along_the_last_axis(data, device):
    rays, ends = torch.rand(300, 3), torch.zeros(300, 2)
    data.rays(rays, ends)
    assert torch.equal(ends, rays[:, :2] + rays[:, 2:])
    with pytest.raises(cw.ContractError, match=r"rays.*300, 2"):
        data.rays(rays[:, :2].contiguous(), ends)


def test_struct_of_a_mixture_is_bytes_in_the_order_of_c(data, device):
    layout = np.dtype([("flag", "u1"), ("score", "f4"), ("id", "i8")], align=True)
    items = torch.tensor(np.array([(1, 0.5, 7), (200, 2, -1)], layout).view(np.uint8).reshape(2, 16))
    data.rescore(items)
    assert items.cpu().numpy().view(layout).ravel().tolist() == [(1, 1.5, -8), (200, 202, 0)]


def test_matrix_of_vectors_has_three_axes(data, device):
    image = torch.tensor([1000, 2000], dtype=torch.int16).repeat(3, 300, 1)
    data.pixels(image.view(torch.uint16))
    row, column = np.indices((3, 300))
    assert image.tolist() == np.stack([2000 + row, 1000 + column], -1).tolist()


def test_slice_of_vectors_is_whole_and_aligned(data, device):
    x = torch.arange(400.0)
    assert torch.equal(data.reverse_quads(x), x.view(-1, 4).flip(1).flatten())
    with pytest.raises(cw.ContractError, match=r"x.size % 4 == 0"):
        data.reverse_quads(x[:6])
    with pytest.raises(cw.ContractError, match=r"reverse_quads: x .*16"):
        data.reverse_quads(x[1:5])


def test_numbers_are_viewed_as_vectors_only_if_whole_and_aligned(data, device):
    x = torch.arange(10.0)
    assert data.viewed(x).tolist() == [*range(8), -1, -1]
    assert data.viewed(x[1:5]).tolist() == [-1] * 4


def test_constants_are_filled_for_each_launch(data, device):
    y = torch.zeros(6)
    for scale in [2.0, -1.0]:
        data.scaled_table(y, scale=scale, table=torch.arange(4.0) + scale)
        assert y.tolist() == [scale * (i % 4 + scale) for i in range(6)]
    assert data.short_table(torch.tensor([5.0, 6.0]), y=y).tolist() == [5, 6, 0, 0, 5, 6]
