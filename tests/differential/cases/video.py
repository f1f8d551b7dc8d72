"""The scalar and SIMD video instructions. Each spelling is run on whole registers, and on parts chosen by its name."""

import zlib

from differential.case import Case, spell
from differential.values import Values, integers

SIGNS = "u32|s32"
COMPARISONS = "eq|ne|lt|le|gt|ge"
PARTS = [".b0", ".b1", ".b2", ".b3", ".h0", ".h1"]
WORD = Values("b32", (0, 1, -1, 1 << 31, (1 << 31) - 1, 0x80808080, 0x7F7F7F7F, 0x7FFF8000), integers("b32").draw)
COUNT = Values("b32", (0, 1, 31, 32, 33, -1), lambda random: random & 0x1F0F273F if random >> 64 & 1 else random % 36)
ADDEND = Values("b32", (), lambda random: WORD.draw(random) if random >> 100 & 3 else WORD.edges[random % 8])


def pick(choices, *salt):
    return choices[zlib.crc32(repr(salt).encode()) // 7 % len(choices)]


def case(name, d, a, b, c, second=WORD):
    """`a`, `b` and `c` are patterns such as -{}.h0; `c` is None if there is no such operand."""
    patterns = [pattern for pattern in (d, a, b, c) if pattern]
    operands = ", ".join(patterns)
    body = f"{name} {operands.format('%out0', '%in0', '%in1', '%in2')};"
    return Case(f"{name} {operands.format(*'dabc')}", body, [WORD, second, ADDEND], ["b32"], threads=128)


def scalar(names, second=WORD):
    for name in names:
        for secondary in ["", ".add", ".min", ".max"]:
            full, c = name + secondary, "{}" if secondary else None
            yield case(full, "{}", "{}", "{}", c, second)
            yield case(full, "{}", "{}" + pick(PARTS, full, "a"), "{}" + pick(["", *PARTS], full, 1), c, second)
        yield case(name, "{}" + pick(PARTS, name), "{}", "{}", "{}", second)
        yield case(name, *("{}" + pick(PARTS, name, operand) for operand in ("d", "aa", "bbb")), "{}", second)


def multiply_add():
    for name in spell("vmad", SIGNS, SIGNS, SIGNS, "|po", "|sat", "|shr7|shr15"):
        negations = [("", "", "")]
        if ".po" not in name:
            negations += [pick([("-", "", ""), ("", "-", "")], name), pick([("", "", "-"), ("-", "-", "-")], name, 1)]
        for a, b, c in negations:
            yield case(name, "{}", a + "{}", b + "{}", c + "{}")
            yield case(name, "{}", a + "{}" + pick(PARTS, name, a), b + "{}" + pick(["", *PARTS], name, b, c), c + "{}")


def simd(lanes):
    letter = "h" if lanes == 2 else "b"
    masks = ["".join(str(i) for i in reversed(range(lanes)) if bits >> i & 1) for bits in range(1, 1 << lanes)]
    opcodes = "|".join(f"v{word}{lanes}" for word in ["add", "sub", "avrg", "absdiff", "min", "max"])
    names = spell(opcodes, SIGNS, SIGNS, SIGNS, "|sat|add") + spell(f"vset{lanes}", SIGNS, SIGNS, COMPARISONS, "|add")
    for name in names:
        a, b = ("".join(str(pick(range(2 * lanes), i, name, side)) for i in range(lanes)) for side in "ab")
        yield case(name, "{}", "{}", "{}", "{}")
        yield case(name, *(f"{{}}.{letter}{digits}" for digits in (pick(masks, name), a, b)), "{}")


def cases():
    yield from scalar(spell("vadd|vsub|vabsdiff|vmin|vmax", SIGNS, SIGNS, SIGNS, "|sat"))
    yield from scalar(spell("vshl|vshr", SIGNS, SIGNS, "u32", "|sat", "clamp|wrap"), COUNT)
    yield from scalar(spell("vset", SIGNS, SIGNS, COMPARISONS))
    yield from multiply_add()
    yield from simd(2)
    yield from simd(4)
