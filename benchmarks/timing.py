"""How the Python benchmarks measure: every path once a round, so that drift hits all alike, and then medians."""

import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import torch

BUILD = Path(__file__).parents[1] / "build"

Launch = Callable[[], object]


def interleaved(paths: Mapping[str, Launch], measure: Callable[[Launch], float], rounds: int) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in paths}
    for _ in range(rounds):
        for name, launch in paths.items():
            samples[name].append(measure(launch))
    return {name: statistics.median(times) for name, times in samples.items()}


def host_microseconds(launch: Launch, batch: int = 200) -> float:
    start = time.perf_counter()
    for _ in range(batch):
        launch()
    elapsed = time.perf_counter() - start
    torch.cuda.synchronize()
    return elapsed / batch * 1e6


def device_microseconds(launch: Launch, batch: int = 10) -> float:
    start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
    launch()  # Keeps the GPU busy while the timed launches are queued.
    start.record()
    for _ in range(batch):
        launch()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / batch * 1e3
