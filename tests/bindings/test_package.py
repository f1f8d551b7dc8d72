import copy
import pickle
import subprocess
import sys

import crosswarp as cw
import numpy as np
import pytest
import torch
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


def test_a_model_that_holds_kernels_is_copied_and_saved_with_its_package_once(tmp_path):
    trio, model = cw.load(PACKAGES / "trio.cwk"), torch.nn.Module()
    model.package, model.kernels = trio, [trio[name] for name in trio]
    model.saxpy = trio.saxpy
    torch.save(model, tmp_path / "model.pt")
    assert len(pickle.dumps(model)) < 1.1 * (PACKAGES / "trio.cwk").stat().st_size
    for made in (copy.copy(model), copy.deepcopy(model), torch.load(tmp_path / "model.pt", weights_only=False)):
        y = np.float32([1, 1])
        made.saxpy(2.0, np.float32([1, 2]), y)
        assert y.tolist() == [3, 5]
        assert cw.info(made.package) == cw.info(trio)


def test_a_kernel_reaches_another_process():
    script = "import pickle, sys, numpy; y = numpy.ones(1, 'f4'); pickle.load(sys.stdin.buffer)(2, y * 3, y); print(y)"
    sent = pickle.dumps(cw.load(PACKAGES / "trio.cwk").saxpy)
    assert subprocess.check_output([sys.executable, "-c", script], input=sent) == b"[7.]\n"
