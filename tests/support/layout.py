"""Where built things are. A bundle has the same layout as a checkout."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
PACKAGES = BUILD / "packages"
PROGRAMS = BUILD / "bin"
PRODUCT = BUILD / "site/crosswarp"
# For a Rust program that has left the machine that built it.
WITH_LIBRARY = {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(PRODUCT / "lib"), os.getenv("LD_LIBRARY_PATH")]))}
