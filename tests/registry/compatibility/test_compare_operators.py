import pytest
from support.operators import files, move, operator
from support.projects import build, crosswarp

STEP = operator("move(x, y=y)")
PUBLIC = move("f(x: f32[n], y: out f32[n])", "")
BACKWARD = operator("copy(grad_y, y=grad_x)", signature="g(grad_y: f32[n], grad_x: out f32[n])")
SAVING = operator(
    "copy(x, y=y)",
    {"if": "present(s)", "steps": ["copy(x, y=s)"]},
    signature="f(x: f32[n], y: out f32[n], s: out f32[n]? = None)",
)
TAKING = operator("copy(s, y=grad_x)", signature="g(grad_y: f32[n], s: f32[n], grad_x: out f32[n])")
CHANGES = {
    "output_becomes_a_statistic": ([SAVING], [SAVING + 'backward = "g"\n', TAKING], "its backward now takes s"),
    "nothing": ([move(), STEP], [move(), STEP], None),
    "operator_becomes_a_kernel": ([move(), STEP], [PUBLIC], None),
    "callee_is_narrowed": (
        [move(), STEP],
        [move(more='private = true\nrequires = ["n < 1000"]'), STEP],
        "is now refused",
    ),
    "kernel_becomes_a_narrower_operator": (
        [PUBLIC],
        [move("move(x: f32[n] align 64, y: out f32[n])"), STEP],
        "aligned to 64",
    ),
    "other_steps": ([move(), STEP], [operator("copy(x, y=y)")], "warning"),
    "kernel_becomes_private": ([move(more=""), STEP], [move(), STEP], "move: it is now private"),
    "backward_is_dropped": (
        [move(), STEP + 'backward = "g"\n', BACKWARD],
        [move(), STEP, BACKWARD],
        "no longer has a backward",
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_publish(tmp_path, name):
    *releases, finding = CHANGES[name]
    for version, tables in zip(["1.0.0", "1.1.0"], releases):
        project = {path: text.replace("1.0.0", version) for path, text in files(*tables).items()}
        result = crosswarp(
            "publish", build(tmp_path / version, project), env={"CROSSWARP_HOME": str(tmp_path / "home")}
        )
    assert result.returncode == (finding not in (None, "warning"))
    assert finding in result.stderr if finding else not result.stderr
