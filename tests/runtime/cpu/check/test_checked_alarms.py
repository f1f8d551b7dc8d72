"""Right kernels that look wrong to a checker, and the faults that are nearest to them."""

import crosswarp as cw
import numpy as np
import pytest
from support.built import kernel, project
from support.projects import build, crosswarp

SOURCE = """#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/pipeline>
#include <cuda_awbarrier_primitives.h>
#include <cuda_fp16.h>

__global__ void same_table(const float* x, float* y, int skew) {
  __shared__ float table[32];
  const int lane = threadIdx.x % 32;
  table[lane] = x[lane] + skew * (threadIdx.x / 32);
  __syncwarp();
  y[threadIdx.x] = table[31 - lane];
}

__global__ void same_count(int* y) {
  __shared__ __mbarrier_t barrier;
  __shared__ int tile[64];
  if (threadIdx.x % 32 == 0) __mbarrier_init(&barrier, 64);
  __syncthreads();
  tile[threadIdx.x] = threadIdx.x;
  const __mbarrier_token_t token = __mbarrier_arrive(&barrier);
  while (!__mbarrier_test_wait(&barrier, token)) {}
  y[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void narrow_atomic(unsigned char* counts, int last) {
  if (threadIdx.x == 0) counts[0] = 9;
  cuda::atomic_ref<unsigned char, cuda::thread_scope_device> count(counts[last]);
  if (threadIdx.x > 0) count.fetch_add(1, cuda::memory_order_relaxed);
}

__global__ void through_table(float* const* table, float* y) { y[blockIdx.x] = table[blockIdx.x][0]++; }

__global__ void discards_padding(const float* x, float* y, int n) {
  __shared__ float tile[64];
  if (threadIdx.x < 48) tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  const float value = *static_cast<volatile float*>(&tile[63 - threadIdx.x]);
  y[threadIdx.x] = 63 - threadIdx.x < n ? value : 0;
}

__global__ void hashes(const float* table, float* y) { y[threadIdx.x] = table[threadIdx.x * 2654435761u >> 26]; }

// The value that races only chooses which other one is stored.
__global__ void chooses(float* y, float a) {
  float value = a;
  for (int i = 0; i < y[63 - threadIdx.x]; ++i) value = value * value + a;
  if (a > 0) y[threadIdx.x] = value;
}

__global__ void ring(const float* table, float* y, int start) {
  y[threadIdx.x] = table[(start + threadIdx.x) & 0xFFFF];
}

#pragma nv_diag_suppress static_var_with_dynamic_init
__global__ void pipelined(const float* x, float* y) {
  __shared__ float tile[64];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
  const auto block = cooperative_groups::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  pipeline.producer_acquire();
  cuda::memcpy_async(block, tile, x, sizeof tile, pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  y[threadIdx.x] = tile[63 - threadIdx.x];
  pipeline.consumer_release();
}
"""
ONE_BLOCK = "block = 64\ngrid = 1"
KERNELS = [
    ("same_table(x: f32[32], y: out f32[64], skew: i32)", ONE_BLOCK),
    ("same_count(y: out i32[64])", ONE_BLOCK),
    ("narrow_atomic(counts: inout u8[n] align 4, last: i32)", ONE_BLOCK),
    ("through_table(table: u64[n], y: out f32[n])", 'block = 1\ngrid = "n"'),
    ("discards_padding(x: f32[48], y: out f32[64], n: i32)", ONE_BLOCK),
    ("hashes(table: f32[64], y: out f32[64])", ONE_BLOCK),
    ("chooses(y: inout f32[64], a: f32)", ONE_BLOCK),
    ("ring(table: f32[65536], y: out f32[64], start: i32)", ONE_BLOCK),
    ("pipelined(x: f32[64], y: out f32[64])", ONE_BLOCK),
]
X = np.arange(64, dtype=np.float32)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    contracts = [kernel("right.cu", signature, launch=launch) for signature, launch in KERNELS]
    return build(tmp_path_factory.mktemp("alarms"), {"right.cu": SOURCE, **project(*contracts)})


@pytest.fixture
def right(path):
    with cw.checking():
        yield cw.load(path)


def test_every_warp_may_store_the_same_table(right):
    assert right.same_table(X[:32], 0).tolist() == [*range(31, -1, -1)] * 2
    with pytest.raises(cw.KernelError, match=r"data race on .* the shared variable table"):
        right.same_table(X[:32], 1)


def test_two_threads_may_initialise_an_mbarrier_alike(right):
    y = np.zeros(64, np.int32)
    right.same_count(y=y)
    assert y.tolist() == [*range(63, -1, -1)]


def test_a_narrow_atomic_touches_only_its_own_element(right):
    counts = np.zeros(3, np.uint8)
    right.narrow_atomic(counts, 2)
    assert counts.tolist() == [9, 0, 63]
    with pytest.raises(cw.KernelError, match=r"data race on counts\[0\]"):
        right.narrow_atomic(counts, 0)
    with pytest.raises(cw.KernelError, match=r"but counts has shape \[3\]"):
        right.narrow_atomic(counts, 3)


def test_a_table_of_pointers_is_followed_and_its_races_found(right):
    arrays = [np.float32([3]), np.float32([5])]
    assert right.through_table(np.uint64([array.ctypes.data for array in arrays])).tolist() == [3, 5]
    assert arrays == [4, 6]
    with pytest.raises(cw.KernelError, match="data race on"):
        right.through_table(np.uint64([arrays[0].ctypes.data] * 2))


def test_a_kernel_is_not_blamed_for_pointers_that_were_made_up(path):
    result = crosswarp("check", path, "through_table")
    assert (
        result.returncode == 1
        and "not run: it follows pointers that it reads from a tensor such as table" in result.stdout
    )


def test_unwritten_memory_may_be_read_and_discarded(right):
    assert right.discards_padding(X[:48], 48).tolist() == [0] * 16 + [*range(47, -1, -1)]
    with pytest.raises(cw.KernelError, match=r"has not been written, and its value reaches y\[15\]"):
        right.discards_padding(X[:48], 49)


def test_a_hash_may_wrap(right):
    assert right.hashes(X).tolist() == [i * 2654435761 % 2**32 >> 26 for i in range(64)]


@pytest.mark.parametrize("start", [65500, -20])
def test_a_ring_may_wrap(right, start):
    assert right.ring(np.arange(65536, dtype=np.float32), start).tolist() == [(start + i) % 65536 for i in range(64)]


def test_one_lane_may_end_a_pipeline_for_its_warp(right):
    assert right.pipelined(X).tolist() == X[::-1].tolist()


def test_a_value_that_only_steers_a_computation_still_races(right):
    with pytest.raises(cw.KernelError, match=r"data race on y\["):
        right.chooses(X.copy(), 0.25)
