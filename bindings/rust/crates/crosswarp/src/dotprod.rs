//! Dot products of packed integers, which are added to `c` and wrap.
//!
//! `dp4a` multiplies the four bytes of `a` by those of `b`. `dp2a` multiplies the halves of `a` by the low two bytes of
//! `b`.

use crate::instruction::arithmetic;

arithmetic! {
    (a: u32, b: u32, c: i32) -> i32 = "=r,r,r,r" "%0, %1, %2, %3" {
        dp4a_s32 "dp4a.s32.s32"  dp2a_s32 "dp2a.lo.s32.s32"
    }
    (a: u32, b: u32, c: u32) -> u32 = "=r,r,r,r" "%0, %1, %2, %3" {
        dp4a_u32 "dp4a.u32.u32"  dp2a_u32 "dp2a.lo.u32.u32"
    }
}
