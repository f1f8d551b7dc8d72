"""Device time for vecadd on 2^28 floats, written in Rust and in CUDA C++."""

import functools

import crosswarp as cw
import torch
from timing import BUILD, device_microseconds, interleaved


def main() -> None:
    a, b, c = (torch.rand(2**28, device="cuda") for _ in range(3))
    paths = {
        language: functools.partial(cw.load(BUILD / "packages" / package).vecadd, a, b, c=c)
        for language, package in [("CUDA C++", "bench.cwk"), ("Rust", "trio.cwk")]
    }
    for language, launch in paths.items():
        c.zero_()
        if not torch.equal(launch(), a + b):
            raise SystemExit(f"{language} gave wrong values")

    times = interleaved(paths, device_microseconds, rounds=21)
    print(f"{'vecadd on 2^28 floats':36}{'GB/s':>8}{'x C++ time':>12}")
    for language, time in times.items():
        print(f"{language:36}{3 * a.nbytes / time / 1e3:8.0f}{time / times['CUDA C++']:12.3f}")


if __name__ == "__main__":
    main()
