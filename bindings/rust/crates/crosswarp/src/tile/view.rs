//! The tensors that tiles come from.

use core::marker::PhantomData;
use core::panic::Location;

use super::layout::Layout;
use super::outline::{self, Lineage, Reach, is_outline};
use super::window::{Matrix, Window};
use super::{Place, Tile};
use crate::parameter::{Element, Parameter};
use crate::stop::stop;

/// A tensor's axes, as the launch passes them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Axes<const AXES: usize> {
    pub(super) shape: [usize; AXES],
    strides: [isize; AXES],
}

impl<const AXES: usize> Axes<AXES> {
    pub(super) const COUNT: usize = {
        assert!(matches!(AXES, 2..=4), "a View or a Piece has 2, 3 or 4 axes");
        AXES
    };

    /// The last two axes, at the indices `outer` along those before. If there is one of those, it takes `outer[1]`.
    #[inline]
    pub(super) fn matrix<T>(&self, address: *mut T, outer: [usize; 2]) -> Matrix<T> {
        let along = |axis: usize| match (axis + AXES).checked_sub(4) {
            Some(own) => self.strides[own].wrapping_mul(outer[axis] as isize),
            None => 0,
        };
        Matrix {
            address: address.wrapping_offset(along(0)).wrapping_offset(along(1)),
            shape: [self.shape[AXES - 2], self.shape[AXES - 1]],
            strides: [self.strides[AXES - 2], self.strides[AXES - 1]],
        }
    }
}

/// A tensor that a kernel reads, tile by tile. One with a single axis is a column.
///
/// With 3 or 4 `AXES` it is a stack of matrices, of which `at` gives one.
#[derive(Clone, Copy)]
pub struct View<'a, T, const AXES: usize = 2> {
    address: *mut T,
    axes: Axes<AXES>,
    pub(super) source: Source,
    borrow: PhantomData<&'a [T]>,
}

/// The kernel's parameter that a matrix is part of.
#[derive(Clone, Copy)]
pub struct Source {
    pub tensor: *const (),
    pub rank: usize,
    /// As [`Axes::matrix`] takes it.
    pub outer: [usize; 2],
}

impl<'a, T: Element, const AXES: usize> View<'a, T, AXES> {
    /// Its size along each axis.
    #[inline]
    pub fn shape(&self) -> [usize; AXES] {
        self.axes.shape
    }

    #[inline]
    fn layer(&self, outer: [usize; 2], is_inside: bool, location: &Location) -> View<'a, T> {
        if !is_inside {
            stop("this index is outside its tensor", location);
        }
        let Matrix { address, shape, strides } = self.axes.matrix(self.address, outer);
        View { address, axes: Axes { shape, strides }, source: Source { outer, ..self.source }, borrow: PhantomData }
    }
}

impl<'a, T: Element> View<'a, T, 3> {
    /// The matrix at this index along the first axis.
    ///
    /// # Panics
    /// If there is none.
    #[inline]
    #[track_caller]
    pub fn at(&self, [i]: [usize; 1]) -> View<'a, T> {
        self.layer([0, i], i < self.axes.shape[0], Location::caller())
    }
}

impl<'a, T: Element> View<'a, T, 4> {
    /// The matrix at these indices along the first two axes.
    ///
    /// # Panics
    /// If there is none.
    #[inline]
    #[track_caller]
    pub fn at(&self, [i, j]: [usize; 2]) -> View<'a, T> {
        self.layer([i, j], i < self.axes.shape[0] && j < self.axes.shape[1], Location::caller())
    }
}

