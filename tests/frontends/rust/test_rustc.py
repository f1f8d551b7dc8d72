"""How rustc is found, run and cached."""

import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.layout import PRODUCT
from support.projects import PACKAGE_TABLE, build, build_error, crosswarp, write_project
from support.rust import HEADER, kernel_k, project, wrapped_rustc

TWO_KERNELS = """
#[inline(never)]
fn thé(a: &[u32]) -> u32 { a[thread::index_1d().get()] }

#[kernel]
#[launch_contract(signature = "first(a: u32[n], \\
                                     b: out u32[1])", block = 1, grid = 1, targets = ["sm_80", "sm_90"])]
fn first(a: &[u32], b: *mut u32) { unsafe { *b = thé(a) + file!().len() as u32 } }

#[kernel]
#[launch_contract(signature = "second()", block = "B", grid = 1, constants = { B = [1, 2] })]
fn second() {}
"""
EMPTY = kernel_k("", "", "")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return build(tmp_path_factory.mktemp("reference"), project(TWO_KERNELS)).read_bytes()


@pytest.fixture(scope="module")
def cores(reference):
    return list(Path(os.environ["CROSSWARP_HOME"]).glob("cache/rust/core-*/digests"))


@pytest.fixture
def home(tmp_path, cores):
    """A cache that holds core, which is slow to build, and nothing else."""
    home = tmp_path / "my hôme"
    for core in cores:
        shutil.copytree(core.parent, home / "cache/rust" / core.parent.name)
    return home


def logging_rustc(folder):
    log = folder / "log"
    return log, wrapped_rustc(folder, f'echo "$*" >> {shlex.quote(str(log))}')


def crates_compiled(log):
    return sorted(word.split("=")[1] for word in log.read_text().split() if word.startswith("--crate-name="))


def test_source_is_compiled_once_for_all_kernels_variants_and_targets(tmp_path, reference):
    log, env = logging_rustc(tmp_path)
    assert build(tmp_path, project(TWO_KERNELS), env).read_bytes() == reference
    assert crates_compiled(log) == ["kernels"]


def test_same_bytes_from_any_folder_and_any_way_of_saving(tmp_path, reference):
    files = project(TWO_KERNELS)
    files["k.rs"] = "\ufeff" + files["k.rs"].replace("\n", "\r\n")
    assert build(tmp_path / "mes données = 1", files).read_bytes() == reference


def test_several_sources_build_side_by_side(tmp_path):
    names = {"a": "1 noyau é.rs", "b": "sub/-b.rs", "c": "@c.rs"}
    code = '#[kernel] #[launch_contract(signature = "{0}()", block = 1, grid = 1)] fn {0}() {{}}'
    files = {path: HEADER + code.format(name) for name, path in names.items()}
    files["crosswarp.toml"] = PACKAGE_TABLE + "".join(f'[[kernel]]\nsource = "{path}"\n' for path in files)
    build(tmp_path, files)
    files["sub/-b.rs"] += "\nconst WRONG: u32 = 1.5;"
    assert "--> sub/-b.rs:4:20" in build_error(tmp_path, files)


def test_builds_share_the_cache_and_mend_it(tmp_path, home, reference):
    log, env = logging_rustc(tmp_path)
    env["CROSSWARP_HOME"] = str(home)
    with ThreadPoolExecutor() as pool:
        packages = list(pool.map(lambda name: build(tmp_path / name, project(TWO_KERNELS), env), "abc"))
    assert [package.read_bytes() for package in packages] == [reference] * 3
    assert crates_compiled(log) == ["crosswarp", "crosswarp_macros", "kernels", "kernels", "kernels", "std"]

    next(home.glob("cache/rust/crates-*/libcrosswarp.rlib")).write_bytes(b"")
    (tmp_path / "killer").mkdir()
    killer = wrapped_rustc(tmp_path / "killer", 'case "$*" in *"crate-name=crosswarp "*) kill -9 $PPID; exit;; esac')
    killed = subprocess.run(
        ["crosswarp", "build", tmp_path / "a", "-o", packages[0]], env={**os.environ, **env, **killer}
    )
    assert killed.returncode == -9
    assert build(tmp_path / "a", {}, env).read_bytes() == reference
    assert not list(home.glob("cache/rust/*.partial"))


