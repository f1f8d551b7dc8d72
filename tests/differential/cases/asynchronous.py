"""mbarrier transactions, and bulk and tensor copies. Each thread has 16 bytes of the tile, and of global memory."""

from differential.case import Case, spell
from differential.cases.matrix import WORD, registers
from differential.values import width

TARGET = "sm_90a"
BYTES = 1024
SIGNAL = "mbarrier::complete_tx::bytes"
# The codes of tensormap.replace, with the size of each.
TYPES = {
    "u8": (0, 1),
    "u32": (2, 4),
    "s32": (3, 4),
    "u64": (4, 8),
    "f16": (6, 2),
    "f32": (7, 4),
    "f64": (9, 8),
    "bf16": (10, 2),
}
START = f"""
    .reg .b32 base, own, full;
    .reg .b64 far, map;
    .reg .pred first, done;
    mov.u32 base, tile;
    mad.lo.u32 own, %thread, 16, base;
    add.u32 full, base, {BYTES + 128};
    setp.eq.u32 first, %thread, 0;
    @first mbarrier.init.shared.b64 [full], 1;"""
WAIT = "wait: mbarrier.try_wait.parity.shared.b64 done, [full], 0; @!done bra wait;"
FINISH = "@first cp.async.bulk.commit_group; @first cp.async.bulk.wait_group 0;"


def copying(name, copy, type_name="b32", prepare=""):
    """Fills both memories, runs `copy`, and gives what both then hold."""
    word = "b64" if width(type_name) == 64 else "b32"
    count = 128 // width(word)
    values = WORD if type_name == "b32" else f"{type_name}x2" if width(type_name) == 16 else type_name
    body = f"""{START}
        mad.wide.u32 far, %thread, 16, %memory;
        st.shared.v{count}.{word} [own], {registers("in", 0, count)};
        st.global.v{count}.{word} [far], {registers("in", count, count)};
        {prepare}
        fence.proxy.async;
        bar.sync 0;
        {copy}
        fence.proxy.async;
        bar.sync 0;
        @first mbarrier.inval.shared.b64 [full];
        ld.shared.v{count}.{word} {registers("out", 0, count)}, [own];
        ld.global.cg.v{count}.{word} {registers("out", count, count)}, [far];"""
    return Case(name, body, [values] * 2 * count, [word] * 2 * count, 128, shared=BYTES + 256, memory=BYTES + 128)


def expect(size):
    return f"@first mbarrier.arrive.expect_tx.shared.b64 _, [full], {size};"


def bulk():
    for space in ("shared::cluster", "shared::cta"):
        name = f"cp.async.bulk.{space}.global.{SIGNAL}"
        yield copying(name, f"{expect(496)} @first {name} [base+32], [%memory+16], 496, [full]; {WAIT}")
    name = "cp.async.bulk.global.shared::cta.bulk_group"
    yield copying(name, f"@first {name} [%memory+16], [base+32], 496; {FINISH}")
    reductions = spell("add|min|max", "u32|s32|u64") + spell("min|max", "s64|f16|bf16") + spell("inc|dec", "u32")
    reductions += spell("and|or|xor", "b32|b64") + spell("add", "f32|f64|noftz.f16|noftz.bf16")
    for name in spell("cp.reduce.async.bulk.global.shared::cta.bulk_group", "|".join(reductions)):
        yield copying(name, f"@first {name} [%memory], [base], {BYTES}; {FINISH}", name.split(".")[-1])
    steps = f"""
        @first mbarrier.expect_tx.shared.b64 [full], 48;
        @first mbarrier.arrive.shared.b64 _, [full];
        @first mbarrier.complete_tx.shared.b64 [full], 16;
        bar.sync 0;
        mbarrier.test_wait.parity.shared.b64 done, [full], 0;
        @done st.shared.b32 [own], 0;
        bar.sync 0;
        @first mbarrier.complete_tx.shared.b64 [full], 32;
        {WAIT}"""
    yield copying("mbarrier.expect_tx.shared.b64 and complete_tx", steps)


