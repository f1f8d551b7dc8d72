//! Starts copies from a tensor to [`Panels`], and the `mbarrier`s that say when they have ended. Whatever lies outside
//! the tensor becomes zero.

use core::mem;

use super::layout::{THREADS, greatest, least, thread, unrolled};
use super::staged::{Panels, is_hopper};
use super::view::Source;
use super::window::Matrix;
use crate::parameter::Element;
use crate::target::{asm, capability, shared_address};

/// Whether the target has `cp.async` and `mbarrier`.
#[inline(always)]
pub fn is_asynchronous() -> bool {
    capability() >= 80
}

/// The address of an `mbarrier`. Its methods need the target to have those, and all but `init` need it to be valid.
#[derive(Clone, Copy)]
pub struct Signal(pub u32);

impl Signal {
    #[inline(always)]
    pub unsafe fn init(self, count: u32) {
        // SAFETY: the caller's.
        unsafe { asm!("memory", ["mbarrier.init.shared.b64 [%0], %1;"], "r" at: u32 = self.0, "r" count: u32 = count) }
    }

    #[inline(always)]
    pub unsafe fn invalidate(self) {
        // SAFETY: the caller's.
        unsafe { asm!("memory", ["mbarrier.inval.shared.b64 [%0];"], "r" at: u32 = self.0) }
    }

    #[inline(always)]
    pub unsafe fn arrive(self) {
        // SAFETY: the caller's.
        unsafe {
            asm!("memory", ["{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }"], "r" at: u32 = self.0)
        }
    }

    /// Waits until the phase with this parity has ended.
    #[inline(always)]
    pub unsafe fn wait(self, parity: u32) {
        macro_rules! test {
            ($name:literal, $result:ident) => {
                asm!("memory", ["{ .reg .pred p; mbarrier.", $name, ".parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"],
                    "=r" result: &mut u32 = &mut $result, "r" at: u32 = self.0, "r" parity: u32 = parity)
            };
        }
        let mut has_ended = 0;
        while has_ended == 0 {
            // SAFETY: the caller's.
            unsafe { if capability() >= 90 { test!("try_wait", has_ended) } else { test!("test_wait", has_ended) } }
        }
    }
}

/// The tensor map with which TMA copies the panels of this matrix's tiles, or null if the launch has made none.
#[inline(always)]
pub fn map_of<T, const R: usize, const C: usize>(matrix: &Matrix<T>, source: &Source) -> *const u8 {
    unsafe extern "C" {
        // `frontends/llvm/tile_resources.h` is the other side.
        #[link_name = "crosswarp.tile.map"]
        safe fn map(tensor: *const (), rows: usize, columns: usize) -> *const u8;
    }
    // Its coordinates have 31 bits.
    let is_small = (matrix.shape[0] | matrix.shape[1] | source.outer[0] | source.outer[1]) >> 30 == 0;
    if const { matches!(R, 8..=256) && size_of::<T>() <= 4 } && is_hopper() && is_small {
        return map(source.tensor, R, Panels::<T, R, C>::COLUMNS);
    }
    core::ptr::null()
}

/// Has TMA copy the tile with this index, and arrives at `full`.
///
/// # Safety
/// `map` is from `map_of`. Nothing else touches the panels at `to` until `full`'s phase ends.
#[inline(always)]
pub unsafe fn by_map<T, const R: usize, const C: usize>(
    map: *const u8,
    source: &Source,
    index: [usize; 2],
    to: *mut u8,
    full: Signal,
) {
    // SAFETY: the caller's.
    unsafe {
        asm!("memory", ["mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"],
            "r" at: u32 = full.0, "r" bytes: u32 = Panels::<T, R, C>::BYTES as u32);
    }
    for column in (0..C).step_by(Panels::<T, R, C>::COLUMNS) {
        let to = shared_address(to.cast()) + Panels::<T, R, C>::plain([0, column]) as u32;
        let at =
            [(index[1] * C + column) as u32, (index[0] * R) as u32, source.outer[1] as u32, source.outer[0] as u32];
        macro_rules! copy {
            ($rank:literal, $constraint:literal) => {
                asm!("memory", ["cp.async.bulk.tensor.", $rank, "d.shared::cluster.global.mbarrier::complete_tx::bytes ",
                    "[%0], [%1, {%2}], [%3];"],
                    "r" to: u32 = to, "l" map: *const u8 = map, $constraint at: &[u32; 4] = &at, "r" full: u32 = full.0)
            };
        }
        // SAFETY: the caller's.
        unsafe {
            match source.rank {
                2 => copy!(2, "r*2"),
                3 => copy!(3, "r*3"),
                _ => copy!(4, "r*4"),
            }
        }
    }
}

