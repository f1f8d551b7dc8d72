//! Arithmetic on two `f16`s at once, which are packed in a `u32`, the first in its low half.
//!
//! It rounds to the nearest. `min`, `max` and `relu` need `sm_80`, and `xorsign` needs `sm_86`.

use crate::instruction::arithmetic;

arithmetic! {
    (a: u32) -> u32 = "=r,r" "%0, %1" {
        abs_f16x2 "abs.f16x2"  neg_f16x2 "neg.f16x2"
    }
    (a: u32, b: u32) -> u32 = "=r,r,r" "%0, %1, %2" {
        add_f16x2 "add.rn.f16x2"  sub_f16x2 "sub.rn.f16x2"  mul_f16x2 "mul.rn.f16x2"  min_f16x2 "min.f16x2"
        min_xorsign_abs_f16x2 "min.xorsign.abs.f16x2"  min_nan_f16x2 "min.NaN.f16x2"
        min_nan_xorsign_abs_f16x2 "min.NaN.xorsign.abs.f16x2"  min_ftz_f16x2 "min.ftz.f16x2"
        min_ftz_xorsign_abs_f16x2 "min.ftz.xorsign.abs.f16x2"  min_ftz_nan_f16x2 "min.ftz.NaN.f16x2"
        min_ftz_nan_xorsign_abs_f16x2 "min.ftz.NaN.xorsign.abs.f16x2"  max_f16x2 "max.f16x2"
        max_xorsign_abs_f16x2 "max.xorsign.abs.f16x2"  max_nan_f16x2 "max.NaN.f16x2"
        max_nan_xorsign_abs_f16x2 "max.NaN.xorsign.abs.f16x2"  max_ftz_f16x2 "max.ftz.f16x2"
        max_ftz_xorsign_abs_f16x2 "max.ftz.xorsign.abs.f16x2"  max_ftz_nan_f16x2 "max.ftz.NaN.f16x2"
        max_ftz_nan_xorsign_abs_f16x2 "max.ftz.NaN.xorsign.abs.f16x2"
    }
    (a: u32, b: u32, c: u32) -> u32 = "=r,r,r,r" "%0, %1, %2, %3" {
        fma_f16x2 "fma.rn.f16x2"  fma_sat_f16x2 "fma.rn.sat.f16x2"  fma_relu_f16x2 "fma.rn.relu.f16x2"
        fma_ftz_f16x2 "fma.rn.ftz.f16x2"  fma_ftz_sat_f16x2 "fma.rn.ftz.sat.f16x2"
        fma_ftz_relu_f16x2 "fma.rn.ftz.relu.f16x2"
    }
}
