"""These also run with the oldest NumPy and PyTorch, from tests/install/test_oldest.py."""

import gc
import weakref

import crosswarp as cw
import numpy as np
import pytest
import torch


class Described:
    def __init__(self, owner, name="__array_interface__", **changes):
        self.owner = owner
        setattr(self, name, getattr(owner, name) | changes)


class Unflagged(Described):
    """As a library from before DLPack 1.0."""

    def __dlpack_device__(self):
        return self.owner.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.owner.__dlpack__()


@pytest.mark.parametrize("wrap", [lambda it: it, Described, Unflagged])
def test_is_read_and_written_in_any_layout(cases, wrap):
    x, y = np.arange(12, dtype="f4").reshape(3, 4)[::-1, ::2], np.zeros((2, 3), "f4").T
    cases.copy(wrap(x), y=wrap(y))
    assert y.tolist() == x.tolist()
    assert cases.copy(x).tolist() == x.tolist()


@pytest.mark.parametrize("wrap", [lambda it: it, Described])
def test_read_only_stays_so(cases, wrap):
    x = np.ones(2, "f4")
    x.flags.writeable = False
    assert cases.add(wrap(x), y=np.zeros(2, "f4")).tolist() == [2, 2]
    with pytest.raises(cw.ContractError, match=r"y is read-only"):
        cases.add(np.ones(2, "f4"), y=wrap(x))
    assert not cw.Tensor.from_dlpack(wrap(x)).ownership().writable


def test_scalars_copy_is_not_written(cases):
    with pytest.raises(cw.ContractError, match="result is read-only"):
        cases.divide(4, 2, result=np.int64(0))


class Copying:
    def __init__(self, values):
        self.values = values

    @property
    def __array_interface__(self):
        self.last = self.values.copy()
        return self.last.__array_interface__


def test_copy_is_read_but_never_written(cases):
    x = Copying(np.arange(4096, dtype="f4"))
    assert cases.add_optional(x, x, y=np.zeros(4096, "f4")).tolist() == (2 * x.values).tolist()
    with pytest.raises(cw.ContractError, match="y is read-only"):
        cases.add(x.values, y=x)


def test_data_may_be_a_buffer(cases):
    memory, like = bytearray(np.float32([1, 2, 3]).tobytes()), np.zeros(2, "f4")
    cases.add(np.ones(2, "f4"), y=Described(like, data=memory, offset=4))
    assert np.frombuffer(memory, "f4").tolist() == [1, 2, 2]
    with pytest.raises(cw.ContractError, match="y is read-only"):
        cases.add(like, y=Described(like, data=bytes(8)))
    with pytest.raises(cw.ContractError, match="y reaches outside its buffer of 12 bytes"):
        cases.add(like, y=Described(like, data=memory, offset=8))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"typestr": ">f4"}, "its type, '>f4', is no kernel's"),
        ({"typestr": "|V4"}, "its type, '|V4', is no kernel's"),
        ({"strides": (6,)}, "no whole elements"),
        ({"strides": (4, 4)}, "differ in length"),
        ({"mask": np.ones(2, bool)}, "has a mask"),
        ({"data": (0, False)}, "null address"),
        ({"shape": (-1,)}, "-1"),
    ],
)
def test_unfit_interface_is_refused(cases, changes, reason):
    with pytest.raises(cw.ContractError) as caught:
        cases.add(Described(np.ones(2, "f4"), **changes), y=np.zeros(2, "f4"))
    assert (caught.value.argument, reason in str(caught.value)) == ("x", True), caught.value


def test_tensor_keeps_its_owner_alive(cases):
    owner = Described(np.ones(2, "f4"))
    alive, tensor = weakref.ref(owner), cw.Tensor.from_dlpack(owner)
    del owner
    gc.collect()
    assert cases.add(np.ones(2, "f4"), y=tensor) is tensor
    assert alive().owner.tolist() == [2, 2]
    del tensor
    assert alive() is None


def test_pytorchs_tensors_are_written_allocated_and_guarded(cases, device):
    x = torch.arange(6.0).reshape(2, 3)
    assert cases.copy(x.T[1:]).tolist() == x.T[1:].tolist()
    saved = torch.ones(2, requires_grad=True).exp()
    cases.add(torch.ones(2), y=saved.detach())
    assert saved.tolist() == [2, 2]
    with pytest.raises(RuntimeError, match="inplace"):
        saved.sum().backward()
    with pytest.raises(cw.ContractError, match="requires grad"):
        cases.add(saved)
    with pytest.raises(cw.ContractError, match="resolve_neg"):
        cases.copy(torch.tensor([[1 + 2j]]).conj().imag)
    for dtype, name in [(torch.bfloat16, "bf16"), (torch.bool, "bool"), (torch.float8_e4m3fn, "f8e4m3")]:
        assert cw.Tensor.from_dlpack(torch.empty(2, dtype=dtype)).dtype == name


def test_graph_replays_on_them(cases, device):
    x, y = torch.ones(2), torch.zeros(2)
    with cw.Graph() as graph:
        cases.add(x, y=y)
    x += 1
    graph()
    assert y.tolist() == [3, 3]


@pytest.fixture
def cuda(cases):
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 wants it.
    module = pytest.importorskip("numba.cuda")
    # Loading code synchronises, which would hide a missing order.
    x = module.to_device(np.zeros(1, "f4"))
    cases.slow_fill(0.0, 1, y=x)
    cases.add(x)
    module.synchronize()
    return module


@pytest.mark.gpu
def test_numbas_arrays_are_ordered_on_their_streams(cases, cuda):
    first, second = torch.cuda.Stream(), torch.cuda.Stream()  # Neither waits for the default stream.
    streams = [cuda.external_stream(it.cuda_stream) for it in (first, second)]
    x, y = (cuda.to_device(np.zeros(1, "f4"), stream=it) for it in streams)
    cuda.synchronize()
    cases.slow_fill(7.0, 10**9, y=x)
    assert not first.query() and second.query() and torch.cuda.default_stream().query()
    cases.add(x, y=y)
    assert not second.query()
    made = cases.add(y)
    assert made.stream is y.stream
    second.synchronize()
    assert [torch.as_tensor(it, device="cuda").item() for it in (y, made)] == [8, 9]
    assert cases.add(cuda.to_device(np.float32([1, 2]))).copy_to_host().tolist() == [2, 3]


@pytest.mark.gpu
def test_unknown_stream_blocks_and_an_unknown_address_is_refused(cases):
    y, name = torch.zeros(1, device="cuda"), "__cuda_array_interface__"
    cases.slow_fill(7.0, y=Described(y, name, stream=None))
    assert torch.cuda.default_stream().query() and y.item() == 7
    with pytest.raises(cw.ContractError, match="which CUDA does not know"):
        cases.slow_fill(7.0, y=Described(y, name, data=(4096, False)))
    with pytest.raises(cw.ContractError, match="has the stream 0"):
        cases.slow_fill(7.0, y=Described(y, name, stream=0))


@pytest.mark.gpu
def test_cupys_arrays_are_written_on_its_stream(cases):
    cupy = pytest.importorskip("cupy")
    host = np.arange(12, dtype="f4").reshape(3, 4)
    x, y = cupy.asarray(host), cupy.asarray(np.zeros(1, "f4"))
    assert cases.copy(x[::-1, ::2]).get().tolist() == host[::-1, ::2].tolist()
    cases.slow_fill(0.0, 1, y=y)
    cases.add(y).get()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cases.slow_fill(7.0, y=y)
        assert not stream.done
        assert cases.add(y).get().tolist() == [8]
