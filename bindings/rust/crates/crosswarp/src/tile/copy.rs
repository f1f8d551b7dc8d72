//! Starts copies from a tensor to [`Panels`], and the `mbarrier`s that say when they have ended. Whatever lies outside
//! the tensor becomes zero.

use core::mem;

use super::layout::{THREADS, greatest, least, unrolled};
use super::staged::{Panels, is_hopper};
use super::view::Source;
use super::window::Matrix;
use crate::parameter::Element;
use crate::target::{asm, capability, shared_address};

/// Whether the target has `cp.async` and `mbarrier`.
#[inline]
pub fn is_asynchronous() -> bool {
    capability() >= 80
}

/// The address of an `mbarrier`. Its methods need the target to have those, and all but `init` need it to be valid.
#[derive(Clone, Copy)]
pub struct Signal(pub u32);

impl Signal {
    #[inline]
    pub unsafe fn init(self, count: u32) {
        // SAFETY: the caller's.
        unsafe { asm!("memory", ["mbarrier.init.shared.b64 [%0], %1;"], "r" at: u32 = self.0, "r" count: u32 = count) }
    }

    #[inline]
    pub unsafe fn invalidate(self) {
        // SAFETY: the caller's.
        unsafe { asm!("memory", ["mbarrier.inval.shared.b64 [%0];"], "r" at: u32 = self.0) }
    }

    #[inline]
    pub unsafe fn arrive(self) {
        // SAFETY: the caller's.
        unsafe {
            asm!("memory", ["{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }"], "r" at: u32 = self.0)
        }
    }

    /// Waits until the phase with this parity has ended.
    #[inline]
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

/// Whether the launch has made a tensor map with which TMA can copy the panels of this matrix's tiles, and where it is.
#[inline]
pub fn map_of<T, const R: usize, const C: usize>(matrix: &Matrix<T>, source: &Source) -> (bool, *const u8) {
    // `frontends/llvm/tile_resources.h` is the other side.
    unsafe extern "C" {
        #[link_name = "crosswarp.tile.map"]
        safe fn map(tensor: *const (), rows: usize, columns: usize) -> *const u8;
        #[link_name = "crosswarp.tile.is_made"]
        safe fn is_made(tensor: *const (), rows: usize, columns: usize) -> bool;
    }
    if const { !matches!(R, 8..=256) || size_of::<T>() > 4 } || !is_hopper() {
        return (false, core::ptr::null());
    }
    // Its coordinates have 31 bits.
    let is_small = (matrix.shape[0] | matrix.shape[1] | source.outer[0] | source.outer[1]) >> 30 == 0;
    let columns = Panels::<T, R, C>::COLUMNS;
    (is_small & is_made(source.tensor, R, columns), map(source.tensor, R, columns))
}

/// Whether this is the one lane of its warp that is chosen. ptxas then knows that no other is here.
#[inline]
pub fn is_elected() -> bool {
    let mut result = 0;
    // SAFETY: tile code runs in whole warps.
    unsafe {
        asm!("volatile", ["{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }"], "=r" result: &mut u32 = &mut result)
    };
    result != 0
}

/// Has TMA copy the tile with this index, and arrives at `full`.
///
/// # Safety
/// `map` is from `map_of`. Nothing else touches the panels at `to` until `full`'s phase ends.
#[inline]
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
#[inline]
pub unsafe fn by_threads<T: Element, const R: usize, const C: usize>(tile: Matrix<T>, to: *mut u8, full: Signal) {
    let pitch = (tile.strides[0] as usize).wrapping_mul(size_of::<T>());
    let is_aligned = |bytes: usize| tile.strides[1] == 1 && (tile.address.addr() | pitch).is_multiple_of(bytes);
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

/// The thread's index, hidden from the optimisers. They would otherwise unroll these copies, and keep every address of
/// each kind in a register throughout the caller's loop.
#[inline]
fn hidden_thread() -> u32 {
    let mut index = 0;
    // SAFETY: it only reads a register.
    unsafe { asm!("volatile", ["mov.u32 %0, %%tid.x;"], "=r" index: &mut u32 = &mut index) };
    index
}

/// Calls `visit` with the row, the column and the address of this thread's first element in each round, where a round
/// takes `each` neighbours for every thread, `times` times.
#[inline]
fn in_rounds<T: Element, const R: usize, const C: usize>(
    tile: &Matrix<T>,
    each: usize,
    times: usize,
    mut visit: impl FnMut([usize; 2], *mut T),
) {
    let mut position = hidden_thread() * each as u32;
    while position < (R * C) as u32 {
        let place = [position as usize / C, position as usize % C];
        visit(place, tile.element(place));
        position += (THREADS * each * times) as u32;
        // SAFETY: it does nothing.
        unsafe { asm!("volatile", [".pragma \"nounroll\";"]) };
    }
}

#[inline]
unsafe fn in_chunks<T: Element, const R: usize, const C: usize, const BYTES: usize>(tile: Matrix<T>, to: *mut u8) {
    let length = greatest(BYTES / size_of::<T>(), 1);
    in_rounds::<T, R, C>(&Matrix { strides: [tile.strides[0], 1], ..tile }, length, 1, |[row, column], from| {
        let inside = if row < tile.shape[0] { (tile.shape[1] as u32).saturating_sub(column as u32) } else { 0 };
        // With no bytes to read, the address is not used.
        let bytes = inside.min(length as u32) * size_of::<T>() as u32;
        let to = shared_address(to.cast()) + Panels::<T, R, C>::offset([row, column]) as u32;
        macro_rules! copy {
            ($cache:literal, $size:literal) => {
                asm!("memory", ["cp.async.", $cache, ".shared.global [%0], [%1], ", $size, ", %2;"],
                    "r" to: u32 = to, "l" from: usize = global_address(from.cast()), "r" bytes: u32 = bytes)
            };
        }
        // SAFETY: the caller's.
        unsafe { if BYTES == 16 { copy!("cg", 16) } else { copy!("ca", 4) } }
    });
}

unsafe extern "C" {
    #[link_name = "crosswarp.global.address"]
    safe fn global_address(pointer: *const ()) -> usize;
}

/// Several loads go before the first store, so that their latencies overlap.
#[inline]
unsafe fn in_elements<T: Element, const R: usize, const C: usize>(tile: Matrix<T>, to: *mut u8) {
    const BATCH: usize = 16;
    let mut tile = tile;
    // SAFETY: it does nothing, but hides them as `hidden_thread` does.
    unsafe { asm!("volatile", [""], "+l*2" strides: &mut [isize; 2] = &mut tile.strides) };
    in_rounds::<T, R, C>(&tile, 1, BATCH, |start, first| {
        let by = |number: usize| [number * THREADS / C, number * THREADS % C];
        let room = [0, 1].map(|axis| (tile.shape[axis] as u32).saturating_sub(start[axis] as u32) as usize);
        // SAFETY: zeros are a value of every dtype.
        let mut values: [T; BATCH] = unsafe { mem::zeroed() };
        unrolled!(least((R * C).div_ceil(THREADS), BATCH), |number: usize| {
            if (by(number)[0] < room[0]) & (by(number)[1] < room[1]) {
                // SAFETY: the caller's.
                values[number] = unsafe { Matrix { address: first, ..tile }.element(by(number)).read() };
            }
        });
        unrolled!(least((R * C).div_ceil(THREADS), BATCH), |number: usize| {
            // SAFETY: the caller's.
            unsafe { to.add(Panels::<T, R, C>::offset_from(start, by(number))).cast::<T>().write(values[number]) };
        });
    });
}
