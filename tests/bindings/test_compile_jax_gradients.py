"""Backwards that the examples do not have, against JAX's own derivatives."""

import os
import subprocess
import sys

import crosswarp as cw
import crosswarp.jax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support.projects import PACKAGE_TABLE, build

SOURCE = """
#define EACH int i = threadIdx.x
__global__ void square(const float* x, float* y) { EACH; y[i] = x[i] * x[i]; }
__global__ void first(const float* g, const float* x, float* gx) { EACH; gx[i] = 2 * x[i] * g[i]; }
__global__ void second(const float* ggx, const float* g, const float* x, float* gg, float* gx) {
  EACH; gg[i] = 2 * x[i] * ggx[i]; gx[i] += 2 * g[i] * ggx[i];
}
__global__ void turn(const float2* x, float2* y) { EACH; y[i] = {-x[i].y, x[i].x}; }
__global__ void turn_back(const float2* g, float2* gx) { EACH; gx[i] = {g[i].y, -g[i].x}; }
__global__ void scale(const float* w, float* y) { EACH; y[i] = y[i] * 3 + w[i]; }
__global__ void scale_back(float* gy, float* gw) { EACH; if (gw) gw[i] += gy[i]; gy[i] *= 3; }
"""
KERNELS = {
    "square(x: f32[n], y: out f32[n])": "first",
    "first(grad_y: f32[n], x: f32[n], grad_x: out f32[n])": "second",
    "second(grad_grad_x: f32[n], grad_y: f32[n], x: f32[n], grad_grad_y: out f32[n], grad_x: inout f32[n])": None,
    "turn(x: c64[n], y: out c64[n])": "turn_back",
    "turn_back(grad_y: c64[n], grad_x: out c64[n])": None,
    "scale(w: f32[n], y: inout f32[n])": "scale_back",
    "scale_back(grad_y: inout f32[n], grad_w: atomic f32[n]? = None)": None,
}
SHARDED = """
import sys, crosswarp as cw, crosswarp.jax, jax, jax.numpy as jnp, numpy as np
from jax.sharding import Mesh, PartitionSpec as P
ops = crosswarp.jax.register(cw.load(sys.argv[1]))
def gradients(square, scale):
    each = lambda x, w: jax.lax.psum((square(scale(w, x)) * w).sum(), "d")
    loss = jax.shard_map(each, mesh=Mesh(np.array(jax.devices()), ("d",)), in_specs=(P("d"), P()), out_specs=P())
    return np.concatenate(jax.jit(jax.grad(loss, (0, 1)))(jnp.arange(4.0), jnp.array([1.0, 2.0])))
np.testing.assert_array_equal(gradients(ops.square, ops.scale), gradients(jnp.square, lambda w, y: y * 3 + w))
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    tables = "".join(
        f'[[kernel]]\nsource = "k.cu"\nsignature = "{signature}"\nblock = "n"\ngrid = 1\n'
        + (f'backward = "{backward}"\n' if backward else "")
        for signature, backward in KERNELS.items()
    )
    return build(tmp_path_factory.mktemp("kernels"), {"crosswarp.toml": PACKAGE_TABLE + tables, "k.cu": SOURCE})


@pytest.fixture(scope="module")
def ops(package):
    return crosswarp.jax.register(cw.load(package))


def test_second_derivative_starts_from_zeros(ops):
    def second(square):
        return jax.grad(lambda x: jnp.sin(jax.grad(lambda x: jnp.cos(square(x)).sum())(x)).sum())(jnp.arange(4.0) / 3)

    np.testing.assert_allclose(second(ops.square), second(jnp.square), rtol=1e-5)


def test_complex_backward_is_written_as_for_pytorch(ops):
    def gradient(turn):
        return jax.grad(lambda x: (turn(x * (1 + 2j)) * (3 + 5j)).imag.sum())(jnp.ones(2)).tolist()

    assert gradient(ops.turn) == gradient(lambda x: x * 1j)


@pytest.mark.parametrize("places", [0, 1, (0, 1)])
def test_kernel_that_writes_in_place(ops, places):
    def gradient(scale):
        return jax.jit(jax.grad(lambda w, y: (scale(w, y) * y).sum(), places))(jnp.ones(3), jnp.arange(3.0))

    np.testing.assert_array_equal(gradient(ops.scale), gradient(lambda w, y: y * 3 + w))


def test_gradient_of_a_replicated_input_is_summed_over_the_mesh(package):
    devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "cpu"}
    result = subprocess.run([sys.executable, "-c", SHARDED, package], env=os.environ | devices, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
