//! Kernels that apply each function of a list to operands of its own. The tests read these lists.

use crosswarp::{bf16x2::*, convert::*, dotprod::*, f16x2::*, float::*, i16x2::*, int::*, prmt::*, wmma::*};
use crosswarp::{kernel, launch_contract, warp};

/// An operand or a result, with a word for each of its registers.
trait Words {
    fn from_words(words: &[u64]) -> Self;
    fn to_words(self, words: &mut [u64]);
}

macro_rules! words {
    ($($($type:ty),*: |$x:ident| $from:expr, $to:expr;)*) => {$($(
        impl Words for $type {
            fn from_words(words: &[u64]) -> Self {
                let $x = words[0];
                $from
            }

            fn to_words(self, words: &mut [u64]) {
                let $x = self;
                words[0] = $to as u64;
            }
        }
    )*)*};
}

words! {
    u16, u32, i32: |x| x as _, x as u32;
    f32, f64: |x| Self::from_bits(x as _), x.to_bits();
}

impl<T: Words, const N: usize> Words for [T; N] {
    fn from_words(words: &[u64]) -> Self {
        core::array::from_fn(|i| T::from_words(&words[i..]))
    }

    fn to_words(self, words: &mut [u64]) {
        self.into_iter().enumerate().for_each(|(i, value)| value.to_words(&mut words[i..]));
    }
}

macro_rules! table {
    (@1 $f:ident $x:ident) => { $f(Words::from_words(&$x[0])) };
    (@2 $f:ident $x:ident) => { $f(Words::from_words(&$x[0]), Words::from_words(&$x[1])) };
    (@3 $f:ident $x:ident) => { $f(Words::from_words(&$x[0]), Words::from_words(&$x[1]), Words::from_words(&$x[2])) };
    ($name:ident $signature:literal $($operands:tt: $($function:ident)*;)*) => {
        #[kernel]
        #[launch_contract(signature = $signature, targets = ["sm_90a"], block = 32, grid = 1)]
        fn $name(x: *const u64, y: *mut u64) {
            let mut rows = (warp::lane_id() as usize..).step_by(32);
            // SAFETY: the tensors have 32 rows for each function, and all lanes make each call.
            unsafe {$($(
                let row = rows.next().unwrap();
                let operands = &*x.cast::<[[u64; 4]; 3]>().add(row);
                table!(@$operands $function operands).to_words(&mut *y.cast::<[u64; 4]>().add(row));
            )*)*}
        }
    };
}

