//! Products by `mma.sync`, in which each warp multiplies for its own fragments.

use super::layout::{LANES, Layout, SIDE, thread, unrolled};
use super::product::{Factor, Held, Sums};
use super::window::word_of;
use crate::target::{asm, capability, shared_address};

/// The 16 by 16 block of `a` that a warp has in these registers, packed in pairs.
#[inline]
pub fn packed<T: Factor, const M: usize, const K: usize>(a: &impl Held<T, M, K>, corner: [usize; 2]) -> [u32; 4] {
    let first = Layout::<M, K>::slot_of(corner[0] * K + corner[1]);
    let pair = |slot: usize| word_of([a.slot(first + slot), a.slot(first + slot + 1)]) as u32;
    [pair(0), pair(2), pair(4), pair(6)]
}

/// The 16 by 16 block of a staged tile at `start + by`, as four of 8 by 8: down, and then right. A lane gets pairs that
/// are neighbours along the axis `K_AXIS`.
#[inline]
unsafe fn block_of<const K_AXIS: usize, T: Factor, const R: usize, const C: usize, Tile: Held<T, R, C>>(
    tile: &Tile,
    start: [usize; 2],
    by: [usize; 2],
) -> [u32; 4] {
    let lane = thread() % LANES;
    let mut place = [start[0] + lane / 8 % 2 * 8, start[1] + lane / 16 * 8];
    place[usize::from(Tile::IS_TRANSPOSED)] += lane % 8;
    let (address, mut words) = (shared_address(tile.address_of(place, by).cast()), [0; 4]);
    macro_rules! load {
        ($order:literal) => {
            asm!("memory", ["ldmatrix.sync.aligned.m8n8.x4", $order, ".shared.b16 {%0}, [%1];"],
                "=r*4" words: &mut [u32; 4] = &mut words, "r" address: u32 = address)
        };
    }
    // SAFETY: the caller's.
    unsafe { if Tile::IS_TRANSPOSED == (K_AXIS == 0) { load!("") } else { load!(".trans") } }
    words
}

/// Adds to 16 by 8 sums the product of 16 by 16 and 16 by 8 values.
#[inline]
unsafe fn step<T: Factor>(sums: *mut f32, a: [u32; 4], b: [u32; 2]) {
    macro_rules! multiply {
        ($k:literal, $type:literal, $left:literal $a:expr, $right:literal $b:expr) => {
            asm!("volatile", ["mma.sync.aligned.m16n8k", $k, ".row.col.f32.", $type, ".", $type, ".f32 {%0}, {%1}, {%2}, {%0};"],
                "+f*4" sums: *mut f32 = sums, $left a: *const u32 = $a, $right b: *const u32 = $b)
        };
    }
    // SAFETY: the caller's.
    unsafe {
        if !T::IS_HALF {
            multiply!(8, "tf32", "r*4" a.as_ptr(), "r*2" b.as_ptr());
        } else if T::IS_BF16 {
            multiply!(16, "bf16", "r*4" a.as_ptr(), "r*2" b.as_ptr());
        } else if capability() >= 80 {
            multiply!(16, "f16", "r*4" a.as_ptr(), "r*2" b.as_ptr());
        } else {
            multiply!(8, "f16", "r*2" & a[0], "r*1" & b[0]);
            multiply!(8, "f16", "r*2" & a[2], "r*1" & b[1]);
        }
    }
}

/// # Safety
/// All threads are here, `T` is a 16-bit float that the target multiplies, and the sizes are 16 or more. `b` is staged,
/// and so is `a` unless each warp has whole rows of it.
#[inline]
pub unsafe fn add_halves<T: Factor, const M: usize, const K: usize, const N: usize, A: Held<T, M, K>>(
    a: A,
    b: impl Held<T, K, N>,
    sums: Sums<M, N>,
) {
    let [row, column] = Layout::<M, N>::corner();
    unrolled!(K / SIDE, |depth: usize| {
        let mut left = [0; 4];
        unrolled!(Layout::<M, N>::SLOTS / 8, |block: usize| {
            let offset = Layout::<M, N>::offset_of(block * 8);
            let by = [offset / N, depth * SIDE];
            // SAFETY: the caller's.
            unsafe {
                if offset.is_multiple_of(N) {
                    left = if A::IS_STAGED { block_of::<1, T, M, K, _>(&a, [row, 0], by) } else { packed(&a, by) };
                }
                let right = block_of::<0, T, K, N, _>(&b, [0, column], [depth * SIDE, offset % N]);
                step::<T>(sums.0.add(block * 8), left, [right[0], right[1]]);
                step::<T>(sums.0.add(block * 8 + 4), left, [right[2], right[3]]);
            }
        });
    });
}

/// # Safety
/// All threads are here, `T` is `f32`, the target has TF32, the sums are in fragments, and `K` is 8 or more. Both sides
/// are staged.
#[inline]
pub unsafe fn add_tf32<T: Factor, const M: usize, const K: usize, const N: usize>(
    a: impl Held<T, M, K>,
    b: impl Held<T, K, N>,
    sums: Sums<M, N>,
) {
    let rounded = |address: *mut T| {
        let mut bits = 0;
        // SAFETY: the caller's.
        unsafe {
            asm!("pure", ["cvt.rna.tf32.f32 %0, %1;"], "=r" bits: &mut u32 = &mut bits, "f" value: f32 = *address.cast());
        }
        bits
    };
    let ([row, column], lane) = (Layout::<M, N>::corner(), thread() % LANES);
    for depth in (lane % 4..lane % 4 + K).step_by(8).take(K / 8) {
        let mut left = [0; 4];
        unrolled!(Layout::<M, N>::SLOTS / 4, |block: usize| {
            let offset = Layout::<M, N>::offset_of(block * 4);
            if offset.is_multiple_of(N) {
                let at = |down: usize, on| rounded(a.address_of([row + lane / 4, depth], [offset / N + down, on]));
                left = [at(0, 0), at(8, 0), at(0, 4), at(8, 4)];
            }
            let at = |on| rounded(b.address_of([depth, column + lane / 4], [on, offset % N]));
            // SAFETY: the caller's.
            unsafe { step::<T>(sums.0.add(block * 4), left, [at(0), at(4)]) };
        });
    }
}
