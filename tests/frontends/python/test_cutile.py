import json

import crosswarp as cw
import cuda.tile as ct
import numpy as np
import pytest
import torch
from support.built import Built, kernel, project
from support.projects import build, build_error, crosswarp

SOURCE = """\
import cuda.tile as ct


@ct.kernel
def scale(x, y, factor, offset, TILE: ct.Constant[int]):
    tile = ct.load(x, (ct.bid(0),), (TILE,))
    ct.store(y, (ct.bid(0),), tile * factor + offset)


@ct.kernel
def wide(x: ct.IndexedWithInt64, count: ct.ScalarInt64):
    ct.store(x, (0,), ct.full((4,), count, ct.int64))


@ct.kernel
def uneven(x):
    ct.store(x, (0,), ct.zeros((3,), ct.float32))
"""
SIGNATURE = "scale(x: f32[n] strided, y: out f32[n], factor: f32)"
CALL = "scale(x, y, factor, n)"
LAUNCH = "partition = { y = ['TILE'] }\nconstants = { TILE = 64 }"


def files(*kernels, targets=("sm_80",)):
    return {**project(*kernels, targets=targets), "k.py": SOURCE}


def scale(signature=SIGNATURE, call=CALL, more=""):
    return kernel("k.py", signature, call, more, LAUNCH)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    wide = kernel("k.py", "wide(x: out i64[4])", "wide(x, 5)", launch="grid = 1")
    return build(tmp_path_factory.mktemp("cutile"), files(scale(), wide, targets=("sm_80", "sm_90")))


@pytest.fixture(scope="module")
def built(package):
    return Built(package)


def test_ships_only_cubins_and_inspect_says_so(package, built):
    assert built.images("scale") == [("cubin", "sm_80"), ("cubin", "sm_90a")]
    printed = crosswarp("inspect", package).stdout
    assert "cubin only" in printed
    assert "inputs: not proved: it has no PTX" in printed
    assert ": PTX" not in printed.partition("\nimages")[2]


def test_array_is_its_address_shape_and_strides(built):
    assert built.fields("scale") == [
        *[(0, "u64", "x"), (8, "i32", "x.shape[0]"), (12, "i32", "x.stride[0]")],
        *[(16, "u64", "y"), (24, "i32", "y.shape[0]"), (28, "i32", "y.stride[0]")],
        *[(32, "f32", "factor"), (36, "i32", "n")],
    ]
    assert [dtype for _, dtype, _ in built.fields("wide")] == ["u64", "i64", "i64", "i64"]


def test_refuses_a_negative_stride(package):
    with pytest.raises(cw.ContractError, match=r"x\.stride\[0\] >= 0"):
        cw.load(package).scale(np.zeros(8, np.float32)[::-1], 2.0)


def test_same_bytes_from_any_folder(tmp_path):
    first, second = (build(tmp_path / name, files(scale())) for name in ("a", "é b"))
    assert first.read_bytes() == second.read_bytes()


def test_tells_cutile_only_what_the_contract_enforces(tmp_path):
    spy = """
import json, pathlib
from cuda.tile import compilation
export, told = compilation.export_kernel, []
def spy(kernel, signatures, *arguments, **keywords):
    arrays = signatures[0].parameters[:2]
    told.append([[a.base_addr_divisible_by, a.shape_divisible_by, a.stride_constant, a.alias_groups] for a in arrays])
    pathlib.Path("told").write_text(json.dumps(told))
    return export(kernel, signatures, *arguments, **keywords)
compilation.export_kernel = spy
"""
    signature = "aligned(x: f32[n] align 16, y: out f32[n], factor: f32)"
    aligned = scale(signature, more="requires = ['n % 4 == 0']\ninplace = [['x', 'y']]")
    build(tmp_path, {**files(scale(), aligned), "k.py": SOURCE + spy}, {"CROSSWARP_HOME": str(tmp_path / "home")})
    assert json.loads((tmp_path / "told").read_text()) == [
        [[1, [1], [None], []], [1, [1], [1], []]],
        [[16, [4], [1], ["shared"]], [1, [4], [1], ["shared"]]],
    ]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            scale(call="scale(y, x, factor, n)"),
            ["x is `in`, but scale writes its parameter y", "k.py:7: it is written"],
        ),
        (scale(call="scale(x, y, factor, n, n)"), ["`n` is known only at launch, but parameter TILE of scale"]),
        (scale(SIGNATURE.replace("f32[n] strided", "f32[..., n]")), ["x has `...`, but a cuTile array has a fixed"]),
        (scale(more="block = 7"), ["`block` is [7, 1, 1], but scale was compiled for exactly"]),
        (scale(more="options = { num_warps = 4 }"), ["cuTile has no option 'num_warps'; it takes num_ctas, occupancy"]),
        (scale(more="targets = ['sm_75']"), ["cuTile needs sm_80 or later"]),
        (
            kernel("k.py", "uneven(x: out f32[3])", launch="grid = 1"),
            ["k.py:17: uneven: cuTile failed", "power of two"],
        ),
    ],
    ids=["written input", "late constant", "batch", "block", "option", "old target", "compiler"],
)
def test_mistake_is_a_build_error(tmp_path, table, expected):
    error = build_error(tmp_path, files(table))
    for part in expected:
        assert part in error


