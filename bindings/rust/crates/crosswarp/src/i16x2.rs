//! The least and greatest of two 16-bit integers at once, which are packed in a `u32`. From `sm_90`.
//!
//! `relu` makes a negative result 0.

use crate::instruction::arithmetic;

arithmetic! {
    (a: u32, b: u32) -> u32 = "=r,r,r" "%0, %1, %2" {
        min_s16x2 "min.s16x2"  min_u16x2 "min.u16x2"  min_relu_s16x2 "min.relu.s16x2"  max_s16x2 "max.s16x2"
        max_u16x2 "max.u16x2"  max_relu_s16x2 "max.relu.s16x2"
    }
}
