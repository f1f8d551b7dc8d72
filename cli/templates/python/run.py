"""Builds the package, and calls its kernel, with or without a GPU."""

import subprocess
import sys
from pathlib import Path

import crosswarp as cw
import numpy as np

folder = Path(__file__).parent
file = folder / "@NAME@.cwk"
subprocess.run([sys.executable, "-m", "crosswarp", "build", folder, "-o", file], check=True)

device = "cuda" if cw.gpu_count() else "cpu"
values = np.array([1, 2, 3], np.float32)
cw.load(file).scale(cw.Tensor.from_host(values, device), 2.0).copy_to_host(values)
print(f"on {device}: {values.tolist()}")