def test_says_how_to_get_tileiras(tmp_path):
    hidden = "import shutil, cuda.tile._compile as c; shutil.which = c._find_file = lambda *_, **__: None"
    error = build_error(tmp_path, {**files(scale()), "k.py": SOURCE + hidden})
    assert "tileiras, was not found" in error
    assert "crosswarp[cutile]" in error


def test_compile_takes_a_live_kernel(tmp_path):
    @ct.function
    def doubled(tile):
        return tile + tile

    @ct.kernel(occupancy=ct.ByTarget(sm_90=2))
    def double(x, y, TILE: ct.Constant[int]):
        ct.store(y, (ct.bid(0),), doubled(ct.load(x, (ct.bid(0),), (TILE,))))

    compiled = cw.compile(
        double, signature="double(x: f32[n], y: out f32[n])", constants={"TILE": 64}, partition={"y": ["TILE"]}
    )
    cw.save(tmp_path / "double.cwk", compiled)
    targets = ["100a", "103a", "110a", "120a", "121a", "80", "90a"]
    assert Built(tmp_path / "double.cwk").images("double") == [("cubin", f"sm_{it}") for it in targets]
    if torch.cuda.is_available():
        x = torch.randn(100, device="cuda")
        assert torch.equal(compiled(x), 2 * x)


MORE = """

def or_zero(pair):
    array = pair[1]
    return 0.0 if array is None else ct.load(array, (0,), (4,))


@ct.kernel
def biased(x, bias, y):
    ct.store(y, (0,), ct.load(x, (0,), (4,)) + or_zero((bias, x)) + or_zero((x, bias)))


@ct.kernel
def evaluated(x, bias, y):
    ct.store(y, (0,), ct.load(x if ct.static_eval(bias is None) else bias, (0,), (4,)))


@ct.kernel
def padded(x, bias, y):
    ct.store(y, (0,), or_zero((bias, x)) + ct.load(bias, (0,), (4,), padding_mode=ct.PaddingMode.ZERO))


@ct.kernel
def sized(y, TILE: ct.Constant[int] = 16):
    ct.static_assert(TILE == 64)
    ct.store(y, (ct.bid(0),), ct.zeros((TILE,), ct.float32))


class OnDevice:
    __cuda_array_interface__ = {"version": 3, "shape": (4,), "typestr": "<f4", "data": (0x7F1234560000, False)}


TABLE = OnDevice()


@ct.kernel
def captured(y):
    ct.store(y, (0,), ct.load(TABLE, (0,), (4,)))
"""
BIASED = "biased(x: f32[4], bias: f32[4]? = None, y: out f32[4])"


def one_block(signature, entry=None, more=""):
    return kernel("k.py", signature, entry, more, "grid = 1")


def test_overloads_a_let_and_a_float_expression_reach_the_code(tmp_path):
    tables = [
        one_block(BIASED, more='requires = ["present(bias)"]'),
        one_block(BIASED, "biased(x, null, y)"),
        one_block(BIASED.replace("biased", "padded")),
        one_block("sized(y: out f32[64])", more='let = { TILE = "8 * 8" }'),
        scale("scale(x: f32[n], y: out f32[n])", "scale(x, y, 1.0 / n, n)"),
    ]
    built = Built(build(tmp_path, {**files(*tables), "k.py": SOURCE + MORE}))
    assert len(built.variants("biased")) == 2
    assert built.fields("scale")[-2][1:] == ("f32", "1.0 / n")


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (one_block(BIASED), "bias may be absent, but `is None` in biased"),
        (one_block(BIASED.replace("biased", "evaluated")), "requires present(bias)"),
        (one_block("sized(y: out f32[TILE])"), "TILE is known only at launch"),
        (one_block("captured(y: out f32[4])"), "OnDevice"),
        (one_block("sized(y: out f32[64])", "sized(scratch(256), 64)"), "is not a number or a tensor"),
    ],
    ids=["is None", "static_eval", "default", "captured", "scratch"],
)
def test_what_would_be_dropped_is_refused(tmp_path, table, words):
    assert words in build_error(tmp_path, {**files(table), "k.py": SOURCE + MORE})
