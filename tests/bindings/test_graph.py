import gc

import crosswarp as cw
import numpy as np
import pytest
import torch
from support.foreign import Foreign
from support.layout import PACKAGES
from support.tensors import filled, values_of


def test_replay_works_on_what_the_arrays_hold_then(cases, device):
    x = torch.zeros(3)
    with cw.Graph() as graph:
        y = cases.add(cases.add(x), 10)
    for start in (0, 5):
        x.fill_(start)
        graph()
        assert y.tolist() == [start + 11] * 3


def test_recording_runs_nothing_and_a_replay_counts_as_a_write(cases, device):
    x = torch.zeros(1)
    with cw.Graph() as graph:
        cases.add_inplace(x, y=x)
    assert (x.item(), x._version) == (0, 0)
    graph()
    assert (x.item(), x._version) == (1, 1)


def test_graph_outlives_its_package_and_stages_its_launches(device):
    with cw.Graph() as graph:
        staging = cw.load(PACKAGES / "staging.cwk")
        highest = staging.tickets(4, highest=torch.empty((), dtype=torch.int32))
        y = staging.weigh(torch.ones(4), 2, 1)
    del staging
    gc.collect()
    graph()
    graph()
    assert (highest.item(), y.tolist()) == (96, [4] * 4)


def test_tensor_frozen_after_recording_is_not_written(cases, device):
    with cw.Graph() as graph:
        y = cases.add(filled([1], device))
    graph()
    assert values_of(y) == [2]
    y.freeze()
    with pytest.raises(cw.ContractError, match="y has been frozen"):
        graph()


def test_replay_refuses_a_tensor_that_has_moved(cases, device):
    with cw.Graph() as graph:
        y = cases.add(torch.ones(4))
    y.resize_(1 << 20)
    with pytest.raises(cw.ContractError, match="resized or moved"):
        graph()


def test_copy_is_neither_recorded_nor_written(cases):
    class Copying(Foreign):
        def __dlpack__(self, **options):
            return self.tensor.__dlpack__(**options, copy=True)

    x = Copying(np.zeros(1, np.float32))
    assert not cw.Tensor.from_dlpack(x).ownership().writable
    with pytest.raises(cw.ContractError, match="x is exported as a copy"), cw.Graph():
        cases.add(x, y=np.zeros(1, np.float32))


def test_wrong_call_is_refused_as_it_is_recorded(cases):
    graph = cw.Graph()
    with pytest.raises(cw.ContractError, match="x has dtype f64"), graph:
        cases.add(np.zeros(1))
    with pytest.raises(cw.Error, match="not been recorded"):
        graph()
    assert cases.add(np.zeros(1, np.float32)).tolist() == [1]


@pytest.mark.gpu
def test_calls_on_two_devices_are_refused(cases):
    with pytest.raises(cw.ContractError, match=r"call 1 \(add\) is on cuda:0, but call 0 is on cpu"), cw.Graph():
        cases.add(torch.zeros(1))
        cases.add(torch.zeros(1, device="cuda"))


@pytest.mark.gpu
def test_pytorchs_capture_outlives_the_package():
    x = torch.zeros(1, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        cw.load(PACKAGES / "cases.cwk").add_inplace(x, y=x)
    gc.collect()
    for _ in range(3):
        graph.replay()
    assert x.tolist() == [3]
