//! The views that a thread takes of its own tile of a matrix.

use core::marker::PhantomData;

use super::{InBoundsMut32, LocalIndex32, writes_whole_parts};
use crate::parts::{Shape, corner};
use crate::thread::ThreadCoord2D32;
use crate::{DisjointSlice, RowMajorTiles, RuntimeRowMajorTiles};

/// A whole tile of `ROWS` by `COLUMNS`, to write.
pub struct RuntimeTileMut32<'a, T, const ROWS: usize, const COLUMNS: usize, const WIDTH: usize = 0> {
    first: *mut T,
    width: usize,
    borrow: PhantomData<&'a mut [T]>,
}

/// The same, in a matrix whose type fixes its width.
pub type StaticTileMut32<'a, T, const ROWS: usize, const COLUMNS: usize, const WIDTH: usize> =
    RuntimeTileMut32<'a, T, ROWS, COLUMNS, WIDTH>;

impl<T, const R: usize, const C: usize, const W: usize> RuntimeTileMut32<'_, T, R, C, W> {
    /// The running thread's, of a slice that the caller borrows.
    #[inline]
    fn within(address: *mut T, shape: Shape) -> Option<Self> {
        writes_whole_parts();
        let (top, left) = corner::<R, C>();
        shape.place((top + R - 1, left + C - 1)).filter(|last| last.0 < shape.len)?;
        // SAFETY: it is no later than the last element.
        Some(Self { first: unsafe { address.add(top * shape.width + left) }, width: shape.width, borrow: PhantomData })
    }

    /// One element, with no further check.
    #[inline]
    pub fn at(&mut self, row: LocalIndex32<R>, column: LocalIndex32<C>) -> InBoundsMut32<'_, T> {
        // SAFETY: the whole tile is in bounds, and is this thread's.
        InBoundsMut32(unsafe { &mut *self.first.add(row.get() as usize * self.width + column.get() as usize) })
    }

    /// The element at `ROW` and `COLUMN`.
    #[inline]
    pub fn at_const<const ROW: u32, const COLUMN: u32>(&mut self) -> InBoundsMut32<'_, T> {
        self.at(LocalIndex32::constant::<ROW>(), LocalIndex32::constant::<COLUMN>())
    }

    /// `ROWS`.
    #[inline]
    pub const fn rows(&self) -> u32 {
        R as u32
    }

    /// `COLUMNS`.
    #[inline]
    pub const fn cols(&self) -> u32 {
        C as u32
    }

    /// The matrix's width. It panics if that needs more than 32 bits.
    #[inline]
    #[track_caller]
    pub fn stride(&self) -> u32 {
        assert!(self.width <= u32::MAX as usize, "the matrix has 2^32 columns or more");
        self.width as u32
    }
}

impl<T, const R: usize, const C: usize, const W: usize> DisjointSlice<'_, T, RowMajorTiles<R, C, W>> {
    /// This thread's tile, if it is whole.
    #[inline]
    pub fn tile_2d32(&mut self, _: ThreadCoord2D32) -> Option<StaticTileMut32<'_, T, R, C, W>> {
        StaticTileMut32::within(self.address, self.shape.with_width::<W>())
    }
}

impl<T, const R: usize, const C: usize> DisjointSlice<'_, T, RuntimeRowMajorTiles<R, C>> {
    /// This thread's tile, if it is whole.
    #[inline]
    pub fn tile_2d32_rt(&mut self, _: ThreadCoord2D32) -> Option<RuntimeTileMut32<'_, T, R, C>> {
        RuntimeTileMut32::within(self.address, self.shape)
    }
}
