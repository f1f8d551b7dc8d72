//! What `gpu_printf!` expands to: C's conversions, chosen by type, and a 64-bit word for each argument.

use core::ffi::CStr;

/// A value for `{}`.
///
/// # Safety
/// `printf` can read the word by the conversion.
#[diagnostic::on_unimplemented(
    message = "`gpu_printf!` cannot print `{Self}`",
    note = "it prints numbers, `bool`, pointers and C strings such as c\"text\""
)]
pub unsafe trait Plain {
    /// The end of C's conversion.
    const CONVERSION: &'static str;
    /// What that conversion reads.
    fn word(&self) -> u64;
}

/// A value for `{:x}`, `{:X}` and `{:o}`.
#[diagnostic::on_unimplemented(message = "this format takes an integer, not `{Self}`")]
pub trait Integer {
    /// Its bits, without copies of the sign.
    fn word(&self) -> u64;
}

/// A value for `{:.3}`, `{:e}` and their like.
#[diagnostic::on_unimplemented(message = "this format takes a float, not `{Self}`")]
pub trait Real {
    /// The bits of its `f64`.
    fn word(&self) -> u64;
}

macro_rules! plain {
    ($conversion:literal, |$value:ident| $word:expr, $($type:ty),*) => {$(
        // SAFETY: the format is that of the word.
        unsafe impl Plain for $type {
            const CONVERSION: &'static str = $conversion;

            #[inline]
            fn word(&self) -> u64 {
                let $value = *self;
                $word as u64
            }
        }
    )*};
}

plain!("lld", |value| value, i8, i16, i32, i64, isize);
plain!("llu", |value| value, u8, u16, u32, u64, usize);
plain!("f", |value| Real::word(&value), crate::f16, crate::bf16, f32, f64);
plain!("s", |value| value.as_ptr(), &CStr);
plain!("s", |value| if value { c"true" } else { c"false" }.as_ptr(), bool);

// SAFETY: the format is that of the word.
unsafe impl<T> Plain for *const T {
    const CONVERSION: &'static str = "p";

    #[inline]
    fn word(&self) -> u64 {
        *self as u64
    }
}

// SAFETY: the format is that of the word.
unsafe impl<T> Plain for *mut T {
    const CONVERSION: &'static str = "p";

    #[inline]
    fn word(&self) -> u64 {
        *self as u64
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Integer for $type {
            #[inline]
            fn word(&self) -> u64 {
                *self as u64 & u64::MAX >> (u64::BITS - Self::BITS)
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl<T: crate::Float> Real for T {
    #[inline]
    fn word(&self) -> u64 {
        self.to_f64().to_bits()
    }
}

/// # Safety
/// `format` holds a zero, and its conversions are those of `words`.
#[inline]
pub unsafe fn print(format: &'static [u8], words: &[u64]) {
    unsafe extern "C" {
        fn vprintf(format: *const u8, words: *const u64) -> i32;
    }
    // SAFETY: the caller's.
    unsafe { vprintf(format.as_ptr(), words.as_ptr()) };
}

/// `assert!`, under cuda-oxide's name.
#[macro_export]
macro_rules! gpu_assert {
    ($($tokens:tt)*) => { ::core::assert!($($tokens)*) };
}
