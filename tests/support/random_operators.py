"""Seeded random operators. Their steps are Python too, so a test can run them one by one.

As a program, it writes their project in a folder.
"""

import json
import random
import shutil
import sys
from pathlib import Path

COUNT = 40
KERNELS = {
    "mix(a: i32[m, n] strided, b: i32[m, n] strided, k: i32, y: out i32[m, n] strided)": (
        "mix({a, a.stride[0], a.stride[1]}, {b, b.stride[0], b.stride[1]}, k, {y, y.stride[0], y.stride[1]})"
    ),
    "bump(x: inout i32[m, n] strided, k: i32)": "bump({x, x.stride[0], x.stride[1]}, k)",
    "tally(x: i32[m, n] strided, totals: out i32[n] zeroed)": "tally(x, x.stride[0], x.stride[1], totals)",
}
# Each gives n by n elements of a tensor.
SQUARES = ["{}[:n]", "{}[n:]", "{}[::2]", "{}[::-2]", "{}[1:n + 1, ::-1]", "transpose({}[1::2], 0, 1)"]
CONTIGUOUS = ["reshape({}, 2, n, n)[1]", "reshape({}, n, -1)[:, n:]", "reshape({}, n, n, 2)[..., 0]"]


class Writer:
    def __init__(self, number):
        self.random = random.Random(number)
        self.number = number
        self.ready = ["a", "b", "z"]

    def square(self, name, reads=False):
        views = SQUARES + CONTIGUOUS * (name != "a") + ["expand({}[-1], n, n)"] * reads
        return self.random.choice(views).format(name)

    def call(self, counters, is_certain):
        pick = self.random.choice
        target = pick(["b", "y", "z", "t", "u"] if is_certain else [it for it in self.ready if it != "a"])
        others = [it for it in self.ready if it != target]
        x, other, y = self.square(pick(others), True), self.square(pick(others), True), self.square(target)
        k = pick(["k", "7", "k ^ n", "k >> 1 | 4", "n if k > 2 else 9", *(f"1 << {it}" for it in counters)])
        whole = [f"fill({k}, y={target})", f"copy({pick(others)}[::-1], y={target})"]
        if self.number >= 4 and len(others) > 1 and (inout := [it for it in others[1:] if it != "a"]):
            whole.append(f"random_{self.random.randrange(4)}(a, {pick(inout)}, {k}, y={target})")
        if target not in self.ready:
            self.ready.append(target)
            return pick(whole)
        calls = [f"mix({x}, {other}, {k}, y={y})", f"bump({y}, {k})", f"scale({x}, 1, y={y})", f"copy({x}, y={y})"]
        calls += [f"tally({x}, totals={target}[1])", f"sum({x}, {pick([0, -1])}, y={target}[:n, 0])"]
        return pick(2 * calls + whole)

    def steps(self, count, counters=(), depth=0):
        steps = []
        for _ in range(count):
            kind = self.random.random() if depth < 2 else 1
            if kind < 0.12:
                condition = self.random.choice(["k > 2", "n & 1", *(f"{it} == 1" for it in counters)])
                steps.append({"if": condition, "steps": self.steps(2, counters, depth + 1)})
            elif kind < 0.24:
                counter = "ij"[len(counters)]
                steps.append({"for": f"{counter} in 0..k % 3", "steps": self.steps(2, (*counters, counter), depth + 1)})
            else:
                steps.append(self.call(counters, depth == 0))
        return steps


def steps_of(number):
    writer = Writer(number)
    steps = writer.steps(3 if number < 4 else writer.random.randrange(2, 14))
    last = writer.square(writer.random.choice([it for it in writer.ready if it != "y"]))
    return [*steps, *["copy(b, y=y)"] * ("y" not in writer.ready), f"mix({last}, b[n:], k, y=y[:n])"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return "[" + ", ".join(map(toml, value)) + "]" if isinstance(value, list) else json.dumps(value)


def write_project(folder):
    text = '[package]\nname = "random"\nversion = "1.0.0"\n'
    for signature, entry in KERNELS.items():
        text += (
            f'[[kernel]]\nsource = "steps.cu"\nsignature = "{signature}"\nentry = "{entry}"\nblock = "n"\ngrid = "m"\n'
        )
    for number in range(COUNT):
        text += f"""[[operator]]
signature = "random_{number}(a: i32[rows, n] strided, b: inout i32[rows, n], k: i32, y: out i32[rows, n])"
requires = ["rows == 2 * n", "n > 0", "n <= 64", "k >= 0"]
temporaries = ["t: i32[rows, n]", "u: i32[rows, n]", "z: i32[rows, n] zeroed"]
steps = {toml(steps_of(number))}
"""
    folder.mkdir(exist_ok=True)
    (folder / "crosswarp.toml").write_text(text)
    shutil.copy(Path(__file__).parents[1] / "conformance/operators/steps.cu", folder)


if __name__ == "__main__":
    write_project(Path(sys.argv[1]))
