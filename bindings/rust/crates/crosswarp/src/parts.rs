//! The spaces in which a thread owns several elements of a [`DisjointSlice`]. Each has one rule, which depends only on
//! the launch and the slice's shape, and which `frontends/rust/coverage.cpp` mirrors.

use crate::DisjointSlice;
use crate::index::{hold_to_one_dimension, hold_to_two_dimensions};
use crate::target::asm;
use crate::thread::{
    blockDim_x, blockIdx_x, blockIdx_y, gridDim_x, index_1d, index_2d_col, index_2d_row, rank_in_block, threadIdx_x,
};
use crate::warp::WARP_SIZE;

/// Thread `t` of a one-dimensional launch owns `N` neighbours, from `t * N`.
pub enum LinearTiles<const N: usize> {}

/// Thread `t` of a one-dimensional launch of `n` owns `t`, `t + n`, `t + 2 * n` and so on. Any grid covers the slice.
pub enum GridStride {}

/// Each thread of a one-dimensional launch owns one row of a matrix.
pub enum ThreadRows {}

/// Each warp of a one-dimensional launch has one row, whose columns are dealt to its lanes in turn.
pub enum WarpRows {}

/// Each block of a one-dimensional launch has one row, whose columns are dealt to its threads in turn.
pub enum BlockRows {}

/// Each thread of a two-dimensional launch owns `ROWS` by `COLUMNS` neighbours, of a matrix with rows of `WIDTH`.
pub enum RowMajorTiles<const ROWS: usize, const COLUMNS: usize, const WIDTH: usize> {}

/// As [`RowMajorTiles`], with rows as long as those of the slice's tensor.
pub enum RuntimeRowMajorTiles<const ROWS: usize, const COLUMNS: usize> {}

/// Each block of a two-dimensional grid has `ROWS` by `COLUMNS` of a matrix. They are dealt as those of a
/// [`SharedTile`](crate::SharedTile) are: `EACH` to a thread, with neighbours to neighbouring threads.
pub enum BlockTiles<const ROWS: usize, const COLUMNS: usize, const EACH: usize = 1> {}

/// A rule that gives a thread several elements, and each element to one thread at most. No other crate can add one.
pub trait PartSpace: PartRule {}

impl<Space: PartRule> PartSpace for Space {}

/// Of a slice. In a space without rows, only `len` means anything.
#[doc(hidden)]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shape {
    pub(crate) len: usize,
    pub(crate) width: usize,
    /// The last row may be short only where the type fixes the width.
    pub(crate) height: usize,
}

impl Shape {
    #[inline(always)]
    pub(crate) fn place(self, (row, column): (usize, usize)) -> Option<(usize, (usize, usize))> {
        (row < self.height && column < self.width).then(|| (row * self.width + column, (row, column)))
    }

    #[inline(always)]
    pub(crate) fn with_width<const WIDTH: usize>(self) -> Self {
        const { assert!(WIDTH != 0 && WIDTH <= u32::MAX as usize, "a row has 1 to 2^32 - 1 elements") };
        Self { width: WIDTH, height: self.len.div_ceil(WIDTH), ..self }
    }

    #[inline(always)]
    fn along_row(self, row: usize, first: u32, step: u32) -> impl Iterator<Item = (usize, (usize, usize))> {
        let end = if row < self.height { self.width } else { 0 };
        steps(first as usize, end, step as usize).map(move |column| (row * self.width + column, (row, column)))
    }
}

/// `step_by` would divide. Nothing wraps, since a slice's length and a launch's threads are below 2^63.
#[inline(always)]
fn steps(mut next: usize, end: usize, step: usize) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let at = next;
        (at < end).then(|| next += step).map(|()| at)
    })
}

#[doc(hidden)]
pub trait PartRule {
    type Position;

    /// The running thread's elements, each once: its offset, which is below `shape.len`, and its position.
    fn places(shape: Shape) -> impl Iterator<Item = (usize, Self::Position)>;
}

