"""Records the named families, or all, on this machine's GPU. From tests/: python -m differential.record [FAMILY...]"""

import sys
import tempfile

import torch
from differential import recording
from differential.kernels import FAMILIES, build_family, kernels_of


def record(family):
    with tempfile.TemporaryDirectory() as folder:
        package = build_family(family, folder)
    results = [pair for kernel in kernels_of(family) for pair in zip(kernel.cases, kernel.run(package, "cuda"))]
    recording.save(family, torch.cuda.get_device_name(), results)
    print(f"{family}: {len(results)} cases")


if __name__ == "__main__":
    for name in sys.argv[1:] or FAMILIES:
        record(name)
