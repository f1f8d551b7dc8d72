"""The stages of `./dev test`, and how they share the cores."""

from __future__ import annotations

import concurrent.futures
import multiprocessing
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

from tools import fuzz, lint, sanitize
from tools.checkout import BUILD, build, cores, report_failure, run, run_ctest
from tools.progress import clock, progress

BACKGROUND_LOG = BUILD / "background.log"


def run_gtest() -> None:
    run_ctest(BUILD)


def run_pytest() -> None:
    in_asan_stage = "--ignore=tests/sanitized/test_compiler.py"
    run("python", "-m", "pytest", f"--numprocesses={cores()}", "--dist=loadfile", "--durations=10", in_asan_stage)


def run_lint() -> None:
    lint.check([])


STAGES = {
    "gtest": run_gtest,
    "pytest": run_pytest,
    "asan": sanitize.check_addresses,
    "tsan": sanitize.check_threads,
    "fuzz": fuzz.check,
    "lint": run_lint,
}

# A whole run does these at the lowest priority, on whatever the tests leave idle. None of them has a time limit.
BACKGROUND = {"asan build": sanitize.build_for_addresses, "tsan build": sanitize.build_for_threads, "lint": run_lint}


@dataclass(frozen=True)
class Outcome:
    name: str
    passed: bool
    seconds: float
    processor_seconds: float


def run_stage(name: str, stage: Callable[[], None]) -> Outcome:
    print(f"\n== {name}", flush=True)
    start, processor_start, passed = time.monotonic(), sum(os.times()[:4]), True
    try:
        stage()
    except (subprocess.CalledProcessError, OSError) as error:
        report_failure(error)
        passed = False
    return Outcome(name, passed, time.monotonic() - start, sum(os.times()[:4]) - processor_start)


def run_in_background() -> list[Outcome]:
    """For a process of its own."""
    os.nice(19)
    with BACKGROUND_LOG.open("w") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
    return [run_stage(f"{name} (background)", stage) for name, stage in BACKGROUND.items()]


def run_all() -> list[Outcome]:
    """A stage whose build is still running in the background waits for it, on the build folder's lock."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        background = pool.submit(run_in_background)
        outcomes = [run_stage(name, stage) for name, stage in STAGES.items() if name not in BACKGROUND]
        with progress(f"Waiting for the stages that write {os.path.relpath(BACKGROUND_LOG)}"):
            others = background.result()
    if not all(outcome.passed for outcome in others):
        print(BACKGROUND_LOG.read_text(errors="replace"))
    return outcomes + others


def test(names: list[str]) -> bool:
    """Runs the stages that are named, or all. Only a failed build stops the others."""
    start = time.monotonic()
    outcomes = [run_stage("build", build)]
    if outcomes[0].passed:
        outcomes += [run_stage(name, STAGES[name]) for name in names] if names else run_all()
    passed = all(outcome.passed for outcome in outcomes)
    total = Outcome("all", passed, time.monotonic() - start, sum(it.processor_seconds for it in outcomes))
    print(f"\n{'stage':24}{'elapsed':>8}{'processor':>11}")
    for it in [*outcomes, total]:
        print(f"{it.name:24}{clock(it.seconds):>8}{clock(it.processor_seconds):>11}  {'ok' if it.passed else 'FAILED'}")
    return passed
