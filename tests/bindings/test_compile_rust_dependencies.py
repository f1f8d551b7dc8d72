"""A dependency that a `#[cuda_module]` shares with its host gives the same value on both sides, or is refused."""

import hashlib
import json
import subprocess
import tarfile

import pytest
from support.cargo import LAUNCH, errors, library, main, manifest, printed, program
from support.projects import write_project

FEATURES = "[features]\nlarge = []\nstd = []\nuse_std = []\n"
VALUE = """#![no_std]
    #[cfg(any(feature = "std", feature = "use_std"))] pub fn pause() { extern crate std; std::thread::yield_now() }
    pub fn value() -> u32 { if cfg!(feature = "large") { 900 } else { 200 } }"""


def diamond(source):
    """The kernel uses `leaf` through `middle`. Only `tool`, which the host alone uses, can ask for its features."""
    asked = '[features]\nlarge = ["leaf/large", "leaf/std", "leaf/use_std"]'
    return {
        "middle/Cargo.toml": manifest("middle", f"[dependencies]\nleaf = {source}"),
        "middle/src/lib.rs": "#![no_std]\npub fn value() -> u32 { leaf::value() }",
        "tool/Cargo.toml": manifest("tool", f"[dependencies]\nleaf = {source}\n{asked}"),
        "tool/src/lib.rs": "",
    }


def both_sides(folder, files, env=None):
    text = main("x + middle::value()", host=f'print!("{{}} ", 5 + middle::value()); {LAUNCH}')
    program(folder, text, 'middle = { path = "middle" }\ntool = { path = "tool" }', files)
    # The last finds what the second has left in the target folder.
    return [printed(folder, "run", f"--features={it}", env=env) for it in ("", "tool/large", "")]


UNIFIED = ["205 205\n", "905 905\n", "205 205\n"]


def test_indirect_dependency_has_the_hosts_features_and_what_they_bring(tmp_path):
    brings = FEATURES.replace("large = []", 'large = ["dep:nine"]')
    files = diamond('{ path = "../leaf" }') | {
        "leaf/Cargo.toml": manifest("leaf", brings + '[dependencies]\nnine = { path = "../nine", optional = true }'),
        "leaf/src/lib.rs": """#![no_std]
            #[cfg(feature = "large")] pub use nine::value;
            #[cfg(not(feature = "large"))] pub fn value() -> u32 { 200 }""",
        "nine/Cargo.toml": manifest("nine"),
        "nine/src/lib.rs": "#![no_std]\npub fn value() -> u32 { 900 }",
    }
    assert both_sides(tmp_path, files) == UNIFIED


def test_indirect_macro_has_the_hosts_features(tmp_path):
    files = diamond('{ path = "../leaf" }') | {
        "leaf/Cargo.toml": manifest("leaf", FEATURES + "[lib]\nproc-macro = true"),
        "leaf/src/lib.rs": """#[proc_macro] pub fn value(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            if cfg!(feature = "large") { "900" } else { "200" }.parse().unwrap() }""",
        "middle/src/lib.rs": "#![no_std]\npub fn value() -> u32 { leaf::value!() }",
    }
    assert both_sides(tmp_path, files) == UNIFIED


def test_indirect_dependency_from_a_registry_has_the_features_of_its_own_version(tmp_path):
    registry = tmp_path / "registry"
    (registry / "index/le/af").mkdir(parents=True)
    for version in ["1.0.0", "2.0.0"]:
        files = {"Cargo.toml": manifest("leaf", FEATURES).replace("1.0.0", version), "src/lib.rs": VALUE}
        crate = registry / f"leaf-{version}.crate"
        with tarfile.open(crate, "w:gz") as archive:
            archive.add(write_project(tmp_path / version, files), f"leaf-{version}")
        line = {"name": "leaf", "vers": version, "deps": [], "features": {"large": [], "std": [], "use_std": []}}
        with (registry / "index/le/af/leaf").open("a") as index:
            print(json.dumps(line | {"cksum": hashlib.sha256(crate.read_bytes()).hexdigest()}), file=index)
    files = diamond('"1"') | {"tool/src/lib.rs": "pub use newer::value;"}
    newer = 'newer = { package = "leaf", version = "2", features = ["large"] }\n'
    files["tool/Cargo.toml"] = files["tool/Cargo.toml"].replace("[features]", newer + "[features]")
    files[".cargo/config.toml"] = f'source.crates-io.replace-with = "ours"\nsource.ours.local-registry = "{registry}"'
    assert both_sides(tmp_path / "from a registry", files, {"CARGO_HOME": str(tmp_path / "cargo")}) == UNIFIED


def test_indirect_dependency_from_git_has_the_hosts_features(tmp_path):
    folder = write_project(tmp_path / "leaf", {"Cargo.toml": manifest("leaf", FEATURES), "src/lib.rs": VALUE})
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-qb", "a/b"], ["add", "."], [*identity, "commit", "-qm", "."]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    files = diamond(f'{{ git = "{folder.as_uri()}", branch = "a/b" }}')
    env = {"CARGO_HOME": str(tmp_path / "cargo"), "CARGO_NET_OFFLINE": "false"}
    assert both_sides(tmp_path / "from git", files, env) == UNIFIED


