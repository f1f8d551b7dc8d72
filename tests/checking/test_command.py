"""`crosswarp check`: what it finds, how small it makes that, and what it says."""

import json
import os
import pty
import re
import shutil
import subprocess

import pytest
from support.built import kernel, project
from support.layout import PACKAGES
from support.projects import build, build_error, crosswarp


def repeat_of(result):
    assert result.returncode == 1, result.stdout + result.stderr
    return re.search(r"^  repeat: (.*)$", result.stdout, re.MULTILINE)[1]


def test_a_pass_counts_its_cases(probes):
    result = crosswarp("check", probes, "fine", "--cases", 7)
    assert (result.returncode, result.stdout) == (
        0,
        "demo.fine: ok, 7 cases (PTX for sm_70)\n1 passed, 0 failed, 0 not run\n",
    )


@pytest.mark.parametrize(
    "name, smallest",
    [
        ("large", "n=301 --variant 0"),
        ("aligned", "n=112 --variant 0"),
        ("square", "m=21 n=21 --variant 0"),
        ("empty", "m=1 n=0 --variant 0"),
        ("absent", "n=1 bias=None --variant 0"),
        ("backwards", "m=2 n=1 x.stride=-1,1 --variant 0"),
        ("columns", "m=2 n=2 x.stride=1,2 --variant 0"),
        ("tiers", "d=257 --variant 1"),
    ],
)
def test_a_failure_is_shrunk_to_the_least_call_that_reaches_its_variant(probes, name, smallest):
    assert repeat_of(crosswarp("check", probes, name)) == f"crosswarp check {probes} {name} {smallest} --cases 1"


@pytest.mark.parametrize(
    "name",
    [
        "rs_gather",
        "nb_in_place",
        "assumes_alignment",
        "ignores_pitch",
        "rs_skips_zeros",
        "wraps_inside",
        "wraps_stride",
        "wraps_lookup",
        "nan_bucket",
        "ignored_index",
    ],
)
def test_the_printed_command_repeats_the_failure(name, tmp_path):
    file = shutil.copy(PACKAGES / "faults.cwk", tmp_path / "it's $(a) café.cwk")
    first = crosswarp("check", file, name, "--variant", 0, "--seed", 5)
    again = subprocess.run(repeat_of(first), shell=True, capture_output=True, text=True)
    # A bad value that the command itself gives needs no note.
    assert (again.returncode, again.stdout) == (1, re.sub(r"  note: it was given .*\n", "", first.stdout))


def test_floats_are_made_up_to_meet_the_contract(probes):
    assert crosswarp("check", probes, "tiny_float", "--cases", 7).stdout.startswith("demo.tiny_float: ok, 7 cases")
    assert " n=24 " in repeat_of(crosswarp("check", probes, "float_dim", "r=0.3"))
    assert "is no integer" in crosswarp("check", probes, "float_dim", "n=sqrt(4)").stderr


def test_a_call_that_would_leave_an_output_unwritten_is_not_made(tmp_path):
    total = kernel("k.cu", "total(x: f32[n], y: out f32[1])", "total(y)", launch='block = 1\ngrid = "min(n, 1)"')
    package = build(tmp_path, {**project(total), "k.cu": "__global__ void total(float* y) { *y = 0; }"})
    assert crosswarp("check", package, "--cases", 9).stdout.startswith("demo.total: ok, 9 cases")


def test_a_variant_that_an_earlier_one_hides_is_run_all_the_same(probes):
    result = crosswarp("check", probes, "hidden")
    assert result.returncode == 0
    assert (
        "variant 1 (TILE=2): ok, 50 cases (PTX for sm_70)\n  note: an earlier variant accepts each of these"
        in result.stdout
    )


def test_a_variant_that_is_not_run_has_its_reason_and_is_no_pass(probes):
    result = crosswarp("check", probes, "partly")
    assert result.returncode == 1
    assert "variant 0 (LEAST=1000000000): not run: only a few blocks were run, since it is too large" in result.stdout
    assert result.stdout.endswith("1 passed, 0 failed, 1 not run\n")


