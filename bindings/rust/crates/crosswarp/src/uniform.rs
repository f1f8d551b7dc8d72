//! Numbers that every thread of a launch was given alike. They are cuda-oxide's, and nothing here relies on them.

use crate::thread;

/// A scalar parameter, for which a contract or a host passes a plain `T`, or what is computed from such parameters.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Uniform<T>(pub(crate) T);

impl<T: Copy> Uniform<T> {
    /// # Safety
    /// Every thread of the launch has this `value`.
    #[inline]
    pub const unsafe fn new_unchecked(value: T) -> Self {
        Self(value)
    }

    /// The number.
    #[inline]
    pub const fn get(&self) -> T {
        self.0
    }
}

macro_rules! operations {
    ($($name:ident),*; $($with_constant:ident = $plain:ident),*) => {
        impl Uniform<u32> {
            $(
                #[doc = concat!("[`u32::", stringify!($name), "`].")]
                #[inline]
                pub fn $name(self, other: Self) -> Self {
                    Self(self.0.$name(other.0))
                }
            )*
            $(
                #[doc = concat!("[`u32::", stringify!($plain), "`], with `C`.")]
                #[inline]
                pub const fn $with_constant<const C: u32>(self) -> Self {
                    Self(self.0.$plain(C))
                }
            )*
        }
    };
}

operations! {
    wrapping_add, wrapping_sub, wrapping_mul, saturating_add, saturating_sub, min, max;
    wrapping_add_const = wrapping_add, wrapping_mul_const = wrapping_mul
}

macro_rules! sizes {
    ($($name:ident = $read:ident),*) => {$(
        #[doc = concat!("[`thread::", stringify!($read), "`].")]
        #[inline]
        pub fn $name() -> Uniform<u32> {
            Uniform(thread::$read())
        }
    )*};
}

sizes!(block_dim_x = blockDim_x, block_dim_y = blockDim_y, block_dim_z = blockDim_z);
sizes!(grid_dim_x = gridDim_x, grid_dim_y = gridDim_y, grid_dim_z = gridDim_z);
