//! An `f16` matmul for Hopper. Each block stays on its SM, and makes one 128 by 256 tile of `c` after another.
//!
//! One thread fills a ring of stages by TMA, and two warpgroups each multiply 64 of the rows. The two blocks of a
//! cluster take tiles one above the other, so each loads half of their part of `b`, for both.
#![no_std]

use crosswarp::barrier::*;
use crosswarp::convert::cvt_f16x2_f32;
use crosswarp::tma::*;
use crosswarp::wgmma::*;
use crosswarp::{DynamicSharedArray, cluster, device, f16, kernel, launch_bounds, launch_contract, thread, warp, wmma};

const ROWS: u32 = 128;
const COLUMNS: u32 = 256;
const DEPTH: u32 = 64;
const STAGES: u32 = 4;
const CLUSTER: u32 = 2;
/// The rows of tiles that are made together, so that what they read stays in L2.
const BAND: u32 = 8;

// Each row in shared memory has 64 elements. A stage is 128 rows of `a`, and then four panels of 64 rows of `b`.
const ROW_BYTES: u32 = 128;
const PANEL_BYTES: u32 = 64 * ROW_BYTES;
const STAGE_BYTES: u32 = 6 * PANEL_BYTES;

/// For each stage: it has been loaded, and both blocks have read it.
static mut FULL: [Barrier; STAGES as usize] = [Barrier::UNINIT; STAGES as usize];
static mut EMPTY: [Barrier; STAGES as usize] = [Barrier::UNINIT; STAGES as usize];

fn shared(offset: u32) -> *mut u8 {
    DynamicSharedArray::<u8, 1024>::offset(offset as usize)
}

/// The stage of the block's nth step along K, counting through all its tiles.
#[derive(Clone, Copy)]
struct Step(u32);

impl Step {
    fn panel(self, panel: u32) -> *mut u8 {
        shared(self.0 % STAGES * STAGE_BYTES + panel * PANEL_BYTES)
    }

    fn full(self) -> *mut Barrier {
        (&raw mut FULL).cast::<Barrier>().wrapping_add((self.0 % STAGES) as usize)
    }

    fn empty(self) -> *mut Barrier {
        (&raw mut EMPTY).cast::<Barrier>().wrapping_add((self.0 % STAGES) as usize)
    }

    fn parity(self) -> u32 {
        self.0 / STAGES % 2
    }
}

/// The first row and column of each of this block's tiles.
fn tiles(m: u32, n: u32) -> impl Iterator<Item = (u32, u32)> {
    let (down, across) = (m.div_ceil(CLUSTER * ROWS), n.div_ceil(COLUMNS).max(1));
    let mine = core::iter::successors(Some(cluster::cluster_idx()), |tile| Some(tile + cluster::num_clusters()));
    mine.take_while(move |&tile| tile < down * across).map(move |tile| {
        let top = tile / across / BAND * BAND;
        let (in_band, height) = (tile - top * across, (down - top).clamp(1, BAND));
        (((top + in_band % height) * CLUSTER + cluster::block_rank()) * ROWS, in_band / height * COLUMNS)
    })
}

#[kernel]
#[launch_bounds(384, 1)]
#[launch_contract(
    signature = "hgemm(a: f16[m, k], b: f16[k, n], c: out f16[m, n])",
    entry = "hgemm_hopper(tensormap(a, box=[128, 64], swizzle=128), tensormap(b, box=[64, 64], swizzle=128), \
             tensormap(c, box=[16, 64], swizzle=128), m, n, k)",
    targets = ["sm_90a"],
    block = 384,
    cluster = 2,
    grid = "2 * min(cdiv(m, 256) * cdiv(n, 256), cdiv(device.sms, 2))",
    shared = "(4 * 48 + 32) * 1024"
)]
fn hgemm_hopper(a: &TmaDescriptor, b: &TmaDescriptor, c: &TmaDescriptor, m: i32, n: i32, k: i32) {
    let (tiles, steps) = (tiles(m as u32, n as u32), (k as u32).div_ceil(DEPTH));
    // SAFETY: the contract gives three warpgroups, these boxes, and room for the stages and 4 KiB for each of 8 warps.
    // The cluster waits for its barriers to be set up, and again so that no block exits while the other uses them.
    unsafe {
        if thread::threadIdx_x() < STAGES {
            mbarrier_init(Step(thread::threadIdx_x()).full(), 1);
            mbarrier_init(Step(thread::threadIdx_x()).empty(), 8 * CLUSTER);
            fence_mbarrier_init_release_cluster();
        }
        cluster::cluster_sync();
        if thread::threadIdx_x() < 128 {
            thread::setmaxnreg_dec::<40>();
            if thread::threadIdx_x() < 32 && warp::is_elected_sync(u32::MAX) {
                load(a, b, tiles, steps);
            }
        } else {
            thread::setmaxnreg_inc::<232>();
            multiply(c, tiles, steps);
        }
        cluster::cluster_sync();
    }
}

