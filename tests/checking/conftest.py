import pytest
from support.built import kernel, project
from support.projects import build

PTX = """
.version 7.0
.target sm_70
.address_size 64

.visible .entry trap_if(.param .u32 wanted)
{
  .reg .pred %p;
  .reg .b32 %wanted;
  ld.param.u32 %wanted, [wanted];
  setp.ne.u32 %p, %wanted, 0;
  @%p trap;
  ret;
}

.visible .entry spin()
{
again:
  bra again;
}
"""


def trapping(signature, when="0", more="", launch="block = 1\ngrid = 1"):
    """A kernel that touches nothing, and fails exactly when an expression holds."""
    return kernel("probes.ptx", signature, f"trap_if({when})", more, launch)


KERNELS = [
    trapping("tiny_float(x: inout f32[n], eps: f32)", "eps <= 0.0", 'requires = ["eps > 0.0", "eps < 0.001"]'),
    trapping("float_dim(x: f32[n], r: f16, y: inout f32[ceil(n * r)])", "y.size > 7", 'requires = ["r > 0.0"]'),
    trapping(
        "idle(alpha: f32, x: inout f32[m, n], bias: f32[n]? = None)",
        "alpha != alpha",
        launch='block = 32\nthreads = ["m", "n"]',
    ),
    trapping(
        "tiled(a: f32[m, k], c: inout f32[m, n])",
        more='requires = ["m % 128 == 0", "n % 128 == 0", "k % 64 == 0"]',
        launch='block = 1\ngrid = ["m // 128", "n // 128"]',
    ),
    trapping("batched(x: inout f32[..., d])"),
    trapping("fixed(position: inout i32[])", more='check = { position = "0..9" }'),
    trapping("derived(x: inout f32[n, 2 * d], offsets: i32[n + 1], w: f32[d])", more='requires = ["d % 48 == 0"]'),
    trapping(
        "knotted(x: inout u8[a, b], y: u8[c], k: i32)",
        more='requires = ["a >= 1000 and a % 7 == 3", "c == 2 * b + 5", "k < -3", "c % b == 0"]',
    ),
    trapping("indexed(ids: inout i64[n], table: f32[rows])", more='check = { ids = "0..rows", rows = "1..50" }'),
    trapping("unranged(ids: i32[n])", "1"),
    trapping("large(x: f32[n])", "n > 300"),
    trapping("aligned(x: f32[n])", "n > 100", 'requires = ["n % 16 == 0"]'),
    trapping("square(x: f32[m, n])", "m > 20", 'requires = ["m == n"]'),
    trapping("empty(x: f32[m, n])", "n == 0 and m > 0"),
    trapping("absent(x: f32[n], bias: f32[n]? = None)", "n > 0 and not present(bias)"),
    trapping("backwards(x: f32[m, n] strided)", "x.stride[0] < 0"),
    trapping("columns(x: f32[m, n] strided)", "x.stride[0] == 1 and x.stride[1] > 1"),
    trapping("tiers(x: f32[d])", "BLOCK == 512", 'constants = { BLOCK = [256, 512] }\nrequires = ["d <= BLOCK"]'),
    trapping("hidden(x: f32[d])", more="constants = { TILE = [1, 2] }"),
    trapping("partly(x: f32[n])", more='constants = { LEAST = [1000000000, 0] }\nrequires = ["n >= LEAST"]'),
    trapping("impossible(x: f32[n])", more='requires = ["n * n == 2"]'),
    kernel("probes.ptx", "endless(x: f32[n])", "spin()", launch="block = 1\ngrid = 1"),
    trapping("fine(x: f32[n])"),
]


@pytest.fixture(scope="session")
def probes(tmp_path_factory):
    return build(tmp_path_factory.mktemp("probes"), {"probes.ptx": PTX, **project(*KERNELS)})
