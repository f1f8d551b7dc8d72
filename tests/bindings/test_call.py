import sys

import crosswarp as cw
import numpy as np
import pytest
import torch
from support.foreign import Foreign, Legacy

X = np.zeros(4, np.float32)


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((X, 1.0, X), {}, "3 positional arguments were given, but it takes 2; outputs are passed by keyword"),
        ((X,), {"z": X}, "it has no parameter 'z'"),
        ((X,), {"x": X}, "x was given twice"),
        ((), {}, "x was left out, but it has no default"),
        (([1.0],), {}, "x is a list, but must be a tensor"),
        ((X, X), {}, "amount is a numpy.ndarray, but must be a number"),
        ((X, np.float32), {}, "amount is a type, but must be a number"),
        ((X,), {"stream": "fast"}, "stream is 'fast', but must be a CUDA stream"),
        ((X.astype(">f4"),), {}, "x cannot be passed through DLPack: .*byte order"),
        ((torch.zeros(4).to_sparse(),), {}, "x cannot be passed through DLPack"),
        ((X,), {"y": np.broadcast_to(X + 1, (4,))}, "y is read-only"),
        ((X,), {"y": Legacy(X + 1)}, "y is read-only"),
        ((torch.zeros(4, requires_grad=True),), {}, "x requires grad"),
        ((torch.tensor([1 + 2j]).conj().imag,), {}, r"x is a negated view.*resolve_neg\(\)"),
        ((torch.tensor([1 + 2j]).conj(),), {}, r"x is a conjugate view.*resolve_conj\(\)"),
    ],
)
def test_wrong_call_is_refused_with_the_signature(cases, args, kwargs, message):
    with pytest.raises(cw.ContractError, match=rf"^cases\.add: {message}.*\n  add\(x: f32\[n\]"):
        cases.add(*args, **kwargs)


def test_outputs_are_returned_in_declared_order(cases, device):
    high = torch.empty(2)
    result = cases.split(x=torch.arange(4.0), n=2, high=high, low=None)
    assert [part.tolist() for part in result] == [[0, 1], [2, 3]]
    assert result[1] is high


def test_output_needs_a_tensor_to_take_its_kind_from(cases, device):
    with pytest.raises(cw.ContractError, match="result was left out, but there is no other tensor"):
        cases.divide(1, 1)


def test_any_dlpack_producer_works(cases, device):
    x, y = torch.arange(4.0), torch.empty(4)
    cases.add(Legacy(x), y=Foreign(y))
    assert y.tolist() == [1, 2, 3, 4]
    with pytest.raises(cw.ContractError, match="y was left out, but cannot be allocated as a Foreign"):
        cases.add(Foreign(x))


def test_calls_hold_no_reference(cases, device):
    x, y = torch.arange(4.0), Foreign(torch.empty(4))
    before = sys.getrefcount(x), sys.getrefcount(y), y.tensor._use_count()
    for _ in range(10):
        cases.add(x, y=y)
        assert sys.getrefcount(cases.add(x)) <= 2
    assert (sys.getrefcount(x), sys.getrefcount(y), y.tensor._use_count()) == before


def test_parameter_is_accepted_under_no_grad(cases, device):
    with torch.no_grad():
        assert cases.add(torch.nn.Parameter(torch.ones(2))).tolist() == [2, 2]


def test_inference_tensors_can_be_written(cases, device):
    with torch.inference_mode():
        assert cases.add(torch.ones(2), y=torch.empty(2)).tolist() == [2, 2]


def test_autograd_notices_an_overwritten_tensor(cases, device):
    y = torch.exp(torch.ones(3, requires_grad=True))
    cases.add(torch.ones(3), y=y.detach())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
