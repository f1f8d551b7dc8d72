use crosswarp::atomic::{AtomicOrdering::*, *};
use crosswarp::cooperative_groups::{ops::*, *};
use crosswarp::{SharedArray, debug, f16, kernel, launch_contract, shared, thread, warp::*};

use crate::store_row;

/// Only the lanes of `mask` take part.
#[kernel]
#[launch_contract(
    signature = "masked(x: u32[32], y: inout u32[32, 14], mask: u32)",
    targets = ["sm_80", "sm_90a"],
    block = 32,
    grid = 1
)]
fn masked(x: &[u32], y: *mut u32, mask: u32) {
    let x = x[lane_id() as usize];
    if mask >> lane_id() & 1 == 1 {
        let (leader, is_leader) = elect_sync(mask);
        store_row(
            y,
            [
                redux_sync_add(mask, x),
                redux_sync_min_u32(mask, x),
                redux_sync_max_u32(mask, x),
                redux_sync_min_i32(mask, x as i32) as u32,
                redux_sync_max_i32(mask, x as i32) as u32,
                redux_sync_and(mask, x),
                redux_sync_or(mask, x),
                redux_sync_xor(mask, x),
                match_any_i64_sync(mask, u64::from(x % 2) << 40),
                match_all_sync(mask, x),
                match_all_i64_sync(mask, 1 << 40),
                leader,
                is_leader.into(),
                is_elected_sync(mask).into(),
            ],
        );
    }
}

/// The first `most` lanes of each warp reduce, while the others wait at a barrier.
#[kernel]
#[launch_contract(signature = "partial(x: f64[n], y: inout f64[n, 6], most: u32)", block = "n", grid = 1)]
fn partial(x: &[f64], y: *mut f64, most: u32) {
    let (x, lanes) = (x[thread::threadIdx_x() as usize], live_lanes_1d().min(most));
    if lane_id() < lanes {
        store_row(
            y,
            [
                reduce_sum_f32_partial(x as f32, lanes).into(),
                reduce_min_f32_partial(x as f32, lanes).into(),
                reduce_max_f32_partial(x as f32, lanes).into(),
                reduce_sum_f64_partial(x, lanes),
                reduce_min_f64_partial(x, lanes),
                reduce_max_f64_partial(x, lanes),
            ],
        );
    }
    thread::sync_threads();
}

#[kernel]
#[launch_contract(signature = "outsider(y: inout f32[8])", block = 8, grid = 1)]
fn outsider(y: *mut f32) {
    store_row(y, [reduce_sum_f32_partial(1.0, 7)]);
}

fn collectives(group: impl WarpCollective, x: u32, y: *mut u32) {
    group.sync();
    let real = x as f32;
    store_row(
        y,
        [
            (0..group.size()).fold(0, |lanes, rank| lanes | 1 << group.shfl(crosswarp::warp::lane_id(), rank)),
            group.size(),
            group.thread_rank(),
            group.ballot(x % 2 == 1),
            group.all(x % 2 == 1).into(),
            group.any(x % 2 == 1).into(),
            group.match_any(x % 2),
            group.match_any_i64(u64::from(x % 2) << 40),
            group.match_all_i64(x.into()) ^ group.match_all(0),
            group.shfl(x, 1),
            group.shfl_xor(x, 4),
            group.shfl_down(x, 3),
            group.shfl_up(x, 3),
            group.shfl_f32(real, 1) as u32,
            group.shfl_xor_f32(real, 4) as u32,
            group.shfl_down_f32(real, 3) as u32,
            group.shfl_up_f32(real, 3) as u32,
        ],
    );
}

/// With a `width` of 0, the group is the threads whose `x` is no multiple of 3.
#[kernel]
#[launch_contract(signature = "groups(x: u32[64], y: inout u32[64, 17], width: u32)", block = 64, grid = 1)]
fn groups(x: &[u32], y: *mut u32, width: u32) {
    let (x, block) = (x[thread::threadIdx_x() as usize], this_thread_block());
    match width {
        4 => collectives(block.tiled_partition::<4>(), x, y),
        32 => collectives(block.tiled_partition::<32>(), x, y),
        _ if x % 3 != 0 => collectives(coalesced_threads(), x, y),
        _ => {}
    }
}

