//! The pipeline behind a strip: a ring of stages in shared memory, and the copies that fill them.
//!
//! Tile `n` goes to stage `n % stages()`. The first copies start at once. When tile `n` is asked for, the stage of tile
//! `n - 1` is free, and its next copy is due. Starting that takes some time, so on Hopper it is left to whoever uses
//! tile `n`: a product does it while the tensor cores are busy.

use super::copy::{self, Signal, is_asynchronous};
use super::exchange::meet;
use super::layout::{LANES, THREADS, WARPS, thread};
use super::staged::{Lease, Panels, fence_proxy, is_hopper, stages};
use super::view::Source;
use super::window::Matrix;
use crate::parameter::Element;
use crate::target::shared_address;
use crate::warp::{EVERY_LANE, sync_mask};

/// Which tiles a strip has.
#[derive(Clone, Copy)]
pub struct Course<T> {
    pub matrix: Matrix<T>,
    pub source: Source,
    /// The axis that it runs along, and its index along the other.
    pub axis: usize,
    pub line: usize,
    /// Its first index along `axis`.
    pub first: usize,
    pub count: u32,
}

/// A tile holds a copy of this. A pointer to its strip would keep that out of registers.
///
/// Its methods take the tiles' shape, which must always be the same.
#[derive(Clone, Copy)]
pub struct Ring<T> {
    /// The stages. After them each has two signals: that it is full, and with a map, that it is free.
    address: *mut u8,
    pub course: Course<T>,
    /// Not a `bool`, whose spare values an `Option` would take for its own tag, and so hide that from LLVM.
    is_mapped: u8,
    map: *const u8,
    /// How many tiles have been asked for.
    pub given: u32,
    /// The thread's own, which all copies of the ring share.
    is_due: *mut bool,
}

/// The stage of the tile with this number, and the parity of the times that it has been used before.
#[inline]
fn turn_of(number: u32) -> (u32, u32) {
    (number % stages().max(1), number / stages().max(1) % 2)
}

const fn stage_bytes<T, const R: usize, const C: usize>() -> usize {
    Panels::<T, R, C>::BYTES.next_multiple_of(Lease::ALIGNMENT)
}

impl<T: Element> Ring<T> {
    /// It lasts as long as the lease. No copy starts yet.
    #[inline]
    pub fn new<const R: usize, const C: usize>(course: Course<T>) -> (Self, Lease) {
        unsafe extern "C" {
            // `frontends/llvm/tile_resources.h` is the other side.
            #[link_name = "crosswarp.tile.flag"]
            safe fn flag() -> *mut bool;
        }
        let signals = if is_asynchronous() { Lease::ALIGNMENT } else { 0 };
        let lease = Lease::new(signals, const { stage_bytes::<T, R, C>() });
        let (is_mapped, map) = copy::map_of::<T, R, C>(&course.matrix, &course.source);
        (Self { address: lease.0, course, is_mapped: is_mapped.into(), map, given: 0, is_due: flag() }, lease)
    }

    /// Where the tile with this number is.
    #[inline]
    pub fn stage<const R: usize, const C: usize>(&self, number: u32) -> *mut u8 {
        self.address.wrapping_add(turn_of(number).0 as usize * const { stage_bytes::<T, R, C>() })
    }

    /// That the stage is full, and that it is free.
    #[inline]
    fn signals<const R: usize, const C: usize>(&self, stage: u32) -> [Signal; 2] {
        let full =
            shared_address(self.address.cast()) + stages() * const { stage_bytes::<T, R, C>() as u32 } + stage * 16;
        [Signal(full), Signal(full + 8)]
    }

    #[inline]
    fn replace_due(&self, is_due: bool) -> bool {
        // SAFETY: it is a variable of the kernel's, and `start` is the first to use it.
        unsafe { self.is_due.replace(is_due) }
    }

