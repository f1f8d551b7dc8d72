"""Defaults, autotune, heuristics and hooks: what Triton's launcher would choose or do on the host."""

import itertools

import crosswarp as cw
import numpy as np
import pytest
from support.built import Built, kernel, project
from support.projects import build, build_error

SOURCE = """\
import triton
import triton.language as tl
from triton import Config, autotune, heuristics


def total(x, y, n, BLOCK: tl.constexpr = 16, EVEN: tl.constexpr = False):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(y, tl.sum(tl.load(x + i) if EVEN else tl.load(x + i, mask=i < n, other=0.0)))


def hooked(hook):
    made = triton.jit(total)
    made.add_pre_run_hook(hook)
    return made


def clear(arguments, reset_only=False):
    arguments["y"].zero_()


def set_box(arguments):
    arguments["x"].block_shape = [arguments["ROWS"], 4]


plain = triton.jit(total)
sized = heuristics({"BLOCK": lambda a: triton.next_power_of_2(a["n"])})(plain)
even = heuristics({"EVEN": lambda a: a["n"] % a["BLOCK"] == 0})(plain)
opaque = heuristics({"EVEN": lambda a: a["x"].data_ptr() % 64 == 0})(plain)
looping = heuristics({"BLOCK": lambda a: next(2**i for i in range(99) if 2**i >= a["n"])})(plain)
warped = heuristics({"num_warps": lambda a: a["BLOCK"] // 8})(plain)
warped_late = heuristics({"num_warps": lambda a: 1 if a["n"] < 64 else 2})(plain)
tuned = autotune([Config({"BLOCK": 16}, num_warps=1), Config({"BLOCK": 64}, num_warps=2)], ["n"])(plain)
one_config = autotune([Config({"BLOCK": 8})], ["n"])(plain)
reset = autotune([Config({}), Config({}, num_warps=2)], ["n"], reset_to_zero=["y"])(plain)
restored = autotune([Config({}), Config({}, num_warps=2)], ["n"], restore_value=["y"])(plain)
config_hook = autotune([Config({}, pre_hook=clear)], ["n"])(plain)
tuner_hook = autotune([Config({}), Config({}, num_warps=2)], ["n"], pre_hook=clear)(plain)
post_hook = autotune([Config({}), Config({})], ["n"], post_hook=lambda a, exception: a["x"].mul_(2))(plain)
filling = autotune([Config({}, pre_hook=lambda a: a["y"].fill_(1))], ["n"])(plain)
run_hook = hooked(lambda x, y, *rest, **keywords: y.zero_())
logging_hook = hooked(lambda *arguments, **keywords: str(arguments))


@autotune([Config({"ROWS": 8}, pre_hook=set_box)], [])
@triton.jit
def boxed(x, y, ROWS: tl.constexpr):
    tl.store(y, tl.sum(x.load([0, 0])))


@heuristics({"HAS_BIAS": lambda a: a["bias"] is not None})
@triton.jit
def biased(y, bias=None, HAS_BIAS: tl.constexpr = False):
    tl.store(y, tl.load(bias) if HAS_BIAS else -1.0)


@triton.jit
def named(y, scale=2.0, FLAG: tl.constexpr = False, num_warps: tl.constexpr = 4):
    tl.store(y, scale.to(tl.float32) * num_warps * (-1 if FLAG else 1))


@triton.jit
def typed(y, real=0.1, limit=float("inf"), wide=2**40, seed=2**64 - 1, one=1, pair=(3, 0.5), half: tl.float16 = 1.5):
    tl.static_assert(real.dtype == tl.float32 and wide.dtype == tl.int64 and seed.dtype == tl.uint64 and one == 1)
    tl.static_assert(pair[0].dtype == tl.int32 and half.dtype == tl.float16)
    tl.store(y, tl.minimum(real, limit) + (wide >> 40) + (seed >> 63) + pair[0] * pair[1] + half)
"""
SUM = "f(x: f32[n], y: out f32[1] zeroed)"
UNCLEARED = "f(x: f32[n], y: out f32[1])"
ONE = "f(y: out f32[1])"
BIAS = "f(bias: f32[1]? = None, y: out f32[1])"


def table(name, signature, entry, more="", grid="1"):
    return kernel("k.py", name + signature[1:], entry, more, f'grid = "{grid}"')


def summing(function, signature=SUM, block=16, more=""):
    constants = f"constants = {{ BLOCK = {block} }}\n{more}"
    return table(function, signature, f"{function}(x, y, n)", constants, "cdiv(n, BLOCK)")


