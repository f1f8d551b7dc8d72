import os
from pathlib import Path

BUILD = Path(__file__).parents[1] / "build"

# Away from the user's own store, and shared between runs so that Rust's core is compiled once.
os.environ["CROSSWARP_HOME"] = str(BUILD / "home")
