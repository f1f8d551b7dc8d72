"""Clusters of four blocks: their registers, their barrier, and each other's shared memory."""

from differential.case import Case, spell
from differential.cases.asynchronous import BYTES, SIGNAL, START, WAIT, expect
from differential.cases.matrix import WORD, registers

TARGET = "sm_90a"
SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"


def in_cluster(name, steps, outputs=1):
    """`next` is the rank after the block's own, and `theirs` the thread's 16 bytes there. It outputs its own."""
    body = f"""{START}
        .reg .b32 next, theirs, their_full;
        .reg .b64 generic;
        st.shared.v4.b32 [own], {registers("in", 0, 4)};
        mad.wide.u32 far, %thread, 16, %memory;
        st.global.v4.b32 [far], {{%in3, %in2, %in1, %in0}};
        mov.u32 next, %cluster_ctarank;
        add.u32 next, next, 1;
        and.b32 next, next, 3;
        mapa.shared::cluster.u32 theirs, own, next;
        mapa.shared::cluster.u32 their_full, full, next;
        cvt.u64.u32 generic, own;
        cvta.shared.u64 generic, generic;
        mapa.u64 generic, generic, next;
        fence.mbarrier_init.release.cluster;
        fence.proxy.async;
        {SYNC}
        {steps}
        {SYNC}
        @first mbarrier.inval.shared.b64 [full];
        ld.shared.v4.b32 {registers("out", outputs, 4)}, [own];"""
    return Case(name, body, [WORD] * 4, ["b32"] * (outputs + 4), 512, cluster=4, shared=BYTES + 256, memory=BYTES)


def cases():
    for name in [
        *spell("%clusterid|%nclusterid|%cluster_ctaid|%cluster_nctaid", "x|y"),
        "%cluster_ctarank",
        "%cluster_nctarank",
    ]:
        yield Case(f"mov.u32 from {name}", f"mov.u32 %out0, {name};", [WORD], ["b32"], 512, cluster=4)
    yield Case(
        "mov.pred from %is_explicit_cluster", "mov.pred %out0, %is_explicit_cluster;", [WORD], ["pred"], 512, cluster=4
    )
    for name, operands in [
        ("ld.shared::cluster.b32", "%out0, [theirs+4]"),
        ("ld.b32", "%out0, [generic+8]"),
        ("st.shared::cluster.b32", "[theirs+4], %in0"),
        ("atom.relaxed.cluster.shared::cluster.add.u32", "%out0, [theirs], %in1"),
        ("getctarank.shared::cluster.u32", "%out0, theirs"),
        ("getctarank.u64", "%out0, generic"),
    ]:
        yield in_cluster(name, f"{name} {operands};")
    for name in spell("isspacep", "shared|shared::cluster|global"):
        yield in_cluster(name, f"{name} done, generic; selp.u32 %out0, 1, 0, done;")
    name = "mbarrier.arrive.release.cluster.shared::cluster.b64"
    wait = WAIT.replace("parity", "parity.acquire.cluster")
    yield in_cluster(
        name,
        f"@first st.shared::cluster.b32 [theirs], %in2; @first {name} _, [their_full]; "
        f"{wait} ld.shared.b32 %out0, [base];",
    )
    name = f"st.async.shared::cluster.{SIGNAL}.v2.b32"
    yield in_cluster(name, f"{expect(512)} {name} [theirs+8], {{%in0, %in1}}, [their_full]; {WAIT}")
    for name in spell(f"red.async.relaxed.cluster.shared::cluster.{SIGNAL}", "add.u32|min.s32|inc.u32|xor.b32"):
        yield in_cluster(name, f"{expect(256)} {name} [theirs], %in1, [their_full]; {WAIT}")
    for name in [
        f"cp.async.bulk.shared::cluster.shared::cta.{SIGNAL}",
        f"cp.reduce.async.bulk.shared::cluster.shared::cta.{SIGNAL}.add.u32",
    ]:
        yield in_cluster(name, f"{expect(256)} @first {name} [theirs+512], [base], 256, [their_full]; {WAIT}")
    name = f"cp.async.bulk.shared::cluster.global.{SIGNAL}.multicast::cluster"
    sends = ".reg .b16 ranks; mov.b16 ranks, 15; setp.eq.and.u32 done, next, 2, first; "
    sends += f"@done {name} [base+16], [%memory], 512, [full], ranks;"
    yield in_cluster(name, f"{expect(512)} {sends} {WAIT}")
