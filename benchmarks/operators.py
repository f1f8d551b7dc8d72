"""RMSNorm's backward as one operator, beside the wrapper that a Triton library has for the same work."""

import functools
import importlib
import sys

import crosswarp as cw
import torch
import triton
import triton.language as tl
from timing import BUILD, device_microseconds, host_microseconds, interleaved

sys.path.append(str(BUILD.parent / "examples/operators/kernels"))
rows_kernel = importlib.import_module("rmsnorm").backward
PARTS = 2 * torch.cuda.get_device_properties().multi_processor_count


@triton.jit  # type: ignore[untyped-decorator]
def column_sums(partial, sums, parts, d, ROWS: tl.constexpr, COLUMNS: tl.constexpr):  # type: ignore[no-untyped-def]
    columns = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    total = tl.zeros([ROWS, COLUMNS], tl.float32)
    for start in range(0, parts, ROWS):
        rows = start + tl.arange(0, ROWS)[:, None]
        total += tl.load(partial + rows * d + columns, (rows < parts) & (columns < d), 0)
    tl.store(sums + columns, tl.sum(total, 0), columns < d)


def wrapper(
    grad_y: torch.Tensor, x: torch.Tensor, weight: torch.Tensor, rstd: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    rows, d = x.shape
    parts = min(rows, PARTS)
    grad_x, grad_weight = torch.empty_like(x), torch.empty_like(weight)
    partial = torch.empty(parts, d, device=x.device)
    block = 512 if d <= 512 else 4096
    rows_kernel[(parts,)](grad_y, x, weight, rstd, grad_x, partial, rows, d, BLOCK=block, num_warps=8)
    column_sums[((d + 31) // 32,)](partial, grad_weight, parts, d, ROWS=32, COLUMNS=32)
    return grad_x, grad_weight


def main() -> None:
    operators = cw.load(BUILD / "packages/operators.cwk")
    print(f"{'RMSNorm backward, bf16':36}{'operator us':>12}{'wrapper us':>12}{'ratio':>8}")
    for title, shape in [("host", (16, 512)), ("device", (16384, 4096)), ("device", (65536, 4096))]:
        measure = host_microseconds if title == "host" else device_microseconds
        grad_y, x = torch.randn(2, *shape, dtype=torch.bfloat16, device="cuda")
        weight = torch.randn_like(x[0])
        arguments = grad_y, x, weight, operators.rmsnorm(x, weight, rstd=...)[1]
        paths = {it.__name__: functools.partial(it, *arguments) for it in (operators.rmsnorm_backward, wrapper)}
        for _ in range(8):
            torch.testing.assert_close(*(launch() for launch in paths.values()))
        ours, theirs = interleaved(paths, measure, rounds=51).values()
        print(f"{f'{title} time, {shape[0]} x {shape[1]}':36}{ours:12.2f}{theirs:12.2f}{ours / theirs:8.3f}")


if __name__ == "__main__":
    main()
