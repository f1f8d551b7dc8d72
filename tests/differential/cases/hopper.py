"""What sm_86, sm_89 and sm_90 add to arithmetic, atomics and a warp's matrices."""

import re

from differential.case import Case, Tolerance, instruction, spell
from differential.cases.conversion import INTEGERS, ROUNDINGS, THREADS, TO_WHOLE, boundaries
from differential.cases.matrix import WORD, exact, inexact, mma, registers
from differential.cases.memory import accessing
from differential.values import FORMATS, Values, floats, pairs, uniform

TARGET = "sm_90a"


def near_small_floats(type_name):
    form = FORMATS[type_name]
    numbers = [2.0**-17, 2.0**-16, 3 * 2.0**-17, 2.0**-10, 3 * 2.0**-10, 1.0625, 1.125, 1.1875, 448, 464, 57344, 61440]
    near = [form.encode(sign * number) + step for number in numbers for step in (-1, 0, 1) for sign in (1, -1)]
    return Values(type_name, (*floats(type_name).edges, *near), floats(type_name).draw)


def conversions():
    every_byte = Values("b16", tuple(byte | (255 - byte) << 8 for byte in range(256)), lambda random: random)
    for small in ("e4m3x2", "e5m2x2"):
        for name in spell("cvt.rn.satfinite", "|relu", small, "f32"):
            yield instruction(name, "b16", near_small_floats("f32"), Values("f32", (), floats("f32").draw))
        for name in spell("cvt.rn.satfinite", "|relu", small, "f16x2"):
            yield instruction(name, "b16", pairs(near_small_floats("f16")))
        for name in spell("cvt.rn", "|relu", "f16x2", small):
            yield instruction(name, "f16x2", every_byte, threads=384)
    names = spell("cvt", "rn|rz", "|relu", "tf32.f32") + spell("cvt", f"|{TO_WHOLE}", "bf16.bf16")
    names += spell("cvt", ROUNDINGS, "bf16.f64|bf16.f16|f16.bf16") + spell("cvt", "f64|ftz.f32", "bf16")
    for integer in INTEGERS[1:4] + INTEGERS[5:]:
        names += spell("cvt", TO_WHOLE, integer, "bf16") + spell("cvt", ROUNDINGS, "bf16", integer)
    for name in names:
        d, a = name.split(".")[-2:]
        yield instruction(name, d.replace("tf32", "b32"), boundaries(a), threads=THREADS)


def arithmetic():
    names = spell("add|sub|mul", "|rn", "bf16|bf16x2")
    names += spell("min|max", "|NaN", "xorsign.abs", "f32|f16|f16x2|bf16|bf16x2")
    for name in names:
        yield instruction(name, *[name.split(".")[-1]] * 3)
    for name in spell("add|min|max", "s16x2|u16x2") + spell("min|max", "relu", "s16x2|s32"):
        yield instruction(name, "b32", "b32", "b32")
    for name in spell("setp", "lt|geu|nan", "bf16"):
        yield instruction(name, "pred", "bf16", "bf16")
    for name in spell("ex2.approx.ftz|tanh.approx", "bf16|bf16x2"):
        yield instruction(name, *[name.split(".")[-1]] * 2, tolerance=Tolerance(ulps=1))


def atomics():
    names = spell("add.noftz", "bf16|bf16x2") + spell("add", "v2|v4", "f32")
    names += spell("add|min|max", "noftz", "v2|v4|v8", "f16|bf16") + spell(
        "add|min|max", "noftz", "v2|v4", "f16x2|bf16x2"
    )
    for name in names:
        type_name, count = name.split(".")[-1], int((re.findall(r"\.v(\d)", name) or [1])[0])
        size = 2 if type_name in ("f16", "bf16") else 4
        old, given = (
            (registers(side, first, count) if count > 1 else f"%{side}{first}")
            for side, first in [("out", 0), ("in", count)]
        )
        stores = "".join(f"st.global.b{8 * size} [at+{size * i}], %in{i};" for i in range(count))
        loads = "".join(f"ld.global.b{8 * size} %out{count + i}, [at+{size * i}];" for i in range(count))
        body = f"{stores} atom.global.{name} {old}, [at], {given}; {loads}"
        yield accessing(f"atom.global.{name}", "global", False, body, [type_name] * 2 * count, [type_name] * 2 * count)
    for name, operands in [("exch", "given"), ("cas", "guess, given")]:
        body = f"""
            .reg .b128 old, guess, given;
            .reg .b64 high;
            st.global.v2.b64 [at], {{%in0, %in1}};
            selp.b64 high, %in1, %in2, %in3;
            mov.b128 guess, {{%in0, high}};
            mov.b128 given, {{%in2, %in0}};
            atom.global.{name}.b128 old, [at], {operands};
            mov.b128 {{%out0, %out1}}, old;
            ld.global.v2.b64 {{%out2, %out3}}, [at];"""
        yield accessing(f"atom.global.{name}.b128", "global", False, body, [*[uniform("b64")] * 3, "pred"], ["b64"] * 4)


def matrices():
    for name in spell("mma.sync.aligned.m16n8k32.row.col", "f32|f16", "e4m3|e5m2", "e4m3|e5m2"):
        yield mma(f"{name}.{name.split('.')[-3]}", exact)
    for name in spell("mma.sync.aligned", "m16n8k4|m16n8k8|m16n8k16", "row.col.f64.f64.f64.f64"):
        yield mma(name, inexact)
    for name in spell("stmatrix.sync.aligned.m8n8", "x1|x2|x4", "|trans", "shared.b16"):
        body = f"""
            .reg .b32 own, row;
            mov.u32 row, tile;
            mad.lo.u32 own, %thread, 16, row;
            st.shared.v4.b32 [own], {{0, 0, 0, 0}};
            xor.b32 row, own, 80;
            bar.sync 0;
            {name} [row], {registers("in", 0, int(re.search(r"x([124])", name)[1]))};
            bar.sync 0;
            ld.shared.v4.b32 {registers("out", 0, 4)}, [own];"""
        yield Case(name, body, [WORD] * 4, ["b32"] * 4, threads=64, shared=1024)


def cases():
    yield from conversions()
    yield from arithmetic()
    yield from atomics()
    yield from matrices()
    yield Case("elect.sync", "elect.sync %out0|%out1, -1;", [WORD], ["b32", "pred"])
    upper = ".reg .pred p; and.b32 %out0, %thread, 16; setp.ne.u32 p, %out0, 0; @p elect.sync %out0|%out1, 0xffff0000;"
    yield Case("elect.sync in half a warp", upper, [WORD], ["b32", "pred"])
    hints = "griddepcontrol.wait; mov.b32 %out0, %in0; griddepcontrol.launch_dependents;"
    yield Case("griddepcontrol.wait", hints, [WORD], ["b32"])