/// Copies this thread's share of `tile`, and if the target is asynchronous, arrives at `full` once that has ended.
///
/// # Safety
/// Nothing writes `tile`, and nothing else touches the panels at `to` until all threads' shares are there.
#[inline(always)]
pub unsafe fn by_threads<T: Element, const R: usize, const C: usize>(tile: Matrix<T>, to: *mut u8, full: Signal) {
    let pitch = (tile.strides[0] as usize).wrapping_mul(size_of::<T>());
    let is_aligned = |bytes: usize| tile.strides[1] == 1 && (tile.address.addr() | pitch) % bytes == 0;
    // SAFETY: the caller's.
    unsafe {
        if is_asynchronous() && is_aligned(16) {
            in_chunks::<T, R, C, 16>(tile, to);
        } else if is_asynchronous() && size_of::<T>() <= 4 && is_aligned(4) {
            in_chunks::<T, R, C, 4>(tile, to);
        } else {
            in_elements::<T, R, C>(tile, to);
            return if is_asynchronous() {
                full.arrive()
            };
        }
        asm!("memory", ["cp.async.mbarrier.arrive.noinc.shared.b64 [%0];"], "r" at: u32 = full.0);
    }
}

#[inline(always)]
unsafe fn in_chunks<T: Element, const R: usize, const C: usize, const BYTES: usize>(tile: Matrix<T>, to: *mut u8) {
    let length = greatest(BYTES / size_of::<T>(), 1);
    for round in 0..(R * C).div_ceil(THREADS * length) {
        let position = (round * THREADS + thread()) * length;
        if R * C < THREADS * length && position >= R * C {
            return;
        }
        let (row, column) = (position / C, position % C);
        let inside = if row < tile.shape[0] { (tile.shape[1] as u32).saturating_sub(column as u32) } else { 0 };
        let bytes = inside.min(length as u32) * size_of::<T>() as u32;
        // With no bytes to read, the address is not used.
        let from = Matrix { strides: [tile.strides[0], 1], ..tile }.element([row, column]);
        let to = shared_address(to.cast()) + Panels::<T, R, C>::offset([row, column]) as u32;
        macro_rules! copy {
            ($cache:literal, $size:literal) => {
                asm!("memory", ["cp.async.", $cache, ".shared.global [%0], [%1], ", $size, ", %2;"],
                    "r" to: u32 = to, "l" from: usize = global_address(from.cast()), "r" bytes: u32 = bytes)
            };
        }
        // SAFETY: the caller's.
        unsafe { if BYTES == 16 { copy!("cg", 16) } else { copy!("ca", 4) } }
    }
}

unsafe extern "C" {
    #[link_name = "crosswarp.global.address"]
    safe fn global_address(pointer: *const ()) -> usize;
}

/// Several loads go before the first store, so that their latencies overlap.
#[inline(always)]
unsafe fn in_elements<T: Element, const R: usize, const C: usize>(tile: Matrix<T>, to: *mut u8) {
    const BATCH: usize = 16;
    if R * C < THREADS && thread() >= R * C {
        return;
    }
    for first in (0..R * C).step_by(BATCH * THREADS) {
        let place = |number: usize| {
            let (start, by) = (first + thread(), number * THREADS);
            [start / C + by / C, start % C + by % C]
        };
        // SAFETY: zeros are a value of every dtype.
        let mut values: [T; BATCH] = unsafe { mem::zeroed() };
        unrolled!(least((R * C).div_ceil(THREADS), BATCH), |number: usize| {
            let [row, column] = place(number);
            if (row < tile.shape[0]) & (column < tile.shape[1]) {
                // SAFETY: the caller's.
                values[number] = unsafe { tile.element([row, column]).read() };
            }
        });
        unrolled!(least((R * C).div_ceil(THREADS), BATCH), |number: usize| {
            // SAFETY: the caller's.
            unsafe { to.add(Panels::<T, R, C>::offset(place(number))).cast::<T>().write(values[number]) };
        });
    }
}
