"""Builds the product with the sanitizers, and runs tests on it. They read the packages of the ordinary build."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys

from tools.checkout import BUILD, build_in, cores, run_ctest
from tools.toolchain import HOST, ROOT

# These two sanitizers cannot share a program.
ASAN = BUILD / "asan"
TSAN = BUILD / "tsan"
ASAN_OPTIONS = ["CROSSWARP_SANITIZE=address,undefined"]

# These would take minutes each. The instrumented compiler reads the same PTX as the second, in tests/sanitized.
WITHOUT_LONG_TESTS = ["--exclude-regex", "Proof.HoldsForEveryCallOfRandomContracts|PtxWriter.EveryBuiltPackage"]

# The part of pytest that runs on the instrumented product too. Tests that make thousands of checked launches would
# take too long there.
ASAN_TESTS = [
    "tests/sanitized",
    "tests/conformance/test_cooperation.py",
    "tests/conformance/test_cpu_failures.py",
    "tests/runtime/cpu/bounds",
    "tests/runtime/cpu/check",
    "tests/runtime/cpu/test_loading.py",
    # It crashes on purpose.
    "--deselect=tests/conformance/test_cpu_failures.py::test_a_fault_outside_a_kernel_goes_to_the_earlier_handler",
]


def with_clang(options: list[str]) -> list[str]:
    sysroot = f"--sysroot={os.environ['CONDA_PREFIX']}/{HOST}/sysroot"
    compilers = ["CMAKE_C_COMPILER=clang", "CMAKE_CXX_COMPILER=clang++"]
    flags = [f"CMAKE_C_FLAGS={sysroot}", f"CMAKE_CXX_FLAGS={sysroot}"]
    return [*compilers, *flags, f"CROSSWARP_PACKAGES={BUILD / 'packages'}", *options]


def build_for_addresses(*targets: str) -> None:
    build_in(ASAN, with_clang([*ASAN_OPTIONS, "CROSSWARP_PYTHON=ON"]), *targets)


def build_for_threads() -> None:
    build_in(TSAN, with_clang(["CROSSWARP_SANITIZE=thread", "CROSSWARP_CLI=OFF", "CROSSWARP_LLVM=OFF"]))


def run_instrumented(*arguments: str) -> None:
    """Runs pytest on the product in build/asan.

    Reports go to files, and any file is a failure: a test that expects a refusal could take a finding for one.
    """
    reports = ASAN / "reports"
    shutil.rmtree(reports, ignore_errors=True)
    reports.mkdir()
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([str(ASAN / "site/crosswarp/bin"), os.environ["PATH"]]),
        "PYTHONPATH": str(ASAN / "site"),
        "ASAN_OPTIONS": f"log_path='{reports}/report'",
        "UBSAN_OPTIONS": f"log_path='{reports}/report':print_stacktrace=1",
    }
    result = subprocess.run([ASAN / "bin/python", "-m", "pytest", *arguments], cwd=ROOT, env=environment, check=False)
    found = sorted(reports.iterdir())
    for report in found[:5]:
        print(report.read_text(errors="replace"), file=sys.stderr)
    if found:
        raise OSError(f"the sanitizers wrote {len(found)} reports in {reports}")
    result.check_returncode()


def check_addresses() -> None:
    build_for_addresses()
    run_ctest(ASAN, *WITHOUT_LONG_TESTS)
    run_instrumented(f"--numprocesses={cores()}", "--dist=loadfile", "--durations=5", "-m", "not slow", *ASAN_TESTS)


def check_threads() -> None:
    build_for_threads()
    run_ctest(TSAN, *WITHOUT_LONG_TESTS)
