//! Which thread holds which of a tile's values.
//!
//! A value's position is its row-major index. From the lowest, its bits are: its place in a run of four neighbours, its
//! thread, and which of that thread's runs it is in. The first and the last together are its slot, an index into the
//! thread's registers. A tile with too few positions for all threads is duplicated in the remaining ones, so one row is
//! laid out just as it is within a larger tile.

use super::outline::is_outline;
use crate::thread::threadIdx_x;

pub const THREADS: usize = 256;
/// Four `f32` make the widest access that there is.
pub const RUN: usize = 4;
/// The values in one run of every thread.
pub const SPAN: usize = THREADS * RUN;
pub const MAX_SLOTS: usize = 64;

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

/// The bits of a position that a slot gives.
#[inline]
pub const fn offset_of(slot: usize) -> usize {
    slot % RUN + slot / RUN * SPAN
}

#[inline]
pub const fn slot_of(position: usize) -> usize {
    position % RUN + position / SPAN * RUN
}

#[inline]
pub const fn thread_of(position: usize) -> usize {
    position / RUN % THREADS
}

const fn last_digit(number: usize) -> u8 {
    if number == 0 { b' ' } else { b'0' + (number % 10) as u8 }
}

pub struct Layout<const R: usize, const C: usize>;

impl<const R: usize, const C: usize> Layout<R, C> {
    pub const LEN: usize = {
        assert!(R.is_power_of_two() && C.is_power_of_two(), "a tile's sizes must be powers of two");
        assert!(R * C <= THREADS * MAX_SLOTS, "a tile has at most 16384 values");
        assert!(R <= SPAN || C == 1, "a tile with several columns has at most 1024 rows");
        R * C
    };
    pub const SLOTS: usize = slot_of(Self::LEN - 1) + 1;
    pub const IS_REPEATED: bool = Self::LEN < SPAN;
    /// `R,C` in decimal, padded with spaces.
    pub const TEXT: [u8; 11] = {
        let mut text = *b"     ,     ";
        let (mut rows, mut columns, mut place) = (Self::LEN / C, C, 5);
        while place > 0 {
            place -= 1;
            (text[place], text[place + 6]) = (last_digit(rows), last_digit(columns));
            (rows, columns) = (rows / 10, columns / 10);
        }
        text
    };

    /// The bits of a position that this thread gives.
    #[inline]
    pub fn start() -> usize {
        thread() * RUN % Self::LEN
    }

    #[inline]
    pub fn position(slot: usize) -> usize {
        Self::start() | offset_of(slot)
    }

    /// Whether this thread is the first to hold its values. For each position, exactly one thread is.
    #[inline]
    pub fn is_owner() -> bool {
        thread() * RUN < Self::LEN
    }

    /// Not a loop, which LLVM might not unroll: an index that is no constant would move a tile to memory.
    #[inline(always)]
    pub fn each_slot(mut visit: impl FnMut(usize)) {
        macro_rules! unrolled {
            ($($first:literal: $($slot:literal)*;)*) => {$(
                if const { Self::SLOTS > $first } {
                    visit($first);
                    $(visit($slot);)*
                }
            )*};
        }
        if is_outline() {
            return;
        }
        unrolled! {
            0:;
            1:;
            2: 3;
            4: 5 6 7;
            8: 9 10 11 12 13 14 15;
            16: 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31;
            32: 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63;
        }
    }
}
