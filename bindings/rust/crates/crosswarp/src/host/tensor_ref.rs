use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;

use super::device::{Device, Stream};
use super::dtype;
use super::error::{Error, ErrorKind, Result, check};
use super::library::{Owned, loaded};
use super::sys::{self, DLTensor, Status, cw_arg, cw_tensor};
use crate::device_copy::is_same;
use crate::{DeviceCopy, Element};

/// What keeps a tensor's memory alive, and orders the work on it.
#[derive(Clone)]
pub enum Keeper {
    /// The library does both.
    Library,
    /// It is a borrowed slice, on the CPU, where all work blocks. Nothing may keep it past the borrow.
    Borrow,
    /// Unless it `is_tracked`, launches on this stream pass its bare view, and the library learns of them later.
    Stream { home: Stream, is_tracked: bool },
}

pub struct Handle {
    pub owned: Owned<cw_tensor>,
    pub keeper: Keeper,
    /// As a launch on its own stream, if it has one, passes it.
    pub arg: cw_arg,
}

impl Handle {
    pub fn new(owned: Owned<cw_tensor>, keeper: Keeper) -> Self {
        let mut handle = Self { owned, keeper, arg: cw_arg::default() };
        handle.arg = match handle.keeper {
            Keeper::Stream { is_tracked: false, .. } => {
                cw_arg { kind: sys::ARG_VIEW, flags: 0, value: std::ptr::from_ref(handle.view()) as u64 }
            }
            _ => handle.tracked_arg(),
        };
        handle
    }

    pub fn tracked_arg(&self) -> cw_arg {
        cw_arg { kind: sys::ARG_TENSOR, flags: 0, value: self.owned.get() as u64 }
    }

    pub fn view(&self) -> &DLTensor {
        // SAFETY: it never changes, and lives as long as the handle.
        unsafe { &*(loaded().cw_tensor_view)(self.owned.get()) }
    }

    #[inline]
    pub fn home(&self) -> Option<&Stream> {
        if let Keeper::Stream { home, .. } = &self.keeper { Some(home) } else { None }
    }

    /// Orders its own stream, if it has one, with the work that the library tracks.
    pub fn settle(&self) -> Result<()> {
        let Some(home) = self.home() else { return Ok(()) };
        // SAFETY: the handle and the stream are live.
        unsafe { check((loaded().cw_tensor_order)(self.owned.get(), home.as_raw())) }
    }

    /// Does something that the library tracks, in order with the launches that it has not seen.
    ///
    /// # Safety
    /// `action` returns the status of one of the library's functions.
    pub unsafe fn tracked(&self, action: impl FnOnce(*const cw_tensor) -> Status) -> Result<()> {
        self.settle()?;
        // SAFETY: the caller's.
        unsafe { check(action(self.owned.get())) }?;
        self.settle()
    }

    pub fn check_stream(&self, stream: &Stream) -> Result<()> {
        let (own, other) = (Device::of(self.view().device), stream.device());
        let refusal = || format!("the stream is on {other}, but the tensor is on {own}");
        if own == other { Ok(()) } else { Err(Error::new(ErrorKind::Usage, refusal())) }
    }
}

pub fn sizes(sizes: &[usize]) -> Result<Vec<i64>> {
    let refusal = |_| Error::new(ErrorKind::Contract, format!("the sizes are {sizes:?}, but each must be below 2^63"));
    sizes.iter().map(|&size| i64::try_from(size).map_err(refusal)).collect()
}

/// The library refuses the largest, as a rank or as an axis.
pub fn small(number: usize) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}

/// The elements of any tensor, as `[T]` is those of a `Vec<T>`. Launchers take `&TensorRef<T>` for what a kernel reads,
/// and `&mut TensorRef<T>` for what it writes. Every kind of tensor dereferences to it, so `&x` and `&mut y` will do.
///
/// No reference into its memory is ever given out. Copies wait for the work that they conflict with, on any stream.
#[repr(C)]
pub struct TensorRef<T, Tail: ?Sized = [()]> {
    pub(crate) handle: Handle,
    element: PhantomData<fn(T) -> T>,
    /// Makes it unsized, so that `mem::swap` cannot take a tensor out of a borrow.
    _tail: Tail,
}

/// A `TensorRef` as its owner holds it.
pub type Held<T> = TensorRef<T, [(); 0]>;

pub fn held<T>(handle: Handle) -> Held<T> {
    TensorRef { handle, element: PhantomData, _tail: [] }
}

