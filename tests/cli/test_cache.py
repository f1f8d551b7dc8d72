import concurrent.futures
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import crosswarp as cw
import numpy as np
import pytest
from support.layout import BUILD
from support.projects import PACKAGE_TABLE, build, build_error, crosswarp, write_project

DAY = 86400
RUST = """#![no_std]
use crosswarp::{DisjointSlice, kernel, thread};
#[kernel]
pub fn fill(mut y: DisjointSlice<f32>) {
    if let Some(it) = y.get_mut(thread::index_1d()) { *it = VALUE.0; }
}
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSWARP_HOME", str(tmp_path / "home"))
    (tmp_path / "home/cache/build").mkdir(parents=True)
    return tmp_path / "home/cache"


def entry(cache, name, mib, days):
    path = cache / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(bytes(int(mib * 2**20)))
    for each in (path, path.parent):
        os.utime(each, (time.time() - days * DAY,) * 2)
    return path


def shown(*options, **variables):
    result = crosswarp("cache", "--json", *options, env=variables)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["kinds"]


def test_least_recently_used_go_first(cache):
    entries = [entry(cache, f"build/{days}", 1, days) for days in (1, 2, 3, 4, 31)]
    assert shown() == {"build": {"entries": 4, "bytes": 4 << 20}}
    assert shown(CROSSWARP_CACHE_MIB="3")["build"]["entries"] == 2
    assert [path.exists() for path in entries] == [True, True, False, False, False]
    assert shown(CROSSWARP_CACHE_DAYS="2")["build"]["entries"] == 1
    assert shown("--clear") == {}


def test_build_evicts_by_itself_and_keeps_what_it_uses(cache, scale, tmp_path):
    build(tmp_path / "project", scale)
    used = list((cache / "build").iterdir())
    for path in [*used, cache / ".evicted"]:
        os.utime(path, (time.time() - 29 * DAY,) * 2)
    old = entry(cache, "cpu/old", 0.1, 31)
    assert "compiling" not in crosswarp("build", tmp_path / "project", "-o", tmp_path / "again.cwk").stderr
    assert all(time.time() - path.stat().st_mtime < DAY for path in used)
    build(tmp_path / "project", {"scale.ptx": scale["scale.ptx"].replace("ret;", "exit;")})
    assert not old.exists()


def test_folder_in_use_is_kept(cache):
    (cache / "rust").mkdir()
    held, free = entry(cache, "rust/held/library", 1, 40), entry(cache, "rust/free/library", 1, 40)
    descriptor = os.open(held.parent, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    assert shown("--clear")["rust"]["entries"] == 1
    assert (held.exists(), free.exists()) == (True, False)
    os.close(descriptor)
    assert shown("--clear") == {}


def test_clearing_follows_no_link_to_an_entry(cache, tmp_path):
    kept = write_project(tmp_path / "mine", {"file": "text"})
    (cache / "build/link").symlink_to(kept)
    shown("--clear")
    assert (kept / "file").exists()


def test_bad_limit_is_refused(cache, scale, tmp_path):
    assert "CROSSWARP_CACHE_MIB is '4G'" in build_error(tmp_path, scale, {"CROSSWARP_CACHE_MIB": "4G"})


def test_builds_go_on_while_the_cache_is_cleared(cache, scale):
    keys = {"signature": "fill(y: out f32[1])", "block": 1, "grid": 1, "targets": ["sm_80"]}
    source = "__global__ void fill(float* y) {{ *y = {}; }}"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        builds = [pool.submit(cw.compile, source.format(value), **keys) for value in (1, 2)]
        while not all(it.done() for it in builds):
            shown("--clear")
            time.sleep(0.02)
    assert [it.result()(y=np.zeros(1, "f4")).item() for it in builds] == [1, 2]


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: bytes(len(data))])
def test_damaged_rust_library_is_built_again(cache, tmp_path, damage):
    def filled(value):
        files = {
            "crosswarp.toml": PACKAGE_TABLE + '[[kernel]]\nsource = "k.rs"\n',
            "k.rs": RUST.replace("VALUE", value),
        }
        y = np.zeros(2, "f4")
        cw.load(build(tmp_path / "project", files)).fill(y)
        return y.tolist()

    for core in (BUILD / "home/cache/rust").glob("core-*/"):  # It takes long to compile.
        shutil.copytree(core, cache / "rust" / core.name)
    assert filled("1") == [1, 1]
    (library,) = cache.glob("rust/*/libcrosswarp.rlib")
    library.write_bytes(damage(library.read_bytes()))
    assert filled("2") == [2, 2]


def comes_true(test):
    deadline = time.monotonic() + 60
    while not test() and time.monotonic() < deadline:
        time.sleep(0.02)
    return test()


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("caller", ["command", "python"])
def test_killed_build_leaves_no_compiler_nor_its_children(cache, scale, tmp_path, caller):
    slow, note = tmp_path / "ptxas", tmp_path / "ids"
    slow.write_text(f"#!/bin/sh\nsleep 300 &\necho $$ $! > '{note}.new' && mv '{note}.new' '{note}'\nwait\n")
    slow.chmod(0o755)
    command = {
        "command": ["crosswarp", "build", "-o", tmp_path / "demo.cwk"],
        "python": [sys.executable, "-c", "import crosswarp; crosswarp.build('.')"],
    }[caller]
    variables = os.environ | {"CROSSWARP_PTXAS": str(slow), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=write_project(tmp_path / "project", scale), env=variables) as building:
        has_started = comes_true(note.exists)
        building.kill()
    assert has_started
    compilers = list(map(int, note.read_text().split()))
    comes_true(lambda: not any(map(is_running, compilers)))
    left = list(filter(is_running, compilers))
    for process in left:
        os.kill(process, signal.SIGKILL)
    assert not left
