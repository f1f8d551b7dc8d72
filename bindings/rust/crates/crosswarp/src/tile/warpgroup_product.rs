//! Products by Hopper's `wgmma`, in which four warps multiply together, straight from shared memory.

use super::layout::{BAND, Layout, SIDE, unrolled};
use super::product::{Factor, Held, Sums};
use super::staged::Panels;
use super::warp_product::packed;
use crate::target::{asm, shared_address};

/// Of one instruction.
pub const ROWS: usize = 64;

/// Tells `wgmma` where the part of a staged tile begins that has its corner at `start + by`.
#[inline]
fn descriptor<T: Factor, const R: usize, const C: usize, Tile: Held<T, R, C>>(
    tile: &Tile,
    start: [usize; 2],
    by: [usize; 2],
) -> u64 {
    let offset = |[row, column]: [usize; 2]| match Tile::IS_TRANSPOSED {
        true => Panels::<T, C, R>::plain([column, row]),
        false => Panels::<T, R, C>::plain([row, column]),
    };
    let (pitch, rows) = if Tile::IS_TRANSPOSED { (Panels::<T, C, R>::PITCH, C) } else { (Panels::<T, R, C>::PITCH, R) };
    // All in units of 16 bytes: the address, the step to the next panel, and that to the next 8 rows.
    let address =
        (shared_address(tile.panels().cast()) % (1 << 18) + offset(start) as u32) / 16 + offset(by) as u32 / 16;
    let swizzle = 8 - pitch.ilog2();
    u64::from(address + ((rows * pitch / 16) << 16) as u32) | (pitch as u64 / 2) << 32 | u64::from(swizzle) << 62
}

/// Expands `$instruction!(columns, constraint)` for a warpgroup's columns, where the constraint is that of its sums.
macro_rules! by_width {
    ($width:expr, $instruction:ident) => {
        by_width!($width, $instruction, 16 "+f*8" 32 "+f*16" 64 "+f*32" 128 "+f*64" 256 "+f*128")
    };
    ($width:expr, $instruction:ident, $($columns:literal $constraint:literal)*) => {$(
        if const { $width == $columns } {
            $instruction!($columns, $constraint)
        }
    )*};
}

/// # Safety
/// As for [`add_halves`](super::warp_product::add_halves), on sm_90a, and with `M` at least `ROWS`.
#[inline]
pub unsafe fn add<T: Factor, const M: usize, const K: usize, const N: usize, A: Held<T, M, K>, B: Held<T, K, N>>(
    a: A,
    b: B,
    sums: Sums<M, N>,
) {
    let [row, column] = Layout::<M, N>::corner();
    let band_of = |band: usize| sums.0.wrapping_add(band * Layout::<M, N>::WIDTH / 2);
    // Every register must have its value before the fence, and none of the sums may be read before the wait. So these
    // two name them all.
    macro_rules! on_all_sums {
        ($text:literal) => {
            unrolled!(
                M.div_ceil(BAND),
                |band: usize| {
                    macro_rules! hold {
                                ($columns:literal, $constraint:literal) => {
                                    // SAFETY: the caller's.
                                    unsafe { asm!("memory", [$text], $constraint sums: *mut f32 = band_of(band)) }
                                };
                            }
                    by_width!(Layout::<M, N>::WIDTH, hold);
                }
            )
        };
    }
    let steps = |step: usize| (step % M.div_ceil(BAND), step / M.div_ceil(BAND) * SIDE);
    let mut left = [[0; 4]; 16];
    unrolled!(if A::IS_STAGED { 0 } else { M / BAND * K / SIDE }, |step: usize| {
        let (band, depth) = steps(step);
        left[step] = packed(&a, [band * BAND, depth]);
        // SAFETY: it does nothing.
        unsafe { asm!("volatile", [""], "r*4" words: &[u32; 4] = &left[step]) }
    });
    on_all_sums!("wgmma.fence.sync.aligned;");
    unrolled!(M.div_ceil(BAND) * K / SIDE, |step: usize| {
        let (band, depth) = steps(step);
        let right = descriptor(&b, [0, column], [depth, 0]);
        macro_rules! typed {
            ($type:literal, $columns:literal, $constraint:literal) => {
                if const { A::IS_STAGED } {
                    asm!("memory", ["wgmma.mma_async.sync.aligned.m64n", $columns, "k16.f32.", $type, ".", $type,
                        " {%0}, %1, %2, 1, 1, 1, %3, %4;"],
                        $constraint sums: *mut f32 = band_of(band),
                        "l" left: u64 = descriptor(&a, [row / ROWS * ROWS, 0], [band * BAND, depth]), "l" right: u64 = right,
                        "n" turns_left: u32 = A::IS_TRANSPOSED.into(), "n" turns_right: u32 = (!B::IS_TRANSPOSED).into())
                } else {
                    asm!("memory", ["wgmma.mma_async.sync.aligned.m64n", $columns, "k16.f32.", $type, ".", $type,
                        " {%0}, {%1}, %2, 1, 1, 1, %3;"],
                        $constraint sums: *mut f32 = band_of(band), "r*4" left: &[u32; 4] = &left[step],
                        "l" right: u64 = right, "n" turns_right: u32 = (!B::IS_TRANSPOSED).into())
                }
            };
        }
        macro_rules! multiply {
            ($columns:literal, $constraint:literal) => {
                // SAFETY: the caller's.
                unsafe {
                    if const { T::IS_BF16 } {
                        typed!("bf16", $columns, $constraint)
                    } else {
                        typed!("f16", $columns, $constraint)
                    }
                }
            };
        }
        by_width!(Layout::<M, N>::WIDTH, multiply);
    });
    // SAFETY: the caller's.
    unsafe { asm!("memory", ["wgmma.commit_group.sync.aligned;"]) };
    a.refill();
    b.refill();
    on_all_sums!("wgmma.wait_group.sync.aligned 0;");
}