/// Refuses sizes at which the arithmetic of a part could wrap, or that its record cannot hold.
pub(crate) const fn side(size: usize) -> usize {
    assert!(size != 0 && size <= 1 << 20, "each size of a chunk or a tile must be 1 to 1048576");
    size
}

unsafe extern "C" {
    /// A marker: a thread may write no more than its first chunk, so the launch must have a thread for each.
    #[link_name = "crosswarp.marker.one_chunk"]
    pub(crate) safe fn writes_one_chunk();
}

impl<const N: usize> PartRule for LinearTiles<N> {
    type Position = usize;

    #[inline(always)]
    fn places(shape: Shape) -> impl Iterator<Item = (usize, usize)> {
        writes_one_chunk();
        let start = index_1d().get() * const { side(N) };
        (start..start + N).take_while(move |&at| at < shape.len).map(|at| (at, at))
    }
}

impl PartRule for GridStride {
    type Position = usize;

    #[inline(always)]
    fn places(shape: Shape) -> impl Iterator<Item = (usize, usize)> {
        steps(index_1d().get(), shape.len, gridDim_x() as usize * blockDim_x() as usize).map(|at| (at, at))
    }
}

macro_rules! matrix_rules {
    ($([$($generics:tt)*] $Space:ty: |$shape:ident| $places:expr;)*) => {$(
        impl<$($generics)*> PartRule for $Space {
            type Position = (usize, usize);

            #[inline(always)]
            fn places($shape: Shape) -> impl Iterator<Item = (usize, (usize, usize))> {
                $places
            }
        }
    )*};
}

matrix_rules! {
    [] ThreadRows: |shape| shape.along_row(index_1d().get(), 0, 1);
    [] WarpRows: |shape| {
        hold_to_one_dimension();
        let (warp, lane) = (threadIdx_x() / WARP_SIZE, threadIdx_x() % WARP_SIZE);
        let row = blockIdx_x() as usize * blockDim_x().div_ceil(WARP_SIZE) as usize + warp as usize;
        // The block's last warp may be short.
        shape.along_row(row, lane, WARP_SIZE.min(blockDim_x() - warp * WARP_SIZE))
    };
    [] BlockRows: |shape| {
        hold_to_one_dimension();
        shape.along_row(blockIdx_x() as usize, threadIdx_x(), blockDim_x())
    };
    [const R: usize, const C: usize] RuntimeRowMajorTiles<R, C>: |shape| {
        let (top, left) = corner::<R, C>();
        (0..R * C).filter_map(move |slot| shape.place((top + slot / C, left + slot % C)))
    };
    [const R: usize, const C: usize, const W: usize] RowMajorTiles<R, C, W>: |shape| {
        RuntimeRowMajorTiles::<R, C>::places(shape.with_width::<W>()).filter(move |place| place.0 < shape.len)
    };
    [const R: usize, const C: usize, const E: usize] BlockTiles<R, C, E>: |shape| {
        hold_to_two_dimensions();
        let (top, left) = (blockIdx_y() as usize * R, blockIdx_x() as usize * C);
        (0..E).filter_map(move |slot| {
            let ((row, column), is_own) = Dealt::<R, C, E>::place(slot);
            let (row, column) = (top + row, left + column);
            let offset = Dealt::<R, C, E>::offset(slot, shape.width, (top, left));
            (is_own & (row < shape.height) & (column < shape.width)).then_some((offset, (row, column)))
        })
    };
}

/// The first row and column of the running thread's tile.
#[inline(always)]
pub(crate) fn corner<const R: usize, const C: usize>() -> (usize, usize) {
    hold_to_two_dimensions();
    (index_2d_row() * const { side(R) }, index_2d_col() * const { side(C) })
}

/// Deals the elements of a block's `R` by `C` tile to its first `THREADS` threads in turn, in row-major order.
pub(crate) struct Dealt<const R: usize, const C: usize, const EACH: usize>;

