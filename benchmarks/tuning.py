"""The exported matmul of examples/library, tuned in its package, against the same wrapper under Triton's autotuner."""

import functools
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import crosswarp as cw
import torch
from timing import BUILD, Launch, device_microseconds, interleaved

sys.path.append(str(BUILD.parent / "examples/library"))
tinyops = importlib.import_module("tinyops")

Sizes = list[tuple[int, int, int]]  # M, N and K.


def cubes(*sides: int) -> Sizes:
    return [(n, n, n) for n in sides]


def batches(*rows: int) -> Sizes:
    return [(m, 4096, 4096) for m in rows]


# The sizes that are tuned, and those between them. The second set has wide gaps.
SETS = [
    (cubes(*range(256, 4096, 512)), cubes(*range(512, 4096, 512), 384)),
    (
        cubes(256, 512, 1024, 2048, 4096) + batches(16, 128, 1024),
        cubes(384, 768, 1536, 3072) + batches(32, 64, 256, 2048),
    ),
]
LAUNCHES = 20


def operands(m: int, n: int, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    a, b = (torch.randn(shape, dtype=torch.float16, device="cuda") for shape in ((m, k), (k, n)))
    return a * k**-0.5, b


def as_graph(launch: Launch) -> Launch:
    """So that neither side's time on the host counts."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(LAUNCHES):
            launch()
    return graph.replay


def compare(tuned: Path, known: Sizes, between: Sizes) -> None:
    sides = {
        "first": cw.load(BUILD / "packages/library.cwk").matmul,
        "tuned": cw.load(tuned).matmul,
        "Triton": tinyops.matmul,
    }
    print(f"{'f16, M x N x K':28}{'untuned us':>12}{'tuned us':>10}{'Triton us':>11}{'ratio':>8}")
    for sizes in known + between:
        a, b = operands(*sizes)
        for matmul in sides.values():
            torch.testing.assert_close(matmul(a, b), a @ b, atol=5e-3, rtol=5e-3)
        graphs = {name: as_graph(functools.partial(matmul, a, b)) for name, matmul in sides.items()}
        times = interleaved(graphs, functools.partial(device_microseconds, batch=2), rounds=15)
        first, ours, theirs = (it / LAUNCHES for it in times.values())
        title = " x ".join(map(str, sizes)) + ", between" * (sizes in between)
        print(f"{title:28}{first:12.1f}{ours:10.1f}{theirs:11.1f}{ours / theirs:8.3f}")


def first_result(side: str) -> None:
    """In a new process that has its imports and its context."""
    a, b = operands(2048, 2048, 2048)
    torch.cuda.synchronize()
    start = time.perf_counter()
    (tinyops if side == "Triton" else cw.load(side)).matmul(a, b)
    torch.cuda.synchronize()
    print((time.perf_counter() - start) * 1e3)


def cold_milliseconds(side: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        cold = {"TRITON_CACHE_DIR": cache, "CROSSWARP_HOME": cache, "CUDA_CACHE_DISABLE": "1"}
        return float(subprocess.check_output([sys.executable, __file__, side], env=os.environ | cold))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tuned = Path(folder, "tuned.cwk")
        for known, between in SETS:
            sizes = [f"{name}={size}" for row in known for name, size in zip("MNK", row)]
            subprocess.run(
                ["crosswarp", "tune", BUILD / "packages/library.cwk", "matmul", *sizes, "-o", tuned], check=True
            )
            compare(tuned, known, between)
        ours, theirs = (statistics.median(cold_milliseconds(side) for _ in range(3)) for side in (str(tuned), "Triton"))
    print(f"first result, 2048 cubed: {ours:.1f} ms tuned, {theirs:.0f} ms Triton, {theirs / ours:.0f} times sooner")


if __name__ == "__main__":
    first_result(sys.argv[1]) if sys.argv[1:] else main()
