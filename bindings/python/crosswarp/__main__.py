"""Runs the command line, which is a native program inside this package."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = str(Path(__file__).with_name("bin") / "crosswarp")
    # Triton and Numba are to be those of this interpreter.
    os.environ.setdefault("CROSSWARP_PYTHON", sys.executable)
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
