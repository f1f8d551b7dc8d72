"""`#[cuda_module]` under Cargo: what is rebuilt, what is seen, and where errors point."""

import os
import re
import shutil
import subprocess

import pytest
from support.cargo import CRATE, cargo, errors, main, manifest, printed, program
from support.layout import PACKAGES, PRODUCT, ROOT
from support.projects import PACKAGE_TABLE, crosswarp, write_project

TRACKED = (
    "#[track_caller] fn add(m: &kernels::LoadedModule, y: &mut Tensor<u32>) -> bool { m.k(|x| x + 1, y).run().is_ok() }"
)
LOUD = "struct Loud(u32); impl std::ops::Neg for Loud { type Output = Self; fn neg(self) -> Self { println!(); self } }"


def with_closure(host, outside=""):
    return main("f(x)", outside, host, generics="<F: Fn(u32) -> u32>", parameter="f: F, ")


def test_cargo_rebuilds_what_changed_and_nothing_else(tmp_path):
    files = {"src/maths.rs": "pub const GAIN: u32 = 2;", "leaf/Cargo.toml": manifest("leaf")}
    files["leaf/src/lib.rs"] = "#![no_std]\npub const BIAS: u32 = 100;"
    only_for_the_gpu = '[target.\'cfg(target_arch = "nvptx64")\'.dependencies]\nleaf = { path = "leaf" }'
    outside = """mod maths;
        #[cfg(target_arch = "nvptx64")] use leaf::BIAS;
        #[cfg(not(target_arch = "nvptx64"))] const BIAS: u32 = 0;"""
    folder = program(tmp_path / "mes données 1", main("x * maths::GAIN + BIAS", outside), only_for_the_gpu, files)
    assert printed(folder) == "110\n"
    for name, old, new, wanted in [("src/maths.rs", "2;", "3;", "115\n"), ("leaf/src/lib.rs", "100", "200", "215\n")]:
        assert "Compiling" not in cargo(folder, "build").stderr
        write_project(folder, {name: files[name].replace(old, new)})
        assert printed(folder) == wanted


def test_features_build_scripts_and_macros_reach_the_module(tmp_path):
    files = {
        "build.rs": """fn main() {
            std::fs::write(std::env::var("OUT_DIR").unwrap() + "/seven", "7").unwrap();
        }""",
        "twice/Cargo.toml": manifest("twice", "[lib]\nproc-macro = true"),
        "twice/src/lib.rs": """use proc_macro::TokenStream;
            #[proc_macro] pub fn twice(x: TokenStream) -> TokenStream { format!("2 * {x}").parse().unwrap() }""",
        "leaf/Cargo.toml": manifest("leaf", "[features]\nlarge = []"),
        "leaf/src/lib.rs": '#![no_std]\npub fn bias() -> u32 { if cfg!(feature = "large") { 9000 } else { 0 } }',
        "tool/Cargo.toml": manifest("tool"),
        "tool/src/lib.rs": "pub fn name() -> String { String::new() }",
    }
    listed = "".join(f'{name} = {{ path = "{name}" }}\n' for name in ["twice", "leaf", "tool"])
    body = 'twice!(x) + include!(concat!(env!("OUT_DIR"), "/seven")) + bias() + 100 * cfg!(feature = "more") as u32'
    text = main(body, "use {leaf::bias, tool::name, twice::twice};", "name(); module.k(&mut y).run().unwrap();")
    folder = program(
        tmp_path, "\ufeff" + text.replace("\n", "\r\n"), listed + '[features]\nmore = ["leaf/large"]', files
    )
    assert printed(folder) == "17\n"
    assert printed(folder, "run", "--features=more") == "9117\n"
    assert printed(folder, "run", "--features=leaf/large") == "9017\n"


def test_constant_from_a_dependencys_glob_is_no_variable_in_a_pattern(tmp_path):
    files = {"leaf/Cargo.toml": manifest("leaf"), "leaf/src/lib.rs": "#![no_std]\npub const SIX: u32 = 6;"}
    text = main("matches!(x, SIX) as u32", "use leaf::*;")
    assert printed(program(tmp_path, text, 'leaf = { path = "leaf" }', files)) == "0\n"


def test_dependency_may_be_used_only_through_a_trait_or_a_glob(tmp_path):
    library = """#![no_std]
        pub trait Twice { fn twice(self) -> Self; }
        impl Twice for u32 { fn twice(self) -> u32 { 2 * self + cfg!(debug_assertions) as u32 } }"""
    files = {"leaf/Cargo.toml": manifest("leaf"), "leaf/src/lib.rs": library, "more/Cargo.toml": manifest("more")}
    files["more/src/lib.rs"] = "#![no_std]\npub fn hundred() -> u32 { 100 }"
    text = main("x.twice() + hundred()", "use leaf::Twice; use more::*;")
    assert printed(program(tmp_path, text, 'leaf = { path = "leaf" }\nmore = { path = "more" }', files)) == "111\n"