def test_installed_target_is_used_without_building_core(tmp_path, cores):
    printed = shlex.quote(str(max(cores, key=os.path.getmtime).parent))
    env = wrapped_rustc(tmp_path, f'[ "$1" = --print=sysroot ] && echo {printed} && exit')
    build(tmp_path, EMPTY, {**env, "CROSSWARP_HOME": str(tmp_path / "home")})
    assert not list(tmp_path.glob("home/cache/rust/core-*"))


def test_missing_rustc_says_how_to_install_it(tmp_path):
    error = build_error(tmp_path, EMPTY, {"CROSSWARP_RUSTC": str(tmp_path / "absent")})
    assert "rustc was not found, and it is needed to compile k.rs" in error
    assert "rustup" in error


def test_missing_rust_src_says_how_to_install_it(tmp_path):
    env = wrapped_rustc(tmp_path, f'[ "$1" = --print=sysroot ] && echo {shlex.quote(str(tmp_path))} && exit')
    error = build_error(tmp_path, EMPTY, {**env, "CROSSWARP_HOME": str(tmp_path / "home")})
    assert "neither the nvptx64-nvidia-cuda target nor rust-src" in error
    assert "rustup target add" in error


def test_missing_linker_says_how_to_install_it(tmp_path, home):
    error = build_error(tmp_path, EMPTY, {"CROSSWARP_HOME": str(home), "CC": str(tmp_path / "absent-gcc")})
    assert "install gcc or clang" in error
    assert "absent-gcc" in error


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("s/LLVM version: [0-9]*/LLVM version: 99/", "writes LLVM 99 bitcode, but Crosswarp reads LLVM 22 and older"),
        ("s/release: .*/release: 1.80.0/", "Rust 1.88 or later is needed"),
    ],
)
def test_rustc_of_the_wrong_age_is_refused(tmp_path, edit, message):
    env = wrapped_rustc(tmp_path, f"\"$RUSTC\" -vV | sed '{edit}'; exit")
    assert message in build_error(tmp_path, EMPTY, env)


def test_another_toolchain_serves_when_the_default_is_too_new(tmp_path, reference):
    def installed(folder, script):
        folder.mkdir(parents=True)
        wrapped_rustc(folder, script)

    too_new = "\"$RUSTC\" -vV | sed 's/LLVM version: [0-9]*/LLVM version: 99/'; exit"
    installed(tmp_path / "bin", too_new)
    installed(tmp_path / "rustup/toolchains/stable/bin", too_new)
    for tool in ["ptxas", "sed"]:
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    env = {"PATH": f"{tmp_path}/bin:{PRODUCT}/bin", "RUSTUP_HOME": str(tmp_path / "rustup")}
    assert "Run `rustup toolchain install 1.96 " in build_error(tmp_path, project(TWO_KERNELS), env)
    installed(tmp_path / "rustup/toolchains/older/bin", "")
    assert build(tmp_path, {}, env).read_bytes() == reference
    assert "toolchains/older/bin/rustc" in crosswarp("doctor", env=env).stdout


def test_product_without_llvm_refuses_rust(tmp_path):
    product = shutil.copytree(PRODUCT, tmp_path / "product", ignore=shutil.ignore_patterns("*llvm*", "include"))
    program = product / "bin/crosswarp"
    command = [program, "build", write_project(tmp_path, EMPTY), "-o", tmp_path / "out.cwk"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "libcrosswarp_llvm.so" in result.stderr
    assert "CROSSWARP_LLVM=ON" in result.stderr


def test_std_is_core_under_another_name(tmp_path):
    code = EMPTY["k.rs"].replace("#![no_std]", "use std::{cmp::max, vec::Vec};")
    error = build_error(tmp_path, {**EMPTY, "k.rs": code})
    assert "unresolved import `std::vec`" in error
    assert "cmp`" not in error


def test_target_below_sm_70_is_refused_with_the_reason(tmp_path):
    error = build_error(tmp_path, kernel_k("", "", "", 'block = 1\ngrid = 1\ntargets = ["sm_61"]'))
    assert "target sm_61 is too old: the oldest is sm_70, the first whose threads are scheduled one by one" in error
