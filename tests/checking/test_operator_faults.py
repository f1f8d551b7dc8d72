"""Faults between an operator's steps, each of which the build cannot see."""

import pytest
from support.operators import files, move, operator
from support.projects import build, crosswarp

UNCHECKED = move("spill(x: f32[n], y: out f32[k])")
FOURS = move("fours(x: f32[n] align 16, y: out f32[n])", 'private = true\nrequires = ["n % 4 == 0"]')
FAULTS = {
    "too_small_for_its_code": (
        ["spill(x, y=t)", "copy(x, y=y)"],
        "t: f32[min(n, 8)]",
        "step 1, `spill(x, y=t)`, where y is t: ",
    ),
    "too_small_for_its_contract": (
        ["move(x, y=t)", "copy(t, y=y)"],
        "t: f32[n // 4 * 4]",
        "y has shape [0], but n = 1",
    ),
    "partly_written": (["move(x[::2], y=t[::2])", "copy(t, y=y)"], "t: f32[n]", "has written its element at offset 1"),
    "partly_written_by_a_kernel": (["spill(x[:8], y=t)", "copy(t, y=y)"], "t: f32[n]", "y[8]"),
    "view_off_by_one": (
        ["copy(x[:n // 2], y=y[:n // 2])", "copy(x[n // 2 + 1:], y=y[n // 2 + 1:])"],
        "t: f32[]",
        "no step would write",
    ),
    "index_off_by_one": (["copy(x, y=y)", "copy(x[min(n, 20)], y=t)"], "t: f32[]", "is outside an axis"),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    tables = [
        operator(*steps, signature=f"{name}(x: f32[n], y: out f32[n])", temporaries=[temporary])
        for name, (steps, temporary, _) in FAULTS.items()
    ]
    right = operator("fours(x, y=t)", "move(t[:1], y=y[:1])", "copy(t[1:], y=y[1:])", temporaries=["t: f32[n]"])
    staged = operator(
        "copy(x, y=t)", "copy(t, y=y)", signature="staged(x: f32[n], y: out f32[n])", temporaries=["t: f32[n]"]
    )
    return build(tmp_path_factory.mktemp("faults"), files(move(), UNCHECKED, FOURS, right, staged, *tables))


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_found(package, name):
    result = crosswarp("check", package, name)
    assert result.returncode == 1
    assert FAULTS[name][2] in result.stdout


def test_callees_own_limits_are_no_fault_and_private_kernels_are_checked_through_operators(package):
    assert crosswarp("check", package, "f").returncode == 0
    report = crosswarp("check", package, "--cases", "2").stdout
    assert "demo.f" in report
    assert "demo.spill" not in report


def test_a_huge_calls_temporaries_are_only_reserved(package):
    result = crosswarp("check", package, "staged")
    assert result.returncode == 0, result.stdout
