"""Host time for the other ways to call one 256-element vecadd from Python, each beside its nearest peer."""

import itertools
from pathlib import Path

import crosswarp as cw
import crosswarp.torch
import cupy
import numpy as np
import torch
import triton
import triton.language as tl
from cuda.core import Device, LaunchConfig, ObjectCode, launch
from timing import BUILD, Launch, host_microseconds, interleaved

N = 256


# Triton reads annotations as its own types.
def _add(a, b, c, n, block: tl.constexpr):  # type: ignore[no-untyped-def]
    i = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(c + i, tl.load(a + i, i < n) + tl.load(b + i, i < n), i < n)


def main() -> None:
    long_a, long_b = (torch.rand(8192, device="cuda") for _ in range(2))
    a, b, c = long_a[:N], long_b[:N], torch.empty(N, device="cuda")
    x, y, z = map(cupy.from_dlpack, (a, b, c))
    bench = cw.load(BUILD / "packages/bench.cwk")
    vecadd, sized, n = bench.vecadd, bench.sized, np.int32(N)
    jit = triton.jit(_add)
    compiled = jit[(1,)](a, b, c, N, N)[(1, 1, 1)]
    raw = cupy.RawKernel(Path(__file__).with_name("kernels").joinpath("vecadd.cu").read_text(), "vecadd")
    gpu = Device()
    gpu.set_current()
    core = ObjectCode.from_fatbin((BUILD / "bin/vecadd.fatbin").read_bytes()).get_kernel("vecadd")
    stream, config = gpu.create_stream(), LaunchConfig(grid=1, block=N)
    operator = crosswarp.torch.register(bench).vecadd
    # The first variant takes sizes up to 8, and the last those from 8,185.
    lows, highs = (
        itertools.cycle([(long_a[:size], long_b[:size]) for size in range(top - 7, top + 1)]) for top in (8, 8192)
    )

    groups: list[dict[str, Launch]] = [
        {
            "crosswarp": lambda: vecadd(a, b, c=c),
            "cuda.core, bare pointers": lambda: launch(
                stream, config, core, a.data_ptr(), b.data_ptr(), c.data_ptr(), n
            ),
            "CuPy RawKernel": lambda: raw((1,), (N,), (x, y, z, n)),
            "Triton, precompiled": lambda: compiled(a, b, c, N, N),
            "Triton JIT": lambda: jit[(1,)](a, b, c, N, N),
        },
        {
            "crosswarp, CuPy arrays": lambda: vecadd(x, y, c=z),
            "RawKernel and three __dlpack__": lambda: (
                x.__dlpack__(),
                y.__dlpack__(),
                z.__dlpack__(),
                raw((1,), (N,), (x, y, z, n)),
            ),
        },
        {
            "torch.add(a, b)": lambda: torch.add(a, b),
            "crosswarp, allocating": lambda: vecadd(a, b),
            "crosswarp, as torch.ops": lambda: operator(a, b),
        },
        {"the first of 1,024 variants": lambda: sized(*next(lows)), "the last": lambda: sized(*next(highs))},
    ]
    for paths in groups:
        for name, call in paths.items():
            c.zero_()
            torch.cuda.synchronize()
            result = call()
            torch.cuda.synchronize()
            found = result if isinstance(result, torch.Tensor) else c
            if not torch.equal(found, (long_a + long_b)[: len(found)]):
                raise SystemExit(f"{name} gave wrong values")
        times = interleaved(paths, host_microseconds, rounds=101)
        first = next(iter(times.values()))
        print(f"{'':36}{'us':>8}{'x first':>12}")
        for name, time in times.items():
            print(f"{name:36}{time:8.3f}{time / first:12.3f}")


if __name__ == "__main__":
    main()
