use super::device::{Device, Stream};
use super::dtype;
use super::error::{Result, check};
use super::library::{Owned, load, loaded};
use super::sys::{ORIGIN_ALLOCATED, cw_ownership};
use super::tensor_ref::{Handle, Held, Keeper, dereferences, held, sizes, small};
use crate::DeviceCopy;

/// A tensor that owns its memory, on a GPU or the CPU. Its methods are those of [`TensorRef`](crate::TensorRef).
///
/// Launches and copies on it run in the order of their calls wherever one of them writes, whatever their streams.
/// Dropping it waits for its pending work, so its memory is never freed under a kernel.
///
/// ```
/// use crosswarp::{Device, Tensor};
///
/// let x = Tensor::from_shape(Device::best()?, &[2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(x.transpose(0, 1)?.to_vec()?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), crosswarp::Error>(())
/// ```
pub struct Tensor<T>(pub(super) Held<T>);

dereferences!(mut Tensor<T>);

impl<T: DeviceCopy> Tensor<T> {
    /// A row-major tensor whose bytes are all zero.
    pub fn zeros(device: Device, shape: &[usize]) -> Result<Self> {
        let mut tensor = Self::allocate(device, shape)?;
        tensor.clear().map(|()| tensor)
    }

    /// A copy of `elements`, with one axis.
    pub fn from_slice(device: Device, elements: &[T]) -> Result<Self> {
        Self::from_shape(device, &[elements.len()], elements)
    }

    /// A copy of `elements`, which are in row-major order.
    pub fn from_shape(device: Device, shape: &[usize], elements: &[T]) -> Result<Self> {
        let mut tensor = Self::allocate(device, shape)?;
        tensor.copy_from_slice(elements).map(|()| tensor)
    }

    /// It must be written before anyone else sees it.
    fn allocate(device: Device, shape: &[usize]) -> Result<Self> {
        let (c, shape) = (load()?, sizes(&dtype::whole_shape::<T>(shape))?);
        let (rank, dtype) = (small(shape.len()), dtype::of::<T>());
        // SAFETY: it reads at most the sizes that there are.
        let owned =
            unsafe { Owned::new(|made| (c.cw_tensor_allocate)(shape.as_ptr(), rank, dtype, device.raw(), made)) }?;
        Ok(Self(held(Handle::new(owned, Keeper::Library))))
    }

    /// Ties it to one stream, where its launches then cost the least.
    pub fn into_stream(self, stream: &Stream) -> Result<StreamTensor<T>> {
        let handle = self.0.handle;
        handle.check_stream(stream)?;
        let mut ownership = cw_ownership { struct_size: size_of::<cw_ownership>(), ..Default::default() };
        // SAFETY: the handle is live, and the struct says its size.
        let is_shared = unsafe {
            check((loaded().cw_tensor_ownership)(handle.owned.get(), &raw mut ownership))?;
            (loaded().cw_tensor_is_shared)(handle.owned.get()) != 0
        };
        // A prepared call, an export or an import's source could reach it behind the stream's back.
        let is_tracked = is_shared || ownership.origin != ORIGIN_ALLOCATED;
        let keeper = Keeper::Stream { home: stream.clone(), is_tracked };
        let tied = StreamTensor(held(Handle::new(handle.owned, keeper)));
        tied.handle.settle().map(|()| tied)
    }
}

/// A tensor that belongs to one stream, from [`Tensor::into_stream`]. That stream's own order keeps its launches right,
/// so a launch there records no event.
///
/// It is as safe as a [`Tensor`]. A copy, a launch on another stream, or dropping it first waits for all that its own
/// stream holds. It cannot be given to a prepared call.
pub struct StreamTensor<T>(Held<T>);

dereferences!(mut StreamTensor<T>);

impl<T: DeviceCopy> StreamTensor<T> {
    /// Unties it from its stream.
    pub fn into_tensor(self) -> Result<Tensor<T>> {
        self.handle.settle()?;
        let this = std::mem::ManuallyDrop::new(self);
        // SAFETY: `this` is never dropped or used again, so this moves its one field.
        let handle = unsafe { std::ptr::read(&raw const this.0.handle) };
        Ok(Tensor(held(Handle::new(handle.owned, Keeper::Library))))
    }
}

impl<T> Drop for StreamTensor<T> {
    fn drop(&mut self) {
        // The release that follows waits for what this records. It fails only if the context is lost, and nothing runs.
        let _ = self.handle.settle();
    }
}
