use core::marker::PhantomData;

use crate::parameter::{Holds, Parameter, start_of};
use crate::parts::{
    BlockRows, BlockTiles, Dealt, GridStride, LinearTiles, RowMajorTiles, RuntimeRowMajorTiles, Shape, ThreadRows,
    WarpRows, side,
};
use crate::record::{decimals, text};
use crate::thread::{BlockIndex, Index1D, Index2D, IndexSpace, Runtime2DIndex, ThreadIndex, WarpIndex};

unsafe extern "C" {
    /// A marker for the build. If a kernel cannot reach it, the launch must have an owner for each element
    /// of an `out` tensor.
    #[link_name = "crosswarp.marker.any_element"]
    safe fn may_write_any_element();
}

/// A tensor that a kernel writes. All threads hold it, and each may touch the elements that `Space` gives it.
pub struct DisjointSlice<'a, T, Space = Index1D> {
    pub(crate) address: *mut T,
    /// Stored here and not passed to each access, so that all threads agree on it.
    pub(crate) shape: Shape,
    borrow: PhantomData<&'a mut [T]>,
    space: PhantomData<fn() -> Space>,
}

impl<T, Space> DisjointSlice<'_, T, Space> {
    #[inline]
    fn new(address: *mut T, shape: Shape) -> Self {
        Self { address, shape, borrow: PhantomData, space: PhantomData }
    }

    /// A slice of any memory, for a space that needs no width at run time.
    ///
    /// # Safety
    /// `address` is aligned and holds `len` elements, which nothing reaches but each thread's one such `DisjointSlice`.
    #[inline]
    pub unsafe fn from_raw_parts(address: *mut T, len: usize) -> Self {
        Self::new(address, Shape { len, width: 0, height: 0 })
    }

    /// The same, with whole rows of `width` elements.
    ///
    /// # Safety
    /// That of [`from_raw_parts`](Self::from_raw_parts), and every thread gives the same `width`.
    #[inline]
    pub unsafe fn from_raw_parts_with_space(address: *mut T, len: usize, width: u32) -> Self {
        let width = width as usize;
        Self::new(address, Shape { len, width, height: len.checked_div(width).unwrap_or(0) })
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.shape.len
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The address of the first element.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        may_write_any_element();
        self.address
    }

    /// Any element.
    ///
    /// # Safety
    /// `index` is below [`len`](Self::len), and no other thread touches that element meanwhile.
    #[inline]
    pub unsafe fn get_unchecked_mut(&mut self, index: usize) -> &mut T {
        may_write_any_element();
        // SAFETY: the caller's.
        unsafe { &mut *self.address.add(index) }
    }
}

impl<T, Space: IndexSpace> DisjointSlice<'_, T, Space> {
    /// This thread's element, unless it is past the end.
    #[inline]
    pub fn get_mut(&mut self, _index: ThreadIndex<Space>) -> Option<&mut T> {
        // The position is computed again, since the index may have been made for a slice of another width.
        Some(self.get_mut_indexed()?.0)
    }

    /// This thread's element and its index, if it has one.
    #[inline]
    pub fn get_mut_indexed<'kernel>(&mut self) -> Option<(&mut T, ThreadIndex<'kernel, Space>)> {
        let position = Space::position(self.shape.width).filter(|&position| position < self.len())?;
        // SAFETY: no other thread has this position. This one can get it again, but not while `self` is borrowed.
        Some((unsafe { &mut *self.address.add(position) }, ThreadIndex::new(position)))
    }
}

impl<T, Space> Holds for DisjointSlice<'_, T, Space> {
    type Item = T;
}

/// The forms are those that `frontends/rust/records.cpp` reads. A part is its rows, its columns, and its threads.
macro_rules! parameters {
    (|$second:ident: $Second:ty| $shape:expr;
     $([$($generics:tt)*] $Space:ty: $form:literal $(of $WIDTH:ident)? $(in $part:expr)?;)*) => {$(
        // SAFETY: the constants describe the words that `from_words` takes.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Copy, $($generics)*> Parameter for DisjointSlice<'_, T, $Space> {
            const FORM: &'static str = $form;
            const DTYPE: &'static str = "";
            $(const WIDTH: usize = $WIDTH;)?
            $(const PART: &'static str = text(&const { decimals($part) });)?
            type First = *mut T;
            type Second = $Second;

            #[inline]
            unsafe fn from_words(address: *mut T, $second: $Second) -> Self {
                let shape = $shape;
                // SAFETY: the contract makes it contiguous and aligned, and lets nothing overlap it.
                Self::new(unsafe { start_of(address, shape.len) }, shape)
            }
        }
    )*};
}

parameters! {
    |len: usize| Shape { len, width: 0, height: 0 };
    [] Index1D: "disjoint slice";
    [const WIDTH: usize] Index2D<WIDTH>: "disjoint slice" of WIDTH;
    [] WarpIndex: "disjoint by warp";
    [] BlockIndex: "disjoint by block";
    [] GridStride: "disjoint strides";
    [const N: usize] LinearTiles<N>: "disjoint chunks" in [1, side(N), 1];
    [const R: usize, const C: usize, const WIDTH: usize] RowMajorTiles<R, C, WIDTH>:
        "disjoint tiles" of WIDTH in [side(R), side(C), 1];
}

macro_rules! matrices {
    ($([$($generics:tt)*] $Space:ty: $form:literal $(in $part:expr)?;)*) => {
        parameters!(|shape: Shape| shape; $([$($generics)*] $Space: $form $(in $part)?;)*);
        $(impl<T, $($generics)*> DisjointSlice<'_, T, $Space> {
            /// The tensor's columns.
            #[inline]
            pub fn row_width(&self) -> usize {
                self.shape.width
            }

            /// The tensor's rows.
            #[inline]
            pub fn rows(&self) -> usize {
                self.shape.height
            }
        })*
    };
}

matrices! {
    [] Runtime2DIndex: "disjoint matrix";
    [] ThreadRows: "disjoint matrix rows";
    [] WarpRows: "disjoint matrix rows by warp";
    [] BlockRows: "disjoint matrix rows by block";
    [const R: usize, const C: usize] RuntimeRowMajorTiles<R, C>: "disjoint matrix tiles" in [side(R), side(C), 1];
    [const R: usize, const C: usize, const E: usize] BlockTiles<R, C, E>:
        "disjoint matrix tiles by block" in [R, C, Dealt::<R, C, E>::THREADS];
}
