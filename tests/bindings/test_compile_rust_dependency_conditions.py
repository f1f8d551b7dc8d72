"""A dependency has its host's conditions on the GPU. Where it cannot, the values that differ are refused."""

import pytest
from support.cargo import LAUNCH, errors, main, manifest, printed, program


def through_middle(folder, body, leaf, files=(), kind="", profile=""):
    """The host has `leaf` with `std`. It prints the host's value of `body`, and then the kernel's."""
    own = {
        "middle/Cargo.toml": manifest("middle", '[dependencies]\nleaf = { path = "../leaf" }'),
        "middle/src/lib.rs": "#![no_std]\npub use leaf::*; pub const ONE: u32 = 1;",
        "leaf/Cargo.toml": manifest("leaf", "[features]\nstd = []\n" + kind),
        "leaf/src/lib.rs": leaf,
    }
    text = main(f"x * 0 + {body}", host=f'print!("{{}} ", {body}); {LAUNCH}')
    listed = 'middle = { path = "middle" }\nleaf = { path = "leaf", features = ["std"] }'
    return program(folder, text, f"{listed}\n{profile}", own | dict(files))


def test_dependencys_macro_is_refused_if_it_tests_the_gpus_own_condition(tmp_path):
    leaf = '#![no_std]\n#[macro_export] macro_rules! bare { () => { cfg!(target_env = "") } } pub use bare as other;'
    assert printed(through_middle(tmp_path, "middle::ONE", leaf)) == "1 1\n"
    assert "src/main.rs:9: through `other`" in errors(through_middle(tmp_path, "middle::other!() as u32", leaf))


def test_condition_that_a_procedural_macros_helper_writes_is_the_hosts_or_is_refused(tmp_path):
    def built(condition):
        helper = f'pub fn text() -> String {{ ["cfg!(", r#"{condition}"#, ")"].concat() }}'
        leaf = """use proc_macro::TokenStream;
            #[proc_macro] pub fn test(_: TokenStream) -> TokenStream { helper::text().parse().unwrap() }"""
        kind = '[lib]\nproc-macro = true\n[dependencies]\nhelper = { path = "../helper" }'
        files = {"helper/Cargo.toml": manifest("helper"), "helper/src/lib.rs": helper}
        return through_middle(tmp_path, "middle::test!() as u32", leaf, files, kind)

    assert printed(built('panic = "abort"')) == "0 0\n"
    assert "src/main.rs:9: through `test`" in errors(built('target_env = ""'))


def test_dependency_has_the_hosts_conditions(tmp_path):
    leaf = """#![cfg_attr(target_arch = "nvptx64", no_std)]
        #[cfg(unix)] pub const N: u32 = 100;
        #[cfg(not(unix))] pub const N: u32 = 200;
        #[cfg(target_arch = "x86_64")] pub fn of(x: u32) -> u32 { x + 10 + cfg!(panic = "abort") as u32 }
        #[cfg(not(target_arch = "x86_64"))] pub fn of(x: u32) -> u32 { x }"""
    assert printed(through_middle(tmp_path, "middle::of(middle::N)", leaf)) == "110 110\n"


# This does not compile for the GPU with the host's conditions.
PORTABLE = """#![no_std]
    #[cfg(target_arch = "x86_64")] pub fn swap(x: u32) -> u32 { core::arch::x86_64::_bswap(x as i32) as u32 }
    #[cfg(not(target_arch = "x86_64"))] pub fn swap(x: u32) -> u32 { x.swap_bytes() }
    """
USER = "pub fn value() -> u32 { N }"
BOTH = "#[allow(dead_code)] mod a; #[allow(dead_code)] mod b;"
EITHER = "#[cfg(unix)] {} #[cfg(not(unix))] {}"


@pytest.mark.parametrize(
    ("items", "name"),
    [
        (f"#[cfg(unix)] const N: u32 = 1; #[cfg(not(unix))] const N: u32 = 2; {USER}", "N"),
        (f'const N: u32 = if cfg!(feature = "std") {{ 1 }} else {{ 2 }}; {USER}', "N"),
        (f"cfg_select! {{ unix => {{ mod a; use a::N; }} _ => {{ mod b; use b::N; }} }} {USER}", "N"),
        ("pub fn value() -> u32 { #[cfg(any(unix, windows))] let n = 1; #[cfg(not(unix))] let n = 2; n }", "value"),
        ("#[cfg(unix)] type W = u8; #[cfg(not(unix))] type W = u16; pub fn value() -> u32 { W::BITS }", "W"),
        (f"{BOTH} #[cfg(unix)] use a::N; #[cfg(not(unix))] use b::N; {USER}", "N"),
        (f"{BOTH} #[cfg(unix)] use a as own; #[cfg(not(unix))] use b as own; {USER.replace('N', 'own::N')}", "N"),
        (f"{BOTH} #[cfg(unix)] use a::*; #[cfg(not(unix))] use b::*; {USER}", "N"),
        (f"macro_rules! n {{ ($n:expr) => {{ const N: u32 = $n; }} }} {EITHER.format('n!(1);', 'n!(2);')} {USER}", "n"),
        (f"pub enum E {{ {EITHER.format('A = 1,', 'A = 2,')} }} pub fn value() -> u32 {{ E::A as u32 }}", "E"),
        ("#[cfg_attr(unix, repr(align(8)))] pub struct S(pub u8); pub fn value() -> u32 { size_of::<S>() as _ }", "S"),
    ],
    ids=["constant", "std", "files", "number", "type", "import", "alias", "glob", "macro", "variant", "alignment"],
)
def test_dependency_that_cannot_have_the_hosts_conditions_is_refused_only_where_its_values_differ(
    tmp_path, items, name
):
    files = {"leaf/src/a.rs": "pub const N: u32 = 1;", "leaf/src/b.rs": "pub const N: u32 = 2;"}
    assert printed(through_middle(tmp_path, "middle::swap(1 << 24)", PORTABLE + items, files)) == "1 1\n"
    found = errors(through_middle(tmp_path, "middle::value()", PORTABLE + items))
    assert f"src/main.rs:9: `value` may depend on `{name}`, which the crate leaf defines otherwise" in found, found


