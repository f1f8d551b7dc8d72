"""Time to build Rust kernels again after an edit, with everything else cached."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUNS = 7
BOTH = ["sm_80", "sm_90"]
# A folder, the source in it that is built, the file that is edited, and the targets.
CASES = {
    "vecadd": ("examples/trio/kernels", "vecadd.rs", "vecadd.rs", BOTH),
    "a Cargo folder, generic": ("examples/cargo", ".", "src/gated.rs", BOTH),
    "eight kernels": ("tests/conformance/rustc", "oxide.rs", "oxide.rs", BOTH),
    "tile add": ("examples/tile", "add.rs", "add.rs", BOTH),
    "tile softmax, four variants": ("examples/tile", "softmax.rs", "softmax.rs", BOTH),
    "tile matmul, two variants, one target": ("examples/tile", "matmul.rs", "matmul.rs", ["sm_90"]),
}
# Each edit must change the code, or every step after rustc's would be cached.
EDIT = "\n#[crosswarp::kernel]\npub fn edit_{}(_: crosswarp::DisjointSlice<f32>) {{}}\n"


def build(folder: Path) -> tuple[float, float]:
    """Seconds on the clock, and of CPU in all of its processes."""
    before, start = os.times(), time.perf_counter()
    subprocess.run(["crosswarp", "build", folder, "-o", folder / "built.cwk"], check=True, capture_output=True)
    wall, after = time.perf_counter() - start, os.times()
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def rebuilds(folder: Path, source: str, edited: Path, targets: list[str]) -> list[tuple[float, float]]:
    project = f'[package]\nname = "timed"\nversion = "1.0.0"\ntargets = {targets}\n[[kernel]]\nsource = "{source}"\n'
    (folder / "crosswarp.toml").write_text(project)
    build(folder)
    original = edited.read_text()
    times = []
    for _ in range(RUNS):
        edited.write_text(original + EDIT.format(uuid.uuid4().hex))
        times.append(build(folder))
    return times


def main() -> None:
    for name, (original, source, edited, targets) in CASES.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(shutil.copytree(ROOT / original, Path(temporary, "project")))
            wall, cpu = map(statistics.median, zip(*rebuilds(folder, source, folder / edited, targets), strict=True))
        print(f"{name}: {wall:.2f} s, with {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main()
