//! The two 16-bit floats. Each operation gives the nearest value to its exact result.

use core::cmp::Ordering;
use core::fmt;
use core::iter::Sum;
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

const SIGN: u16 = 0x8000;

macro_rules! conversions {
    ($half:ident: $($wide:ident $from:ident $to:ident),*) => {$(
        impl $half {
            /// The nearest value, and the even one of two.
            #[inline]
            pub fn $from(value: $wide) -> Self {
                #[cfg(not(target_arch = "nvptx64"))]
                let narrow = |value: $wide| crate::soft_half::narrow::<{ $half::FRACTION }>(f64::from(value));
                #[cfg(target_arch = "nvptx64")]
                unsafe extern "C" {
                    #[link_name = concat!("crosswarp.narrow.", stringify!($half), ".", stringify!($wide))]
                    safe fn narrow(value: $wide) -> u16;
                }
                Self(narrow(value))
            }

            /// The same value.
            #[inline]
            pub fn $to(self) -> $wide {
                #[cfg(not(target_arch = "nvptx64"))]
                let widen = |bits| crate::soft_half::widen::<{ $half::FRACTION }>(bits) as $wide;
                #[cfg(target_arch = "nvptx64")]
                unsafe extern "C" {
                    #[link_name = concat!("crosswarp.widen.", stringify!($half), ".", stringify!($wide))]
                    safe fn widen(bits: u16) -> $wide;
                }
                widen(self.0)
            }
        }

        impl From<$half> for $wide {
            #[inline]
            fn from(value: $half) -> Self {
                value.$to()
            }
        }
    )*};
}

// An `f32` is wide enough that rounding twice changes nothing, so LLVM uses a 16-bit instruction where there is one.
macro_rules! operators {
    ($half:ident: $($Operator:ident $operate:ident $Assign:ident $assign:ident),*) => {$(
        impl $Operator for $half {
            type Output = Self;

            #[inline]
            fn $operate(self, other: Self) -> Self {
                Self::from_f32(self.to_f32().$operate(other.to_f32()))
            }
        }

        impl $Assign for $half {
            #[inline]
            fn $assign(&mut self, other: Self) {
                *self = self.$operate(other);
            }
        }
    )*};
}

macro_rules! half {
    ($(#[$doc:meta])* $half:ident, one = $one:literal, infinity = $infinity:literal) => {
        $(#[$doc])*
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $half(u16);

        impl $half {
            #[cfg(not(target_arch = "nvptx64"))]
            const FRACTION: u32 = Self::ONE.0.trailing_zeros();

            /// 0.
            pub const ZERO: Self = Self(0);
            /// 1.
            pub const ONE: Self = Self($one);
            /// The greatest finite value.
            pub const MAX: Self = Self($infinity - 1);
            /// The least finite value.
            pub const MIN: Self = Self(SIGN | Self::MAX.0);
            /// Above every number.
            pub const INFINITY: Self = Self($infinity);
            /// Below every number.
            pub const NEG_INFINITY: Self = Self(SIGN | $infinity);
            /// Not a number.
            pub const NAN: Self = Self(!SIGN);

            /// The value with these bits.
            #[inline]
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            /// Its bits.
            #[inline]
            pub const fn to_bits(self) -> u16 {
                self.0
            }

            /// Whether it is not a number.
            #[inline]
            pub const fn is_nan(self) -> bool {
                self.0 & !SIGN > $infinity
            }
        }

        conversions!($half: f32 from_f32 to_f32, f64 from_f64 to_f64);
        operators!($half: Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign,
                          Div div DivAssign div_assign, Rem rem RemAssign rem_assign);

        impl Neg for $half {
            type Output = Self;

            #[inline]
            fn neg(self) -> Self {
                Self(self.0 ^ SIGN)
            }
        }

        impl PartialEq for $half {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $half {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl Sum for $half {
            #[inline]
            fn sum<Values: Iterator<Item = Self>>(values: Values) -> Self {
                values.fold(-Self::ZERO, Add::add)
            }
        }

        impl fmt::Display for $half {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), formatter)
            }
        }

        impl fmt::Debug for $half {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), formatter)
            }
        }
    };
}

half! {
    /// IEEE's half: 5 bits of exponent and 10 of fraction.
    f16, one = 0x3C00, infinity = 0x7C00
}

half! {
    /// The upper half of an `f32`: 8 bits of exponent and 7 of fraction.
    bf16, one = 0x3F80, infinity = 0x7F80
}
