"""Compares an exported operator with its wrapper, which Triton's interpreter runs in another process."""

import importlib
import os
import pickle
import subprocess
import sys
import types
from dataclasses import dataclass

import torch


@dataclass
class Tensor:
    """A view, as another process can make it too."""

    storage: torch.Tensor
    shape: tuple
    strides: tuple
    offset: int

    def on(self, device):
        return self.storage.to(device, copy=True).as_strided(self.shape, self.strides, self.offset)


def random_tensor(random, shape, dtype, *, is_plain=True, below=4):
    """Unless it `is_plain`, it may be permuted, misaligned or broadcast, and have gaps."""
    order, strides, extent = list(range(len(shape))), [0] * len(shape), 1
    if not is_plain and random.random() < 0.4:
        random.shuffle(order)
    for axis in reversed(order):
        extent += random.choice([0, 0, 0, 1, 8]) * (not is_plain)
        strides[axis] = extent * (is_plain or random.random() > 0.1)
        extent *= max(shape[axis], 1)
    offset = random.choice([0, 1, 8]) * (not is_plain)
    generator = torch.Generator("cpu").manual_seed(random.getrandbits(32))
    values = torch.rand(extent + offset, generator=generator, device="cpu")
    storage = (values * 2 - 1 if dtype.is_floating_point else values * below).to(dtype)
    return Tensor(storage, tuple(shape), tuple(strides), offset)


def outcome(function, arguments, device, *, trains):
    """Its results, and then either its arguments' gradients or its arguments as it left them."""
    given = [it.on(device) if isinstance(it, Tensor) else it for it in arguments]
    tensors = [it for it in given if isinstance(it, torch.Tensor)]
    leaves = [it.requires_grad_() for it in tensors[: int(trains)] if it.is_floating_point()]
    returned = function(*given)
    results = [it for it in (returned if isinstance(returned, tuple) else [returned]) if it is not None]
    found = [it.detach().to("cpu", copy=True) for it in results]
    if not leaves:
        return found + [it.cpu() for it in tensors]
    weights = [torch.arange(it.numel(), device=device).sin().view(it.shape).to(it.dtype) for it in results]
    return found + [it.cpu() for it in torch.autograd.grad(results, leaves, weights)]


def interpreted(folder, module, calls):
    """The outcome of each (name, arguments, trains), or the text of its exception."""
    environment = os.environ | {"TRITON_INTERPRET": "1", "CUDA_VISIBLE_DEVICES": ""}
    environment["PYTHONPATH"] = os.pathsep.join([str(folder), *sys.path])
    command = [sys.executable, "-c", f"import support.wrappers as it; it.serve({module!r})"]
    return pickle.loads(subprocess.check_output(command, input=pickle.dumps(calls), env=environment))


def serve(module):
    from triton.runtime import interpreter
    from triton.runtime.autotuner import Autotuner

    def patch_tensor(tensor, scope, original=interpreter._patch_lang_tensor):
        original(tensor, scope)
        scope.set_attr(tensor, "__index__", lambda it: int(it.handle.data.item()))  # Its own fails with NumPy 2.4.

    interpreter._patch_lang_tensor = patch_tensor
    torch.cuda.get_device_properties = lambda _: types.SimpleNamespace(multi_processor_count=3)
    Autotuner.prune_configs = lambda self, _: self.configs[:1]
    Autotuner._bench = lambda *_, **__: [0]
    wrappers, outcomes = importlib.import_module(module), []
    for name, arguments, trains in pickle.load(sys.stdin.buffer):
        try:
            outcomes.append(outcome(getattr(wrappers, name), arguments, "cpu", trains=trains))
        except Exception as error:
            outcomes.append(repr(error))
    pickle.dump(outcomes, sys.stdout.buffer)


def assert_agree(calls, found, wanted):
    for (name, arguments, _), ours, theirs in zip(calls, found, wanted):
        shown = [(it.storage.dtype, it.shape, it.strides) if isinstance(it, Tensor) else it for it in arguments]
        assert not isinstance(theirs, str), f"{name}{shown} is accepted, but the wrapper raises {theirs}"
        near = 1e-2 if any(it.dtype == torch.float16 for it in theirs) else 1e-4
        try:
            torch.testing.assert_close(ours, theirs, atol=near, rtol=near, equal_nan=True)
        except AssertionError as error:
            raise AssertionError(f"{name}{shown}: {error}") from None