unsafe fn load(a: &TmaDescriptor, b: &TmaDescriptor, tiles: impl Iterator<Item = (u32, u32)>, steps: u32) {
    let mut step = Step(0);
    for (row, column) in tiles {
        for depth in (0..steps).map(|i| (i * DEPTH) as i32) {
            // SAFETY: once a stage is empty, neither block reads it until it is full.
            unsafe {
                mbarrier_wait_parity(step.empty(), step.parity() ^ 1);
                mbarrier_arrive_expect_tx(step.full(), 1, STAGE_BYTES);
                cp_async_bulk_tensor_2d_g2s(step.panel(0), a, depth, row as i32, step.full());
                for i in 0..4 / CLUSTER {
                    let panel = i * CLUSTER + cluster::block_rank();
                    let (to, column) = (step.panel(2 + panel), (column + 64 * panel) as i32);
                    cp_async_bulk_tensor_2d_g2s_multicast(to, b, column, depth, step.full(), (1 << CLUSTER) - 1);
                }
            }
            step.0 += 1;
        }
    }
}

unsafe fn multiply(c: &TmaDescriptor, tiles: impl Iterator<Item = (u32, u32)>, steps: u32) {
    let (warp, lane) = (thread::threadIdx_x() / 32 - 4, warp::lane_id());
    let mut sums = zero_accumulator::<16>();
    let mut step = Step(0);
    // SAFETY: both warpgroups take every step together. A warp frees a stage once it has waited for that product.
    unsafe {
        let free = |step: Step| {
            if lane < CLUSTER {
                mbarrier_arrive_remote(Step(step.0 - 1).empty(), lane);
            }
        };
        for (row, column) in tiles {
            for i in 0..steps {
                mbarrier_wait_parity(step.full(), step.parity());
                let a = matrix_descriptor(step.panel(warp / 4), 0, 8 * ROW_BYTES, 128);
                let b = matrix_descriptor(step.panel(2), PANEL_BYTES, 8 * ROW_BYTES, 128);
                wgmma_fence();
                for j in 0..4 {
                    // A descriptor counts in 16 bytes. This moves 16 columns along `a`, and 16 rows down `b`.
                    wgmma_mma::<f16>(&mut sums, a + 2 * j, Transposed(b + 128 * j), i > 0 || j > 0);
                }
                wgmma_commit_group();
                wgmma_wait_group::<1>();
                if i > 0 {
                    free(step);
                }
                step.0 += 1;
            }
            wgmma_wait_group::<0>();
            wgmma_fence_operand(&mut sums);
            free(step);
            store(c, &sums, warp, row + 16 * warp, column);
        }
    }
    cp_async_bulk_wait_group(0);
}

/// Sends a warp's 16 rows out by TMA, 64 columns at a time, through two buffers of its own in turn.
#[device]
unsafe fn store(c: &TmaDescriptor, sums: &[[f32; 8]; 16], warp: u32, row: u32, column: u32) {
    let lane = warp::lane_id();
    #[unroll]
    for panel in 0..4 {
        let buffer = shared(STAGES * STAGE_BYTES + (2 * warp + panel % 2) * 16 * ROW_BYTES);
        cp_async_bulk_wait_group_read(1);
        warp::sync_mask(u32::MAX);
        // SAFETY: lane 0 has waited for the copy that last read this buffer.
        unsafe {
            for i in 0..4 {
                let pair = |j: usize| {
                    let sums = &sums[(4 * panel + i) as usize];
                    cvt_f16x2_f32(sums[2 * j], sums[2 * j + 1])
                };
                let swizzled = lane % 16 * ROW_BYTES + ((2 * i + lane / 16) ^ (lane % 8)) * 16;
                wmma::stmatrix_m8n8_x4(buffer.add(swizzled as usize), pair(0), pair(1), pair(2), pair(3));
            }
            fence_proxy_async_shared_cta();
            warp::sync_mask(u32::MAX);
            if lane == 0 {
                cp_async_bulk_tensor_2d_s2g(buffer, c, (column + 64 * panel) as i32, row as i32);
            }
        }
        cp_async_bulk_commit_group();
    }
}
