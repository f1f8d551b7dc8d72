"""A Cargo folder as a source."""

import hashlib
import json
import os
import re
import subprocess
import tarfile

import crosswarp as cw
import numpy as np
import pytest
from support.cargo import manifest as standalone
from support.projects import PACKAGE_TABLE, build, build_error, crosswarp, write_project

KERNEL = """use crosswarp::{DisjointSlice, kernel, thread};

#[kernel]
pub fn k(mut x: DisjointSlice<u32>) {
    if let Some(x) = x.get_mut(thread::index_1d()) {
        *x = crate::OWN + maths::tens() + leaf::hundreds() + (maths::FILE.len() as u32) * 1000;
    }
}
"""


def manifest(name, rest=""):
    return f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition.workspace = true\n{rest}'


def workspace(crate='"0.1"'):
    """Two crates share the leaf, and only one of them asks for its feature."""
    return {
        "crosswarp.toml": f'{PACKAGE_TABLE}[[kernel]]\nsource = "gpu"\n',
        "Cargo.toml": '[workspace]\nmembers = ["gpu"]\nresolver = "3"\n[workspace.package]\nedition = "2021"\n',
        "gpu/Cargo.toml": manifest(
            "gpu",
            f"""[dependencies]
            crosswarp = {crate}
            maths = {{ package = "my-maths", path = "../my maths" }}
            leaf = {{ path = "../leaf", default-features = false }}
            """,
        ),
        "gpu/src/lib.rs": "#![no_std]\npub mod inner;\nconst OWN: u32 = 1;\n",
        "gpu/src/inner.rs": KERNEL,
        "my maths/Cargo.toml": manifest(
            "my-maths",
            """[features]
            default = ["leaf/large"]
            [dependencies]
            leaf = { path = "../leaf", optional = true }
            """,
        ),
        "my maths/src/lib.rs": "pub const FILE: &str = file!();\npub fn tens() -> u32 { leaf::hundreds() / 10 }\n",
        "leaf/Cargo.toml": manifest("leaf", "[features]\nlarge = []\n"),
        "leaf/src/lib.rs": "#![no_std]\nmod value;\npub use value::hundreds;\n",
        "leaf/src/value.rs": 'pub fn hundreds() -> u32 { if cfg!(feature = "large") { 900 } else { 200 } }\n',
    }


def result(folder, files):
    x = np.zeros(1, np.uint32)
    cw.load(build(folder, files).read_bytes()).k(x)
    thousands, rest = divmod(int(x[0]), 1000)
    assert thousands == len("../my maths/src/lib.rs")
    return rest


def test_every_edit_is_seen_and_nothing_is_written(tmp_path):
    files = workspace()
    assert result(tmp_path, files) == 991
    for name, old, new, expected in [
        ("leaf/src/value.rs", "900", "800", 881),
        ("gpu/src/lib.rs", "= 1", "= 2", 882),
        ("my maths/Cargo.toml", "leaf/large", "leaf", 222),
    ]:
        assert result(tmp_path, {name: files[name].replace(old, new)}) == expected
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.*")} == {*files, "built.cwk"}
    assert "compiling" not in crosswarp("build", tmp_path, "-o", tmp_path / "built.cwk").stderr


def test_same_bytes_from_any_folder(tmp_path):
    first, second = (build(tmp_path / name, workspace()).read_bytes() for name in ("a", "mes données, 2"))
    assert first == second


def test_cargo_check_finds_the_crate_where_doctor_says(tmp_path):
    crate = re.search(r"(?m)^crate +(.*)$", crosswarp("doctor").stdout)[1]
    folder = write_project(tmp_path, workspace(f'{{ path = "{crate}" }}'))
    command = ["cargo", "check", "--offline", f"--target-dir={tmp_path / 'target'}"]
    checked = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    assert "warning" not in checked.stderr

    write_project(folder, {"gpu/src/inner.rs": KERNEL.replace("DisjointSlice<u32>", "&mut [u32]")})
    assert "a kernel cannot take" in subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("name", "added", "message"),
    [
        ("leaf/src/value.rs", "const WRONG: u32 = 1.5;", "--> leaf/src/value.rs:2:20"),
        ("gpu/src/inner.rs", "const WRONG: u32 = 1.5;", "--> gpu/src/inner.rs:9:20"),
        ("gpu/Cargo.toml", 'absent = { path = "../absent" }', "absent/Cargo.toml"),
        ("gpu/Cargo.toml", "[broken", "gpu/Cargo.toml: Cargo cannot read it"),
        ("leaf/build.rs", 'fn main() { panic!("no table") }', "no table"),
        ("crosswarp.toml", 'options = { features = ["absent"] }', "absent"),
        ("crosswarp.toml", "options = { features = [1] }", "crosswarp.toml:7:25: `features` takes names"),
        ("leaf/Cargo.toml", '[dependencies]\ngpu = { path = "../gpu" }', "depends on itself"),
        ("crosswarp.toml", '[[kernel]]\nsource = "."', "Cargo.toml: it has no [package]"),
        ("crosswarp.toml", '[[kernel]]\nsource = "gpu/src"', "gpu/src/Cargo.toml: there is no such file"),
    ],
)
def test_mistake_names_its_file(tmp_path, name, added, message):
    files = workspace()
    files[name] = files.get(name, "") + added
    assert message in build_error(tmp_path, files)


