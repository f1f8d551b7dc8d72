"""`cw.check`. A reference sees every call, so these also test what calls are made."""

import re

import crosswarp as cw
import numpy as np
import pytest
from support.layout import PACKAGES


@pytest.fixture(scope="module")
def demo(probes):
    return cw.load(probes)


@pytest.fixture(scope="module")
def trio():
    return cw.load(PACKAGES / "trio.cwk")


def calls_of(kernel, **options):
    calls = []
    cw.check(kernel, lambda *arguments: calls.append(arguments), **options)
    return calls


def test_a_reference_is_called_as_the_kernel_is(trio):
    def rmsnorm(x, weight, eps):
        x = x.astype(np.float64)
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * weight

    passed = cw.check(trio.rmsnorm, rmsnorm, values={"eps": "1e-6..1e-3"}, cases=5)
    assert len(passed) >= 4 and set(passed.values()) == {5}


def test_a_reference_may_write_in_place_or_return_what_is_written(trio):
    def saxpy(alpha, x, y):
        y += alpha * x

    assert cw.check(trio.saxpy, saxpy) == cw.check(trio.saxpy, lambda alpha, x, y: alpha * x + y) == {"trio.saxpy": 50}


def test_a_reference_that_names_an_output_is_given_it(trio):
    def transpose(source, target):
        target[...] = source.T

    assert cw.check(trio.transpose, transpose) == {"trio.transpose": 50}


def test_bf16_is_compared_as_float32():
    swish = cw.load(PACKAGES / "rust.cwk").swish
    passed = cw.check(swish, lambda x, beta: x / (1 + np.exp(-beta * x)), variant=2, cases=8)
    assert passed == {"rust.swish, variant 2 (T=bf16)": 8}


def test_a_difference_is_shrunk_and_can_be_repeated(trio):
    def reference(a, b):
        return a + b + (np.arange(len(a)) >= 40)

    with pytest.raises(cw.KernelError, match=r"c\[40\] is \S+, but the reference gives \S+; 1 of 41 elements") as first:
        cw.check(trio.vecadd, reference)
    assert (first.value.kernel, first.value.argument) == ("trio.vecadd", "c")
    with pytest.raises(cw.KernelError) as again:
        eval(str(first.value).partition("repeat: ")[2], {"cw": cw, "vecadd": trio.vecadd, "reference": reference})
    assert str(again.value) == re.sub(r"(PTX: sm_75).*", r"\1", str(first.value))
    assert cw.check(trio.vecadd, reference, atol=1.5)


def test_a_memory_bug_is_a_kernel_error():
    with pytest.raises(cw.KernelError, match=r"reads x\[1\] at faults.cu:\d+") as raised:
        cw.check(cw.load(PACKAGES / "faults.cwk").reads_next)
    assert (raised.value.kernel, raised.value.argument) == ("faults.reads_next", "x")


def test_a_package_is_checked_whole():
    assert list(cw.check(cw.load(PACKAGES / "gates.cwk"), cases=2).values()) == [2, 2]


def test_a_variant_that_cannot_run_is_an_error_unless_it_is_excused(demo):
    with pytest.raises(cw.Error, match=r"variant 0 .*: not run: only a few blocks were run"):
        cw.check(demo.partly, cases=3)
    assert cw.check(demo.partly, cases=3, excuse="partly") == {"demo.partly, variant 1 (LEAST=0)": 3}
    with pytest.raises(cw.Error, match=r"not run: no call was found .*requires n \* n == 2"):
        cw.check(demo.impossible, excuse=["partly"])


def test_a_gpu_chooses_the_ptx():
    branch = cw.load(PACKAGES / "faults.cwk").hopper_branch
    assert list(cw.check(branch, gpu="sm_80", cases=1).values()) == [1, 1]
    with pytest.raises(cw.KernelError, match=r"repeat: .*gpu='sm_90'"):
        cw.check(branch, cases=1)


@pytest.mark.parametrize(
    "options, kind, message",
    [
        ({"reference": lambda a, b: 1 / 0}, ZeroDivisionError, "division"),
        ({"reference": lambda a, b: None}, TypeError, "returned 0 values, but the kernel writes c"),
        ({"reference": lambda a, b: "c"}, TypeError, "an array of numbers is wanted"),
        ({"reference": lambda a, b: a[1:]}, cw.KernelError, r"c has shape \[1\], but the reference gives \[0\]"),
        ({"values": {"m": 1}}, cw.Error, "vecadd has no parameter or symbol 'm'"),
        ({"values": {"n": (1, 5)}}, TypeError, "a range is written as"),
        ({"cases": 0}, cw.Error, "cases"),
    ],
)
def test_mistakes_are_named(trio, options, kind, message):
    with pytest.raises(kind, match=message):
        cw.check(trio.vecadd, **options)


