import sys

import crosswarp as cw
import pytest
import torch
from support.built import Built, counting, kernel, project
from support.projects import build, build_error

SOURCE = """\
import triton
import triton.language as tl

from .helpers import at, doubled


@triton.autotune([triton.Config({"BLOCK": 64})], key=["n"])
@triton.heuristics({"EVEN": lambda arguments: False})
@triton.jit
def copy(x, y, n, BLOCK: tl.constexpr, EVEN: tl.constexpr = False):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(at(x, i), i < n)
    tl.store(at(y, i), values if EVEN else doubled(values), i < n)


@triton.jit
def mixed(y, bias, flag, small, wide: tl.int64, count, KIND: tl.constexpr, T: tl.constexpr, SCALE: tl.constexpr):
    tl.static_assert(KIND == "sum" and T == tl.float16 and SCALE == 0.5 and bias is None)
    tl.store(y, (small + wide + count).to(T), flag)


@triton.jit
def total(x, y):
    tl.store(y, tl.sum(tl.load(x + tl.arange(0, 1024))))


@triton.jit
def either(x, y, n):
    if n > 1:
        pointer = x
    else:
        pointer = y
    tl.store(y, tl.load(pointer))
"""
HELPERS = "import triton\n\n\n@triton.jit\ndef doubled(x):\n    return x * 2\n"
HELPERS += "\n\n@triton.jit\ndef at(pointer, i):\n    return pointer + i\n"
FILES = {"ops/__init__.py": "", "ops/copy.py": SOURCE, "ops/helpers.py": HELPERS}


def triton(signature, entry=None, more="", source="ops/copy.py"):
    return kernel(source, signature, entry, more, launch="grid = 1")


BLOCK = "constants = { BLOCK = [1024] }\n"
PROJECT = FILES | project(
    triton("plain(x: f32[..., n], y: out f32[..., n])", "copy(x, y, n)", BLOCK + "options = { num_warps = 8 }"),
    triton("hinted(x: f32[n] align 16, y: out f32[n] align 16)", "copy(x, y, n, 1024)", 'requires = ["n % 16 == 0"]'),
    triton(
        "mixed(y: out T[n], flag: bool, small: i8)",
        "mixed(y, null, flag, small, n, n, SCALE=0.5)",
        'types = { T = ["f16"] }\nconstants = { KIND = ["sum"] }',
    ),
    triton("same(x: f32[n], y: out f32[n])", "copy(x, y, n, 64)", "constants = { EVEN = [true] }"),
    triton("total(x: f32[1024], y: out f32[])", more='targets = ["sm_80", "sm_90"]'),
    triton("either(x: f32[n], y: inout f32[n])", "either(x, y, n)"),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triton")
    python, _ = counting(folder, sys.executable)
    build(folder, PROJECT, {"CROSSWARP_PYTHON": python, "PYTHONDONTWRITEBYTECODE": ""})
    return folder


@pytest.fixture(scope="module")
def built(folder):
    return Built(folder / "built.cwk")


def test_python_runs_once_and_leaves_nothing_behind(folder):
    assert (folder / "runs").read_text() == "run\n"
    assert not list(folder.rglob("__pycache__"))


def test_constexprs_are_dropped_and_scratch_pointers_stay_zero(built):
    assert built.fields("plain") == [(0, "u64", "x"), (8, "u64", "y"), (16, "i32", "n")]
    assert len(built.variant("plain")["entry_parameters"]) == 5


def test_scalars_take_their_own_type_or_the_annotation(built):
    assert [field[1] for field in built.fields("mixed")] == ["u64", "bool", "i8", "i64", "i32"]


def test_constexprs_of_every_kind_reach_the_code(folder, device):
    package, x = cw.load(folder / "built.cwk"), torch.randn(50)
    assert torch.equal(package.same(x), x)
    assert torch.equal(package.plain(x), 2 * x)
    assert package.mixed(True, -3, y=torch.zeros(5).half())[0] == 7


def test_num_warps_fixes_the_block(built):
    assert ".reqntid 256" in built.ptx("plain")


def test_only_what_the_contract_enforces_is_hinted(built):
    assert "ld.global.v4" in built.ptx("hinted")
    assert "ld.global.v" not in built.ptx("plain")


def test_shared_bytes_and_cubins_are_tritons(built):
    variant = built.variant("total")
    assert variant["program"][variant["shared"]]["value"] == 16
    assert built.images("total") == [("cubin", "sm_80"), ("cubin", "sm_90a"), ("ptx", "sm_80"), ("ptx", "sm_90a")]


def test_input_pointer_may_be_mixed_with_an_output_pointer(built):
    assert built.variant("either")["entry"] == "either"


def test_bytes_do_not_depend_on_the_folder_or_the_line_ends(folder, tmp_path):
    files = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in PROJECT.items()}
    assert build(tmp_path / "zoé's $HOME", files).read_bytes() == (folder / "built.cwk").read_bytes()


