"""Instructions for which the ISA states an error and not a result.

The CPU's own answers are about half a step from the truth, which each tolerance allows for beside the GPU's error.
"""

import dataclasses
import math

from differential.case import Tolerance, instruction, spell
from differential.values import Values, between, floats

# The ISA bounds the error of a sine only up to 100 pi.
SMALL_OR_NOT_FINITE = [edge for edge in floats("f32").edges if edge & 0x7FFFFFFF != 0x7F7FFFFF]
EXPONENTS = Values("f32", floats("f32").edges, between("f32", -160, 135).draw)


def approximate(names, tolerance, *inputs, note=""):
    for name in names:
        t = name.rpartition(".")[2]
        sources = inputs or [t] * (2 if name.startswith("div") else 1)
        case = instruction(name, t, *sources, threads=768, tolerance=tolerance)
        yield dataclasses.replace(case, name=f"{name} {note}".strip())


def cases():
    def single(opcodes):
        return spell(opcodes, "|ftz", "f32")

    yield from approximate(single("div.approx|div.full"), Tolerance(ulps=2))
    yield from approximate(single("rcp.approx"), Tolerance(ulps=1))
    yield from approximate(single("sqrt.approx"), Tolerance(ulps=0.5, relative=2**-23))
    yield from approximate(single("rsqrt.approx"), Tolerance(ulps=0.5, relative=2**-22.9))
    yield from approximate(single("lg2.approx"), Tolerance(ulps=0.5, relative=2**-22, absolute=2**-22))
    yield from approximate(single("ex2.approx"), Tolerance(ulps=2))
    yield from approximate(single("ex2.approx"), Tolerance(ulps=2), EXPONENTS, note="over its range")
    for turns, error in [(2, -20.5), (100, -14.7)]:
        angles = between("f32", -turns * math.pi, turns * math.pi, SMALL_OR_NOT_FINITE)
        tolerance = Tolerance(ulps=0.5, absolute=2**error)
        yield from approximate(single("sin.approx|cos.approx"), tolerance, angles, note=f"to {turns} pi")
    yield from approximate(["tanh.approx.f32"], Tolerance(ulps=0.5, relative=2**-11))
    yield from approximate(spell("tanh.approx", "f16|f16x2"), Tolerance(ulps=0.5, absolute=2**-10.987))
    yield from approximate(spell("ex2.approx", "f16|f16x2"), Tolerance(ulps=1, relative=2**-9.9))
    yield from approximate(["rsqrt.approx.f64"], Tolerance(ulps=2))
    # These read and write only the upper word, whose last place is 2 ** 32 steps.
    yield from approximate(spell("rcp|rsqrt", "approx.ftz.f64"), Tolerance(ulps=2**32))
