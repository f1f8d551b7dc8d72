"""A scan of ten launches, as one call: python call.py operators.cwk"""

import sys

import crosswarp as cw
import numpy as np

operators = cw.load(sys.argv[1])
device = "cuda" if cw.gpu_count() else "cpu"
sums = np.ones(50_000, np.int32)
operators.cumsum(cw.Tensor.from_host(sums, device)).copy_to_host(sums)
print(f"on {device}: {sums[0]} to {sums[-1]}")
