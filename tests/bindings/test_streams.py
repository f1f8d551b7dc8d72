"""Each test stalls one stream before it writes 7, so work that is not ordered after it sees 0."""

import concurrent.futures

import crosswarp as cw
import numpy as np
import pytest
import torch

pytestmark = pytest.mark.gpu


@pytest.fixture
def zero(cases):
    # Loading code synchronises, which would hide a missing order.
    x = torch.zeros(1, device="cuda")
    cases.slow_fill(0.0, 1, y=x)
    cases.add(x)
    torch.cuda.synchronize()
    return x


def test_launch_is_on_pytorchs_current_stream(cases, zero):
    with torch.cuda.stream(torch.cuda.Stream()):
        cases.slow_fill(7.0, y=zero)
        assert not torch.cuda.current_stream().query()
        assert torch.cuda.default_stream().query()
        assert cases.add(zero).item() == 8


def test_chosen_stream_is_joined_before_and_after(cases, zero):
    other, y = torch.cuda.Stream(), torch.empty_like(zero)
    with torch.cuda.stream(torch.cuda.Stream()):
        cases.slow_fill(7.0, y=zero)
        assert cases.add(zero, y=y, stream=other).item() == 8
        assert cases.slow_fill(9.0, y=y, stream=other.cuda_stream).item() == 9


def test_cupy_arrays_use_cupys_stream_and_allocator(cases, zero):
    cupy = pytest.importorskip("cupy")
    x = cupy.from_dlpack(zero)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cases.slow_fill(7.0, y=x)
        assert not stream.done
        y = cases.add(x)
        assert isinstance(y, cupy.ndarray)
        assert y.item() == cases.aligned(x).item() == 8


def test_jax_array_is_never_written_but_can_be_an_output(cases):
    x = pytest.importorskip("jax.numpy").arange(3, dtype="float32")
    y = cases.add(x)
    assert (type(y), y.tolist()) == (type(x), [1, 2, 3])
    assert cases.add(x, y=torch.empty(3, device="cuda")).tolist() == [1, 2, 3]
    with pytest.raises(cw.ContractError, match="y is read-only"):
        cases.add(torch.ones(3, device="cuda"), y=x)


def test_launch_from_a_new_thread(cases, zero):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert pool.submit(cases.add, zero, y=torch.empty_like(zero)).result().item() == 1


def test_tensors_on_two_devices_are_refused(cases, zero):
    with pytest.raises(cw.ContractError, match="y is on cpu, but x is on cuda:0"):
        cases.add(zero, y=np.zeros(1, np.float32))
