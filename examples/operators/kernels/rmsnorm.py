import triton
import triton.language as tl


@triton.jit
def forward(x, weight, eps, y, rstd, saves_rstd, d, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < d
    values = tl.load(x + row * d + columns, inside, 0).to(rstd.dtype.element_ty)
    scale = 1 / tl.sqrt(tl.sum(values * values) / d + eps)
    tl.store(y + row * d + columns, values * scale * tl.load(weight + columns, inside, 0), inside)
    tl.store(rstd + row, scale, saves_rstd != 0)


@triton.jit
def backward(grad_y, x, weight, rstd, grad_x, partial, rows, d, BLOCK: tl.constexpr):
    """Each program takes every so many rows, and gives its part of the weight's gradient."""
    part = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < d
    weights = tl.load(weight + columns, inside, 0).to(rstd.dtype.element_ty)
    total = tl.zeros([BLOCK], rstd.dtype.element_ty)
    for row in range(part, rows, tl.num_programs(0)):
        scale = tl.load(rstd + row)
        normed = tl.load(x + row * d + columns, inside, 0) * scale
        gradient = tl.load(grad_y + row * d + columns, inside, 0).to(rstd.dtype.element_ty)
        total += gradient * normed
        gradient *= weights
        tl.store(grad_x + row * d + columns, (gradient - normed * (tl.sum(gradient * normed) / d)) * scale, inside)
    tl.store(partial + part * d + columns, total, inside)
