import re

import pytest
from support.layout import ROOT
from support.projects import crosswarp

EXAMPLES = ROOT / "examples"
PROJECTS = sorted(str(file.parent.relative_to(EXAMPLES)) for file in EXAMPLES.rglob("crosswarp.toml"))
BEYOND_THE_CPU = re.compile(
    "the CPU device (cannot run its PTX .* for sm_(90|1..)|runs PTX, but this has only a cubin)"
)


@pytest.mark.parametrize("folder", PROJECTS)
def test_no_example_raises_an_alarm(folder, tmp_path):
    built = crosswarp("build", EXAMPLES / folder, "-o", tmp_path / "example.cwk")
    assert built.returncode == 0, built.stderr
    result = crosswarp("check", tmp_path / "example.cwk")
    passed, failed, not_run = map(int, re.search(r"(\d+) passed, (\d+) failed, (\d+) not run", result.stdout).groups())
    assert (failed, not_run) == (0, len(BEYOND_THE_CPU.findall(result.stdout))), result.stdout
    assert result.returncode == (0 if passed else 1)
