"""cvt."""

import functools

from differential.case import Case, instruction, spell
from differential.values import FORMATS, Values, floats, integers, uniform, width

INTEGERS = ["u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64"]
ROUNDINGS = "rn|rz|rm|rp"
TO_WHOLE = "rni|rzi|rmi|rpi"
THREADS = 320


@functools.cache
def boundaries(t):
    """Values about the limits of every other type, and about its ties."""
    if t not in FORMATS:
        powers = [1 << bits for bits in (7, 8, 11, 15, 16, 24, 31, 32, 53)]
        ties = [(1 << top) + (odd << top - bits) for top in (14, 30, 62) for bits in (8, 11, 24, 53) for odd in (1, 3)
                if bits < top]  # fmt: skip
        near = [sign * (at + step) for at in [*powers, *ties, 65520] for step in (-1, 0, 1) for sign in (1, -1)]
        return Values(t, (*integers(t).edges, *(n for n in near if abs(n) < 1 << width(t))), integers(t).draw)
    form = FORMATS[t]
    numbers = [0.5, 1.5, 2.5, 65504, 65520, *(2.0**e for e in (7, 8, 15, 16, 31, 32, 63, 64, -14, -24, -25))]
    numbers += [2.0**e for e in (-126, -133, -134, -149, -150, 128)]
    numbers += [1 + odd * 2.0**-bits for bits in (8, 11, 24) for odd in (1, 3)]
    numbers += [(2 - 2.0**-bits) * 2.0**e for bits in (8, 11, 24) for e in (127, -127)]
    near = [form.encode(sign * number) + step for number in numbers for step in (-1, 0, 1) for sign in (1, -1)]
    return Values(t, tuple(dict.fromkeys([*floats(t).edges, *near])), floats(t).draw)


def can_overflow(d, a):
    if d[0] == a[0]:
        return width(d) < width(a)
    return d[0] == "u" or width(d) <= width(a)


def spellings():
    for d in INTEGERS:
        for a in INTEGERS:
            yield from spell("cvt", "|sat" if can_overflow(d, a) else "", d, a)
    for f in ["f16", "f32", "f64"]:
        flush = "|ftz" if f == "f32" else ""
        for n in INTEGERS:
            yield from spell("cvt", TO_WHOLE, flush, "|sat", n, f)
            yield from spell("cvt", ROUNDINGS, flush, "|sat", f, n)
        for a in ["f16", "f32", "f64"]:
            rounding = f"|{TO_WHOLE}" if f == a else ROUNDINGS if width(f) < width(a) else ""
            yield from spell("cvt", rounding, "|ftz" if "f32" in (f, a) else "", "|sat", f, a)
    yield from spell("cvt", "rn|rz", "|relu", "|satfinite", "f16|bf16|f16x2|bf16x2", "f32")
    yield from spell("cvt.rna", "|satfinite", "tf32.f32")
    yield from spell("cvt", ROUNDINGS, "|ftz", "bf16.f32")
    yield from spell("cvt", f"|{ROUNDINGS}", "f32.bf16")


def cases():
    for name in dict.fromkeys(spellings()):
        d, a = name.split(".")[-2:]
        inputs = [boundaries(a), Values(a, (), floats(a).draw)] if d.endswith("x2") else [boundaries(a)]
        yield instruction(name, "b16" if width(d) == 8 else d, *inputs, threads=THREADS)
    for name in ["cvt.s8.s32", "cvt.u8.s32", "cvt.s16.u8", "cvt.u16.s8", "cvt.sat.s8.s16", "cvt.rzi.s16.f32"]:
        source = "f32" if name.endswith("f32") else "b32"
        yield Case(f"{name} in wide registers", f"{name} %out0, %in0;", [source], ["b32"])
    small = Values("s32", (), lambda random: random % 41 - 20)
    for name in spell("cvt.pack.sat", "u16|s16", "s32"):
        yield instruction(name, "b32", "s32", "s32")
    for name in spell("cvt.pack.sat", "u8|s8|u4|s4|u2|s2", "s32.b32"):
        yield instruction(name, "b32", boundaries("s32"), small, uniform("b32"), threads=THREADS)
