"""The command line of `./dev`."""

from __future__ import annotations

import argparse
import os
import subprocess

from tools import fuzz, lint, lock, stages
from tools.bundle import bundle
from tools.checkout import activate, build, report_failure
from tools.demo import demo


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev", description="Each command sets up and builds whatever is missing.")
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")
    commands.add_parser("demo", help="build the example, and call it from C, C++, Python and Rust")
    commands.add_parser("bundle", help="write dist/bundle/, for a GPU host that is offline")
    testing = commands.add_parser("test", help="run the tests, sanitizers, fuzzers and linters, or some stages")
    testing.add_argument("stages", nargs="*", metavar="STAGE", help=", ".join(stages.STAGES))
    running = commands.add_parser("run", help="run a command with the product on PATH and importable")
    running.add_argument("--no-build", action="store_true", help="use what has been built so far")
    running.add_argument("command", nargs=argparse.REMAINDER)
    commands.add_parser("build", help="build everything, or some CMake targets").add_argument("targets", nargs="*")
    commands.add_parser("lint", help="check all code, or some paths").add_argument("paths", nargs="*")
    commands.add_parser("format", help="format all code, or some paths").add_argument("paths", nargs="*")
    commands.add_parser("lock", help="choose the toolchain's exact builds afresh, from tools/*-packages.txt")
    fuzzing = commands.add_parser("fuzz", help="run each fuzzer, or one, for some seconds")
    fuzzing.add_argument("seconds", type=int)
    fuzzing.add_argument("target", nargs="?", choices=fuzz.TARGETS)
    arguments = parser.parse_args()
    if arguments.name == "fuzz" and arguments.seconds < 1:
        fuzzing.error("give at least 1 second")
    if arguments.name == "test" and not set(arguments.stages) <= set(stages.STAGES):
        testing.error(f"the stages are {', '.join(stages.STAGES)}")
    if arguments.name == "run" and not arguments.command:
        running.error("name a command to run")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    try:
        if arguments.name == "lock":  # It must work when the present lock cannot be installed.
            lock.refresh()
            return 0
        activate()
        if arguments.name == "run":
            if not arguments.no_build:
                build()
            os.execvp(arguments.command[0], arguments.command)
        elif arguments.name == "build":
            build(*arguments.targets)
        elif arguments.name == "lint":
            # Some paths need only the generated header, and a list of units that is up to date.
            build(*(["abi/manifest_generated.h"] if arguments.paths else []))
            lint.check(arguments.paths)
        elif arguments.name == "fuzz":
            build()
            fuzz.fuzz(arguments.seconds, arguments.target)
        elif arguments.name == "format":
            lint.reformat(arguments.paths)
        elif arguments.name == "test":
            return 0 if stages.test(arguments.stages) else 1
        else:
            {"bundle": bundle, "demo": demo}[arguments.name]()
    except (subprocess.CalledProcessError, OSError) as error:
        report_failure(error)
        return 1
    return 0
