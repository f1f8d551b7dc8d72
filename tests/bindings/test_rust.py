"""The Rust programs that the build has made, on each device."""

import os
import re
import subprocess

from support.layout import PROGRAMS, ROOT, WITH_LIBRARY


def run(name, device, *words):
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    env = os.environ | hidden | WITH_LIBRARY
    done = subprocess.run([PROGRAMS / name, *words], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_one_file_example(device):
    assert re.fullmatch(rf"on {device}(:0)?: \[3.0, 6.0, 9.0\]\n", run("rust_host", device))


def test_the_crates_host_side(device):
    count = sum(path.read_text().count("#[test]") for path in (ROOT / "tests/bindings/rust/src").rglob("*.rs"))
    assert f"ok. {count} passed" in run("rust_host_test", device, "--test-threads=1")
