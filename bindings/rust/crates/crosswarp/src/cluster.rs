//! Clusters: blocks that run at the same time, and can reach each other's shared memory. From `sm_90`.
//!
//! The contract's `cluster` or [`#[cluster_launch]`](crate::cluster_launch) gives their size. Without either, each
//! block is a cluster of its own.
#![allow(non_snake_case)]

use crate::instruction::instructions;
use crate::target::asm;

instructions! {
    "pure" safe;
    /// This block's place in its cluster, with x varying fastest.
    block_rank() -> u32 = "=r" "mov.u32 %0, %%cluster_ctarank;";
    /// The blocks in a cluster.
    cluster_size() -> u32 = "=r" "mov.u32 %0, %%cluster_nctarank;";
    /// This block's x in its cluster.
    cluster_ctaidX() -> u32 = "=r" "mov.u32 %0, %%cluster_ctaid.x;";
    /// This block's y in its cluster.
    cluster_ctaidY() -> u32 = "=r" "mov.u32 %0, %%cluster_ctaid.y;";
    /// This block's z in its cluster.
    cluster_ctaidZ() -> u32 = "=r" "mov.u32 %0, %%cluster_ctaid.z;";
    /// A cluster's blocks along x.
    cluster_nctaidX() -> u32 = "=r" "mov.u32 %0, %%cluster_nctaid.x;";
    /// A cluster's blocks along y.
    cluster_nctaidY() -> u32 = "=r" "mov.u32 %0, %%cluster_nctaid.y;";
    /// A cluster's blocks along z.
    cluster_nctaidZ() -> u32 = "=r" "mov.u32 %0, %%cluster_nctaid.z;";
    /// This cluster's place in the grid, with x varying fastest.
    cluster_idx() -> u32 = "=r"
        "{ .reg .u32 size, place; mov.u32 %0, %%clusterid.z; "
        "mov.u32 size, %%nclusterid.y; mov.u32 place, %%clusterid.y; mad.lo.u32 %0, %0, size, place; "
        "mov.u32 size, %%nclusterid.x; mov.u32 place, %%clusterid.x; mad.lo.u32 %0, %0, size, place; }";
    /// The clusters in the grid.
    num_clusters() -> u32 = "=r"
        "{ .reg .u32 size; mov.u32 %0, %%nclusterid.z; mov.u32 size, %%nclusterid.y; mul.lo.u32 %0, %0, size; "
        "mov.u32 size, %%nclusterid.x; mul.lo.u32 %0, %0, size; }";
}

instructions! {
    "memory" safe;
    /// Waits until every thread of the cluster has called this or returned. Each then sees what the others wrote.
    cluster_sync() = "" "barrier.cluster.arrive; barrier.cluster.wait;";
}

instructions! {
    "memory" unsafe "Each thread of the cluster arrives and waits in turn, with no `cluster_sync` between the two. \
        With `aligned`, every lane of the warp makes this very call.";
    /// The first half of [`cluster_sync`].
    barrier_cluster_arrive() = "" "barrier.cluster.arrive;";
    /// The same, for a whole warp.
    barrier_cluster_arrive_aligned() = "" "barrier.cluster.arrive.aligned;";
    /// Arrives, but shows none of this thread's writes to the others.
    barrier_cluster_arrive_relaxed() = "" "barrier.cluster.arrive.relaxed;";
    /// The same, for a whole warp.
    barrier_cluster_arrive_relaxed_aligned() = "" "barrier.cluster.arrive.relaxed.aligned;";
    /// The second half of [`cluster_sync`].
    barrier_cluster_wait() = "" "barrier.cluster.wait;";
    /// The same, for a whole warp.
    barrier_cluster_wait_aligned() = "" "barrier.cluster.wait.aligned;";
}

/// The same place as `own`, in the shared memory of the block `rank`. It is read and written as any pointer is.
///
/// # Safety
/// `own` is in this block's shared memory, and `rank` is in the cluster. The result is valid while that block runs: use
/// it after one [`cluster_sync`] and before another.
#[inline(always)]
pub unsafe fn map_shared_rank_mut<T>(own: *mut T, rank: u32) -> *mut T {
    let mut theirs = 0;
    // SAFETY: the caller's.
    unsafe {
        asm!("volatile", ["mapa.u64 %0, %1, %2;"],
            "=l" theirs: &mut usize = &mut theirs, "l" own: *mut () = own.cast(), "r" rank: u32 = rank);
    }
    core::ptr::with_exposed_provenance_mut(theirs)
}

/// [`map_shared_rank_mut`], to read.
///
/// # Safety
/// As for that.
#[inline(always)]
pub unsafe fn map_shared_rank<T>(own: *const T, rank: u32) -> *const T {
    // SAFETY: the caller's.
    unsafe { map_shared_rank_mut(own.cast_mut(), rank) }
}

instructions! {
    "memory" unsafe "As for [`map_shared_rank_mut`]. That word has been written, and a barrier parts the two accesses.";
    /// The word that the block `rank` has at the same place as `own`.
    dsmem_read_u32(own: *const u32, rank: u32) -> u32 = "=r,s,r"
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %1, %2; ld.shared::cluster.u32 %0, [remote]; }";
}
