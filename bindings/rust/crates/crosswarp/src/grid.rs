//! The barrier of a whole launch.

use crate::atomic::{AtomicOrdering, DeviceAtomicU32};
use crate::cooperative_groups::this_grid;
use crate::instruction::instructions;
use crate::thread::{rank_in_block, sync_threads};

instructions! {
    "pure" safe;
    /// The upper half of the address of what the driver gives a cooperative launch.
    envreg1() -> u32 = "=r" "mov.u32 %0, %%envreg1;";
    /// Its lower half.
    envreg2() -> u32 = "=r" "mov.u32 %0, %%envreg2;";
}

/// Waits until every thread of the launch has called this. Each then sees what the others wrote.
///
/// It panics unless the contract has `cooperative = true`. It hangs if a block's first thread has returned.
#[inline]
#[track_caller]
pub fn sync() {
    // Each round adds exactly this to the driver's counter, so the last block to arrive flips its top bit.
    const ROUND: u32 = 1 << 31;
    let workspace = (envreg1() as usize) << 32 | envreg2() as usize;
    assert!(workspace != 0, "grid::sync needs a cooperative launch: add `cooperative = true` to the contract");
    sync_threads();
    if rank_in_block() == 0 {
        // SAFETY: the workspace's second word is for this counter, which is accessed nowhere else.
        let counter = unsafe { DeviceAtomicU32::from_ptr(core::ptr::with_exposed_provenance_mut(workspace + 4)) };
        let share = if this_grid().block_rank() == 0 { ROUND + 1 - this_grid().num_blocks() } else { 1 };
        let round = counter.fetch_add(share, AtomicOrdering::Release) / ROUND;
        while counter.load(AtomicOrdering::Acquire) / ROUND == round {}
    }
    sync_threads();
}