/// For a type whose first field is a `Held<T>`.
macro_rules! dereferences {
    ($type:ty) => {
        impl<T> std::ops::Deref for $type {
            type Target = $crate::TensorRef<T>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl<T: $crate::DeviceCopy> std::fmt::Debug for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                (**self).fmt(formatter)
            }
        }
    };
    (mut $type:ty) => {
        dereferences!($type);

        impl<T> std::ops::DerefMut for $type {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }
    };
}

pub(super) use dereferences;

impl<T: DeviceCopy> TensorRef<T> {
    fn rank(&self) -> usize {
        self.handle.view().ndim as usize - usize::from(dtype::hidden_axis::<T>().is_some())
    }

    /// A tensor of structs or arrays as one of their numbers, with one more axis. That is what a written `signature` takes.
    pub fn numbers<N: Element>(&self) -> &TensorRef<N> {
        const { assert!(is_same(T::NUMBERS, N::DTYPE), "the tensor holds numbers of another type") };
        // SAFETY: the two types differ only in a marker, and the library's tensor has that dtype.
        unsafe { &*(std::ptr::from_ref(self) as *const TensorRef<N>) }
    }

    /// The same, to be written.
    pub fn numbers_mut<N: Element>(&mut self) -> &mut TensorRef<N> {
        self.numbers::<N>();
        // SAFETY: as there. Any numbers make a `T`.
        unsafe { &mut *(std::ptr::from_mut(self) as *mut TensorRef<N>) }
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        let view = self.handle.view();
        // SAFETY: it has `ndim` sizes, none negative, that live as long as the handle. The library is for 64 bits only.
        unsafe { std::slice::from_raw_parts(view.shape.cast(), self.rank()) }
    }

    /// The step along each axis, in elements or, where those are structs or arrays, in their numbers.
    pub fn strides(&self) -> &[isize] {
        let view = self.handle.view();
        // SAFETY: as for the shape, since an owned tensor's strides are never null.
        unsafe { std::slice::from_raw_parts(view.strides.cast(), self.rank()) }
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        if self.is_empty() { 0 } else { self.shape().iter().product() }
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// Where its memory is.
    pub fn device(&self) -> Device {
        Device::of(self.handle.view().device)
    }

    /// The address of its first element, on its device. Work through that is not ordered with Crosswarp's.
    pub fn as_ptr(&self) -> *const T {
        self.handle.view().data.cast()
    }

    /// Its elements, in row-major order. This blocks.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let (mut elements, len) = (Vec::new(), self.len());
        let refusal = |_| Error::new(ErrorKind::Memory, format!("there is no memory for {len} elements"));
        elements.try_reserve_exact(len).map_err(refusal)?;
        // SAFETY: there is room for them, and a copy that succeeds has written them all.
        unsafe {
            self.copy_to(elements.as_mut_ptr(), len)?;
            dtype::make_valid(elements.as_mut_ptr(), len);
            elements.set_len(len);
        }
        Ok(elements)
    }

    /// Copies its elements to `host`, which must have as many, in row-major order. This blocks.
    pub fn copy_to_slice(&self, host: &mut [T]) -> Result<()> {
        let (elements, len) = (host.as_mut_ptr(), host.len());
        // SAFETY: the slice can be written, and is made valid whether or not the copy ended.
        unsafe {
            let copied = self.copy_to(elements, len);
            dtype::make_valid(elements, len);
            copied
        }
    }

    unsafe fn copy_to(&self, host: *mut T, len: usize) -> Result<()> {
        let (host, bytes) = (host.cast::<c_void>(), len * size_of::<T>());
        // SAFETY: the caller's memory has that many bytes, and the copy blocks.
        unsafe { self.handle.tracked(|tensor| (loaded().cw_tensor_copy_to_host)(tensor, host, bytes)) }
    }

    /// Copies its elements from `host`, which must have as many, in row-major order. This blocks.
    pub fn copy_from_slice(&mut self, host: &[T]) -> Result<()> {
        let (host, bytes) = (host.as_ptr().cast(), size_of_val(host));
        // SAFETY: it reads only the slice, and blocks.
        unsafe { self.handle.tracked(|tensor| (loaded().cw_tensor_copy_from_host)(tensor, host, bytes)) }
    }

    /// Sets every element's bytes to zero. This blocks.
    pub fn clear(&mut self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { self.handle.tracked(|tensor| (loaded().cw_tensor_clear)(tensor)) }
    }
}

impl<T: DeviceCopy> fmt::Debug for TensorRef<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{:?} on {}", T::NUMBERS, dtype::whole_shape::<T>(self.shape()), self.device())
    }
}
