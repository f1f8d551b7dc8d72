import re

import pytest
from support.layout import PACKAGES, ROOT
from support.projects import crosswarp

EXAMPLES = ROOT / "examples"
PROJECTS = sorted(str(file.parent.relative_to(EXAMPLES)) for file in EXAMPLES.rglob("crosswarp.toml"))


@pytest.mark.parametrize("folder", PROJECTS)
def test_no_example_raises_an_alarm(folder, tmp_path):
    built = crosswarp("build", EXAMPLES / folder, "-o", tmp_path / "example.cwk")
    assert built.returncode == 0, built.stderr
    result = crosswarp("check", tmp_path / "example.cwk")
    if folder == "cutile":
        assert result.stdout.count("this has only a cubin") == int(
            re.search(r"0 failed, (\d+) not run", result.stdout)[1]
        )
    else:
        assert result.returncode == 0, result.stdout


def test_safe_rusts_tiles_parts_and_constants_raise_no_alarm():
    result = crosswarp("check", PACKAGES / "rust_data.cwk")
    assert result.returncode == 0, result.stdout
