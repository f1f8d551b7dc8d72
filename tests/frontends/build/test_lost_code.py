"""Stores, variables and checks that the build must not lose between targets, images and aliases."""

import crosswarp as cw
import numpy as np
import pytest
from support.built import Built, kernel, project
from support.projects import build, build_error, crosswarp, write_project

ONE = "block = 1\ngrid = 1"
DEFAULT_TARGETS = '[package]\nname = "demo"\nversion = "1.0.0"\n'
GUARDED = """__global__ void k(float* y, int* seen) {
  if (seen != nullptr) *seen = 1;
#if __CUDA_ARCH__ >= 900
  *y = 1;
#endif
}
__global__ void bump(float* y) {
#if __CUDA_ARCH__ >= 900
  *y += 1;
#endif
}
"""
STATE = """__device__ int kept = -1;
__device__ const int table[2] = {3, 4};
__global__ void put(const int* x) { kept = table[*x]; }
__global__ void get(int* y) { *y = kept; }
__global__ void look_up(int* y) { *y = table[*y]; }
extern "C" __device__ int swap(int value) { return atomicExch(&kept, value); }
"""
CALLER = 'extern "C" __device__ int swap(int);\n__global__ void k(int* y) { *y = swap(*y); }\n'
ALIASED = """.version 7.0
.target sm_70
.address_size 64
DECLARATION
.func real(.param .b64 p) { .reg .b64 %p; .reg .b32 %v; ld.param.b64 %p, [p]; BODY st.b32 [%p], %v; ret; }
.func near(.param .b64 p);
.func far(.param .b64 p);
.alias far, near;
.alias near, real;
.entry k(.param .u64 y) {
  .reg .b64 %y;
  ld.param.u64 %y, [y];
  { .param .b64 p; st.param.b64 [p], %y; call far, (p); }
  ret;
}
"""


@pytest.mark.parametrize("mode", ["out", "inout"])
def test_written_target_that_loses_an_output_is_refused(tmp_path, mode):
    contract = kernel("k.cu", f"k(y: {mode} f32[1], seen: out i32[1])", launch=ONE)
    error = build_error(tmp_path, {"k.cu": GUARDED, **project(contract, targets=["sm_80", "sm_90"])})
    assert "k: its code for sm_80 never writes y" in error


@pytest.mark.parametrize("signature", ["k(y: out f32[1], seen: out i32[1])", "bump(y: inout f32[1])"])
def test_only_target_must_write_too(tmp_path, signature):
    error = build_error(tmp_path, {"k.cu": GUARDED, **project(kernel("k.cu", signature, launch=ONE))})
    assert "its code for sm_80 never writes y" in error


def test_default_target_that_loses_an_output_is_left_out(tmp_path):
    contract = kernel("k.cu", "k(y: out f32[1])", "k(y, null)", launch=ONE)
    write_project(tmp_path, {"k.cu": GUARDED, "crosswarp.toml": DEFAULT_TARGETS + contract})
    result = crosswarp("build", tmp_path, "-o", tmp_path / "k.cwk")
    assert "the default target sm_80 is left out for k: its code there never writes y" in result.stderr
    assert {target for _, target in Built(tmp_path / "k.cwk").images("k")} == {"sm_90", "sm_100", "sm_120"}
    assert cw.load(tmp_path / "k.cwk").k(y=np.zeros(1, np.float32)).tolist() == [1]


@pytest.mark.parametrize("apart", ['targets = ["sm_90"]', 'options = { define = ["A"], flags = ["-ftz=true"] }'])
def test_kernels_that_share_a_variable_are_not_compiled_apart(tmp_path, apart):
    source = STATE + "#ifdef A\n__global__ void more(int* y) { *y = 1; }\n#endif\n"
    put = kernel("k.cu", "put(x: i32[1])", launch=ONE)
    error = build_error(
        tmp_path, {"k.cu": source, **project(put, kernel("k.cu", "get(y: out i32[1])", None, apart, ONE))}
    )
    assert "get: it shares the variable kept with put" in error
    reader = kernel("k.cu", "look_up(y: inout i32[1])", None, apart, ONE)
    y = np.int32([1])
    cw.load(build(tmp_path, {"k.cu": source, **project(put, reader)})).look_up(y)
    assert y.tolist() == [4]