def test_many_modules_that_import_from_each_other_build(tmp_path):
    part = "mod m{0} {{ use crate::Wrapping; pub fn f{0}(x: u32) -> u32 {{ Wrapping(x + {0}).0 }} }} use m{0}::*;"
    outside = "use std::num::Wrapping;" + "".join(part.format(i) for i in range(200))
    assert printed(program(tmp_path, "#![allow(unused)]" + main("f7(f199(x))", outside))) == "211\n"


def test_build_script_sees_a_variable_change_and_keeps_a_kernel_unsafe(tmp_path):
    kernel = """#[crosswarp::kernel] #[crosswarp::launch_contract(block = 1, grid = 1)]
        unsafe fn k(y: *mut u32) { unsafe { *y = option_env!("WIDE").map_or(0, str::len) as u32 } }"""
    text = """crosswarp::include_kernels!(demo);
        fn main() {
            let module = demo::load().unwrap();
            let mut y = crosswarp::Tensor::zeros(crosswarp::Device::Cpu, &[1]).unwrap();
            unsafe { module.k(&mut y) }.run().unwrap();
            print!("{:?}", y.to_vec().unwrap());
        }"""
    files = {"build.rs": 'fn main() { crosswarp::build::kernels("demo", "gpu"); }', "gpu/k.rs": kernel}
    files["gpu/crosswarp.toml"] = PACKAGE_TABLE + '[[kernel]]\nsource = "k.rs"'
    folder = program(tmp_path, text, f"[build-dependencies]\n{CRATE}", files)
    assert [printed(folder, env=env) for env in ({}, {"WIDE": "yes"})] == ["[0]", "[3]"]
    assert "Compiling" not in cargo(folder, "build", env={"WIDE": "yes"}).stderr


@pytest.mark.parametrize(
    ("text", "message", "place"),
    [
        (main("x + 1.5"), "cannot add `{float}`", ":9:"),
        (main("helper(x)", "fn helper(x: u32) -> u32 { vec![x][0] }"), "cannot find macro `vec`", ":2:28"),
        (main("x", contract='#[crosswarp::launch_contract(block = "2 +")] '), "k: ", ":8:"),
        (main("x").replace("sm_80", "sm_8"), "#[cuda_module]: ", ":4"),
        (with_closure("let f = |x| x; module.k(f, &mut y).run().unwrap();"), "written in the launcher's call", ":14"),
        (with_closure("let v = vec![1]; let _ = module.k(move |x| v[0] + x, &mut y);"), "captures `v` as", ":14"),
        (with_closure("let p = (1, 2); let _ = module.k(move |x| p.0 + x, &mut y);"), "captures `p.0`", ":14"),
        (
            with_closure("const K: u32 = 1; let _ = module.k(|x| K + x, &mut y);", "pub const K: u32 = 2;"),
            "`K`, which line 14 declares inside a function",
            ":14",
        ),
        (with_closure("let _ = module.k(|x| x, &mut y); let _ = module.k(|_| 0, &mut y);"), "several closures", ":14"),
        (with_closure("let _ = module.k(u32::isqrt, &mut y);"), "only a closure can be passed", ":7"),
        (with_closure("let _: u8 = module.k(|x| x, &mut y);"), "mismatched types", ":14"),
        (with_closure("let _ = add(&module, &mut y);", TRACKED), "#[track_caller]", ":2"),
        (main("unsafe { GAIN }", "static mut GAIN: u32 = 1;"), "the GPU would have a copy of its own", ":2"),
        (main("(-Loud(x)).0", LOUD), "k can reach this function", ":2"),
    ],
    ids=lambda it: it if len(it) < 50 else "",
)
def test_error_points_at_the_users_line(tmp_path, text, message, place):
    found = errors(program(tmp_path, text))
    assert message in found and f"src/main.rs{place}" in found, found


def test_launcher_takes_the_grid_that_no_type_gives_unless_its_kernel_is_generic(tmp_path):
    text = """use crosswarp::{Device, Tensor, atomic::*, cuda_module, kernel};
        #[cuda_module(targets = ["sm_80"])]
        mod kernels {
            use super::*;
            #[kernel] fn count GENERICS(total: &[DeviceAtomicU32]) { total[0].fetch_add(1, AtomicOrdering::Relaxed); }
        }
        fn main() {
            let mut total = Tensor::zeros(Device::Cpu, &[1]).unwrap();
            kernels::load().unwrap().CALL.run().unwrap();
            print!("{}", total.to_vec().unwrap()[0]);
        }"""
    plain = text.replace("GENERICS", "").replace("CALL", "count(total.atomic(), 3, 5)")
    assert printed(program(tmp_path, plain)) == "15"
    generic = text.replace("GENERICS", "<const N: u32>").replace("CALL", "count::<1>(total.atomic())")
    assert "count: its derived contract takes `grid_x`" in errors(program(tmp_path, generic))


