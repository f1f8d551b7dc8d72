"""Time to open a package of 100 kernels and launch one, once the context exists."""

import statistics
import subprocess
import sys

from timing import BUILD

# A new process each time, since an image stays loaded. Another kernel has run, so all that is new is the package.
ONCE = f"""
import time, crosswarp as cw
a, b, c = (cw.Tensor.allocate([256], "f32", "cuda") for _ in range(3))
cw.load({str(BUILD / "packages/trio.cwk")!r}).vecadd(a, b, c=c)
start = time.perf_counter()
cw.load({str(BUILD / "packages/hundred.cwk")!r}).vecadd_99(a, b, c=c)
print((time.perf_counter() - start) * 1e3)
"""


def main() -> None:
    times = [float(subprocess.check_output([sys.executable, "-c", ONCE])) for _ in range(7)]
    print(f"open a package of 100 kernels and launch one: {statistics.median(times):.2f} ms")


if __name__ == "__main__":
    main()
