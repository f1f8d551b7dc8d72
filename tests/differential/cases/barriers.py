"""Barriers of the block, mbarriers and asynchronous copies."""

from differential.case import Case, spell
from differential.values import Values, below, uniform

WORD = uniform("b32")
BLOCKS = {"threads": 512, "block": 128}
# Each thread's word of the tile, and that of its counterpart in the next warp.
SLOTS = """
.reg .b32 %own, %other, %base, %warp;
.reg .pred %first, %low;
mov.u32 %base, tile;
mad.lo.u32 %own, %thread, 4, %base;
xor.b32 %other, %thread, 33;
mad.lo.u32 %other, %other, 4, %base;
shr.u32 %warp, %thread, 5;
setp.eq.u32 %first, %thread, 0;
setp.lt.u32 %low, %warp, 2;
"""
# Block 0 has no votes, block 1 has all, and the others have the input's.
VOTES = """
.reg .b32 %block, %pair;
.reg .pred %mixed, %all, %vote;
mov.u32 %block, %ctaid.x;
setp.gt.u32 %mixed, %block, 1;
setp.eq.u32 %all, %block, 1;
and.pred %vote, %in0, %mixed;
or.pred %vote, %vote, %all;
shr.u32 %pair, %thread, 6;
add.u32 %pair, %pair, 1;
"""


def barrier_spellings(operation, suffix=""):
    return [*spell("bar", "|cta", operation, suffix), *spell("barrier", "|cta", operation, "|aligned", suffix)]


def exchanges():
    def exchange(name, wait):
        body = f"{SLOTS}st.shared.b32 [%own], %in0;\n{wait}\nld.shared.b32 %out0, [%other];"
        return Case(name, body, [WORD], ["b32"], shared=512, **BLOCKS)

    for name in barrier_spellings("sync"):
        yield exchange(name, f"{name} 0;")
        yield exchange(f"{name} in pairs of warps", f"selp.b32 %warp, 3, 15, %low;\n{name} %warp, 64;")
    for name in barrier_spellings("arrive"):
        body = f"""{SLOTS}
            @%low bra READ;
            st.shared.b32 [%own], %in0;
            {name} 4, 128;
            bra DONE;
            READ: barrier.sync 4, 128;
            ld.shared.b32 %out0, [%other+256];
            DONE:"""
        yield Case(name, body, [WORD], ["b32"], shared=512, **BLOCKS)
    body = f"""{SLOTS}st.shared.b32 [%own], %in0;
        bar.warp.sync -1;
        xor.b32 %own, %own, 124;
        ld.shared.b32 %out0, [%own];"""
    yield Case("bar.warp.sync", body, [WORD], ["b32"], shared=512, **BLOCKS)


def reductions():
    for operation, result in [("popc", "u32"), ("and", "pred"), ("or", "pred")]:
        for name in barrier_spellings(f"red.{operation}", result):
            yield Case(name, f"{VOTES}{name} %out0, 0, %vote;", ["pred"], [result], **BLOCKS)
            body = f"{VOTES}{name} %out0, %pair, 64, !%vote;"
            yield Case(f"{name} negated, in pairs of warps", body, ["pred"], [result], **BLOCKS)
        name = f"barrier.red.{operation}.{result}"
        body = f"{VOTES}setp.gt.u32 %all, %thread, 70;\n@%all exit;\n{name} %out0, 0, %vote;"
        yield Case(f"{name} after exits", body, ["pred"], [result], alone=True, **BLOCKS)


