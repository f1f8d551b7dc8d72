import re

import pytest
from support.projects import crosswarp


@pytest.mark.parametrize(
    "arguments, named",
    [
        ([], "build"),
        (["biuld"], "biuld"),
        (["build"], "--output"),
        (["verify"], "FILE"),
        (["verify", "a", "b"], "b"),
        (["run", "a"], "KERNEL"),
        (["run", "a", "b", "x.npy"], "NAME=VALUE"),
        (["run", "a", "b", "--device=cuda:-1"], "cuda:N"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, named):
    result = crosswarp(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert named in result.stderr


def test_version():
    result = crosswarp("--version")
    assert result.returncode == 0
    assert re.fullmatch(r"crosswarp \d+\.\d+\.\d+\n", result.stdout)
