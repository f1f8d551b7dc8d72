"""Comparisons and selections."""

from differential.case import Case, instruction, spell

SIGNED = "eq|ne|lt|le|gt|ge"
FLOAT = f"{SIGNED}|equ|neu|ltu|leu|gtu|geu|num|nan"
WORDS = "b16|b32|b64|u16|u32|u64|s16|s32|s64"
TYPES = f"{WORDS}|f32|f64"
THREADS = 576  # Enough for every pair of edge values.


def comparisons(t):
    return {"b": "eq|ne", "s": SIGNED, "u": f"{SIGNED}|lo|ls|hi|hs", "f": FLOAT}[t[0]]


def compare(name, outputs, t, negated):
    has_predicate = not {"and", "or", "xor"}.isdisjoint(name.split("."))
    results = "|".join(f"%out{index}" for index in range(len(outputs)))
    body = f"{name} {results}, %in0, %in1{', ' + '!' * negated + '%in2' if has_predicate else ''};"
    return Case(name, body, [t, t, "pred"][: 2 + has_predicate], outputs, threads=THREADS)


def predicates():
    for t in f"{TYPES}|f16|f16x2".split("|"):
        flush = "|ftz" if t in ("f32", "f16", "f16x2") else ""
        for index, name in enumerate(spell("setp", comparisons(t), "|and|or|xor", flush, t)):
            yield compare(name, ["pred"] * (1 if t == "f16" else 2), t, index % 3 == 0)
    for results in ["%out0", "_|%out0", "%out0|_"]:
        yield Case(f"setp.lt.s32 to {results}", f"setp.lt.s32 {results}, %in0, %in1;", ["s32", "s32"], ["pred"])


def values():
    """Each comparison takes the ways to combine it in turn, since setp has every mix."""
    pairs = [(d, t) for d in ("u32", "s32", "f32", "f16") for t in TYPES.split("|")]
    pairs += [(d, "f16") for d in ("f16", "u16", "s16", "u32", "s32")] + [(d, "f16x2") for d in ("f16x2", "u32", "s32")]
    for start, (d, t) in enumerate(pairs):
        flush = "|ftz" if t in ("f32", "f16", "f16x2") else ""
        for index, comparison in enumerate(comparisons(t).split("|"), start):
            for name in spell("set", comparison, ["", "and", "or", "xor"][index % 4], flush, d, t):
                yield compare(name, [d], t, index % 3 == 0)


def cases():
    yield from predicates()
    yield from values()
    for t in TYPES.split("|"):
        yield instruction(f"selp.{t}", t, t, t, "pred", threads=64)
        for name in (f"slct.{t}.s32", f"slct.{t}.f32", f"slct.ftz.{t}.f32"):
            yield instruction(name, t, t, t, name[-3:])
