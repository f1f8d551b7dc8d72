"""The CPU device, beside NumPy and Numba's CUDA simulator. It needs no GPU."""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

import crosswarp as cw
import numpy as np
from timing import BUILD, Launch, interleaved

PACKAGE = BUILD / "packages/bench.cwk"
FIRST_CALL = f"""
import time, crosswarp, numpy
a = numpy.ones(256, "f")
start = time.perf_counter()
crosswarp.load({str(PACKAGE)!r}).vecadd(a, a)
print((time.perf_counter() - start) * 1e3)
"""


def milliseconds(launch: Launch) -> float:
    start = time.perf_counter()
    launch()
    return (time.perf_counter() - start) * 1e3


def compare(title: str, paths: dict[str, Launch], result: Any, expected: Any, rounds: int) -> None:
    for launch in paths.values():
        result[:] = 0
        launch()
        np.testing.assert_allclose(result, expected, rtol=1e-5)
    times = interleaved(paths, milliseconds, rounds)
    print(f"{title:36}{'ms':>10}{'x crosswarp':>14}")
    for name, elapsed in times.items():
        print(f"{name:36}{elapsed:10.2f}{elapsed / times['crosswarp']:14.2f}")
    print()


def first_call(home: str) -> float:
    return float(
        subprocess.check_output([sys.executable, "-c", FIRST_CALL], env={**os.environ, "CROSSWARP_HOME": home})
    )


def main() -> None:
    print(f"{len(os.sched_getaffinity(0))} cores\n")
    bench = cw.load(PACKAGE)
    a, b, c = np.random.default_rng(0).random((3, 2**24), np.float32)
    adds: dict[str, Launch] = {
        "crosswarp": lambda: bench.vecadd(a, b, c=c),
        "numpy.add(out=)": lambda: np.add(a, b, out=c),
    }
    compare("vecadd on 2^24 floats", adds, c, a + b, rounds=21)

    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    simulated = importlib.import_module("simulated").block_sums
    x, sums = a[: 16 * 256].reshape(16, 256), np.empty(16, np.float32)
    reductions: dict[str, Launch] = {
        "crosswarp": lambda: bench.block_sums(x, sums=sums),
        "Numba's simulator": lambda: simulated[16, 256](x, sums),
    }
    compare("reduction, 16 blocks of 256", reductions, sums, x.sum(axis=1), rounds=3)

    cold, warm = [], []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as home:
            cold.append(first_call(home))
            warm.append(first_call(home))
    print(
        f"first call in a new process: {statistics.median(cold):.0f} ms, or {statistics.median(warm):.0f} ms if cached"
    )


if __name__ == "__main__":
    main()