impl<const R: usize, const C: usize, const EACH: usize> Dealt<R, C, EACH> {
    pub const THREADS: usize = {
        let threads = (side(R) * side(C)).div_ceil(side(EACH));
        assert!(threads <= 1024, "a block has at most 1024 threads: raise the tile's EACH");
        threads
    };

    /// Whether all of a thread's elements are in one column.
    const KEEPS_COLUMN: bool = Self::THREADS.is_multiple_of(C);

    /// The row and column of the running thread's element number `slot`, which is below `EACH`, and whether it has one.
    #[inline(always)]
    pub fn place(slot: usize) -> ((usize, usize), bool) {
        let (rank, skipped, columns) = (rank_in_block(), (slot * Self::THREADS) as u32, C as u32);
        let (row, column) = if Self::KEEPS_COLUMN {
            (rank / columns + skipped / columns, rank % columns)
        } else {
            ((rank + skipped) / columns, (rank + skipped) % columns)
        };
        let is_inside = (R * C).is_multiple_of(EACH) || row < R as u32;
        ((row as usize, column as usize), (rank < Self::THREADS as u32) & is_inside)
    }

    /// That element's offset, modulo 2^64, where the tile begins at `corner` of a matrix with rows of `width`.
    #[inline(always)]
    pub fn offset(slot: usize, width: usize, corner: (usize, usize)) -> usize {
        let (row, column) = Self::place(if Self::KEEPS_COLUMN { 0 } else { slot }).0;
        let offset = corner.0.wrapping_add(row).wrapping_mul(width).wrapping_add(corner.1.wrapping_add(column));
        if !Self::KEEPS_COLUMN || slot == 0 {
            return offset;
        }
        // If LLVM saw that the step is a multiple of the width, it would multiply again for each slot.
        let mut step = 0;
        // SAFETY: it copies a number.
        unsafe { asm!("pure", ["mov.b64 %0, %1;"], "=l" to: &mut usize = &mut step, "l" from: usize = width) };
        offset.wrapping_add(step.wrapping_mul(slot * (Self::THREADS / C)))
    }
}

impl<T, Space: PartSpace> DisjointSlice<'_, T, Space> {
    /// This thread's elements, each with its index, or in a matrix with its `(row, column)`. Those past an edge are left
    /// out. Over a tile, `for_each` is unrolled, and a `for` loop may not be.
    #[inline(always)]
    pub fn iter_mut_indexed(&mut self) -> impl Iterator<Item = (&mut T, Space::Position)> {
        let address = self.address;
        // SAFETY: no other thread has these offsets. This one gets each once while `self` is borrowed.
        Space::places(self.shape).map(move |(offset, position)| (unsafe { &mut *address.add(offset) }, position))
    }
}

impl<T, const N: usize> DisjointSlice<'_, T, LinearTiles<N>> {
    /// This thread's chunk, and the index of its first element. The last chunk may be short.
    #[inline]
    pub fn chunk_mut(&mut self) -> Option<(&mut [T], usize)> {
        writes_one_chunk();
        // SAFETY: the number is this thread's own.
        unsafe { self.chunk(index_1d().get()) }
    }

    /// # Safety
    /// `number`, modulo the launch's threads, is this thread's index. `number * N` does not wrap.
    #[inline]
    pub(crate) unsafe fn chunk(&mut self, number: usize) -> Option<(&mut [T], usize)> {
        let start = number * const { side(N) };
        let len = (start < self.len()).then(|| N.min(self.len() - start))?;
        // SAFETY: it is in bounds, and the caller's.
        Some((unsafe { core::slice::from_raw_parts_mut(self.address.add(start), len) }, start))
    }
}

impl<T> DisjointSlice<'_, T, ThreadRows> {
    /// This thread's row, and its number.
    #[inline]
    pub fn row_mut(&mut self) -> Option<(&mut [T], usize)> {
        let (row, Shape { width, height, .. }) = (index_1d().get(), self.shape);
        // SAFETY: it is in bounds, and no other thread has this row.
        (row < height).then(|| (unsafe { core::slice::from_raw_parts_mut(self.address.add(row * width), width) }, row))
    }
}