impl<T: Element> View<'_, T> {
    #[inline]
    pub(super) fn matrix(&self) -> Matrix<T> {
        self.axes.matrix(self.address, [0, 0])
    }

    /// The lineage along one axis of a tile of this `size`. It panics if there is no such tile.
    #[inline(always)]
    #[track_caller]
    pub(super) fn require_tile(&self, axis: usize, size: usize, index: usize) -> u64 {
        let lineage = outline::load(0, self.source.tensor, axis, size, index, Reach::Inside);
        // An empty axis has one tile, so that a sum along it is 0.
        if !is_outline() && lineage != 0 && index != 0 && index.saturating_mul(size) >= self.axes.shape[axis] {
            stop("this tile is wholly outside its tensor; `load_padded` takes any index", Location::caller());
        }
        lineage
    }

    /// The tile whose corner is at row `index[0] * R` and column `index[1] * C`. What lies outside is `padding`.
    ///
    /// # Panics
    /// If the tensor has no such tile. Where the build can tell the index, the launch is refused instead.
    #[inline(always)]
    #[track_caller]
    pub fn load<const R: usize, const C: usize>(&self, index: [usize; 2], padding: T) -> Tile<T, R, C> {
        const { Layout::<R, C>::check() };
        let lineage = Lineage([self.require_tile(0, R, index[0]), self.require_tile(1, C, index[1])]);
        // SAFETY: nothing writes this tensor.
        unsafe { Window::new(&self.matrix(), index).read(lineage, padding) }
    }

    /// As [`load`](Self::load), but the tensor may be any amount too small: a tile outside it is all `padding`.
    #[inline(always)]
    pub fn load_padded<const R: usize, const C: usize>(&self, index: [usize; 2], padding: T) -> Tile<T, R, C> {
        const { Layout::<R, C>::check() };
        let lineage = Lineage::of::<R, C>(self.source.tensor, index, Reach::Padded);
        // SAFETY: nothing writes this tensor.
        unsafe { Window::new(&self.matrix(), index).read(lineage, padding) }
    }

    /// As [`load_padded`](Self::load_padded), with the corner moved by some rows and columns, for a stencil's halo.
    /// With `by` of `[0, -1]`, each place gets the element to its left.
    #[inline(always)]
    pub fn load_shifted<const R: usize, const C: usize>(
        &self,
        index: [usize; 2],
        by: [isize; 2],
        padding: T,
    ) -> Tile<T, R, C> {
        const { Layout::<R, C>::check() };
        let along = |axis: usize, size: usize, offset: usize| {
            index[axis].checked_mul(size)?.checked_add(offset)?.checked_add_signed(by[axis])
        };
        Tile::from_slots(Lineage::of::<R, C>(self.source.tensor, index, Reach::Shifted), |slot| {
            let [row, column] = Layout::<R, C>::place(slot);
            along(0, R, row).zip(along(1, C, column)).and_then(|place| self.get(place.into())).unwrap_or(padding)
        })
    }

    /// The element in this row and column, if there is one.
    #[inline]
    pub fn get(&self, place: [usize; 2]) -> Option<T> {
        let is_inside = place[0] < self.axes.shape[0] && place[1] < self.axes.shape[1];
        // SAFETY: it is inside the tensor, which nothing writes.
        is_inside.then(|| unsafe { self.matrix().element(place).read() })
    }

    #[inline]
    #[track_caller]
    fn require_places<P: Place>(&self) {
        if !P::IS_PAIR && self.axes.shape[1] > 1 {
            stop("a gather from a tensor with several columns takes `rows.zip(columns)`", Location::caller());
        }
    }

    /// The element at each of `places`: an index into a vector, or a pair of a row and a column.
    ///
    /// # Panics
    /// If a place is outside the tensor. That goes for the padding of `places` too.
    #[inline(always)]
    #[track_caller]
    pub fn gather<P: Place, const R: usize, const C: usize>(&self, places: Tile<P, R, C>) -> Tile<T, R, C> {
        self.require_places::<P>();
        let location = Location::caller();
        Tile::from_slots(places.lineage, |slot| {
            let element = self.get(places.get(slot).row_and_column());
            element.unwrap_or_else(|| {
                stop("this gathers from outside its tensor; `gather_padded` takes any index", location)
            })
        })
    }

    /// As [`gather`](Self::gather), but a place outside the tensor, or a negative one, gives `padding`.
    #[inline(always)]
    #[track_caller]
    pub fn gather_padded<P: Place, const R: usize, const C: usize>(
        &self,
        places: Tile<P, R, C>,
        padding: T,
    ) -> Tile<T, R, C> {
        self.require_places::<P>();
        Tile::from_slots(places.lineage, |slot| self.get(places.get(slot).row_and_column()).unwrap_or(padding))
    }

    /// A tile of these `rows`, from column `index * C` on, as from a table of embeddings. What lies past the last column
    /// is `padding`.
    ///
    /// # Panics
    /// If the tensor has no such row or columns. That goes for the padding of `rows` too.
    #[inline(always)]
    #[track_caller]
    pub fn gather_rows<P: Place + crate::Number, const R: usize, const C: usize>(
        &self,
        rows: Tile<P, R>,
        index: usize,
        padding: T,
    ) -> Tile<T, R, C> {
        const { Layout::<R, C>::check() };
        let (rows, location) = (rows.per_row::<C>(), Location::caller());
        Tile::from_slots(Lineage([rows.lineage.0[0], self.require_tile(1, C, index)]), |slot| {
            let [row, _] = rows.get(slot).row_and_column();
            if row >= self.axes.shape[0] {
                stop("this gathers a row that its tensor does not have", location);
            }
            self.get([row, index * C + Layout::<R, C>::place(slot)[1]]).unwrap_or(padding)
        })
    }
}

// SAFETY: the constants describe the words that `from_words` takes.
#[diagnostic::do_not_recommend]
unsafe impl<T: Element, const AXES: usize> Parameter for View<'_, T, AXES> {
    const FORM: &'static str = "view";
    const DTYPE: &'static str = T::DTYPE;
    const WIDTH: usize = Axes::<AXES>::COUNT;
    type First = *mut T;
    type Second = Axes<AXES>;

    #[inline]
    unsafe fn from_words(address: *mut T, axes: Axes<AXES>) -> Self {
        let source = Source { tensor: address.cast(), rank: AXES, outer: [0, 0] };
        Self { address, axes, source, borrow: PhantomData }
    }
}