def single(expression, rest=""):
    """One package, whose kernel turns each `x` into `expression`."""
    return {
        "crosswarp.toml": f'{PACKAGE_TABLE}[[kernel]]\nsource = "gpu"\n',
        "gpu/Cargo.toml": f'[package]\nname = "gpu"\nversion = "1.2.3"\nedition = "2024"\n{rest}',
        "gpu/src/lib.rs": "#![no_std]\n#[crosswarp::kernel]\npub fn k(mut y: crosswarp::DisjointSlice<u32>) {\n"
        f"if let Some((y, _)) = y.get_mut_indexed() {{ let x = *y; *y = {expression}; }}\n}}\n",
    }


def value(folder, files, x=5, env=None):
    y = np.array([x], np.uint32)
    cw.load(build(folder, files, env).read_bytes()).k(y)
    return y.item()


def test_lints_apply_from_a_package_and_from_its_workspace(tmp_path):
    forbidding = 'rust = { unsafe_code = "forbid" }\n'
    assert value(tmp_path / "a", single("x + 1", "[lints]\n" + forbidding)) == 6
    assert "unsafe-code" in build_error(
        tmp_path / "a", single("unsafe { x.unchecked_add(1) }", "[lints]\n" + forbidding)
    )

    files = workspace()
    files["Cargo.toml"] += "[workspace.lints]\n" + forbidding
    files["leaf/src/lib.rs"] += "pub unsafe fn f() {}"
    assert result(tmp_path / "b", files) == 991
    assert "leaf/src/lib.rs:4" in build_error(
        tmp_path / "b", {"leaf/Cargo.toml": files["leaf/Cargo.toml"] + "[lints]\nworkspace = true"}
    )


def test_release_profile_applies(tmp_path):
    expression = "x + 1 + 10 * cfg!(debug_assertions) as u32"
    assert value(tmp_path, single(expression, "[profile.dev]\noverflow-checks = true"), 2**32 - 1) == 0
    with pytest.raises(cw.KernelError, match="attempt to add with overflow"):
        value(tmp_path, single(expression, "[profile.release]\noverflow-checks = true\nlto = true"), 2**32 - 1)
    assert value(tmp_path, single(expression, "[profile.release]\nopt-level = 0\ndebug-assertions = true")) == 16
    assert value(tmp_path, single(expression, "[profile.release]\nopt-level = 0")) == 6
    assert value(tmp_path, {}, env={"CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS": "true"}) == 16


def test_flags_and_variables_apply_and_each_change_is_seen(tmp_path):
    variable = 'option_env!("ADDED").map_or(0, str::len) as u32'
    files = single(f'x * (1 + cfg!(doubled) as u32) + {variable} + 100 * env!("CARGO_PKG_VERSION").len() as u32')
    config = "gpu/.cargo/config.toml"
    assert value(tmp_path, files) == 505
    assert value(tmp_path, {}, env={"RUSTFLAGS": "--cfg doubled -C target-cpu=native -O"}) == 510
    assert value(tmp_path, {}, env={"ADDED": "ab"}) == 507
    assert value(tmp_path, {config: '[target.nvptx64-nvidia-cuda]\nrustflags = ["--cfg", "doubled"]'}) == 510
    assert value(tmp_path, {config: '[env]\nADDED = "abc"'}) == 508
    assert value(tmp_path, {"gpu/Cargo.toml": files["gpu/Cargo.toml"].replace("1.2.3", "1.2.30")}) == 608


def test_features_and_targets_are_as_cargo_resolves_them(tmp_path):
    rest = """
        [target.'cfg(all(target_os = "cuda", not(unix)))'.dependencies]
        leaf = { path = "leaf", optional = true }
        [target.'cfg(unix)'.dependencies]
        serde = { version = "1", features = ["derive"] }
        [dependencies]
        crosswarp = { path = "/on/another/machine" }
        rand = { version = "0.8", optional = true }
        [dev-dependencies]
        criterion = "0.5"
        [features]
        default = ["leaf/large", "rand?/small_rng"]
        leaf = ["dep:leaf", "doubled"]
        doubled = []
    """
    files = single('x * (1 + cfg!(feature = "doubled") as u32) + leaf::hundreds()', rest)
    files["gpu/leaf/Cargo.toml"] = (
        '[package]\nname = "leaf"\nversion = "1.0.0"\nedition = "2021"\n[features]\nlarge = []'
    )
    files["gpu/leaf/src/lib.rs"] = "#![no_std]\n" + workspace()["leaf/src/value.rs"]
    assert value(tmp_path, files) == 910


