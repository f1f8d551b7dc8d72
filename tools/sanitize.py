"""Runs the host code's GoogleTest programs under the sanitizers."""

from __future__ import annotations

from tools.checkout import BUILD, build_in, run

# By build folder. These two cannot share a program.
SANITIZERS = {"asan": "address,undefined", "tsan": "thread"}


def check() -> None:
    """The tests read the packages of the ordinary build, which must be up to date."""
    for name, sanitizers in SANITIZERS.items():
        options = [f"CROSSWARP_SANITIZE={sanitizers}", f"CROSSWARP_PACKAGES={BUILD / 'packages'}"]
        build_in(BUILD / name, [*options, "CROSSWARP_CLI=OFF", "CROSSWARP_LLVM=OFF"])
        run("ctest", "--test-dir", BUILD / name, "--output-on-failure", "--no-tests=error", "--parallel", "--progress")
