import operator

import crosswarp as cw
import pytest
import torch
import torch.nn.functional as F
from support.layout import PACKAGES

SHAPES = [(1, 1), (2, 2), (64, 2), (4, 8), (1, 512), (32, 64), (8, 256), (1024, 4), (2, 2048), (2048, 1), (8, 1024)]
SHAPES += [(16, 16), (128, 1), (128, 32), (512, 16), (2, 128)]


@pytest.fixture(scope="module")
def tiles():
    return cw.load(PACKAGES / "tiles.cwk")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def integers(*shape, low=-99, high=99):
    return torch.randint(low, high, shape, dtype=torch.int32)


def by_tile(x, shape, padding, change):
    """`change` gets the padded tiles, as [tile row, row, tile column, column]."""
    (m, n), (r, c) = x.shape, shape
    padded = F.pad(x, (0, -n % c, 0, -m % r), value=padding)
    tiled = padded.reshape(-1, r, padded.shape[1] // c, c)
    return change(tiled).expand_as(tiled).reshape(padded.shape)[:m, :n].to(x.dtype)


def framed(m, n, layout):
    """A view, and the larger tensor that holds it."""
    if layout == "transposed":
        frame = integers(n + 2, m + 2)
        return frame[1:-1, 1:-1].T, frame
    if layout == "column":
        frame = integers(n, m + 12 - m % 4)
        return frame[:, 4 : 4 + m].T, frame
    first = 4 if layout == "aligned" else 3
    frame = integers(m + 2, n + 12 - n % 4)
    return frame[1:-1, first : first + n], frame


@pytest.mark.parametrize("layout", ["aligned", "misaligned", "transposed", "column"])
@pytest.mark.parametrize("extra", [(0, 0), (4, 4), (1, 3)])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_tiles_of_any_shape_load_reduce_broadcast_and_store(tiles, device, shape, extra, layout):
    (r, c), (m, n) = shape, map(operator.add, shape, extra)
    (x, _), (sums, frame), places = framed(m, n, layout), framed(m, n, layout), integers(m, n)
    expected_frame = frame.clone()
    expected_frame.as_strided(sums.shape, sums.stride(), sums.storage_offset()).copy_(
        by_tile(x, shape, 7, lambda tiled: tiled + tiled.sum((1, 3), keepdim=True))
    )
    expected_places = places + 10_000 * (torch.arange(m)[:, None] % r) + torch.arange(n) % c

    _, by_row, by_column = tiles.shaped(r, c, x, places, sums=sums)
    assert torch.equal(frame, expected_frame)
    assert torch.equal(by_row, by_tile(x, shape, 7, lambda tiled: tiled.sum(3, keepdim=True)))
    assert torch.equal(by_column, by_tile(x, shape, 7, lambda tiled: tiled.sum(1, keepdim=True)))
    assert torch.equal(places, expected_places.int())


def test_loop_accumulates_tiles_of_a_broadcast_input(tiles, device):
    x = integers(1, 1001).expand(7, 1001)
    assert tiles.walk(x, 0).tolist() == x.sum(1).tolist()
    assert tiles.walk(x, 3).tolist() == x[:, 768:].sum(1).tolist()


@pytest.mark.parametrize("first", [4, 2**24, 2**56, -(2**56), -10])
def test_padded_tile_outside_the_tensor_is_all_padding(tiles, device, first):
    assert tiles.walk(integers(5, 1000, low=1), first).tolist() == [0] * 5


@pytest.mark.parametrize(("down", "right"), [(0, 0), (0, -1), (1, 1), (-5, 9), (2**62, -(2**62))])
def test_shifted_tile_is_a_halo(tiles, device, down, right):
    x = integers(19, 10).T
    rows = x.tolist()
    expected = [
        [rows[i][j] if 0 <= i < 10 and 0 <= j < 19 else -1 for j in range(right, right + 19)]
        for i in range(down, down + 10)
    ]
    assert tiles.shifted(x, down, right).tolist() == expected


def test_effect_happens_once_for_each_tile(tiles, device):
    x, total = integers(1000), torch.zeros(1, dtype=torch.int32)
    assert tiles.totalled(x, total=total).tolist() == [part.sum().item() for part in x.split(128)]
    assert total.item() == x.sum().item()


def test_derived_contract_takes_its_partition_from_the_pieces(tiles, device):
    column, row, y, z = integers(300), integers(70), integers(300), integers(300, 70)
    tiles.doubled(column, y)
    tiles.outer(column[:, None], row[:, None], z)
    assert torch.equal(y, 2 * column)
    assert torch.equal(z, column.outer(row))


def test_piece_loads_what_was_stored(tiles, device):
    y = expected = integers(5, 13)
    for _ in range(3):
        expected = by_tile(expected, (2, 8), 0, lambda tiled: tiled + tiled.sum(1, keepdim=True))
    tiles.restore(y)
    assert torch.equal(y, expected)


@pytest.mark.parametrize("dtype", [torch.int16, torch.int64])
def test_piece_with_misaligned_rows_loads_what_was_stored(tiles, device, dtype):
    y = integers(11, 1031).to(dtype)
    expected = 4 * y
    tiles.dealt(y)
    assert torch.equal(y, expected)


@pytest.mark.parametrize("n", [0, 16384 + 5])
def test_largest_tile(tiles, device, n):
    x = torch.rand(n)
    assert tiles.largest(x).tolist() == [
        value for part in x.split(16384) if n for value in (part - part.max()).tolist()
    ]


@pytest.mark.parametrize("dtype", [torch.int8, torch.float16, torch.float32, torch.float64])
def test_every_reduction_of_every_width(tiles, device, dtype):
    small = integers(6, 300, low=-3, high=4)
    cases = [(axes, reduce) for axes in [(1, 3), 3, 1] for reduce in [torch.sum, torch.amin, torch.amax]]
    for which, (axes, reduce) in enumerate(cases):
        x = (small if reduce is torch.sum else small * integers(6, 300, low=0, high=40)).to(dtype)
        expected = by_tile(x, (4, 256), 0, lambda tiled, f=reduce, axes=axes: f(tiled, axes, keepdim=True))
        assert torch.equal(tiles.reduced(which, x), expected), which


def test_greatest_ignores_nan(tiles, device):
    x = torch.tensor([[torch.nan, 2.0, torch.nan, 1.0]])
    assert tiles.reduced(5, x).tolist() == [[2.0] * 4]


def test_every_operator(tiles, device):
    a, b = integers(333, low=-9, high=9), integers(333, low=1, high=9)
    expected = [a + b, a - b, a * b, a.div(b, rounding_mode="trunc"), a.fmod(b), a & b, a | b, a ^ b, a << b, a >> b]
    expected += [-a, ~a, a - 3, 3 - a, a < b, a <= b, a > b, a >= b, a == b, a != b]
    expected += [torch.where((a > 0) & (b != 2), a, -1), a.minimum(b), 2 * (a - b)]
    for which, values in enumerate(expected):
        assert torch.equal(tiles.operated(which, a, b), values.int()), which


@pytest.mark.parametrize("first", [0, 1])
def test_conversions_and_masks(tiles, device, first):
    x, keep = (integers(2051, low=-900, high=1300).double() / 4)[first:], (integers(2051) > 0)[first:]
    half, byte, positive = tiles.converted(x, keep)
    kept = torch.where(keep, x, 0.5)
    assert torch.equal(half, 2 * kept.half())
    assert torch.equal(byte, kept.floor().clamp(0, 255).byte())
    assert torch.equal(positive, kept > 0)
