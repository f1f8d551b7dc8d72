//! A warp's products on the tensor cores, and the loads and stores that give each lane its part of a matrix.
//!
//! Lane `4 * g + t` holds these parts of `mma_mMnNkK`'s matrices. A register of a factor holds `e` neighbours along K,
//! the first in its low bits: 2 for `f16`, 4 for `s8`.
//!
//! | register | row | first column |
//! |---|---|---|
//! | `a[j]` | `g + 8 * (j % 2)` | `e * (t + 4 * (j / 2))` |
//! | `b[j]`, of B's transpose | `g` | `e * (t + 4 * j)` |
//! | `c[j]` | `g + 8 * (j / 2)` | `2 * t + j % 2` |
//!
//! An `f16` accumulator has two of those in each register. Products need `sm_80`, and those of 8-bit floats `sm_89`.

use crate::instruction::instructions;
use crate::target::asm;

instructions! {
    "memory" unsafe "All 32 lanes make this very call. Lane `8 * i + r` gives row `r` of matrix `i`: 16 aligned bytes \
        of shared memory, which a barrier parts from their writes. The other lanes' addresses are valid too.";
    /// Loads an 8 by 8 matrix of 16-bit values. Lane `4 * g + t` gets row `g`, columns `2 * t` and `2 * t + 1`.
    ldmatrix_x1(row: *const u32) -> u32 = "=r,s" "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];";
    /// Loads two.
    ldmatrix_x2(row: *const u32) -> [u32; 2] = "=r*2,s" "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0}, [%1];";
    /// Loads four.
    ldmatrix_x4(row: *const u32) -> [u32; 4] = "=r*4,s" "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0}, [%1];";
    /// Loads one, and transposes it.
    ldmatrix_x1_trans(row: *const u32) -> u32 = "=r,s" "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];";
    /// Loads two, and transposes each.
    ldmatrix_x2_trans(row: *const u32) -> [u32; 2] = "=r*2,s"
        "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0}, [%1];";
    /// Loads four, and transposes each.
    ldmatrix_x4_trans(row: *const u32) -> [u32; 4] = "=r*4,s"
        "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0}, [%1];";
}

instructions! {
    "memory" unsafe "All 32 lanes make this very call. Lane `8 * i + r` gives row `r` of matrix `i`: 16 aligned bytes \
        of shared memory, which barriers part from other accesses.";
    /// Stores two matrices, as [`ldmatrix_x2`] would load them. From `sm_90`, like the other stores.
    stmatrix_m8n8_x2(row: *mut u8, m0: u32, m1: u32) = "s,r,r"
        "stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};";
    /// Stores two, each transposed.
    stmatrix_m8n8_x2_trans(row: *mut u8, m0: u32, m1: u32) = "s,r,r"
        "stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1, %2};";
    /// Stores four.
    stmatrix_m8n8_x4(row: *mut u8, m0: u32, m1: u32, m2: u32, m3: u32) = "s,r,r,r,r"
        "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};";
    /// Stores four, each transposed.
    stmatrix_m8n8_x4_trans(row: *mut u8, m0: u32, m1: u32, m2: u32, m3: u32) = "s,r,r,r,r"
        "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};";
}

instructions! {
    "volatile" unsafe "All 32 lanes make this very call.";
    /// Transposes a matrix that is held as [`ldmatrix_x1`] gives it.
    movmatrix_trans_b16(matrix: u32) -> u32 = "=r,r" "movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;";
}

/// Each group is a shape, the registers of C, A and B, and the functions that have those.
macro_rules! products {
    ($($shape:literal $C:ty = $c:literal, $A:ty = $a:literal, $B:ty = $b:literal
       { $($name:ident $types:literal)* })*) => {$($(
        #[doc = concat!("`a @ b + c`, by `mma.sync.aligned.", $shape, ".row.col.", $types, "`.")]
        ///
        /// # Safety
        /// All 32 lanes make this very call.
        #[inline(always)]
        #[must_use]
        pub unsafe fn $name(mut c: $C, a: $A, b: $B) -> $C {
            // SAFETY: the caller's.
            unsafe {
                asm!("volatile", ["mma.sync.aligned.", $shape, ".row.col.", $types, " {%0}, {%1}, {%2}, {%0};"],
                    $c c: &mut $C = &mut c, $a a: &$A = &a, $b b: &$B = &b);
            }
            c
        }
    )*)*};
}

