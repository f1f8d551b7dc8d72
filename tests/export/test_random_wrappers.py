"""On any call, the operator of a random wrapper agrees with that wrapper or refuses."""

import os
from random import Random

import crosswarp as cw
import crosswarp.torch
import pytest
import torch
from support.wrappers import assert_agree, interpreted, outcome, random_tensor

# Each takes a matrix `t` to another. `x` is the first argument, and `n` and `s` are scalars.
STEPS = [
    "t = launch(t)",
    "t = launch(t, scale=s * t.shape[1] ** -0.5)",
    "t = launch(t, t.new_zeros(t.shape[1], t.shape[0]).T, float(n))",
    "launch(t, t)",
    "launch(t[:, :1], t[:, :1], s)",
    "t = t.t()",
    "t = t.contiguous()",
    "t = t.clone()",
    "t = t.reshape(-1, 2) if t.numel() % 2 == 0 else t.reshape(1, -1)",
    "t = t.reshape(t.shape[1], t.shape[0])",
    "t = t[1:]",
    "t = t[:, ::2]",
    "t = t[:n, -n:]",
    "t = t[None, -1]",
    "t = t.chunk(2, 1)[1]",
    "t = t.double() if t.shape[0] > n else t.half().float()",
    "t = t.sum(0, keepdim=True).expand(2, -1).contiguous()",
    "t = t.mean(1)[:, None]",
    "t = t * s",
    "t = t / max(t.shape[0] // 2, 1)",
    "t = torch.cat([t, t[:, :1]], 1)",
    "t[0] = n",
    "t.mul_(0.5)",
    "t = t if t.is_contiguous() else launch(t)",
    "t = t if t.stride(0) >= t.stride(1) else t.t()",
    "t = launch(t) if t.shape[0] == x.shape[0] else t * 3",
    "t = launch(t, scale=float(triton.next_power_of_2(t.shape[1] - n % 2)))",
    "t = t * math.ceil(t.shape[1] / 3) if s > 1 else t * ((-t.shape[0]) // 2)",
]


def random_calls(random):
    """An example, and then calls that are more or less like it."""

    def matrix(shape, layout):
        return random_tensor(Random(layout), shape, torch.float32, is_plain=layout < 0.5)

    shape, layout = [random.choice([4, 6, 7, 40]) for _ in range(2)], random.random()
    scalars = [random.choice([1, 2, 3, 5]), random.choice([0.5, 1.5])]
    yield [matrix(shape, layout), *scalars]
    for _ in range(60):
        sizes = [random.choice([size, size, size + 2, size + 4, 0, 1, 2, 3, 33]) for size in shape]
        others = [random.choice([-1, 0, 1, 2, 3, 5, 50]), random.choice([-1.0, 0.5, 1.5])]
        yield [matrix(sizes, random.choice([layout, layout, random.random()])), *random.choice([scalars, others])]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CROSSWARP_EXPORT_SEEDS", "2"))))
def test_agrees_or_refuses(library, tmp_path, device, seed):
    random = Random(seed)
    bodies = ["\n    ".join(random.choices(STEPS, k=5)) for _ in range(6)]
    module = library(
        "".join(f"def f{i}(x, n, s):\n    t = x\n    {body}\n    return t\n" for i, body in enumerate(bodies))
    )
    calls, found = [], []
    for name in (f"f{i}" for i in range(len(bodies))):
        example, *others = random_calls(random)
        try:
            package = crosswarp.torch.export(
                getattr(module, name), [(example[0].on("cpu"), *example[1:])], tmp_path / "out"
            )
        except cw.BuildError as error:
            assert "crosswarp.failed.toml" not in str(error)
            continue
        for arguments in [example, *others]:
            try:
                found.append(outcome(package[name], arguments, device, trains=0))
                calls.append((name, arguments, 0))
            except cw.ContractError:
                assert arguments is not example
    assert len(calls) > 20
    assert_agree(calls, found, interpreted(tmp_path, module.__name__, calls))
