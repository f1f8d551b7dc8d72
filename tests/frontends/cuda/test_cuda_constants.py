"""C++ inside a contract: nested template arguments, and the source's own constants."""

import crosswarp as cw
import numpy as np
import pytest
from support.projects import PACKAGE_TABLE, build, build_error, crosswarp, write_project

SOURCE = """
#include <cuda_fp16.h>
#define ROWS 3
constexpr int kExtra = 5;
constexpr float kHalf = 0.5f;
enum class Mode { kSlow = 1, kFast = 4 };
template <class T> constexpr int kLanes = 16 / sizeof(T);
namespace ns { constexpr int twice(int n) { return 2 * n; } }
template <int N, class T> struct Traits {
  using Element = T;
  static constexpr int kThreads = N * 4 / sizeof(T);
  struct Storage { T items[kThreads]; };
};
template <class A, class B> struct Pair { static constexpr int kThreads = A::kThreads + B::kThreads; };
#if __CUDA_ARCH__ >= 900
constexpr int kByTarget = 90;
#else
constexpr int kByTarget = 80;
#endif
constexpr unsigned long kHuge = 0x9E3779B97F4A7C15;
struct Ratio { __host__ __device__ constexpr operator float() const { return 0.75f; } };
constexpr Ratio kRatio{};
int variable = 3;
__global__ void put(double* y, double value) { *y = value; }
template <class Tr> __global__ void threads(double* y) { *y = Tr::kThreads; }
template <class T> __global__ void bytes(double* y) { *y = sizeof(T); }
template <int N> __global__ void number(double* y) { *y = N; }
template <class Tr> __global__ void reverse(typename Tr::Element* x) {
  extern __shared__ char memory[];
  auto& storage = *reinterpret_cast<typename Tr::Storage*>(memory);
  storage.items[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = storage.items[Tr::kThreads - 1 - threadIdx.x];
}
"""
KEYS = """
types = { T = "f16" }
constants = { N = 8, OP = "Traits<2, f32>", SUM = "kExtra + 1", MINUS = -1 }
let = { THREADS = "Traits<N, T>::kThreads", HALF = "-kExtra // 2" }
"""
VALUES = {
    "threads<Traits<64, float>>(y)": 64,
    "threads<Traits<N * 2, T> >(y)": 32,
    "threads<Pair<Traits<N, T>, Traits<(N > 4) + 1, double>>>(y)": 17,
    "threads<OP>(y)": 2,
    "threads<Pair<OP, OP>>(y)": 4,
    "bytes<unsigned short>(y)": 2,
    "bytes<const T*>(y)": 8,
    "bytes<double>(y)": 8,
    "number<kExtra>(y)": 5,
    "number<THREADS // 2 + 1>(y)": 9,
    "put(y, THREADS)": 16,
    "put(y, sizeof(Traits<N, f64>::Storage) + sizeof(Mode))": 36,
    "put(y, ROWS * ::kExtra)": 15,
    "put(y, kHalf * 3)": 1.5,
    "put(y, kRatio)": 0.75,
    "put(y, HALF)": -3,
    "threads<Traits<SUM * 2 -MINUS, float>>(y)": 13,
    "put(y, Mode::kFast)": 4,
    "put(y, cdiv(100, kLanes<T>))": 13,
    "put(y, ns::twice(N) - alignof(float2))": 8,
    "put(y, max(N < 9, kExtra > 9))": 1,
    "put(y, 1 if N < kExtra or kExtra > N else 2)": 2,
}


def table(entry, name="f", keys=KEYS):
    return (
        f'[[kernel]]\nsource = "k.cu"\nsignature = "{name}(y: out f64[])"\nentry = "{entry}"\nblock = 1\ngrid = 1{keys}'
    )


def files(tables, head=PACKAGE_TABLE):
    return {"k.cu": SOURCE, "crosswarp.toml": head + tables}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    tables = "".join(table(entry, f"f{i}") for i, entry in enumerate(VALUES))
    return cw.load(build(tmp_path_factory.mktemp("constants"), files(tables)))


@pytest.mark.parametrize(("index", "entry"), list(enumerate(VALUES)))
def test_gives_what_the_compiler_computes(package, index, entry):
    assert package[f"f{index}"](y=np.empty(())) == VALUES[entry]


def test_constants_give_dims_blocks_and_shared_memory_for_each_type(tmp_path):
    contract = """[[kernel]]
source = "k.cu"
signature = "reverse(x: inout T[Traits<32, T>::kThreads])"
entry = "reverse<Traits<32, T>>(x)"
types = { T = ["f32", "f64"] }
block = "Traits<32, T>::kThreads"
shared = "sizeof(Traits<32, T>::Storage)"
grid = 1
"""
    reverse = cw.load(build(tmp_path, files(contract))).reverse
    for x in (np.arange(32, dtype=np.float32), np.arange(16, dtype=np.float64)):
        reverse(x)
        assert x.tolist() == list(range(len(x)))[::-1]
    with pytest.raises(cw.ContractError, match="kThreads = 16"):
        reverse(np.zeros(32))


def test_each_target_gets_its_own_value(tmp_path):
    head = PACKAGE_TABLE.replace('"sm_80"', '"sm_80", "sm_90"')
    path = build(tmp_path, files(table("put(y, kByTarget)", keys='\nshared = "kByTarget"'), head))
    assert cw.load(path).f(y=np.empty(())) == 80
    shown = [line for line in crosswarp("inspect", path).stdout.splitlines() if "registers" in line]
    assert ["90 bytes of shared" in shown[0], "80 bytes of shared" in shown[1]] == [True, True]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (
            "put(y, THREDS)",
            "unknown name `THREDS`: it is no parameter, bare dim, `let` or constant; did you mean `THREADS`?",
        ),
        ("put(y, Traits<N, T>::kMissing)", "`Traits<N, T>::kMissing` is no constant number of k.cu"),
        ("put(y, ::variable)", "`::variable` is no constant number of k.cu"),
        ("put(y, kHuge % 10)", "`kHuge` is 11400714819323198485, but a contract's integers are i64"),
        ("number<HALF>(y)", "(HALF) is (-3) in a contract, but (-2) in a template's arguments"),
        ("put(y, Traits<-HALF, float>::kThreads)", "(HALF) is (-3) in a contract, but (-2)"),
        ("put(y, sizeof(y[0]))", "y is a tensor"),
        ("threads<Traits<64, float>(y)", "expected `,` or `>`, but found the end"),
        ("threads<Traits<1; int x, float>>(y)", "is not a C++ name, type or constant"),
    ],
)
def test_refuses_what_the_source_cannot_give(tmp_path, entry, message):
    error = build_error(tmp_path, files(table(entry)))
    assert "error: crosswarp.toml:" in error and message in error


def test_notes_a_dim_that_hides_a_constant(tmp_path):
    tables = table("put(y, 1)").replace("f64[]", "f64[ROWS, kExtra + 0]")
    built = crosswarp("build", write_project(tmp_path, files(tables)), "-o", tmp_path / "k.cwk")
    assert built.stderr.count("note:") == 1
    assert "the dim ROWS takes any size. For the constant ROWS of k.cu, write `ROWS + 0`" in built.stderr
