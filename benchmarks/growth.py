"""How the time of each job grows with its size. It needs no GPU."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import crosswarp as cw

HEAD = ".version 7.0\n.target sm_75\n.address_size 64\n"
ENTRY = """.visible .entry {}(.param .u64 x, .param .u64 y) {{
  .reg .b64 from, to; .reg .b32 value;
  ld.param.u64 from, [x]; ld.param.u64 to, [y]; ld.u32 value, [from]; st.u32 [to], value; ret;
}}
"""
LAUNCH = 'source="k.ptx"\nblock=1\ngrid=1\n'  # Terse, so that 10,000 kernels fit in one crosswarp.toml.
RUNS = 5

Job = Callable[[], object]


def crosswarp(*words: object, home: Path, status: int = 0) -> str:
    command = ["crosswarp", *map(str, words)]
    done = subprocess.run(command, env={**os.environ, "CROSSWARP_HOME": str(home)}, capture_output=True, text=True)
    if done.returncode != status or "warning" in done.stderr:
        sys.exit(f"{' '.join(command)} ended with status {done.returncode}:\n{done.stderr}")
    return done.stderr


def project(folder: Path, tables: str, entries: int = 1, version: str = "1.0.0") -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "k.ptx").write_text(HEAD + "".join(ENTRY.format(f"k{i}") for i in range(entries)))
    (folder / "crosswarp.toml").write_text(f'[package]\nname = "demo"\nversion = "{version}"\n{tables}')
    return folder


def built(folder: Path) -> Path:
    crosswarp("build", folder, "-o", folder / "demo.cwk", home=Path(tempfile.mkdtemp(dir=folder)))
    return folder / "demo.cwk"


def kernels(count: int, entries: int) -> str:
    table = '[[kernel]]\nsignature="f{}(x:f32[1],y:out f32[1])"\nentry="k{}(x,y)"\n' + LAUNCH
    return "".join(table.format(i, i % entries) for i in range(count))


def variants(count: int, signature: str, condition: str) -> str:
    keys = f'signature = "{signature}"\nentry = "k0(x, y)"\nrequires = ["{condition}"]\n'
    return f"[[kernel]]\n{keys}{LAUNCH}constants = {{ N = {list(range(1, count + 1))} }}\n"


def publishing(signature: str, before: str, after: str) -> Callable[[Path, int], Job]:
    """Every variant's contract changes, so each needs a proof."""

    def prepare(folder: Path, count: int) -> Job:
        older = built(project(folder / "older", variants(count, signature, before)))
        newer = built(project(folder / "newer", variants(count, signature, after), version="1.1.0"))
        homes = [folder / f"home{run}" for run in range(RUNS)]
        for home in homes:
            crosswarp("publish", older, home=home)
        return lambda: crosswarp("publish", newer, home=homes.pop())

    return prepare


def writing_stubs(suffix: str) -> Callable[[Path, int], Job]:
    def prepare(folder: Path, count: int) -> Job:
        package = built(project(folder, kernels(count, 1)))
        return lambda: crosswarp("stubs", package, "-o", folder / f"demo{suffix}", home=folder)

    return prepare


def building_entries(folder: Path, count: int) -> Job:
    project(folder, kernels(count, count), count)
    return lambda: built(folder)


def loading_entries(folder: Path, count: int) -> Job:
    package = built(project(folder, kernels(count, count), count))
    program = "import sys, crosswarp as cw; cw.preload(cw.load(sys.argv[1]), 'cpu')"

    def load() -> None:
        home = {"CROSSWARP_HOME": tempfile.mkdtemp(dir=folder)}
        subprocess.run([sys.executable, "-c", program, package], env=os.environ | home, check=True)

    return load


def fetching(folder: Path, count: int) -> Job:
    file = built(project(folder, kernels(count, 1)))

    def fetch() -> object:
        package = cw.load(file)
        return [package[name] for name in package]

    return fetch


JOBS = {
    "publish, variants by `requires`": (
        publishing("f(x: f32[m, n], y: out f32[1])", "n == N and m > 8", "n == N and m > 4"),
        100,
    ),
    "publish, variants by shape": (publishing("f(x: f32[m, N], y: out f32[N])", "m > 8", "m > 4"), 100),
    "C stubs, kernels": (writing_stubs(".h"), 1000),
    "C++ stubs, kernels": (writing_stubs(".hpp"), 1000),
    "Python stubs, kernels": (writing_stubs(".pyi"), 1000),
    "build, entries in one PTX file": (building_entries, 100),
    "load on the CPU, entries in one PTX file": (loading_entries, 100),
    "open and fetch every kernel": (fetching, 1000),
}


def seconds(job: Job, runs: int = RUNS) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    for title, (prepare, size) in JOBS.items():
        if not all(word in title for word in sys.argv[1:]):
            continue
        times = []
        for count in (size, 10 * size):
            with tempfile.TemporaryDirectory() as folder:
                times.append(seconds(prepare(Path(folder), count)))
        print(
            f"{title}: {times[0]:.3f} s at {size:,}, {times[1]:.3f} s at {10 * size:,}: {times[1] / times[0]:.1f} times"
        )


if __name__ == "__main__":
    main()
