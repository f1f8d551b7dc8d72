//! Which thread holds which of a tile's values.
//!
//! A value's position is its row-major index. Some of a position's bits give its thread, and the others its slot, an
//! index into that thread's registers. A tile with too few positions for all threads is repeated in the remaining ones.
//! The shape alone decides between three arrangements:
//!
//! - **Fragments,** from 16 by 16 on, are what tensor cores add to. Each warp has 16 rows. If there are too few rows
//!   for all eight, they share out the columns. Of each 8 by 8 block, a lane has two neighbours in one row.
//! - **Rows** is a vector of 128. A thread has the values for its own two rows of the fragments of a tile that high, so
//!   the reductions and broadcasts of attention stay in registers.
//! - **Runs** are for all else. From the lowest, a position's bits are its place in a run of four neighbours, its
//!   thread, and which of that thread's runs it is in. So one row is laid out just as it is within a larger tile.

use super::outline::is_outline;
use crate::thread::threadIdx_x;

pub const THREADS: usize = 256;
pub const LANES: usize = crate::warp::WARP_SIZE as usize;
pub const WARPS: usize = THREADS / LANES;
/// Four `f32` make the widest access that there is.
pub const RUN: usize = 4;
/// The values in one run of every thread.
pub const SPAN: usize = THREADS * RUN;
pub const MAX_SLOTS: usize = 128;
/// The rows and columns of a warp's smallest fragment.
pub const SIDE: usize = 16;
/// The rows of one fragment of every warp.
pub const BAND: usize = WARPS * SIDE;

/// This thread's index. The marker makes the build require a block of `[THREADS, 1, 1]` for any kernel that reaches it.
#[inline]
pub fn thread() -> usize {
    unsafe extern "C" {
        #[link_name = "crosswarp.marker.block.256"]
        safe fn fix_block();
    }
    fix_block();
    if is_outline() { 0 } else { threadIdx_x() as usize % THREADS }
}

/// Calls `$visit` with each number below `$count`, a constant power of two up to 128. It is not a loop, which LLVM might
/// not unroll: an index that is no constant would move a tile to memory.
macro_rules! unrolled {
    ($count:expr, $visit:expr) => {{
        #[allow(unused_mut)]
        let mut visit = $visit;
        unrolled! { @ $count, visit,
            0:;
            1:;
            2: 3;
            4: 5 6 7;
            8: 9 10 11 12 13 14 15;
            16: 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31;
            32: 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63;
            64: 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98
                99 100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119 120 121 122 123 124
                125 126 127;
        }
    }};
    (@ $count:expr, $visit:ident, $($first:literal: $($next:literal)*;)*) => {$(
        if const { $first < $count } {
            $visit($first);
            $($visit($next);)*
        }
    )*};
}
pub(super) use unrolled;

pub const fn least(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

pub const fn greatest(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

pub struct Layout<const R: usize, const C: usize>;

impl<const R: usize, const C: usize> Layout<R, C> {
    pub const LEN: usize = {
        assert!(R.is_power_of_two() && C.is_power_of_two(), "a tile's sizes must be powers of two");
        assert!(
            R * C <= THREADS * MAX_SLOTS / if Self::IN_FRAGMENTS { 1 } else { 2 },
            "a tile has at most 16384 values, or 32768 if both its sizes are 16 or more"
        );
        assert!(R <= SPAN || C == 1, "a tile with several columns has at most 1024 rows");
        R * C
    };
    pub const IN_FRAGMENTS: bool = R >= SIDE && C >= SIDE;
    pub const IN_ROWS: bool = R == BAND && C == 1;
    pub const IN_RUNS: bool = !Self::IN_FRAGMENTS && !Self::IN_ROWS;
    /// Of fragments: the warps that lie one below another.
    const DOWN: usize = greatest(least(R, BAND) / SIDE, 1);
    /// Of fragments: the columns of each warp.
    pub const WIDTH: usize = greatest(C * Self::DOWN / WARPS, SIDE);
    pub const SLOTS: usize = Self::slot_of(Self::LEN - 1) + 1;
    /// The bits of a thread's index that matter.
    const HOLDERS: usize = Self::thread_of(Self::LEN - 1);
    pub const IS_REPEATED: bool = Self::HOLDERS != THREADS - 1;

    /// Evaluate it in each function that gives a new shape. rustc then reports a bad one at the user's own call.
    pub const fn check() {
        let _ = Self::LEN;
    }

    /// The bits of a position that a slot gives.
    #[inline]
    pub const fn offset_of(slot: usize) -> usize {
        if Self::IN_FRAGMENTS {
            let row = slot / 2 % 2 * 8 + slot / (Self::WIDTH / 2) * BAND;
            row * C + slot % 2 + slot / 4 * 8 % Self::WIDTH
        } else if Self::IN_ROWS {
            slot * 8
        } else {
            slot % RUN + slot / RUN * SPAN
        }
    }

    #[inline]
    pub const fn slot_of(position: usize) -> usize {
        let (row, column) = (position / C, position % C);
        if Self::IN_FRAGMENTS {
            column % 2 + row / 8 % 2 * 2 + column % Self::WIDTH / 8 * 4 + row / BAND * (Self::WIDTH / 2)
        } else if Self::IN_ROWS {
            row / 8 % 2
        } else {
            position % RUN + position / SPAN * RUN
        }
    }

    #[inline]
    pub const fn thread_of(position: usize) -> usize {
        if Self::IN_RUNS {
            return position / RUN % THREADS;
        }
        let (row, column) = (position / C, position % C);
        let warp = row / SIDE % Self::DOWN + column / Self::WIDTH * Self::DOWN;
        warp * LANES + row % 8 * 4 + column / 2 % 4
    }

    /// Of fragments: the row and the column at which this warp's begin.
    #[inline]
    pub fn corner() -> [usize; 2] {
        let warp = thread() / LANES;
        [warp % Self::DOWN * SIDE, warp / Self::DOWN * Self::WIDTH % C]
    }

    /// The bits of a position that this thread gives.
    #[inline]
    pub fn start() -> usize {
        if Self::IN_RUNS {
            return thread() * RUN % Self::LEN;
        }
        let [row, column] = Self::corner();
        (row + thread() % LANES / 4) * C + column + thread() % 4 * 2 % C
    }

    #[inline]
    pub fn position(slot: usize) -> usize {
        Self::start() | Self::offset_of(slot)
    }

    /// The row and the column.
    #[inline]
    pub fn place(slot: usize) -> [usize; 2] {
        // In 32 bits, so that LLVM compares them in as few.
        let (start, offset, width) = (Self::start() as u32, Self::offset_of(slot) as u32, C as u32);
        [(start / width + offset / width) as usize, (start % width + offset % width) as usize]
    }

    /// Whether this thread is the first to hold its values. For each position, exactly one thread is.
    #[inline]
    pub fn is_owner() -> bool {
        thread() & !Self::HOLDERS == 0
    }

    #[inline]
    pub fn each_slot(visit: impl FnMut(usize)) {
        if !is_outline() {
            unrolled!(Self::SLOTS, visit);
        }
    }
}
