"""The six wrappers of examples/library, as export made them. No size here is that of an example."""

import os
import subprocess
from random import Random

import crosswarp as cw
import crosswarp.torch
import pytest
import torch
import torch.nn.functional as F
from support.layout import PACKAGES, PROGRAMS, ROOT
from support.wrappers import assert_agree, interpreted, outcome, random_tensor

F32, F16, I64 = torch.float32, torch.float16, torch.int64


@pytest.fixture(scope="module")
def ops():
    return crosswarp.torch.register(cw.load(PACKAGES / "library.cwk"), namespace=f"library{os.urandom(4).hex()}")


def rotated(x, cos, sin):
    (first, second), cos, sin = x.chunk(2, -1), cos[:, None], sin[:, None]
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


REFERENCES = {
    "rms_norm": lambda x, weight: F.rms_norm(x, weight.shape, weight, 1e-6),
    "layer_norm": lambda x, weight, bias=None: F.layer_norm(x, weight.shape, weight, bias),
    "swiglu": lambda gate, up: F.silu(gate) * up,
    "rope": rotated,
    "cross_entropy": lambda logits, labels: F.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="sum"),
    "matmul": torch.matmul,
}
TRAINED = {"rope": 1}  # How many of its tensors have gradients, if not all.


@pytest.mark.parametrize(
    ("name", "dtype", "shapes"),
    [
        ("rms_norm", F32, [(3, 600), (600,)]),
        ("rms_norm", F32, [(150, 1008), (1008,)]),
        ("rms_norm", F16, [(1, 3, 2560), (2560,)]),
        ("layer_norm", F32, [(3, 7, 1000), (1000,), (1000,)]),
        ("layer_norm", F32, [(1, 2, 528), (528,)]),
        ("swiglu", F32, [(7, 333), (7, 333)]),
        ("swiglu", F32, [(1, 48), (1, 48)]),
        ("rope", F32, [(3, 5, 7, 48), (5, 24), (5, 24)]),
        ("rope", F32, [(1, 9, 2, 34), (9, 17), (9, 17)]),
        ("cross_entropy", F32, [(3, 2, 2100), (3, 2)]),
        ("cross_entropy", F32, [(1, 5, 32), (1, 5)]),
        ("matmul", F16, [(70, 48), (48, 80)]),
        ("matmul", F16, [(5, 67), (67, 3)]),
    ],
)
def test_agrees_with_pytorch_forward_and_backward(ops, device, name, dtype, shapes):
    random = Random(name)
    dtypes = [dtype, I64] if name == "cross_entropy" else [dtype] * 3
    arguments = [random_tensor(random, shape, it, below=32) for shape, it in zip(shapes, dtypes)]
    if name == "cross_entropy":
        arguments[1].storage[1] = -100
    found = outcome(getattr(ops, name), arguments, device, trains=TRAINED.get(name, 3))

    def reference(*tensors):
        return REFERENCES[name](*(it.float() if it.dtype == F16 else it for it in tensors)).to(dtype)

    assert_agree(
        [(name, arguments, True)], [found], [outcome(reference, arguments, "cpu", trains=TRAINED.get(name, 3))]
    )


def test_a_backward_that_wrote_over_its_inputs_leaves_them(ops, device):
    gate, up = (torch.full((2, 16), 2.0, requires_grad=True) for _ in range(2))
    ops.swiglu(gate, up).sum().backward()
    assert gate.eq(2).all()
    assert up.eq(2).all()


def test_refuses_what_the_wrapper_took_for_granted(ops, device):
    with pytest.raises(cw.ContractError, match=r"weight.*599"):
        ops.rms_norm(torch.zeros(3, 600), torch.zeros(599))
    with pytest.raises(cw.ContractError, match="next_pow2"):
        ops.rms_norm(torch.zeros(3, 1025), torch.zeros(1025))


def random_call(random):
    """Mostly one that is nearly right."""
    name = random.choice(list(REFERENCES))
    a, b, c = (random.choice([0, 1, 1, 2, 3, 5, 16, 17]) for _ in range(3))
    width, half = random.choice([512, 513, 528, 777, 1024, 1025, 2049]), random.choice([16, 17, 24, 32, 33])
    halves = name == "matmul" or (name == "rms_norm" and width > 2000)
    shapes = {
        "rms_norm": [(a, b % 4, width) if halves else (a, width), (width,)],
        "layer_norm": [(a % 4, b, width), (width,), (width,)][: random.choice([2, 3])],
        "swiglu": [(a, width), (a, width)],
        "rope": [(a % 4, b % 4, c, 2 * half), (b % 4, half), (b % 4, half)],
        "cross_entropy": [(a % 4, b % 4, width), (a % 4, b % 4)],
        "matmul": [(a * 5, b * 4), (b * 4, c * 5)],
    }[name]
    arguments = []
    for place, shape in enumerate(shapes):
        dtype = I64 if (name, place) == ("cross_entropy", 1) else F16 if halves else F32
        sizes = [max(size + random.choice([-1, 1]) * (random.random() < 0.06), 0) for size in shape]
        dtype = random.choice([F16, F32, I64]) if random.random() < 0.03 else dtype
        arguments.append(random_tensor(random, sizes, dtype, is_plain=random.random() < 0.85))
    scalars = {"rms_norm": [random.choice([0.5, 1e-6])], "cross_entropy": [random.choice([-100, 1, 2])]}
    return name, arguments + scalars.get(name, []), TRAINED.get(name, 3)


@pytest.mark.parametrize("seed", range(2))
def test_on_any_call_an_operator_agrees_with_its_wrapper_or_refuses(ops, device, seed):
    random, package = Random(seed), cw.load(PACKAGES / "library.cwk")
    calls, found = [], []
    for name, arguments, trains in (random_call(random) for _ in range(120)):
        try:
            outcome(package[name], arguments, device, trains=0)  # A registered operator would copy what does not fit.
            found.append(outcome(getattr(ops, name), arguments, device, trains=trains))
        except cw.ContractError:
            continue
        calls.append((name, arguments + ["sum"] * (name == "cross_entropy"), trains))
    assert {name for name, _, _ in calls} == set(REFERENCES)
    assert 30 < len(calls) < 100
    assert_agree(calls, found, interpreted(ROOT / "examples/library", "tinyops", calls))


def test_c_program_trains_without_python(device):
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    command = [PROGRAMS / "library_c", PACKAGES / "library.cwk"]
    printed = subprocess.check_output(command, env={**os.environ, **hidden, "PATH": ""}, text=True)
    assert printed.splitlines() == [f"on {device}", "forward: right", "backward: right"]
