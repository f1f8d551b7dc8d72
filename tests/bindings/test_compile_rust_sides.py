"""Code that a `#[cuda_module]` shares with its host gives the same value on both sides, or is refused."""

import json
import subprocess

import pytest
from support.cargo import LAUNCH, cargo, errors, library, main, manifest, printed, program

ATOMICS = "use core::sync::atomic::{AtomicU32, Ordering::Relaxed};"
NEXT = "pub fn next() -> u32 { static COUNT: AtomicU32 = AtomicU32::new(7); COUNT.fetch_add(1, Relaxed) }"
WRAPPED = """struct Counter(AtomicU32); impl Counter { const fn new() -> Self { Self(AtomicU32::new(7)) } } \
    static COUNT: Counter = Counter::new();"""
METHOD = f"""struct Ids; impl Iterator for Ids {{ type Item = u32; \
    fn next(&mut self) -> Option<u32> {{ {NEXT} Some(next()) }} }}"""
COUNTER = {"leaf/Cargo.toml": manifest("leaf"), "leaf/src/lib.rs": f"#![no_std]\n{ATOMICS}\n{NEXT}"}
LEAF = 'leaf = { path = "leaf" }\n'


def with_item(text, item):
    """In the module, on line 6."""
    return text.replace("use super::*;", f"use super::*; {item}")


@pytest.mark.parametrize(
    ("outside", "inside", "use", "hosts_use", "line"),
    [
        ("", "pub static mut COUNT: u32 = 7;", "unsafe { COUNT }", "unsafe { kernels::COUNT = 1 }", 9),
        (
            ATOMICS,
            "pub static COUNT: AtomicU32 = AtomicU32::new(7);",
            "COUNT.fetch_add(1, Relaxed)",
            "assert_eq!(kernels::COUNT.load(Relaxed), 7)",
            9,
        ),
        (ATOMICS + WRAPPED, "", "COUNT.0.load(Relaxed)", "COUNT.0.store(1, Relaxed)", 9),
        (ATOMICS + NEXT, "", "next()", "next()", 2),
        (ATOMICS + METHOD, "", "Ids.next().unwrap()", "Ids.next()", 2),
    ],
    ids=["mut", "only read by the host", "wrapped", "in a function", "in a method"],
)
def test_static_that_can_change_is_refused_once_the_host_uses_it_too(tmp_path, outside, inside, use, hosts_use, line):
    assert printed(program(tmp_path, with_item(main(f"x + {use}", outside), inside))) == "12\n"
    found = errors(program(tmp_path, with_item(main(f"x + {use}", outside, f"{hosts_use}; {LAUNCH}"), inside)))
    assert f"src/main.rs:{line}: k uses the static `COUNT`, which can change" in found, found


@pytest.mark.parametrize("profile", ["", "[profile.dev]\nopt-level = 3\nlto = true\nstrip = true"], ids=["dev", "lto"])
def test_dependencys_static_is_refused_once_the_host_uses_it_too(tmp_path, profile):
    assert printed(program(tmp_path, main("x + leaf::next()"), LEAF + profile, COUNTER)) == "12\n"
    found = errors(program(tmp_path, main("x + leaf::next()", host=f"leaf::next(); {LAUNCH}"), LEAF + profile))
    assert "leaf/src/lib.rs:3: k uses the static `COUNT`" in found, found


def test_static_is_known_though_the_host_mangles_names_otherwise(tmp_path):
    outside = (
        f"struct Ids<T>(T); mod ids {{ {ATOMICS} impl<T> super::Ids<T> {{ pub fn get() -> u32 {{ {NEXT} next() }} }} }}"
    )
    folder = program(tmp_path, main("x + Ids::<u8>::get()", outside, f"Ids::<i8>::get(); {LAUNCH}"))
    for version in [[], ["-Csymbol-mangling-version=v0"]]:
        assert "src/main.rs:2: k uses the static `COUNT`" in cargo(folder, "rustc", "--", *version).stderr


def test_host_whose_symbols_cannot_be_read_is_refused(tmp_path):
    folder = program(tmp_path, main("x + next()", ATOMICS + NEXT, f"next(); {LAUNCH}"))
    done = cargo(folder, "rustc", "--", "-Clink-arg=-Wl,--strip-all")
    assert done.returncode != 0 and "could not find which statics the host uses" in done.stderr, done.stderr


def test_each_side_may_have_a_static_of_one_name_and_share_one_that_cannot_change(tmp_path):
    outside = "static mut COUNT: u32 = 1; static TABLE: [u32; 2] = [10, 20];"
    text = main("unsafe { COUNT } + TABLE[x as usize % 2]", outside, f"unsafe {{ COUNT += TABLE[0] }}; {LAUNCH}")
    assert printed(program(tmp_path, with_item(text, "static mut COUNT: u32 = 7;"))) == "27\n"


