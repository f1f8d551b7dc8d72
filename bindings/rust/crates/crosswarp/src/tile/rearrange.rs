//! Operations that may take any of a tile's values to any place, by way of shared memory.

use core::panic::Location;

use super::Tile;
use super::layout::Layout;
use super::outline::{self, Lineage, require_pure};
use crate::parameter::Element;
use crate::stop::stop;

/// What a gather takes: an integer, which is an index into a vector, or a pair of them, which are a row and a column.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no place in a tensor",
    label = "wanted an integer, or a pair of them"
)]
pub trait Place: Sealed {}

impl<P: Sealed> Place for P {}

pub trait Sealed: Copy {
    const IS_PAIR: bool = false;

    /// A negative index gives one that no tensor has.
    fn row_and_column(self) -> [usize; 2];
}

pub trait Index: Sealed {}

macro_rules! indices {
    ($($type:ty)*) => {$(
        impl Index for $type {}

        impl Sealed for $type {
            #[inline]
            fn row_and_column(self) -> [usize; 2] {
                [self as usize, 0]
            }
        }
    )*};
}

indices!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

impl<Row: Index, Column: Index> Sealed for (Row, Column) {
    const IS_PAIR: bool = true;

    #[inline]
    fn row_and_column(self) -> [usize; 2] {
        [self.0.row_and_column()[0], self.1.row_and_column()[0]]
    }
}

impl<T: Element, const R: usize, const C: usize> Tile<T, R, C> {
    /// Its rows as columns.
    #[inline(always)]
    pub fn transpose(self) -> Tile<T, C, R> {
        self.stage(|staged| staged.transpose().load())
    }

    /// The same values in another shape, row by row. Unless that only turns a vector, the result is
    /// [a group](Self::as_group) of its own.
    #[inline(always)]
    pub fn reshape<const H: usize, const W: usize>(self) -> Tile<T, H, W> {
        const { assert!(H * W == R * C, "a reshape must keep the number of values") };
        let lineage = match (H, W) {
            _ if H == R => self.lineage,
            (1, _) | (_, 1) if H == C => self.lineage.transposed(),
            _ => Lineage::NONE,
        };
        if const { H == R || (Layout::<R, C>::IN_RUNS && Layout::<H, W>::IN_RUNS) } {
            return Tile::from_slots(lineage, |slot| self.get(slot));
        }
        self.stage(|staged| {
            let start = Layout::<H, W>::start();
            Tile::from_slots(lineage, |slot| {
                let offset = Layout::<H, W>::offset_of(slot);
                staged.get([start / C, start % C], [offset / C, offset % C])
            })
        })
    }

    /// Its value at each of `places`, counted from its own corner.
    ///
    /// # Panics
    /// If a place is outside the tile.
    #[inline(always)]
    #[track_caller]
    pub fn gather<P: Place, const H: usize, const W: usize>(self, places: Tile<P, H, W>) -> Tile<T, H, W> {
        const { assert!(P::IS_PAIR || C == 1, "a gather from a tile with several columns takes `rows.zip(columns)`") };
        let location = Location::caller();
        self.stage(|staged| {
            Tile::from_slots(places.lineage, |slot| match places.get(slot).row_and_column() {
                place @ [row, column] if row < R && column < C => staged.get(place, [0, 0]),
                _ => stop("this gathers from outside its tile", location),
            })
        })
    }

    /// Combines each value with the one that is 1, 2, 4 and so on places earlier, in lines of `count` positions that are
    /// `step` apart.
    #[inline(always)]
    fn scan_lines(mut self, count: usize, step: usize, combine: impl Fn(T, T) -> T) -> Self {
        require_pure(&|(a, b)| combine(a, b));
        for round in 0..count.ilog2() {
            let later = self;
            self = later.stage(|staged| {
                Self::from_slots(later.lineage, |slot| {
                    let position = Layout::<R, C>::position(slot);
                    if position / step % count < 1 << round {
                        return later.get(slot);
                    }
                    let earlier = position - (step << round);
                    combine(staged.get([earlier / C, earlier % C], [0, 0]), later.get(slot))
                })
            });
        }
        self
    }

    /// At each place, all the values up to it, row by row, combined. `combine` must be associative, and gets the earlier
    /// side first. Like a reduction, a scan must see its whole axis.
    #[inline(always)]
    pub fn scan(self, combine: impl Fn(T, T) -> T) -> Self {
        outline::reduce(if R > 1 { self.lineage.0[0] } else { 0 });
        outline::reduce(if C > 1 { self.lineage.0[1] } else { 0 });
        self.scan_lines(R * C, 1, combine)
    }

    /// A [`scan`](Self::scan) of each row, from the left. `x.row_scan(|a, b| a + b)` gives running sums.
    #[inline(always)]
    pub fn row_scan(self, combine: impl Fn(T, T) -> T) -> Self {
        const { assert!(C > 1, "each row of this tile has one value: for a vector, use `scan`") };
        outline::reduce(self.lineage.0[1]);
        self.scan_lines(C, 1, combine)
    }

    /// A [`scan`](Self::scan) of each column, from the top.
    #[inline(always)]
    pub fn column_scan(self, combine: impl Fn(T, T) -> T) -> Self {
        outline::reduce(self.lineage.0[0]);
        self.scan_lines(R, C, combine)
    }
}
