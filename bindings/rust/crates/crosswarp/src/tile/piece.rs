//! The tensors that tiles go to, and which block has which tile of them.

use core::marker::PhantomData;
use core::panic::Location;

use super::Tile;
use super::exchange::meet;
use super::layout::Layout;
use super::outline::{self, Lineage, Reach, is_outline};
use super::view::Axes;
use super::window::{Matrix, Window};
use crate::parameter::{Element, Parameter};
use crate::record::{Decimal, join};
use crate::stop::stop;
use crate::thread::{blockIdx_x, blockIdx_y, blockIdx_z, gridDim_x, gridDim_y, gridDim_z};

/// This block's own tile of an output, which no other block can reach.
///
/// With 3 or 4 `AXES` the output is a stack of matrices, and the tile lies in the one that `outer` names.
pub struct Piece<'a, T, const R: usize, const C: usize = 1, const AXES: usize = 2> {
    address: *mut T,
    axes: Axes<AXES>,
    /// As [`Axes::matrix`] takes it.
    outer: [usize; 2],
    index: [usize; 2],
    borrow: PhantomData<&'a mut [T]>,
}

impl<T: Element, const R: usize, const C: usize, const AXES: usize> Piece<'_, T, R, C, AXES> {
    /// The size of the whole output along each axis.
    #[inline]
    pub fn shape(&self) -> [usize; AXES] {
        self.axes.shape
    }

    /// Which of its matrix's tiles it is, as [`View::load`](super::View::load) counts them.
    #[inline]
    pub fn index(&self) -> [usize; 2] {
        self.index
    }

    #[inline]
    fn matrix(&self) -> Matrix<T> {
        self.axes.matrix(self.address, self.outer)
    }

    /// What it holds now. What lies outside the output is `padding`.
    #[inline(always)]
    pub fn load(&self, padding: T) -> Tile<T, R, C> {
        const { Layout::<R, C>::check() };
        let lineage = Lineage::of::<R, C>(self.address.cast(), self.index, Reach::Padded);
        let window = Window::new(&self.matrix(), self.index);
        // Otherwise only this thread stores to its elements, but in `store_part`.
        let is_others = Layout::<R, C>::IS_REPEATED || window.is_striped();
        // SAFETY: no thread stores while the others are between two meetings for a load.
        apart_if(is_others, || unsafe { window.read(lineage, padding) })
    }

    /// Stores as much of `tile` as lies inside the output.
    #[inline(always)]
    pub fn store(&mut self, tile: Tile<T, R, C>) {
        outline::store(tile.lineage.0[0], self.address.cast(), 0, false);
        outline::store(tile.lineage.0[1], self.address.cast(), 1, false);
        // SAFETY: no other block has this index, and each position is always stored by the same thread.
        unsafe { Window::new(&self.matrix(), self.index).write(tile) }
    }

    /// The window on a part, whose elements belong to other threads than the whole piece's do.
    #[inline(always)]
    #[track_caller]
    fn part<const H: usize, const W: usize>(&self, index: [usize; 2]) -> Window<T, H, W> {
        if index[0] >= R.div_ceil(H) || index[1] >= C.div_ceil(W) {
            stop("this part is outside its piece", Location::caller());
        }
        outline::require_uniform();
        outline::require_same(index[0]);
        outline::require_same(index[1]);
        Window::new(&self.matrix().tile::<R, C>(self.index), index)
    }

    /// What one part holds now: the `H` by `W` tile with this index, counted from the piece's own corner. What lies
    /// outside the piece or the output is `padding`.
    ///
    /// # Panics
    /// If the piece has no such part.
    #[inline(always)]
    #[track_caller]
    pub fn load_part<const H: usize, const W: usize>(&self, index: [usize; 2], padding: T) -> Tile<T, H, W> {
        const { Layout::<H, W>::check() };
        let window = self.part(index);
        let along = |axis: usize, is_whole: bool| if is_whole { self.index[axis] } else { outline::COMPUTED };
        let lineage = Lineage::of::<H, W>(self.address.cast(), [along(0, H == R), along(1, W == C)], Reach::Padded);
        // SAFETY: all threads are here, and none stores.
        apart_if(true, || unsafe { window.read(lineage, padding) })
    }

    /// Stores as much of `tile` as lies inside the piece and the output, as the part with this index. So a piece may be
    /// larger than any tile, and of any size.
    ///
    /// # Panics
    /// If the piece has no such part.
    #[inline(always)]
    #[track_caller]
    pub fn store_part<const H: usize, const W: usize>(&mut self, index: [usize; 2], tile: Tile<T, H, W>) {
        let window = self.part(index);
        outline::store(tile.lineage.0[0], self.address.cast(), 0, const { H != R });
        outline::store(tile.lineage.0[1], self.address.cast(), 1, const { W != C });
        // SAFETY: it is inside this block's piece, and all threads are here, with the same window.
        apart_if(true, || unsafe { window.write(tile) });
    }
}

