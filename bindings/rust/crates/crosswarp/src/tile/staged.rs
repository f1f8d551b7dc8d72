//! Tiles in shared memory, laid out as the tensor cores and the copy engine expect.

use core::marker::PhantomData;

use super::Tile;
use super::exchange::meet;
use super::layout::{Layout, least};
use super::outline::{self, Lineage, is_outline};
use super::ring::Ring;
use super::window::write_aligned;
use crate::parameter::Element;
use crate::target::{asm, capability};

/// Whether the target has TMA and `wgmma`, given that the kernel has called `ask_for_hopper`.
#[inline(always)]
pub fn is_hopper() -> bool {
    capability() == 90
}

/// Orders this thread's own accesses to shared memory with those of TMA and `wgmma`.
#[inline(always)]
pub fn fence_proxy() {
    if is_hopper() && !is_outline() {
        // SAFETY: it is only a fence.
        unsafe { asm!("memory", ["fence.proxy.async.shared::cta;"]) }
    }
}

// `frontends/llvm/tile_resources.h` is the other side.
unsafe extern "C" {
    #[link_name = "crosswarp.tile.lease"]
    safe fn lease(bytes: usize, for_each_stage: usize) -> *mut u8;
    #[link_name = "crosswarp.tile.release"]
    safe fn release(address: *mut u8);
    /// How many stages each of the kernel's leases has.
    #[link_name = "crosswarp.tile.stages"]
    pub safe fn stages() -> u32;
}

/// Shared memory that nothing else uses until this is dropped, aligned to `Lease::ALIGNMENT`. The build makes sure that
/// it is dropped, and that all threads do everything with tiles together.
pub struct Lease(pub *mut u8);

impl Lease {
    /// The period of the widest swizzle.
    pub const ALIGNMENT: usize = 1024;

    #[inline(always)]
    pub fn new(bytes: usize, for_each_stage: usize) -> Self {
        outline::require_uniform();
        Self(lease(bytes, for_each_stage))
    }
}

impl Drop for Lease {
    #[inline(always)]
    fn drop(&mut self) {
        fence_proxy();
        meet();
        release(self.0);
    }
}

/// Where the elements of an `R` by `C` tile lie. Rows longer than 128 bytes are cut into panels of that width, which
/// follow each other. In a panel, the 16-byte chunks of each row are swizzled, so that a column touches every bank.
pub struct Panels<T, const R: usize, const C: usize>(PhantomData<T>);

impl<T, const R: usize, const C: usize> Panels<T, R, C> {
    pub const BYTES: usize = {
        assert!(size_of::<T>().is_power_of_two() && size_of::<T>() <= 16, "this element cannot go in shared memory");
        Layout::<R, C>::LEN * size_of::<T>()
    };
    /// The bytes in one row of a panel.
    pub const PITCH: usize = least(C * size_of::<T>(), 128);
    /// The elements in one.
    pub const COLUMNS: usize = Self::PITCH / size_of::<T>();

    /// In bytes, before the swizzle.
    #[inline]
    pub const fn plain([row, column]: [usize; 2]) -> usize {
        (column / Self::COLUMNS * R + row) * Self::PITCH + column % Self::COLUMNS * size_of::<T>()
    }

    /// In bytes.
    #[inline]
    pub const fn offset(place: [usize; 2]) -> usize {
        let plain = Self::plain(place);
        plain ^ ((plain / 8) & (Self::PITCH - 1) & 0x70)
    }

    /// The offset of `start + by`, which have no bit in common. If `by` is a constant, few results need computing.
    #[inline]
    pub const fn offset_from(start: [usize; 2], by: [usize; 2]) -> usize {
        let by = Self::offset(by);
        (Self::offset(start) ^ (by & 0x70)) + (by & !0x70)
    }
}