CLEARING = ["reset", "config_hook", "tuner_hook", "run_hook", "logging_hook"]
TABLES = [
    *map(summing, [*CLEARING, "warped"]),
    summing("sized", block=64),
    table("masked", SUM, "even(x, y, n, 16, false)", grid="cdiv(n, 16)"),
    table("taken_over", SUM, "opaque(x, y, n)", 'let = { EVEN = "false" }', "cdiv(n, 16)"),
    summing("warped_late", more="options = { num_warps = 1 }"),
    summing("restored", "f(x: f32[n], y: inout f32[1])"),
    summing("tuned", block=64),
    summing("one_config", block=8),
    table("even", SUM, "even(x, y, n, 16, true)", grid="cdiv(n, 16)"),
    table("by_let", SUM, "plain(x, y, n)", 'let = { BLOCK = "8 * 4" }', "cdiv(n, BLOCK)"),
    table("boxed", "f(x: f32[8, 4], y: out f32[1])", "boxed(tensormap(x, box=[8, 4]), y)"),
    table("biased", BIAS, "biased(y, bias)", 'requires = ["present(bias)"]'),
    table("biased", BIAS, "biased(y)"),
    table("claims_bias", BIAS, "biased(y, bias, true)"),
    table("by_option", ONE, "named(y)", "options = { num_warps = 8 }\nconstants = { scale = 0.5 }"),
    table("by_keyword", ONE, "named(y, num_warps=2)"),
    table("flagged", "f(FLAG: bool, y: out f32[1])", "named(y)", 'requires = ["FLAG"]'),
    table("flagged", "f(FLAG: bool, y: out f32[1])", "named(y)", 'requires = ["not FLAG"]'),
    table("real", "f(x: f32[n], y: out f32[1])", "named(y, 1.0 / n)"),
    table("typed", ONE, "typed(y)"),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory, compiler):
    return build(tmp_path_factory.mktemp("choices"), {**project(*TABLES), "k.py": SOURCE}, compiler)


@pytest.fixture(scope="module")
def package(path):
    return cw.load(path)


@pytest.fixture(scope="module")
def built(path):
    return Built(path)


def result(function, *arguments):
    return function(*arguments, y=np.float32([1000])).item()


@pytest.mark.parametrize("name", [*CLEARING, "sized", "tuned", "one_config", "by_let", "taken_over"])
def test_contract_that_makes_the_choice_runs(package, name):
    assert result(package[name], np.ones(40, np.float32)) == 40


def test_restored_tensor_keeps_its_values(package):
    y = np.float32([1000])
    package.restored(np.ones(40, np.float32), y)
    assert y == 1040


def test_hook_may_set_the_box_that_the_contract_has(package):
    assert result(package.boxed, np.ones((8, 4), np.float32)) == 32


@pytest.mark.parametrize(("name", "threads"), [("tuned", 64), ("warped", 64), ("warped_late", 32), ("by_keyword", 64)])
def test_num_warps_comes_from_a_config_a_heuristic_or_a_keyword(built, name, threads):
    assert f".reqntid {threads}" in built.ptx(name)


def test_special_case_that_the_contract_claims_is_required_of_each_call(package):
    assert result(package.even, np.ones(32, np.float32)) == 32
    with pytest.raises(cw.ContractError, match=r"n % 16 == 0.*heuristics gives EVEN = True"):
        result(package.even, np.ones(40, np.float32))
    assert result(package.claims_bias, np.float32([3])) == 3
    with pytest.raises(cw.ContractError, match=r"present\(bias\)"):
        result(package.claims_bias)


def test_masked_case_serves_whole_tiles_too(package):
    assert [result(package.masked, np.ones(n, np.float32)) for n in (32, 40)] == [32, 40]


def test_size_must_be_at_least_what_its_heuristic_gives(package):
    assert [result(package.sized, np.ones(n, np.float32)) for n in (0, 3, 64)] == [0, 3, 64]
    with pytest.raises(cw.ContractError, match="heuristics gives BLOCK <= 64"):
        result(package.sized, np.ones(65, np.float32))


# Each heuristic, and the values that the contract lists for it.
FOLLOWED = [
    ("n % 16 == 0 and n > 0", "true, false"),
    ("x.numel() % 16 == 0", "true, false"),
    ("n <= 16 or x.shape[-1] == 40", "true, false"),
    ("n & 15 == 0", "true, false"),
    ("n == triton.next_power_of_2(n)", "true, false"),
    ("int(n % 16 == 0)", "1, 0"),
    ("n % 2 == 0", "false, true"),
    ("s != 1.0", "false, true"),
    ("s > 0.1 and n / 32 < s", "false, true"),
    ("on is True", "false, true"),
    ("min(triton.cdiv(n, 16), 2)", "2, 1, 0"),
]
SHOWING = """
@triton.heuristics({{"F": lambda a: (lambda x, n, s, on: {heuristic})(a["x"], a["n"], a["s"], a["on"])}})
@triton.jit
def show{index}(x, y, n, s, on, F: tl.constexpr):
    tl.store(y, F + 0.0)
"""


@pytest.fixture(scope="module")
def followed(tmp_path_factory, compiler):
    source, tables = "import triton\nimport triton.language as tl\n", []
    for index, (heuristic, values) in enumerate(FOLLOWED):
        source += SHOWING.format(index=index, heuristic=heuristic)
        signature, entry = "f(x: f32[..., n], s: f32, on: bool, y: out f32[1])", f"show{index}(x, y, n, s, on)"
        tables.append(table(f"show{index}", signature, entry, f"constants = {{ F = [{values}] }}"))
    return cw.load(build(tmp_path_factory.mktemp("followed"), {**project(*tables), "k.py": source}, compiler))


