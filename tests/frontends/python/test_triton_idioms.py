"""Triton as libraries write it: tuples, strings, packages without __init__.py, Gluon, and autotuning."""

import json

import crosswarp as cw
import numpy as np
import pytest
from support.projects import PACKAGE_TABLE, build, build_error, crosswarp, write_project

HEAD = "import triton\nimport triton.language as tl\n"
SOURCE = f"""{HEAD}
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

@triton.jit
def negated(v):
    return -v

@triton.jit
def tuples(tensors, strides, SHAPE: tl.constexpr):
    i = tl.arange(0, SHAPE[0])
    tl.store(tensors[1] + i, tl.load(tensors[0] + i * strides[0][0]) * strides[1] + SHAPE[1])

@triton.jit
def modes(x, y, MODE: tl.constexpr, APPLY: tl.constexpr, LIMIT: tl.constexpr, WIDTH: tl.constexpr):
    i = tl.arange(0, WIDTH)
    v = APPLY(tl.maximum(tl.load(x + i), LIMIT))
    tl.store(y + i, v * 2 if MODE == "two, please" else v)

LAYOUT = gl.BlockedLayout([1], [32], [2], [0])

@gluon.jit
def glued(x, y, n: gl.constexpr, BLOCK: gl.constexpr, layout: gl.constexpr):
    i = gl.program_id(0) * BLOCK + gl.arange(0, BLOCK, layout)
    gl.store(y + i, gl.load(x + i, i < n) + 1, i < n)

def prune(configs, named, **more):
    return [it for it in configs if it.kwargs["BLOCK"] <= max(named["n"], 16)]

@triton.autotune(
    [triton.Config({{"BLOCK": block}}, num_warps=warps) for block, warps in [(64, 2), (24, 1), (16, 1), (16, 2)]],
    key=["n"], prune_configs_by={{"early_config_prune": prune}},
)
@triton.jit
def tuned(y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, BLOCK, i < n)
"""
TABLES = """
[common.k]
source = "k.py"
grid = 1

[[kernel]]
use = "k"
signature = "tuples(x: f32[4] strided, by: f32, y: out f32[4])"
entry = "tuples({x, y}, {{x.stride[0]}, by}, {y.size, 10})"

[[kernel]]
use = "k"
signature = "modes(x: f32[n], y: out f32[n])"
entry = "modes(x, y, 'two, please', ::negated, -inf, n)"
requires = ["n == 4"]
options = { num_warps = "n // 2", enable_fp_fusion = "n < 4" }

[[kernel]]
use = "k"
signature = "glued(x: f32[n], y: out f32[n])"
entry = "glued(x, y, n, 64, ::LAYOUT)"
options = { num_warps = 2 }
grid = "cdiv(n, 64)"
"""
TUNED = """
[[kernel]]
source = "k.py"
signature = "tuned(y: out i32[n])"
entry = "tuned(y, n)"
"""
X = np.float32([1, 2, 3, 4])


def files(tables):
    return {"k.py": SOURCE, "crosswarp.toml": PACKAGE_TABLE + tables}


def variants_of(path, kernel=0):
    return json.loads(crosswarp("inspect", path, "--json").stdout)["kernels"][kernel]["variants"]


@pytest.fixture(scope="module")
def package(tmp_path_factory, compiler):
    return cw.load(build(tmp_path_factory.mktemp("idioms"), files(TABLES), env=compiler))


def test_tuples_hold_tensors_numbers_constants_and_tuples(package):
    assert package.tuples(np.arange(8, dtype=np.float32)[::2], 0.5).tolist() == [10, 11, 12, 13]


def test_strings_infinities_fixed_sizes_and_the_sources_objects_are_constexprs(package):
    assert package.modes(X).tolist() == [-2, -4, -6, -8]


def test_gluon_builds_as_triton_does(package):
    x = np.arange(100, dtype=np.float32)
    assert package.glued(x).tolist() == (x + 1).tolist()


