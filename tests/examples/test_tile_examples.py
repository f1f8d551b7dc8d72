import crosswarp as cw
import pytest
import torch
import torch.nn.functional as F
from support.layout import PACKAGES
from torch.testing import assert_close


@pytest.fixture(scope="module")
def tile():
    return cw.load(PACKAGES / "tile.cwk")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("first", "n"), [(0, 0), (0, 1), (0, 2048), (0, 3001), (1, 3001)])
def test_add_agrees_with_pytorch(tile, device, first, n):
    x, y = torch.randn(first + n)[first:], torch.randn(n)
    assert torch.equal(tile.add(x, y), x + y)


@pytest.mark.parametrize("shape", [(1,), (11, 200), (3, 781), (2, 3, 4096), (2, 5000)], ids=str)
def test_softmax_agrees_with_pytorch(tile, device, shape):
    x = 30 * torch.randn(shape) + 100
    assert_close(tile.softmax(x), x.softmax(-1))


def test_softmax_refuses_a_row_that_no_tile_holds(tile, device):
    with pytest.raises(cw.ContractError, match="requires d <= C, but d = 8193"):
        tile.softmax(torch.zeros(1, 8193))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("shape", [(48,), (7, 301), (2, 3, 4096)], ids=str)
def test_layernorm_agrees_with_pytorch(tile, device, dtype, shape):
    x, (weight, bias) = torch.randn(shape, dtype=dtype) + 3, torch.randn(2, shape[-1], dtype=dtype)
    y, mean = tile.layernorm(x, weight, bias)
    assert_close(y, F.layer_norm(x.float(), shape[-1:], weight.float(), bias.float()).to(dtype))
    assert_close(mean, x.float().mean(-1))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 1), (130, 264, 392), (70, 301, 131)])
def test_matmul_agrees_with_pytorch(tile, device, dtype, m, n, k):
    a, b = torch.randn(m, k).to(dtype), torch.randn(k, n).to(dtype)
    assert_close(tile.matmul(a, b), (a.double() @ b.double()).to(dtype), atol=1e-3, rtol=2 * torch.finfo(dtype).eps)


@pytest.mark.parametrize(("groups", "length", "width"), [(2, 1, 64), (2, 130, 64), (1, 520, 128)])
def test_attention_agrees_with_pytorch(tile, device, groups, length, width):
    fused = torch.randn(2, length, 2 + 2 * groups, width).half()
    q, k, v = fused.transpose(1, 2).split([2, groups, groups], 1)
    expected = F.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True, enable_gqa=True)
    assert_close(tile.attention(q, k, v), expected.half(), atol=2e-3, rtol=2e-3)
