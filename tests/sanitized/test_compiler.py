"""Real builds in every language, which `./dev test` runs on the instrumented compiler.

The checkout's projects have been built already, so the build cache has what nvcc, rustc and Python made of them. The
time then goes to Crosswarp's own code.
"""

import json
import re

import pytest
from support.built import kernel, project
from support.layout import BUILD, PACKAGES, ROOT
from support.projects import build_error, crosswarp

PROJECTS = {
    name: ROOT / top / folder
    for top in ["examples", "tests"]
    for name, folder in re.findall(
        r"crosswarp_develop_package\((\w+) (\S+)\)", (ROOT / top / "CMakeLists.txt").read_text()
    )
} | {"random_operators": BUILD / "tests/random"}
PTX = ".version 7.0\n.target sm_70\n.address_size 64\n.entry k(.param .u64 x) {{\n{}\n}}\n"
RUST = "#![no_std]\nuse crosswarp::*;\n#[kernel]\nfn k(x: &[f32]) {{\n{}\n}}\n"
TRITON = "import triton\nimport triton.language as tl\n@triton.jit\ndef k(x):\n    {}\n"
NUMBA = "from numba import cuda\n@cuda.jit\ndef k(x):\n    {}\n"
CUTILE = "import cuda.tile as ct\n@ct.kernel\ndef k(x):\n    {}\n"
BLACKWELL = re.compile(r"sm_1\d\d")
BY_TILE = "grid = 1"
BY_THREAD = "block = 32\ngrid = 1"

# Each is the source of `k(x: f32[32])`. One of a language's is refused by its compiler, and one by Crosswarp's passes.
REFUSED = {
    "ptx syntax": ("k.ptx", PTX.format("mov.b32 {"), BY_THREAD, "k.ptx"),
    "ptx write": (
        "k.ptx",
        PTX.format(".reg .b64 %a;\nld.param.u64 %a, [x];\nst.global.u32 [%a], 0;\nret;"),
        BY_THREAD,
        "writes",
    ),
    "cuda syntax": ("k.cu", "__global__ void k(float* x) { nothing; }", BY_THREAD, '"nothing" is undefined'),
    "cuda write": ("k.cu", "__global__ void k(float* x) { x[threadIdx.x] = 1; }", BY_THREAD, "writes"),
    "rust syntax": ("k.rs", RUST.format("nothing;"), BY_THREAD, "cannot find value `nothing`"),
    "rust link": (
        "k.rs",
        RUST.format('unsafe extern "C" { fn nowhere(x: f32); }\nunsafe { nowhere(x[0]) }'),
        BY_THREAD,
        "nowhere",
    ),
    "triton syntax": ("k.py", TRITON.format("tl.load(nothing)"), BY_TILE, "nothing"),
    "triton write": ("k.py", TRITON.format("tl.store(x, 1.0)"), BY_TILE, "writes"),
    "numba syntax": ("k.py", NUMBA.format("x[nothing]"), BY_THREAD, "nothing"),
    "numba write": ("k.py", NUMBA.format("x[0] = 1"), BY_THREAD, "writes"),
    "cutile syntax": ("k.py", CUTILE.format("ct.load(nothing, (0,), (32,))"), BY_TILE, "nothing"),
    "cutile write": ("k.py", CUTILE.format("ct.store(x, (0,), ct.zeros((32,), ct.float32))"), BY_TILE, "writes"),
}


def contents(package):
    """The images' digests, and not the manifest's: GCC and clang may number the nodes of a program differently."""

    def without_what_varies(item):  # See docs/format.md.
        if item.get("kind") == "cubin" and BLACKWELL.match(item["target"]):
            return item | {"digest": None, "size": None}
        return item | {"value": None} if BLACKWELL.match(item.get("key", "")) else item

    summary = json.loads(crosswarp("inspect", package, "--json").stdout, object_hook=without_what_varies)
    return summary | {"digest": None}


@pytest.mark.parametrize("name", PROJECTS)
def test_project_builds_to_the_same_kernels_and_images_again(name, tmp_path):
    result = crosswarp("build", PROJECTS[name], "-o", tmp_path / "again.cwk")
    assert result.returncode == 0, result.stderr
    assert contents(tmp_path / "again.cwk") == contents(PACKAGES / f"{name}.cwk")


@pytest.mark.parametrize("name", REFUSED)
def test_faulty_source_is_refused(name, tmp_path):
    file, source, launch, message = REFUSED[name]
    assert message in build_error(tmp_path, {file: source, **project(kernel(file, "k(x: f32[32])", launch=launch))})
