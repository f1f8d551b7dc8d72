import triton
import triton.language as tl


@triton.jit
def from_host(x, y):
    corner = [tl.program_id(0) * x.block_shape[0], tl.program_id(1) * x.block_shape[1]]
    y.store(corner, 2 * x.load(corner))


@triton.jit
def on_device(x, y, m, n, x_stride, y_stride):
    from_host(
        tl.make_tensor_descriptor(x, [m, n], [x_stride, 1], [16, 64]),
        tl.make_tensor_descriptor(y, [m, n], [y_stride, 1], [16, 64]),
    )


@triton.jit
def product(a, b, c):
    row, column = tl.program_id(0) * 64, tl.program_id(1) * 64
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, a.shape[1], 32):
        total = tl.dot(a.load([row, start]), b.load([start, column]), total)
    c.store([row, column], total)


@triton.jit
def reverse(x, y, memory):
    i = tl.arange(0, 128)
    floats = memory.to(tl.pointer_type(tl.float32))
    tl.store(floats + i, tl.load(x + i))
    tl.debug_barrier()
    tl.store(y + i, tl.load(floats + 127 - i))