def test_host_that_does_not_compile_gets_its_own_error_alone(tmp_path):
    found = errors(program(tmp_path, main("x + next()", ATOMICS + NEXT, f"let _: u8 = 1.5; {LAUNCH}")))
    assert found.count("mismatched types") == 1 and "statics" not in found, found


def test_librarys_static_is_refused_if_other_crates_can_reach_it(tmp_path):
    assert printed(library(tmp_path, "next()", ATOMICS + NEXT.removeprefix("pub "))) == "7\n"
    assert "src/lib.rs:2: k uses the static `COUNT`" in errors(library(tmp_path, "next()", ATOMICS + NEXT))
    found = errors(library(tmp_path, "leaf::next()", "", COUNTER, 'leaf = { path = "../leaf" }'))
    assert "leaf/src/lib.rs:3: k uses the static `COUNT`" in found, found


@pytest.mark.parametrize(
    ("visibility", "caller"),
    [("pub", ""), ("pub(crate)", "pub fn call(y: crosswarp::DisjointSlice<u32>) { k(y) }")],
    ids=["by any crate", "by its own"],
)
def test_librarys_static_is_refused_if_the_host_can_call_its_kernel_as_a_function(tmp_path, visibility, caller):
    found = errors(library(tmp_path, "next()", ATOMICS + NEXT.removeprefix("pub ") + caller, visibility=visibility))
    assert "src/lib.rs:2: k uses the static `COUNT`" in found and "must be private" in found, found


@pytest.mark.parametrize(
    "attribute", ["no_mangle", 'export_name = "leaf"', 'export_name = "other::count"', 'export_name = "closure"']
)
def test_dependencys_static_is_known_under_an_exported_name(tmp_path, attribute):
    files = {name: text.replace("static", f"#[unsafe({attribute})] static") for name, text in COUNTER.items()}
    assert printed(program(tmp_path, main("x + leaf::next()"), LEAF, files)) == "12\n"
    message = "leaf/src/lib.rs:3: k uses the static"
    assert message in errors(program(tmp_path, main("x + leaf::next()", host=f"leaf::next(); {LAUNCH}"), LEAF))
    assert message in errors(library(tmp_path, "leaf::next()", "", files, 'leaf = { path = "../leaf" }'))


def test_library_may_use_the_static_of_a_dependency_that_only_the_gpu_has(tmp_path):
    only = """[target.'cfg(target_arch = "nvptx64")'.dependencies]\nleaf = { path = "../leaf" }"""
    item = f'{GPU} use leaf::next; #[cfg(not(target_arch = "nvptx64"))] fn next() -> u32 {{ 0 }}'
    assert printed(library(tmp_path, "next()", item, COUNTER, only)) == "7\n"


def test_static_that_two_modules_could_share_is_refused(tmp_path):
    other = """#[cuda_module(targets = ["sm_80"])] mod other { #[crosswarp::kernel] \
        fn bump(mut y: crosswarp::DisjointSlice<u32>) { if let Some((y, _)) = y.get_mut_indexed() { *y = BODY } } }"""
    inside = with_item(main("x + next()", other.replace("BODY", "1")), ATOMICS + NEXT)
    assert printed(program(tmp_path, inside)) == "12\n"
    found = errors(program(tmp_path, main("x + next()", ATOMICS + NEXT + other.replace("BODY", "super::next()"))))
    assert "src/main.rs:2: k uses the static `COUNT`, which can change, and this crate has several" in found, found


WHOLE = "macro_rules! is { ($it:meta) => { cfg!($it) } }"
PARTS = "macro_rules! is { ($key:ident, $value:literal) => { cfg!($key = $value) } }"


@pytest.mark.parametrize(
    ("macros", "test"),
    [
        (WHOLE, 'is!(target_env = "")'),
        (PARTS, 'is!(target_env, "")'),
        ("macro_rules! is { ($value:literal) => { cfg!(target_env = $value) } }", 'is!("")'),
        ('macro_rules! outer { () => { is!(target_env = "") } }' + WHOLE, "outer!()"),
        ("use core::cfg as is;", 'is!(target_env = "")'),
        ("", 'cfg!(target_env = r"")'),
    ],
    ids=["whole", "in parts", "value", "through another macro", "alias", "raw"],
)
def test_gpus_own_condition_is_refused_unless_it_is_written_out(tmp_path, macros, test):
    found = errors(program(tmp_path, main(f"x + {test} as u32", macros)))
    assert "src/main.rs:9: through" in found and "true on the GPU and false on the host" in found, found


def test_macro_may_test_other_conditions_and_any_where_no_kernel_reaches(tmp_path):
    outside = f"""{WHOLE} macro_rules! bare {{ () => {{ cfg!(target_env = "") }} }} struct Flags; impl Flags {{ \
        fn get() -> u32 {{ 100 * bare!() as u32 + 10 * is!(panic = "unwind") as u32 \
            + is!(panic = "abort") as u32 }} }} \
        fn get() -> u32 {{ is!(target_env = "") as u32 }}"""
    assert printed(program(tmp_path, main("x + Flags::get()", outside, f"get(); {LAUNCH}"))) == "15\n"
    found = errors(program(tmp_path, main("x + Flags::get() + get()", outside)))
    assert "src/main.rs:2: through `target_env`" in found, found


