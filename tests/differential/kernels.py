"""Groups a family's cases into kernels, builds them into a package, and runs them on either device."""

import functools
import importlib
import itertools
from dataclasses import dataclass
from pathlib import Path

import crosswarp
import numpy as np
from differential.case import Case
from differential.values import generate, values_of, width
from support.built import kernel, project
from support.projects import build

FAMILIES = sorted(path.stem for path in (Path(__file__).parent / "cases").glob("*.py"))
CASES_IN_A_KERNEL = 48
HEADER = ".version 8.7\n.target {}\n.address_size 64\n"
ENTRY = """
.visible .entry {name}(.param .u64 inputs, .param .u64 outputs, .param .u64 memory)
{{
.reg .b32 %thread, %block_index, %thread_index;
.reg .b64 %inputs, %outputs, %memories, %memory, %word;
{tile}
mov.u32 %thread, %tid.x;
mov.u32 %block_index, %ctaid.x;
mad.lo.u32 %thread_index, %block_index, {block}, %thread;
ld.param.u64 %inputs, [inputs];
ld.param.u64 %outputs, [outputs];
ld.param.u64 %memories, [memory];
cvta.to.global.u64 %inputs, %inputs;
cvta.to.global.u64 %outputs, %outputs;
cvta.to.global.u64 %memories, %memories;
mad.wide.u32 %inputs, %thread_index, 8, %inputs;
mad.wide.u32 %outputs, %thread_index, 8, %outputs;
mad.wide.u32 %memories, %block_index, {memory}, %memories;
{cases}
ret;
}}
"""


def inputs_of(case):
    return generate(tuple(case.inputs), case.threads)


def declare(register, bits):
    return f".reg .pred {register};" if bits == 1 else f".reg .b{max(bits, 16)} {register};"


def load(register, bits, offset):
    if bits == 1:
        return f"ld.global.b64 %word, [%inputs+{offset}]; setp.ne.b64 {register}, %word, 0;"
    return f"ld.global.b{max(bits, 16)} {register}, [%inputs+{offset}];"


def store(register, bits, offset):
    if bits == 1:
        return f"selp.b64 %word, 1, 0, {register}; st.global.b64 [%outputs+{offset}], %word;"
    return f"st.global.b{bits} [%outputs+{offset}], {register};"


@dataclass
class Kernel:
    """Each input and output is a row of 64-bit words, one for each thread."""

    family: str
    name: str
    cases: list[Case]

    @property
    def threads(self):
        return self.cases[0].threads

    @property
    def block(self):
        return self.cases[0].block

    @property
    def memory(self):
        """For one case in one block."""
        return -(-max(case.memory for case in self.cases) // 128) * 128

    def ptx(self):
        shared = max(case.shared for case in self.cases)
        offsets_in, offsets_out = itertools.count(0, 8 * self.threads), itertools.count(0, 8 * self.threads)
        lines = []
        for index, case in enumerate(self.cases):
            inputs = [(f"%in{i}", width(values_of(source).type)) for i, source in enumerate(case.inputs)]
            outputs = [(f"%out{i}", width(type_name)) for i, type_name in enumerate(case.outputs)]
            lines += ["{", *(declare(*register) for register in inputs + outputs)]
            lines += [load(*register, next(offsets_in)) for register in inputs]
            lines += [f"mov.{'pred' if bits == 1 else f'b{max(bits, 16)}'} {name}, 0;" for name, bits in outputs]
            lines += [f"add.u64 %memory, %memories, {index * self.memory};"] if case.memory else []
            lines += ["bar.sync 0;"] if case.shared and index else []
            lines += ["{", case.body, "}", *(store(*register, next(offsets_out)) for register in outputs), "}"]
        tile = f".shared .align 1024 .b8 tile[{shared}];" if shared else ""
        memory = self.memory * len(self.cases)
        return ENTRY.format(name=self.name, tile=tile, block=self.block, memory=memory, cases="\n".join(lines))

    def contract(self):
        signature = f"{self.name}(inputs: i64[i, n], outputs: inout i64[o, n], memory: inout u8[m])"
        cluster = f"cluster = {self.cases[0].cluster}" if self.cases[0].cluster > 1 else ""
        return kernel("cases.ptx", signature, more=cluster, launch=f'block = {self.block}\nthreads = "n"')

    def run(self, package, device):
        """Each case's outputs."""
        counts = [len(case.outputs) for case in self.cases]
        size = self.memory * len(self.cases) * self.threads // self.block
        padded = np.zeros(size + 128, np.uint8)
        arrays = [
            np.concatenate([inputs_of(case) for case in self.cases]).view(np.int64),
            np.zeros((sum(counts), self.threads), np.int64),
            padded[-padded.ctypes.data % 128 :][:size],
        ]
        if device == "cuda":
            import torch

            arrays = [torch.from_numpy(array).cuda() for array in arrays]
        package[self.name](*arrays)
        outputs = arrays[1].cpu().numpy() if device == "cuda" else arrays[1]
        return np.split(outputs.view(np.uint64), np.cumsum(counts)[:-1])


def module_of(family):
    return importlib.import_module(f"differential.cases.{family}")


def target_of(family):
    return getattr(module_of(family), "TARGET", "sm_80")


@functools.cache
def cases_of(family):
    return list(module_of(family).cases())


@functools.cache
def kernels_of(family):
    alike = {}
    for case in cases_of(family):
        assert case.threads % case.block == 0, f"{case.name} leaves a block part full"
        alike.setdefault((case.threads, case.block, case.cluster, case.alone and case.name), []).append(case)
    size = CASES_IN_A_KERNEL
    groups = [cases[start : start + size] for cases in alike.values() for start in range(0, len(cases), size)]
    return [Kernel(family, f"{family}_{index}", cases) for index, cases in enumerate(groups)]


def ptx_of(family):
    declarations = dict.fromkeys(case.declarations for case in cases_of(family))
    return HEADER.format(target_of(family)) + "\n".join([*declarations, *(each.ptx() for each in kernels_of(family))])


def build_family(family, folder):
    files = project(*(each.contract() for each in kernels_of(family)), targets=[target_of(family)])
    return crosswarp.load(build(folder, {**files, "cases.ptx": ptx_of(family)}))
