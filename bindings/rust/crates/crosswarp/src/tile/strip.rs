//! A row or a column of a tensor's tiles, which are copied to shared memory ahead of their use.

use core::cell::Cell;
use core::marker::PhantomData;
use core::ops::{Bound, RangeBounds};
use core::panic::Location;

use super::View;
use super::copy::{self, Signal, is_asynchronous};
use super::exchange::meet;
use super::layout::{LANES, Layout, THREADS, WARPS, thread};
use super::outline::{self, Lineage, is_outline};
use super::staged::{Lease, Panels, Staged, fence_proxy, is_hopper, stages};
use super::view::Source;
use super::window::Matrix;
use crate::parameter::Element;
use crate::stop::stop;
use crate::target::{ask_for_hopper, shared_address};
use crate::warp::{EVERY_LANE, sync_mask};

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
    /// A ring of `stages()` tiles. After them each has two signals: that it is full, and with a map, that it is free.
    ring: Lease,
    matrix: Matrix<T>,
    source: Source,
    is_mapped: bool,
    map: *const u8,
    lineage: Lineage,
    /// The axis that it runs along, and its index along the other.
    axis: usize,
    line: usize,
    /// Its first index along `axis`.
    first: usize,
    /// How many tiles it has, has given, and has started to copy.
    count: u32,
    given: u32,
    copied: Cell<u32>,
    /// Whether the stage of the tile before the last may still wait for its next copy.
    is_due: Cell<bool>,
    borrow: PhantomData<&'a [T]>,
}

/// The stage of the tile with this number, and the parity of the times that it has been used before.
#[inline(always)]
fn turn_of(number: u32) -> (u32, u32) {
    (number % stages().max(1), number / stages().max(1) % 2)
}

