//! Barriers that part arriving from waiting: `mbarrier`s in shared memory, and the block's 16 named barriers.
//!
//! An `mbarrier` runs in phases. One ends when it has had its count of arrivals, and all the bytes that it was told to
//! expect from [TMA](crate::tma). A thread that sees it end also sees what the arrivers wrote before they arrived.
//! They begin at `sm_80`. Bytes and clusters need `sm_90`.

use crate::SharedArray;
use crate::instruction::instructions;
pub use crate::managed_barrier::*;
use crate::target::{asm, capability};

/// An `mbarrier`: `static mut FULL: Barrier = Barrier::UNINIT;`, or an array of them, or 8 bytes of other shared
/// memory.
#[repr(transparent)]
pub struct Barrier(SharedArray<u64, 1>);

impl Barrier {
    /// Puts a `static mut` in shared memory. Any other use is a build error.
    pub const UNINIT: Self = Self(SharedArray::UNINIT);
}

instructions! {
    "memory" unsafe "`barrier` is in this block's shared memory. One thread makes the call, and barriers keep every \
        other use of it apart from that.";
    /// Starts phase 0. Each phase takes `count` arrivals, from 1 to 2^20 - 1.
    mbarrier_init(barrier: *mut Barrier, count: u32) = "s,r" "mbarrier.init.shared.b64 [%0], %1;";
    /// Frees its memory for another use.
    mbarrier_inval(barrier: *mut Barrier) = "s" "mbarrier.inval.shared.b64 [%0];";
}

instructions! {
    "memory" unsafe "`barrier` is initialised, in this block's shared memory. Its phase still lacks this arrival, and \
        some thread has seen the phase before it end.";
    /// Arrives, and gives a token for this phase.
    mbarrier_arrive(barrier: *const Barrier) -> u64 = "=l,s" "mbarrier.arrive.shared.b64 %0, [%1];";
    /// Adds `bytes` to what this phase expects, arrives once, and gives a token. `_count` is ignored.
    mbarrier_arrive_expect_tx(barrier: *const Barrier, _count: u32, bytes: u32) -> u64 = "=l,s,r,r"
        "mbarrier.arrive.expect_tx.shared.b64 %0, [%1], %3;";
    /// The same, at the cluster's scope. It orders none of this thread's accesses.
    mbarrier_arrive_expect_tx_cluster(barrier: *const Barrier, _count: u32, bytes: u32) -> u64 = "=l,s,r,r"
        "mbarrier.arrive.expect_tx.relaxed.cluster.shared.b64 %0, [%1], %3;";
    /// Arrives, where the caller knows that this is not the phase's last arrival.
    mbarrier_arrive_no_complete(barrier: *const Barrier) = "s"
        "{ .reg .b64 token; mbarrier.arrive.noComplete.shared.b64 token, [%0], 1; }";
}

instructions! {
    "memory" unsafe "The barrier is initialised, and its block has not exited. Its phase still lacks this arrival.";
    /// Arrives at a barrier whose address is from [`map_shared_rank`](crate::cluster::map_shared_rank). Its block then
    /// sees what this thread wrote.
    mbarrier_arrive_cluster(address: u64) = "l"
        "{ .reg .b64 remote; cvta.to.shared::cluster.u64 remote, %0; "
        "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [remote]; }";
    /// Arrives at the block `rank`'s own `barrier`, to say that a buffer has been read. It is much cheaper than
    /// [`mbarrier_arrive_cluster`], since it shows no writes to another block.
    mbarrier_arrive_remote(barrier: *const Barrier, rank: u32) = "s,r"
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1; "
        "mbarrier.arrive.shared::cluster.b64 _, [remote]; }";
}

instructions! {
    "memory" unsafe "`barrier` is initialised, in this block's shared memory. The phase that is asked about is its \
        current one, or the one before.";
    /// Whether the token's phase has ended.
    mbarrier_test_wait(barrier: *const Barrier, token: u64) -> bool = "=b,s,l"
        "mbarrier.test_wait.shared.b64 %0, [%1], %2;";
    /// The same, after waiting a while for it. From `sm_90`.
    mbarrier_try_wait(barrier: *const Barrier, token: u64) -> bool = "=b,s,l"
        "mbarrier.try_wait.shared.b64 %0, [%1], %2;";
    /// Whether the phase whose number is `parity` modulo 2 has ended. It also sees the writes of other blocks'
    /// arrivers.
    mbarrier_try_wait_parity_cluster(barrier: *const Barrier, parity: u32) -> bool = "=b,s,r"
        "mbarrier.try_wait.parity.acquire.cluster.shared.b64 %0, [%1], %2;";
}

/// Whether the phase whose number is `parity` modulo 2 has ended. In a new barrier, that of parity 1 has.
///
/// # Safety
/// As for [`mbarrier_test_wait`].
#[inline(always)]
pub unsafe fn mbarrier_try_wait_parity(barrier: *const Barrier, parity: u32) -> bool {
    let mut ended = false;
    macro_rules! ask {
        ($how:literal) => {
            asm!("memory", ["mbarrier.", $how, ".parity.shared.b64 %0, [%1], %2;"],
                "=b" ended: &mut bool = &mut ended, "s" barrier: *const Barrier = barrier, "r" parity: u32 = parity)
        };
    }
    // SAFETY: the caller's.
    unsafe { if capability() >= 90 { ask!("try_wait") } else { ask!("test_wait") } };
    ended
}

