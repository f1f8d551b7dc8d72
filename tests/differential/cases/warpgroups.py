"""wgmma. Shared memory is filled at random, so every descriptor finds a matrix, and a wrong layout gives other sums."""

from differential.case import Case, spell
from differential.cases.matrix import BITS, exact, register_count, registers, shape_of, types_of

TARGET = "sm_90a"
WORDS = 32  # That each thread stores. A has the first half of them, and B the second.
HALF = WORDS * 128 * 4 // 2
SWIZZLES = {0: 0, 32: 3, 64: 2, 128: 1}


def descriptor(name, start, swizzle, transposed, first_row):
    leading, stride = (128, 256) if not swizzle else (16 * swizzle if transposed else 16, 8 * swizzle)
    fields = leading >> 4 << 16 | stride >> 4 << 32 | first_row << 49 | SWIZZLES[swizzle] << 62
    return f"""
        add.u32 word, base, {start};
        bfe.u32 word, word, 4, 14;
        cvt.u64.u32 {name}, word;
        or.b64 {name}, {name}, {fields:#x};"""


def wgmma(
    spelling, note="", swizzle=0, in_registers=False, scales=(1, 1), transposes=(0, 0), adds=1, start=0, first_row=0
):
    m, n, _ = shape_of(spelling)
    d, a, b = types_of(spelling)
    sums = register_count(m * n // 4, d)
    lines = [".reg .b32 base, word; .reg .b64 a, b; mov.u32 base, tile; mad.lo.u32 word, %thread, 4, base;"]
    lines += [f"st.shared.b32 [word+{512 * i}], %in{i};" for i in range(WORDS)]
    lines += [f"mov.b32 %out{i}, %in{WORDS + i};" for i in range(sums)]
    lines += [
        descriptor("a", 0, swizzle, transposes[0], 0),
        descriptor("b", HALF + start, swizzle, transposes[1], first_row),
    ]
    operands = [registers("out", 0, sums), registers("in", 0, 4) if in_registers else "a", "b", adds]
    operands += scales if d != "s32" else []
    operands += transposes[in_registers:] if BITS[a] == 16 else []
    lines += [
        "fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;",
        f"{spelling} {', '.join(map(str, operands))};",
    ]
    lines += ["wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"]
    inputs = [exact(a)] * (WORDS // 2) + [exact(b)] * (WORDS // 2) + [exact(d)] * sums
    outputs = ["f16x2" if d == "f16" else d] * sums
    return Case(f"{spelling} {note}".strip(), "\n".join(lines), inputs, outputs, 128, 128, shared=2 * HALF)


def cases():
    start = "wgmma.mma_async.sync.aligned"
    names = spell(start, "m64n8k16|m64n24k16", "f16.f16.f16|f32.f16.f16|f32.bf16.bf16")
    names.append(f"{start}.m64n16k8.f32.tf32.tf32")
    names += spell(start, "m64n16k32", "f16|f32", "e4m3|e5m2", "e4m3|e5m2")
    names += spell(start, "m64n16k32", "|satfinite", "s32", "s8|u8", "s8|u8")
    names.append(f"{start}.m64n16k256.s32.b1.b1.and.popc")
    for name in names:
        yield wgmma(name)
        yield wgmma(name, "from registers", in_registers=True)
    wide = f"{start}.m64n64k16.f32.f16.f16"
    for swizzle in SWIZZLES:
        for transposes in [(0, 0), (0, 1), (1, 0), (1, 1)]:
            yield wgmma(wide, f"swizzled by {swizzle}, transposes {transposes}", swizzle, transposes=transposes)
    narrow = f"{start}.m64n16k16.f32.f16.f16"
    yield wgmma(f"{start}.m64n256k16.f32.f16.f16")
    yield wgmma(narrow, "further along k", 128, start=96)
    yield wgmma(narrow, "from a later row", 128, start=384)
    yield wgmma(narrow, "with a base offset", 128, start=384, first_row=3)
    yield wgmma(narrow, "from zero", adds=0)
    for scales in [(-1, 1), (1, -1), (-1, -1)]:
        yield wgmma(narrow, f"scaled by {scales}", scales=scales)
