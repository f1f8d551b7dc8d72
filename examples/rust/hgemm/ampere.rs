//! The same `f16` matmul for any GPU from `sm_80`. A block makes a 128 by 128 tile of `c`, and each warp a quarter of
//! it.
#![no_std]

use crosswarp::async_copy::{cp_async_cg_zfill_16, cp_async_commit_group, cp_async_wait_group};
use crosswarp::convert::cvt_f16x2_f32;
use crosswarp::wmma::{ldmatrix_x4, ldmatrix_x4_trans, mma_m16n8k16_f32_f16};
use crosswarp::{DynamicSharedArray, f16, kernel, launch_bounds, launch_contract, thread};

const TILE: usize = 128;
const DEPTH: usize = 64;
const STAGES: usize = 3;

/// A stage's part of one matrix, as 128 rows of 64 elements. `b`'s is two panels of 64 rows.
#[derive(Clone, Copy)]
struct Buffer(usize);

impl Buffer {
    /// The address of 8 elements. They are permuted within each row, so that a column's are in different banks.
    fn at(self, row: usize, column: usize) -> *mut u32 {
        let row = row + column / 64 * 64;
        DynamicSharedArray::<u32, 128>::offset((self.0 * TILE + row) * 128 + ((column / 8) ^ row) % 8 * 16)
    }

    /// Starts to fill it from `matrix`, with zeros past the edges.
    unsafe fn load<const WIDTH: usize>(self, matrix: &[f16], columns: usize, top: usize, left: usize) {
        let thread = thread::threadIdx_x() as usize;
        for i in 0..8 {
            let (row, column) = ((128 * i + thread) * 8 / WIDTH, thread * 8 % WIDTH);
            let index = (top + row) * columns + left + column;
            let (index, bytes) = if left + column < columns && index < matrix.len() { (index, 16) } else { (0, 0) };
            // SAFETY: rows are multiples of 16 bytes, and each thread has its own places.
            unsafe { cp_async_cg_zfill_16(self.at(row, column), matrix.as_ptr().add(index).cast(), bytes) };
        }
    }
}

#[kernel]
#[launch_bounds(128, 2)]
#[launch_contract(
    signature = "hgemm(a: f16[m, k] align 16, b: f16[k, n] align 16, c: out f16[m, n] align 4)",
    entry = "hgemm_ampere(a, b, c, m, n, k)",
    requires = ["k % 8 == 0", "n % 8 == 0"],
    targets = ["sm_80"],
    block = 128,
    grid = ["cdiv(m, 128)", "cdiv(n, 128)"],
    shared = "3 * 32 * 1024"
)]
fn hgemm_ampere(a: &[f16], b: &[f16], c: *mut f16, m: usize, n: usize, k: usize) {
    let (top, left) = (thread::blockIdx_x() as usize * TILE, thread::blockIdx_y() as usize * TILE);
    let (warp, lane) = (thread::threadIdx_x() as usize / 32, thread::threadIdx_x() as usize % 32);
    let (down, across) = (warp / 2 * 64, warp % 2 * 64);
    let buffers = |step: usize| (Buffer(step % STAGES * 2), Buffer(step % STAGES * 2 + 1));
    let mut sums = [[[0.0; 4]; 8]; 4];
    // SAFETY: each step's barrier follows the wait for its stage, and the reads of the stage that is loaded next.
    unsafe {
        let load = |step: usize| {
            if step * DEPTH < k {
                buffers(step).0.load::<DEPTH>(a, k, top, step * DEPTH);
                buffers(step).1.load::<TILE>(b, n, step * DEPTH, left);
            }
            cp_async_commit_group();
        };
        (0..STAGES - 1).for_each(load);
        for step in 0..k.div_ceil(DEPTH) {
            cp_async_wait_group(STAGES as u32 - 2);
            thread::sync_threads();
            load(step + STAGES - 1);
            let ((a, b), row, column) = (buffers(step), lane % 16, lane / 16 * 8);
            #[unroll]
            for depth in (0..DEPTH / 16).map(|i| 16 * i) {
                let load_b = |j: usize| ldmatrix_x4_trans(b.at(depth + row, across + 16 * j + column));
                let b = [load_b(0), load_b(1), load_b(2), load_b(3)];
                #[unroll]
                for (i, sums) in sums.iter_mut().enumerate() {
                    let a = ldmatrix_x4(a.at(down + 16 * i + row, depth + column));
                    for (j, sum) in sums.iter_mut().enumerate() {
                        *sum = mma_m16n8k16_f32_f16(*sum, a, [b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]]);
                    }
                }
            }
        }
    }
    #[unroll]
    for i in 0..8 {
        #[unroll]
        for (j, sum) in sums[i / 2].iter().enumerate() {
            let (row, column) = (top + down + 8 * i + lane / 4, left + across + 8 * j + lane % 4 * 2);
            if row < m && column < n {
                // SAFETY: the pair is inside `c`, and is this thread's.
                unsafe { *c.add(row * n + column).cast() = cvt_f16x2_f32(sum[i % 2 * 2], sum[i % 2 * 2 + 1]) };
            }
        }
    }
}