impl<T: Element, const R: usize, const C: usize> Strip<'_, T, R, C> {
    const STAGE: usize = Panels::<T, R, C>::BYTES.next_multiple_of(Lease::ALIGNMENT);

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
        if first > end || end > count {
            stop("this range of tiles is no part of its tensor", Location::caller());
        }
        let Ok(count) = u32::try_from(end - first) else {
            stop("a strip has fewer than 2^32 tiles", Location::caller())
        };
        outline::require_same(first);
        outline::require_same(end);
        outline::require_same(matrix.address.addr());
        let along = outline::load(0, view.source.tensor, axis, sizes[axis], outline::STRIP, false);
        let lineage = Lineage([along, view.require_tile(1 - axis, sizes[1 - axis], line)]);
        let (is_mapped, map) = copy::map_of::<T, R, C>(&matrix, &view.source);
        let strip = Self {
            ring: Lease::new(if is_asynchronous() { Lease::ALIGNMENT } else { 0 }, Self::STAGE),
            matrix,
            source: view.source,
            is_mapped,
            map,
            lineage: if axis == 0 { lineage } else { lineage.transposed() },
            axis,
            line,
            first,
            count,
            given: 0,
            copied: Cell::new(0),
            is_due: Cell::new(false),
            borrow: PhantomData,
        };
        if is_outline() {
            return strip;
        }
        if is_asynchronous() {
            if thread() < stages() as usize {
                // SAFETY: the memory is this strip's, and each thread takes one stage.
                unsafe {
                    strip.full(thread() as u32).init(if is_mapped { 1 } else { THREADS as u32 });
                    strip.free(thread() as u32).init(WARPS as u32);
                }
                fence_proxy();
            }
            meet();
        }
        while strip.copied.get() < count.min(stages()) {
            strip.copy_next(false);
        }
        strip
    }

    #[inline(always)]
    fn stage(&self, stage: u32) -> *mut u8 {
        self.ring.0.wrapping_add(stage as usize * Self::STAGE)
    }

    #[inline(always)]
    fn full(&self, stage: u32) -> Signal {
        Signal(shared_address(self.ring.0.cast()) + stages() * Self::STAGE as u32 + stage * 16)
    }

    #[inline(always)]
    fn free(&self, stage: u32) -> Signal {
        Signal(self.full(stage).0 + 8)
    }

    /// Starts a copy. If its stage `was_used`, this thread has finished with that, but the others may not have.
    #[inline(always)]
    fn copy_next(&self, was_used: bool) {
        let number = self.copied.replace(self.copied.get() + 1);
        let ((stage, parity), along) = (turn_of(number), self.first + number as usize);
        let index = if self.axis == 0 { [along, self.line] } else { [self.line, along] };
        if !self.is_mapped {
            if was_used {
                meet();
            }
            // SAFETY: nothing writes a view, and nothing reads the stage until it is full.
            return unsafe {
                copy::by_threads::<T, R, C>(self.matrix.tile::<R, C>(index), self.stage(stage), self.full(stage))
            };
        }
        // Only one warp waits for the others, so that one warpgroup can multiply while the other does not.
        if thread() / LANES == self.axis && copy::is_elected() {
            // SAFETY: the signals are valid, and the copy starts once all warps have freed the stage.
            unsafe {
                if was_used {
                    self.free(stage).wait(parity ^ 1);
                }
                copy::by_map::<T, R, C>(self.map, &self.source, index, self.stage(stage), self.full(stage));
            }
        }
        sync_mask(EVERY_LANE);
    }

    /// Starts the copy that is due, if one is. That takes some time, which the user of a tile may be able to hide.
    #[inline(always)]
    pub(super) fn refill(&self) {
        if self.is_due.replace(false) && self.given > 1 && self.copied.get() < self.count {
            self.copy_next(true);
        }
    }

    /// Waits for the copy of the tile with this number.
    #[inline(always)]
    fn finish_copy(&self, number: u32) {
        let (stage, parity) = turn_of(number);
        if is_asynchronous() {
            // SAFETY: the signal is valid. Its next phase cannot end until this thread has freed the stage.
            unsafe { self.full(stage).wait(parity) };
            if !self.is_mapped {
                fence_proxy();
            }
        } else {
            meet();
        }
    }

    /// The next tile, until there are no more. What lies outside the tensor is zero.
    #[inline(always)]
    #[allow(clippy::should_implement_trait)]
    pub fn next(&mut self) -> Option<Staged<'_, T, R, C>> {
        outline::require_same(self.ring.0.addr());
        if !is_outline() {
            self.refill();
        }
        if self.given == self.count {
            return None;
        }
        self.given += 1;
        if !is_outline() {
            self.advance();
        }
        // SAFETY: the stage is full, and only the next call lets it be written.
        Some(unsafe { Staged::new(self.stage(turn_of(self.given - 1).0), self.lineage, Some(self)) })
    }

    /// Frees the last tile's stage, and waits for the tile that is now given.
    #[inline(always)]
    fn advance(&mut self) {
        if self.is_mapped && self.given > 1 {
            sync_mask(EVERY_LANE);
            if thread() % LANES == 0 {
                // SAFETY: the signal is valid, and this warp has finished with the tile.
                unsafe { self.free(turn_of(self.given - 2).0).arrive() };
            }
        }
        self.is_due.set(true);
        if !is_hopper() || stages() == 1 {
            self.refill();
        }
        self.finish_copy(self.given - 1);
    }
}

impl<T: Element, const R: usize, const C: usize> Drop for Strip<'_, T, R, C> {
    #[inline(always)]
    fn drop(&mut self) {
        if is_outline() || !is_asynchronous() {
            return;
        }
        for number in self.given..self.copied.get() {
            self.finish_copy(number);
        }
        meet();
        if thread() < stages() as usize {
            // SAFETY: no copy is under way, and no thread waits.
            unsafe {
                self.full(thread() as u32).invalidate();
                self.free(thread() as u32).invalidate();
            }
        }
    }
}
