import subprocess
import sys

import crosswarp as cw
import pytest
from support.layout import PACKAGES

CASES = PACKAGES / "cases.cwk"


def test_loads_from_a_path_or_bytes(tmp_path):
    awkward = tmp_path / "my kérnels.cwk"
    awkward.write_bytes(CASES.read_bytes())
    for source in (awkward, str(awkward), CASES.read_bytes(), memoryview(CASES.read_bytes())):
        assert cw.info(cw.load(source)).name == "cases"


def test_missing_or_truncated_package_is_refused(tmp_path):
    with pytest.raises(cw.PackageError, match=r"absent\.cwk: No such file"):
        cw.load(tmp_path / "absent.cwk")
    with pytest.raises(cw.PackageError, match="truncated"):
        cw.load(CASES.read_bytes()[:-1])


def test_only_attributes_are_kernels(cases):
    assert dir(cases) == sorted(cw.info(cases).kernels)
    assert cases.add is cases["add"]
    assert isinstance(cases.add, cw.Kernel)
    with pytest.raises(AttributeError, match="cases has no kernel 'name'; it has echo, add"):
        _ = cases.name
    with pytest.raises(KeyError, match="no kernel 'sub'"):
        cases["sub"]


def test_info_gives_signatures(cases):
    assert cw.info(cases).version == "1.0.0"
    assert cw.info(cases).kernels["reverse"] == "reverse(values: inout i32[n])"
    assert repr(cases.reverse) == "<crosswarp.Kernel reverse(values: inout i32[n])>"


def test_import_and_load_start_nothing():
    script = f"""
import sys, crosswarp
crosswarp.load({str(CASES)!r}).add
assert not {{"numpy", "torch", "cupy", "jax"}} & set(sys.modules)
maps = open("/proc/self/maps").read()
assert "libcuda" not in maps and "crosswarp_llvm" not in maps
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_exit_is_quiet_while_a_daemon_thread_launches():
    script = f"""
import crosswarp, numpy, threading, time
add, x = crosswarp.load({str(CASES)!r}).add_inplace, numpy.zeros(1 << 16, "f")
add(x, y=x)
def work():
    while True:
        add(x, y=x)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
