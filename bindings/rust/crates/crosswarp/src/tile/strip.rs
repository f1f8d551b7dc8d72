//! A row or a column of a tensor's tiles, which are copied to shared memory ahead of their use.

use core::marker::PhantomData;
use core::ops::{Bound, RangeBounds};
use core::panic::Location;

use super::View;
use super::layout::Layout;
use super::outline::{self, Lineage, Reach, is_outline};
use super::ring::{Course, Ring};
use super::staged::{Lease, Staged};
use crate::parameter::Element;
use crate::stop::stop;
use crate::target::ask_for_hopper;

impl<'a, T: Element> View<'a, T> {
    /// The tiles `[row, j]` for each `j` in `columns`, from left to right. What lies outside the tensor is zero.
    ///
    /// # Panics
    /// If the tensor has no such tiles.
    #[inline(always)]
    #[track_caller]
    pub fn across<const R: usize, const C: usize>(
        &self,
        row: usize,
        columns: impl RangeBounds<usize>,
    ) -> Strip<'a, T, R, C> {
        const { Layout::<R, C>::check() };
        Strip::new(self, 1, row, columns)
    }

    /// The tiles `[i, column]` for each `i` in `rows`, from the top down. What lies outside the tensor is zero.
    ///
    /// # Panics
    /// If the tensor has no such tiles.
    #[inline(always)]
    #[track_caller]
    pub fn down<const R: usize, const C: usize>(
        &self,
        rows: impl RangeBounds<usize>,
        column: usize,
    ) -> Strip<'a, T, R, C> {
        const { Layout::<R, C>::check() };
        Strip::new(self, 0, column, rows)
    }
}

/// Tiles of `R` by `C` values that follow each other in a [`View`]. While one is in use, the next few are on their way
/// to shared memory.
///
/// It is no `Iterator`, since each tile's memory is reused once the next has been asked for.
pub struct Strip<'a, T: Element, const R: usize, const C: usize> {
    ring: Ring<T>,
    lease: Lease,
    lineage: Lineage,
    borrow: PhantomData<&'a [T]>,
}

impl<T: Element, const R: usize, const C: usize> Strip<'_, T, R, C> {
    #[inline(always)]
    #[track_caller]
    fn new(view: &View<T>, axis: usize, line: usize, range: impl RangeBounds<usize>) -> Self {
        const { assert!(C * size_of::<T>() >= 16, "the rows of a strip's tiles must have 16 bytes or more") };
        ask_for_hopper();
        let (matrix, sizes) = (view.matrix(), [R, C]);
        let count = matrix.shape[axis].div_ceil(sizes[axis]);
        let first = match range.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => count,
        };
        if first < end && end > count {
            stop("this range of tiles is no part of its tensor", Location::caller());
        }
        let count = end.saturating_sub(first);
        if count > i32::MAX as usize {
            stop("a strip has fewer than 2^31 tiles", Location::caller());
        }
        outline::require_same(first);
        outline::require_same(end);
        outline::require_same(matrix.address.addr());
        let along = outline::load(0, view.source.tensor, axis, sizes[axis], outline::STRIP, Reach::Inside);
        let lineage = Lineage([along, view.require_tile(1 - axis, sizes[1 - axis], line)]);
        let (ring, lease) =
            Ring::new::<R, C>(Course { matrix, source: view.source, axis, line, first, count: count as u32 });
        if !is_outline() {
            ring.start::<R, C>();
        }
        Self { ring, lease, lineage: if axis == 0 { lineage } else { lineage.transposed() }, borrow: PhantomData }
    }

    /// The next tile, until there are no more. What lies outside the tensor is zero.
    #[inline(always)]
    #[allow(clippy::should_implement_trait)]
    pub fn next(&mut self) -> Option<Staged<'_, T, R, C>> {
        outline::require_same(self.lease.0.addr());
        if self.ring.given == self.ring.course.count {
            return None;
        }
        self.ring.given += 1;
        if !is_outline() {
            self.ring.advance::<R, C>();
        }
        // SAFETY: the stage is full, and only the next call lets it be written.
        Some(unsafe { Staged::new(self.ring.stage::<R, C>(self.ring.given - 1), self.lineage, Some(self.ring)) })
    }
}

impl<T: Element, const R: usize, const C: usize> Drop for Strip<'_, T, R, C> {
    #[inline(always)]
    fn drop(&mut self) {
        if !is_outline() {
            self.ring.stop::<R, C>();
        }
    }
}