table! {
    floats "floats(x: u64[f, 32, 3, 4], y: inout u64[f, 32, 4])"
    1: rcp_rn_f32 rcp_rn_ftz_f32 rcp_rz_f32 rcp_rz_ftz_f32 rcp_rm_f32 rcp_rm_ftz_f32 rcp_rp_f32 rcp_rp_ftz_f32
       sqrt_rn_f32 sqrt_rn_ftz_f32 sqrt_rz_f32 sqrt_rz_ftz_f32 sqrt_rm_f32 sqrt_rm_ftz_f32 sqrt_rp_f32 sqrt_rp_ftz_f32
       sqrt_approx_f32 sqrt_approx_ftz_f32 rsqrt_approx_f32 rsqrt_approx_ftz_f32 sin_approx_f32 sin_approx_ftz_f32
       cos_approx_f32 cos_approx_ftz_f32 ex2_approx_f32 ex2_approx_ftz_f32 lg2_approx_f32 lg2_approx_ftz_f32
       rcp_approx_ftz_f32 tanh_approx_f32 rcp_rn_f64 rcp_rz_f64 rcp_rm_f64 rcp_rp_f64 sqrt_rn_f64 sqrt_rz_f64
       sqrt_rm_f64 sqrt_rp_f64 rcp_approx_ftz_f64 rsqrt_approx_f64 abs_f16x2 neg_f16x2 abs_bf16x2 neg_bf16x2;
    2: add_rn_f32 add_rn_ftz_f32 add_rn_sat_f32 add_rn_ftz_sat_f32 add_rz_f32 add_rz_ftz_f32 add_rz_sat_f32
       add_rz_ftz_sat_f32 add_rm_f32 add_rm_ftz_f32 add_rm_sat_f32 add_rm_ftz_sat_f32 add_rp_f32 add_rp_ftz_f32
       add_rp_sat_f32 add_rp_ftz_sat_f32 mul_rn_f32 mul_rn_ftz_f32 mul_rz_f32 mul_rz_ftz_f32 mul_rm_f32 mul_rm_ftz_f32
       mul_rp_f32 mul_rp_ftz_f32 div_rn_f32 div_rn_ftz_f32 div_rz_f32 div_rz_ftz_f32 div_rm_f32 div_rm_ftz_f32
       div_rp_f32 div_rp_ftz_f32 min_xorsign_abs_f32 min_nan_xorsign_abs_f32 min_ftz_xorsign_abs_f32
       min_ftz_nan_xorsign_abs_f32 max_xorsign_abs_f32 max_nan_xorsign_abs_f32 max_ftz_xorsign_abs_f32
       max_ftz_nan_xorsign_abs_f32 add_rn_f64 add_rz_f64 add_rm_f64 add_rp_f64 mul_rn_f64 mul_rz_f64 mul_rm_f64
       mul_rp_f64 div_rn_f64 div_rz_f64 div_rm_f64 div_rp_f64 add_f16x2 sub_f16x2 mul_f16x2 min_f16x2
       min_xorsign_abs_f16x2 min_nan_f16x2 min_nan_xorsign_abs_f16x2 min_ftz_f16x2 min_ftz_xorsign_abs_f16x2
       min_ftz_nan_f16x2 min_ftz_nan_xorsign_abs_f16x2 max_f16x2 max_xorsign_abs_f16x2 max_nan_f16x2
       max_nan_xorsign_abs_f16x2 max_ftz_f16x2 max_ftz_xorsign_abs_f16x2 max_ftz_nan_f16x2 max_ftz_nan_xorsign_abs_f16x2
       min_bf16x2 min_xorsign_abs_bf16x2 min_nan_bf16x2 min_nan_xorsign_abs_bf16x2 max_bf16x2 max_xorsign_abs_bf16x2
       max_nan_bf16x2 max_nan_xorsign_abs_bf16x2 add_bf16x2 sub_bf16x2 mul_bf16x2;
    3: fma_rn_f32 fma_rn_ftz_f32 fma_rn_sat_f32 fma_rn_ftz_sat_f32 fma_rz_f32 fma_rz_ftz_f32 fma_rz_sat_f32
       fma_rz_ftz_sat_f32 fma_rm_f32 fma_rm_ftz_f32 fma_rm_sat_f32 fma_rm_ftz_sat_f32 fma_rp_f32 fma_rp_ftz_f32
       fma_rp_sat_f32 fma_rp_ftz_sat_f32 fma_rn_f64 fma_rz_f64 fma_rm_f64 fma_rp_f64 fma_f16x2 fma_sat_f16x2
       fma_relu_f16x2 fma_ftz_f16x2 fma_ftz_sat_f16x2 fma_ftz_relu_f16x2 fma_bf16x2 fma_relu_bf16x2;
}

table! {
    conversions "conversions(x: u64[f, 32, 3, 4], y: inout u64[f, 32, 4])"
    1: cvt_rn_satfinite_e4m3x2_f16x2 cvt_rn_satfinite_e5m2x2_f16x2 cvt_rn_satfinite_relu_e4m3x2_f16x2
       cvt_rn_satfinite_relu_e5m2x2_f16x2 cvt_rn_f16x2_e4m3x2 cvt_rn_f16x2_e5m2x2 cvt_rn_relu_f16x2_e4m3x2
       cvt_rn_relu_f16x2_e5m2x2 cvt_rna_tf32_f32 cvt_rna_satfinite_tf32_f32 cvt_rn_tf32_f32 cvt_rn_relu_tf32_f32
       cvt_rz_tf32_f32 cvt_rz_relu_tf32_f32;
    2: cvt_f16x2_f32 cvt_rz_f16x2_f32 cvt_rn_relu_f16x2_f32 cvt_bf16x2_f32 cvt_rz_bf16x2_f32 cvt_rn_relu_bf16x2_f32
       cvt_rn_satfinite_e4m3x2_f32 cvt_rn_satfinite_e5m2x2_f32 cvt_rn_satfinite_relu_e4m3x2_f32
       cvt_rn_satfinite_relu_e5m2x2_f32;
}

table! {
    integers "integers(x: u64[f, 32, 3, 4], y: inout u64[f, 32, 4])"
    2: min_s16x2 min_u16x2 min_relu_s16x2 max_s16x2 max_u16x2 max_relu_s16x2 min_relu_s32 max_relu_s32 prmt_rc8
       prmt_rc16 prmt_ecl prmt_ecr;
    3: dp4a_s32 dp2a_s32 dp4a_u32 dp2a_u32 prmt prmt_f4e prmt_b4e;
}

