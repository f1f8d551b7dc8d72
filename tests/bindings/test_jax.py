import crosswarp as cw
import numpy as np
import pytest

jax = pytest.importorskip("jax")
jnp = jax.numpy


def test_64_bit_output_needs_the_64_bit_mode(cases):
    x = jnp.ones((2, 3), "float32")
    with jax.enable_x64(False), pytest.raises(cw.ContractError, match=r"result .* int64 .* int32 .*jax_enable_x64"):
        cases.row_stride(x)
    with jax.enable_x64(True):
        result = cases.row_stride(x)
        assert (result.dtype, result.item()) == ("int64", 3)
    passed, host = cw.Tensor.allocate([], "i64", cw.Tensor.from_dlpack(x).device), np.zeros((), np.int64)
    cases.row_stride(x, result=passed).copy_to_host(host)
    assert host == 3


@pytest.mark.parametrize("transform", [jax.jit, jax.grad, jax.vmap, jax.make_jaxpr])
def test_tracer_is_refused(cases, transform):
    x = jnp.ones((2, 2), "float32")
    with pytest.raises(cw.ContractError, match=r"x is being traced by JAX.*crosswarp.jax.register"):
        transform(lambda x: cases.add_batch(x).sum())(x)
    with pytest.raises(cw.ContractError, match="the array is being traced by JAX"):
        transform(cw.Tensor.from_dlpack)(x)
    with pytest.raises(cw.ContractError, match=r"amount is a .*Tracer, but must be a number"):
        transform(lambda amount: cases.add(np.ones(2, np.float32), amount).sum())(x)
    assert cases.add_batch(x).tolist() == [[2, 2]] * 2


def test_deleted_or_donated_array_is_refused(cases):
    deleted, donated = jnp.ones(4, "float32"), jnp.ones(4, "float32")
    deleted.delete()
    replacement = jax.jit(lambda x: x * 2, donate_argnums=0)(donated)
    for x in (deleted, donated):
        with pytest.raises(cw.ContractError, match="x has been deleted or donated"):
            cases.add(x)
        with pytest.raises(cw.ContractError, match="the array has been deleted or donated"):
            cw.Tensor.from_dlpack(x)
    assert cases.add(replacement).tolist() == [3] * 4


def test_graph_refuses_an_operator_on_its_output_and_a_deleted_input(cases):
    x = jnp.ones(2, "float32")
    with pytest.raises(cw.ContractError, match=r"y is read by Tensor\.__dlpack__"), cw.Graph():
        cases.add(jnp.from_dlpack(cases.add(x)) + 1)
    with cw.Graph() as graph:
        y = cases.add(x)
    graph()
    assert jnp.from_dlpack(y).tolist() == [2, 2]
    x.delete()
    with pytest.raises(cw.ContractError, match="x has been resized or moved"):
        graph()
