"""Loads, stores, moves and atomics. Each thread has 16 bytes of its own."""

from differential.case import Case, spell

PLACES = {
    "global": "mad.wide.u32 at, %thread, 16, %memory;",
    "shared": "mov.u64 at, tile; mad.wide.u32 at, %thread, 16, at;",
    "local": ".local .align 16 .b8 own[16]; mov.u64 at, own;",
}
INTEGERS = [f"{kind}{bits}" for kind in "bsu" for bits in (8, 16, 32, 64)]


def accessing(name, space, generic, body, inputs, outputs):
    convert = f"cvta.{space}.u64 at, at;" if generic else ""
    return Case(name, f".reg .b64 at; {PLACES[space]} {convert} {body}", inputs, outputs, shared=1024, memory=1024)


def each_space(spaces):
    """(space, whether it is reached through a generic address, the modifier to write)"""
    return [(space, generic, "" if generic else space) for space in spaces for generic in (False, True)]


def bits_of(type_name):
    return 32 if type_name.endswith("x2") else int(type_name[1:])


def loads_and_stores():
    for space, generic, word in each_space(PLACES):
        for type_name in [*INTEGERS, "f32", "f64"]:
            load, store = (spell(opcode, word, type_name)[0] for opcode in ("ld", "st"))
            # An integer is truncated from a wide register, and extended into one.
            held = type_name if type_name[0] == "f" else "b64"
            body = f"{store} [at], %in0; {load} %out0, [at];"
            yield accessing(f"{load} after {store} in {space}", space, generic, body, [held], [held])
        for count, type_name in [(2, "s8"), (4, "s8"), (2, "s16"), (4, "u16"), (2, "b32"), (4, "f32"), (2, "b64")]:
            load, store = (spell(opcode, word, f"v{count}", type_name)[0] for opcode in ("ld", "st"))
            held = ["b64" if type_name == "b64" else "b32"] * count
            ins, outs = (", ".join(f"%{side}{i}" for i in range(count)) for side in ("in", "out"))
            body = f"{store} [at], {{{ins}}}; {load} {{{outs}}}, [at];"
            yield accessing(f"{store} before {load} in {space}", space, generic, body, held, held)
    orders = "weak|volatile|relaxed.cta|relaxed.gpu|relaxed.sys"
    loads = spell("ld", f"{orders}|acquire.gpu", "global", "b32")
    loads += spell("ld.global", "ca|cg|cs|lu|cv|L1::evict_last|L1::no_allocate|L2::128B", "b32")
    stores = spell("st", f"{orders}|release.gpu", "global", "b32") + spell("st.global", "wb|cg|cs|wt", "b32")
    for load in loads:
        yield accessing(load, "global", False, f"st.global.b32 [at], %in0; {load} %out0, [at];", ["b32"], ["b32"])
    for store in stores:
        yield accessing(store, "global", False, f"{store} [at], %in0; ld.global.b32 %out0, [at];", ["b32"], ["b32"])


def atomics():
    operations = spell("and|or|xor|exch", "b32|b64") + spell("cas", "b16|b32|b64") + spell("inc|dec", "u32")
    operations += spell("add", "u32|s32|u64|f32|f64|noftz.f16|noftz.f16x2") + spell("min|max", "u32|s32|u64|s64")
    for space, generic, word in each_space(["global", "shared"]):
        for operation in operations:
            type_name = operation.split(".")[-1]
            plain = f"{word}.b{bits_of(type_name)}".lstrip(".")
            swaps = operation.startswith("cas")
            for opcode in ["atom"] if swaps or operation.startswith("exch") else ["atom", "red"]:
                name = spell(opcode, word, operation)[0]
                old, new = "%out1, " * (opcode == "atom"), ", %in2" * swaps
                body = f"st.volatile.{plain} [at], %in0; {name} {old}[at], %in1{new}; ld.volatile.{plain} %out0, [at];"
                yield accessing(f"{name} in {space}", space, generic, body, [type_name] * (2 + swaps), [type_name] * 2)


def moves():
    for type_name in ["pred", *INTEGERS[1:4], "s16", "u32", "s64", "f32", "f64"]:
        yield Case(f"mov.{type_name}", f"mov.{type_name} %out0, %in0;", [type_name], [type_name])
    for whole, part, count in [("b32", "b16", 2), ("b64", "b32", 2), ("b64", "b16", 4)]:
        ins, outs = (", ".join(f"%{side}{i}" for i in range(count)) for side in ("in", "out"))
        yield Case(f"mov.{whole} packs {count}", f"mov.{whole} %out0, {{{ins}}};", [part] * count, [whole])
        yield Case(f"mov.{whole} unpacks {count}", f"mov.{whole} {{{outs}}}, %in0;", [whole], [part] * count)
    for register in ["laneid", "ntid.x", "nctaid.y", *(f"lanemask_{how}" for how in ("eq", "le", "lt", "ge", "gt"))]:
        yield Case(f"mov.u32 from {register}", f"mov.u32 %out0, %{register};", ["b32"], ["b32"])
    for space in PLACES:
        for asked in [*PLACES, "const"]:
            yield accessing(
                f"isspacep.{asked} of {space}", space, True, f"isspacep.{asked} %out0, at;", ["b32"], ["pred"]
            )


def cases():
    yield from loads_and_stores()
    yield from atomics()
    yield from moves()