table! {
    products "products(x: u64[f, 32, 3, 4], y: inout u64[f, 32, 4])"
    3: mma_m16n8k16_f32_f16 mma_m16n8k16_f32_bf16 mma_m16n8k8_f32_f16 mma_m16n8k8_f32_bf16 mma_m16n8k16_f16_f16
       mma_m16n8k8_f16_f16 mma_m16n8k8_f32_tf32 mma_m16n8k4_f32_tf32 mma_m8n8k4_f64 mma_m16n8k32_fp8_f32_e4m3_e4m3
       mma_m16n8k32_fp8_f32_e4m3_e5m2 mma_m16n8k32_fp8_f32_e5m2_e4m3 mma_m16n8k32_fp8_f32_e5m2_e5m2 mma_m8n8k16_s32_s8
       mma_m8n8k16_s32_s8_satfinite mma_m8n8k16_s32_s8_u8 mma_m8n8k16_s32_s8_u8_satfinite mma_m8n8k16_s32_u8_s8
       mma_m8n8k16_s32_u8_s8_satfinite mma_m8n8k16_s32_u8 mma_m8n8k16_s32_u8_satfinite mma_m16n8k16_s32_s8
       mma_m16n8k16_s32_s8_satfinite mma_m16n8k16_s32_s8_u8 mma_m16n8k16_s32_s8_u8_satfinite mma_m16n8k16_s32_u8_s8
       mma_m16n8k16_s32_u8_s8_satfinite mma_m16n8k16_s32_u8 mma_m16n8k16_s32_u8_satfinite mma_m16n8k32_s32_s8
       mma_m16n8k32_s32_s8_satfinite mma_m16n8k32_s32_s8_u8 mma_m16n8k32_s32_s8_u8_satfinite mma_m16n8k32_s32_u8_s8
       mma_m16n8k32_s32_u8_s8_satfinite mma_m16n8k32_s32_u8 mma_m16n8k32_s32_u8_satfinite mma_m8n8k32_s32_s4
       mma_m8n8k32_s32_s4_satfinite mma_m8n8k32_s32_s4_u4 mma_m8n8k32_s32_s4_u4_satfinite mma_m8n8k32_s32_u4_s4
       mma_m8n8k32_s32_u4_s4_satfinite mma_m8n8k32_s32_u4 mma_m8n8k32_s32_u4_satfinite mma_m16n8k32_s32_s4
       mma_m16n8k32_s32_s4_satfinite mma_m16n8k32_s32_s4_u4 mma_m16n8k32_s32_s4_u4_satfinite mma_m16n8k32_s32_u4_s4
       mma_m16n8k32_s32_u4_s4_satfinite mma_m16n8k32_s32_u4 mma_m16n8k32_s32_u4_satfinite mma_m16n8k64_s32_s4
       mma_m16n8k64_s32_s4_satfinite mma_m16n8k64_s32_s4_u4 mma_m16n8k64_s32_s4_u4_satfinite mma_m16n8k64_s32_u4_s4
       mma_m16n8k64_s32_u4_s4_satfinite mma_m16n8k64_s32_u4 mma_m16n8k64_s32_u4_satfinite mma_m8n8k128_s32_b1_and_popc
       mma_m8n8k128_s32_b1_xor_popc mma_m16n8k128_s32_b1_and_popc mma_m16n8k128_s32_b1_xor_popc
       mma_m16n8k256_s32_b1_and_popc mma_m16n8k256_s32_b1_xor_popc;
}

#[kernel]
#[launch_contract(signature = "halves(x: u32[32], y: inout u32[32, 13])", block = 32, grid = 1)]
fn halves(x: &[u32], y: *mut u32) {
    let x = x[warp::lane_id() as usize];
    let (low, high, wide) = (x as u16, (x >> 16) as u16, f32::from_bits(x));
    let [a, b, c, d, e, f, g, h, i] = [
        cvt_f32x2_f16x2(x).0,
        cvt_f32x2_f16x2(x).1,
        cvt_f32_f16x2_lo(x),
        cvt_f32_f16x2_hi(x),
        cvt_f32x2_bf16x2(x).0,
        cvt_f32x2_bf16x2(x).1,
        cvt_f32_bf16x2_lo(x),
        cvt_f32_bf16x2_hi(x),
        bf16_to_f32(low),
    ]
    .map(f32::to_bits);
    let (cut, rounded) = (f32_to_bf16(wide).into(), f32_to_bf16_rne(wide).into());
    crate::store_row(y, [a, b, c, d, e, f, g, h, i, pack_f16_pair(low, high), pack_bf16_pair(low, high), cut, rounded]);
}
