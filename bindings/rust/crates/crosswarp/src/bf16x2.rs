//! Arithmetic on two `bf16`s at once, which are packed in a `u32`, the first in its low half.
//!
//! It rounds to the nearest. It needs `sm_80`, and `xorsign` needs `sm_86`.

use crate::instruction::arithmetic;

arithmetic! {
    (a: u32) -> u32 = "=r,r" "%0, %1" {
        abs_bf16x2 "abs.bf16x2"  neg_bf16x2 "neg.bf16x2"
    }
    (a: u32, b: u32) -> u32 = "=r,r,r" "%0, %1, %2" {
        min_bf16x2 "min.bf16x2"  min_xorsign_abs_bf16x2 "min.xorsign.abs.bf16x2"  min_nan_bf16x2 "min.NaN.bf16x2"
        min_nan_xorsign_abs_bf16x2 "min.NaN.xorsign.abs.bf16x2"  max_bf16x2 "max.bf16x2"
        max_xorsign_abs_bf16x2 "max.xorsign.abs.bf16x2"  max_nan_bf16x2 "max.NaN.bf16x2"
        max_nan_xorsign_abs_bf16x2 "max.NaN.xorsign.abs.bf16x2"
    }
    (a: u32, b: u32, c: u32) -> u32 = "=r,r,r,r" "%0, %1, %2, %3" {
        fma_bf16x2 "fma.rn.bf16x2"  fma_relu_bf16x2 "fma.rn.relu.bf16x2"
    }
}

// Only `sm_90` has these as instructions, and a fused multiply-add gives the same bits.
const ONES: u32 = 0x3f80_3f80;
const SIGNS: u32 = 0x8000_8000;

/// `a + b`.
#[inline]
#[must_use]
pub fn add_bf16x2(a: u32, b: u32) -> u32 {
    fma_bf16x2(a, ONES, b)
}

/// `a - b`.
#[inline]
#[must_use]
pub fn sub_bf16x2(a: u32, b: u32) -> u32 {
    fma_bf16x2(b, ONES | SIGNS, a)
}

/// `a * b`.
#[inline]
#[must_use]
pub fn mul_bf16x2(a: u32, b: u32) -> u32 {
    fma_bf16x2(a, b, SIGNS)
}
