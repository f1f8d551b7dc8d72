"""`crosswarp run`, on each device."""

import numpy as np
import pytest
from support.layout import PACKAGES
from support.projects import crosswarp


@pytest.fixture
def run(device, tmp_path, monkeypatch):
    """Runs in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(kernel, *arguments, status=0):
        package, name = kernel.split(".")
        result = crosswarp("run", PACKAGES / f"{package}.cwk", name, *arguments, "--device", device)
        assert result.returncode == status, result.stderr
        return result

    return run


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_scalars_are_converted_by_the_contract(run):
    run("cases.echo", "flag=true", "small=-128", f"large={2**64 - 1}", "half=-inf", "single=3", "bits=bits.npy")
    assert np.load("bits.npy").tolist() == [1, 0x80, 3, 2**64 - 1, 0xFC00, 0x40400000, 0x3FD0000000000000]


def test_output_that_is_left_out_is_printed_briefly(run, tmp_path):
    np.save("x.npy", np.arange(1000, dtype="f4"))
    assert run("cases.add", "x=x.npy").stdout == "y: f32[1000] = [1, 2, 3, 4, 5, 6, 7, 8, ...]\n"
    assert run("cases.divide", "a=6", "b=4").stdout == "result: i64[] = 9\n"
    assert list(files_in(tmp_path)) == [tmp_path / "x.npy"]


def test_named_output_replaces_its_file(run):
    x = np.arange(1000, dtype="f4")
    np.save("é x=.npy", x)
    np.save("y.npy", [0])
    assert run("cases.aligned", "x=é x=.npy", "y=y.npy").stdout.endswith(" -> y.npy\n")
    np.testing.assert_array_equal(np.load("y.npy"), x + 1, strict=True)


def test_inout_is_saved_only_to_the_folder(run):
    np.save("values.npy", np.array([1, 2, 3], "i4"))
    unsaved = run("cases.reverse", "values=values.npy")
    assert unsaved.stdout == "values: i32[3] = [3, 2, 1]\n"
    assert "values was not saved" in unsaved.stderr
    assert run("cases.reverse", "values=values.npy", "-o", "new/results").stderr == ""
    assert np.load("new/results/values.npy").tolist() == [3, 2, 1]
    assert np.load("values.npy").tolist() == [1, 2, 3]


def test_each_argument_has_its_own_copy_of_a_file(run):
    np.save("start.npy", np.int32(4))
    run("cases.count", "first=start.npy", "second=start.npy", "-o", ".")
    assert [np.load(f"{name}.npy").tolist() for name in ["start", "first", "second"]] == [4, 100, 100]


@pytest.mark.parametrize("kernel", ["cases.copy", "cases.copy_contiguous"])
def test_fortran_order_suits_strided_and_contiguous_tensors(run, kernel):
    x = np.arange(6, dtype="f4").reshape(2, 3).T
    np.save("x.npy", x)
    run(kernel, "x=x.npy", "-o", ".")
    np.testing.assert_array_equal(np.load("y.npy"), x)


def test_none_and_empty_tensors(run):
    np.save("x.npy", np.ones(2, "f4"))
    np.save("empty.npy", np.ones(0, "f4"))
    assert run("cases.add_optional", "x=x.npy", "bias=None").stdout == "y: f32[2] = [1, 1]\n"
    assert run("cases.add_optional", "x=x.npy", "bias=x.npy").stdout == "y: f32[2] = [2, 2]\n"
    run("cases.add", "x=empty.npy", "y=y.npy")
    assert np.load("y.npy").shape == (0,)


def test_runs_the_rust_kernel(run):
    np.save("x.npy", np.array([0.5, 2], "f4"))
    assert run("trio.vecadd", "a=x.npy", "b=x.npy").stdout == "c: f32[2] = [1, 4]\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cases.ad x=x.npy", "cases.ad: there is no such kernel"),
        ("cases.add z=x.npy", "cases.add has no parameter 'z'\n  add(x: f32[n]"),
        ("cases.add x=x.npy x=x.npy", "x is given twice"),
        ("cases.add y=old.npy", "x was left out"),
        ("cases.add x=None", "x is None"),
        ("cases.add x=3", "x: '3' was given, but a tensor must be a file"),
        ("cases.add x=absent.npy", "x: cannot read absent.npy: No such file"),
        ("cases.add x=old.npy -o results", "x has dtype i64"),
        ("cases.add x=x.npy amount=1,5 y=old.npy", "amount: '1,5' was given, but it must be"),
        ("cases.echo flag=1 word=1.5 bits=old.npy", "word is the float 1.5, but must be an integer"),
        ("cases.add x=x.npy y=./x.npy", "y: cannot write ./x.npy: x is read from it"),
        ("trio.saxpy alpha=2 x=x.npy y=y.npy -o .", "y: cannot write ./y.npy: y is read from it"),
        ("cases.split n=2 x=x.npy low=a.npy high=./a.npy", "high is written to it too"),
        ("cases.split n=2 x=x.npy low=old.npy high=absent/a.npy", "high: cannot write absent/a.npy: No such file"),
        ("cases.add x=x.npy -o old.npy", "cannot write old.npy/y.npy: Not a directory"),
    ],
)
def test_refusal_names_its_cause_and_writes_nothing(run, tmp_path, arguments, message):
    np.save("x.npy", np.ones(4, "f4"))
    np.save("y.npy", np.ones(4, "f4"))
    np.save("old.npy", np.arange(4))
    before = files_in(tmp_path)
    result = run(*arguments.split(), status=1)
    assert message in result.stderr
    assert (result.stdout, files_in(tmp_path)) == ("", before)


@pytest.mark.gpu
def test_gpu_is_the_default_and_an_absent_one_is_named():
    command = ["run", PACKAGES / "cases.cwk", "divide", "a=6", "b=4"]
    result = crosswarp(*command)
    assert (result.stdout, result.stderr) == ("result: i64[] = 9\n", "")
    assert "cuda:60" in crosswarp(*command, "--device=cuda:60").stderr
