//! The values that `ptx_asm!` can put in each kind of register.

use crate::{bf16, f16};

/// A value that is held in a register of the type `R`, bit for bit.
#[diagnostic::on_unimplemented(message = "`{Self}` does not fit a register that holds `{R}`")]
#[allow(missing_docs)]
pub trait Register<R> {
    fn to_register(self) -> R;
    fn from_register(register: R) -> Self;
}

macro_rules! registers {
    ($($type:ty: $R:ty $([$generic:ident])? = |$value:ident| $to:expr, $from:expr;)*) => {$(
        impl$(<$generic>)? Register<$R> for $type {
            #[inline(always)]
            fn to_register(self) -> $R {
                let $value = self;
                $to
            }

            #[inline(always)]
            fn from_register($value: $R) -> Self {
                $from
            }
        }
    )*};
}

registers! {
    u16: u16 = |x| x, x;
    i16: u16 = |x| x as _, x as _;
    f16: u16 = |x| x.to_bits(), f16::from_bits(x);
    bf16: u16 = |x| x.to_bits(), bf16::from_bits(x);
    u32: u32 = |x| x, x;
    i32: u32 = |x| x as _, x as _;
    u64: u64 = |x| x, x;
    i64: u64 = |x| x as _, x as _;
    usize: u64 = |x| x as _, x as _;
    isize: u64 = |x| x as _, x as _;
    *const T: u64 [T] = |x| x as _, x as _;
    *mut T: u64 [T] = |x| x as _, x as _;
    f32: f32 = |x| x, x;
    f64: f64 = |x| x, x;
}
