//! What a file without `#![no_std]` gets for `std` on the device: `core`, and floats that have their maths.
#![no_std]

pub use core::*;

pub mod prelude {
    macro_rules! editions {
        ($($edition:ident)*) => {$(
            pub mod $edition {
                pub use core::prelude::$edition::*;
                pub use crosswarp::Float as _;
            }
        )*};
    }
    editions!(v1 rust_2015 rust_2018 rust_2021 rust_2024);
}
