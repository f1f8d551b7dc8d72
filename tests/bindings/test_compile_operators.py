import crosswarp as cw
import crosswarp.torch
import numpy as np
import pytest
import torch
from support.operators import PTX

X = np.float32([1, 2])


def times(factor, name="part"):
    return cw.compile([], signature=f"{name}(x: f32[n], y: out f32[n])", steps=[f"scale(x, {factor}, y=y)"])


def twice_over(part, name):
    steps = [f"{part.__name__}(x, y=t)", f"{part.__name__}(t, y=y)"]
    return cw.compile([part], signature=f"{name}(x: f32[n], y: out f32[n])", temporaries=["t: f32[n]"], steps=steps)


def test_saved_operators_keep_their_own_callees_of_one_name(tmp_path):
    kernels = [twice_over(times(2), "a"), twice_over(times(3), "b"), times(5)]
    for order in (kernels, kernels[::-1]):
        cw.save(tmp_path / "all.cwk", order)
        package = cw.load(tmp_path / "all.cwk")
        assert {name: package[name](X)[0] for name in package} == {"a": 4, "b": 9, "part": 5}


def test_backward_travels_with_its_kernel(tmp_path):
    backward = cw.compile(
        [], signature="back(grad_y: f32[n], grad_x: out f32[n])", steps=["scale(grad_y, 7, y=grad_x)"]
    )
    move = cw.compile(PTX, signature="move(x: f32[n], y: out f32[n])", block=1, grid="n", backward=backward)
    for kernels in ([move], [backward, move], [twice_over(move, "again"), move, backward]):
        cw.save(tmp_path / "pair.cwk", kernels)
        assert set(cw.load(tmp_path / "pair.cwk")) - {"again"} == {"move", "back"}
    x = torch.ones(2, requires_grad=True)
    crosswarp.torch.register(cw.load(tmp_path / "pair.cwk"), namespace="compiled_pair").move(x).sum().backward()
    assert x.grad.tolist() == [7, 7]


def test_tracing_refuses_one_tensor_for_two_that_are_written(tmp_path):
    steps = ["scale(a, 2, y=a)", "scale(b, 3, y=b)"]
    cw.save(tmp_path / "two.cwk", cw.compile([], signature="two(a: inout f32[n], b: inout f32[n])", steps=steps))
    two = crosswarp.torch.register(cw.load(tmp_path / "two.cwk"), namespace="written_twice").two
    x = torch.ones(4)
    torch.compile(lambda it: two(it[:2], it[2:]), fullgraph=True, backend="aot_eager")(x)
    with pytest.raises(RuntimeError, match="b is the same tensor as a, but traced code writes both"):
        torch.compile(lambda it: two(it, it), fullgraph=True)(x)
    assert x.tolist() == [2, 2, 3, 3]


def test_mistakes():
    with pytest.raises(TypeError, match="`backward` takes one kernel, but got part, part"):
        cw.compile(PTX, signature="move(x: f32[n], y: out f32[n])", block=1, grid="n", backward=[times(2), times(3)])
    with pytest.raises(cw.BuildError, match=r"steps: f: `part` is no kernel"):
        cw.compile([], signature="f(x: f32[n], y: out f32[n])", steps=["part(x, y=y)"])
    with pytest.raises(cw.BuildError, match="one of the kernels that it is made of has that name too"):
        twice_over(times(2), "part")
    with pytest.raises(TypeError, match="with `steps`, compile takes kernels"):
        cw.compile(PTX, signature="f()", steps=["move()"])
