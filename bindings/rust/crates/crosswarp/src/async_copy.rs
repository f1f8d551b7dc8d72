//! `cp.async`: copies from global to shared memory, which go on while the thread does other work. From `sm_80`.
//!
//! A thread starts copies, commits them as a group, and later waits for that group. Other threads may read the bytes
//! after a barrier that follows the wait. A `ca` copy may be cached in L1, and a `cg` one only in L2.

use crate::barrier::Barrier;
use crate::instruction::{instructions, wait_for_groups};

instructions! {
    "memory" unsafe "`to` is in shared memory and `from` in global memory, both aligned to the copy's size and valid \
        for the bytes that it touches. Until it has been waited for, nothing else accesses `to` or writes `from`.";
    /// Starts to copy 4 bytes.
    cp_async_ca_4(to: *mut u32, from: *const u32) = "s,l" "cp.async.ca.shared.global [%0], [%1], 4;";
    /// Starts to copy 8 bytes.
    cp_async_ca_8(to: *mut u32, from: *const u32) = "s,l" "cp.async.ca.shared.global [%0], [%1], 8;";
    /// Starts to copy 16 bytes.
    cp_async_ca_16(to: *mut u32, from: *const u32) = "s,l" "cp.async.ca.shared.global [%0], [%1], 16;";
    /// Starts to copy 16 bytes, past L1.
    cp_async_cg_16(to: *mut u32, from: *const u32) = "s,l" "cp.async.cg.shared.global [%0], [%1], 16;";
    /// Starts to copy `bytes`, at most 4, and to fill the rest of 4 with zeros.
    cp_async_ca_zfill_4(to: *mut u32, from: *const u8, bytes: u32) = "s,l,r"
        "cp.async.ca.shared.global [%0], [%1], 4, %2;";
    /// Starts to copy `bytes`, at most 8, and to fill the rest of 8 with zeros.
    cp_async_ca_zfill_8(to: *mut u32, from: *const u8, bytes: u32) = "s,l,r"
        "cp.async.ca.shared.global [%0], [%1], 8, %2;";
    /// Starts to copy `bytes`, at most 16, and to fill the rest of 16 with zeros.
    cp_async_ca_zfill_16(to: *mut u32, from: *const u8, bytes: u32) = "s,l,r"
        "cp.async.ca.shared.global [%0], [%1], 16, %2;";
    /// The same, past L1.
    cp_async_cg_zfill_16(to: *mut u32, from: *const u8, bytes: u32) = "s,l,r"
        "cp.async.cg.shared.global [%0], [%1], 16, %2;";
}

instructions! {
    "memory" unsafe "It covers this thread's copies alone: those of others need their own waits, and then a barrier.";
    /// Makes a group, which may be empty, of the copies that are in none.
    cp_async_commit_group() = "" "cp.async.commit_group;";
    /// Waits for every copy, committed or not.
    cp_async_wait_all() = "" "cp.async.wait_all;";
}

/// Waits for all groups but the latest `pending`.
///
/// # Safety
/// It covers this thread's copies alone: those of others need their own waits, and then a barrier.
#[inline(always)]
pub unsafe fn cp_async_wait_group(pending: u32) {
    // SAFETY: it only waits.
    unsafe { wait_for_groups!("cp.async.wait_group", pending) }
}

instructions! {
    "memory" unsafe "`barrier` is initialised, in this block's shared memory, and stays so until the copies are over.";
    /// Keeps the barrier's phase from ending until this thread's copies so far are over. It is no arrival.
    cp_async_mbarrier_arrive(barrier: *mut Barrier) = "s" "cp.async.mbarrier.arrive.shared.b64 [%0];";
    /// Arrives once this thread's copies so far are over. The barrier's count must include that arrival.
    cp_async_mbarrier_arrive_noinc(barrier: *mut Barrier) = "s" "cp.async.mbarrier.arrive.noinc.shared.b64 [%0];";
}

pub use {
    cp_async_mbarrier_arrive as cp_async_mbarrier_arrive_shared,
    cp_async_mbarrier_arrive_noinc as cp_async_mbarrier_arrive_noinc_shared,
};