@pytest.mark.parametrize("index", range(len(FOLLOWED)), ids=[heuristic for heuristic, _ in FOLLOWED])
def test_call_gets_the_variant_that_the_heuristic_chooses(followed, index):
    import torch
    import triton

    for n, s, on in itertools.product((0, 1, 16, 17, 32, 40), (0.1, 1.0, 2.0), (False, True)):
        x = torch.ones(n)
        wanted = eval(FOLLOWED[index][0], {"triton": triton, "x": x, "n": n, "s": s, "on": on})
        assert result(followed[f"show{index}"], x.numpy(), s, on) == wanted, (n, s, on)


def test_heuristic_that_the_contract_decides_is_followed(package):
    assert [result(package.biased, np.float32([3])), result(package.biased)] == [3, -1]


def test_contracts_value_of_the_same_name_beats_a_default(package):
    assert [result(package.by_option), result(package.by_keyword)] == [4, 4]
    assert [result(package.flagged, flag) for flag in (False, True)] == [8, -8]


def test_default_has_the_type_that_tritons_launcher_gives_it(package):
    assert result(package.typed) == pytest.approx(5.1)


def test_float_expression_is_an_fp32(package, built):
    assert result(package.real, np.ones(8, np.float32)) == 0.5
    assert built.fields("real")[1][1] == "f32"


def test_default_of_none_does_not_hide_an_optional_tensor(tmp_path):
    only = cw.load(build(tmp_path, {**project(table("f", BIAS, "biased(y)")), "k.py": SOURCE})).f
    assert result(only) == -1
    with pytest.raises(cw.ContractError, match=r"not present\(bias\)"):
        result(only, np.float32([3]))


REFUSALS = {
    "heuristic": (table("f", SUM, "sized(x, y, n)"), ["heuristics chooses BLOCK of sized", "`constants`"]),
    "opaque heuristic": (table("f", SUM, "opaque(x, y, n, 16, true)"), ["EVEN of opaque", "`let`", "x.data_ptr"]),
    "looping heuristic": (summing("looping"), ["BLOCK of looping", "`let`", "more than 32 tests"]),
    "contradicted heuristic": (table("f", ONE, "biased(y, null, true)"), ["is True in the contract", "gives False"]),
    "heuristic option": (summing("warped_late"), ["chooses num_warps", "`options`"]),
    "config": (table("f", SUM, "one_config(x, y, n)"), ["to be 8, in place of its default, 16"]),
    "reset_to_zero": (summing("reset", UNCLEARED), ["in reset, `reset_to_zero` clears y", "`zeroed`"]),
    "restore_value": (summing("restored", UNCLEARED), ["`restore_value`", "make it `inout`"]),
    "config's hook": (summing("config_hook", UNCLEARED), ["`pre_hook` clears y", "`zeroed`"]),
    "tuner's hook": (summing("tuner_hook", UNCLEARED), ["autotune clears y"]),
    "run hook": (summing("run_hook", UNCLEARED), ["`add_pre_run_hook` clears y"]),
    "post hook": (summing("post_hook"), ["remove the hook", "k.py:38", "x.mul_"]),
    "filling hook": (summing("filling"), ["remove the hook", "it fills y with 1"]),
    "box": (table("f", "f(x: f32[8, 4], y: out f32[1])", "boxed(tensormap(x, box=[4, 4]), y)"), ["`box=[8, 4]`"]),
    "scalar": (table("f", "f(scale: f32, y: out f32[1])", "named(y)"), ["scale is known only", "`scale=scale`"]),
    "symbol": (table("f", "f(x: f32[BLOCK], y: out f32[1])", "plain(x, y, 4)"), ["BLOCK is known only at launch"]),
    "let": (table("f", SUM, "plain(x, y, n)", 'let = { BLOCK = "next_pow2(n)" }'), ["BLOCK is known only at launch"]),
    "option": (table("f", ONE, "named(y, num_warps=2)", "options = { num_warps = 8 }"), ["is 8", "is given 2"]),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_choice_that_would_be_dropped_is_refused(tmp_path, case):
    contract, words = REFUSALS[case]
    error = build_error(tmp_path, {**project(contract), "k.py": SOURCE})
    assert all(word in error for word in words), error


def test_live_kernel_keeps_its_heuristics_and_hooks():
    import triton
    import triton.language as tl

    name = "y"

    @triton.autotune([triton.Config({}, pre_hook=lambda arguments: arguments[name].zero_())], [])
    @triton.heuristics({"TWICE": lambda arguments: triton.next_power_of_2(arguments["SIZE"]) == 4})
    @triton.jit
    def add(y, SIZE: tl.constexpr, TWICE: tl.constexpr = False):
        tl.atomic_add(y, 2.0 if TWICE else 1.0)

    contract = {"entry": "add(y, 3)", "grid": 1, "targets": ["sm_80"]}
    with pytest.raises(cw.BuildError, match="clears y"):
        cw.compile(add, signature="add(y: out f32[1])", **contract)
    assert result(cw.compile(add, signature="add(y: out f32[1] zeroed)", **contract)) == 2