def test_library_serves_other_crates_with_the_types_that_it_lists(tmp_path):
    library = """#[crosswarp::cuda_module(targets = ["sm_80"])]
        pub mod kernels {
            #[crosswarp::kernel(u32)]
            pub fn fill<T: Copy>(value: T, mut y: crosswarp::DisjointSlice<T>) {
                if let Some((y, _)) = y.get_mut_indexed() { *y = value }
            }
        }"""
    text = """use crosswarp::{Device, Element, Result, Tensor};
        fn filled<T: Element>(value: T) -> Result<T> {
            let mut y = Tensor::zeros(Device::Cpu, &[1])?;
            fills::kernels::load()?.fill(value, &mut y).run()?;
            Ok(y.to_vec()?[0])
        }
        fn main() { println!("{:?} {:?}", filled(7u32), filled(7i32)); }"""
    files = {"fills/Cargo.toml": manifest("fills", f"[dependencies]\n{CRATE}", 2021), "fills/src/lib.rs": library}
    found = printed(program(tmp_path, text, 'fills = { path = "fills" }', files))
    assert found.startswith("Ok(7) Err(NotFound: kernels.fill: it was not built for <i32>")


def test_stubs_serve_a_package_that_is_opened_at_run_time(tmp_path):
    text = """mod operators;
        use crosswarp::{Device, Package, Tensor};
        fn main() -> crosswarp::Result<()> {
            let module = operators::LoadedModule::try_from(&Package::open(std::env::args().nth(1).unwrap())?)?;
            let mut y = Tensor::zeros(Device::Cpu, &[3])?;
            module.cumsum(&Tensor::from_slice(Device::Cpu, &[1, 2, 3i32])?, &mut y).run()?;
            println!("{:?}", y.to_vec()?);
            Ok(())
        }"""
    packages = {path.stem: path for path in PACKAGES.glob("*.cwk")}
    others = "".join(f"mod {name};\n" for name in packages if name != "operators")
    folder = program(tmp_path, others + text)
    for name, path in packages.items():
        assert crosswarp("stubs", path, "-o", folder / f"src/{name}.rs").returncode == 0
    assert printed(folder, "run", packages["operators"]) == "[1, 3, 6]\n"
    printed(folder, "clippy", "--", "-Dwarnings")


@pytest.mark.parametrize("language", ["cuda", "rust", "triton"])
def test_new_project_runs_at_once(tmp_path, language):
    folder = tmp_path / "1 première"
    assert crosswarp("new", folder, "--language", language).returncode == 0
    if language == "rust":
        found = printed(folder)
        printed(folder, "clippy", "--", "-Dwarnings")
    else:
        found = subprocess.check_output(["python3", "run.py"], cwd=folder, text=True)
    assert re.fullmatch(r"on \S+: \[2.0, 4.0, 6.0\]\n", found)
    assert "is there already" in crosswarp("new", folder, "--language", language).stderr


def test_example_needs_only_the_installed_product(tmp_path):
    product = shutil.copytree(PRODUCT, tmp_path / "installed/crosswarp")
    folder = shutil.copytree(
        ROOT / "examples/rust-host", tmp_path / "rust-host", ignore=shutil.ignore_patterns("target")
    )
    listed = folder / "Cargo.toml"
    listed.write_text(listed.read_text().replace("../../bindings/rust", str(product / "share/crosswarp")))
    search = [it for it in os.environ["PATH"].split(":") if it != str(PRODUCT / "bin")]
    env = {"PATH": ":".join(search), "PYTHONPATH": "", "CARGO_TARGET_DIR": str(tmp_path / "target")}
    assert printed(folder, env=env).endswith(": [3.0, 6.0, 9.0]\n")
    assert printed(folder, "run", "-p", "calls", env=env).count(": right\n") == 5
    assert printed(folder, "test", "--workspace", env=env).count("ok. 1 passed") == 2

    shipped = tmp_path / "shipped"
    shipped.mkdir()
    shutil.move(tmp_path / "target/debug/rust-host", shipped)
    libraries = shutil.move(product / "lib", tmp_path)
    assert (
        "put it beside the program"
        in subprocess.run(shipped / "rust-host", env={}, capture_output=True, text=True).stderr
    )
    for name in ["libcrosswarp.so.1", "libcrosswarp_llvm.so"]:
        shutil.move(f"{libraries}/{name}", shipped)
    assert b"[3.0, 6.0, 9.0]" in subprocess.check_output(shipped / "rust-host", env={})


def test_crate_documents_and_packages(tmp_path):
    folder = shutil.copytree(
        ROOT / "bindings/rust/crates", tmp_path / "crates", ignore=shutil.ignore_patterns("target")
    )
    printed(folder, "doc", "--no-deps", env={"RUSTDOCFLAGS": "-Dwarnings"})
    assert re.search(r"ok. [1-9]\d* passed; 0 failed; 0 ignored", printed(folder, "test", "--doc", "-p", "crosswarp"))
    done = cargo(folder, "package", "--workspace", env={"CARGO_TARGET_DIR": str(tmp_path / "target")})
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "target/package/crosswarp-0.1.0.crate").is_file()