products! {
    "m16n8k16" [f32; 4] = "+f*4", [u32; 4] = "r*4", [u32; 2] = "r*2" {
        mma_m16n8k16_f32_f16 "f32.f16.f16.f32"  mma_m16n8k16_f32_bf16 "f32.bf16.bf16.f32"
    }
    "m16n8k8" [f32; 4] = "+f*4", [u32; 2] = "r*2", u32 = "r*1" {
        mma_m16n8k8_f32_f16 "f32.f16.f16.f32"  mma_m16n8k8_f32_bf16 "f32.bf16.bf16.f32"
    }
    "m16n8k16" [u32; 2] = "+r*2", [u32; 4] = "r*4", [u32; 2] = "r*2" {
        mma_m16n8k16_f16_f16 "f16.f16.f16.f16"
    }
    "m16n8k8" [u32; 2] = "+r*2", [u32; 2] = "r*2", u32 = "r*1" {
        mma_m16n8k8_f16_f16 "f16.f16.f16.f16"
    }
    "m16n8k8" [f32; 4] = "+f*4", [u32; 4] = "r*4", [u32; 2] = "r*2" {
        mma_m16n8k8_f32_tf32 "f32.tf32.tf32.f32"
    }
    "m16n8k4" [f32; 4] = "+f*4", [u32; 2] = "r*2", u32 = "r*1" {
        mma_m16n8k4_f32_tf32 "f32.tf32.tf32.f32"
    }
    "m8n8k4" [f64; 2] = "+d*2", f64 = "d*1", f64 = "d*1" {
        mma_m8n8k4_f64 "f64.f64.f64.f64"
    }
    "m16n8k32" [f32; 4] = "+f*4", [u32; 4] = "r*4", [u32; 2] = "r*2" {
        mma_m16n8k32_fp8_f32_e4m3_e4m3 "f32.e4m3.e4m3.f32"  mma_m16n8k32_fp8_f32_e4m3_e5m2 "f32.e4m3.e5m2.f32"
        mma_m16n8k32_fp8_f32_e5m2_e4m3 "f32.e5m2.e4m3.f32"  mma_m16n8k32_fp8_f32_e5m2_e5m2 "f32.e5m2.e5m2.f32"
    }
    "m8n8k16" [i32; 2] = "+r*2", u32 = "r*1", u32 = "r*1" {
        mma_m8n8k16_s32_s8 "s32.s8.s8.s32"  mma_m8n8k16_s32_s8_satfinite "satfinite.s32.s8.s8.s32"
        mma_m8n8k16_s32_s8_u8 "s32.s8.u8.s32"  mma_m8n8k16_s32_s8_u8_satfinite "satfinite.s32.s8.u8.s32"
        mma_m8n8k16_s32_u8_s8 "s32.u8.s8.s32"  mma_m8n8k16_s32_u8_s8_satfinite "satfinite.s32.u8.s8.s32"
        mma_m8n8k16_s32_u8 "s32.u8.u8.s32"  mma_m8n8k16_s32_u8_satfinite "satfinite.s32.u8.u8.s32"
    }
    "m16n8k16" [i32; 4] = "+r*4", [u32; 2] = "r*2", u32 = "r*1" {
        mma_m16n8k16_s32_s8 "s32.s8.s8.s32"  mma_m16n8k16_s32_s8_satfinite "satfinite.s32.s8.s8.s32"
        mma_m16n8k16_s32_s8_u8 "s32.s8.u8.s32"  mma_m16n8k16_s32_s8_u8_satfinite "satfinite.s32.s8.u8.s32"
        mma_m16n8k16_s32_u8_s8 "s32.u8.s8.s32"  mma_m16n8k16_s32_u8_s8_satfinite "satfinite.s32.u8.s8.s32"
        mma_m16n8k16_s32_u8 "s32.u8.u8.s32"  mma_m16n8k16_s32_u8_satfinite "satfinite.s32.u8.u8.s32"
    }
    "m16n8k32" [i32; 4] = "+r*4", [u32; 4] = "r*4", [u32; 2] = "r*2" {
        mma_m16n8k32_s32_s8 "s32.s8.s8.s32"  mma_m16n8k32_s32_s8_satfinite "satfinite.s32.s8.s8.s32"
        mma_m16n8k32_s32_s8_u8 "s32.s8.u8.s32"  mma_m16n8k32_s32_s8_u8_satfinite "satfinite.s32.s8.u8.s32"
        mma_m16n8k32_s32_u8_s8 "s32.u8.s8.s32"  mma_m16n8k32_s32_u8_s8_satfinite "satfinite.s32.u8.s8.s32"
        mma_m16n8k32_s32_u8 "s32.u8.u8.s32"  mma_m16n8k32_s32_u8_satfinite "satfinite.s32.u8.u8.s32"
    }
    "m8n8k32" [i32; 2] = "+r*2", u32 = "r*1", u32 = "r*1" {
        mma_m8n8k32_s32_s4 "s32.s4.s4.s32"  mma_m8n8k32_s32_s4_satfinite "satfinite.s32.s4.s4.s32"
        mma_m8n8k32_s32_s4_u4 "s32.s4.u4.s32"  mma_m8n8k32_s32_s4_u4_satfinite "satfinite.s32.s4.u4.s32"
        mma_m8n8k32_s32_u4_s4 "s32.u4.s4.s32"  mma_m8n8k32_s32_u4_s4_satfinite "satfinite.s32.u4.s4.s32"
        mma_m8n8k32_s32_u4 "s32.u4.u4.s32"  mma_m8n8k32_s32_u4_satfinite "satfinite.s32.u4.u4.s32"
    }
    "m16n8k32" [i32; 4] = "+r*4", [u32; 2] = "r*2", u32 = "r*1" {
        mma_m16n8k32_s32_s4 "s32.s4.s4.s32"  mma_m16n8k32_s32_s4_satfinite "satfinite.s32.s4.s4.s32"
        mma_m16n8k32_s32_s4_u4 "s32.s4.u4.s32"  mma_m16n8k32_s32_s4_u4_satfinite "satfinite.s32.s4.u4.s32"
        mma_m16n8k32_s32_u4_s4 "s32.u4.s4.s32"  mma_m16n8k32_s32_u4_s4_satfinite "satfinite.s32.u4.s4.s32"
        mma_m16n8k32_s32_u4 "s32.u4.u4.s32"  mma_m16n8k32_s32_u4_satfinite "satfinite.s32.u4.u4.s32"
    }
    "m16n8k64" [i32; 4] = "+r*4", [u32; 4] = "r*4", [u32; 2] = "r*2" {
        mma_m16n8k64_s32_s4 "s32.s4.s4.s32"  mma_m16n8k64_s32_s4_satfinite "satfinite.s32.s4.s4.s32"
        mma_m16n8k64_s32_s4_u4 "s32.s4.u4.s32"  mma_m16n8k64_s32_s4_u4_satfinite "satfinite.s32.s4.u4.s32"
        mma_m16n8k64_s32_u4_s4 "s32.u4.s4.s32"  mma_m16n8k64_s32_u4_s4_satfinite "satfinite.s32.u4.s4.s32"
        mma_m16n8k64_s32_u4 "s32.u4.u4.s32"  mma_m16n8k64_s32_u4_satfinite "satfinite.s32.u4.u4.s32"
    }
    "m8n8k128" [i32; 2] = "+r*2", u32 = "r*1", u32 = "r*1" {
        mma_m8n8k128_s32_b1_and_popc "s32.b1.b1.s32.and.popc"
        mma_m8n8k128_s32_b1_xor_popc "s32.b1.b1.s32.xor.popc"
    }
    "m16n8k128" [i32; 4] = "+r*4", [u32; 2] = "r*2", u32 = "r*1" {
        mma_m16n8k128_s32_b1_and_popc "s32.b1.b1.s32.and.popc"
        mma_m16n8k128_s32_b1_xor_popc "s32.b1.b1.s32.xor.popc"
    }
    "m16n8k256" [i32; 4] = "+r*4", [u32; 4] = "r*4", [u32; 2] = "r*2" {
        mma_m16n8k256_s32_b1_and_popc "s32.b1.b1.s32.and.popc"
        mma_m16n8k256_s32_b1_xor_popc "s32.b1.b1.s32.xor.popc"
    }
}
