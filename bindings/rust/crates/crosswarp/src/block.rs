//! Reductions and scans over all the threads of a block, whatever its size and shape.
//!
//! Values are combined in the order of their threads, x fastest, so `combine` need only be associative. Every thread
//! must make the call: if one has returned, the others panic.

use crate::thread::{rank_in_block, threads_in_block};
use crate::warp::{self, EVERY_LANE, WARP_SIZE, lane_id, warp_id};
use crate::{Number, SharedArray};

/// Each warp's total. Only `publish` writes it.
static mut TOTALS: SharedArray<u64, { WARP_SIZE as usize }> = SharedArray::UNINIT;

/// Not `sync_threads`'s barrier 0, so that a thread which waits there is never counted as waiting here.
const BARRIER: u32 = 1;

/// Waits for the threads that have not returned, and counts them.
#[inline]
fn sync_and_count() -> u32 {
    unsafe extern "C" {
        #[link_name = "crosswarp.intrinsic.nvvm.barrier.cta.red.popc.all"]
        safe fn count(barrier: u32, counted: bool) -> u32;
    }
    count(BARRIER, true)
}

/// Scans each warp, and stores its total. Gives this thread's part of the scan.
///
/// Nothing else uses this barrier, and none of the caller's code runs between its two uses. So all threads are between
/// them at once, even if they came from different calls: no read of `TOTALS` races with a write, or precedes the first.
#[inline]
#[track_caller]
fn publish<T: Number>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let scanned = warp::scan_without_gaps(value, combine);
    assert!(sync_and_count() == threads_in_block(), "a thread returned before its block's reduction or scan");
    if lane_id() == WARP_SIZE - 1 || rank_in_block() == threads_in_block() - 1 {
        // SAFETY: see above. Each warp has one writer, and a block at most 32 warps.
        unsafe { *SharedArray::as_raw_mut_ptr(&raw mut TOTALS).add(warp_id() as usize) = scanned.to_word() };
    }
    sync_and_count();
    scanned
}

/// The first warp's total, combined with those of the later ones below `end`.
///
/// # Safety
/// `publish` has returned, and `end` is at most the number of warps.
#[inline]
unsafe fn total_of_warps<T: Number>(end: u32, combine: impl Fn(T, T) -> T) -> T {
    // SAFETY: the caller's.
    let total = |warp| T::from_word(unsafe { *SharedArray::as_raw_mut_ptr(&raw mut TOTALS).add(warp as usize) });
    (1..end).map(total).fold(total(0), combine)
}

/// Every thread's value, combined. All threads get the same result.
#[inline]
#[track_caller]
pub fn reduce<T: Number>(value: T, combine: impl Fn(T, T) -> T) -> T {
    publish(value, &combine);
    // SAFETY: that is the number of warps.
    unsafe { total_of_warps(threads_in_block().div_ceil(WARP_SIZE), combine) }
}

/// The sum of every thread's value. Integers wrap.
#[inline]
#[track_caller]
pub fn reduce_sum<T: Number>(value: T) -> T {
    reduce(value, T::plus)
}

/// The least of every thread's value. NaNs are ignored.
#[inline]
#[track_caller]
pub fn reduce_min<T: Number>(value: T) -> T {
    reduce(value, T::least)
}

/// The greatest of every thread's value. NaNs are ignored.
#[inline]
#[track_caller]
pub fn reduce_max<T: Number>(value: T) -> T {
    reduce(value, T::greatest)
}

/// The values of this thread and the earlier ones, combined.
#[inline]
#[track_caller]
pub fn inclusive_scan<T: Number>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let in_warp = publish(value, &combine);
    // SAFETY: this warp is one of the block's.
    if warp_id() == 0 { in_warp } else { combine(unsafe { total_of_warps(warp_id(), &combine) }, in_warp) }
}

/// `first` and the values of the earlier threads, combined.
#[inline]
#[track_caller]
pub fn exclusive_scan<T: Number>(value: T, first: T, combine: impl Fn(T, T) -> T) -> T {
    let in_warp = warp::bare_shuffle_up(EVERY_LANE, publish(value, &combine), 1);
    // SAFETY: this warp is one of the block's.
    let start = if warp_id() == 0 { first } else { combine(first, unsafe { total_of_warps(warp_id(), &combine) }) };
    if lane_id() == 0 { start } else { combine(start, in_warp) }
}
