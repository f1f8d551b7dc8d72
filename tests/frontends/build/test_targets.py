"""Which GPUs and drivers a package serves. Most other tests of the build name one target, to be quick."""

import json
import re

import crosswarp as cw
import numpy as np
import pytest
from support.projects import build_error, crosswarp, write_project

HEAD = '[package]\nname = "demo"\nversion = "1.0.0"\n'
DEFAULTS = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"]
ALL = "sm_75 and later, with a driver for CUDA 12.0 or later"
TRITON = "import triton\nimport triton.language as tl\n\n\n@triton.jit\ndef fill(y):\n    {}\n"


def table(source, name="fill", keys="block = 1", dtype="f32"):
    return f'[[kernel]]\nsource = "{source}"\nsignature = "{name}(y: out {dtype}[1])"\ngrid = 1\n{keys}\n'


class Built:
    def __init__(self, folder, tables, files):
        self.file = write_project(folder, {"crosswarp.toml": HEAD + tables, **files}) / "demo.cwk"
        result = crosswarp("build", folder, "-o", self.file)
        assert result.returncode == 0, result.stderr
        self.notes = re.findall("note: (.*)", result.stderr)
        self.summary = json.loads(crosswarp("inspect", "--json", self.file).stdout)

    def targets(self, kind, kernel=0):
        """Each with its version."""
        places = [it for variant in self.summary["kernels"][kernel]["variants"] for it in variant["images"]]
        images = [self.summary["images"][place] for place in places]
        return {it["target"]: it["version"] for it in images if it["kind"] == kind}

    def served(self):
        return re.findall("runs on (.*)", crosswarp("inspect", self.file).stdout)

    def value(self, name="fill"):
        return cw.load(self.file)[name](y=np.zeros(1, "f4")).item()


def cuda(folder, body, keys="block = 1"):
    return Built(folder, table("k.cu", keys=keys), {"k.cu": f"__global__ void fill(float* y) {{\n{body}\n}}"})


def test_each_default_target_has_its_own_code_at_the_lowest_version(tmp_path):
    built = cuda(tmp_path, "#ifdef __CUDA_ARCH__\n*y = __CUDA_ARCH__;\n#endif")
    assert built.targets("ptx") == dict(zip(DEFAULTS, [70, 70, 78, 86, 87]))
    assert list(built.targets("cubin")) == DEFAULTS
    assert (built.served(), built.notes, built.value()) == ([ALL], [], 800)
    images = built.summary["images"]
    assert built.file.stat().st_size < sum(it["size"] for it in images if it["target"] in ("sm_80", "sm_90"))


def test_version_is_that_of_the_newest_instruction(tmp_path):
    body = 'asm("ld.global.L2::128B.f32 %0, [%1];" : "=f"(*y) : "l"(y));'
    assert cuda(tmp_path, body, 'block = 1\ntargets = ["sm_80"]').targets("ptx") == {"sm_80": 74}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("#if __CUDA_ARCH__ == 750\n#error too old\n#endif\n*y = 1;", "too old"),
        ("#if __CUDA_ARCH__ >= 800\n*y = 1;\n#endif", "never writes y"),
        ('asm volatile("cp.async.commit_group;"); *y = 1;', "requires .target sm_80"),
    ],
)
def test_default_target_is_dropped_but_a_written_one_is_an_error(tmp_path, body, reason):
    built = cuda(tmp_path, body)
    (note,) = built.notes
    assert note.startswith("k.cu: the default target sm_75 is left out for fill: ") and reason in note
    assert (built.served(), built.value()) == ([ALL.replace("75", "80")], 1)
    written = HEAD + table("k.cu", keys='block = 1\ntargets = ["sm_75", "sm_80"]')
    assert reason in build_error(tmp_path, {"crosswarp.toml": written})


def test_one_kernels_instruction_costs_no_other_its_target(tmp_path):
    text = """__device__ __noinline__ void commit() { asm volatile("cp.async.commit_group;"); }
__global__ void modern(float* y) { commit(); *y = 2; }
__global__ void fill(float* y) { *y = 1; }"""
    built = Built(tmp_path, table("k.cu") + table("k.cu", "modern"), {"k.cu": text})
    assert built.served() == [ALL, ALL.replace("75", "80")]
    assert (built.value(), built.value("modern")) == (1, 2)


def test_kernels_that_share_a_variable_may_serve_different_gpus(tmp_path):
    text = """__device__ float kept;
__global__ void fill(float* y) { *y = kept; }
__global__ void keep(float* y) { kept = 5;
#if __CUDA_ARCH__ >= 800
*y = 0;
#endif
}"""
    package = cw.load(Built(tmp_path, table("k.cu") + table("k.cu", "keep"), {"k.cu": text}).file)
    package.keep(y=np.zeros(1, "f4"))
    assert package.fill(y=np.zeros(1, "f4")).item() == 5


def test_gpu_that_no_default_serves_gets_its_own_target(tmp_path):
    built = cuda(tmp_path, 'asm volatile("wgmma.fence.sync.aligned;"); *y = 1;')
    assert built.targets("ptx") == {"sm_90a": 80}
    assert built.served() == ["sm_90, with a driver for CUDA 12.0 or later"]


