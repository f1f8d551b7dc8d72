//! cuda-oxide's indices of 32 bits. A slice computes its own offsets in 64, so none of these limits a tensor's size.

use core::marker::PhantomData;

use crate::index::hold_to_two_dimensions;
use crate::thread::{index_1d, index_2d_col, index_2d_row};

unsafe extern "C" {
    /// A marker: the launch may have at most 2^32 threads along x. CUDA's own limits do for y.
    #[link_name = "crosswarp.marker.u32_coordinates"]
    safe fn hold_to_32_bits();
}

/// What `#[kernel(launch_context = name)]` binds. It proves nothing: the build holds the launch to what the code uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct LaunchContextRef<'kernel>(PhantomData<&'kernel ()>);

/// As a [`ThreadIndex`](crate::ThreadIndex) of a one-dimensional launch.
#[derive(Debug)]
pub struct ThreadIndex32<'kernel>(u32, PhantomData<&'kernel *const ()>);

impl ThreadIndex32<'_> {
    /// The number itself.
    #[inline]
    pub fn get(&self) -> u32 {
        self.0
    }
}

/// The thread's place in a two-dimensional launch.
#[derive(Debug)]
pub struct ThreadCoord2D32<'kernel>(u32, u32, PhantomData<&'kernel *const ()>);

impl ThreadCoord2D32<'_> {
    /// Along y.
    #[inline]
    pub fn row(&self) -> u32 {
        self.0
    }

    /// Along x.
    #[inline]
    pub fn col(&self) -> u32 {
        self.1
    }
}

/// [`index_1d`], in 32 bits.
#[inline]
pub fn index_1d_u32(_: LaunchContextRef<'_>) -> ThreadIndex32<'_> {
    hold_to_32_bits();
    ThreadIndex32(index_1d().get() as u32, PhantomData)
}

/// [`index_2d_row`] and [`index_2d_col`], in 32 bits.
#[inline]
pub fn coord_2d_u32(_: LaunchContextRef<'_>) -> ThreadCoord2D32<'_> {
    hold_to_32_bits();
    hold_to_two_dimensions();
    ThreadCoord2D32(index_2d_row() as u32, index_2d_col() as u32, PhantomData)
}
