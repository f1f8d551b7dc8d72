"""Every case gives what a real GPU gave. case.py says how to add one."""

import functools

import numpy as np
import pytest

from differential import recording
from differential.kernels import FAMILIES, build_family, cases_of, inputs_of, kernels_of

KERNELS = [kernel for family in FAMILIES for kernel in kernels_of(family)]


@pytest.fixture(scope="module")
def package_of(tmp_path_factory):
    return functools.cache(lambda family: build_family(family, tmp_path_factory.mktemp(family)))


def in_hex(words):
    return " ".join(f"{word:#x}" for word in words)


def differences(case, got, want):
    """Lines that show the first few threads whose outputs are wrong."""
    if want is None:
        return [f"{case.name}: not recorded"]
    accepts = case.tolerance.accepts if case.tolerance else lambda _, x, y: x == y
    wrong = np.flatnonzero(~np.all([accepts(*output) for output in zip(case.outputs, got, want)], axis=0))
    return [
        f"{case.name}: thread {thread} (one of {len(wrong)}), given {in_hex(inputs_of(case)[:, thread])}, "
        f"gave {in_hex(got[:, thread])}, but the recording has {in_hex(want[:, thread])}"
        for thread in wrong[:3]
    ]


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_results_match_the_recording(package_of, where, kernel):
    lines = []
    for case, got in zip(kernel.cases, kernel.run(package_of(kernel.family), where)):
        lines += differences(case, got, recording.recorded(kernel.family, case))
    if lines:
        pytest.fail("\n".join(lines), pytrace=False)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_case_is_recorded_once_as_it_is_now(family):
    cases = cases_of(family)
    assert [case.name for case in cases if recording.recorded(family, case) is None] == [], "see record.py"
    assert sorted(recording.load(family)) == sorted(case.name for case in cases)
