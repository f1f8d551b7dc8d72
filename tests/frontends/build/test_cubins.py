"""What ptxas is told, what it says, and what a package ships of its code."""

import re
import subprocess

import crosswarp as cw
import numpy as np
import pytest
from support.built import Built
from support.projects import PACKAGE_TABLE, build, build_error, crosswarp, write_project

SOURCE = """__device__ __noinline__ float secret_helper(float v) { return v * 7; }
__device__ float secret_table[2] = {1, 2};
__global__ void secret(float* y) { *y = secret_helper(secret_table[threadIdx.x]); }
__constant__ float filled; __global__ void other(float* y) { *y = 2; }
__global__ void hungry(float* y) {
  __shared__ float tile[64];
  float v[48];
  for (int i = 0; i < 48; ++i) v[i] = static_cast<volatile float*>(y)[i];
  tile[threadIdx.x] = v[0];
  __syncthreads();
  for (int i = 0; i < 48; ++i) static_cast<volatile float*>(y)[i] = v[47 - i] + tile[0];
}
"""


def table(name, keys=""):
    return f'[[kernel]]\nsource = "k.cu"\nsignature = "{name}(y: inout f32[48])"\nblock = 1\ngrid = 1\n{keys}\n'


def files(*tables, head=PACKAGE_TABLE):
    return {"k.cu": SOURCE, "crosswarp.toml": head + "".join(tables)}


def images_of(path, pattern):
    assert crosswarp("unpack", path, "-o", path.with_suffix("")).returncode == 0
    return sorted(path.with_suffix("").glob(pattern))


@pytest.mark.parametrize(
    "options",
    ['ptxas = ["--maxrregcount=32"]', 'flags = ["-maxrregcount", "32"]', 'flags = ["-Xptxas=-v,-maxrregcount=32"]'],
)
def test_a_register_limit_holds_and_its_spill_is_noted(tmp_path, options):
    write_project(tmp_path, files(table("hungry", f"options = {{ {options} }}"), table("other")))
    built = crosswarp("build", tmp_path, "-o", tmp_path / "k.cwk")
    assert re.search(r"note: hungry: its code for sm_80 has 32 registers, and spills \d+ bytes", built.stderr)
    shown = crosswarp("inspect", tmp_path / "k.cwk").stdout
    assert re.search(r"sm_80: 32 registers, \d+ bytes spilled, \d+ bytes of stack, 256 bytes of shared memory", shown)
    assert re.search(r"sm_80: \d+ registers, no spills, 0 bytes of shared memory", shown)


@pytest.mark.parametrize(
    ("option", "message"),
    [("--output-file=x", "may not be given --output-file=x"), ("a b", "is no option of ptxas"), ("--nope", "nope")],
)
def test_refuses_options_that_ptxas_must_not_get(tmp_path, option, message):
    assert message in build_error(tmp_path, files(table("other", f'options = {{ ptxas = "{option}" }}')))


def test_ships_nothing_that_no_contract_reaches(tmp_path):
    filling = table("other", 'entry = "other(y)"\nglobals = { filled = "by" }').replace("48])", "48], by: f32 = 0.0)")
    path = build(tmp_path, files(filling))
    shipped = Built(path).contents()
    assert b"other" in shipped and b"secret" not in shipped and b"hungry" not in shipped
    y = np.zeros(48, np.float32)
    cw.load(path).other(y)
    assert y[0] == 2


def test_cubins_ship_alone_even_beside_a_kernel_that_has_ptx(tmp_path):
    path = build(tmp_path, files(table("secret", "ptx = false"), table("other")))
    [ptx] = images_of(path, "*.ptx")
    assert "secret" not in ptx.read_text()
    assert sum(it.read_bytes().count(b"st.global") for it in ptx.parent.iterdir()) == 1
    with pytest.raises(cw.Error, match="has only a cubin"):
        cw.load(path).secret(np.zeros(48, np.float32))


@pytest.mark.parametrize("target", ["sm_80", "sm_100"])
def test_a_cubin_has_source_lines_for_profilers(tmp_path, target):
    head = PACKAGE_TABLE.replace("sm_80", target) + "ptx = false\n"
    path = build(tmp_path, files(table("hungry"), head=head))
    [cubin] = images_of(path, f"*.{target}.*")
    listing = subprocess.run(
        ["nvdisasm", "--print-line-info", cubin], capture_output=True, text=True, check=True
    ).stdout
    assert re.search(r'File "k.cu", line 10\n(.*\n)?.*BAR', listing)
    shipped = b"".join(it.read_bytes() for it in cubin.parent.iterdir())
    assert str(tmp_path).encode() not in shipped and b".entry" not in shipped