def test_calls_cover_small_ragged_whole_and_multi_block_shapes(demo):
    calls = calls_of(demo.idle)
    shapes = {x.shape for _, x, _ in calls}
    assert (1, 1) in shapes
    assert any(m > 64 and m % 32 for m, _ in shapes) and any(m % 32 == 0 for m, _ in shapes)
    assert any(m > 32 and n > 1 for m, n in shapes)
    assert {bias is None for *_, bias in calls} == {True, False}
    assert len({alpha for alpha, *_ in calls}) > 3
    assert {x.ndim for (x,) in calls_of(demo.batched)} == {1, 2, 3, 4}


@pytest.mark.parametrize("seed", range(4))
def test_large_tiles_are_tried_with_a_long_loop_and_with_several_blocks(demo, seed):
    sizes = {(*c.shape, a.shape[1]) for a, c in calls_of(demo.tiled, seed=seed)}
    assert any(m and n and k >= 9 * 64 for m, n, k in sizes)
    assert any(m > 128 and n > 128 and k for m, n, k in sizes)


def test_a_seed_fixes_the_calls_and_their_values(demo):
    first, again, other = ([x.tobytes() for (x,) in calls_of(demo.batched, seed=seed)] for seed in (1, 1, 2))
    assert first == again
    assert not set(first) & set(other)


def test_a_contract_with_one_shape_is_given_many_values_and_a_failure_names_its_seed(demo):
    seen = [int(position) for (position,) in calls_of(demo.fixed)]
    assert len(seen) == 50 and {0, 8} < set(seen) <= set(range(9))

    def reference(position):
        return position + (position != seen[0])

    with pytest.raises(cw.KernelError, match=r"seed=\d+000\)$") as first:
        cw.check(demo.fixed, reference)
    with pytest.raises(cw.KernelError) as again:
        eval(str(first.value).partition("repeat: ")[2], {"cw": cw, "fixed": demo.fixed, "reference": reference})
    assert str(again.value) == str(first.value)


def test_derived_dims_and_conditions_are_met_in_many_ways(demo):
    calls = calls_of(demo.derived)
    assert all(x.shape == (len(offsets) - 1, 2 * len(w)) and len(w) % 48 == 0 for x, offsets, w in calls)
    assert len({len(w) for *_, w in calls}) > 5
    calls = calls_of(demo.knotted)
    assert all(len(x) >= 1000 and len(x) % 7 == 3 and k < -3 and len(y) in (7, 15) for x, y, k in calls)
    assert len({len(x) for x, *_ in calls}) > 5


def test_values_fix_symbols_scalars_and_tensors(demo):
    calls = calls_of(demo.idle, values={"m": range(3, 6), "n": "2 * m", "alpha": 0.25, "x": "10..11", "bias": None})
    assert {x.shape for _, x, _ in calls} == {(3, 6), (4, 8), (5, 10)}
    assert all(alpha == 0.25 and bias is None and x.min() >= 10 and x.max() <= 11 for alpha, x, bias in calls)
    assert {x.shape for (x,) in calls_of(demo.batched, values={"...": (2, 1, 1, 3), "d": 4})} == {(2, 1, 1, 3, 4)}


def test_indices_keep_to_the_contracts_range_and_reach_its_ends(demo):
    calls = calls_of(demo.indexed)
    assert all(ids.min() >= 0 and ids.max() < len(table) < 50 for ids, table in calls)
    assert all((ids.min(), ids.max()) == (0, len(table) - 1) for ids, table in calls if len(ids) > 200)


def test_indices_can_be_distinct_or_sorted(demo):
    calls = calls_of(demo.indexed, values={"ids": "0..rows:distinct"})
    assert max(len(ids) for ids, _ in calls) > 10
    assert all(len(set(ids)) == len(ids) and set(ids) <= set(range(len(table))) for ids, table in calls)
    for ids, table in calls_of(demo.indexed, values={"ids": "0..rows + 1:sorted", "n": "2..99"}):
        assert (np.diff(ids) >= 0).all() and (ids[0], ids[-1]) == (0, len(table))