def test_an_option_that_only_a_launch_knows_is_refused(tmp_path):
    error = build_error(tmp_path, files(TABLES.replace('requires = ["n == 4"]', "")))
    assert "modes: option num_warps is `n // 2`, which is known only at launch" in error


def test_configs_become_variants_and_pruning_their_conditions(tmp_path):
    write_project(tmp_path, files(TUNED + 'grid = "cdiv(n, BLOCK)"'))
    built = crosswarp("build", tmp_path, "-o", path := tmp_path / "k.cwk")
    assert "note: the config BLOCK=24, num_warps=1, num_stages=3 is left out: k.py:" in built.stderr
    labels = [it["label"].removesuffix(", num_stages=3") for it in variants_of(path)]
    assert labels == ["BLOCK=64, num_warps=2", "BLOCK=16, num_warps=1", "BLOCK=16, num_warps=2"]
    assert [set(cw.load(path).tuned(y=np.empty(n, np.int32))) for n in (100, 40)] == [{64}, {16}]


@pytest.mark.parametrize(
    ("keys", "count"),
    [("constants = { BLOCK = 16 }", 2), ("constants = { BLOCK = 16 }\noptions = { num_warps = 2 }", 1)],
)
def test_what_the_contract_sets_narrows_the_configs(tmp_path, keys, count):
    assert len(variants_of(build(tmp_path, files(f'{TUNED}grid = "cdiv(n, 16)"\n{keys}')))) == count


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (TUNED + 'grid = "cdiv(n, 64)"', "the grid divides by 64, but @triton.autotune chooses BLOCK"),
        (
            TUNED.replace("n)", "n, 8)") + 'grid = "cdiv(n, BLOCK)"',
            "the config sets BLOCK to 64, but `entry` passes `8`",
        ),
    ],
)
def test_refuses_a_grid_that_would_suit_only_some_configs(tmp_path, tables, message):
    assert message in build_error(tmp_path, files(tables))


def test_a_config_leaves_what_it_does_not_set_at_its_default(tmp_path):
    decorator = "@triton.autotune([triton.Config({'S': 2}), triton.Config({})], key=[])"
    source = f"{HEAD}{decorator}\n@triton.jit\ndef f(y, S: tl.constexpr = 1):\n    tl.store(y, S)\n"
    table = '[[kernel]]\nsource = "k.py"\nsignature = "f(y: out i32[])"\ngrid = 1'
    path = build(tmp_path, {"k.py": source, "crosswarp.toml": PACKAGE_TABLE + table})
    assert [it["label"][:3] for it in variants_of(path)] == ["S=2", "S=1"]


def test_a_mistyped_name_is_still_refused(tmp_path):
    assert "unknown name `BLOKC`" in build_error(tmp_path, files(TUNED + 'grid = "cdiv(n, BLOKC)"'))


@pytest.mark.parametrize(
    ("line", "inits"),
    [
        ("from library.common import twice", ["src/library/__init__.py"]),
        ("from ..common import twice", ["src/library/__init__.py"]),
        ("from library.common import twice", []),
        ("from .near import twice", []),
        ("from near import twice", ["src/library/__init__.py"]),
    ],
)
def test_a_folder_without_an_init_file_imports_as_python_would(tmp_path, line, inits):
    helper = HEAD + "@triton.jit\ndef twice(v):\n    return 2 * v\n"
    kernel = f"{HEAD}{line}\n@triton.jit\ndef f(x, y):\n    tl.store(y, twice(tl.load(x)))\n"
    table = '[[kernel]]\nsource = "src/library/extras/k.py"\nsignature = "f(x: f32[], y: out f32[])"\ngrid = 1'
    sources = {"src/library/common.py": helper, "src/library/extras/near.py": helper, "src/library/extras/k.py": kernel}
    path = build(tmp_path, {**sources, **dict.fromkeys(inits, ""), "crosswarp.toml": PACKAGE_TABLE + table})
    assert cw.load(path).f(np.array(2, np.float32)) == 4