@pytest.mark.parametrize("stop", ["__trap()", "assert(false)", "__brkpt()", "stop()"])
def test_default_target_that_stops_in_place_of_work_is_dropped(tmp_path, stop):
    text = f"""#include <cassert>
__device__ __noinline__ void stop() {{ __trap(); }}
__global__ void fill(float* y) {{
  assert(y != nullptr);
  for (int i = threadIdx.x; i < 1; ++i) {{
#if __CUDA_ARCH__ < 800
    {stop};
#endif
  }}
  *y = 1;
}}"""
    built = Built(tmp_path, table("k.cu"), {"k.cu": text})
    (note,) = built.notes
    assert "sm_75 is left out for fill" in note and f"at k.cu:{2 if stop == 'stop()' else 7}," in note
    assert (built.served(), built.value()) == ([ALL.replace("75", "80")], 1)
    written = Built(tmp_path, table("k.cu", keys='block = 1\ntargets = ["sm_75", "sm_80"]'), {})
    assert (written.served(), written.notes) == ([ALL], [])


def test_ordinary_checks_cost_no_target(tmp_path):
    body = "if (*y < 0) __trap();\n#if __CUDA_ARCH__ == 900\nif (*y > 9) __brkpt();\n#endif\n*y = 1;"
    built = cuda(tmp_path, body)
    assert (list(built.targets("ptx")), built.notes) == (DEFAULTS, [])


def test_breakpoint_in_every_default_target_leads_to_the_one_without(tmp_path):
    """As CuTe's atoms for Hopper have."""
    built = cuda(tmp_path, "#ifndef __CUDA_ARCH_FEAT_SM90_ALL\n__brkpt();\n#endif\n*y = 1;")
    assert built.served() == ["sm_90, with a driver for CUDA 12.0 or later"]


def test_mistake_is_told_once(tmp_path):
    files = {"crosswarp.toml": HEAD + table("k.cu"), "k.cu": "__global__ void fill(float* y) { *y = missing; }"}
    assert build_error(tmp_path, files).count('"missing" is undefined') == 1


def test_cluster_starts_at_hopper(tmp_path):
    built = cuda(tmp_path, "*y = 1;", "block = 1\ncluster = 1")
    assert (list(built.targets("cubin")), built.notes) == (DEFAULTS[2:], [])


def test_cubins_alone_need_their_toolkits_driver(tmp_path):
    built = cuda(tmp_path, "*y = 1;", "block = 1\nptx = false")
    assert built.served() == ["sm_75 to sm_121, with a driver for CUDA 13.0 or later"]


def test_triton_serves_blackwells_families(tmp_path):
    built = Built(tmp_path, table("données.py", keys=""), {"données.py": TRITON.format("tl.store(y, 1.0)")})
    assert built.targets("ptx") == {"sm_75": 70, "sm_80": 70, "sm_90a": 80, "sm_100f": 88, "sm_120f": 88}
    assert (built.served(), built.notes, built.value()) == ([ALL], [], 1)


@pytest.mark.parametrize("target", ["sm_100a", "sm_100f", "sm_120f"])
def test_triton_keeps_a_written_suffix(tmp_path, target):
    tables = table("k.py", keys=f'targets = ["{target}"]')
    assert list(Built(tmp_path, tables, {"k.py": TRITON.format("tl.store(y, 1.0)")}).targets("cubin")) == [target]


def test_family_target_is_never_narrowed(tmp_path):
    text = ".version 8.8\n.target sm_100a\n.address_size 64\n.visible .entry fill(.param .u64 y) { trap; }\n"
    files = {"crosswarp.toml": HEAD + table("k.ptx", keys='block = 1\ntargets = ["sm_100f"]'), "k.ptx": text}
    assert "`targets` has sm_100f, but its code is for sm_100a" in build_error(tmp_path, files)


def test_triton_with_8_bit_floats_starts_at_ada(tmp_path):
    files = {"k.py": TRITON.format("tl.store(y, tl.program_id(0).to(tl.float32).to(tl.float8e4nv))")}
    built = Built(tmp_path, table("k.py", keys="", dtype="f8e4m3"), files)
    assert built.served()[0] == "sm_89, with a driver for CUDA 12.1 or later"  # Its conversions came with PTX 8.1.
    assert len(built.notes) == 2


def test_triton_leaves_a_large_product_out_of_sm_75(tmp_path):
    body = "a = tl.full((128, 64), tl.program_id(0), tl.float16)\n    tl.store(y, tl.sum(tl.dot(a, a.T)))"
    built = Built(tmp_path, table("k.py", keys=""), {"k.py": TRITON.format(body)})
    assert "sm_75" not in built.targets("ptx")
    assert any("8192 multiplications for each thread" in note for note in built.notes)


def test_compiler_that_crashes_on_one_target_costs_only_that(tmp_path):
    crashing = """
import os
compile_ = triton.compile
triton.compile = lambda source, target, *rest: os._exit(3) if target.arch == 75 else compile_(source, target, *rest)
"""
    built = Built(tmp_path, table("k.py", keys=""), {"k.py": TRITON.format("tl.store(y, 1.0)") + crashing})
    assert (built.served(), built.value()) == ([ALL.replace("75", "80")], 1)
    assert "ended with status 3" in built.notes[0]
