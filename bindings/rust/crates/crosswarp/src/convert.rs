//! Conversions to and from packed floats, whose first is in the low bits. A name ends with the new type and the old.
//!
//! Packing 16-bit floats needs `sm_80`, and 8-bit floats need `sm_89`. Conversions to TF32 need `sm_80` with `rna`,
//! and otherwise `sm_90`.

use crate::instruction::arithmetic;
use crate::{bf16, f16};

arithmetic! {
    (low: f32, high: f32) -> u32 = "=r,f,f" "%0, %2, %1" {
        cvt_f16x2_f32 "cvt.rn.f16x2.f32"  cvt_rz_f16x2_f32 "cvt.rz.f16x2.f32"
        cvt_rn_relu_f16x2_f32 "cvt.rn.relu.f16x2.f32"  cvt_bf16x2_f32 "cvt.rn.bf16x2.f32"
        cvt_rz_bf16x2_f32 "cvt.rz.bf16x2.f32"  cvt_rn_relu_bf16x2_f32 "cvt.rn.relu.bf16x2.f32"
    }
    (low: f32, high: f32) -> u16 = "=h,f,f" "%0, %2, %1" {
        cvt_rn_satfinite_e4m3x2_f32 "cvt.rn.satfinite.e4m3x2.f32"
        cvt_rn_satfinite_e5m2x2_f32 "cvt.rn.satfinite.e5m2x2.f32"
        cvt_rn_satfinite_relu_e4m3x2_f32 "cvt.rn.satfinite.relu.e4m3x2.f32"
        cvt_rn_satfinite_relu_e5m2x2_f32 "cvt.rn.satfinite.relu.e5m2x2.f32"
    }
    (pair: u32) -> u16 = "=h,r" "%0, %1" {
        cvt_rn_satfinite_e4m3x2_f16x2 "cvt.rn.satfinite.e4m3x2.f16x2"
        cvt_rn_satfinite_e5m2x2_f16x2 "cvt.rn.satfinite.e5m2x2.f16x2"
        cvt_rn_satfinite_relu_e4m3x2_f16x2 "cvt.rn.satfinite.relu.e4m3x2.f16x2"
        cvt_rn_satfinite_relu_e5m2x2_f16x2 "cvt.rn.satfinite.relu.e5m2x2.f16x2"
    }
    (pair: u16) -> u32 = "=r,h" "%0, %1" {
        cvt_rn_f16x2_e4m3x2 "cvt.rn.f16x2.e4m3x2"  cvt_rn_f16x2_e5m2x2 "cvt.rn.f16x2.e5m2x2"
        cvt_rn_relu_f16x2_e4m3x2 "cvt.rn.relu.f16x2.e4m3x2"  cvt_rn_relu_f16x2_e5m2x2 "cvt.rn.relu.f16x2.e5m2x2"
    }
    (value: f32) -> u32 = "=r,f" "%0, %1" {
        cvt_rna_tf32_f32 "cvt.rna.tf32.f32"  cvt_rna_satfinite_tf32_f32 "cvt.rna.satfinite.tf32.f32"
        cvt_rn_tf32_f32 "cvt.rn.tf32.f32"  cvt_rn_relu_tf32_f32 "cvt.rn.relu.tf32.f32"
        cvt_rz_tf32_f32 "cvt.rz.tf32.f32"  cvt_rz_relu_tf32_f32 "cvt.rz.relu.tf32.f32"
    }
}

macro_rules! halves {
    ($($half:ident: $both:ident $low:ident $high:ident $pack:ident;)*) => {$(
        /// The first of a pair.
        #[inline]
        pub fn $low(pair: u32) -> f32 {
            $half::from_bits(pair as u16).to_f32()
        }

        /// The second of a pair.
        #[inline]
        pub fn $high(pair: u32) -> f32 {
            $low(pair >> 16)
        }

        /// Both of a pair.
        #[inline]
        pub fn $both(pair: u32) -> (f32, f32) {
            ($low(pair), $high(pair))
        }

        /// The pair that has these bits.
        #[inline]
        pub const fn $pack(low: u16, high: u16) -> u32 {
            low as u32 | (high as u32) << 16
        }
    )*};
}

halves! {
    f16: cvt_f32x2_f16x2 cvt_f32_f16x2_lo cvt_f32_f16x2_hi pack_f16_pair;
    bf16: cvt_f32x2_bf16x2 cvt_f32_bf16x2_lo cvt_f32_bf16x2_hi pack_bf16_pair;
}

/// The value of a `bf16`'s bits.
#[inline]
pub const fn bf16_to_f32(bits: u16) -> f32 {
    f32::from_bits((bits as u32) << 16)
}

/// The upper 16 bits, which are a `bf16` that is rounded toward zero.
#[inline]
pub const fn f32_to_bf16(value: f32) -> u16 {
    (value.to_bits() >> 16) as u16
}

/// The bits of the nearest `bf16`.
#[inline]
pub fn f32_to_bf16_rne(value: f32) -> u16 {
    bf16::from_f32(value).to_bits()
}
