"""The CPU device standing for each GPU runs that GPU's code, checked, and gives the right values."""

import os
import subprocess
import sys

import pytest
from support.layout import PACKAGES, ROOT

TESTS = [
    "examples/test_triton_examples.py",
    "examples/test_cuda_examples.py",
    "examples/test_tile_examples.py",
    "conformance/test_products.py",
    "frontends/python/test_triton_descriptors.py",
]
ARCHITECTURE = f"""
import crosswarp, numpy
print(crosswarp.load({str(PACKAGES / "faults.cwk")!r}).hopper_branch(y=numpy.zeros(64, "f4")))
"""


def as_gpu(target, *words, **more):
    environment = {**os.environ, "CROSSWARP_CPU_TARGET": target, "CUDA_VISIBLE_DEVICES": "", **more}
    return subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("target, tests", [("sm_90", TESTS), ("sm_100", TESTS[:1])])
def test_the_examples_give_right_values(target, tests):
    paths = [ROOT / "tests" / test for test in tests]
    result = as_gpu(
        target, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "not c_program", *paths, CROSSWARP_CHECK="1"
    )
    assert result.returncode == 0, result.stdout[-4000:]


@pytest.mark.parametrize(
    "target, message",
    [
        ("sm_86", ""),
        ("sm_90a", "writes y[64]"),
        ("sm_75", "its code is for another GPU than the CPU device stands for"),
        ("hopper", "CROSSWARP_CPU_TARGET is 'hopper', but must be a target such as sm_90"),
    ],
)
def test_the_target_chooses_the_ptx(target, message):
    result = as_gpu(target, "-c", ARCHITECTURE)
    assert (result.returncode != 0) == bool(message) and message in result.stderr, result.stderr
