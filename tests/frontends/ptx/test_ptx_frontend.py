from pathlib import Path

import pytest
from support.built import Built, kernel, project
from support.projects import build, build_error

HERE = Path(__file__).parent
SCALE = (HERE / "scale.ptx").read_text()
CONTRACT = (HERE / "crosswarp.toml").read_text()
SIGNATURE = "scale(x: inout f32[n], factor: f32)"
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
TABLE = ".global .f32 _ZN2ns1tE[4];"
READ_TABLE = "mov.u64 %r, _ZN2ns1tE; add.u64 %r, %r, 4; ld.global.f32 %f, [%r];"
MANGLED = HEADER + "".join(
    f".visible .entry {name}(.param .u64 p) {{ ret; }}\n"
    for name in ["_ZN2ns4fillEPf", "_Z4copyIfEvPT_", "_Z4copyIdEvPT_", "_Z5twicePf", "_Z5twicePd"]
)


def scale(ptx=SCALE, signature=SIGNATURE, entry="scale(x, factor, n)", more="", targets=("sm_80",)):
    return {**project(kernel("scale.ptx", signature, entry, more), targets=targets), "scale.ptx": ptx}


def using(declaration, body, parameters="", entry="scale()", more=""):
    ptx = f"{HEADER}{declaration}\n.entry scale({parameters}) {{ .reg .f32 %f; .reg .b64 %r; {body} ret; }}"
    return scale(ptx, "scale(x: f32[n], factor: f32)" if "factor" in entry else "scale(x: f32[n])", entry, more)


def test_byte_array_is_laid_out_as_c_would(tmp_path):
    files = using("", "", ".param .align 8 .b8 p[32]", "scale({true, {factor, x}, n})")
    expected = [(0, "bool", "true"), (8, "f32", "factor"), (16, "u64", "x"), (24, "i64", "n")]
    assert Built(build(tmp_path, files)).fields("scale") == expected


def test_variable_is_filled_by_its_cpp_name(tmp_path):
    built = Built(build(tmp_path, using(TABLE, READ_TABLE, more='globals = { "ns::t" = "x" }')))
    assert built.variant("scale")["globals"] == [{"symbol": "_ZN2ns1tE", "size": 16, "parameter": 0}]


def test_variable_that_has_an_initialiser_needs_no_filling(tmp_path):
    assert Built(build(tmp_path, using(TABLE.replace(";", " = {1.0};"), READ_TABLE))).variant("scale")["globals"] == []


def test_variable_that_another_entry_writes_needs_no_filling_if_that_is_packaged(tmp_path):
    writer = ".entry other() { .reg .b64 %r; mov.u64 %r, _ZN2ns1tE; st.global.u32 [%r], 1; ret; }"
    files = using(TABLE + writer, READ_TABLE)
    assert "ns::t, which nothing fills" in build_error(tmp_path, files)
    files["crosswarp.toml"] += kernel("scale.ptx", "other()")
    assert Built(build(tmp_path, files)).variant("scale")["globals"] == []


@pytest.mark.parametrize("target", ["sm_90a", "sm_100f"])
def test_narrow_target_gets_its_own_cubin(tmp_path, target):
    assert ("cubin", target) in Built(build(tmp_path, scale(targets=[target]))).images("scale")


def test_parameters_come_from_the_entry(tmp_path):
    built = Built(build(tmp_path, {"crosswarp.toml": CONTRACT, "scale.ptx": SCALE}))
    assert built.fields("scale") == [(0, "u64", "x"), (8, "f32", "factor"), (12, "i32", "n")]
    cubins = [("cubin", f"sm_{it}") for it in (100, 120, 75, 80, 90)]
    assert built.images("scale") == [*cubins, ("ptx", "sm_70")]


def test_bom_crlf_and_accents_change_nothing(tmp_path):
    awkward = "\ufeff" + SCALE.replace("*= factor", "\u00d7= facteur d'échelle").replace("\n", "\r\n")
    assert build(tmp_path / "a b é", scale(awkward)).read_bytes() == build(tmp_path / "clean", scale()).read_bytes()


