"""Products of tiles. The values are small integers, so every sum is exact."""

import crosswarp as cw
import pytest
import torch
from support.layout import PACKAGES

# Each takes another kind of copy: TMA or 16 bytes, 4 bytes, and an element at a time.
LAYOUTS = ["aligned", "by words", "odd", "transposed"]


@pytest.fixture(scope="module")
def products():
    return cw.load(PACKAGES / "products.cwk")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def factor(*shape, dtype=torch.float16, layout="aligned"):
    """A view of a larger tensor, whose other elements would spoil any sum."""
    if layout == "transposed":
        return factor(*shape[:-2], shape[-1], shape[-2], dtype=dtype).mT
    first = {"aligned": 16, "by words": max(4 // dtype.itemsize, 1), "odd": 1}[layout]
    frame = torch.full((*shape[:-2], shape[-2] + 1, shape[-1] // 16 * 16 + 32), 99, dtype=dtype)
    return frame[..., :-1, first : first + shape[-1]].copy_(torch.randint(-4, 5, shape))


def assert_product(found, a, b):
    assert torch.equal(found.double(), a.double() @ b.double())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("shape", "k"), [(64, 150), (256, 333), (16, 801)])
def test_halves_of_any_shape_and_layout(products, device, shape, k, layout):
    a, b = factor(shape + 5, k, layout=layout), factor(k, 131, layout=layout)
    assert_product(products.plain(shape, a, b), a, b)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64, torch.int8])
def test_every_factor(products, device, dtype, layout):
    a, b = factor(70, 101, dtype=dtype, layout=layout), factor(101, 19, dtype=dtype, layout=layout)
    assert_product(products.plain(0, a, b), a, b)


@pytest.mark.parametrize(("m", "k", "n"), [(1, 1, 1), (3, 0, 5), (0, 8, 8), (64 * 17 + 1, 16, 70)])
def test_empty_tiny_and_banded_products(products, device, m, k, n):
    a, b = factor(m, k), factor(k, n)
    assert_product(products.plain(64, a, b), a, b)


def test_one_side_may_be_broadcast_or_misaligned(products, device):
    a, b = factor(1, 40).expand(9, 40), factor(40, 24)
    assert_product(products.plain(64, a, b), a, b)
    b = factor(40, 24, layout="odd")
    assert_product(products.plain(64, a, b), a, b)


def test_f32_is_exact_unless_tf32_is_asked_for(products, device):
    x = torch.tensor([[1 + 2**-20]])
    assert products.plain(0, x, torch.ones(1, 1)).item() == 1 + 2**-20
    assert products.gram(x).item() == 1


@pytest.mark.parametrize("layout", ["aligned", "odd"])
@pytest.mark.parametrize("shape", [128, 64])
def test_stacks_of_transposed_sides(products, device, shape, layout):
    a, b = factor(2, 700, shape + 9, layout=layout), factor(2, 67, 700, layout=layout)
    assert_product(products.turned(shape, a, b), a.mT, b.mT)


@pytest.mark.parametrize("shape", [256, 32, 4])
def test_sides_in_registers_are_added_to_what_was_there(products, device, shape):
    a, b, c = factor(shape + 3, 72).contiguous(), factor(72, 36).contiguous(), torch.ones(shape + 3, 36)
    products.held(shape, a, b, c)
    assert_product(c - 1, a, b)


def test_registers_that_every_step_reads_are_kept(products, device):
    a, b, c = factor(128, 64).contiguous(), factor(320, 64).contiguous(), factor(128, 64).float()
    expected = c.double() + (a.double() @ b.double().T + c.repeat(1, 5)) @ b.double()
    products.chained(a, b, c)
    assert torch.equal(c.double(), expected)


def test_tf32_of_a_batch_with_itself(products, device):
    x = factor(2, 35, 100, dtype=torch.float32).contiguous()
    assert_product(products.gram(x), x.flatten(0, 1), x.flatten(0, 1).T)


@pytest.mark.parametrize("n", [80, 79])
@pytest.mark.parametrize(("first", "count"), [(0, 0), (20, 0), (0, 1), (3, 8), (9, 11)])
def test_strip_may_start_anywhere_skip_tiles_and_be_left_early(products, device, n, first, count):
    x = factor(11, n, dtype=torch.int32).contiguous()
    tiles = [tile for step, tile in enumerate(x.split(4, 1)[first : first + count]) if step % 3 != 1]
    assert products.some(x, first, count).tolist() == sum((2 * it.sum(1) for it in tiles), 0 * x[:, 0]).tolist()


def test_strip_past_its_tensor_panics(products):
    with pytest.raises(cw.KernelError, match=r"products.rs:\d+: this range of tiles is no part of its tensor"):
        products.some(torch.zeros(8, 80, dtype=torch.int32), 1, 20)
