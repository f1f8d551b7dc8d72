"""Shuffles, votes, matches and reductions, with a whole warp and with its parts apart."""

from differential.case import Case, spell
from differential.values import Values, below, uniform

# Three scattered groups of lanes, each with its own mask.
GROUPS = """
.reg .b32 %lane, %group, %mask;
.reg .pred %is0, %is1;
mov.u32 %lane, %laneid;
rem.u32 %group, %lane, 3;
setp.eq.u32 %is0, %group, 0;
setp.eq.u32 %is1, %group, 1;
selp.b32 %mask, 0x92492492, 0x24924924, %is1;
selp.b32 %mask, 0x49249249, %mask, %is0;
"""
# Each warp has its own pattern: none, all, or the input's.
PATTERNS = """
.reg .b32 %warp;
.reg .pred %mixed, %odd, %vote;
shr.u32 %warp, %thread, 5;
setp.gt.u32 %mixed, %warp, 1;
setp.eq.u32 %odd, %warp, 1;
and.pred %vote, %in0, %mixed;
or.pred %vote, %vote, %odd;
"""
WORD = uniform("b32")
WIDE = {"threads": 128, "block": 128}


def whole_and_in_groups(spelling, operands, inputs, outputs, before=""):
    yield Case(spelling, f"{before}{spelling} {operands}, -1;", inputs, outputs, **WIDE)
    yield Case(f"{spelling} in groups", f"{before}{GROUPS}{spelling} {operands}, %mask;", inputs, outputs, **WIDE)


def shuffles():
    for name in spell("shfl.sync", "up|down|bfly|idx", "b32"):
        yield Case(name, f"{name} %out0|%out1, %in0, %in1, %in2, -1;", [WORD] * 3, ["b32", "pred"], threads=512)
        for width in (32, 8):
            bounds = (32 - width) << 8 | (0 if ".up" in name else 31)
            body = f"{name} %out0, %in0, %in1, {bounds}, -1;"
            yield Case(f"{name} of width {width}", body, [WORD, below("b32", 12)], ["b32"], **WIDE)
    body = GROUPS + "shfl.sync.idx.b32 %out0, %in0, %group, 31, %mask;"
    yield Case("shfl.sync.idx.b32 in groups", body, [WORD], ["b32"], **WIDE)
    body = """
        .reg .pred %low;
        .reg .b32 %lane;
        mov.u32 %lane, %laneid;
        setp.lt.u32 %low, %lane, 11;
        @%low bra LOW;
        shfl.sync.bfly.b32 %out0, %in0, 9, 31, -1;
        bra DONE;
        LOW: shfl.sync.bfly.b32 %out1, %in1, 21, 31, -1;
        DONE:"""
    yield Case("shfl.sync.bfly.b32 from two lines", body, [WORD] * 2, ["b32"] * 2, **WIDE)


def votes():
    for name in [*spell("vote.sync", "all|any|uni", "pred"), "vote.sync.ballot.b32"]:
        outputs = [name.rpartition(".")[2]]
        yield from whole_and_in_groups(name, "%out0, %vote", ["pred"], outputs, PATTERNS)
        yield Case(f"{name} negated", f"{PATTERNS}{name} %out0, !%vote, -1;", ["pred"], outputs, **WIDE)
        body = f"{PATTERNS}{GROUPS}@%is1 exit;\n{name} %out0, %vote, -1;"
        yield Case(f"{name} after exits", body, ["pred"], outputs, alone=True, **WIDE)


def matches():
    for bits in (32, 64):
        # They differ at both ends of the word.
        keys = Values(f"b{bits}", (), lambda random, bits=bits: random & (1 | 3 << bits - 2))
        yield from whole_and_in_groups(f"match.any.sync.b{bits}", "%out0, %in0", [keys], ["b32"])
        before = f"{PATTERNS}.reg .b{bits} %key;\nselp.b{bits} %key, %in1, 7, %mixed;\n"
        name = f"match.all.sync.b{bits}"
        yield from whole_and_in_groups(name, "%out0|%out1, %key", ["pred", keys], ["b32", "pred"], before)


def reductions():
    for name in spell("redux.sync", "add|min|max", "s32|u32"):
        yield from whole_and_in_groups(name, "%out0, %in0", [WORD], ["b32"])
    one_bit = Values("b32", (), lambda random: 1 << random % 32)
    all_but_one = Values("b32", (), lambda random: ~(1 << random % 32))
    for operation, values in [("and", all_but_one), ("or", one_bit), ("xor", WORD)]:
        yield from whole_and_in_groups(f"redux.sync.{operation}.b32", "%out0, %in0", [values], ["b32"])


def cases():
    yield from shuffles()
    yield from votes()
    yield from matches()
    yield from reductions()
    body = "bar.warp.sync -1;\nactivemask.b32 %out0;"
    yield Case("activemask.b32 in a block of 40", body, [WORD], ["b32"], threads=80, block=40)
