"""Runs the kernels of tests/conformance/rust_instructions on NumPy's arrays, on either device."""

import contextlib

import crosswarp as cw
import numpy as np
import torch


def run(kernel, *arguments):
    """Gives its array arguments as they are afterwards. On the CPU device, the launch is checked."""
    passed = [torch.tensor(it) if isinstance(it, np.ndarray) else it for it in arguments]
    with cw.checking() if torch.empty(0).is_cpu else contextlib.nullcontext():
        kernel(*passed)
    return [it.cpu().numpy() for it in passed if isinstance(it, torch.Tensor)]
