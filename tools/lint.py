"""The formatters, the linters and the type checker, over all code or some paths."""

from __future__ import annotations

import os
from pathlib import Path

from tools import tidy
from tools.checkout import project_files, run
from tools.toolchain import ROOT

C_FAMILY = (".c", ".cpp", ".h", ".hpp", ".cu", ".cuh")
RUST_CRATES = "bindings/rust/crates/"
CARGO_EXAMPLE = "examples/cargo/"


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
    run("cargo", "build", *workspace)
    built = Path(os.environ["CARGO_TARGET_DIR"], "debug")
    crate = ["--edition=2024", "--crate-type=lib", "--crate-name=kernels", "--emit=metadata", f"--out-dir={built}"]
    imports = [f"--extern=crosswarp={built}/libcrosswarp.rlib", f"-Ldependency={built}/deps"]
    if any(name.startswith(CARGO_EXAMPLE) for name in files):
        run("cargo", "clippy", "--quiet", "--offline", f"--manifest-path={CARGO_EXAMPLE}Cargo.toml", "--", "-Dwarnings")
    for root in sorted({crate_root(name) for name in files if not name.startswith((RUST_CRATES, CARGO_EXAMPLE))}):
        run("clippy-driver", *crate, *imports, "-Dwarnings", root)


def check(paths: list[str]) -> None:
    if python := project_files(paths, ".py", ".pyi"):
        run_on(python, "ruff", "check", "--quiet", "--force-exclude")
        run_on(python, "ruff", "format", "--quiet", "--force-exclude", "--check")
        run("mypy", "--no-error-summary")
    check_rust(paths)
    check_c_family(paths)