@pytest.mark.parametrize("excuse, status", [("partly", 0), ("sm_70", 0), ("all", 0), ("fine", 1), ("sm_90", 1)])
def test_an_excuse_covers_only_what_it_names(probes, excuse, status):
    result = crosswarp("check", "--excuse", excuse, probes, "partly")
    assert result.returncode == status
    assert result.stdout.endswith("1 not run\n" if status else "0 not run, 1 excused\n")


def test_a_failure_cannot_be_excused(probes):
    assert crosswarp("check", probes, "large", "--excuse", "all").returncode == 1


def test_json_has_each_ptx_and_each_finding_with_its_inlined_calls():
    def runs_of(name):
        result = crosswarp("check", PACKAGES / "faults.cwk", name, "--variant", 0, "--json")
        report = json.loads(result.stdout)
        assert (result.returncode, report["passed"], report["failed"]) == (1, 0, 1)
        return report["variants"][0]["runs"]

    passed, failed = runs_of("hopper_branch")
    assert [(run["targets"], run["status"]) for run in (passed, failed)] == [
        (["sm_80"], "passed"),
        (["sm_90"], "failed"),
    ]
    assert failed["repeat"].endswith(" --target sm_90")
    race, count = runs_of("counts_one_copy")[0]["findings"]
    assert (race["kind"], count["kind"]) == ("race", "barrier")
    assert [len(chain) for chain in race["places"]] == [1, 2]


def test_a_target_takes_only_the_code_of_that_gpu():
    def check(target):
        return crosswarp("check", PACKAGES / "faults.cwk", "hopper_branch", "--variant", 0, "--target", target)

    assert [check(target).returncode for target in ("sm_86", "sm_90", "sm_120")] == [0, 1, 1]
    assert "nothing that was chosen has code for sm_75" in check("sm_75").stderr


def test_a_terminal_is_shown_progress(probes):
    reader, writer = pty.openpty()
    subprocess.run(["crosswarp", "check", probes, "hidden"], stdout=subprocess.DEVNULL, stderr=writer, check=True)
    assert b"checked 1 of 2" in os.read(reader, 1000)


