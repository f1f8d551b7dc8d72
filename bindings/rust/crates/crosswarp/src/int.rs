//! The least or greatest of two integers, or 0 if that is negative, in one instruction. From `sm_90`.

use crate::instruction::arithmetic;

arithmetic! {
    (a: i32, b: i32) -> i32 = "=r,r,r" "%0, %1, %2" {
        min_relu_s32 "min.relu.s32"  max_relu_s32 "max.relu.s32"
    }
}
