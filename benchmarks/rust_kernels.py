"""Device time for each kernel of examples/rust, beside its twin in CUDA C++, or for `hgemm`, beside cuBLAS."""

import functools
from collections.abc import Iterator

import crosswarp as cw
import torch
from timing import BUILD, device_microseconds, interleaved

Case = tuple[str, str, list[torch.Tensor], dict[str, torch.Tensor]]


def cases() -> Iterator[Case]:
    """A label, the kernel, its inputs, and its output by name."""
    x = torch.rand(2**28)
    yield "vecadd, 2^28", "vecadd", [x, torch.rand_like(x)], {"c": torch.empty_like(x)}
    square = torch.rand(4096, 4096)
    yield "matmul, 4096^3", "matmul", [square, torch.rand_like(square)], {"c": torch.empty_like(square)}
    wide = x.view(2**14, 2**14)
    yield "transpose, 16384^2", "transpose", [wide], {"y": torch.empty_like(wide)}
    rows = x.view(-1, 4096)
    yield "row_sums, 65536 x 4096", "row_sums", [rows], {"sums": torch.empty(len(rows))}
    yield "row_norms, 65536 x 4096", "row_norms", [rows], {"norms": torch.empty(len(rows))}
    counts = torch.empty(256, dtype=torch.int32).view(torch.uint32)
    yield "histogram, 2^28", "histogram", [(x * 256).byte()], {"counts": counts}
    yield "swish, 2^28 f32", "swish", [x], {"y": torch.empty_like(x)}
    yield "swish, 2^28 f16", "swish", [x.half()], {"y": torch.empty_like(x, dtype=torch.half)}


def time_hgemm(package: cw.Package, m: int, k: int, n: int) -> None:
    a, b = torch.randn(m, k).half(), torch.randn(k, n).half()
    c = package.hgemm(a, b)
    torch.testing.assert_close(c.double(), a.double() @ b.double(), rtol=1e-3, atol=1e-2)
    paths = {"Rust": lambda: package.hgemm(a, b, c=c), "cuBLAS": lambda: torch.matmul(a, b, out=c)}
    rust, cublas = interleaved(paths, device_microseconds, rounds=31).values()
    print(f"{f'hgemm, {m} x {k} x {n}':28}{rust:10.1f}{cublas:10.1f}{rust / cublas:8.3f}")


def main() -> None:
    torch.set_default_device("cuda")
    packages = {name: cw.load(BUILD / "packages" / f"{name}.cwk") for name in ("rust", "twins")}
    print(f"{'microseconds':28}{'Rust':>10}{'C++':>10}{'ratio':>8}")
    for label, kernel, inputs, outputs in cases():
        paths = {name: functools.partial(package[kernel], *inputs, **outputs) for name, package in packages.items()}
        (output,) = outputs.values()
        results = []
        for launch in paths.values():
            output.view(torch.uint8).zero_()
            launch()
            results.append(output.double())
        torch.testing.assert_close(results[0], results[1], rtol=1e-5, atol=0)
        rust, cpp = interleaved(paths, device_microseconds, rounds=11).values()
        print(f"{label:28}{rust:10.1f}{cpp:10.1f}{rust / cpp:8.3f}")
    print(f"{'':28}{'Rust':>10}{'cuBLAS':>10}{'ratio':>8}")
    time_hgemm(packages["rust"], 4096, 4096, 4096)
    time_hgemm(packages["rust"], 4000, 3000, 5000)


if __name__ == "__main__":
    main()
