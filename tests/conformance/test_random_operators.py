"""Random operators give what their steps give when those are called one by one, on NumPy's views."""

import crosswarp as cw
import numpy as np
import pytest
import torch
from support.layout import PACKAGES
from support.random_operators import COUNT, steps_of


@pytest.fixture(scope="module")
def package():
    return cw.load(PACKAGES / "random_operators.cwk")


def one_by_one(package, number, a, b, k, y):
    names = {
        **{name: package[name] for name in ("mix", "bump", "tally")},
        **{f"random_{i}": lambda a, b, k, y, i=i: one_by_one(package, i, a, b, k, y) for i in range(4)},
        "fill": lambda value, y: y.fill(value),
        "copy": lambda x, y: np.copyto(y, x),
        "scale": lambda x, by, y: np.copyto(y, x * by),
        "sum": lambda x, axis, y: np.copyto(y, x.sum(axis)),
        "reshape": lambda x, *shape: x.reshape(shape, copy=False),
        "transpose": np.swapaxes,
        "expand": lambda x, *shape: np.broadcast_to(x, shape),
        "a": a,
        "b": b,
        "k": k,
        "y": y,
        "n": b.shape[1],
        "t": np.full_like(b, -1),
        "u": np.full_like(b, -2),
        "z": np.zeros_like(b),
    }

    def take(steps):
        for step in steps:
            if isinstance(step, str):
                eval(step, names)
            elif "if" in step:
                take(step["steps"] * bool(eval(step["if"], names)))
            else:
                for value in range(eval(step["for"].partition("..")[2], names)):
                    names[step["for"][0]] = value
                    take(step["steps"])

    take(steps_of(number))


def cases(package, number, n, k):
    """Fresh tensors each time, and what must become of them."""
    generator = np.random.default_rng(number)
    while True:
        a, b = generator.integers(100, size=(2, 2 * n, n), dtype=np.int32)
        given = torch.tensor(a.T.copy()).T, torch.tensor(b)
        one_by_one(package, number, a, b, k, y := np.empty_like(b))
        yield given, (b.tolist(), y.tolist())


@pytest.mark.parametrize("number", range(COUNT))
def test_call(package, device, number):
    for n, k in [(1, 0), (4, 2), (7, 5)]:
        # On a GPU, the later ones go through a kept graph, each with other addresses.
        calls = [case for case, _ in zip(cases(package, number, n, k), range(8 if device == "cuda" else 2))]
        results = [package[f"random_{number}"](a, b, k) for (a, b), _ in calls]
        for ((_, b), wanted), y in zip(calls, results):
            assert (b.tolist(), y.tolist()) == wanted


def test_all_in_one_graph(package, device):
    calls = [next(cases(package, number, 5, 5)) for number in range(COUNT)]
    with cw.Graph() as graph:
        results = [package[f"random_{number}"](a, b, 5) for number, ((a, b), _) in enumerate(calls)]
    graph()
    assert [(b.tolist(), y.tolist()) for ((_, b), _), y in zip(calls, results)] == [wanted for _, wanted in calls]
