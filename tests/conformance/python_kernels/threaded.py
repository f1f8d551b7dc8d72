from numba import cuda


@cuda.jit(device=True)
def checked(value):
    if value < 0:
        raise ValueError("a value is négative")
    return value


@cuda.jit
def raising(x, y):
    i = cuda.grid(1)
    assert x[i] != 13
    y[i] = checked(x[i]) * 2


@cuda.jit
def in_halves(x, y):
    i = cuda.grid(1)
    y[i] = abs(x[i] * x[i] + x[i]) / x[0] if x[i] > x[1] else -x[i]


@cuda.jit
def reshaping(x, y):
    row, column = cuda.grid(2)
    y[column, row] = x.reshape(2, 3)[row, column]


@cuda.jit
def reversing(staged, y):
    i = cuda.grid(1)
    staged[i] = i
    cuda.cg.this_grid().sync()
    y[i] = staged[staged.size - 1 - i]
