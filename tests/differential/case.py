"""What the differential suite runs: a piece of PTX whose results on a real GPU are recorded, and replayed on the CPU.

To add a family, write cases/NAME.py with a function `cases()` that yields `Case`s, and record it (see record.py). A
family that needs more than sm_80 sets `TARGET`:

    def cases():
        yield instruction("popc.b64", "u32", "b64")
        yield Case("shfl.sync.bfly.b32 by 1", "shfl.sync.bfly.b32 %out0, %in0, 1, 31, -1;", ["b32"], ["b32"])

Every thread of `threads // block` blocks runs the body, in braces of its own, so it may declare registers and labels.
All threads must reach its end, unless the case is `alone`. Its results must not depend on the order in which threads
run. It is given:

    %in0, %in1, ...    this thread's inputs, in .pred, .b16 (for 8 bits too), .b32 or .b64 registers
    %out0, %out1, ...  its outputs, likewise, which begin as zero
    %thread            %tid.x, as a .b32
    tile               if `shared` is set, a .shared array of that many bytes, aligned to 1024, with anything in it
    %memory            if `memory` is set, the .global address of that many zero bytes of this block's, aligned to 128

An input is a type's name, for its edge values and then random ones, or a `values.Values` of your own. Cases with the
same inputs get the same values, which lets their recordings compress.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Optional, Union

import numpy as np
from differential.values import FORMATS, Values, decode


@dataclass(frozen=True)
class Tolerance:
    """How far a float output may be from the GPU's: the sum of these. NaNs must still have the same bits."""

    ulps: float = 0
    relative: float = 0
    absolute: float = 0

    def accepts(self, type_name, got, want):
        lane = type_name.removesuffix("x2")
        if lane not in FORMATS:
            return got == want
        form = FORMATS[lane]
        shifts = (0, 16) if lane != type_name else (0,)
        mask = np.uint64((1 << form.bits) - 1)
        return np.all([self._accepts_lane(form, got >> shift & mask, want >> shift & mask) for shift in shifts], axis=0)

    def _accepts_lane(self, form, got, want):
        x, y = decode(form, got), decode(form, want)
        with np.errstate(all="ignore"):
            # Counted in steps, an infinity is next to the largest number.
            steps = np.maximum(got, want) - np.minimum(got, want)
            adjacent = (steps <= self.ulps) & ~np.isnan(x) & ~np.isnan(y)
            ulp = np.ldexp(1.0, np.maximum(np.frexp(y)[1] - 1, 1 - form.bias) - form.fraction) * (y != 0)
            near = np.abs(x - y) <= self.ulps * ulp + self.relative * np.abs(y) + self.absolute
        return (got == want) | adjacent | (near & np.isfinite(y) & (x != y))


@dataclass(frozen=True)
class Case:
    name: str  # Unique in its module. Its first word is the spelling that it covers.
    body: str
    inputs: Sequence[Union[str, Values]]
    outputs: Sequence[str]
    threads: int = 256
    block: int = 64
    cluster: int = 1
    shared: int = 0
    memory: int = 0
    tolerance: Optional[Tolerance] = None  # Bit for bit without one.
    declarations: str = ""  # Functions and variables, at module scope. Equal texts are written once.
    alone: bool = False  # In a kernel of its own. A thread that exits early leaves its outputs zero.

    @property
    def spelling(self):
        return self.name.split()[0]


def instruction(spelling, output, *inputs, **more):
    """The case for `spelling d, a, b, ...`."""
    operands = "".join(f", %in{index}" for index in range(len(inputs)))
    return Case(spelling, f"{spelling} %out0{operands};", inputs, [output], **more)


def spell(*choices):
    """Each way to pick one of every choice, joined by dots: spell("add", "|sat", "s32") gives add.s32, add.sat.s32."""
    spellings = [""]
    for choice in choices:
        spellings = [".".join(filter(None, (head, word))) for head in spellings for word in choice.split("|")]
    return spellings