def test_each_listing_chooses_its_features(tmp_path):
    expression = 'x + 10 * cfg!(feature = "tens") as u32 + 100 * cfg!(feature = "hundreds") as u32'
    files = single(expression, '[features]\ndefault = ["tens"]\ntens = []\nhundreds = []')
    table = '[[kernel]]\nsource = "gpu"\nsignature = "{}(y: inout u32[1])"\nentry = "k"\n'
    table += "block = 1\ngrid = 1\noptions = {}\n"
    files["crosswarp.toml"] += table.format("both", '{ features = ["hundreds"] }')
    files["crosswarp.toml"] += table.format("neither", "{ default_features = false }")
    package = cw.load(build(tmp_path, files).read_bytes())
    for name, wanted in [("k", 10), ("both", 110), ("neither", 0)]:
        package[name](y := np.zeros(1, np.uint32))
        assert y.item() == wanted


def test_build_script_and_macro_run_and_their_edits_are_seen(tmp_path):
    expression = 'x * include!(concat!(env!("OUT_DIR"), "/gain")) + cfg!(odd) as u32 + tens::tens!()'
    files = single(expression, '[dependencies]\ntens = { path = "../tens" }') | {
        "gpu/build.rs": """fn main() {
            std::fs::copy("../tables/gain", std::env::var("OUT_DIR").unwrap() + "/gain").unwrap();
            println!("cargo::rerun-if-changed=../tables/gain\\ncargo::rustc-cfg=odd");
        }""",
        "tables/gain": "200",
        "tens/Cargo.toml": standalone("tens", '[dependencies]\nmacros = { path = "../macros" }'),
        "tens/src/lib.rs": "#![no_std]\npub use macros::tens;",
        "macros/Cargo.toml": standalone("macros", "[lib]\nproc-macro = true"),
        "macros/src/lib.rs": """use proc_macro::TokenStream;
            #[proc_macro] pub fn tens(_: TokenStream) -> TokenStream { "30".parse().unwrap() }""",
    }
    assert value(tmp_path, files) == 1031
    assert value(tmp_path, {"tables/gain": "400"}) == 2031
    assert value(tmp_path, {"macros/src/lib.rs": files["macros/src/lib.rs"].replace("30", "40")}) == 2041
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()} == {*files, "built.cwk"}
    again = crosswarp("build", tmp_path, "-o", tmp_path / "built.cwk", "--depfile", tmp_path / "rule")
    assert "compiling" not in again.stderr
    assert all(name in (tmp_path / "rule").read_text() for name in files)
    assert (
        build(tmp_path / "elsewhere", {name: (tmp_path / name).read_text() for name in files}).read_bytes()
        == (tmp_path / "built.cwk").read_bytes()
    )


def library(version, factor, rest=""):
    return {
        "Cargo.toml": standalone("times", rest).replace("1.0.0", version),
        "src/lib.rs": f"#![no_std]\npub fn times(x: u32) -> u32 {{ x * {factor} }}",
    }


def lock(folder, env):
    subprocess.run(["cargo", "generate-lockfile"], cwd=folder / "gpu", env=os.environ | env, check=True)


def test_registry_dependency_is_built_at_its_locked_version(tmp_path):
    registry, env = tmp_path / "registry", {"CARGO_HOME": str(tmp_path / "cargo")}
    (registry / "index/ti/me").mkdir(parents=True)

    def publish(version, factor):
        crate = registry / f"times-{version}.crate"
        with tarfile.open(crate, "w:gz") as archive:
            archive.add(write_project(tmp_path / version, library(version, factor)), f"times-{version}")
        line = {"name": "times", "vers": version, "deps": [], "features": {}}
        with (registry / "index/ti/me/times").open("a") as index:
            print(json.dumps(line | {"cksum": hashlib.sha256(crate.read_bytes()).hexdigest()}), file=index)

    publish("1.0.0", 3)
    files = single("by::times(x)", '[dependencies]\nby = { package = "times", version = "1" }')
    files[".cargo/config.toml"] = f'source.crates-io.replace-with = "ours"\nsource.ours.local-registry = "{registry}"'
    folder = write_project(tmp_path / "project", files)
    lock(folder, env)
    publish("1.1.0", 4)
    assert value(folder, {}, env=env) == 15
    lock(folder, env)
    assert value(folder, {}, env=env) == 20

    write_project(folder / "mine", library("1.2.0", 5))
    patched = files["gpu/Cargo.toml"] + '\n[patch.crates-io]\ntimes = { path = "../mine" }'
    (folder / "gpu/Cargo.lock").unlink()
    assert value(folder, {"gpu/Cargo.toml": patched}, env=env) == 25


def test_git_dependency_is_built_at_its_locked_commit(tmp_path):
    env = {"CARGO_HOME": str(tmp_path / "cargo")}

    def commit(factor):
        write_project(tmp_path / "times", library("1.0.0", factor))
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "."]):
            subprocess.run(["git", *words], cwd=tmp_path / "times", check=True)

    commit(3)
    files = single("times::times(x)", "[dependencies]\ntimes.workspace = true\n[workspace.dependencies]\n")
    files["gpu/Cargo.toml"] += f'times = {{ git = "{(tmp_path / "times").as_uri()}" }}'
    folder = write_project(tmp_path / "project", files)
    lock(folder, env)
    commit(4)
    assert value(folder, {}, env=env) == 15
    lock(folder, env)
    assert value(folder, {}, env=env) == 20
