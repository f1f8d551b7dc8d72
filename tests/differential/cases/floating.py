"""Float arithmetic that has one right answer, in every format."""

import dataclasses

from differential.case import Case, instruction, spell
from differential.values import FORMATS, Values, floats

ROUNDINGS = "rn|rz|rm|rp"
HALVES = "f16|f16x2"
BFLOATS = "bf16|bf16x2"


def of_one_type(names, count, threads):
    for name in names:
        t = name.rpartition(".")[2]
        yield instruction(name, t, *[t] * count, threads=threads)


def near_ties(t):
    """Products that fall halfway between two numbers, and addends that a wider format would lose."""
    form = FORMATS[t]
    odd = Values(t, (), lambda random: form.power(3) | random % (1 << form.fraction) | 1)
    half_more = Values(t, (), lambda random: form.encode(1.5))
    tiny = Values(t, (), lambda random: (random & 1) << form.bits - 1 | random >> 1 & 3)
    return odd, half_more, tiny


def near_underflow(t):
    """Pairs whose product or quotient is about the least normal number, where .ftz must judge after rounding."""
    form = FORMATS[t]
    return [Values(t, (), lambda r, at=at: at + r % 5 - 2) for at in (1 << form.fraction, form.power(0))]


def corners():
    for name in spell("fma.rn", "f16|bf16|f32|f64"):
        t = name.rpartition(".")[2]
        yield dataclasses.replace(instruction(name, t, *near_ties(t)), name=f"{name} near ties")
    for name in [*spell("mul|div|fma", ROUNDINGS, "ftz.f32"), *spell("mul|fma", "rn.ftz.f16")]:
        t = name.rpartition(".")[2]
        body = f"{name} %out0, %in0, %in1{', %out0' if name.startswith('fma') else ''};"
        yield Case(f"{name} near underflow", body, near_underflow(t), [t])
    for name in spell("add|mul|div.rn|min", "f32"):
        for constant in ["0f40400000", "0f3F000000", "2.5"]:
            yield Case(f"{name} with {constant}", f"{name} %out0, %in0, {constant};", [floats("f32")], ["f32"])


def cases():
    unary = spell("abs|neg", "|ftz", f"f32|{HALVES}") + spell("abs|neg", f"f64|{BFLOATS}")
    unary += spell("rcp|sqrt", ROUNDINGS, "f32|ftz.f32|f64") + spell("rcp", ROUNDINGS, "ftz.f64")
    binary = spell("add|sub|mul", f"|{ROUNDINGS}", "f32|ftz.f32|sat.f32|ftz.sat.f32|f64")
    binary += spell("add|sub|mul", "|rn", "|ftz", "|sat", HALVES)
    binary += spell("div", ROUNDINGS, "f32|ftz.f32|f64") + spell("copysign", "f32|f64")
    binary += spell("min|max", "|ftz", "|NaN", f"f32|{HALVES}") + spell("min|max", "|NaN", BFLOATS)
    binary += spell("min|max", "f64")
    ternary = spell("fma|mad", ROUNDINGS, "f32|ftz.f32|sat.f32|ftz.sat.f32|f64")
    ternary += spell("fma.rn", "|ftz", "|sat|relu", HALVES) + spell("fma.rn", "|relu", BFLOATS)
    yield from of_one_type(unary, 1, 256)
    yield from of_one_type(binary, 2, 768)
    yield from of_one_type(ternary, 3, 1024)
    for name in spell("testp", "finite|infinite|number|notanumber|normal|subnormal", "f32|f64"):
        yield instruction(name, "pred", name[-3:])
    yield from corners()
