//! Permutes offsets so that a tile's column is spread over the banks of shared memory, and counts the conflicts that
//! are left. It is all arithmetic, and can be done in constants.

use core::marker::PhantomData;

/// Of shared memory.
pub const BANKS: usize = 32;
/// Of each bank.
pub const BANK_WIDTH_BYTES: usize = 4;
/// The accesses that are served together.
pub const WARP_LANES: usize = 32;

/// XORs the `B` bits from bit `S` into those from bit `M`. CuTe calls it `Swizzle<B, M, S - M>`.
pub struct Swizzle<const B: usize, const M: usize, const S: usize>(PhantomData<()>);

impl<const B: usize, const M: usize, const S: usize> Swizzle<B, M, S> {
    /// `B`.
    pub const BITS: usize = B;
    /// How many places an offset may move to.
    pub const SPREAD: usize = 1 << B;

    /// Where `offset` is stored.
    #[inline]
    pub const fn apply(offset: usize) -> usize {
        const { assert!(M + B <= S, "Swizzle<B, M, S> needs M + B <= S, to be its own inverse") };
        offset ^ (((offset >> S) % Self::SPREAD) << M)
    }

    /// The inverse of [`apply`](Self::apply), which is the same.
    #[inline]
    pub const fn undo(offset: usize) -> usize {
        Self::apply(offset)
    }
}

/// The bank of the element at `offset`, where each has `bytes`.
#[inline]
pub const fn bank_of(offset: usize, bytes: usize) -> usize {
    offset * bytes / BANK_WIDTH_BYTES % BANKS
}

/// The most lanes on one bank, and the banks with any.
const fn census(offsets: &[usize; WARP_LANES], bytes: usize) -> (usize, usize) {
    let (mut lanes, mut most, mut used) = ([0; BANKS], 0, 0);
    let mut rest = offsets.as_slice();
    while let [offset, others @ ..] = rest {
        let count = &mut lanes[bank_of(*offset, bytes)];
        *count += 1;
        (most, used, rest) = (most + (*count > most) as usize, used + (*count == 1) as usize, others);
    }
    (most, used)
}

/// The most lanes that meet in one bank, even at one address. 1 is no conflict.
pub const fn conflict_degree(offsets: &[usize; WARP_LANES], bytes: usize) -> usize {
    census(offsets, bytes).0
}

/// How many banks the lanes reach.
pub const fn banks_used(offsets: &[usize; WARP_LANES], bytes: usize) -> usize {
    census(offsets, bytes).1
}

/// Each lane's offset, as a warp reads down a column.
pub const fn column_offsets(row_stride: usize, column: usize) -> [usize; WARP_LANES] {
    let (mut offsets, mut lane) = ([column; WARP_LANES], 1);
    while lane < WARP_LANES {
        offsets[lane] = offsets[lane - 1] + row_stride;
        lane += 1;
    }
    offsets
}

/// Each lane's offset, as a warp reads along a row.
pub const fn row_offsets(row: usize, row_stride: usize) -> [usize; WARP_LANES] {
    column_offsets(1, row * row_stride)
}
