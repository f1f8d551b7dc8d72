"""Matrix instructions. The ISA leaves the order and rounding of sums open, so most cases keep every sum exact."""

import functools
import re

from differential.case import Case, Tolerance, instruction, spell
from differential.values import FORMATS, Values, between, pairs, uniform

WORD = uniform("b32")
BITS = {"f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "f64": 64, "s32": 32, "s8": 8, "u8": 8, "s4": 4, "u4": 4, "b1": 1}
BITS |= {"e4m3": 8, "e5m2": 8}
# The integers from 0 to 3, which a sign bit negates.
SMALL_FLOATS = {"e4m3": (0, 0x38, 0x40, 0x44), "e5m2": (0, 0x3C, 0x40, 0x42)}
# Sums that begin near either end of the range, to overflow it.
NEAR_LIMITS = Values("b32", (), lambda random: 2**31 + (random >> 64) % 2 ** (random % 20) * (-1) ** (random >> 32 & 1))


def in_register(lane):
    return pairs(lane) if BITS[lane.type] == 16 else lane


def small(type_name, edges=()):
    """Integers from -4 to 4, and now and then one of `edges`."""
    form = FORMATS[type_name]

    def draw(random):
        random %= 2**64
        return edges[(random >> 8) % len(edges)] if edges and random % 61 == 0 else form.encode((random >> 16) % 9 - 4)

    return in_register(Values(type_name, (), draw))


def with_ignored_bits(random):
    value = small("f32").draw(random)
    return value and value | (random >> 64) % 2**13


@functools.cache
def exact(type_name):
    if type_name in FORMATS:
        return small(type_name)
    if codes := SMALL_FLOATS.get(type_name):
        return Values("b32", (), lambda r: sum((codes[r >> i & 3] | r >> i & 0x80) << i for i in (0, 8, 16, 24)))
    return {"tf32": Values("f32", (), with_ignored_bits), "s32": NEAR_LIMITS}.get(type_name, WORD)


def inexact(type_name):
    return in_register(between(type_name.replace("tf32", "f32"), -1, 1))


def special(type_name):
    lane = type_name.replace("tf32", "f32")
    form = FORMATS[lane]
    infinity = form.power(form.bias + 1)
    return small(lane, (infinity, infinity | 1 << form.bits - 1, infinity | 1 << form.fraction - 1))


def registers(prefix, first, count):
    return "{" + ", ".join(f"%{prefix}{first + index}" for index in range(count)) + "}"


def register_count(elements, type_name):
    return elements * min(BITS[type_name], 32) // 1024


def shape_of(spelling):
    return map(int, re.search(r"m(\d+)n(\d+)k(\d+)", spelling).groups())


def types_of(spelling):
    return [word for word in spelling.split(".") if word in BITS]


def mma(spelling, values=exact, note="", tolerance=None):
    m, n, k = shape_of(spelling)
    d, a, b, c = types_of(spelling)
    products = 4 if (k, a) == (4, "f16") else 1
    sizes = [(m * k, a), (k * n, b), (m * n, c), (m * n, d)]
    in_a, in_b, in_c, in_d = (register_count(products * elements, name) for elements, name in sizes)
    operands = [registers("in", 0, in_a), registers("in", in_a, in_b), registers("in", in_a + in_b, in_c)]
    body = f"{spelling} {registers('out', 0, in_d)}, {', '.join(operands)};"
    inputs = [values(a)] * in_a + [values(b)] * in_b + [values(c)] * in_c
    outputs = ["f16x2" if d == "f16" else d] * in_d
    return Case(f"{spelling} {note}".strip(), body, inputs, outputs, threads=64, tolerance=tolerance)


def products():
    def each(shapes, *rest, layouts=("row", "col")):
        return spell("mma.sync.aligned", shapes, *layouts, *rest)

    halves = each("m16n8k8|m16n8k16", "f16.f16.f16.f16|f32.f16.f16.f32|f32.bf16.bf16.f32")
    singles = each("m16n8k4|m16n8k8", "f32.tf32.tf32.f32")
    quads = each("m8n8k4", "f16.f16.f16.f16|f32.f16.f16.f16|f32.f16.f16.f32", layouts=["row|col"] * 2)
    octets = each("m8n8k16|m16n8k16|m16n8k32", "|satfinite", "s32", "s8|u8", "s8|u8", "s32")
    nibbles = each("m8n8k32|m16n8k32|m16n8k64", "|satfinite", "s32", "s4|u4", "s4|u4", "s32")
    bits = each("m8n8k128|m16n8k128|m16n8k256", "s32.b1.b1.s32", "xor|and", "popc")
    yield from map(mma, halves + singles + quads + octets + nibbles + bits)
    for name in halves + singles:
        # Up to 17 terms of up to 1, each of which may lose a last place of the sum.
        tolerance = Tolerance(absolute=2**-7 if types_of(name)[0] == "f16" else 2**-18)
        yield mma(name, inexact, "rounded", tolerance)
        yield mma(name, special, "with infinities and NaNs")
    subnormal = {"f16": pairs(Values("f16", (), lambda random: random & 0x800F)), "f32": Values("f32", (), lambda _: 0)}
    yield mma("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", subnormal.get, "on subnormals")
    for name in each("m8n8k4", "|rn|rz|rm|rp", "f64.f64.f64.f64"):
        yield mma(name, inexact)


def wmma(shape, layouts, a, c, d, modifiers=("", ""), stride=0):
    """Loads, multiplies and stores, since only that has a result that the ISA states."""
    m, n, k = shape_of(shape)
    lines, inputs = [".reg .b32 %slot, %base;", "mov.u32 %base, tile;"], []

    def slots(elements, type_name, offset):
        width = max(BITS[type_name], 32)
        lines.append(f"mad.lo.u32 %slot, %thread, {width // 8}, %base;")
        return [(width, offset + 4 * width * i) for i in range(register_count(elements, type_name))]

    def fragment(name, elements, type_name):
        count = 8 if type_name == "f16" and name in "ab" else register_count(elements, type_name)
        lines.append(f".reg .{'f64' if type_name == 'f64' else 'b32'} %{name}<{count}>;")
        return registers(name, 0, count)

    fragments = {}
    for index, (name, elements, type_name) in enumerate([("a", m * k, a), ("b", k * n, a), ("c", m * n, c)]):
        spaced = stride if name == "a" else 0
        for width, offset in slots(elements * (2 if spaced else 1), type_name, 1024 * index):
            lines.append(f"st.shared.b{width} [%slot+{offset}], %in{len(inputs)};")
            inputs.append(exact(type_name))
        fragments[name] = fragment(name, elements, type_name)
        load = f"wmma.load.{name}.sync.aligned.{layouts[index]}.{shape}.shared.{type_name}"
        lines += ["bar.sync 0;", f"{load} {fragments[name]}, [tile+{1024 * index}]{f', {spaced}' if spaced else ''};"]

    types = f"{d}.{c}" if a == "f16" else f"{d}.{a}.{a}.{c}"
    words = ["wmma.mma", modifiers[0], "sync.aligned", *layouts[:2], shape, types, modifiers[1]]
    spelling = ".".join(filter(None, words))
    result = fragment("d", m * n, d)
    lines += [f"{spelling} {result}, {', '.join(fragments.values())};"]
    lines += [f"wmma.store.d.sync.aligned.{layouts[3]}.{shape}.shared.{d} [tile+3072], {result};", "bar.sync 0;"]
    stored = slots(m * n, d, 3072)
    lines += [f"ld.shared.b{width} %out{i}, [%slot+{offset}];" for i, (width, offset) in enumerate(stored)]
    name = f"{spelling} with a stride" if stride else spelling
    return Case(name, "\n".join(lines), inputs, [f"b{width}" for width, _ in stored], 32, 32, shared=4096)


def whole_products():
    usual, other = ("row", "col", "row", "col"), ("col", "row", "col", "row")
    for layouts in (usual, other):
        for shape in ("m16n16k16", "m8n32k16", "m32n8k16"):
            for c, d in [("f16", "f16"), ("f16", "f32"), ("f32", "f16"), ("f32", "f32")]:
                yield wmma(shape, layouts, "f16", c, d)
            yield wmma(shape, layouts, "bf16", "f32", "f32")
            yield wmma(shape, layouts, "s8", "s32", "s32")
            yield wmma(shape, layouts, "u8", "s32", "s32", ("", "satfinite"))
        yield wmma("m16n16k8", layouts, "tf32", "f32", "f32")
        yield wmma("m8n8k4", layouts, "f64", "f64", "f64")
        yield wmma("m16n16k16", layouts, "f16", "f32", "f32", stride=32)
    yield wmma("m8n8k32", usual, "s4", "s32", "s32")
    yield wmma("m8n8k32", usual, "u4", "s32", "s32")
    yield wmma("m8n8k128", usual, "b1", "s32", "s32", ("xor.popc", ""))
    yield wmma("m8n8k128", usual, "b1", "s32", "s32", ("and.popc", ""))


def loads():
    for name in spell("ldmatrix.sync.aligned.m8n8", "x1|x2|x4", "|trans", "|shared|shared::cta", "b16"):
        count = int(re.search(r"x(\d)", name)[1])
        body = f"""
            .reg .b64 %base, %row;
            .reg .b32 %index;
            mov.u64 %base, tile;
            mad.wide.u32 %row, %thread, 16, %base;
            st.shared.v4.b32 [%row], {registers("in", 0, 4)};
            bar.sync 0;
            and.b32 %index, %in4, 63;
            mad.wide.u32 %row, %index, 16, %base;
            {"" if "shared" in name else "cvta.shared.u64 %row, %row;"}
            {name} {registers("out", 0, count)}, [%row];"""
        yield Case(name, body, [WORD] * 5, ["b32"] * count, threads=64, shared=1024)


def cases():
    yield from loads()
    yield instruction("movmatrix.sync.aligned.m8n8.trans.b16", "b32", WORD, threads=64)
    yield from products()
    yield from whole_products()
