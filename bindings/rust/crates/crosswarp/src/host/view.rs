use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::dlpack::borrow_slice;
use super::dtype;
use super::error::{Error, ErrorKind, Result, check};
use super::library::{Owned, loaded};
use super::tensor_ref::{Handle, Held, TensorRef, dereferences, held, sizes, small};
use crate::DeviceCopy;

/// Borrowed elements that can be read: part of a tensor, a tensor with its axes changed, or a slice.
pub struct TensorView<'a, T>(Held<T>, PhantomData<&'a T>);

/// Borrowed elements that can be written.
pub struct TensorViewMut<'a, T>(Held<T>, PhantomData<&'a mut T>);

dereferences!(TensorView<'_, T>);
dereferences!(mut TensorViewMut<'_, T>);

impl<'a, T: DeviceCopy> TensorView<'a, T> {
    /// A slice as a tensor of the CPU device, with one axis and no copy.
    pub fn from_slice(elements: &'a [T]) -> Result<Self> {
        // SAFETY: the view holds the borrow, and is read-only.
        unsafe { borrow_slice(elements.as_ptr().cast_mut(), elements.len(), false) }.map(Self::new)
    }

    fn new(handle: Handle) -> Self {
        Self(held(handle), PhantomData)
    }
}

impl<'a, T: DeviceCopy> TensorViewMut<'a, T> {
    /// A slice as a tensor of the CPU device, with one axis and no copy. Its elements cannot be `bool`, since a kernel
    /// may store any byte there.
    pub fn from_slice(elements: &'a mut [T]) -> Result<Self> {
        if T::NUMBERS == "bool" {
            return Err(Error::new(ErrorKind::Usage, "a kernel cannot write a slice of bool: use a Tensor".to_owned()));
        }
        // SAFETY: the view holds the borrow, and any bits make a number.
        unsafe { borrow_slice(elements.as_mut_ptr(), elements.len(), true) }.map(Self::new)
    }

    fn new(handle: Handle) -> Self {
        Self(held(handle), PhantomData)
    }
}

impl<T: DeviceCopy> TensorRef<T> {
    /// The elements whose index along `axis` is in `range`.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<TensorView<'_, T>> {
        self.sliced(axis, range).map(TensorView::new)
    }

    /// The same, to be written.
    pub fn slice_mut(&mut self, axis: usize, range: impl RangeBounds<usize>) -> Result<TensorViewMut<'_, T>> {
        self.sliced(axis, range).map(TensorViewMut::new)
    }

    /// Cuts `axis` into disjoint pieces of these sizes, which add up to its own. Streams can write them side by side.
    ///
    /// ```
    /// use crosswarp::{Device, Tensor};
    ///
    /// let mut x = Tensor::<u8>::zeros(Device::best()?, &[5])?;
    /// let mut pieces = x.split_mut(0, &[2, 3])?;
    /// pieces[1].copy_from_slice(&[7, 8, 9])?;
    /// drop(pieces);
    /// assert_eq!(x.to_vec()?, [0, 0, 7, 8, 9]);
    /// # Ok::<(), crosswarp::Error>(())
    /// ```
    pub fn split_mut(&mut self, axis: usize, sizes: &[usize]) -> Result<Vec<TensorViewMut<'_, T>>> {
        Ok(self.pieces(axis, sizes)?.into_iter().map(TensorViewMut::new).collect())
    }

    /// The two pieces before and from `middle`, along `axis`.
    pub fn split_at_mut(&mut self, axis: usize, middle: usize) -> Result<(TensorViewMut<'_, T>, TensorViewMut<'_, T>)> {
        let (before, after) = (self.sliced(axis, ..middle)?, self.sliced(axis, middle..)?);
        Ok((TensorViewMut::new(before), TensorViewMut::new(after)))
    }

    /// The same elements with another shape. They must be in row-major order.
    pub fn reshape(&self, shape: &[usize]) -> Result<TensorView<'_, T>> {
        self.reshaped(shape).map(TensorView::new)
    }

    /// The same, to be written.
    pub fn reshape_mut(&mut self, shape: &[usize]) -> Result<TensorViewMut<'_, T>> {
        self.reshaped(shape).map(TensorViewMut::new)
    }

    /// The same elements with two axes swapped.
    pub fn transpose(&self, first: usize, second: usize) -> Result<TensorView<'_, T>> {
        self.transposed(first, second).map(TensorView::new)
    }

    /// The same, to be written.
    pub fn transpose_mut(&mut self, first: usize, second: usize) -> Result<TensorViewMut<'_, T>> {
        self.transposed(first, second).map(TensorViewMut::new)
    }

    fn size_along(&self, axis: usize) -> Result<usize> {
        let refusal = || format!("axis is {axis}, but the tensor has rank {}", self.shape().len());
        self.shape().get(axis).copied().ok_or_else(|| Error::new(ErrorKind::Contract, refusal()))
    }

    /// The library checks an axis, but would accept the one inside an element.
    fn visible(&self, axis: usize) -> Result<i32> {
        if dtype::hidden_axis::<T>().is_some() {
            self.size_along(axis)?;
        }
        Ok(small(axis))
    }

    fn sliced(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Handle> {
        let refusal = |text| Err(Error::new(ErrorKind::Contract, text));
        let size = self.size_along(axis)?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => size,
        };
        if start > end || end > size {
            return refusal(format!("the range is {start}..{end}, but must lie within 0..{size}, along axis {axis}"));
        }
        Ok(self.pieces(axis, &[start, end - start, size - end])?.swap_remove(1))
    }

    fn pieces(&self, axis: usize, lengths: &[usize]) -> Result<Vec<Handle>> {
        let (whole, lengths, axis) = (self.handle.owned.get(), sizes(lengths)?, self.visible(axis)?);
        let mut made = vec![std::ptr::null_mut(); lengths.len()];
        // SAFETY: both arrays have that many items.
        unsafe { check((loaded().cw_tensor_split)(whole, lengths.as_ptr(), made.len(), axis, made.as_mut_ptr())) }?;
        // SAFETY: each is a new handle.
        Ok(made
            .into_iter()
            .map(|raw| Handle::new(unsafe { Owned::from_raw(raw) }, self.handle.keeper.clone()))
            .collect())
    }

    fn reshaped(&self, shape: &[usize]) -> Result<Handle> {
        let (whole, shape) = (self.handle.owned.get(), sizes(&dtype::whole_shape::<T>(shape))?);
        // SAFETY: it reads at most the sizes that there are.
        let owned = unsafe {
            Owned::new(|made| (loaded().cw_tensor_reshape)(whole, shape.as_ptr(), small(shape.len()), made))
        }?;
        Ok(Handle::new(owned, self.handle.keeper.clone()))
    }

    fn transposed(&self, first: usize, second: usize) -> Result<Handle> {
        let (whole, first, second) = (self.handle.owned.get(), self.visible(first)?, self.visible(second)?);
        // SAFETY: the handle is live.
        let owned = unsafe { Owned::new(|made| (loaded().cw_tensor_transpose)(whole, first, second, made)) }?;
        Ok(Handle::new(owned, self.handle.keeper.clone()))
    }
}
