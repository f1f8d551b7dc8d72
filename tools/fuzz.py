"""Runs the libFuzzer targets of tests/fuzz/, from seeds that are cut from the checkout's own projects."""

from __future__ import annotations

import concurrent.futures
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import sanitize
from tools.checkout import BUILD, build_in, cores, project_files, run
from tools.toolchain import ROOT

SOURCE = ROOT / "tests/fuzz"
TARGETS = sorted(path.name.removesuffix("_fuzzer.cpp") for path in SOURCE.glob("*_fuzzer.cpp"))
# It holds the seeds, the findings, what long runs have learnt, and their optimised build.
FOLDER = BUILD / "fuzz"
SEEDS = FOLDER / "seeds"
# Without the last two, the inputs would depend on addresses and on the clock.
SHORT_RUN = ["-runs=5000", "-timeout=60", "-seed=1", "-use_cmp=0", "-reload=0"]


def write_seeds(programs: Path) -> None:
    """From the packages of the ordinary build, and from each [[kernel]] of the checkout."""
    shutil.rmtree(SEEDS, ignore_errors=True)
    run(programs / "write_seeds", SEEDS, *sorted((BUILD / "packages").glob("*.cwk")))
    (SEEDS / "contract").mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(project_files([], "crosswarp.toml")):
        package, *kernels = (ROOT / name).read_text(encoding="utf-8").split("[[kernel]]")
        for index, kernel in enumerate(kernels):
            (SEEDS / f"contract/{number}-{index}").write_text(f"{package}[[kernel]]{kernel}", encoding="utf-8")


def run_fuzzer(program: Path, flags: list[str], learnt: Path) -> None:
    """New inputs go to `learnt`. Only a failure prints libFuzzer's log, whose end names the input."""
    target = program.name
    learnt.mkdir(parents=True, exist_ok=True)
    limits = ["-max_len=4096", "-timeout=10", "-malloc_limit_mb=64", f"-artifact_prefix={FOLDER}/{target}-"]
    # Listed, since a folder's order differs between machines.
    seeds = sorted([*SEEDS.glob(f"{target}/*"), *SOURCE.glob(f"corpus/{target}/*")])
    listing = SEEDS / f"{target}.txt"
    listing.write_text(",".join(str(seed.relative_to(ROOT)) for seed in seeds), encoding="utf-8")
    command: list[str | Path] = [program, *limits, *flags, f"-seed_inputs=@{listing}", learnt]
    result = subprocess.run(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, errors="replace", check=False)
    if result.returncode != 0:
        print(*result.stderr.splitlines()[-100:], sep="\n", file=sys.stderr)
    result.check_returncode()
    totals = next(line for line in result.stderr.splitlines() if "\tDONE" in line)
    print(f"{target}: {totals}", flush=True)


def check() -> None:
    """A short run that can be repeated, on the sanitizers' build. That is not optimised, so an input gets longer."""
    sanitize.build_for_addresses("fuzzers")
    programs = sanitize.ASAN / "fuzz"
    write_seeds(programs)

    def run_briefly(target: str) -> None:
        with tempfile.TemporaryDirectory() as learnt:
            run_fuzzer(programs / target, SHORT_RUN, Path(learnt))

    with concurrent.futures.ThreadPoolExecutor(cores()) as pool:
        list(pool.map(run_briefly, TARGETS))


def fuzz(seconds: int, only: str | None) -> None:
    """Each run goes on from what earlier ones have learnt."""
    options = [*sanitize.ASAN_OPTIONS, "CROSSWARP_SANITIZE_LEVEL=1", "CROSSWARP_LLVM=OFF"]
    build_in(FOLDER / "optimised", sanitize.with_clang(options), "fuzzers")
    programs = FOLDER / "optimised/fuzz"
    write_seeds(programs)
    for target in [only] if only else TARGETS:
        run_fuzzer(programs / target, [f"-max_total_time={seconds}"], FOLDER / "learnt" / target)
