//! The dtypes that only tensors have. They hold values, and do no arithmetic.
#![allow(non_camel_case_types)]

use crate::Element;

macro_rules! stored {
    ($($(#[$attribute:meta])* $name:ident $fields:tt),*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C)]
        pub struct $name $fields;

        // SAFETY: it has the dtype's size and order, and any bits are a value.
        unsafe impl Element for $name {
            const DTYPE: &'static str = stringify!($name);
        }
    )*};
}

stored! {
    /// A complex number: its real part, and then its imaginary part.
    c64(pub f32, pub f32),
    /// The same, of `f64`s.
    c128(pub f64, pub f64),
    /// The bits of a float with 4 bits of exponent and 3 of fraction, and no infinities.
    f8e4m3(pub u8),
    /// The bits of a float with 5 bits of exponent and 2 of fraction.
    f8e5m2(pub u8),
    /// The bits of a power of two, as a scale has them.
    f8e8m0(pub u8),
    /// The bits of two 4-bit floats.
    f4e2m1x2(pub u8)
}
