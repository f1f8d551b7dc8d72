import crosswarp as cw
import pytest
import torch
from support.layout import PACKAGES


@pytest.fixture(scope="module")
def tiles():
    return cw.load(PACKAGES / "tiles.cwk")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def integers(*shape, low=-99, high=99):
    return torch.randint(low, high, shape, dtype=torch.int32)


@pytest.mark.parametrize("shape", [(128, 64), (68, 36), (131, 45)], ids=str)
@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.float16, torch.float64])
def test_transpose(tiles, device, dtype, shape):
    x = integers(*shape, low=0, high=2 if dtype == torch.bool else 256).to(dtype)
    assert torch.equal(tiles.transposed(x), x.T)


@pytest.mark.parametrize(("shape", "rows"), [((4, 256), 32), ((128, 1), 2), ((2, 8), 8)])
def test_reshape(tiles, device, shape, rows):
    x = integers(*shape)
    assert torch.equal(tiles.reshaped(rows, x), x.reshape(rows, -1).T.reshape(shape))


@pytest.mark.parametrize("shape", [(2, 7), (32, 32), (19, 21)], ids=str)
def test_scans_keep_their_order(tiles, device, shape):
    x = integers(*shape) * (integers(*shape) > 30)
    latest = torch.where(x != 0, torch.arange(shape[1]), 0).cummax(1).values
    whole, by_row, by_column = tiles.scanned(x)
    assert torch.equal(whole, x.flatten().cumsum(0).reshape(shape).int())
    assert torch.equal(by_row, x.gather(1, latest))
    assert torch.equal(by_column, x.cummax(0).values)


def test_scan_must_see_its_whole_axis(tiles):
    with pytest.raises(cw.ContractError, match="must see all the columns of x"):
        tiles.scanned(integers(2, 33))


def test_gathers(tiles, device):
    x, places = torch.randn(50), integers(150, low=-9, high=60)
    inside = places.clamp(0, 49)
    assert torch.equal(tiles.taken(x, inside, False), x[inside])
    assert torch.equal(tiles.taken(x, places, True), torch.where(places == inside, x[inside], -1))
    table, tokens = torch.randn(9, 45), torch.randint(9, (21,))
    assert torch.equal(tiles.embedded(table, tokens), table[tokens])
    rows, columns = torch.randn(6, 8), torch.randint(8, (6, 8))
    assert torch.equal(tiles.shuffled(rows, columns.byte()), rows.gather(1, columns))


@pytest.mark.parametrize("shape", [(3, 700), (7, 1501)], ids=str)
def test_parts_stay_inside_their_piece(tiles, device, shape):
    x = integers(*shape)
    assert torch.equal(tiles.in_parts(x, 0), 2 * x)


def test_four_axes_by_a_derived_contract(tiles, device):
    x, bias, y = integers(3, 2, 5, 11), integers(2, 5, 11), integers(2, 3, 5, 11)
    tiles.stacked(x, bias, y)
    assert torch.equal(y, x.transpose(0, 1) + bias[:, None])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda it: it.taken(torch.ones(5), torch.tensor([-1]).int(), False), "gathers from outside its tensor"),
        (lambda it: it.embedded(torch.ones(5, 4), torch.tensor([5])), "a row that its tensor does not have"),
        (lambda it: it.shuffled(torch.ones(4, 8), torch.full((4, 8), 8).byte()), "gathers from outside its tile"),
        (lambda it: it.in_parts(integers(3, 700), 1), "this part is outside its piece"),
        (lambda it: it.stacked(integers(2, 2, 4, 8), integers(1, 4, 8), integers(2, 2, 4, 8)), "outside its tensor"),
    ],
)
def test_place_that_does_not_exist_panics(tiles, call, message):
    with pytest.raises(cw.KernelError, match=rf"rearranged.rs:\d+: .*{message}"):
        call(tiles)
