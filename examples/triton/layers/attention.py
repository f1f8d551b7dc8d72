"""Causal attention that never stores its scores. Each group of query heads shares one head of keys and values."""

import triton
import triton.language as tl

from .common import LOG2_E, tile_of


@triton.jit
def _attend(state, queries, rows, k, v, stride, first, last, length, scale, BLOCK: tl.constexpr, MASKED: tl.constexpr):
    """Folds the keys from `first` to `last` into a running softmax."""
    result, total, peak = state
    features = tl.arange(0, queries.shape[1])
    for start in range(first, last, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        inside = columns[:, None] < length if MASKED else None
        other = 0.0 if MASKED else None
        scores = tl.dot(queries, tl.load(tile_of(k, columns, features, stride), inside, other).T) * scale
        if MASKED:
            scores = tl.where(columns[None, :] <= rows[:, None], scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp2(scores - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        values = tl.load(tile_of(v, columns, features, stride), inside, other)
        result = tl.dot(weights.to(values.dtype), values, result * decay[:, None])
        total = total * decay + tl.sum(weights, 1)
        peak = new_peak
    return result, total, peak


@triton.autotune(
    [
        triton.Config({"BLOCK_M": 128, "BLOCK_N": 64}, num_warps=8, num_stages=3),
        triton.Config({"BLOCK_M": 32, "BLOCK_N": 32}, num_warps=2, num_stages=2),
    ],
    key=["length", "D"],
)
@triton.jit
def attention_kernel(
    q,
    k,
    v,
    o,
    q_batch_stride,
    q_head_stride,
    q_stride,
    kv_batch_stride,
    kv_head_stride,
    kv_stride,
    group,
    length,
    D: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
):
    """`o` is contiguous, and `v` has the strides of `k`."""
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * BLOCK_M  # The longest rows start first.
    head = tl.program_id(1).to(tl.int64)
    sample = tl.program_id(2).to(tl.int64)
    q += sample * q_batch_stride + head * q_head_stride
    k += sample * kv_batch_stride + head // group * kv_head_stride
    v += sample * kv_batch_stride + head // group * kv_head_stride
    o += (sample * tl.num_programs(1) + head) * length * D

    rows = first + tl.arange(0, BLOCK_M)
    features = tl.arange(0, D)
    inside = rows[:, None] < length
    queries = tl.load(tile_of(q, rows, features, q_stride), inside, 0.0)
    scale = LOG2_E * D**-0.5
    zeros = tl.zeros((BLOCK_M,), tl.float32)
    state = tl.zeros((BLOCK_M, D), tl.float32), zeros, zeros - float("inf")
    state = _attend(state, queries, rows, k, v, kv_stride, 0, first, length, scale, BLOCK_N, False)
    state = _attend(state, queries, rows, k, v, kv_stride, first, first + BLOCK_M, length, scale, BLOCK_N, True)
    tl.store(tile_of(o, rows, features, D), state[0] / state[1][:, None], inside)
