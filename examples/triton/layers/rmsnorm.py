import triton
import triton.language as tl

from .common import load_f32, row_of


@triton.heuristics({"BLOCK": lambda arguments: triton.next_power_of_2(arguments["width"])})
@triton.jit
def rmsnorm_kernel(x, weight, y, x_stride, y_stride, width, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    values = load_f32(row_of(x, row, x_stride) + columns, inside)
    scale = tl.rsqrt(tl.sum(values * values) / width + eps)
    tl.store(row_of(y, row, y_stride) + columns, values * scale * load_f32(weight + columns, inside), inside)
