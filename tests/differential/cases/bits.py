"""Logic, shifts and bit fields."""

from differential.case import Case, instruction, spell
from differential.values import Values, below, uniform

COUNT = below("u32", 70, edges=(0, 1, 15, 16, 31, 32, 33, 63, 64, 255, 256, 257, 1 << 31, -1))
OFFSET = Values("s32", (0, 1, -1, 32, -32, 33), lambda random: random % 25 - 12)


def logic():
    for t in ["pred", "b16", "b32", "b64"]:
        yield from (instruction(name, t, t, t) for name in spell("and|or|xor", t))
        yield from (instruction(name, t, t) for name in spell("not" if t == "pred" else "not|cnot", t))
    words = [uniform("b32")] * 3
    for table in range(256):
        yield Case(f"lop3.b32 {table:#x}", f"lop3.b32 %out0, %in0, %in1, %in2, {table};", words, ["b32"], threads=64)
    for name in spell("lop3", "or|and", "b32"):
        body = f"{name} %out0|%out1, %in0, %in1, %in2, 0x80, %in3;"
        yield Case(name, body, ["b32", "b32", "b32", "pred"], ["b32", "pred"])
        yield Case(f"{name} to a sink", body.replace("%out0", "_"), ["b32", "b32", "b32", "pred"], ["b32", "pred"])


def shifts():
    for name in spell("shl", "b16|b32|b64") + spell("shr", "b16|b32|b64|u16|u32|u64|s16|s32|s64"):
        yield instruction(name, name[-3:], name[-3:], COUNT)
    for name in spell("shf", "l|r", "clamp|wrap", "b32"):
        yield instruction(name, "b32", "b32", "b32", COUNT)
    for name in spell("prmt.b32", "|f4e|b4e|rc8|ecl|ecr|rc16"):
        yield instruction(name, "b32", *[uniform("b32")] * 3)
    for selector in ["0x3210", "0x7654", "0x5410", "0x0123", "0x8880", "0xba98", "0xffff7531"]:
        body = f"prmt.b32 %out0, %in0, %in1, {selector};"
        yield Case(f"prmt.b32 {selector}", body, [uniform("b32")] * 2, ["b32"], threads=64)


def fields():
    for t in ["b32", "b64"]:
        yield from (instruction(name, "u32", t) for name in spell("popc|clz", t))
        yield instruction(f"brev.{t}", t, t)
        yield instruction(f"bfi.{t}", t, t, t, COUNT, COUNT, threads=1024)
    for t in ["u32", "u64", "s32", "s64"]:
        yield from (instruction(name, "u32", t) for name in spell("bfind", "|shiftamt", t))
        yield instruction(f"bfe.{t}", t, t, COUNT, COUNT, threads=1024)
    yield instruction("fns.b32", "b32", "b32", below("u32", 32, edges=(0, 31)), OFFSET, threads=1024)
    yield from (instruction(name, "b32", "b32", COUNT) for name in spell("szext", "clamp|wrap", "u32|s32"))
    yield from (instruction(name, "b32", COUNT, COUNT, threads=384) for name in spell("bmsk", "clamp|wrap", "b32"))


def cases():
    yield from logic()
    yield from shifts()
    yield from fields()