impl<T: Element, const R: usize, const C: usize> Piece<'_, T, R, C, 3> {
    /// Its index along the first axis, as `View::at` takes it.
    #[inline]
    pub fn outer(&self) -> [usize; 1] {
        [self.outer[1]]
    }
}

impl<T: Element, const R: usize, const C: usize> Piece<'_, T, R, C, 4> {
    /// Its indices along the first two axes, as `View::at` takes them.
    #[inline]
    pub fn outer(&self) -> [usize; 2] {
        self.outer
    }
}

/// Runs `work`, and if `is_needed`, has the block meet before and after it.
#[inline(always)]
fn apart_if<Result>(is_needed: bool, work: impl FnOnce() -> Result) -> Result {
    if is_needed {
        meet();
    }
    let result = work();
    if is_needed {
        meet();
    }
    result
}

/// The place in the grid whose tile this block has. Each block gets another.
///
/// Blocks start in order, x fastest. Those of a kernel with strips read the same inputs again and again, so the ones
/// that run at once should share as many as they can in the L2 cache.
#[inline]
fn place_in_grid(axes: usize) -> [usize; 3] {
    unsafe extern "C" {
        /// 0 if the kernel has no strip, and otherwise the most axes that any of its pieces has.
        #[link_name = "crosswarp.tile.order"]
        safe fn order(axes: usize) -> usize;
    }
    let [x, y, z] = [blockIdx_x() as usize, blockIdx_y() as usize, blockIdx_z() as usize];
    let counts = [gridDim_x() as usize, gridDim_y() as usize, gridDim_z() as usize];
    let number = x + counts[0] * (y + counts[1] * z);
    // Down a band of rows, and then right.
    let in_bands = |number: usize, rows: usize, columns: usize| {
        const HEIGHT: usize = 16;
        let (band, within) = divided(number, HEIGHT * columns);
        let (column, row) = divided(within, HEIGHT.min(rows - band * HEIGHT));
        [band * HEIGHT + row, column]
    };
    match order(axes) {
        0 => [x, y, z],
        2 => {
            let [row, column] = in_bands(number, counts[0], counts[1]);
            [row, column, 0]
        }
        _ => {
            let (matrix, within) = divided(number, counts[1] * counts[2]);
            let [row, column] = in_bands(within, counts[1], counts[2]);
            // In causal attention the last rows take longest, so they start first.
            [matrix, counts[1] - 1 - row, column]
        }
    }
}

/// The quotient and the remainder. No block runs if a count is 0.
#[inline]
fn divided(number: usize, count: usize) -> (usize, usize) {
    (number / count.max(1), number % count.max(1))
}

struct Sizes<const R: usize, const C: usize>;

impl<const R: usize, const C: usize> Sizes<R, C> {
    const TEXT: [u8; 21] = {
        assert!(matches!((R, C), (1..=0x7fff_ffff, 1..=0x7fff_ffff)), "a piece's sizes must be from 1 to 2^31 - 1");
        join(&[Decimal::<R>::TEXT, ",", Decimal::<C>::TEXT])
    };
}

// SAFETY: the constants describe the words that `from_words` takes.
#[diagnostic::do_not_recommend]
unsafe impl<T: Element, const R: usize, const C: usize, const AXES: usize> Parameter for Piece<'_, T, R, C, AXES> {
    const FORM: &'static str = "piece";
    const DTYPE: &'static str = T::DTYPE;
    const WIDTH: usize = Axes::<AXES>::COUNT;
    const TILE: &'static str = match str::from_utf8(&Sizes::<R, C>::TEXT) {
        Ok(text) => text,
        Err(_) => unreachable!(),
    };
    type First = *mut T;
    type Second = Axes<AXES>;

    #[inline(always)]
    unsafe fn from_words(address: *mut T, axes: Axes<AXES>) -> Self {
        let (matrix, index) = match is_outline() {
            // It knows a piece's rows by x, and its columns by y.
            true => (blockIdx_z() as usize, [blockIdx_x() as usize, blockIdx_y() as usize]),
            false => match place_in_grid(AXES) {
                [x, y, _] if AXES == 2 => (0, [x, y]),
                [x, y, z] => (x, [y, z]),
            },
        };
        let outer = if AXES == 4 { divided(matrix, axes.shape[1]).into() } else { [0, matrix] };
        Self { address, axes, outer, index, borrow: PhantomData }
    }
}
