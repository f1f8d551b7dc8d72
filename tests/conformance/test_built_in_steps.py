import crosswarp as cw
import pytest
import torch
from support.layout import PACKAGES
from torch.testing import assert_close

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


@pytest.fixture(scope="module")
def steps():
    return cw.load(PACKAGES / "steps.cwk")


def assert_same(found, wanted):
    assert_close(found, wanted, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    "source", [torch.bool, torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64, *FLOATS]
)
def test_copy_converts_as_pytorch_does(steps, device, source):
    for target in [torch.bool, torch.uint8, torch.int16, torch.int64, *FLOATS]:
        values = [0, 1, 2.5, 100.75, 127]
        if not source.is_floating_point:
            values += [-1, -128, 259, 2049, 2**31 - 1]
        elif target.is_floating_point or target == torch.bool:
            values += [-0.0, -1.5, 1 + 2**-8, 1 + 3 * 2**-8, 65520, 3.4e38, 1e-40, 6e-8, torch.inf, torch.nan]
        x = torch.tensor(values, dtype=torch.float64 if source.is_floating_point else torch.int64).to(source)
        y = torch.zeros(2 * len(x), dtype=target)
        assert_same(steps.convert(x, y=y[::2]), x.to(target))
        assert not y[1::2].any()


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        (torch.bool, True),
        (torch.int8, -128),
        (torch.int32, 7),
        (torch.uint64, 2**64 - 1),
        *((it, -0.3) for it in FLOATS),
    ],
)
def test_fill(steps, device, dtype, value):
    for view in [lambda y: y, lambda y: y.T, lambda y: y[1:, ::3]]:
        y, wanted = (torch.zeros(40, 70, dtype=dtype, device=it) for it in (device, "cpu"))
        steps.filled(value, y=view(y))
        view(wanted).copy_(torch.tensor(value, dtype=dtype, device="cpu"))
        assert y.tolist() == wanted.tolist()


@pytest.mark.parametrize("dtype", [torch.int16, torch.int64, *FLOATS])
def test_scale_by_a_tensor_and_in_place(steps, device, dtype):
    x, by = (100 * torch.randn(5, 9)).to(dtype).T, torch.tensor(-2.3).to(dtype)
    wanted = x * by, x * 3
    assert_same((steps.scaled(x, by), x), wanted)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 70, 5), (2, 3, 9000), (600, 2, 40), (2, 0, 3)])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_sum_gives_the_same_bits_in_any_layout_and_on_any_device(steps, device, shape, axis):
    x = torch.randn(shape)
    wanted = x.double().sum(axis).float()
    found = steps.summed(x, axis, y=torch.empty_like(wanted))
    assert_close(found, wanted, atol=2e-4, rtol=1e-5)
    turned = x.cpu().permute(2, 1, 0).contiguous().permute(2, 1, 0)
    assert_same(steps.summed(turned, axis, y=torch.empty(wanted.T.shape, device="cpu").T), found.cpu())


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (torch.bfloat16, torch.float32),
        (torch.float32, torch.float16),
        (torch.float64, torch.float64),
        (torch.int8, torch.int64),
        (torch.bool, torch.int32),
    ],
)
def test_sum_accumulates_widely(steps, device, source, target):
    x = torch.randint(-20, 50, [2, 3000, 3]).to(source)
    assert_same(steps.summed(x, 1, y=torch.empty(2, 3, dtype=target)), x.double().sum(1).to(target))


def test_sum_of_an_axis_that_is_not_there(steps):
    with pytest.raises(cw.ContractError, match=r"step 1, `sum\(x, axis, y=y\)`(.|\n)*axis = 3"):
        steps.summed(torch.ones(2, 2, 2), 3, y=torch.ones(2, 2))
