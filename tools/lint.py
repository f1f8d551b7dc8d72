"""The formatters, the linters and the type checker, over all code or some paths."""

from __future__ import annotations

import os
from pathlib import Path

from tools import tidy
from tools.checkout import BUILD, build, project_files, run
from tools.toolchain import ROOT

C_FAMILY = (".c", ".cpp", ".h", ".hpp", ".cu", ".cuh")
RUST_CRATES = "bindings/rust/crates/"
# The other Cargo workspaces. A template is a crate only once it has been copied, and the tests lint it then.
WORKSPACES = ["examples/cargo/", "examples/rust-host/", "tests/bindings/rust/", "benchmarks/rust_launch/"]
TEMPLATES = "cli/templates/"


def run_on(files: list[str], *command: str) -> None:
    if files:
        run(*command, *files)


def reformat(paths: list[str]) -> None:
    run_on(project_files(paths, *C_FAMILY), "clang-format", "-i")
    run_on(project_files(paths, ".py", ".pyi"), "ruff", "check", "--quiet", "--force-exclude", "--fix-only")
    run_on(project_files(paths, ".py", ".pyi"), "ruff", "format", "--quiet", "--force-exclude")
    run_on(project_files(paths, ".rs"), "rustfmt", "--edition=2024")


def check_c_family(paths: list[str]) -> None:
    files = project_files(paths, *C_FAMILY)
    run_on(files, "clang-format", "--dry-run", "--Werror")
    if files:
        tidy.check({ROOT / name for name in files})


def crate_root(name: str) -> Path:
    """The file beside this one that declares it as a module, or else itself."""
    path = ROOT / name
    return next((other for other in path.parent.glob("*.rs") if f"mod {path.stem};" in other.read_text()), path)


def check_rust(paths: list[str]) -> None:
    files = project_files(paths, ".rs")
    if not files:
        return
    run("rustfmt", "--edition=2024", "--check", *files)
    workspace = ["--quiet", "--offline", "--workspace", f"--manifest-path={RUST_CRATES}Cargo.toml"]
    run("cargo", "clippy", *workspace, "--", "-Dwarnings")
    # Every other file is a crate of kernels, which needs only to be checked, and so can be on the host.
    run("cargo", "build", "--no-default-features", *workspace)
    built = Path(os.environ["CARGO_TARGET_DIR"], "debug")
    crate = ["--edition=2024", "--crate-type=lib", "--crate-name=kernels", "--emit=metadata", f"--out-dir={built}"]
    imports = [f"--extern=crosswarp={built}/libcrosswarp.rlib", f"-Ldependency={built}/deps"]
    in_cargo = (RUST_CRATES, TEMPLATES, *WORKSPACES)
    for root in sorted({crate_root(name) for name in files if not name.startswith(in_cargo)}):
        run("clippy-driver", *crate, *imports, "-Dwarnings", root)
    for folder in WORKSPACES:
        if any(name.startswith(folder) for name in files):
            build("crosswarp_cli", "crosswarp_llvm")  # Their launchers come from built packages.
            os.environ["CROSSWARP_HOME"] = str(BUILD / "home")
            everything = ["--workspace", "--all-targets", f"--manifest-path={folder}Cargo.toml"]
            run("cargo", "clippy", "--quiet", "--offline", *everything, "--", "-Dwarnings")


def check(paths: list[str]) -> None:
    if python := project_files(paths, ".py", ".pyi"):
        run_on(python, "ruff", "check", "--quiet", "--force-exclude")
        run_on(python, "ruff", "format", "--quiet", "--force-exclude", "--check")
        run("mypy", "--no-error-summary")
    check_rust(paths)
    check_c_family(paths)
