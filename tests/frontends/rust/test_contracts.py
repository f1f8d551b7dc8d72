"""Contracts against Rust's types, and contracts written in attributes."""

import json

import pytest
from support.projects import build, build_error, crosswarp
from support.rust import ONE_THREAD, kernel_k, project


@pytest.mark.parametrize(
    ("parameters", "signature", "words"),
    [
        ("a: &[f32], count: u32", "x: f32[n]", ["count (u32)", "2 arguments"]),
        ("a: &[f32]", "x: f32[n], extra: u32", ["extra", "1 argument"]),
        ("count: u32", "n: u64", ["count (u32)", "64", "32"]),
        ("a: &[f32]", "x: f64[n]", ["a (&[f32])", "f64"]),
        ("a: &[u32]", "x: i32[n]", ["a (&[u32])", "i32"]),
        ("a: &[f32]", "x: out f32[n]", ["a (&[f32])", "`out`", "read-only"]),
        ("a: *const f32", "x: inout f32[n]", ["a (*const f32)", "`inout`", "read-only"]),
        ("a: &[f32]", "x: f32[n] strided", ["a (&[f32])", "contiguous"]),
        ("a: &[f32]", "x: f32[n]?", ["a (&[f32])", "null"]),
        ("c: DisjointSlice<f32>", "x: f32[n]", ["c (DisjointSlice<f32>)", "`in`", "exclusive"]),
        ("c: DisjointSlice<f32>", "x: atomic f32[n]", ["c (DisjointSlice<f32>)", "`atomic`", "exclusive"]),
    ],
)
def test_contract_that_disagrees_with_the_types_names_the_parameter(tmp_path, parameters, signature, words):
    error = build_error(tmp_path, kernel_k(parameters, "", signature))
    assert all(word in error for word in words), error


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('entry = "k(b=x)"', "k has no parameter named b; it has a"),
        ('entry = "other(x)"', "k.rs has no #[kernel] named other; it has k"),
        ('entry = "k<f32>(x)"', "k takes 0 generic arguments, but is given 1"),
        ("options = { fast = true }", "unknown option fast"),
    ],
)
def test_unknown_name_is_refused(tmp_path, keys, message):
    assert message in build_error(tmp_path, kernel_k("a: &[f32]", "", "x: f32[n]", ONE_THREAD + keys))


def test_attribute_means_what_toml_does(tmp_path):
    function = "#[kernel] fn k(x: &[f32], scale: f32, shift: i32) {}"
    in_toml = """
        signature = "k(x: T[n])"
        entry = "k(x, S, B)"
        types = { T = ["f32"] }
        constants = [{ S = -1.5e3, B = -16 }, { S = 2.0, B = 1000 }]
        let = { half = "n / 2" }
        block = [8, 4]
        threads = "half"
    """
    in_source = r"""#[launch_contract(
        signature = r#"k(x: T[n])"#, entry = "k(\x78, \u{53}, \
            B)", types = { T = ["f32"] }, constants = [{ S = -1.5e3, B = -0x10 }, { S = 2., B = 1_000 },],
        let = { half = "n / 2" }, block = (8, 4), threads = "half",
    )]"""
    same_line = "\n" * in_source.count("\n")  # A package records the function's line.
    from_toml = build(tmp_path / "toml", project(same_line + function, in_toml))
    from_source = build(tmp_path / "source", project(in_source + function))
    assert from_source.read_bytes() == from_toml.read_bytes()


def test_kernels_come_from_modules_and_macros_in_written_order(tmp_path):
    code = """
        macro_rules! fill { ($name:ident, $type:ty, $signature:literal) => {
            #[kernel]
            #[launch_contract(signature = $signature, block = 32, threads = "n")]
            fn $name(x: DisjointSlice<$type>) {}
        } }
        fill!(zeta, u8, "zeta(x: inout u8[n])");
        fill!(mid, u16, "mid(x: inout u16[n])");
        fill!(alpha, f64, "alpha(x: inout f64[n])");
        mod more;
    """
    more = '#[crosswarp::kernel] #[crosswarp::launch_contract(signature = "last()", block = 1, grid = 1)] fn last() {}'
    package = build(tmp_path, {**project(code), "more.rs": more})
    kernels = json.loads(crosswarp("inspect", package, "--json").stdout)["kernels"]
    assert [kernel["name"] for kernel in kernels] == ["zeta", "mid", "alpha", "last"]


@pytest.mark.parametrize(
    ("keys", "culprit", "message"),
    [
        ('signature = "k(x: f33[n])", block = 1, grid = 1', "f33", "f33"),
        ('signature = r#"k(x: f32[n])"#, block = 1, grid = r#"n + m2"#', "m2", "m2"),
        ('signature = "k(x: f32[n])", blok = 1, grid = 1', "blok", "blok"),
        ('signature = "k(x: f32[n])", block = [1, 2000], grid = 1', "2000", "block.y"),
        ('signature = "k(x: f32[n])", block = 1, grid = n / 2', "n / 2", "expressions go in quotes"),
        ('signature = "k(x: f32[n])", block = 1u8', "1u8", "without a suffix"),
        ('signature = "k(x: f32[n])", block = 9223372036854775808', "9223", "i64"),
        ('signature = "k(x: f32[n])", block = 1, block  = 2', "block  =", "`block` is given twice"),
        ('signature = "k(x: f32[n])", block', "block", "expected `key = value`"),
        (f"block = {'[' * 16}(1){']' * 16}", "(1)", "nested more than 16 deep"),
    ],
)
def test_error_in_an_attribute_points_into_the_source(tmp_path, keys, culprit, message):
    error = build_error(tmp_path, project(f"#[kernel]\n#[launch_contract(\n{keys}\n)]\nfn k(x: &[f32]) {{}}"))
    assert f"k.rs:5:{keys.index(culprit) + 1}" in error
    assert message in error


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('#[launch_contract(signature = "f()")] fn f() {}', "k.rs:3:1: f has a contract, but is not marked #[kernel]"),
        ("#[kernel] fn f<T>(x: &[T]) {}", "k.rs:3:1: f: nothing gives T of f<T>"),
        ('#[kernel] #[launch_contract(signature = "k()", block = 1, grid = 1)] fn f() {}', "names the kernel f"),
        ("#[kernel(f32)] fn f() {}", "takes only types for its function's first generic parameter"),
        ("#[kernel] #[launch_bounds] fn f() {}", "expected #[launch_bounds(threads)]"),
        ("#[device] struct S;", "belongs on a function"),
        ("#[kernel] fn café() {}", "must be ASCII"),
        ("#[kernel] struct S;", "belongs on a function"),
        ("#[kernel] fn f() -> u32 { 1 }", "a kernel cannot return `u32`"),
    ],
)
def test_misused_attribute_is_refused(tmp_path, code, message):
    good = '\n#[kernel] #[launch_contract(signature = "k()", block = 1, grid = 1)] fn k() {}'
    assert message in build_error(tmp_path, project(code + good))
