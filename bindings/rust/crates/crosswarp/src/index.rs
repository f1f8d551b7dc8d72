//! Indices that no two threads share, and the spaces that they count in.

use core::fmt;
use core::marker::PhantomData;

use crate::DisjointSlice;
use crate::thread::{blockDim_x, blockDim_y, blockIdx_x, blockIdx_y, threadIdx_x, threadIdx_y};
use crate::warp::WARP_SIZE;

/// One element for each thread of a one-dimensional launch.
pub enum Index1D {}

/// Rows of `WIDTH` elements, one for each thread of a two-dimensional launch.
pub enum Index2D<const WIDTH: usize> {}

/// As [`Index2D`], with rows as long as those of the slice's tensor.
pub enum Runtime2DIndex {}

/// One element for each warp of a one-dimensional launch, which its first lane holds.
pub enum WarpIndex {}

/// One element for each block of a one-dimensional launch, which its first thread holds.
pub enum BlockIndex {}

/// A rule that gives each element of a [`DisjointSlice`] to one thread at most. No other crate can add one.
pub trait IndexSpace: Rule {}

impl<Space: Rule> IndexSpace for Space {}

#[doc(hidden)]
pub trait Rule {
    /// The running thread's element, in a slice with rows of `width`.
    fn position(width: usize) -> Option<usize>;
}

// Markers for the build: a kernel that can reach one may be launched only with that many dimensions.
unsafe extern "C" {
    #[link_name = "crosswarp.marker.one_dimensional"]
    pub(crate) safe fn hold_to_one_dimension();
    #[link_name = "crosswarp.marker.two_dimensional"]
    pub(crate) safe fn hold_to_two_dimensions();
}

impl Rule for Index1D {
    #[inline]
    fn position(_: usize) -> Option<usize> {
        Some(index_1d().get())
    }
}

impl<const WIDTH: usize> Rule for Index2D<WIDTH> {
    #[inline]
    fn position(_: usize) -> Option<usize> {
        Runtime2DIndex::position(WIDTH)
    }
}

impl Rule for Runtime2DIndex {
    #[inline]
    fn position(width: usize) -> Option<usize> {
        hold_to_two_dimensions();
        let column = index_2d_col();
        // If this wrapped, two threads could get the same position.
        if column < width { index_2d_row().checked_mul(width)?.checked_add(column) } else { None }
    }
}

impl Rule for WarpIndex {
    #[inline]
    fn position(_: usize) -> Option<usize> {
        hold_to_one_dimension();
        let first = blockIdx_x() as usize * blockDim_x().div_ceil(WARP_SIZE) as usize;
        threadIdx_x().is_multiple_of(WARP_SIZE).then_some(first + (threadIdx_x() / WARP_SIZE) as usize)
    }
}

impl Rule for BlockIndex {
    #[inline]
    fn position(_: usize) -> Option<usize> {
        hold_to_one_dimension();
        (threadIdx_x() == 0).then_some(blockIdx_x() as usize)
    }
}

/// A number that no other thread of the launch has in `Space`. It cannot be forged, copied or sent.
pub struct ThreadIndex<'kernel, Space = Index1D> {
    value: usize,
    neither_send_nor_sync: PhantomData<&'kernel *const ()>,
    space: PhantomData<fn() -> Space>,
}

impl<Space> ThreadIndex<'_, Space> {
    #[inline]
    pub(crate) fn new(value: usize) -> Self {
        Self { value, neither_send_nor_sync: PhantomData, space: PhantomData }
    }

    /// The number itself, which proves nothing.
    #[inline]
    pub fn get(&self) -> usize {
        self.value
    }

    /// Whether the number is below `len`.
    #[inline]
    pub fn in_bounds(&self, len: usize) -> bool {
        self.value < len
    }
}

impl<Space> fmt::Debug for ThreadIndex<'_, Space> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.value.fmt(formatter)
    }
}

/// `blockIdx.x * blockDim.x + threadIdx.x`, in 64 bits.
#[inline]
pub fn index_1d<'kernel>() -> ThreadIndex<'kernel> {
    hold_to_one_dimension();
    ThreadIndex::new(index_2d_col())
}

/// `row * WIDTH + column`, unless the column is past the end of the row.
#[inline]
pub fn index_2d<'kernel, const WIDTH: usize>() -> Option<ThreadIndex<'kernel, Index2D<WIDTH>>> {
    Index2D::<WIDTH>::position(WIDTH).map(ThreadIndex::new)
}

/// As [`index_2d`], with the width of `slice`. Any other slice that it is used on applies its own width.
#[inline]
pub fn index_2d_runtime<'kernel, T>(
    slice: &DisjointSlice<T, Runtime2DIndex>,
) -> Option<ThreadIndex<'kernel, Runtime2DIndex>> {
    Runtime2DIndex::position(slice.row_width()).map(ThreadIndex::new)
}

/// The warp's number in the launch, for its first lane alone.
#[inline]
pub fn warp_index<'kernel>() -> Option<ThreadIndex<'kernel, WarpIndex>> {
    WarpIndex::position(0).map(ThreadIndex::new)
}

/// `blockIdx.x`, for the block's first thread alone.
#[inline]
pub fn block_index<'kernel>() -> Option<ThreadIndex<'kernel, BlockIndex>> {
    BlockIndex::position(0).map(ThreadIndex::new)
}

/// `blockIdx.y * blockDim.y + threadIdx.y`, in 64 bits.
#[inline]
pub fn index_2d_row() -> usize {
    blockIdx_y() as usize * blockDim_y() as usize + threadIdx_y() as usize
}

/// `blockIdx.x * blockDim.x + threadIdx.x`, in 64 bits.
#[inline]
pub fn index_2d_col() -> usize {
    blockIdx_x() as usize * blockDim_x() as usize + threadIdx_x() as usize
}
