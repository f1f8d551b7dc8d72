//! The maths that `core` leaves to `std`, and PTX's own operations on floats.
//!
//! Each function here is named after its instruction. `rn`, `rz`, `rm` and `rp` round to the nearest, toward zero, down
//! and up. `ftz` takes subnormals for zeros, and `sat` clamps to [0, 1]. `tanh` needs `sm_75`, and `xorsign` needs
//! `sm_86`.

use core::fmt::Debug;
use core::iter::Sum;
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, Sub, SubAssign};

pub use crate::rounding::*;
use crate::{Number, bf16, f16};

macro_rules! float {
    (intrinsics { $($exact:ident($($a:ident),*) = $intrinsic:literal or $in_c:literal: $exact_doc:literal,)* }
     libdevice { $($name:ident($($b:ident),*) = $function:literal: $doc:literal,)* }) => {
        /// `f32`, `f64`, [`f16`](struct@f16) or [`bf16`]. With this in scope they have the methods that `std` gives floats.
        pub trait Float:
            Number + Debug + Sum + Neg<Output = Self> + Rem<Output = Self>
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
            + AddAssign + SubAssign + MulAssign + DivAssign
        {
            /// The nearest value.
            fn from_f32(value: f32) -> Self;
            /// The nearest value.
            fn from_f64(value: f64) -> Self;
            /// The nearest `f32`.
            fn to_f32(self) -> f32;
            /// The same value.
            fn to_f64(self) -> f64;
            /// To an integer power.
            fn powi(self, power: i32) -> Self;
            $(#[doc = $exact_doc] fn $exact(self, $($a: Self),*) -> Self;)*
            $(#[doc = $doc] fn $name(self, $($b: Self),*) -> Self;)*

            /// The part after the point.
            #[inline]
            fn fract(self) -> Self {
                self - self.trunc()
            }

            /// The remainder that is not negative.
            #[inline]
            fn rem_euclid(self, divisor: Self) -> Self {
                let rest = self % divisor;
                if rest < Self::default() { rest + divisor.abs() } else { rest }
            }

            /// The whole quotient that leaves that remainder.
            #[inline]
            fn div_euclid(self, divisor: Self) -> Self {
                let whole = (self / divisor).trunc();
                if self % divisor < Self::default() { whole - Self::from_f32(1.0).copysign(divisor) } else { whole }
            }

            /// The logarithm to any base.
            #[inline]
            fn log(self, base: Self) -> Self {
                self.ln() / base.ln()
            }

            /// The sine and the cosine.
            #[inline]
            fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }
        }

        macro_rules! native {
            ($type:ty, $suffix:literal) => {
                impl Float for $type {
                    casts!();
                    external!($type, concat!("__nv_powi", $suffix), "", powi(power: i32));
                    $(external!($type, concat!("crosswarp.intrinsic.", $intrinsic, ".", stringify!($type)),
                                concat!($in_c, $suffix), $exact($($a: $type),*));)*
                    $(external!($type, concat!("__nv_", $function, $suffix), concat!($function, $suffix),
                                $name($($b: $type),*));)*
                }
            };
        }

        macro_rules! half {
            ($type:ty) => {
                impl Float for $type {
                    conversions!($type);
                    $(in_f32!($exact($($a),*));)*
                    $(in_f32!($name($($b),*));)*
                }
            };
        }
    };
}

macro_rules! casts {
    () => {
        #[inline]
        fn from_f32(value: f32) -> Self {
            value as Self
        }
        #[inline]
        fn from_f64(value: f64) -> Self {
            value as Self
        }
        #[inline]
        fn to_f32(self) -> f32 {
            self as f32
        }
        #[inline]
        fn to_f64(self) -> f64 {
            self as f64
        }
    };
}

// A host has the C library's function, which may round otherwise, and that has none for the first two.
macro_rules! external {
    ($type:ty, $symbol:expr, $in_c:expr, rsqrt()) => {
        external!(@ $type, $symbol, rsqrt(), |value| 1.0 / Float::sqrt(value));
    };
    ($type:ty, $symbol:expr, $in_c:expr, powi($power:ident: $Power:ty)) => {
        external!(@ $type, $symbol, powi($power: $Power), |value| Float::powf(f64::from(value), f64::from($power)) as $type);
    };
    (@ $type:ty, $symbol:expr, $name:ident($($argument:ident: $argument_type:ty),*), |$value:ident| $on_host:expr) => {
        #[inline]
        fn $name(self, $($argument: $argument_type),*) -> Self {
            #[cfg(target_arch = "nvptx64")]
            unsafe extern "C" {
                #[link_name = $symbol]
                safe fn compute(value: $type, $($argument: $argument_type),*) -> $type;
            }
            #[cfg(not(target_arch = "nvptx64"))]
            let compute = |$value: $type, $($argument: $argument_type),*| $on_host;
            compute(self, $($argument),*)
        }
    };
    ($type:ty, $symbol:expr, $in_c:expr, $name:ident($($argument:ident: $argument_type:ty),*)) => {
        external!(@ $type, $symbol, $name($($argument: $argument_type),*), |value| {
            unsafe extern "C" {
                #[link_name = $in_c]
                safe fn in_c(value: $type, $($argument: $argument_type),*) -> $type;
            }
            in_c(value, $($argument),*)
        });
    };
}

macro_rules! conversions {
    ($type:ty) => {
        #[inline]
        fn from_f32(value: f32) -> Self {
            <$type>::from_f32(value)
        }
        #[inline]
        fn from_f64(value: f64) -> Self {
            <$type>::from_f64(value)
        }
        #[inline]
        fn to_f32(self) -> f32 {
            self.into()
        }
        #[inline]
        fn to_f64(self) -> f64 {
            self.into()
        }
        #[inline]
        fn powi(self, power: i32) -> Self {
            Self::from_f32(self.to_f32().powi(power))
        }
    };
}

macro_rules! in_f32 {
    ($name:ident($($argument:ident),*)) => {
        #[inline]
        fn $name(self, $($argument: Self),*) -> Self {
            Self::from_f32(Float::$name(self.to_f32(), $($argument.to_f32()),*))
        }
    };
}

float! {
    intrinsics {
        abs() = "fabs" or "fabs": "The magnitude.",
        copysign(sign) = "copysign" or "copysign": "The magnitude, with the sign of `sign`.",
        min(other) = "minnum" or "fmin": "The lesser, ignoring a NaN.",
        max(other) = "maxnum" or "fmax": "The greater, ignoring a NaN.",
        floor() = "floor" or "floor": "Rounded down.",
        ceil() = "ceil" or "ceil": "Rounded up.",
        trunc() = "trunc" or "trunc": "Rounded toward zero.",
        round_ties_even() = "roundeven" or "roundeven": "The nearest integer, and the even one of two.",
        sqrt() = "sqrt" or "sqrt": "The square root.",
        mul_add(factor, term) = "fma" or "fma": "`self * factor + term`, in one instruction with one rounding.",
    }
    libdevice {
        round() = "round": "The nearest integer, and the further from zero of two.",
        rsqrt() = "rsqrt": "One over the square root.",
        cbrt() = "cbrt": "The cube root.",
        hypot(other) = "hypot": "The square root of the sum of the squares.",
        powf(power) = "pow": "To any power.",
        exp() = "exp": "e to this power.",
        exp2() = "exp2": "2 to this power.",
        exp_m1() = "expm1": "`exp() - 1`, accurate near zero.",
        ln() = "log": "The natural logarithm.",
        ln_1p() = "log1p": "`(1 + self).ln()`, accurate near zero.",
        log2() = "log2": "The logarithm to base 2.",
        log10() = "log10": "The logarithm to base 10.",
        sin() = "sin": "The sine.",
        cos() = "cos": "The cosine.",
        tan() = "tan": "The tangent.",
        asin() = "asin": "The inverse sine.",
        acos() = "acos": "The inverse cosine.",
        atan() = "atan": "The inverse tangent.",
        atan2(x) = "atan2": "The angle of the point (`x`, `self`).",
        sinh() = "sinh": "The hyperbolic sine.",
        cosh() = "cosh": "The hyperbolic cosine.",
        tanh() = "tanh": "The hyperbolic tangent.",
        asinh() = "asinh": "The inverse hyperbolic sine.",
        acosh() = "acosh": "The inverse hyperbolic cosine.",
        atanh() = "atanh": "The inverse hyperbolic tangent.",
        erf() = "erf": "The error function.",
        erfc() = "erfc": "`1 - erf()`, accurate where that is small.",
    }
}

native!(f32, "f");
native!(f64, "");
half!(f16);
half!(bf16);
