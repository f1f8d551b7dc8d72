"""Triton gives each element of a small tile to several threads, and widens a narrow atomic. Neither is a fault."""

import pytest
from support.built import kernel, project
from support.projects import build, crosswarp

FUNCTIONS = ["tanh", "sin", "erf", "log1p", "lgamma"]
SOURCE = """import triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def accumulate(x, total, n):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.atomic_add(total + i, tl.load(x + i, mask=i < n), mask=i < n)

@triton.jit
def shifted(x, n):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(x + i, tl.where(libdevice.tanh(tl.load(x + (i ^ 32))) > 0, 1.0, 2.0), mask=i < n)
""" + "".join(
    f"""
@triton.jit
def {name}(x, n):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(x + i, libdevice.{name}(tl.load(x + i, mask=i < n)), mask=i < n)
"""
    for name in FUNCTIONS
)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    def contract(name, parameters, passed, tile):
        return kernel("k.py", f"{name}({parameters})", f"{name}({passed}, n)", launch=f'grid = "cdiv(n, {tile})"')

    contracts = [contract(name, "x: inout f32[n]", "x", 64) for name in FUNCTIONS]
    contracts.append(contract("accumulate", "x: bf16[n], total: atomic bf16[n]", "x, total", 128))
    contracts.append(kernel("k.py", "shifted(x: inout f32[64])", "shifted(x, 64)", launch="grid = 1"))
    return build(tmp_path_factory.mktemp("triton"), {"k.py": SOURCE, **project(*contracts)})


@pytest.mark.parametrize("name", [*FUNCTIONS, "accumulate"])
def test_it_raises_no_alarm(package, name):
    result = crosswarp("check", package, name)
    assert result.returncode == 0, result.stdout


def test_a_value_that_is_stored_still_races(package):
    assert "data race on x[" in crosswarp("check", package, "shifted").stdout
