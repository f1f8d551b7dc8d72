"""The planted faults under `crosswarp check`, and under each of compute-sanitizer's tools on a GPU.

Each tool is given the very call that `check` shrank the fault to, in a process of its own. All their output is kept in
the folder that is named as the first argument, if one is.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT

BUILD = Path(__file__).parents[1] / "build"
FAULTS, MISSED = BUILD / "packages/faults.cwk", BUILD / "packages/missed.cwk"
# The padding is off by default. It keeps an overrun from landing in the next allocation.
TOOLS = {"memcheck": ["--padding", "1024"], "racecheck": [], "initcheck": [], "synccheck": []}
# A tool's own kind of finding, and not just its note that the launch failed.
FINDINGS = {
    "memcheck": r"Invalid __|Misaligned|Out-of-range|Malloc/Free",
    "racecheck": r"Race reported|hazard detected|Potential invalid __shared__",
    "initcheck": r"Uninitialized ",
    "synccheck": r"Barrier error",
}
PATIENCE_SECONDS = 30
AT_ONCE = 8  # Contexts are made one after another, so more would be taken for hangs.


@dataclass
class Fault:
    package: Path
    kernel: str
    verdict: str
    settings: list[str]


def faults_in(package: Path) -> list[Fault]:
    report = subprocess.run(["crosswarp", "check", package, "--json"], stdout=PIPE).stdout
    faults = []
    for variant in json.loads(report)["variants"]:
        if variant["variant"] != 0:
            continue
        repeat = next((run["repeat"] for run in variant["runs"] if "repeat" in run), "")
        settings = [word for word in shlex.split(repeat.replace("--seed ", "--seed="))[4:] if "=" in word]
        verdict = {"failed": "found", "passed": "missed"}.get(variant["status"], "not run")
        faults.append(Fault(package, variant["kernel"], verdict, settings))
    return faults


def sanitize(tool: str, package: Path, variant: int, faults: list[Fault]) -> str:
    calls = [word for fault in faults for word in (fault.kernel, *fault.settings)]
    command = ["compute-sanitizer", "--tool", tool, *TOOLS[tool], "--print-limit", "3", "--show-backtrace", "no"]
    command += [str(BUILD / "bin/replay"), str(package), str(variant), *calls]
    with subprocess.Popen(command, stdout=PIPE, stderr=STDOUT, text=True, start_new_session=True) as process:
        try:
            printed = process.communicate(timeout=PATIENCE_SECONDS)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            printed = process.communicate()[0] + "\nhung\n"
    if len(sys.argv) > 1:
        name = faults[0].kernel if variant == 0 else "twins"
        Path(sys.argv[1], f"{name}.{tool}.txt").write_text(f"{shlex.join(command)}\n{printed}")
    return printed


def describe(printed: dict[str, str]) -> str:
    if finders := [tool for tool, text in printed.items() if re.search(FINDINGS[tool], text)]:
        return ", ".join(finders)
    if all(re.search(r"^finished$", text, re.MULTILINE) for text in printed.values()):
        return "missed"
    if hung := [tool for tool, text in printed.items() if text.endswith("\nhung\n")]:
        return "hangs" if len(hung) == len(printed) else f"hangs under {' and '.join(hung)}"
    return "the launch fails"


def main() -> None:
    started = time.monotonic()
    planted = faults_in(FAULTS)
    faults = planted + faults_in(MISSED)
    print(f"crosswarp check took {time.monotonic() - started:.0f} s", file=sys.stderr)
    # A sanitizer that cannot work on this machine would seem to miss everything.
    if describe({"memcheck": (trial := sanitize("memcheck", FAULTS, 1, planted[:1]))}) != "missed":
        sys.exit(f"compute-sanitizer cannot run a correct kernel here:\n{trial}")
    print(subprocess.check_output(["compute-sanitizer", "--version"], text=True).splitlines()[-1], end="\n\n")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        twins = {tool: pool.submit(sanitize, tool, FAULTS, 1, planted) for tool in TOOLS}
        runs = [{tool: pool.submit(sanitize, tool, it.package, 0, [it]) for tool in TOOLS} for it in faults]
        print("| kernel | `crosswarp check` | compute-sanitizer |\n|---|---|---|")
        for fault, run in zip(faults, runs):
            print(f"| `{fault.kernel}` | {fault.verdict} | {describe({tool: run[tool].result() for tool in run})} |")
    alarms = describe({tool: twins[tool].result() for tool in twins})
    print(f"\nOn the corrected twins: {'no alarm' if alarms == 'missed' else alarms}")


if __name__ == "__main__":
    main()