/// A tile of `R` rows and `C` columns that is in shared memory, where [`mma`](super::mma) reads it at no cost.
///
/// It is borrowed from a [`Strip`](super::Strip), or from [`Tile::stage`].
#[derive(Clone, Copy)]
#[must_use]
pub struct Staged<'a, T, const R: usize, const C: usize, const IS_TRANSPOSED: bool = false> {
    pub(super) address: *mut u8,
    pub(super) lineage: Lineage,
    /// Of the strip that it is borrowed from.
    ring: Option<Ring<T>>,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T: Element, const R: usize, const C: usize> Staged<'a, T, R, C> {
    /// # Safety
    /// `address` holds `Panels<T, R, C>`, which nothing writes during `'a`.
    #[inline(always)]
    pub(super) unsafe fn new(address: *mut u8, lineage: Lineage, ring: Option<Ring<T>>) -> Self {
        Self { address, lineage, ring, borrow: PhantomData }
    }

    /// Its rows as columns. Nothing moves.
    #[inline(always)]
    pub fn transpose(self) -> Staged<'a, T, C, R, true> {
        Staged { address: self.address, lineage: self.lineage.transposed(), ring: self.ring, borrow: PhantomData }
    }
}

impl<T: Element, const R: usize, const C: usize, const IS_TRANSPOSED: bool> Staged<'_, T, R, C, IS_TRANSPOSED> {
    /// See [`Ring::refill`].
    #[inline(always)]
    pub(super) fn refill(&self) {
        if let (Some(ring), false) = (&self.ring, is_outline()) {
            if const { IS_TRANSPOSED } { ring.refill::<C, R>() } else { ring.refill::<R, C>() }
        }
    }

    /// See [`Panels::offset_from`]. Both are a row and a column of this tile, however it is stored.
    #[inline]
    pub(super) fn element(&self, start: [usize; 2], by: [usize; 2]) -> *mut T {
        let offset = match IS_TRANSPOSED {
            true => Panels::<T, C, R>::offset_from([start[1], start[0]], [by[1], by[0]]),
            false => Panels::<T, R, C>::offset_from(start, by),
        };
        self.address.wrapping_add(offset).cast()
    }

    /// The value at `start + by`, as [`element`](Self::element) takes those. Only their low bits count.
    #[inline]
    pub(super) fn get(&self, start: [usize; 2], by: [usize; 2]) -> T {
        // SAFETY: it is inside the tile, and see `new`.
        unsafe { self.element([start[0] % R, start[1] % C], by).read() }
    }

    /// Its values, in registers.
    #[inline(always)]
    pub fn load(self) -> Tile<T, R, C> {
        outline::require_same(self.address.addr());
        self.refill();
        let start = Layout::<R, C>::place(0);
        Tile::from_slots(self.lineage, |slot| {
            let offset = Layout::<R, C>::offset_of(slot);
            self.get(start, [offset / C, offset % C])
        })
    }

    /// The same values, as [`Tile::as_group`] gives them.
    #[inline(always)]
    pub fn as_group(self) -> Self {
        Self { lineage: Lineage::NONE, ..self }
    }
}

impl<T: Element, const R: usize, const C: usize> Tile<T, R, C> {
    /// Copies it to shared memory, where it stays while `work` runs. [`mma`](super::mma) would otherwise do so each time.
    #[inline(always)]
    pub fn stage<Result>(self, work: impl FnOnce(Staged<T, R, C>) -> Result) -> Result {
        let lease = Lease::new(Panels::<T, R, C>::BYTES, 0);
        // SAFETY: it is written before `work` gets it.
        let staged = unsafe { Staged::<T, R, C>::new(lease.0, self.lineage, None) };
        if Layout::<R, C>::is_owner() {
            let start = Layout::<R, C>::place(0);
            Layout::<R, C>::each_slot(|slot| {
                let offset = Layout::<R, C>::offset_of(slot);
                let element = staged.element(start, [offset / C, offset % C]);
                // SAFETY: each position has one owner, and an even column shares its chunk with the next.
                unsafe {
                    if const { C == 1 || size_of::<T>() > 8 } {
                        element.write(self.get(slot));
                    } else if slot % 2 == 0 {
                        write_aligned(element, [self.get(slot), self.get(slot + 1)]);
                    }
                }
            });
        }
        fence_proxy();
        meet();
        work(staged)
    }
}
