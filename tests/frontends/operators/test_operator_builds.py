import json

import crosswarp as cw
import numpy as np
import pytest
from support.built import kernel
from support.operators import files, move, operator
from support.projects import build, build_error, crosswarp, write_project

T = {"temporaries": ["t: f32[n]"]}
COPY = "copy(x, y=y)"


def nested(depth):
    return COPY if depth == 0 else {"if": "n > 0", "steps": [nested(depth - 1)]}


def chain(length):
    calls = [*(f"g{i + 1}(x, y=y)" for i in range(length - 1)), COPY]
    return "".join(operator(call, signature=f"g{i}(x: f32[n], y: out f32[n])") for i, call in enumerate(calls))


MISTAKES = {
    "`mvoe` is no kernel of this package, and no built-in step; did you mean `move`?": operator("mvoe(x, y=y)"),
    "move(x, y) takes no more by position; outputs are passed by name": operator("move(x, y)"),
    "move(x, y) has no parameter z": operator("move(x, z=y)"),
    "x is passed twice": operator("move(x, x=x, y=y)"),
    "move is not given its y; pass an output or a temporary": operator("move(x)", COPY),
    "`n` is an integer, but move takes x as a tensor": operator("move(n, y=y)"),
    "`None` is None, but move takes x as a tensor": operator("move(None, y=y)"),
    "`t` is f16[?], which move does not take as y": operator("move(x, y=t)", COPY, temporaries=["t: f16[n]"]),
    "`x[0]` is f32[], which move does not take as x": operator("move(x[0], y=y)"),
    "`t` is f32[3], which four does not take as y": operator("four(x, y=t)", COPY, temporaries=["t: f32[3]"])
    + move("four(x: f32[n], y: out f32[4])"),
    "`1.5` is a float, which fill does not take as value": operator("fill(1.5, y=t)", COPY, temporaries=["t: i32[n]"]),
    "`1 / n` divides integers, and so rounds down, but scale takes by as a float": operator("scale(x, 1 / n, y=y)"),
    "x is `in`, but move takes it as y, which is `out`": operator("move(x[:1], y=x[1:2])", COPY),
    "move reads t before any step has written it": operator("move(t, y=y)", **T),
    "copy reads t before any step": operator({"for": "i in 0..n", "steps": ["copy(t, y=y)", "fill(i, y=t)"]}, **T),
    "scale reads y before any step": operator("scale(y, 2, y=y)"),
    "y is `out`, but no step writes it": operator("move(x, y=t)", **T),
    "f32[?] has no such axis": operator("move(x[:, 0], y=y)"),
    "`x` is f32[?], which has no axis 1": operator("sum(x, 1, y=y[0])"),
    "an operator may not call itself, but f calls g calls f": operator("g(x, y=y)")
    + operator("f(x, y=y)", signature="g(x: f32[n], y: out f32[n])"),
    "it calls operators more than 8 deep": chain(9),
    "`if` and `for` are nested more than 8 deep": operator(nested(9)),
    "it has more than 1024 steps": operator(*[COPY] * 1025),
    "`i` depends on i, which has a value only in its loop": operator(
        {"for": "i in 0..2", "steps": [COPY]}, "fill(i, y=y)"
    ),
    "n cannot name a counter": operator({"for": "n in 0..2", "steps": [COPY]}),
    "has `steps`, and either `if` or `for`": operator({"steps": [COPY]}),
    "t is a temporary, so it has a dtype and dims": operator(COPY, temporaries=["t: f32[n] strided"]),
    "nothing uses the scalar k": operator(COPY, signature="f(x: f32[n], k: i32, y: out f32[n])"),
    "`occupancy` is a kernel's": operator("fill(occupancy, y=y)"),
    "the dim 2 * occupancy depends on `occupancy`": move("g(x: f32[n], y: out f32[2 * occupancy])"),
    "unknown key `grid`": operator(COPY, grid=1),
    "every kernel is private": operator(COPY, private=True),
    "overloads must agree on `private`": operator(COPY, signature="move(x: f32[n], y: out f32[n])"),
    "its backward, `move`, is no public kernel": operator(COPY, backward="move"),
    "f, as the backward of f: its output y must be one of grad_x": operator(COPY, backward="f"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake_is_named_at_its_place(tmp_path, message):
    error = build_error(tmp_path, files(move(), MISTAKES[message]))
    assert error.partition("error: ")[2].startswith("crosswarp.toml:")
    assert message in error


def test_what_is_just_within_the_limits_runs(tmp_path):
    package = cw.load(build(tmp_path, files(chain(8), operator(nested(8), *[COPY] * 1015))))
    assert package.g0(package.f(np.float32([1, 2]))).tolist() == [1, 2]


def test_loop_may_read_what_its_last_turn_wrote_and_a_row_drops_what_it_never_takes(tmp_path):
    turn = [{"if": "i > 0", "steps": ["scale(t, 2, y=y)"]}, {"if": "sizeof(T) == 4", "steps": ["move(x, y=t)"]}]
    turn.append({"if": "sizeof(T) == 8", "steps": ["scale(x, 5, y=t)"]})
    table = operator(
        {"for": "i in 0..2", "steps": turn},
        signature="f(x: T[n], y: out T[n])",
        temporaries=["t: T[n]"],
        types={"T": ["f32", "f64"]},
    )
    f = cw.load(build(tmp_path, files(move(), table))).f
    assert (f(np.float32([1])).tolist(), f(np.float64([1])).tolist()) == ([2], [10])


def test_own_kernel_wins_over_a_built_in_step(tmp_path):
    package = build(tmp_path, files(move("sum(x: f32[n], y: out f32[n])"), operator("sum(x, y=y)")))
    assert cw.load(package).f(np.float32([1, 2])).tolist() == [1, 2]


def test_notes(tmp_path):
    write_project(tmp_path, files(move(), operator("copy(x[1:], y=y)")))
    notes = crosswarp("build", tmp_path, "-o", tmp_path / "a.cwk").stderr
    assert "f: its steps refuse the calls that were tried" in notes
    assert "move is private, but no step calls it" in notes


def test_commands_show_an_operator_and_hide_its_parts(tmp_path):
    steps = "move(x, y=t)", {"for": "i in 0..2", "steps": ["scale(t, 3, y=t)"]}, "move(t, y=y)"
    package = build(tmp_path, files(move(), operator(*steps, **T)))
    text = crosswarp("inspect", package).stdout
    assert "private kernel move" in text
    assert (
        "temporary t: f32[n]\n      step 1: move(x, y=t)\n      for i in 0..2\n        step 2: scale(t, 3, y=t)\n"
        in text
    )
    kernels = {it["name"]: it for it in json.loads(crosswarp("inspect", package, "--json").stdout)["kernels"]}
    assert (kernels["f"]["required_features"], kernels["move"]["required_features"]) == (
        ["operator", "zstd"],
        ["private", "zstd"],
    )
    assert crosswarp("unpack", package, "-o", tmp_path / "parts").returncode == 0
    assert crosswarp("stubs", package, "-o", tmp_path / "a.pyi").returncode == 0
    assert [line[:6] for line in (tmp_path / "a.pyi").read_text().splitlines() if line.startswith("def ")] == ["def f("]
    np.save(tmp_path / "x.npy", np.float32([1, 2]))
    assert crosswarp("run", package, "f", "x=x.npy", "y=y.npy", "--device", "cpu", cwd=tmp_path).returncode == 0
    assert np.load(tmp_path / "y.npy").tolist() == [9, 18]
    assert "demo.move: it is private; the package has f" in crosswarp("run", package, "move").stderr


def test_operator_requires_the_features_of_its_callees(tmp_path):
    zeroing = kernel("k.ptx", "move(x: f32[n], y: out f32[n] zeroed)", launch='block = 1\ngrid = "n"')
    package = build(tmp_path, files(zeroing, operator("move(x, y=y)")))
    assert json.loads(crosswarp("inspect", package, "--json").stdout)["kernels"][1]["required_features"] == [
        "operator",
        "zeroed",
        "zstd",
    ]
