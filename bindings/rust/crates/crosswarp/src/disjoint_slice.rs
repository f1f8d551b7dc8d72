use core::marker::PhantomData;

use crate::parameter::{Element, Parameter};
use crate::thread::{BlockIndex, Index1D, Index2D, IndexSpace, Runtime2DIndex, ThreadIndex, WarpIndex};

unsafe extern "C" {
    /// A marker for the build. If a kernel cannot reach it, the launch must have a thread for each element
    /// of an `out` tensor.
    #[link_name = "crosswarp.marker.any_element"]
    safe fn may_write_any_element();
}

/// A tensor that a kernel writes. All threads hold it, and each may touch the element that `Space` gives it.
pub struct DisjointSlice<'a, T, Space = Index1D> {
    address: *mut T,
    len: usize,
    /// Stored here and not passed to each access, so that all threads agree on it. Only `Runtime2DIndex` reads it.
    row_width: usize,
    borrow: PhantomData<&'a mut [T]>,
    space: PhantomData<fn() -> Space>,
}

impl<T, Space> DisjointSlice<'_, T, Space> {
    /// # Safety
    /// `address` holds `len` elements, which nothing reaches but each thread's one `DisjointSlice`.
    #[inline]
    pub(crate) unsafe fn from_raw_parts(address: *mut T, len: usize) -> Self {
        Self { address, len, row_width: 0, borrow: PhantomData, space: PhantomData }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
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
        let position = Space::position(self.row_width).filter(|&position| position < self.len)?;
        // SAFETY: no other thread has this position. This one can get it again, but not while `self` is borrowed.
        Some((unsafe { &mut *self.address.add(position) }, ThreadIndex::new(position)))
    }
}

impl<T> DisjointSlice<'_, T, Runtime2DIndex> {
    /// The tensor's columns.
    #[inline]
    pub fn row_width(&self) -> usize {
        self.row_width
    }
}

/// The second word of a slice with rows.
#[repr(C)]
pub struct Rows {
    len: usize,
    width: usize,
}

macro_rules! parameters {
    ($([$($generics:tt)*] $Space:ty: $form:literal $(of $WIDTH:ident)?, |$second:ident: $Second:ty| $len:expr, $width:expr;)*) => {$(
        // SAFETY: the constants describe the words that `from_words` takes.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Element, $($generics)*> Parameter for DisjointSlice<'_, T, $Space> {
            const FORM: &'static str = $form;
            const DTYPE: &'static str = T::DTYPE;
            $(const WIDTH: usize = $WIDTH;)?
            type First = *mut T;
            type Second = $Second;

            #[inline]
            unsafe fn from_words(address: *mut T, $second: $Second) -> Self {
                // SAFETY: the contract promises the same of a slice in any space.
                let DisjointSlice { address, len, .. } = unsafe { <DisjointSlice<T>>::from_words(address, $len) };
                Self { address, len, row_width: $width, borrow: PhantomData, space: PhantomData }
            }
        }
    )*};
}

parameters! {
    [] Runtime2DIndex: "disjoint rows", |rows: Rows| rows.len, rows.width;
    [const WIDTH: usize] Index2D<WIDTH>: "disjoint slice" of WIDTH, |len: usize| len, WIDTH;
    [] WarpIndex: "disjoint by warp", |len: usize| len, 0;
    [] BlockIndex: "disjoint by block", |len: usize| len, 0;
}