def mbarriers():
    def case(name, count, steps, outputs=("b32",)):
        body = f"""{SLOTS}
            .reg .b64 %state, %generic;
            .reg .pred %done;
            cvta.shared.u64 %generic, tile;
            @%first mbarrier.init.shared.b64 [tile+512], {count};
            bar.sync 0;
            st.shared.b32 [%own], %in0;
            {steps}
            ld.shared.b32 %out0, [%other];
            bar.sync 0;
            @%first mbarrier.inval.shared.b64 [tile+512];"""
        return Case(name, body, [WORD], outputs, shared=520, **BLOCKS)

    def wait(test="mbarrier.test_wait.shared.b64 %done, [tile+512], %state"):
        return f"{{ WAIT: {test}; @!%done nanosleep.u32 20; @!%done bra WAIT; }}\n"

    def parity(phase):
        return wait(f"mbarrier.test_wait.parity.shared.b64 %done, [tile+512], {phase}")

    arrive = "mbarrier.arrive.shared.b64 %state, [tile+512];\n"
    yield case("mbarrier.arrive.shared.b64", 128, arrive + wait())
    yield case("mbarrier.test_wait.shared.b64 over three phases", 128, (arrive + wait()) * 3)
    yield case("mbarrier.test_wait.parity.shared.b64", 128, arrive + parity(0) + arrive + parity(1))
    steps = "mbarrier.arrive.b64 %state, [%generic+512];" + wait("mbarrier.test_wait.b64 %done, [%generic+512], %state")
    yield case("mbarrier.arrive.b64", 128, steps)
    steps = f"@%low mbarrier.arrive_drop.shared.b64 %state, [tile+512];\n@!%low {arrive}{wait()}bar.sync 0;\n"
    yield case("mbarrier.arrive_drop.shared.b64", 128, f"{steps}@!%low {arrive}{parity(1)}")
    for name in spell("mbarrier", "arrive|arrive_drop", "noComplete.shared.b64"):
        steps = f"""
            @%first {name} %state, [tile+512], 5;
            @%first mbarrier.pending_count.b64 %out1, %state;
            mbarrier.test_wait.parity.shared.b64 %out2, [tile+512], 0;
            bar.sync 0;
            {arrive}{wait()}"""
        yield case(name, 133, steps, ["b32", "b32", "pred"])
    yield case(
        "cp.async.mbarrier.arrive.shared.b64", 128, f"cp.async.mbarrier.arrive.shared.b64 [tile+512];{arrive}{wait()}"
    )
    name = "cp.async.mbarrier.arrive.noinc.shared.b64"
    yield case(name, 256, f"{name} [tile+512];{arrive}{wait()}")


def copies():
    def case(name, operands, extra=WORD, wait="cp.async.wait_all;"):
        body = f"""
            .reg .b32 %to;
            .reg .b64 %from, %policy;
            mov.u32 %to, tile;
            mad.lo.u32 %to, %thread, 16, %to;
            mad.wide.u32 %from, %thread, 16, %memory;
            st.global.v2.b64 [%from], {{%in0, %in1}};
            st.shared.v2.b64 [%to], {{%in1, %in0}};
            membar.gl;
            bar.sync 0;
            mov.b64 %policy, 0x1000000000000000;
            {name.split()[0]} [%to], [%from], {operands};
            {wait}
            ld.shared.v2.b64 {{%out0, %out1}}, [%to];"""
        return Case(name, body, [uniform("b64"), uniform("b64"), extra], ["b64"] * 2, 64, shared=1024, memory=1024)

    for cache, size in [("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)]:
        name = f"cp.async.{cache}.shared.global"
        yield case(f"{name} {size}", size, wait="cp.async.commit_group;\ncp.async.wait_group 0;")
        yield case(f"{name} part of {size}", f"{size}, %in2", below("b32", size + 1, (0, size)))
        yield case(f"{name} {size} or ignored", f"{size}, %in2", "pred")
    for name in spell("cp.async.cg.shared::cta.global", "|L2::64B|L2::128B|L2::256B"):
        yield case(name, 16)
    whole_or_none = Values("b32", (), lambda random: random & 16)
    yield case("cp.async.cg.shared.global.L2::cache_hint", "16, %policy")
    yield case("cp.async.cg.shared.global.L2::cache_hint with a size", "16, %in2, %policy", whole_or_none)


def cases():
    yield from exchanges()
    yield from reductions()
    yield from mbarriers()
    yield from copies()
