"""Integer arithmetic, with and without carries."""

from differential.case import Case, instruction, spell
from differential.values import Values, integers, uniform

TYPES = ["u16", "u32", "u64", "s16", "s32", "s64"]
# Around the 24th bit.
NARROW = Values("b32", (0, 1, -1, 0x7FFFFF, 0x800000, 0xFFFFFF, 0x1000000, 1 << 31), integers("b32").draw)


def plain():
    for t in TYPES:
        wide = f"{t[0]}{2 * int(t[1:])}"
        for name in spell("add|sub|mul.lo|mul.hi|div|rem|min|max", t):
            yield instruction(name, t, t, t)
        for name in spell("mad.lo|mad.hi|sad", t):
            yield instruction(name, t, t, t, t)
        if t[1:] != "64":
            yield instruction(f"mul.wide.{t}", wide, t, t)
            yield instruction(f"mad.wide.{t}", wide, t, t, wide)
        if t[0] == "s":
            yield from (instruction(name, t, t) for name in spell("abs|neg", t))
        for name in spell("div|rem", t):
            yield from (Case(f"{name} by {b}", f"{name} %out0, %in0, {b};", [t], [t]) for b in (7, 8, -1))
    yield from (instruction(name, "s32", "s32", "s32") for name in spell("add|sub", "sat.s32"))
    yield instruction("mad.hi.sat.s32", "s32", "s32", "s32", "s32")


def products():
    for name in spell("mul24", "lo|hi", "u32|s32"):
        yield instruction(name, "b32", NARROW, NARROW)
    for name in [*spell("mad24", "lo|hi", "u32|s32"), "mad24.hi.sat.s32"]:
        yield instruction(name, "b32", NARROW, NARROW, "b32")
    for name in spell("dp4a|dp2a.lo|dp2a.hi", "u32|s32", "u32|s32"):
        yield instruction(name, "b32", "b32", "b32", "b32")


def carries():
    """The flag is set and read by instructions of the same kind, and then of the other: a borrow is not a carry."""
    flag = Values("b32", (0, 1), lambda random: random & 1)
    setters = {"add": "add.cc.u32 %out1, %in0, -1;", "sub": "sub.cc.u32 %out1, 0, %in0;"}
    for t in ["u32", "s32", "u64", "s64"]:
        names = spell("add|sub|mad.lo|mad.hi", "cc", t) + spell("addc|subc|madc.lo|madc.hi", "|cc", t)
        for name in names:
            inputs = [flag, t, t, t] if name.startswith("mad") else [flag, t, t]
            operands = ", ".join(f"%in{index}" for index in range(1, len(inputs)))
            for kind, setter in setters.items():
                body = f"{setter} {name} %out0, {operands}; {kind}c.u32 %out1, 0, 0;"
                yield Case(f"{name} between {kind}s", body, inputs, [t, "u32"], threads=384)
    body = """mul.lo.u64 %out0, %in0, %in2; mul.hi.u64 %out1, %in0, %in2;
        mad.lo.cc.u64 %out1, %in1, %in2, %out1; madc.hi.u64 %out2, %in1, %in2, 0;"""
    yield Case("madc.hi.u64 in a long product", body, [uniform("u64")] * 3, ["u64"] * 3)


def cases():
    yield from plain()
    yield from products()
    yield from carries()
