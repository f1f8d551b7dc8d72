use std::fmt;
use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll, ready};

use super::device::{Device, Stream};
use super::dtype;
use super::error::{Error, ErrorKind, Result, check};
use super::library::{load, loaded};
use super::pending::Pending;
use super::sys::{Status, cw_tensor};
use super::tensor_ref::TensorRef;
use crate::DeviceCopy;

/// Host memory that a GPU copies from and to while the host goes on. It is a slice, except while a [`Transfer`] owns it.
/// Allocating and freeing it is slow, so use it again.
pub struct Pinned<T> {
    elements: NonNull<T>,
    len: usize,
    device: Device,
}

// SAFETY: it owns its elements as a Vec does, and any thread may free them.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl<T: DeviceCopy> Pinned<T> {
    /// `len` elements whose bytes are all zero.
    pub fn zeros(device: Device, len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= 64) };
        let mut host = std::ptr::null_mut();
        // SAFETY: a call that succeeds gives that many bytes, aligned to 64, and never null. No allocation saturates.
        unsafe {
            check((load()?.cw_host_allocate)(device.raw(), len.saturating_mul(size_of::<T>()), &raw mut host))?;
            host.cast::<T>().write_bytes(0, len);
            Ok(Self { elements: NonNull::new_unchecked(host.cast()), len, device })
        }
    }

    /// A copy of `elements`.
    pub fn from_slice(device: Device, elements: &[T]) -> Result<Self> {
        let mut pinned = Self::zeros(device, elements.len())?;
        pinned.copy_from_slice(elements);
        Ok(pinned)
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: they are valid values, and no copy is under way unless a Transfer owns this.
        unsafe { std::slice::from_raw_parts(self.elements.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.elements.as_ptr(), self.len) }
    }
}

impl<T: fmt::Debug> fmt::Debug for Pinned<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(formatter)
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        // SAFETY: the library allocated it for this device, and no copy is under way.
        unsafe { (loaded().cw_host_release)(self.device.raw(), self.elements.as_ptr().cast()) }
    }
}

/// A copy that is on a stream. It owns the host's memory, and gives that back when it is awaited or waited for.
/// Dropping it blocks until the copy has finished, and forgetting it leaks the memory.
///
/// ```
/// use crosswarp::{Device, Pinned, Stream, Tensor};
///
/// let stream = Stream::new(Device::best()?)?;
/// let mut x = Tensor::zeros(stream.device(), &[2])?;
/// let mut host = x.upload(Pinned::from_slice(stream.device(), &[1, 2])?, &stream).wait()?;
/// host.fill(0);
/// assert_eq!(*x.download(host, &stream).wait()?, [1, 2]);
/// # Ok::<(), crosswarp::Error>(())
/// ```
#[must_use = "dropping it blocks until the copy has finished"]
pub struct Transfer<T> {
    host: Option<Pinned<T>>,
    pending: Pending<'static>,
}

impl<T> Unpin for Transfer<T> {}

impl<T: DeviceCopy> Transfer<T> {
    /// Blocks until the copy has finished.
    pub fn wait(mut self) -> Result<Pinned<T>> {
        self.pending.block().and_then(|()| self.finish())
    }

    fn finish(&mut self) -> Result<Pinned<T>> {
        let refusal = || Error::new(ErrorKind::Usage, "the transfer was polled after it had finished".to_owned());
        let host = self.host.take().ok_or_else(refusal)?;
        // SAFETY: the copy has finished, and the memory is ours.
        unsafe { dtype::make_valid(host.elements.as_ptr(), host.len) };
        Ok(host)
    }
}

impl<T: DeviceCopy> Future for Transfer<T> {
    type Output = Result<Pinned<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        ready!(Pin::new(&mut self.pending).poll(context))?;
        Poll::Ready(self.finish())
    }
}

impl<T> Drop for Transfer<T> {
    fn drop(&mut self) {
        if self.host.is_some() {
            // After a failure nothing is running.
            let _ = self.pending.block();
        }
    }
}

impl<T: DeviceCopy> TensorRef<T> {
    /// Puts a copy of `host`, which must have as many elements, into this tensor on `stream`.
    pub fn upload(&mut self, host: Pinned<T>, stream: &Stream) -> Transfer<T> {
        let (from, bytes) = (host.as_ptr().cast(), size_of_val::<[T]>(&host));
        // SAFETY: the transfer owns the memory until the copy has run.
        unsafe { self.transfer(host, stream, |it| (loaded().cw_tensor_upload)(it, from, bytes, stream.as_raw())) }
    }

    /// Puts a copy of this tensor into `host`, which must have as many elements, on `stream`.
    pub fn download(&self, host: Pinned<T>, stream: &Stream) -> Transfer<T> {
        let (to, bytes) = (host.elements.as_ptr().cast(), size_of_val::<[T]>(&host));
        // SAFETY: the transfer owns the memory until the copy has run.
        unsafe { self.transfer(host, stream, |it| (loaded().cw_tensor_download)(it, to, bytes, stream.as_raw())) }
    }

    /// # Safety
    /// `copy` enqueues a copy on `stream` that touches no host memory but `host`, and returns its status.
    unsafe fn transfer(
        &self,
        host: Pinned<T>,
        stream: &Stream,
        copy: impl FnOnce(*const cw_tensor) -> Status,
    ) -> Transfer<T> {
        // SAFETY: the caller's.
        let enqueued = self.handle.check_stream(stream).and_then(|()| unsafe { self.handle.tracked(copy) });
        let pending = Pending::after(enqueued, stream);
        if !pending.has_event() {
            // Some of it may be under way, with no event to wait for.
            let _ = stream.synchronize();
        }
        Transfer { host: Some(host), pending }
    }
}
