"""Every case gives what a real GPU gave. case.py says how to add one."""

import functools

import numpy as np
import pytest
from differential import recording
from differential.case import Tolerance
from differential.kernels import FAMILIES, build_family, cases_of, inputs_of, kernels_of

SPELLINGS = 4338  # Opcodes with their types and modifiers, such as fma.rz.ftz.f32.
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
    results = kernel.run(package_of(kernel.family), where)
    lines = []
    for case, got in zip(kernel.cases, results):
        lines += differences(case, got, recording.recorded(kernel.family, case))
    if lines:
        pytest.fail("\n".join(lines), pytrace=False)


def test_a_difference_names_the_spelling_the_inputs_and_both_results():
    case = next(case for case in cases_of("integer") if case.name == "add.u32")
    want = recording.recorded("integer", case)
    got = want.copy()
    got[0, 14] += 1
    assert differences(case, got, want) == [
        "add.u32: thread 14 (one of 1), given 0x1 0x2, gave 0x4, but the recording has 0x3"
    ]


@pytest.mark.parametrize(
    ("tolerance", "type_name", "got", "want", "accepted"),
    [
        (Tolerance(ulps=2), "f32", 0x3F800002, 0x3F800000, True),
        (Tolerance(ulps=2), "f32", 0x3F800003, 0x3F800000, False),
        (Tolerance(ulps=2), "f32", 0x80000000, 0x00000000, False),
        (Tolerance(ulps=2), "f32", 0x7FFFFFFE, 0x7FFFFFFF, False),
        (Tolerance(ulps=2), "f16x2", 0x3C033C00, 0x3C003C00, False),
        (Tolerance(relative=0.5), "f32", 0x3F800000, 0x7F800000, False),
        (Tolerance(absolute=0.5), "f16", 0x3800, 0x3C00, True),
        (Tolerance(absolute=0.5), "f16", 0x37FF, 0x3C00, False),
    ],
)
def test_a_tolerance_accepts_no_more_than_it_states(tolerance, type_name, got, want, accepted):
    assert tolerance.accepts(type_name, np.uint64([got]), np.uint64([want])).tolist() == [accepted]


def test_the_suite_covers_as_many_spellings_as_the_docs_say():
    assert len({case.spelling for family in FAMILIES for case in cases_of(family)}) == SPELLINGS


@pytest.mark.parametrize("family", FAMILIES)
def test_each_case_is_recorded_once_as_it_is_now(family):
    cases = cases_of(family)
    assert [case.name for case in cases if recording.recorded(family, case) is None] == [], "see record.py"
    assert sorted(recording.load(family)) == sorted(case.name for case in cases)