def test_dependency_may_choose_by_the_gpus_name(tmp_path):
    leaf = """#![no_std]
        #[cfg(target_arch = "nvptx64")] pub const LANES: u32 = 32;
        #[cfg(target_arch = "x86_64")] pub const LANES: u32 = 8;
        pub const WARPS: u32 = if cfg!(not(target_os = "cuda")) { 1 } else { 4 };"""
    assert printed(through_middle(tmp_path, "middle::LANES * middle::WARPS", leaf)) == "8 128\n"


def test_words_of_a_dependencys_private_items_and_methods_are_not_refused(tmp_path):
    leaf = """#![no_std]
        const N: u32 = if cfg!(feature = "std") { 1 } else { 2 };
        pub struct Log(pub u32); impl Log { pub fn new() -> Log { Log(N) } }"""
    body = "{ const N: u32 = 3; core::num::NonZeroU32::new(N).unwrap().get() + middle::ONE }"
    assert printed(through_middle(tmp_path, body, leaf)) == "4 4\n"
    assert "`Log` may depend on `N`" in errors(through_middle(tmp_path, "middle::Log::new().0", leaf))


def test_dependency_takes_its_portable_code_where_the_hosts_calls_a_c_library(tmp_path):
    leaf = """#![no_std]
        #[cfg(unix)] pub fn size(x: i32) -> u32 { unsafe extern "C" { safe fn abs(x: i32) -> i32; } abs(x) as u32 }
        #[cfg(not(unix))] pub fn size(x: i32) -> u32 { x.unsigned_abs() }"""
    assert printed(through_middle(tmp_path, "middle::size(-7)", leaf)) == "7 7\n"


SCRIPT = """use std::env::var;
    fn main() {
        let digit = 1 + var("CARGO_CFG_UNIX").is_ok() as u32;
        println!("cargo::rustc-check-cfg=cfg(digit, values(any()))\\ncargo::rustc-cfg=digit=\\"{digit}\\"");
        println!("cargo::rustc-env=DIGIT={digit}");
        std::fs::write(var("OUT_DIR").unwrap() + "/digit.rs", digit.to_string()).unwrap();
    }"""
SCRIPTED = """
    pub const TESTED: u32 = if cfg!(digit = "2") { 2 } else { 1 };
    pub const NAMED: u32 = env!("DIGIT").as_bytes()[0] as u32 - 48;
    pub const WRITTEN: u32 = include!(concat!(env!("OUT_DIR"), "/digit.rs"));"""


def test_dependency_has_what_its_script_gave_the_host_or_is_refused(tmp_path):
    body = "100 * middle::TESTED + 10 * middle::NAMED + middle::WRITTEN"
    assert printed(through_middle(tmp_path, body, "#![no_std]" + SCRIPTED, {"leaf/build.rs": SCRIPT})) == "222 222\n"
    for name in ["TESTED", "NAMED", "WRITTEN"]:
        assert f"`{name}` may depend on" in errors(through_middle(tmp_path, f"middle::{name}", PORTABLE + SCRIPTED))


ASSERTS = "#![no_std]\npub fn value() -> u32 { cfg!(debug_assertions) as u32 }"
MACRO = """#[proc_macro] pub fn value(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    (cfg!(debug_assertions) as u32).to_string().parse().unwrap() }"""


@pytest.mark.parametrize(
    ("profile", "value"),
    [
        ("", 1),
        ("[profile.dev.package.leaf]\ndebug-assertions = false", 0),
        ("[profile.dev]\ndebug-assertions = false\n[profile.release]\ndebug-assertions = true", 0),
    ],
    ids=["default", "package", "other profile"],
)
def test_dependency_and_macro_have_the_hosts_profile(tmp_path, profile, value):
    assert printed(through_middle(tmp_path, "middle::value()", ASSERTS, profile=profile)) == f"{value} {value}\n"
    folder = through_middle(tmp_path, "middle::value!()", MACRO, kind="[lib]\nproc-macro = true", profile=profile)
    assert printed(folder) == f"{value} {value}\n"


def test_dependencys_integers_wrap_in_a_debug_build(tmp_path):
    files = {"leaf/Cargo.toml": manifest("leaf"), "leaf/src/lib.rs": "#![no_std]\npub fn down(x: u32) -> u32 { x - 6 }"}
    listed = """[target.'cfg(unix)'.dependencies]\nleaf = { path = "leaf" }"""
    assert printed(program(tmp_path, main("leaf::down(x)"), listed, files)) == f"{2**32 - 1}\n"
