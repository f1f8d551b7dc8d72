"""What PyTorch's own operators do unasked: fit their inputs, follow autocast, write in place, and save statistics."""

import uuid

import crosswarp as cw
import crosswarp.torch
import pytest
import torch
import torch.nn.functional as F
from support.layout import PACKAGES
from torch.testing import assert_close

each_way = pytest.mark.parametrize(
    "prepare", [lambda it: it, torch.compile(fullgraph=True, backend="aot_eager")], ids=["eager", "compiled"]
)


def registered(name):
    return crosswarp.torch.register(cw.load(PACKAGES / f"{name}.cwk"), namespace=f"{name}_{uuid.uuid4().hex}")


@pytest.fixture(scope="module")
def ops():
    return registered("steps")


@pytest.fixture(scope="module")
def layers():
    return registered("operators")


@each_way
@pytest.mark.parametrize("cut", [slice(None, None, 2), slice(1, 7)], ids=["strided", "misaligned"])
def test_inputs_and_gradients_are_made_to_fit(ops, device, prepare, cut):
    x = torch.arange(12.0, requires_grad=True)
    assert_close(ops.fourth(x.detach()[cut]), x.detach()[cut] ** 4)
    loss = prepare(lambda x: torch.cat([x[:1] * 0, ops.square(x[cut])]).mul(torch.arange(7.0, device=device)).sum())(x)
    assert_close(torch.autograd.grad(loss, x), torch.autograd.grad(x[cut].square().mul(torch.arange(1.0, 7)).sum(), x))


def test_tensor_that_is_written_is_copied_back(ops, device):
    x = torch.zeros(6)
    ops.exp_in_place(x[::2])
    assert x.tolist() == [1, 0, 1, 0, 1, 0]
    with pytest.raises(cw.ContractError, match="overlaps itself"):
        ops.exp_in_place(x[:1].expand(3))


def test_statistic_is_saved_and_not_returned(ops, device):
    assert str(ops.square.default._schema).endswith("::square(Tensor x) -> Tensor y")
    x = torch.tensor([1.0, 3.0], requires_grad=True)
    y = ops.square(x)
    assert [saved.tolist() for saved in y.grad_fn.saved_tensors] == [[2, 6]]
    incoming = torch.ones(2)
    assert torch.autograd.grad(y, x, incoming)[0].tolist() == [2, 6]
    assert incoming.tolist() == [1, 1]  # Though the backward writes it.


def test_direct_call_gives_a_statistic_if_asked():
    square, x = cw.load(PACKAGES / "steps.cwk").square, torch.ones(2)
    assert square(x)[1] is None
    assert square(x, twice=...)[1].tolist() == [2, 2]


@each_way
def test_forward_that_writes_in_place(ops, device, prepare):
    def model(x, exp):
        y = x * 2
        exp(y[1:])
        return (y * y).sum()

    x = torch.randn(5, requires_grad=True)
    found, wanted = prepare(lambda x: model(x, ops.exp_in_place))(x), model(x, torch.exp_)
    assert_close((found, *torch.autograd.grad(found, x)), (wanted, *torch.autograd.grad(wanted, x)))


def test_written_tensors_may_share_a_buffer_but_no_element(ops, device):
    for needs_gradient in (False, True):
        m = torch.ones(3, 2, requires_grad=needs_gradient) * 1
        ops.grow(m[:, 0], m[:, 1])
        with pytest.raises(cw.ContractError, match=r"overlaps|has strides"):
            ops.grow(m[:2, 0], m[1:, 0])
        assert m.tolist() == [[2, 3]] * 3


def test_gradient_that_the_backward_does_not_take_is_refused(ops, device):
    w, buffer = torch.ones(2, requires_grad=True), torch.ones(2)
    ops.grow(a := w * 1, buffer)
    assert (buffer.requires_grad, torch.autograd.grad(a.sum(), w)[0].tolist()) == (False, [2, 2])
    ops.grow(torch.ones(2), b := w * 1)
    with pytest.raises(cw.ContractError, match="a gradient has reached b as the forward wrote it"):
        b.sum().backward()


def test_second_derivative_through_a_statistic_is_refused(ops):
    x = torch.ones(2, requires_grad=True)
    (first,) = torch.autograd.grad(ops.square(x).sum(), x, create_graph=True)
    with pytest.raises(cw.ContractError, match="a gradient has reached twice"):
        torch.autograd.grad(first.sum() + x.sum(), x)
    with pytest.raises(cw.ContractError, match="a gradient has reached twice"):
        torch.func.grad(lambda x: torch.func.grad(lambda x: ops.square(x).sum())(x).sum())(x)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_gradient_that_starts_from_zeros_has_its_variants_dtype(ops, device, dtype):
    x = torch.ones(2, dtype=dtype, requires_grad=True)
    assert torch.autograd.grad(ops.halve(x).sum(), x)[0].tolist() == [0.5, 0.5]


def test_leaf_is_refused_before_it_is_written(ops):
    x = torch.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="a leaf Variable that requires grad"):
        ops.grow(other := torch.ones(2), x)
    assert x.tolist() == other.tolist() == [1, 1]


@each_way
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_autocast_promotes_a_mix_that_no_variant_takes(layers, device, prepare, mode):
    x, up, gain = torch.randn(3, 8), torch.randn(8, 8, requires_grad=True), torch.randn(8, requires_grad=True)
    with mode(), torch.autocast(device, torch.bfloat16):
        found = prepare(lambda x: layers.rmsnorm(x @ up, gain))(x)
        wanted = F.rms_norm((x @ up).float(), [8], gain, 1e-6)
        assert layers.rmsnorm(x @ up, gain.bfloat16()).dtype == torch.bfloat16
        assert layers.matmul(x @ up, up).dtype == torch.float32
    assert_close(found, wanted)
    if mode is torch.enable_grad:
        assert_close(torch.autograd.grad(found.sum(), gain), torch.autograd.grad(wanted.sum(), gain))
    with pytest.raises(cw.ContractError, match="has dtype"):
        layers.rmsnorm(x.bfloat16(), gain)
