import triton
import triton.language as tl


@triton.jit
def row_losses(logits, labels, ignore_index, losses, log_sums, saves_log_sums, classes, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    logits += row * classes
    columns = tl.arange(0, BLOCK)
    highest = tl.full([BLOCK], float("-inf"), logits.dtype.element_ty)
    for start in range(0, classes, BLOCK):
        highest = tl.maximum(highest, tl.load(logits + start + columns, start + columns < classes, float("-inf")))
    top = tl.max(highest)
    sums = tl.zeros([BLOCK], logits.dtype.element_ty)
    for start in range(0, classes, BLOCK):
        sums += tl.exp(tl.load(logits + start + columns, start + columns < classes, float("-inf")) - top)
    log_sum = top + tl.log(tl.sum(sums))
    label = tl.load(labels + row)
    # A label that is no class gives NaN.
    chosen = tl.load(logits + label, (label >= 0) & (label < classes), float("nan"))
    tl.store(losses + row, tl.where(label == ignore_index, 0, log_sum - chosen))
    tl.store(log_sums + row, log_sum, saves_log_sums != 0)


@triton.jit
def row_gradients(logits, labels, ignore_index, log_sums, share, grad_logits, classes, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    inside = columns < classes
    label = tl.load(labels + row)
    chances = tl.exp(tl.load(logits + row * classes + columns, inside, 0) - tl.load(log_sums + row))
    gradient = (chances - (columns == label)) * tl.load(share)
    tl.store(grad_logits + row * classes + columns, tl.where(label == ignore_index, 0, gradient), inside)
