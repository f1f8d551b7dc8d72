import runpy
import sys
from pathlib import Path
from unittest import mock

SCRIPT = Path(__file__).parents[2] / "tools/rattler_install.py"


def test_a_pin_with_a_build_is_read_as_conda_reads_it(monkeypatch, tmp_path):
    # py-rattler is no part of the toolchain, so this sees only what it is asked for.
    rattler = mock.Mock(solve=mock.AsyncMock(), install=mock.AsyncMock())
    monkeypatch.setitem(sys.modules, "rattler", rattler)
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), str(tmp_path), str(tmp_path), "pytorch=2.13=cpu_mkl*"])

    runpy.run_path(str(SCRIPT), run_name="__main__")

    rattler.MatchSpec.assert_called_once_with("pytorch=2.13=cpu_mkl*", strict=False)
    assert rattler.solve.await_args.args == (["conda-forge"], [rattler.MatchSpec.return_value])