def test_a_huge_call_takes_little_memory():
    command = ["crosswarp", "check", PACKAGES / "faults.cwk", "wraps_inside", "--variant", "0"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1
    assert usage.ru_maxrss < 2**20


def test_a_range_keeps_bad_values_out():
    assert crosswarp("check", PACKAGES / "faults.cwk", "nan_bucket", "--variant", 0, "x=-5..5").returncode == 0
    assert crosswarp("check", PACKAGES / "faults.cwk", "nan_bucket", "--variant", 0, "x=-5..5,nan").returncode == 1


@pytest.mark.parametrize(
    "file, words, reason",
    [
        (None, ["impossible"], "requires n * n == 2, but n = "),
        (None, ["aligned", "n=17"], "requires n % 16 == 0, but n = 17"),
        (None, ["fine", "n=2000000000"], "it is too large: a case may have 67108864 elements"),
        (None, ["idle", "m=0"], "the grid was empty in every call"),
        (
            None,
            ["indexed", "ids=0..rows:distinct", "rows=2", "n=3"],
            "ids=0..rows:distinct, for elements of i64, cannot",
        ),
        ("cutile.cwk", [], "only a cubin"),
    ],
)
def test_running_nothing_is_no_pass(probes, file, words, reason):
    result = crosswarp("check", PACKAGES / file if file else probes, *words)
    assert result.returncode == 1 and "what was not run has not passed" in result.stderr
    assert reason in result.stdout


def test_a_kernel_that_never_ends_fails_and_the_next_is_checked(probes):
    result = crosswarp("check", probes, "--timeout", 1, "--cases", 1)
    assert result.returncode == 1
    assert "demo.endless: FAILED\n  it had not finished after 1 s\n" in result.stdout
    assert "demo.fine: ok" in result.stdout


def test_a_setting_overrides_the_contracts_range_and_is_repeated():
    result = crosswarp("check", PACKAGES / "faults.cwk", "rs_gather", "--variant", 1, "ids=0..rows + 1")
    assert " 'ids=0..rows + 1' " in repeat_of(result)


def test_integers_without_a_range_get_advice(probes):
    assert "if they are indices, give their range: ids=LOW..HIGH" in crosswarp("check", probes, "unranged").stdout


@pytest.mark.parametrize(
    "words, message",
    [
        (["nothing"], "demo has no kernel 'nothing'; it has "),
        (["fine", "--variant", 1], "demo.fine has no variant 1; its last is 0"),
        (["--variant", 0], "a variant was chosen, but no kernel"),
        (["fine", "m=1"], "fine has no parameter or symbol 'm'\n  fine(x: f32[n])"),
        (["q=1"], "no kernel has a parameter or symbol 'q'"),
        (["fine", "n=1", "n=2"], "n is given twice"),
        (["fine", "n=1.5"], "fine: n=1.5: 1.5 is no value of n"),
        (["fine", "n=3..3"], "3..3 is empty"),
        (["fine", "n=1+"], "expected an expression, but found the end"),
        (["fine", "x=0..size"], "`size` is no integer that the contract knows"),
        (["fine", "x=None"], "x has no `?`, so it cannot be None"),
        (["fine", "x=0..9:sorted"], "only a range for a tensor of integers"),
        (["fine", "x.stride=a"], "expected a number, but found `a`"),
        (["fine", "n=nan"], "nan is no value of n"),
        (["fine", "n=0..9,12"], "only a tensor's range that is not sorted can have an exception"),
        (["--excuse", "fien"], "'fien' cannot be excused: it is no kernel of demo"),
        (["--target", "hopper"], "the target is 'hopper', but must be one such as sm_90"),
        (["idle", "x=bias"], "`inplace` does not pair x with bias"),
    ],
)
def test_bad_settings_are_refused_before_anything_runs(probes, words, message):
    result = crosswarp("check", probes, *words)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize("words", [["fine", "n"], ["--cases", 0], ["--seed", -1], ["--timeout", "soon"]])
def test_wrong_usage_exits_with_2(probes, words):
    assert crosswarp("check", probes, *words).returncode == 2


@pytest.mark.parametrize(
    "table, message",
    [
        ('{ idz = "0..n" }', "unknown name `idz`"),
        ('{ ids = "0..rows" }', "unknown name `rows`"),
        ('{ ids = "0..0.5" }', "0.5 is no value of ids, which is i32"),
        ('{ ids = "0..n:unique" }', "`:sorted` or `:distinct`"),
        ("{ ids = [0, 1] }", 'ids is a list, but it must be a number, or a range such as "0..n"'),
    ],
)
def test_a_bad_range_in_a_contract_fails_the_build(tmp_path, table, message):
    files = {"k.ptx": "", **project(kernel("k.ptx", "k(ids: i32[n])", more=f"check = {table}"))}
    assert message in build_error(tmp_path, files)


def test_every_finding_is_listed_with_the_call_that_it_was_inlined_at(tmp_path):
    source = """#include "fetch.cuh"
__global__ void k(const float* x, const float* bias, float* y) {
  float sum = fetch(x, threadIdx.x);
  sum += fetch(x, threadIdx.x + 1);
  y[threadIdx.x] = sum + bias[threadIdx.x + 1];
}"""
    contract = kernel("k.cu", "k(x: f32[8], bias: f32[8], y: out f32[8])", launch="block = 8\ngrid = 1")
    files = {"k.cu": source, "fetch.cuh": "__device__ inline float fetch(const float* p, int i) { return p[i]; }\n"}
    lines = crosswarp("check", build(tmp_path, {**files, **project(contract)})).stdout.splitlines()
    assert "reads x[8] at fetch.cuh:1 (inlined at k.cu:4), but" in lines[1]
    assert "reads bias[8] at k.cu:5, but" in lines[2]
