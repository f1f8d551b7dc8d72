"""Device time for the kernels of examples/triton, packaged and under Triton's JIT, with the same configuration."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import crosswarp as cw
import torch
import triton
from timing import BUILD, Launch, device_microseconds, interleaved

sys.path.append(str(BUILD.parent / "examples/triton"))

# The expected result, the output, the packaged launch and the JIT's.
Case = tuple[torch.Tensor, torch.Tensor, Launch, Launch]


def jit(name: str, grid: tuple[int, ...], *arguments: object, **configuration: object) -> Launch:
    kernel = getattr(importlib.import_module(f"layers.{name}"), f"{name}_kernel")
    while not isinstance(kernel, triton.JITFunction):
        kernel = kernel.fn
    return functools.partial(kernel[grid], *arguments, **configuration)


def halves(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.float16, device="cuda")


def rmsnorm(layers: Any, rows: int = 65536, d: int = 4096) -> Case:
    x, weight, y = halves(rows, d), halves(d), halves(rows, d)
    return (
        torch.nn.functional.rms_norm(x, [d], weight, 1e-6),
        y,
        functools.partial(layers.rmsnorm, x, weight, y=y),
        jit("rmsnorm", (rows,), x, weight, y, d, d, d, 1e-6, BLOCK=4096, num_warps=8),
    )


def matmul(layers: Any, n: int = 4096) -> Case:
    a, b, c = halves(n, n) * n**-0.5, halves(n, n), halves(n, n)
    tiles = {"BLOCK_M": 128, "BLOCK_N": 256, "BLOCK_K": 64, "EVEN_K": True, "num_warps": 8, "num_stages": 3}
    return (
        a @ b,
        c,
        functools.partial(layers.matmul, a, b, c=c),
        jit("matmul", (n // 128 * (n // 256),), a, b, c, n, n, n, n, n, n, **tiles),
    )


def attention(layers: Any, b: int = 2, heads: int = 32, groups: int = 8, length: int = 4096, d: int = 128) -> Case:
    q, k, v, o = (halves(b, count, length, d) for count in (heads, groups, groups, heads))
    sizes = (*q.stride()[:3], *k.stride()[:3], heads // groups, length)
    tiles = {"D": d, "BLOCK_M": 128, "BLOCK_N": 64, "num_warps": 8, "num_stages": 3}
    return (
        torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True),
        o,
        functools.partial(layers.attention, q, k, v, o=o),
        jit("attention", (length // 128, heads, b), q, k, v, o, *sizes, **tiles),
    )


CASES: dict[str, Callable[[Any], Case]] = {
    "RMSNorm, 65536 x 4096": rmsnorm,
    "matmul, 4096 cubed": matmul,
    "attention, 2 x 32/8 x 4096 x 128": attention,
}


def main() -> None:
    layers = cw.load(BUILD / "packages/layers.cwk")
    print(f"{f'f16, Triton {triton.__version__}':36}{'packaged us':>12}{'JIT us':>10}{'ratio':>8}")
    for title, case in CASES.items():
        expected, output, packaged, under_jit = case(layers)
        for launch in (packaged, under_jit):
            output.zero_()
            launch()
            torch.testing.assert_close(output, expected, atol=5e-3, rtol=5e-3)
        times = interleaved({"packaged": packaged, "JIT": under_jit}, device_microseconds, rounds=51)
        print(f"{title:36}{times['packaged']:12.1f}{times['JIT']:10.1f}{times['packaged'] / times['JIT']:8.3f}")


if __name__ == "__main__":
    main()
