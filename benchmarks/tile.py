"""Device time for examples/tile: add beside a device copy, softmax beside Triton's at its best configuration, matmul
beside cuBLAS's, and attention beside the Triton example's."""

import functools

import crosswarp as cw
import torch
import triton
import triton.language as tl
from timing import BUILD, Launch, device_microseconds, interleaved

# Each is far larger than the L2 cache.
SOFTMAX_SHAPES = [(262144, 256), (65536, 1024), (16384, 4096), (8192, 8192), (65536, 781), (16384, 3000)]
# As m, n and k. In the last, no row is aligned for TMA or for any asynchronous copy.
MATMUL_SHAPES = [(4096, 4096, 4096), (8192, 8192, 8192), (4000, 3000, 5000), (4001, 3001, 5001)]
ATTENTION_SHAPE = (2, 32, 4096, 128)


@triton.jit  # type: ignore[untyped-decorator]
def softmax_kernel(x: tl.tensor, y: tl.tensor, m: tl.tensor, d: tl.tensor, R: tl.constexpr, C: tl.constexpr) -> None:
    rows = tl.program_id(0) * R + tl.arange(0, R)[:, None]
    columns = tl.arange(0, C)[None, :]
    inside = (rows < m) & (columns < d)
    values = tl.load(x + rows * d + columns, mask=inside, other=-float("inf"))
    powers = tl.exp(values - tl.max(values, 1, keep_dims=True))
    tl.store(y + rows * d + columns, powers / tl.sum(powers, 1, keep_dims=True), mask=inside)


def compare_add(tile: cw.Package) -> None:
    x, y, z = (torch.rand(2**28, device="cuda") for _ in range(3))
    if not torch.equal(tile.add(x, y, z=z), x + y):
        raise SystemExit("add gave wrong values")
    paths: dict[str, Launch] = {"add": functools.partial(tile.add, x, y, z=z), "copy": functools.partial(z.copy_, x)}
    times = interleaved(paths, device_microseconds, rounds=21)
    add, copy = 3 * x.nbytes / times["add"] / 1e3, 2 * x.nbytes / times["copy"] / 1e3
    print(f"add on 2^28 floats: {add:.0f} GB/s, which is {add / copy:.1%} of a device copy's {copy:.0f}")


def compare_softmax(tile: cw.Package, m: int, d: int) -> None:
    x, y = torch.randn(m, d, device="cuda"), torch.empty(m, d, device="cuda")
    width = triton.next_power_of_2(d)
    paths: dict[str, Launch] = {"tile": functools.partial(tile.softmax, x, y=y)}
    for rows in {1, max(2048 // width, 1)}:
        for warps in (2, 4, 8, 16):
            launch = softmax_kernel[(triton.cdiv(m, rows),)]
            paths[f"{rows} rows, {warps} warps"] = functools.partial(launch, x, y, m, d, rows, width, num_warps=warps)
    for launch in paths.values():
        y.zero_()
        launch()
        torch.testing.assert_close(y, x.softmax(-1))
    times = interleaved(paths, device_microseconds, rounds=11)
    ours = times.pop("tile")
    best = min(times, key=times.__getitem__)
    print(f"{f'{m} x {d}':16}{ours:10.1f}{times[best]:11.1f}{times[best] / ours:10.1%}   {best}")


def compare(name: str, operations: float, ours: Launch, peer: str, theirs: Launch) -> None:
    times = interleaved({"ours": ours, "theirs": theirs}, device_microseconds, rounds=15)
    print(
        f"{name:32}{times['ours']:8.1f} us, {operations / times['ours'] / 1e6:.0f} TFLOP/s: "
        f"{times['theirs'] / times['ours']:.3f} of the speed of {peer}, at {times['theirs']:.1f} us"
    )


def compare_matmul(tile: cw.Package, m: int, n: int, k: int) -> None:
    a, b, c = (torch.randn(shape, device="cuda").half() for shape in [(m, k), (k, n), (m, n)])
    torch.testing.assert_close(tile.matmul(a, b, c=c), (a.double() @ b.double()).half(), atol=1e-2, rtol=2e-3)
    ours, theirs = functools.partial(tile.matmul, a, b, c=c), functools.partial(torch.matmul, a, b, out=c)
    compare(f"matmul {m} x {n} x {k}", 2 * m * n * k, ours, "cuBLAS", theirs)


def compare_attention(tile: cw.Package, layers: cw.Package) -> None:
    q, k, v, o = (torch.randn(ATTENTION_SHAPE, device="cuda").half() for _ in range(4))
    expected = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True).half()
    ours, theirs = (functools.partial(package.attention, q, k, v, o=o) for package in (tile, layers))
    for launch in ours, theirs:
        o.zero_()
        torch.testing.assert_close(launch(), expected, atol=2e-3, rtol=2e-3)
    name = f"attention {' x '.join(map(str, ATTENTION_SHAPE))}"
    compare(name, 2 * q.numel() * q.shape[2], ours, "the Triton example", theirs)


def main() -> None:
    tile = cw.load(BUILD / "packages/tile.cwk")
    compare_add(tile)
    print(f"{'softmax':16}{'tile us':>10}{'Triton us':>11}{'speed':>10}   Triton's best")
    for m, d in SOFTMAX_SHAPES:
        compare_softmax(tile, m, d)
    for m, n, k in MATMUL_SHAPES:
        compare_matmul(tile, m, n, k)
    compare_attention(tile, cw.load(BUILD / "packages/layers.cwk"))


if __name__ == "__main__":
    main()
