use core::marker::PhantomData;

use crate::thread::ThreadIndex;

/// A tensor that a kernel writes. All threads hold it, and each may touch the element at its own index.
pub struct DisjointSlice<'a, T> {
    address: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T> DisjointSlice<'_, T> {
    /// # Safety
    /// `address` holds `len` elements, which nothing reaches but each thread's one `DisjointSlice`.
    #[inline]
    pub(crate) unsafe fn from_raw_parts(address: *mut T, len: usize) -> Self {
        Self { address, len, borrow: PhantomData }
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

    /// This thread's element, unless `index` is past the end.
    #[inline]
    pub fn get_mut(&mut self, index: ThreadIndex) -> Option<&mut T> {
        let index = index.get();
        // SAFETY: no other thread has this index. This one can get it again, but not while `self` is borrowed.
        (index < self.len).then(|| unsafe { self.get_unchecked_mut(index) })
    }

    /// Any element.
    ///
    /// # Safety
    /// `index` is below [`len`](Self::len), and no other thread touches that element meanwhile.
    #[inline]
    pub unsafe fn get_unchecked_mut(&mut self, index: usize) -> &mut T {
        // SAFETY: the caller's.
        unsafe { &mut *self.address.add(index) }
    }
}
