import importlib
import itertools
import sys

import crosswarp.torch
import pytest

HEAD = """
import math
import torch
import triton
import triton.language as tl

@triton.jit
def affine(x, y, rows, columns, x_row, x_column, y_row, y_column, scale, BLOCK: tl.constexpr):
    row, at = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    inside = (at < columns) & (row < rows)
    value = tl.load(x + row * x_row + at * x_column, inside).to(tl.float32)
    tl.store(y + row * y_row + at * y_column, value * scale + at + 0.25 * row, inside)

def launch(x, y=None, scale=2.0):
    y = torch.empty_like(x) if y is None else y
    rows, columns = x.shape
    affine[(rows, triton.cdiv(columns, 32))](x, y, rows, columns, *x.stride(), *y.stride(), scale, BLOCK=32)
    return y
"""
numbers = itertools.count()


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Makes a module of some text, after a kernel that takes any matrix."""
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/crosswarp.toml").write_text('[package]\nname = "t"\nversion = "1.0.0"\ntargets = ["sm_80"]\n')
    names = []

    def make(text):
        names.append(f"library{next(numbers)}")
        (tmp_path / f"{names[-1]}.py").write_text(HEAD + text)
        importlib.invalidate_caches()
        return importlib.import_module(names[-1])

    yield make
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture
def export(tmp_path):
    return lambda function, *examples, **more: crosswarp.torch.export(
        function, list(examples), tmp_path / "out", **more
    )
