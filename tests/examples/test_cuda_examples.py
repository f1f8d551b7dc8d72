import crosswarp as cw
import pytest
import torch
from support.layout import PACKAGES
from torch.nn import functional
from torch.testing import assert_close

TOLERANCES = {torch.float32: {"rtol": 1e-4, "atol": 1e-4}, torch.float16: {"rtol": 2e-3, "atol": 2e-3}}


@pytest.fixture(scope="module")
def ops():
    return cw.load(PACKAGES / "cuda_examples.cwk")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def runs_hopper_code(device):
    return device == "cpu" or torch.cuda.get_device_capability() == (9, 0)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("has_bias", [True, False])
def test_layernorm_of_padded_rows(ops, device, dtype, has_bias):
    x, weight = torch.randn(7, 400, dtype=dtype)[:, :333], torch.randn(333, dtype=dtype)
    bias = torch.randn(333, dtype=dtype) if has_bias else None
    y, mean, rstd = ops.layernorm(x, weight, bias)
    expected = functional.layer_norm(x.float(), [333], weight.float(), bias.float() if has_bias else None)
    assert_close(y.float(), expected, **TOLERANCES[dtype])
    assert_close(mean, x.float().mean(1))
    assert_close(rstd, (x.float().var(1, correction=0) + 1e-5).rsqrt())


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_layernorm_backward_agrees_with_autograd(ops, device, dtype):
    dy, x, weight, bias = (torch.randn(shape, dtype=dtype) for shape in [(9, 300), (9, 300), (300,), (300,)])
    _, mean, rstd = ops.layernorm(x, weight, bias)
    found = ops.layernorm_backward(dy, x, weight, mean, rstd, grad_weight=torch.full((300,), torch.nan))
    leaves = [tensor.float().clone().requires_grad_() for tensor in (x, weight, bias)]
    expected = torch.autograd.grad(functional.layer_norm(leaves[0], [300], *leaves[1:]), leaves, dy.float())
    assert_close([gradient.float() for gradient in found], list(expected), **TOLERANCES[dtype])


@pytest.mark.parametrize(("start", "stop"), [(0, 100_000), (1, 100_001), (0, 99_999), (0, 0)])
def test_sum_at_any_alignment_and_length(ops, device, start, stop):
    x = torch.randint(-9, 10, (100_001,)).float()[start:stop]
    assert [ops.sum(x).item(), ops.sum(x).item()] == [x.sum().item()] * 2


def test_cooperative_normalize_in_place(ops, device):
    x = torch.randn(50_001)
    expected = functional.normalize(x, dim=0)
    assert_close(ops.normalize(x, y=x), expected)


def test_convolution_takes_new_constants_at_each_launch(ops, device):
    image = torch.randn(37, 70)
    for k in [15, 3, 1]:
        taps = torch.randn(k, k)
        expected = functional.conv2d(image[None, None].double(), taps[None, None].double(), padding="same")[0, 0]
        assert_close(ops.convolve(image, taps), expected.float(), **TOLERANCES[torch.float32])


def test_filter_larger_than_its_variable_is_refused(ops, device):
    with pytest.raises(cw.ContractError, match=r"taps is 1156 bytes.* holds 900"):
        ops.convolve(torch.zeros(8, 8), torch.zeros(17, 17))


def test_tma_copy_clips_its_tiles(ops, device):
    x = torch.randn(150, 120)[:, :100]
    if runs_hopper_code(device):
        assert torch.equal(ops.tma_copy(x), x)
    else:
        with pytest.raises(cw.Error, match=r"tma_copy(?s:.*)(sm_90a|not supported)"):
            ops.tma_copy(x)


def test_cluster_sums_rows(ops, device):
    x = torch.randint(-9, 10, (5, 10_001)).float()
    if runs_hopper_code(device):
        assert torch.equal(ops.row_sums(x), x.sum(1))
    else:
        with pytest.raises(cw.Error, match=r"row_sums(?s:.*)(sm_90a|cluster)"):
            ops.row_sums(x)
