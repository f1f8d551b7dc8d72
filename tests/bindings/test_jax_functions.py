import functools

import crosswarp as cw
import numpy as np
import pytest
from support.layout import PACKAGES

jax = pytest.importorskip("jax")
jnp = jax.numpy
register = pytest.importorskip("crosswarp.jax").register
close = functools.partial(np.testing.assert_allclose, rtol=2e-4, atol=2e-5)


@pytest.fixture(autouse=True, params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def platform(request):
    with jax.default_device(jax.devices(request.param)[0]), jax.default_matmul_precision("highest"):
        yield request.param


@pytest.fixture(scope="module")
def ops(cases):
    return register(cases)


@pytest.fixture(scope="module")
def layers():
    return register(cw.load(PACKAGES / "operators.cwk"))


def normal(*shape, seed=0):
    return jnp.asarray(np.random.default_rng(seed).normal(size=shape), "float32")


def rmsnorm(x, weight):
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weight


@pytest.mark.parametrize("transform", [lambda it: it, jax.jit])
def test_outputs_have_the_contracts_shapes(ops, transform, platform):
    x = jnp.arange(6.0)
    low, high = transform(lambda x: ops.split(3, ops.add(x * 2, amount=0.5)))(x)
    assert (low.tolist(), high.tolist()) == ([0.5, 2.5, 4.5], [6.5, 8.5, 10.5])
    assert low.devices() == {jax.devices(platform)[0]}
    assert transform(ops.add_optional)(x).tolist() == x.tolist()
    assert transform(ops.add_optional)(x, x).tolist() == (2 * x).tolist()
    assert transform(ops.add)(x[:0]).shape == (0,)
    matrix = x.reshape(2, 3)
    assert transform(lambda it: ops.copy_contiguous(it.T).T)(matrix).tolist() == matrix.tolist()


@pytest.mark.parametrize("transform", [lambda it: it, jax.jit])
def test_written_argument_is_returned_and_keeps_its_own_values(ops, transform):
    values, zero = jnp.arange(4), jnp.zeros((), "int32")
    assert transform(ops.reverse)(values).tolist() == [3, 2, 1, 0]
    assert values.tolist() == [0, 1, 2, 3]
    first, second = transform(lambda it: ops.count(it, it))(zero)
    assert first == second > 0 == zero
    x = jnp.ones(3)
    assert transform(lambda it: ops.add(it, y=it) + it)(x).tolist() == [3] * 3


def test_scalars_arrive_exactly_static_or_traced(ops, cases):
    numbers = {"flag": True, "small": -5, "word": -(2**31), "large": 2**64 - 1, "single": 0.1, "wide": 0.1}
    wanted = cases.echo(**numbers, bits=np.zeros(7, "u8")).tolist()
    with jax.enable_x64(True):
        assert ops.echo(**numbers).tolist() == wanted
        assert jax.jit(lambda it: ops.echo(**it))(numbers | {"large": np.uint64(2**64 - 1)}).tolist() == wanted
    assert jax.jit(ops.add)(jnp.ones(2), 2.5).tolist() == [3.5, 3.5]
    assert jax.jit(ops.split, static_argnames="n")(n=1, x=jnp.ones(2))[0].shape == (1,)
    with pytest.raises(cw.ContractError, match=r"n is an array or is traced.*static_argnums"):
        jax.jit(ops.split)(1, jnp.ones(2))


def test_vmap_and_scan(ops):
    x, amounts = normal(3, 4, 5), jnp.arange(3.0)
    close(jax.jit(jax.vmap(jax.vmap(ops.add), in_axes=1))(x), x.swapaxes(0, 1) + 1)
    close(jax.vmap(ops.add, in_axes=(None, 0))(x[0, 0], amounts), x[0, 0] + amounts[:, None])
    assert jax.vmap(ops.reverse)(jnp.arange(4).reshape(2, 2)).tolist() == [[1, 0], [3, 2]]
    close(jax.lax.scan(lambda it, _: (ops.add(it), None), x[0, 0], length=5)[0], x[0, 0] + 5)


@pytest.mark.parametrize("transform", [lambda it: it, jax.jit, jax.checkpoint])
def test_gradients_are_jaxs_own(layers, transform):
    arguments = normal(7, 16), normal(16, seed=1), normal(16, 3, seed=2)

    def gradients(norm, matmul):
        loss = transform(lambda x, weight, b: jnp.sin(matmul(norm(x, weight), b)).sum())
        return jax.grad(loss, (0, 1, 2))(*arguments)

    for found, wanted in zip(gradients(layers.rmsnorm, layers.matmul), gradients(rmsnorm, jnp.matmul)):
        close(found, wanted)


def test_gradient_for_each_sample(layers):
    x, weight = normal(3, 2, 8), normal(8, seed=1)

    def each(norm):
        return jax.jit(jax.vmap(jax.grad(lambda w, x: jnp.sin(norm(x, w)).sum()), (None, 0)))(weight, x)

    close(each(layers.rmsnorm), each(rmsnorm))


def test_integer_inputs_and_scalars_reach_the_backward(layers):
    with jax.enable_x64(True):
        logits, labels = normal(4, 5), jnp.array([1, 0, 3, 3])
        found = jax.jit(jax.grad(lambda it: layers.cross_entropy(it, labels, ignore_index=0)))(logits)
        kept = jnp.array([0, 2, 3])
        close(found, jax.grad(lambda it: -jax.nn.log_softmax(it)[kept, labels[kept]].mean())(logits))


def test_no_gradient_is_lost_in_silence(ops, layers):
    x, weight = normal(2, 8), normal(8)
    with pytest.raises(cw.ContractError, match="x is being differentiated, but the kernel has no backward"):
        jax.grad(lambda it: ops.add(it).sum())(weight)
    close(jax.grad(lambda it: (ops.add(jax.lax.stop_gradient(it)) * it).sum())(weight), weight + 1)
    with pytest.raises(cw.ContractError, match="eps is being differentiated, but it has no output grad_eps"):
        jax.grad(lambda eps: layers.rmsnorm(x, weight, eps).sum())(0.1)
    with pytest.raises(cw.ContractError, match="a gradient has reached rstd"):
        jax.grad(lambda it: layers.rmsnorm(it, weight, rstd=...)[1].sum())(x)
    with pytest.raises(cw.ContractError, match="has no backward"):
        jax.grad(lambda it: jax.grad(lambda it: layers.rmsnorm(it, weight).sum())(it).sum())(x)


def test_bad_call_is_refused_as_it_is_traced(ops):
    x = jnp.ones(3)
    for call, reason in [
        (lambda: ops.add(x.astype("int32")), "x has dtype i32"),
        (lambda: ops.add_optional(x, x[:2]), r"bias has shape \[2\]"),
        (lambda: ops.add([1.0]), "x is a list, but must be a JAX array"),
        (lambda: ops.add(), "x is missing"),
        (lambda: ops.add(x, size=1), "no parameter 'size'"),
        (lambda: ops.add(x, x), "amount is float32"),
        (lambda: ops.add(np.ones(3)), "x is float64, but JAX cuts that"),
        (lambda: ops.divide(4, 2), "result is int64, but JAX cuts that"),
    ]:
        with pytest.raises(cw.ContractError, match=reason):
            jax.eval_shape(call)


def test_refusal_of_a_launch_is_jaxs_error(ops):
    with jax.enable_x64(True), pytest.raises(Exception, match=r"cases\.echo: small is 300"):
        jax.jit(lambda small: ops.echo(True, small))(300).block_until_ready()


def test_host_does_not_wait_for_the_gpu(ops, layers, platform):
    if platform == "cpu":
        pytest.skip("the CPU device has no stream")
    x, weight = normal(64, 256), normal(256, seed=1)

    def loss(norm, x, scale):
        return jnp.sin(norm(x * scale, weight) * scale).sum()

    @jax.jit
    def step(x):
        late = ops.slow_fill(3.0, 4 * 10**9, y=jax.ShapeDtypeStruct((1,), "float32"))
        return jax.grad(loss, 1)(layers.rmsnorm, x, late)

    step(x).block_until_ready()
    found = step(x)
    assert not found.is_ready()
    close(found, jax.grad(loss, 1)(rmsnorm, x, 3.0), atol=1e-3)