    #[inline]
    pub fn start<const R: usize, const C: usize>(&self) {
        // SAFETY: it is a variable of the kernel's.
        unsafe { self.is_due.write(false) };
        if is_asynchronous() {
            if thread() < stages() as usize {
                let [full, free] = self.signals::<R, C>(thread() as u32);
                // SAFETY: the memory is this ring's, and each thread takes one stage.
                unsafe {
                    full.init(if self.is_mapped != 0 { 1 } else { THREADS as u32 });
                    free.init(WARPS as u32);
                }
                fence_proxy();
            }
            meet();
        }
        for number in 0..self.course.count.min(stages()) {
            self.start_copy::<R, C>(number, false);
        }
    }

    /// If the stage `was_used`, this thread has finished with it, but the others may not have.
    #[inline]
    fn start_copy<const R: usize, const C: usize>(&self, number: u32, was_used: bool) {
        let Course { matrix, source, axis, line, first, .. } = self.course;
        let index = if axis == 0 { [first + number as usize, line] } else { [line, first + number as usize] };
        let (stage, parity) = turn_of(number);
        let (to, [full, free]) = (self.stage::<R, C>(number), self.signals::<R, C>(stage));
        if self.is_mapped == 0 {
            if was_used {
                meet();
            }
            // SAFETY: nothing writes a view, and nothing reads the stage until it is full.
            return unsafe { copy::by_threads::<T, R, C>(matrix.tile::<R, C>(index), to, full) };
        }
        // Only one warp waits for the others, so that one warpgroup can multiply while the other does not.
        if thread() / LANES == axis && copy::is_elected() {
            // SAFETY: the signals are valid, and the copy starts once all warps have freed the stage.
            unsafe {
                if was_used {
                    free.wait(parity ^ 1);
                }
                copy::by_map::<T, R, C>(self.map, &source, index, to, full);
            }
        }
        sync_mask(EVERY_LANE);
    }

    /// Starts the copy that is due, if one is.
    #[inline]
    pub fn refill<const R: usize, const C: usize>(&self) {
        if self.replace_due(false) && self.given > 1 && self.given - 2 + stages() < self.course.count {
            self.start_copy::<R, C>(self.given - 2 + stages(), true);
        }
    }

    #[inline]
    fn finish_copy<const R: usize, const C: usize>(&self, number: u32) {
        if !is_asynchronous() {
            return meet();
        }
        let (stage, parity) = turn_of(number);
        // SAFETY: the signal is valid. Its next phase cannot end until this thread has freed the stage.
        unsafe { self.signals::<R, C>(stage)[0].wait(parity) };
        if self.is_mapped == 0 {
            fence_proxy();
        }
    }

    /// Call it once `given` has grown. It frees the last tile's stage, and waits for the new tile.
    #[inline]
    pub fn advance<const R: usize, const C: usize>(&self) {
        if self.is_mapped != 0 && self.given > 1 {
            sync_mask(EVERY_LANE);
            if thread().is_multiple_of(LANES) {
                // SAFETY: the signal is valid, and this warp has finished with the tile.
                unsafe { self.signals::<R, C>(turn_of(self.given - 2).0)[1].arrive() };
            }
        }
        // The last tile's user may have left its copy undone.
        let is_left = is_hopper() && stages() > 1;
        if self.replace_due(is_left) || !is_left {
            let number = self.given + stages() - 2 - u32::from(is_left);
            if (stages()..self.course.count).contains(&number) {
                self.start_copy::<R, C>(number, true);
            }
        }
        self.finish_copy::<R, C>(self.given - 1);
    }

    /// Waits for the copies that are under way, and gives up the signals.
    #[inline]
    pub fn stop<const R: usize, const C: usize>(&self) {
        if !is_asynchronous() {
            return;
        }
        let refills = self.given.saturating_sub(1 + u32::from(self.replace_due(false)));
        for number in self.given..self.course.count.min(stages() + refills) {
            self.finish_copy::<R, C>(number);
        }
        meet();
        if thread() < stages() as usize {
            for signal in self.signals::<R, C>(thread() as u32) {
                // SAFETY: no copy is under way, and no thread waits.
                unsafe { signal.invalidate() };
            }
        }
    }
}