TYPED = """\
import triton
import triton.language as tl


@triton.jit
def typed(x: tl.pointer_type(tl.float32), y: tl.const, count: tl.int32, BLOCK: tl.constexpr):
    tl.store(x, tl.load(y) + count)
"""
XY = "k(x: inout f32[n], y: f32[n])"


@pytest.mark.parametrize(
    ("signature", "entry", "more", "words"),
    [
        (XY, "typed(x, y, n)", "", ["nothing is passed for parameter BLOCK"]),
        (XY, "typed(x, y, n, 4, 5)", "", ["takes 4", "`5`"]),
        (XY, "typed(x, y, size=n)", "", ["no parameter named size"]),
        (XY, "typed(x, y, y, 4)", "", ["`y` is a tensor", "count"]),
        ("k(x: inout f32[n], y: f32[n], m: i64)", "typed(x, y, m, 4)", "", ["m is i64", "count"]),
        ("k(x: inout f16[n], y: f32[n])", "typed(x, y, n, 4)", "", ["f16", "x (*fp32)"]),
        ("k(x: inout f32[n], y: out f32[n])", "typed(x, y, n, 4)", "", ["y is `out`", "read-only"]),
        ("k(x: f32[n], y: f32[n])", "typed(x, y, n, 4)", "", ["x is `in`", "k.py:7"]),
        (XY, "typed(x, y, {n, n}, 4)", "", ["`{n, n}` is a tuple, but count is i32"]),
        (XY, "typed(x, tensormap(y, box=[n]), n, 4)", "", ["box", "known only at launch"]),
        (XY, "typed(x, tensormap(y, box=[24]), n, 4)", "", ["[24]", "powers of two"]),
        (XY, "typo(x)", "", ["crosswarp.toml:8:10", "no function named typo", "its kernels are typed"]),
        (XY, "typed(x, y, n, 4)", "options = { num_warps = 3 }", ["num_warps is 3", "power of two"]),
        (XY, "typed(x, y, n, 4)", "options = { fastmath = true }", ["Triton has no option 'fastmath'"]),
    ],
)
def test_disagreement_names_the_parameter(tmp_path, signature, entry, more, words):
    error = build_error(tmp_path, {**project(triton(signature, entry, more, "k.py")), "k.py": TYPED})
    assert all(word in error for word in words), error


ANOTHER_LAYOUT = """
def compile_with_another_parameter(*arguments, compile=triton.compile):
    compiled = compile(*arguments)
    compiled.asm["ptx"] = compiled.asm["ptx"].replace(".entry typed(", ".entry typed(.param .u32 another,")
    return compiled


triton.compile = compile_with_another_parameter
triton.__version__ = "99.1"
"""


def test_version_with_another_layout_is_refused_by_name(tmp_path):
    files = project(triton(XY, "typed(x, y, n, 4)", source="k.py")) | {"k.py": TYPED + ANOTHER_LAYOUT}
    error = build_error(tmp_path, files)
    assert "Triton 99.1 is not supported" in error
    assert "[4, 8, 8, 4, 8, 8] bytes, where [8, 8, 4, 8, 8] were expected" in error


def test_compile_error_points_into_the_called_function(tmp_path, compiler):
    files = FILES | project(triton("copy(x: f32[n], y: out f32[n])", "copy(x, y, n, 64)"))
    error = build_error(tmp_path, files | {"ops/helpers.py": HELPERS.replace("x * 2", "x * two")}, compiler)
    assert "ops/helpers.py:6: copy:" in error
    assert "two is not defined" in error
    assert "Traceback" not in error
