//! The numbers that threads can hand to each other.

use core::ops::Add;

use crate::{Float, bf16, f16};

/// A number that a shuffle can carry and a reduction can combine: any integer up to 64 bits, or any float.
pub trait Number: Bits + PartialOrd + Default {}

impl<T: Bits + PartialOrd + Default> Number for T {}

/// Every pattern of bits is a value, so a shuffle that goes wrong gives nothing worse than a wrong number.
#[doc(hidden)]
pub trait Bits: Copy {
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
    /// Wraps, for integers.
    fn plus(self, other: Self) -> Self;
    /// Ignores a NaN, for floats.
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
}

macro_rules! numbers {
    ($($type:ty),*: |$value:ident| $to:expr, |$word:ident| $from:expr, $plus:ident) => {$(
        impl Bits for $type {
            #[inline]
            fn to_word(self) -> u64 {
                let $value = self;
                $to as u64
            }
            #[inline]
            fn from_word($word: u64) -> Self {
                $from
            }
            #[inline]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }
            #[inline]
            fn least(self, other: Self) -> Self {
                self.min(other)
            }
            #[inline]
            fn greatest(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}

numbers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize: |value| value, |word| word as Self, wrapping_add);
numbers!(f16, bf16, f32, f64: |value| value.to_bits(), |word| Self::from_bits(word as _), add);
