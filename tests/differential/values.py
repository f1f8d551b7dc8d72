"""Inputs, as bit patterns. They come from SHAKE-128 and integer arithmetic, so no library's version changes them."""

import functools
import hashlib
import itertools
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Format:
    exponent: int
    fraction: int

    @property
    def bits(self):
        return 1 + self.exponent + self.fraction

    @property
    def bias(self):
        return (1 << self.exponent - 1) - 1

    def power(self, exponent):
        """2 ** exponent, kept between zero and infinity."""
        return min(max(exponent + self.bias, 0), 2 * self.bias + 1) << self.fraction

    def encode(self, number):
        """A normal number or zero, rounded towards zero."""
        (bits,) = struct.unpack("Q", struct.pack("d", abs(number)))
        magnitude = max((bits >> 52 - self.fraction) - (1023 - self.bias << self.fraction), 0)
        return (number < 0) << self.bits - 1 | min(magnitude, self.power(self.bias + 1))


FORMATS = {"f16": Format(5, 10), "bf16": Format(8, 7), "f32": Format(8, 23), "f64": Format(11, 52)}


def width(type_name):
    if type_name == "pred":
        return 1
    return 32 if type_name.endswith("x2") else int(type_name.lstrip("bfstu"))


def decode(form, bits):
    with np.errstate(invalid="ignore"):
        if form == FORMATS["bf16"]:
            return (bits << 16).astype("u4").view("f4").astype("f8")
        return bits.astype(f"u{form.bits // 8}").view(f"f{form.bits // 8}").astype("f8")


@dataclass(frozen=True)
class Values:
    type: str
    edges: tuple[int, ...]
    draw: Callable[[int], int]  # From 128 random bits to a value, which is then cut to the type's width.


def uniform(type_name):
    """Random bits, with no edge values."""
    return Values(type_name, (), lambda random: random)


def below(type_name, limit, edges=()):
    return Values(type_name, tuple(edges), lambda random: random % limit)


def between(type_name, low, high, edges=()):
    """Floats, spread evenly. `edges` are bit patterns of one lane."""
    lane = type_name.removesuffix("x2")
    form = FORMATS[lane]
    values = Values(lane, tuple(edges), lambda random: form.encode(low + (high - low) * (random % 2**53) / 2**53))
    return values if lane == type_name else pairs(values)


def pairs(lane):
    edges = tuple(low | high << 16 for low, high in zip(lane.edges, lane.edges[::-1]))
    return Values(lane.type + "x2", edges, lambda r: lane.draw(r) & 0xFFFF | lane.draw(r >> 64 | r << 64) << 16)


def integers(type_name):
    bits = width(type_name)
    top, half = 1 << bits - 1, 1 << bits // 2

    def draw(random):
        value, shape = random % (1 << bits), random >> 64
        if shape & 1:
            value >>= (shape >> 8) % bits
        return -value if shape & 2 else value

    return Values(type_name, (0, 1, 2, -1, -2, top, top + 1, top - 1, half, half - 1, half >> 1, -half), draw)


def floats(type_name):
    form = FORMATS[type_name]
    sign, one, infinity = 1 << form.bits - 1, form.power(0), form.power(form.bias + 1)
    normal = 1 << form.fraction
    both_signs = (0, 1, normal - 1, normal, one, infinity - 1, infinity)
    nans = (infinity | normal >> 1 | 5, sign | infinity | 3)
    others = (one - 1, one + 1, form.power(-1), form.encode(-3))

    def draw(random):
        fraction, shape = random % normal, random >> 64
        # Short fractions make exact results and ties; near exponents make sums cancel.
        if shape & 3 == 0:
            fraction &= -1 << (shape >> 8) % form.fraction
        spread = (2, 2, form.fraction // 2, form.bias)[shape >> 2 & 3]
        exponent = (shape >> 16) % (2 * spread + 1) - spread
        return (sign if shape & 16 else 0) | form.power(exponent) | fraction

    return Values(type_name, (*both_signs, *(sign | edge for edge in both_signs), *nans, *others), draw)


@functools.cache
def values_of(source):
    if isinstance(source, Values):
        return source
    if source == "pred":
        return uniform(source)
    if source.endswith("x2"):
        return pairs(floats(source[:-2]))
    return floats(source) if source in FORMATS else integers(source)


@functools.cache
def generate(sources, threads):
    """A row for each input. The first threads get every mix of edge values, or a sample if there are too many."""
    columns = [values_of(source) for source in sources]
    mixes = math.prod(len(values.edges) or 1 for values in columns)
    exhaustive = mixes <= threads * 3 // 4
    every_mix = list(itertools.product(*(values.edges or [None] for values in columns))) if exhaustive else []
    rows = np.zeros((len(columns), threads), np.uint64)
    for index, values in enumerate(columns):
        stream = hashlib.shake_128(f"input {index}".encode()).digest(20 * threads)
        for thread in range(threads):
            pick, random = divmod(int.from_bytes(stream[20 * thread : 20 * thread + 20], "little"), 1 << 128)
            if values.edges and thread < len(every_mix):
                value = every_mix[thread][index]
            elif values.edges and (pick & 7 == 0 or (not exhaustive and thread < threads // 2)):
                value = values.edges[(pick >> 3) % len(values.edges)]
            else:
                value = values.draw(random)
            rows[index, thread] = value % (1 << width(values.type))
    return rows