def test_accented_file_directive_is_assembled_without_its_folder(tmp_path):
    positioned = SCALE.replace("ld.param", ".loc 7 3 1 ld.param", 1) + '.file 7 "/home/zoé/échelle.cu"\n'
    assert '.file 1 "%C3%A9chelle.cu"' in Built(build(tmp_path, scale(positioned))).ptx("scale")


def test_file_without_positions_is_named_as_its_own_source(tmp_path):
    assert '.file 1 "scale.ptx"' in Built(build(tmp_path, scale())).ptx("scale")


@pytest.mark.parametrize(
    ("written", "images"),
    [
        ("sm_90", [("cubin", "sm_90"), ("ptx", "sm_90")]),
        ("sm_90a", [("cubin", "sm_90a"), ("ptx", "sm_90a")]),
    ],
)
@pytest.mark.parametrize("targets", [("sm_80", "sm_90"), ("sm_80",)])
def test_newer_ptx_is_built_only_for_what_it_suits(tmp_path, written, images, targets):
    ptx = SCALE.replace("7.0", "8.0").replace("sm_70", written)
    assert Built(build(tmp_path, scale(ptx, targets=targets))).images("scale") == images


def test_entries_are_found_by_their_cpp_names(tmp_path):
    entries = {"a": "fill(x)", "b": "ns::fill(x)", "c": "copy<f64>(x)", "d": "_Z5twicePd(x)"}
    kernels = [kernel("k.ptx", f"{name}(x: f64[n])", entry) for name, entry in entries.items()]
    built = Built(build(tmp_path, {**project(*kernels), "k.ptx": MANGLED}))
    found = [built.variant(name)["entry"] for name in entries]
    assert found == ["_ZN2ns4fillEPf", "_ZN2ns4fillEPf", "_Z4copyIdEvPT_", "_Z5twicePd"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (scale(entry="scale(x, factor)"), ["count"]),
        (scale(signature="scale(x: inout f32[n], factor: f64)"), ["factor", "f64", "f32"]),
        (scale(signature="scale(x: inout f32[n], factor: f32, k: i64)", entry="scale(x, factor, k)"), ["count", "32"]),
        (scale(entry="scale(x, factor, x)"), ["count", "tensor"]),
        (scale(entry="scale(x, factor, size=n)"), ["size", "x, factor, count"]),
        (scale(entry="shift(x)"), ["crosswarp.toml:8:", "no entry named shift", "scale"]),
        (scale(MANGLED, entry="twice(x)"), ["2 entries", "_Z5twicePf, which is twice(float*)"]),
        (scale(HEADER + ".entry scale(.param .align 4 .b8 pair[8]) { ret; }", entry="scale(x)"), ["pair", "8 bytes"]),
        (using("", "", ".param .align 8 .b8 p[24]", "scale({x, factor})"), ["`{x, factor}` is 16 bytes", "has 24"]),
        (using(".const .f32 w;", "ld.const.f32 %f, [w];"), ["__constant__ variable w", "nothing fills"]),
        (using(TABLE, READ_TABLE), ["__device__ variable ns::t", "nothing fills"]),
        (using(TABLE, READ_TABLE, more='globals = { t = "x" }'), ["no such variable; it has ns::t"]),
        (using(".extern .func _Z4lostv();", "call _Z4lostv;"), ["scale calls lost(), which is not defined"]),
        (using(".extern .shared .b8 s[];", "mov.u64 %r, s;"), ["dynamic shared memory s", "needs `shared`"]),
        (scale(more="options = { flags = [] }"), ["unknown option 'flags'"]),
        (scale(SCALE.replace("7.0", "6.5")), ["PTX 6.5", "7.0"]),
        (scale(SCALE.replace("sm_70", "sm_61")), ["sm_61", "sm_70"]),
        (scale(SCALE.replace(".f32 factor", ".f32 7")), ["scale.ptx:6: expected a name"]),
        (scale(SCALE.replace("mul.f32", "mull.f32")), ["scale.ptx", "23", "mull"]),
        (scale(SCALE[:-3]), ["scale.ptx:", "end of the file"]),
        (scale(""), ["scale.ptx:", ".version"]),
    ],
)
def test_refusal_names_its_cause(tmp_path, files, words):
    error = build_error(tmp_path, files)
    assert all(word in error for word in words), error
