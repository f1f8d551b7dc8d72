"""Exports tinyops, with no GPU: python export.py FOLDER FILE.cwk"""

import functools
import sys
from typing import Any

import crosswarp as cw
import crosswarp.torch
import tinyops
import torch


def floats(*shape: int) -> torch.Tensor:
    return torch.empty(shape)


def halves(*shape: int) -> torch.Tensor:
    return torch.empty(shape, dtype=torch.float16)


EXAMPLES: dict[Any, list[tuple[Any, ...]]] = {
    tinyops.rms_norm: [(floats(8, 1024), floats(1024)), (halves(2, 8, 4096), halves(4096))],
    tinyops.layer_norm: [(floats(2, 8, 768), floats(768), floats(768)), (floats(2, 8, 768), floats(768), None)],
    tinyops.swiglu: [(floats(8, 1024), floats(8, 1024))],
    tinyops.rope: [(floats(2, 16, 12, 64), floats(16, 32), floats(16, 32))],
    functools.partial(tinyops.cross_entropy, reduction="sum"): [(floats(2, 8, 5000), floats(2, 8).long())],
    tinyops.matmul: [(halves(256, 512), halves(512, 1024))],
}

if __name__ == "__main__":
    folder, file = sys.argv[1:]
    for function, examples in EXAMPLES.items():
        package = crosswarp.torch.export(function, examples, folder)
    cw.save(file, package)