def test_kernel_drops_its_values_though_the_host_unwinds(tmp_path):
    outside = """struct Add<'a>(&'a mut u32); impl Drop for Add<'_> { fn drop(&mut self) { *self.0 += 10 } } \
        fn add(mut x: u32) -> u32 { { let sum = Add(&mut x); assert!(*sum.0 < 9); *sum.0 *= 2 } x }"""
    assert printed(program(tmp_path, main("add(x)", outside))) == "20\n"


def written_by_macro(body, outside, inside):
    text = main("$body", outside).replace("#[allow(unused_imports)]\n    use super::*;", f"\n{inside}")
    text = text.replace("#[cuda_module", "macro_rules! module { ($x:ident, $body:expr) => { #[cuda_module")
    return text.replace("let x", "let $x").replace("fn main", f"}} }} module!(x, {body}); fn main")


DEFAULT = "pub struct S; trait Get { fn get(&self) -> u32 { 1 } } impl Get for S {}"


@pytest.mark.parametrize(
    ("body", "outside", "inside", "message"),
    [
        ("matches!(x, LIMIT) as u32", "const LIMIT: u32 = 9;", "use super::*;", "cannot import `*`"),
        ("x + S.get()", "impl kernels::S { fn get(&self) -> u32 { 2 } }", DEFAULT, "src/main.rs:2: a module that"),
        ("x + S.get()", "use kernels::S; impl Drop for S { fn drop(&mut self) {} }", DEFAULT, "lack this `impl`"),
    ],
    ids=["constant in a pattern", "method", "drop"],
)
def test_module_that_a_macro_writes_is_refused_if_the_rest_of_the_crate_changes_its_meaning(
    tmp_path, body, outside, inside, message
):
    found = errors(program(tmp_path, written_by_macro(body, outside, inside)))
    assert message in found, found


def test_module_that_a_macro_writes_may_have_impls_of_its_own_and_others_for_the_host(tmp_path):
    outside = "#[allow(dead_code)] impl kernels::S { fn name(&self) -> String { String::new() } }"
    inside = DEFAULT + " impl S { fn two() -> u32 { 2 } } impl Drop for S { fn drop(&mut self) {} }"
    assert printed(program(tmp_path, written_by_macro("x + S.get() + S::two()", outside, inside))) == "8\n"


def test_file_that_a_macro_declares_is_not_taken_for_the_crates_root(tmp_path):
    root = "const N: u32 = 1; macro_rules! declare { () => { mod inner; } } declare!(); fn main() { inner::main() }"
    inner = main("x + N", "const N: u32 = 2;").replace("fn main", "pub fn main")
    assert printed(program(tmp_path, "#![allow(dead_code)]" + root, files={"src/inner.rs": inner})) == "7\n"
    found = errors(program(tmp_path, root, files={"src/inner.rs": inner.replace("x + N", "x + crate::N")}))
    assert "sees nothing outside itself" in found, found


def test_conditions_follow_the_hosts_flags_but_for_those_that_name_the_gpu(tmp_path):
    conditions = ['panic = "abort"', "debug_assertions", 'target_feature = "avx"', 'target_arch = "nvptx64"']
    digits = ", ".join(f"cfg!({it}) as u32" for it in conditions)
    outside = f"fn digits(x: u32) -> u32 {{ [{digits}].iter().fold(x, |all, it| 10 * all + it) }}"
    folder = program(tmp_path, main("digits(x)", outside, f'print!("{{}} ", digits(5)); {LAUNCH}'))
    assert printed(folder) == "50100 50101\n"
    flags = ["-Cpanic=abort", "-Cdebug-assertions=off", "-Ctarget-feature=+avx"]
    built = json.loads(printed(folder, "rustc", "--message-format=json", "--", *flags).splitlines()[-2])
    assert subprocess.check_output(built["executable"], text=True) == "51010 51011\n"


X86, GPU = '#[cfg(target_arch = "x86_64")]', '#[cfg(target_arch = "nvptx64")]'


@pytest.mark.parametrize(
    ("outside", "message"),
    [
        (f"fn f(mut x: u32) -> u32 {{ {X86} {{ x += 1 }} {GPU} {{ x += 2 }} x }}", "is true on the GPU too"),
        (f"{X86} fn f(x: u32) -> u32 {{ x }} {GPU} fn f(_: u32) -> u32 {{ 0 }}", "defined multiple times"),
        (f"{X86} use core::convert::identity as f; {GPU} use core::hint::black_box as f;", "defined multiple times"),
    ],
    ids=["blocks", "items", "imports"],
)
def test_hosts_architecture_is_no_alternative_to_the_gpus(tmp_path, outside, message):
    found = errors(program(tmp_path, main("f(x)", outside)))
    assert message in found and "src/main.rs:2" in found, found