def test_library_has_the_features_that_the_program_asks_of_its_indirect_dependency(tmp_path):
    files = diamond('{ path = "../leaf" }') | {"leaf/Cargo.toml": manifest("leaf", FEATURES), "leaf/src/lib.rs": VALUE}
    folder = library(tmp_path, "middle::value()", "", files, 'middle = { path = "../middle" }')
    with (folder / "Cargo.toml").open("a") as listed:
        print('\ntool = { path = "tool", features = ["large"] }', file=listed)
    # Cargo starts the library before it has recorded the leaf.
    (slow := tmp_path / "slow").write_text('#!/bin/sh\n"$@" || exit\n[ "$CARGO_CRATE_NAME" != leaf ] || sleep 8\n')
    slow.chmod(0o755)
    assert printed(folder, env={"RUSTC_WRAPPER": str(slow)}) == "900\n"


SCRIPT = {
    "middle/Cargo.toml": manifest("middle", '[build-dependencies]\nleaf = { path = "../leaf" }'),
    "middle/build.rs": 'fn main() { println!("cargo:rustc-env=VALUE={}", leaf::value()) }',
    "middle/src/lib.rs": '#![no_std]\npub fn value() -> u32 { env!("VALUE").parse().unwrap() }',
}
MACRO = {
    "middle/Cargo.toml": manifest("middle", '[dependencies]\nmacros = { path = "../macros" }'),
    "middle/src/lib.rs": "#![no_std]\npub fn value() -> u32 { macros::value!() }",
    "macros/Cargo.toml": manifest("macros", '[lib]\nproc-macro = true\n[dependencies]\nleaf = { path = "../leaf" }'),
    "macros/src/lib.rs": """#[proc_macro] pub fn value(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
        leaf::value().to_string().parse().unwrap() }""",
}


@pytest.mark.parametrize("user", [SCRIPT, MACRO], ids=["script", "macro"])
def test_what_builds_a_dependency_has_the_hosts_features(tmp_path, user):
    files = diamond('{ path = "../leaf" }') | {"leaf/Cargo.toml": manifest("leaf", FEATURES), "leaf/src/lib.rs": VALUE}
    files["tool/Cargo.toml"] = files["tool/Cargo.toml"].replace("[dependencies]", "[build-dependencies]")
    assert both_sides(tmp_path, files | user | {"tool/build.rs": "fn main() {}"}) == UNIFIED


@pytest.mark.parametrize(
    "system",
    [
        {},
        {
            "system/src/lib.rs": "#![no_std]\npub fn seed() {}",
            "system/build.rs": 'fn main() { std::env::var("CARGO_CFG_UNIX").unwrap(); }',
        },
    ],
    ids=["uses std", "script fails"],
)
def test_feature_that_only_a_host_can_have_is_left_out(tmp_path, system):
    """As a random generator's traits are used by a kernel, while the host seeds one from its system."""
    features = """[features]
        default = ["std"]
        std = []
        large = []
        logs = ["std"]
        seeds = ["large", "system/fast"]
        [dependencies]
        system = { package = "os-system", path = "../system", optional = true }"""
    files = {
        "leaf/Cargo.toml": manifest("leaf", features),
        "leaf/src/lib.rs": VALUE.replace("use_std", "logs") + '#[cfg(feature = "seeds")] pub use system::*;',
        "system/Cargo.toml": manifest(
            "os-system", '[features]\nfast = []\n[dependencies]\ncalls = { path = "../calls" }'
        ),
        "system/src/lib.rs": "#![no_std]\npub use calls::*;",
        "calls/Cargo.toml": manifest("calls"),
        "calls/src/lib.rs": "pub fn seed() -> u32 { std::process::id() }",
    }
    listed = 'leaf = { path = "leaf", features = ["logs", "seeds"] }'
    assert printed(program(tmp_path, main("x + leaf::value()"), listed, files | system)) == "905\n"
    stand_in = '#[cfg(not(feature = "seeds"))] pub fn seed() -> u32 { 4 }'
    changed = {"leaf/src/lib.rs": files["leaf/src/lib.rs"] + stand_in}
    assert "`seed` may depend on `seed`" in errors(program(tmp_path, main("x + leaf::seed()"), listed, changed))
    found = errors(program(tmp_path, main("x + calls::seed()"), 'calls = { path = "calls" }'))
    assert "calls/src/lib.rs:1" in found and "The kernels need calls, which does not build" in found, found


def test_method_that_a_withheld_feature_would_override_is_refused(tmp_path):
    leaf = """#![no_std]
        pub trait Round { fn round(x: u32) -> u32 { x } }
        pub struct S; impl Round for S { #[cfg(feature = "precise")] fn round(x: u32) -> u32 { x + 1 } }
        pub fn step(x: u32) -> u32 { S::round(x) }"""
    files = {"leaf/Cargo.toml": manifest("leaf", FEATURES + 'precise = ["std"]'), "leaf/src/lib.rs": leaf}
    found = errors(program(tmp_path, main("leaf::step(x)"), 'leaf = { path = "leaf", features = ["precise"] }', files))
    assert "`step` may depend on `S`" in found, found