#[kernel]
#[launch_contract(signature = "combined(x: u32[n], y: inout u32[n, 11])", block = "n", grid = 1)]
fn combined(x: &[u32], y: *mut u32) {
    static mut UNUSED: SharedArray<u32, 2> = SharedArray::UNINIT;
    let block = this_thread_block();
    let (x, tile) = (x[block.thread_rank() as usize], block.tiled_partition::<8>());
    block.sync();
    store_row(
        y,
        [
            warp_reduce::<u32, Sum, 8>(&tile, x),
            warp_reduce::<i32, Min, 8>(&tile, x as i32) as u32,
            warp_reduce::<f32, Max, 8>(&tile, x as f32) as u32,
            warp_reduce::<u32, BitAnd, 8>(&tile, x),
            warp_reduce::<u32, BitOr, 8>(&tile, x),
            warp_reduce::<u32, BitXor, 8>(&tile, x),
            warp_scan::<u32, Sum, 8>(&tile, x),
            block_reduce::<u32, Sum, 2>(&block, x, &raw mut UNUSED),
            block_scan::<u32, Sum, 2>(&block, x, &raw mut UNUSED),
            block.size(),
            Min::combine(Min::identity(), Max::combine(Max::identity(), BitAnd::combine(BitAnd::identity(), x))),
        ],
    );
}

/// Every thread adds 1 to each.
#[kernel]
#[launch_contract(
    signature = "scopes(a: atomic u32[2], b: atomic i32[1], c: atomic u64[1], d: atomic i64[1], e: atomic f32[1], \
                 f: atomic f64[1], g: atomic f16[2], h: atomic f16[4], pairs: inout u32[2])",
    targets = ["sm_90a"],
    block = 32,
    grid = 3
)]
fn scopes(
    a: &[SystemAtomicU32],
    b: &[SystemAtomicI32],
    c: &[SystemAtomicU64],
    d: &[SystemAtomicI64],
    e: &[SystemAtomicF32],
    f: &[SystemAtomicF64],
    g: &[SystemAtomicF16],
    h: &[DeviceAtomicF16],
    pairs: *mut u32,
) {
    static mut COUNT: SharedArray<BlockAtomicF16, 1> = SharedArray::UNINIT;
    a[0].fetch_add(1, SeqCst);
    let mut seen = a[1].load(Acquire);
    while let Err(other) = a[1].compare_exchange(seen, seen + 1, AcqRel, Acquire) {
        seen = other;
    }
    b[0].fetch_sub(-1, Relaxed);
    c[0].fetch_add(1, Release);
    d[0].fetch_max(96, Relaxed);
    e[0].fetch_add(1.0, Relaxed);
    f[0].fetch_add(1.0, Relaxed);
    g[0].fetch_add(f16::ONE, Relaxed);
    g[1].fetch_sub(-f16::ONE, SeqCst);
    h[0].fetch_add(f16::ONE, Relaxed);
    h[1].swap(f16::from_f32(96.0), Relaxed);
    h[2].store(f16::from_f32(96.0), Relaxed);
    // SAFETY: only atomics reach these.
    unsafe {
        atom_add_f16x2(pairs, 0x3c00_3c00);
        atom_add_bf16x2(pairs.add(1), 0x3f80_3f80);
        let count = &*SharedArray::as_raw_mut_ptr(&raw mut COUNT);
        count.store(f16::ZERO, Relaxed);
        thread::sync_threads();
        count.fetch_add(f16::ONE, Relaxed);
        thread::sync_threads();
        if lane_id() == 0 {
            h[3].fetch_add(count.load(Relaxed), Relaxed);
        }
    }
}

/// `stop` is 1 for a trap, and 2 for a breakpoint.
#[kernel]
#[launch_contract(signature = "registers(y: inout u64[14], stop: u32)", block = 1, grid = 1, shared = 48)]
fn registers(y: *mut u64, stop: u32) {
    let times = || [debug::clock().into(), debug::clock64(), debug::globaltimer(), thread::gridid()];
    let [a, b, c, d] = times();
    debug::prof_trigger::<3>();
    match stop {
        1 => debug::trap(),
        2 => debug::breakpoint(),
        _ => {}
    }
    let [e, f, g, h] = times();
    let sizes = [shared::dynamic_smem_size(), shared::total_smem_size()];
    let [i, j, k, l, m, n] = [thread::smid(), thread::nsmid(), warpid(), nwarpid(), sizes[0], sizes[1]].map(u64::from);
    store_row(y, [a, b, c, d, e, f, g, h, i, j, k, l, m, n]);
}
