//! Kernels whose body runs once for each tile of their outputs. This module spreads a tile over a block's threads.
//!
//! A kernel reads tiles from each [`View`], computes with them, and stores one into its own [`Piece`] of each output.

mod copy;
mod exchange;
mod layout;
mod once;
mod operators;
mod outline;
mod piece;
mod product;
mod rearrange;
mod ring;
mod staged;
mod strip;
mod view;
mod warp_product;
mod warpgroup_product;
mod window;

use core::mem::MaybeUninit;

use layout::{Layout, MAX_SLOTS, RUN};
pub use once::{Outcome, once};
use outline::{Lineage, require_pure};
pub use piece::Piece;
pub use product::{Factor, Operand, mma, mma_tf32};
pub use rearrange::Place;
pub use staged::Staged;
pub use strip::Strip;
pub use view::View;

use crate::parameter::Element;

/// `R` rows of `C` values, in registers. A one-dimensional tile is a single column.
///
/// `R` and `C` are powers of two. A tile has at most 16,384 values, or twice that if both sizes are 16 or more. It has
/// at most 1,024 rows if it has several columns.
#[derive(Clone, Copy)]
#[must_use]
pub struct Tile<T: Copy, const R: usize, const C: usize = 1> {
    /// This thread's values fill the first `Layout::SLOTS`. Stable Rust cannot compute an array's length from `R` and
    /// `C`, but every index is a constant, so the unused slots are optimised away.
    slots: [MaybeUninit<T>; MAX_SLOTS],
    lineage: Lineage,
}

impl<T: Copy, const R: usize, const C: usize> Tile<T, R, C> {
    /// The caller must `set` every slot.
    #[inline(always)]
    fn unfilled(lineage: Lineage) -> Self {
        Self { slots: [const { MaybeUninit::uninit() }; MAX_SLOTS], lineage }
    }

    #[inline(always)]
    fn from_slots(lineage: Lineage, mut value: impl FnMut(usize) -> T) -> Self {
        let mut tile = Self::unfilled(lineage);
        Layout::<R, C>::each_slot(|slot| tile.set(slot, value(slot)));
        tile
    }

    #[inline]
    fn get(&self, slot: usize) -> T {
        // SAFETY: `from_slots` filled these.
        unsafe { self.slots[slot % Layout::<R, C>::SLOTS].assume_init() }
    }

    #[inline]
    fn run(&self, first: usize) -> [T; RUN] {
        [self.get(first), self.get(first + 1), self.get(first + 2), self.get(first + 3)]
    }

    #[inline]
    fn set(&mut self, slot: usize, value: T) {
        self.slots[slot] = MaybeUninit::new(value);
    }

    /// `value` everywhere.
    #[inline(always)]
    pub fn splat(value: T) -> Self {
        const { Layout::<R, C>::check() };
        Self::from_slots(Lineage::NONE, |_| value)
    }

    /// `value(row, column)` at each place, counted from the tile's own corner.
    #[inline(always)]
    pub fn from_fn(value: impl Fn(usize, usize) -> T) -> Self {
        const { Layout::<R, C>::check() };
        require_pure(&|(row, column)| value(row, column));
        Self::from_slots(Lineage::NONE, |slot| {
            let [row, column] = Layout::<R, C>::place(slot);
            value(row, column)
        })
    }

    /// `change` of each value: a conversion, or any maths. It cannot have a side effect.
    #[inline(always)]
    pub fn map<U: Copy>(self, change: impl Fn(T) -> U) -> Tile<U, R, C> {
        require_pure(&change);
        Tile::from_slots(self.lineage, |slot| change(self.get(slot)))
    }

    /// The pairs of this tile's values and `other`'s, for [`map`](Self::map).
    #[inline(always)]
    pub fn zip<U: Copy>(self, other: Tile<U, R, C>) -> Tile<(T, U), R, C> {
        Tile::from_slots(self.lineage | other.lineage, |slot| (self.get(slot), other.get(slot)))
    }

    /// The same values, as a group of their own that is no part of any tensor.
    ///
    /// A reduction is otherwise taken to be of whole rows or columns, and the launch refuses a tensor in which they are
    /// longer than the tile. `x.as_group().row_max()` asks for the greatest of each row's `C` values in this tile.
    #[inline(always)]
    pub fn as_group(mut self) -> Self {
        self.lineage = Lineage::NONE;
        self
    }

    #[inline(always)]
    fn combine<U: Copy>(self, other: Self, operate: impl Fn(T, T) -> U) -> Tile<U, R, C> {
        require_pure(&|(a, b)| operate(a, b));
        Tile::from_slots(self.lineage | other.lineage, |slot| operate(self.get(slot), other.get(slot)))
    }
}

impl<const R: usize, const C: usize> Tile<bool, R, C> {
    /// `yes` where this is true, and `no` elsewhere. Each is a tile or a scalar.
    #[inline(always)]
    pub fn select<T: Copy>(self, yes: impl Into<Tile<T, R, C>>, no: impl Into<Tile<T, R, C>>) -> Tile<T, R, C> {
        let (yes, no) = (yes.into(), no.into());
        let lineage = self.lineage | yes.lineage | no.lineage;
        Tile::from_slots(lineage, |slot| if self.get(slot) { yes.get(slot) } else { no.get(slot) })
    }
}

impl<T: Element, const R: usize, const C: usize> From<T> for Tile<T, R, C> {
    #[inline(always)]
    fn from(value: T) -> Self {
        Self::splat(value)
    }
}
