import triton
import triton.language as tl

from .common import load_f32, row_of


@triton.jit
def cross_entropy_kernel(logits, labels, losses, stride, classes, ignore_index, BLOCK: tl.constexpr):
    """One pass over each row, which rescales its sum whenever its maximum grows."""
    row = tl.program_id(0)
    label = tl.load(labels + row)
    if label == ignore_index:
        tl.store(losses + row, 0.0)
        return
    logits = row_of(logits, row, stride)
    peak = float("-inf")
    total = 0.0
    for start in range(0, classes, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        values = load_f32(logits + columns, columns < classes, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(values))
        shift = tl.where(new_peak == float("-inf"), 0.0, new_peak)  # Every class so far may be masked out.
        total = total * tl.exp(peak - shift) + tl.sum(tl.exp(values - shift))
        peak = new_peak
    chosen = load_f32(logits + label, (label >= 0) & (label < classes), float("nan"))
    tl.store(losses + row, peak + tl.log(total) - chosen)