def describe(type_name, sizes, strides, box, swizzle=0, fill=0):
    """The first warp makes a tensor map of global memory. Axes go innermost first."""
    fields = [
        f"rank.shared::cta.b1024.b32 [at], {len(sizes) - 1}",
        "global_address.shared::cta.b1024.b64 [at], %memory",
    ]
    for field, values, word in [
        ("box_dim", box, 32),
        ("global_dim", sizes, 32),
        ("global_stride", strides, 64),
        ("element_stride", [1] * len(box), 32),
    ]:
        fields += [f"{field}.shared::cta.b1024.b{word} [at], {axis}, {value}" for axis, value in enumerate(values)]
    for field, value in [
        ("elemtype", TYPES[type_name][0]),
        ("interleave_layout", 0),
        ("swizzle_mode", swizzle),
        ("fill_mode", fill),
    ]:
        fields.append(f"{field}.shared::cta.b1024.b32 [at], {value}")
    return f"""
        .reg .b32 at, word;
        .reg .pred leads;
        add.u32 at, base, {BYTES};
        add.u64 map, %memory, {BYTES};
        mad.lo.u32 word, %thread, 4, at;
        setp.lt.u32 leads, %thread, 32;
        @leads st.shared.b32 [word], 0;
        bar.sync 0;
        {" ".join(f"@first tensormap.replace.tile.{field};" for field in fields)}
        bar.sync 0;
        @leads tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [map], [at], 128;
        cvta.global.u64 map, map;
        @leads fence.proxy.tensormap::generic.acquire.gpu [map], 128;"""


def tiles(note, type_name, sizes, strides, box, corner, **more):
    size, prepare = TYPES[type_name][1], describe(type_name, sizes, strides, box, **more)
    for extent in box:
        size *= extent
    at = f"[map, {{{', '.join(map(str, corner))}}}]"
    name = f"cp.async.bulk.tensor.{len(box)}d.shared::cluster.global.{SIGNAL}"
    yield copying(f"{name} {note}", f"{expect(size)} @first {name} [base], {at}, [full]; {WAIT}", prepare=prepare)
    if min(corner) >= 0:
        name = f"cp.async.bulk.tensor.{len(box)}d.global.shared::cta.bulk_group"
        yield copying(f"{name} {note}", f"@first {name} {at}, [base]; {FINISH}", prepare=prepare)


def tensors():
    yield from tiles("of bytes", "u8", [208], [], [128], [96])
    for swizzle in range(4):
        yield from tiles(f"with swizzle {swizzle}", "f16", [56, 7], [128], [8 << swizzle, 8], [8, 1], swizzle=swizzle)
    for swizzle, row in [(1, 8), (2, 16), (3, 8), (3, 24), (3, 32)]:
        note = f"with swizzle {swizzle} and short rows of {row}"
        yield from tiles(note, "f16", [56, 7], [128], [row, 8], [8, 1], swizzle=swizzle)
    yield from tiles("before the tensor", "f32", [12, 5], [64], [8, 4], [-4, -1])
    for type_name in ("f16", "bf16", "f32", "f64"):
        yield from tiles(f"filled with NaNs of {type_name}", type_name, [8, 2], [64], [16, 4], [0, -1], fill=1)
    for rank in (3, 4, 5):
        yield from tiles(
            "at a corner",
            "u32",
            [8] + [2] * (rank - 1),
            [32 << i for i in range(rank - 1)],
            [8] + [2] * (rank - 1),
            [4, 1] + [0] * (rank - 2),
        )
    for operation, type_names in [
        ("add", [*list(TYPES)[1:6], "bf16"]),
        ("max", ["s32", "u32", "f16"]),
        ("xor", ["u32"]),
    ]:
        name = f"cp.reduce.async.bulk.tensor.2d.global.shared::cta.{operation}.bulk_group"
        for type_name in type_names:
            row = 128 // TYPES[type_name][1]
            prepare = describe(type_name, [row, 7], [128], [row, 8], swizzle=3)
            yield copying(
                f"{name} of {type_name}", f"@first {name} [map, {{0, 0}}], [base]; {FINISH}", type_name, prepare
            )


def cases():
    yield from bulk()
    yield from tensors()
