"""Where built things are. A bundle has the same layout as a checkout."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
PACKAGES = BUILD / "packages"
PROGRAMS = BUILD / "bin"
PRODUCT = BUILD / "site/crosswarp"