def test_variable_that_one_kernel_fills_is_filled_for_all(tmp_path):
    def files(more):
        tables = (kernel("k.cu", f"{name}(y: out i32[1], value: i32)", "get(y)", keys, ONE) for name, keys in more)
        return {"k.cu": STATE, **project(*tables)}

    filled = 'globals = { kept = "value" }'
    error = build_error(tmp_path, files([("a", filled), ("b", 'requires = ["value > 0"]')]))
    assert "b: it uses the variable kept, which a fills through `globals`" in error
    package = cw.load(build(tmp_path, files([("a", filled), ("b", filled)])))
    y = np.zeros(1, np.int32)
    assert (package.a(1, y=y).item(), package.b(2, y=y).item()) == (1, 2)


def test_packages_with_the_same_code_have_their_own_variables(tmp_path):
    put, get = kernel("k.cu", "put(x: i32[1])", launch=ONE), kernel("k.cu", "get(y: out i32[1])", launch=ONE)
    first = cw.load(build(tmp_path / "first", {"k.cu": STATE, **project(put, get)}))
    second = cw.load(build(tmp_path / "second", {"k.cu": STATE, **project(get, put)}))
    first.put(np.int32([1]))
    y = np.zeros(1, np.int32)
    assert (first.get(y=y).item(), second.get(y=y).item()) == (4, -1)


def test_tensor_does_not_fall_through_to_an_overload_that_ignores_it(tmp_path):
    source = "__global__ void k(const float* bias, float* y) { *y = bias != nullptr ? *bias : -1; }"
    signature = "k(bias: f32[1]? align 16 = None, y: out f32[1])"
    given = kernel("k.cu", signature, more='requires = ["present(bias)"]', launch=ONE)
    absent = kernel("k.cu", signature.replace(" align 16", ""), "k(null, y)", launch=ONE)
    k = cw.load(build(tmp_path, {"k.cu": source, **project(given, absent)})).k
    room = np.arange(8, dtype=np.float32)
    start = -room.ctypes.data % 16 // 4
    assert (k(room[start : start + 1]).item(), k(y=np.zeros(1, np.float32)).item()) == (start, -1)
    with pytest.raises(cw.ContractError, match="this overload would ignore it"):
        k(room[start + 1 : start + 2])


def test_linked_source_keeps_one_variable(tmp_path):
    caller = kernel("caller.cu", "k(y: inout i32[1])", more='link = ["state.cu"]', launch=ONE)
    files = {"caller.cu": CALLER, "state.cu": STATE}
    error = build_error(tmp_path, {**files, **project(caller, kernel("state.cu", "get(y: out i32[1])", launch=ONE))})
    assert "get: it shares the variable kept with k" in error


@pytest.mark.parametrize(
    ("declaration", "body", "mode", "message"),
    [
        (".const .b32 gain;", "ld.const.b32 %v, [gain];", "out", "reads the __constant__ variable gain"),
        (".extern .func missing();", "call missing, ();", "out", "calls missing, which is not defined"),
        (".func missing();", "call missing, ();", "out", "calls missing, which is not defined"),
        (".extern .shared .b32 all[];", "ld.shared.b32 %v, [all];", "out", "so it needs `shared`"),
        ("", "", "in", "this writes y, which is `in`"),
    ],
)
def test_call_through_aliases_is_checked_like_a_direct_one(tmp_path, declaration, body, mode, message):
    source = ALIASED.replace("DECLARATION", declaration).replace("BODY", body)
    contract = kernel("k.ptx", f"k(y: {mode} i32[1])", launch=ONE)
    assert message in build_error(tmp_path, {"k.ptx": source, **project(contract, targets=["sm_70"])})
