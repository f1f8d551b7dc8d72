"""Builds the three-language example, and calls it from C, C++, Python and Rust."""

from __future__ import annotations

from tools.checkout import BUILD, build, run

PACKAGE = "build/packages/trio.cwk"


def demo() -> None:
    build("trio_package", "trio_c", "trio_cpp", "calls_cargo", "crosswarp_native", "crosswarp_llvm")
    for title, command in [
        ("One package, from CUDA C++, Rust, Triton and Numba", ["crosswarp", "inspect"]),
        ("From C", [str(BUILD / "bin/trio_c")]),
        ("From C++", [str(BUILD / "bin/trio_cpp")]),
        ("From Python", ["python", "examples/trio/call.py"]),
    ]:
        print(f"\n== {title}", flush=True)
        run(*command, PACKAGE)
    print("\n== From Rust", flush=True)
    run(BUILD / "bin/trio_rust")
