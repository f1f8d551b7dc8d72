import triton


def row_settings(width: int) -> tuple[int, int]:
    """The block and the warps for a kernel that holds a whole row."""
    block = triton.next_power_of_2(width)
    if block > 32768:
        raise ValueError(f"a row of {width} elements does not fit a block")
    return block, min(max(block // 512, 1), 16)