/// Waits for the phase whose number is `parity` modulo 2 to end.
///
/// # Safety
/// As for [`mbarrier_test_wait`].
#[inline(always)]
pub unsafe fn mbarrier_wait_parity(barrier: *const Barrier, parity: u32) {
    // SAFETY: the caller's.
    while !unsafe { mbarrier_try_wait_parity(barrier, parity) } {}
}

/// Waits for the token's phase to end.
///
/// # Safety
/// As for [`mbarrier_test_wait`].
#[inline(always)]
pub unsafe fn mbarrier_wait(barrier: *const Barrier, token: u64) {
    // SAFETY: the caller's.
    while !unsafe { mbarrier_test_wait(barrier, token) } {}
}

/// Arrives, and waits for this phase to end.
///
/// # Safety
/// As for [`mbarrier_arrive`].
#[inline(always)]
pub unsafe fn mbarrier_arrive_and_wait(barrier: *const Barrier) {
    // SAFETY: the caller's.
    unsafe { mbarrier_wait(barrier, mbarrier_arrive(barrier)) }
}

instructions! {
    "memory" unsafe "It asks nothing, and is `unsafe` only to match cuda-oxide.";
    /// Orders this thread's ordinary accesses of shared memory with those of TMA and `wgmma`. Call it after the stores
    /// that they will read, and before the barrier. From `sm_90`, like the other fences.
    fence_proxy_async_shared_cta() = "" "fence.proxy.async.shared::cta;";
    /// Shows this thread's `mbarrier_init`s to the cluster, at its next barrier.
    fence_mbarrier_init_release_cluster() = "" "fence.mbarrier_init.release.cluster;";
    /// Releases this thread's accesses of its block's shared memory to the cluster's TMA copies.
    fence_proxy_async_generic_release_shared_cta_cluster() = ""
        "fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster;";
    /// Acquires what another thread has released in that way.
    fence_proxy_async_generic_acquire_shared_cluster_cluster() = ""
        "fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster;";
    /// Sleeps for up to twice `nanoseconds`, and at most a millisecond.
    nanosleep(nanoseconds: u32) = "r" "nanosleep.u32 %0;";
}

macro_rules! named_barriers {
    ($($aligned:literal $sync:ident $arrive:ident $and:ident $or:ident $popc:ident
       $and_count:ident $or_count:ident $popc_count:ident;)*) => {$(
        instructions! {
            "memory" unsafe "`id` is below 16, and is not in use: `sync_threads` has 0, and the crate's reductions \
                and tiles have 1 to 3. `threads` is a multiple of 32. All who meet give the same `threads`, and the \
                same reduction or none. With `aligned`, every lane of the warp makes this very call.";
            /// Waits until `threads` have arrived at the named barrier `id`.
            $sync(id: u32, threads: u32) = "r,r" "barrier.sync" $aligned " %0, %1;";
            /// Arrives at the named barrier `id`, and goes on.
            $arrive(id: u32, threads: u32) = "r,r" "barrier.arrive" $aligned " %0, %1;";
            /// Waits for the whole block, and tells whether `vote` holds in all its threads.
            $and(id: u32, vote: bool) -> bool = "=b,r,b" "barrier.red.and" $aligned ".pred %0, %1, %2;";
            /// Waits for the whole block, and tells whether `vote` holds in any thread.
            $or(id: u32, vote: bool) -> bool = "=b,r,b" "barrier.red.or" $aligned ".pred %0, %1, %2;";
            /// Waits for the whole block, and counts the threads in which `vote` holds.
            $popc(id: u32, vote: bool) -> u32 = "=r,r,b" "barrier.red.popc" $aligned ".u32 %0, %1, %2;";
            /// Waits for `threads`, and tells whether `vote` holds in all of them.
            $and_count(id: u32, threads: u32, vote: bool) -> bool = "=b,r,r,b"
                "barrier.red.and" $aligned ".pred %0, %1, %2, %3;";
            /// Waits for `threads`, and tells whether `vote` holds in any of them.
            $or_count(id: u32, threads: u32, vote: bool) -> bool = "=b,r,r,b"
                "barrier.red.or" $aligned ".pred %0, %1, %2, %3;";
            /// Waits for `threads`, and counts those in which `vote` holds.
            $popc_count(id: u32, threads: u32, vote: bool) -> u32 = "=r,r,r,b"
                "barrier.red.popc" $aligned ".u32 %0, %1, %2, %3;";
        }
    )*};
}

named_barriers! {
    "" barrier_cta_sync barrier_cta_arrive
        barrier_cta_red_and_all barrier_cta_red_or_all barrier_cta_red_popc_all
        barrier_cta_red_and_count barrier_cta_red_or_count barrier_cta_red_popc_count;
    ".aligned" barrier_cta_sync_aligned barrier_cta_arrive_aligned
        barrier_cta_red_and_aligned_all barrier_cta_red_or_aligned_all barrier_cta_red_popc_aligned_all
        barrier_cta_red_and_aligned_count barrier_cta_red_or_aligned_count barrier_cta_red_popc_aligned_count;
}
