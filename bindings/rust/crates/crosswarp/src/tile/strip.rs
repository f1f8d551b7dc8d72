//! A row or a column of a tensor's tiles, which are copied to shared memory ahead of their use.

use core::marker::PhantomData;
use core::ops::{Bound, RangeBounds};
use core::panic::Location;

use super::View;
use super::copy::{self, Signal, is_asynchronous};
use super::exchange::meet;
use super::layout::{LANES, THREADS, WARPS, thread};
use super::outline::{self, Lineage, is_outline};
use super::staged::{Lease, Panels, Staged, fence_proxy, stages};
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
    map: *const u8,
    lineage: Lineage,
    /// The axis that it runs along, and its index along the other.
    axis: usize,
    line: usize,
    /// Indices along `axis`: of the next tile to give, of the next to copy, and past the last.
    given: usize,
    copied: usize,
    end: usize,
    /// The turns of the next tile to give and of the next to copy.
    reading: Turn,
    writing: Turn,
    is_lent: bool,
    borrow: PhantomData<&'a [T]>,
}

/// A stage of the ring, and the parity of the times that it has been used before.
#[derive(Clone, Copy, Default)]
struct Turn {
    stage: u32,
    parity: u32,
}

impl Turn {
    #[inline(always)]
    fn advance(&mut self) -> Self {
        let is_last = self.stage + 1 == stages();
        let next = Self { stage: if is_last { 0 } else { self.stage + 1 }, parity: self.parity ^ u32::from(is_last) };
        core::mem::replace(self, next)
    }
}

impl<T: Element, const R: usize, const C: usize> Strip<'_, T, R, C> {
    const STAGE: usize = {
        assert!(C * size_of::<T>() >= 16, "the rows of a strip's tiles must have 16 bytes or more");
        Panels::<T, R, C>::BYTES.next_multiple_of(Lease::ALIGNMENT)
    };

    #[inline(always)]
    #[track_caller]
    fn new(view: &View<T>, axis: usize, line: usize, range: impl RangeBounds<usize>) -> Self {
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
        let along = outline::load(0, view.source.tensor, axis, sizes[axis], outline::STRIP, false);
        let lineage = Lineage([along, view.require_tile(1 - axis, sizes[1 - axis], line)]);
        let mut strip = Self {
            ring: Lease::new(if is_asynchronous() { Lease::ALIGNMENT } else { 0 }, Self::STAGE),
            matrix,
            source: view.source,
            map: copy::map_of::<T, R, C>(&matrix, &view.source),
            lineage: if axis == 0 { lineage } else { lineage.transposed() },
            axis,
            line,
            given: first,
            copied: first,
            end,
            reading: Turn::default(),
            writing: Turn::default(),
            is_lent: false,
            borrow: PhantomData,
        };
        if is_outline() {
            return strip;
        }
        if is_asynchronous() {
            if thread() < stages() as usize {
                // SAFETY: the memory is this strip's, and each thread takes one stage.
                unsafe {
                    strip.full(thread() as u32).init(if strip.map.is_null() { THREADS as u32 } else { 1 });
                    strip.free(thread() as u32).init(WARPS as u32);
                }
                fence_proxy();
            }
            meet();
        }
        while strip.copied < end && strip.copied - first < stages() as usize {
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
        Signal(shared_address(self.stage(stages()).cast()) + stage * 16)
    }

    #[inline(always)]
    fn free(&self, stage: u32) -> Signal {
        Signal(self.full(stage).0 + 8)
    }

    /// Starts a copy. If its stage `was_used`, each thread has finished with that, but the others may not have.
    #[inline(always)]
    fn copy_next(&mut self, was_used: bool) {
        let Turn { stage, parity } = self.writing.advance();
        let index = if self.axis == 0 { [self.copied, self.line] } else { [self.line, self.copied] };
        self.copied += 1;
        if self.map.is_null() {
            if was_used {
                meet();
            }
            // SAFETY: nothing writes a view, and nothing reads the stage until it is full.
            return unsafe {
                copy::by_threads::<T, R, C>(self.matrix.tile::<R, C>(index), self.stage(stage), self.full(stage))
            };
        }
        // Only the first warp waits for the others, so that one warpgroup can multiply while the other does not.
        sync_mask(EVERY_LANE);
        // SAFETY: the signals are valid, and the copy starts once all warps have freed the stage.
        unsafe {
            if was_used && thread() % LANES == 0 {
                self.free(stage).arrive();
            }
            if thread() == 0 {
                if was_used {
                    self.free(stage).wait(parity ^ 1);
                }
                copy::by_map::<T, R, C>(self.map, &self.source, index, self.stage(stage), self.full(stage));
            }
        }
        sync_mask(EVERY_LANE);
    }

    /// Waits for the oldest copy, and gives its stage.
    #[inline(always)]
    fn finish_copy(&mut self) -> *mut u8 {
        let Turn { stage, parity } = self.reading.advance();
        self.given += 1;
        if is_outline() {
        } else if is_asynchronous() {
            // SAFETY: the signal is valid. Its next phase cannot end until this thread has freed the stage.
            unsafe { self.full(stage).wait(parity) };
            if self.map.is_null() {
                fence_proxy();
            }
        } else {
            meet();
        }
        self.stage(stage)
    }

    /// The next tile, until there are no more. What lies outside the tensor is zero.
    #[inline(always)]
    #[allow(clippy::should_implement_trait)]
    pub fn next(&mut self) -> Option<Staged<'_, T, R, C>> {
        outline::require_uniform();
        if self.given == self.end {
            return None;
        }
        if core::mem::replace(&mut self.is_lent, true) && self.copied < self.end && !is_outline() {
            self.copy_next(true);
        }
        // SAFETY: the stage is full, and only the next call lets it be written.
        Some(unsafe { Staged::new(self.finish_copy(), self.lineage) })
    }
}

impl<T: Element, const R: usize, const C: usize> Drop for Strip<'_, T, R, C> {
    #[inline(always)]
    fn drop(&mut self) {
        if is_outline() || !is_asynchronous() {
            return;
        }
        while self.given < self.copied {
            self.finish_copy();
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
