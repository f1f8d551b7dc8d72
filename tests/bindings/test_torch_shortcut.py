"""A registered operator launches a plain call natively, and leaves every other to PyTorch's dispatcher."""

import sys
from pathlib import Path

import crosswarp as cw
import crosswarp.torch
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode


@pytest.fixture(scope="module")
def ops(cases):
    return crosswarp.torch.register(cases, namespace="shortcut")


def our_frames(action):
    action()  # The first call on a class of tensor asks Python how to read it.
    frames = []

    def note(frame, event, _):
        if event == "call" and Path(frame.f_code.co_filename).parent == Path(cw.__file__).parent:
            frames.append(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        action()
    finally:
        sys.setprofile(None)
    return frames


@pytest.mark.parametrize(
    "mode", [torch.enable_grad, torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")]
)
def test_call_that_needs_no_gradient_has_no_python_frame(ops, device, mode):
    x, count = torch.ones(4), torch.zeros((), dtype=torch.int32)
    calls = [
        lambda: ops.add_inplace(x),
        lambda: ops.add_optional.default(x, bias=None),
        lambda: ops.count(count, second=count),
    ]
    with mode():
        assert [our_frames(call) for call in calls] == [[]] * len(calls)


def test_scalars_and_parameters_need_no_python_frame(ops):
    x, weight = torch.ones(4), torch.nn.Parameter(torch.ones(4))
    assert our_frames(lambda: ops.add(x, 2)) == our_frames(lambda: ops.add(x, amount=2.5)) == []
    assert our_frames(lambda: ops.split(2, x)) == []
    with torch.no_grad():
        assert our_frames(lambda: ops.add(weight)) == []


def test_results_and_versions_are_an_operators(ops, device):
    low, high = ops.split(2, torch.arange(4.0))
    assert (low.tolist(), high.tolist()) == ([0, 1], [2, 3])
    y = torch.zeros(1)
    assert ops.add(y, amount=3).tolist() == [3]
    values = torch.arange(3, dtype=torch.int32)
    assert ops.reverse(values) is None
    assert (values.tolist(), values._version) == ([2, 1, 0], 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda ops, x: ops.add(),
        lambda ops, x: ops.add(x, 1.0, 2.0),
        lambda ops, x: ops.add(x, x=x),
        lambda ops, x: ops.add(x, y=x),
        lambda ops, x: ops.add(x, stream=None),
        lambda ops, x: ops.add(x, "1"),
        lambda ops, x: ops.add(x.numpy()),
        lambda ops, x: ops.split(2.0, x),
    ],
)
def test_call_that_does_not_fit_the_schema_gets_pytorchs_error(ops, call):
    with pytest.raises(RuntimeError, match="shortcut::"):
        call(ops, torch.ones(4))


def test_what_pytorch_would_do_first_is_still_done(ops):
    assert ops.add(torch.tensor([1 + 2j]).conj().imag).tolist() == [-1]
    assert ops.add(torch.ones(3, device="meta")).is_meta

    class Tagged(torch.Tensor):
        pass

    assert type(ops.add(torch.ones(2).as_subclass(Tagged))) is Tagged


def test_modes_and_the_profiler_see_the_call(ops):
    seen, x = [], torch.ones(2)

    class Functions(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    class Dispatches(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    for mode in (Functions, Dispatches):
        with mode():
            ops.add.default(x)
    assert seen == [ops.add.default] * 2
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ops.add(x)
    assert "shortcut::add" in [event.name for event in profile.events()]


def test_autocast_sees_a_call_that_needs_a_cast(ops):
    with torch.autocast("cpu"):
        assert ops.add_batch(torch.ones(2, dtype=torch.bfloat16)).dtype == torch.float32
