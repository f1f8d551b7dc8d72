"""The files that `crosswarp run` reads and writes. tests/conformance has its launches on each device."""

import io
from pathlib import Path

import numpy as np
import pytest
from support.projects import crosswarp


@pytest.fixture(scope="module")
def copier(tmp_path_factory):
    package = tmp_path_factory.mktemp("bytes") / "bytes.cwk"
    result = crosswarp("build", Path(__file__).with_name("bytes"), "-o", package)
    assert result.returncode == 0, result.stderr
    return package


@pytest.fixture
def run(copier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = crosswarp("run", copier, *arguments, "--device=cpu")
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    return run


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize(
    ("dtype", "values", "shown"),
    [
        ("?", [True, False], "bool[1, 2] = [true, false]"),
        *[(f"i{size}", [-100, 7], f"i{8 * size}[1, 2] = [-100, 7]") for size in [1, 2, 4, 8]],
        *[(f"u{size}", [200, 7], f"u{8 * size}[1, 2] = [200, 7]") for size in [1, 2, 4, 8]],
        *[(f"f{size}", [-1.5, np.nan], f"f{8 * size}[1, 2] = [-1.5, nan]") for size in [2, 4, 8]],
        *[(f"c{size}", [1 + 2j, 3 - 4j], f"c{8 * size}[1, 2] = [1+2j, 3-4j]") for size in [8, 16]],
    ],
)
def test_each_dtype_comes_back_as_numpy_wrote_it(run, dtype, values, shown):
    np.save("x.npy", np.array([values], dtype))
    assert run("copy", "x=x.npy", "y=y.npy") == f"y: {shown} -> y.npy\n"
    assert npy(np.load("y.npy")) == Path("x.npy").read_bytes()


@pytest.mark.parametrize("dtype", [">i2", ">f4", ">c16", "<f8", "u1"])
@pytest.mark.parametrize("order", "CF")
def test_reads_either_order_of_bytes_and_of_axes(run, dtype, order):
    x = (np.arange(6).reshape(2, 3) * (3 + 1j if "c" in dtype else 3)).astype(dtype, order)
    np.save("x.npy", x)
    run("copy", "x=x.npy", "y=y.npy")
    assert np.load("y.npy").tolist() == x.tolist()


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_reads_later_formats(run, version):
    Path("x.npy").write_bytes(npy(np.array([[5]], "u1"), version))
    assert run("copy", "x=x.npy") == "y: u8[1, 1] = [5]\n"


GOOD = npy(np.ones((2, 3), "f4"))
BAD = {
    "not a .npy file": b"1,2,3\r\n",
    "it is truncated: it has 23 bytes of data, but f32[2, 3] takes 24": GOOD[:-1],
    "truncated within its header": GOOD[:40],
    "too long": GOOD + GOOD,
    "version 9": GOOD.replace(b"NUMPY\x01", b"NUMPY\x09"),
    "no valid 'shape'": GOOD.replace(b"(2, 3)", b"(2,-3)"),
    "no valid 'descr'": GOOD.replace(b"descr", b"desc "),
    "no valid 'fortran_order'": GOOD.replace(b"False", b"Maybe"),
    "overflows": GOOD.replace(b"(2, 3), }" + b" " * 18, b"(2, 4611686018427387904), }"),
    "more than 16 axes": npy(np.ones([1] * 17)),
    "structured": npy(np.ones(2, "f4,i4")),
    "dtype is '|O'": npy(np.array([None])),
    "dtype is '<U1'": npy(np.array(["a"])),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_file_is_refused_by_name(run, cause):
    Path("bad.npy").write_bytes(BAD[cause])
    error = run("copy", "x=bad.npy", status=1)
    assert error.startswith("error: bytes.copy: x: cannot read bad.npy: ")
    assert cause in error


def test_dtype_that_numpy_lacks_is_printed_but_not_saved(run):
    np.save("x.npy", np.array([0x3FC0], "u2"))
    assert run("reinterpret", "x=x.npy") == "y: bf16[1] = [1.5]\n"
    assert "cannot write y.npy: NumPy has no bf16" in run("reinterpret", "x=x.npy", "y=y.npy", status=1)


@pytest.mark.parametrize(("kernel", "size"), [("prefix", 2), ("maybe", 3)])
def test_output_that_cannot_be_allocated_takes_its_shape_from_its_file(run, kernel, size):
    np.save("x.npy", np.array([7, 8, 9], "u1"))
    assert "y.npy must exist, to give its dtype and shape" in run(kernel, "x=x.npy", "y=y.npy", status=1)
    np.save("y.npy", np.ones(size, "u1"))
    run(kernel, "x=x.npy", "y=y.npy")
    assert np.load("y.npy").tolist() == [7, 8, 9][:size]


def test_kernel_that_traps_writes_nothing(run, tmp_path):
    assert "trap" in run("stop", "-o", "results", status=1)
    assert list(tmp_path.iterdir()) == []


def test_runs_on_the_cpu_where_there_is_no_gpu(copier, tmp_path):
    np.save(tmp_path / "x.npy", np.array([[5]], "u1"))
    result = crosswarp("run", copier, "copy", "x=x.npy", cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": ""})
    assert result.stdout == "y: u8[1, 1] = [5]\n"
    assert result.stderr.startswith("note: running on the CPU")
