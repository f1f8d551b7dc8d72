use crosswarp::cooperative_groups::{ThreadGroup, this_cluster, this_grid};
use crosswarp::{SharedArray, barrier::*, cluster::*, grid, thread, warp};
use crosswarp::{cluster_launch, cooperative_launch, kernel, launch_contract};

use crate::store_row;

/// In each round, a thread of the first warp leaves a number, and a thread of the second reads it.
#[kernel]
#[launch_contract(signature = "handovers(y: inout u32[64, 4])", block = 64, grid = 1)]
fn handovers(y: *mut u32) {
    static mut SLOTS: SharedArray<[u32; 32], 4> = SharedArray::UNINIT;
    static mut BARRIERS: [Barrier; 2] = [Barrier::UNINIT; 2];
    let (me, lane) = (thread::threadIdx_x(), warp::lane_id() as usize);
    // SAFETY: each slot is written before its round's barrier, and read after it.
    unsafe {
        let slot = |round: usize| SharedArray::as_raw_mut_ptr(&raw mut SLOTS).add(round).cast::<u32>().add(lane);
        let (all, counted) = (&raw mut BARRIERS[0], &raw mut BARRIERS[1]);
        if me == 0 {
            mbarrier_init(all, 64);
            mbarrier_init(counted, 64);
        }
        thread::sync_threads();
        if me < 32 {
            *slot(0) = me;
            mbarrier_arrive_no_complete(counted);
            mbarrier_arrive_and_wait(all);
            *slot(1) = me + 100;
            barrier_cta_arrive(2, 64);
            nanosleep(100);
            *slot(2) = me + 200;
            barrier_cta_arrive_aligned(3, 64);
        } else {
            mbarrier_wait(all, mbarrier_arrive(all));
            let (first, token) = (*slot(0), mbarrier_arrive(counted));
            while !mbarrier_test_wait(counted, token) {}
            barrier_cta_sync(2, 64);
            let second = *slot(1);
            barrier_cta_sync_aligned(3, 64);
            let phases = [0, 1].map(|parity| u32::from(mbarrier_try_wait_parity(all, parity)));
            store_row(y, [first, second, *slot(2), 10 * phases[0] + phases[1]]);
        }
        thread::sync_threads();
        if me == 0 {
            mbarrier_inval(all);
        }
    }
}

/// The whole block votes, and then each of its halves.
#[kernel]
#[launch_contract(signature = "tallies(x: bool[128], y: inout u32[128, 12])", block = 128, grid = 1)]
fn tallies(x: &[bool], y: *mut u32) {
    let (vote, id) = (x[thread::threadIdx_x() as usize], 3 + thread::threadIdx_x() / 64);
    // SAFETY: all make the same calls.
    store_row(y, unsafe {
        [
            barrier_cta_red_and_all(2, vote).into(),
            barrier_cta_red_or_all(2, vote).into(),
            barrier_cta_red_popc_all(2, vote),
            barrier_cta_red_and_aligned_all(2, vote).into(),
            barrier_cta_red_or_aligned_all(2, vote).into(),
            barrier_cta_red_popc_aligned_all(2, vote),
            barrier_cta_red_and_count(id, 64, vote).into(),
            barrier_cta_red_or_count(id, 64, vote).into(),
            barrier_cta_red_popc_count(id, 64, vote),
            barrier_cta_red_and_aligned_count(id, 64, vote).into(),
            barrier_cta_red_or_aligned_count(id, 64, vote).into(),
            barrier_cta_red_popc_aligned_count(id, 64, vote),
        ]
    });
}

#[kernel]
#[cluster_launch(2, 1 + 2)]
#[launch_contract(signature = "places(y: inout u32[2, 6, 4, 2, 12])", block = 2, grid = [4, 6, 2])]
fn places(y: *mut u32) {
    let (x, y_, z) = (cluster_ctaidX(), cluster_ctaidY(), cluster_ctaidZ());
    let (width, height, depth) = (cluster_nctaidX(), cluster_nctaidY(), cluster_nctaidZ());
    let (rank, size) = (this_cluster().thread_rank(), this_cluster().size());
    store_row(
        y,
        [x, y_, z, width, height, depth, block_rank(), cluster_size(), cluster_idx(), num_clusters(), rank, size],
    );
}

/// Each block reads and writes the next one's shared memory, with each kind of barrier between.
#[kernel]
#[launch_contract(signature = "neighbours(y: inout u32[4, 4])", targets = ["sm_90a"], cluster = 4, block = 1, grid = 4)]
fn neighbours(y: *mut u32) {
    static mut WORDS: SharedArray<u32, 4> = SharedArray::UNINIT;
    static mut READY: Barrier = Barrier::UNINIT;
    let (me, next) = (block_rank(), (block_rank() + 1) % 4);
    // SAFETY: a barrier parts each write from its read, and the last keeps every block running.
    unsafe {
        let (words, ready) = (SharedArray::as_raw_mut_ptr(&raw mut WORDS), &raw mut READY);
        mbarrier_init(ready, 2);
        *words = me;
        barrier_cluster_arrive();
        barrier_cluster_wait();
        let first = dsmem_read_u32(words, next);
        *words.add(1) = 10 + me;
        barrier_cluster_arrive_aligned();
        barrier_cluster_wait_aligned();
        let second = *map_shared_rank(words.add(1), next);
        *map_shared_rank_mut(words.add(2), next) = 20 + me;
        mbarrier_arrive_cluster(map_shared_rank(ready, next) as u64);
        mbarrier_arrive_expect_tx_cluster(ready, 1, 0);
        while !mbarrier_try_wait_parity_cluster(ready, 0) {}
        let third = *words.add(2);
        fence_proxy_async_generic_release_shared_cta_cluster();
        barrier_cluster_arrive_relaxed();
        barrier_cluster_wait();
        fence_proxy_async_generic_acquire_shared_cluster_cluster();
        let token = mbarrier_arrive_expect_tx(ready, 1, 0);
        // Only a branch keeps the relaxed arrival below from overtaking this.
        assert!(!mbarrier_try_wait(ready, token));
        barrier_cluster_arrive_relaxed_aligned();
        barrier_cluster_wait();
        mbarrier_arrive_remote(ready, next);
        mbarrier_wait_parity(ready, 1);
        store_row(y, [first, second, third, 0]);
    }
    this_cluster().sync();
}

fn rotate(y: *mut u32) {
    let (me, size) = (this_grid().thread_rank() as usize, this_grid().size() as usize);
    for _ in 0..3 {
        // SAFETY: the grid's barriers part the reads from the writes.
        unsafe {
            let theirs = *y.add((me + 40) % size);
            grid::sync();
            *y.add(me) = theirs;
            this_grid().sync();
        }
    }
}

#[kernel]
#[cooperative_launch]
#[launch_contract(signature = "rotations(y: inout u32[240])", block = [8, 5], grid = [3, 2])]
fn rotations(y: *mut u32) {
    rotate(y);
}

#[kernel]
#[launch_contract(signature = "uncooperative(y: inout u32[1])", block = 1, grid = 1)]
fn uncooperative(y: *mut u32) {
    rotate(y);
}
