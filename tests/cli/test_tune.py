"""`crosswarp tune`, on the CPU device. Each variant's time is set by how long it spins, by a wide margin."""

import hashlib
import json
import os
import pty
import struct
import subprocess

import crosswarp as cw
import numpy as np
import pytest
from support.projects import PACKAGE_TABLE, build, crosswarp

# The variants differ by less than rounding explains, which tells a test which of them ran.
SOURCE = """
template <class T, int ID, int BEST>
__global__ void work(const T* x, T* y, int n, T error) {
  volatile int spin = 0;
  while ((n > 4 * BEST || 4 * n < BEST) && spin < 3000000) spin = spin + 1;
  for (int i = 0; i < n; ++i) y[i] = x[i] * (1 + ID * error);
}
"""
TABLES = """
[common.work]
source = "k.cu"
entry = "work<T, ID, BEST>(x, y, n, 1e-5)"
types = { T = "f32" }
block = 1
grid = 1

[[kernel]]
use = "work"
signature = "work(x: T[n], y: out T[n])"
constants = { ID = 9, BEST = 1 }
requires = ["n == 1001"]

[[kernel]]
use = "work"
signature = "work(x: T[n], y: out T[n])"
constants = [
  { ID = 1, BEST = 1, STEP = 1 }, { ID = 2, BEST = 30, STEP = 1 },
  { ID = 3, BEST = 1000, STEP = 2 }, { ID = 4, BEST = 1000, STEP = 1001 },
]
requires = ["n % STEP == 0 or n % 1000 == STEP - 1000"]

[[kernel]]
use = "work"
signature = "wrong(x: T[n], y: out T[n])"
entry = "work<T, ID, 9>(x, y, n, 0.01)"
constants = { ID = [1, 2] }

[[kernel]]
use = "work"
signature = "shaped(x: T[n], y: out T[n + ID])"
constants = { ID = [0, 1], BEST = 1 }

[[operator]]
signature = "both(x: f32[n], y: out f32[n], z: out f32[n // 32])"
steps = ["work(x, y=y)", "work(x[:n // 32], y=z)"]

[[operator]]
signature = "outer(x: f32[n], y: out f32[n])"
constants = { REPEATS = [20, 1] }
steps = [{ for = "i in 0..REPEATS", steps = ["work(x, y=y)"] }]
"""


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return build(tmp_path_factory.mktemp("tune"), {"k.cu": SOURCE, "crosswarp.toml": PACKAGE_TABLE + TABLES})


def tune(path, output, *words, status=0):
    done = crosswarp("tune", path, *words, "--device", "cpu", "-o", output)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def which(y):
    return round((float(y[0]) - 1) * 1e5)


def winners(path, *sizes):
    return [which(cw.load(path).work(np.ones(n, np.float32))) for n in sizes]


def test_a_launch_takes_the_winner_of_the_nearest_size_that_accepts_it(plain, tmp_path):
    table = tune(plain, tuned := tmp_path / "tuned.cwk", "work", "n=2,32,1000", "--version", "1.0.1")
    assert [line.split()[1:3] + line.split()[5:7] for line in table.splitlines()[1:4]] == [
        ["n=2", "3", "1:", "T=f32,"],
        ["n=32", "3", "2:", "T=f32,"],
        ["n=1000", "3", "3:", "T=f32,"],
    ]
    assert "tuned for CPU: demo 1.0.1 sha256:" in table
    assert winners(plain, 2, 32, 1000) == [1, 1, 1]
    assert winners(tuned, 2, 7, 9, 150, 200, 100000) == [1, 1, 2, 2, 3, 3]
    assert winners(tuned, 999)[0] in (1, 2), "the winner does not accept it"
    assert winners(tuned, 1001) == [9], "an earlier overload keeps its place"
    assert "tuned for CPU\n    n=2: variant 1" in crosswarp("inspect", tuned).stdout


def test_tuning_again_adds_to_the_record_and_another_model_ignores_it(plain, tmp_path):
    tune(plain, tuned := tmp_path / "tuned.cwk", "work", "n=32")
    assert winners(tuned, 1000) == [2]
    tune(tuned, tuned, "work", "n=1000", "n=32")
    assert winners(tuned, 32, 1000) == [2, 3]
    foreign = tmp_path / "foreign.cwk"
    foreign.write_bytes(with_digest(tuned.read_bytes().replace(b"\3\0\0\0CPU\0", b"\3\0\0\0A10\0")))
    assert winners(foreign, 32, 1000) == [1, 1]
    tune(foreign, foreign, "work", "n=32")
    tunings = json.loads(crosswarp("inspect", foreign, "--json").stdout)["kernels"][0]["tunings"]
    assert [(it["gpu"], [each["sizes"] for each in it["timings"]]) for it in tunings] == [
        ("A10", [[32], [1000]]),
        ("CPU", [[32]]),
    ]


@pytest.mark.parametrize(
    ("damaged", "message"),
    [
        ((0, 2, 3, 4), "variant 2 cannot stand in for variant 0"),
        ((1, 2, 3, 9), "not the kernel's"),
        ((1, 3, 2, 4), "in order"),
    ],
)
def test_a_record_that_would_reorder_overloads_is_refused(plain, tmp_path, damaged, message):
    tune(plain, tuned := tmp_path / "tuned.cwk", "work", "n=32")
    written, forged = (struct.pack("<I4H", 4, *it) for it in ((1, 2, 3, 4), damaged))
    tuned.write_bytes(with_digest(tuned.read_bytes().replace(written, forged)))
    with pytest.raises(cw.PackageError, match=message):
        cw.load(tuned)


def with_digest(data):
    return (
        data[:32]
        + hashlib.sha256(data[:32] + data[64 : 64 + int.from_bytes(data[24:32], "little")]).digest()
        + data[64:]
    )


def test_each_step_of_an_operator_is_tuned_for_its_own_size(plain, tmp_path):
    assert "work in both" in tune(plain, tuned := tmp_path / "tuned.cwk", "both", "n=1024")
    assert list(map(which, cw.load(tuned).both(np.ones(1024, np.float32)))) == [3, 2]


def test_an_operators_own_variants_are_tuned(plain, tmp_path):
    assert "1: REPEATS=1" in tune(plain, tmp_path / "tuned.cwk", "outer", "n=300")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["wrong", "n=9"], "variant 0 (T=f32, ID=1) and variant 1 (T=f32, ID=2) of wrong disagree on y, at offset"),
        (["shaped", "n=9"], "shaped has nothing to tune"),
        (["work"], "work needs its sizes: give n=SIZE"),
        (["work", "n=4", "m=4"], "nothing that can be tuned has a parameter, symbol or type 'm'"),
        (["work", "n=4", "T=f16"], "no variant has these types"),
        (["work", "n=1001"], "reach no contract that has several variants"),
        (["work", "n=4", "--version", "one"], "no semantic version"),
        (["absent", "n=4"], "demo has no kernel 'absent'"),
    ],
)
def test_a_refusal_writes_nothing(plain, tmp_path, words, message):
    assert message in tune(plain, tmp_path / "tuned.cwk", *words, status=1)
    assert not list(tmp_path.iterdir())


def test_a_terminal_gets_a_progress_bar(plain, tmp_path):
    ours, theirs = pty.openpty()
    command = ["crosswarp", "tune", plain, "work", "n=32", "--device", "cpu", "-o", tmp_path / "tuned.cwk"]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    assert b"[######" in os.read(ours, 65536)
