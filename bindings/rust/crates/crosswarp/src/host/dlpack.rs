use std::ffi::c_void;
use std::ptr::NonNull;

use super::device::{Device, Stream};
use super::dtype;
use super::error::{Error, ErrorKind, Result, check};
use super::library::{Owned, load, loaded};
use super::sys::{self, DLManagedTensorVersioned, DLTensor};
use super::tensor::Tensor;
use super::tensor_ref::{Handle, Keeper, held};
use crate::DeviceCopy;

/// A tensor on its way to or from another library: a `DLManagedTensorVersioned`, whose deleter runs if this is dropped.
///
/// ```
/// use crosswarp::{Device, DlPack, Stream, Tensor};
///
/// let stream = Stream::new(Device::best()?)?;
/// let pointer = Tensor::from_slice(stream.device(), &[1.5f32])?.to_dlpack(&stream)?.into_raw();
/// // SAFETY: it came from `into_raw`, and is taken only once.
/// let tensor = Tensor::<f32>::from_dlpack(unsafe { DlPack::from_raw(pointer) }, &stream)?;
/// assert_eq!(tensor.to_vec()?, [1.5]);
/// # Ok::<(), crosswarp::Error>(())
/// ```
#[derive(Debug)]
pub struct DlPack(NonNull<DLManagedTensorVersioned>);

// SAFETY: `from_raw` asks for a deleter that any thread may run, and the library's own is one.
unsafe impl Send for DlPack {}

impl DlPack {
    /// Takes a `DLManagedTensorVersioned*`.
    ///
    /// # Safety
    /// It describes initialised memory truly, and any thread may run its deleter. Until then, no Rust reference points
    /// into that memory, and other libraries' work on it is ordered with Crosswarp's.
    pub unsafe fn from_raw(managed: NonNull<c_void>) -> Self {
        Self(managed.cast())
    }

    /// Gives up the `DLManagedTensorVersioned*`. Whoever takes it must run its deleter.
    pub fn into_raw(self) -> NonNull<c_void> {
        std::mem::ManuallyDrop::new(self).0.cast()
    }
}

impl Drop for DlPack {
    fn drop(&mut self) {
        // SAFETY: it is live and ours, and every version of DLPack has the deleter at this place.
        unsafe { (*self.0.as_ptr()).deleter.inspect(|delete| delete(self.0.as_ptr())) };
    }
}

impl<T: DeviceCopy> Tensor<T> {
    /// Shares another library's memory, whose values are those left by the work now on `stream`. A launch refuses to
    /// write it if it is marked read-only.
    pub fn from_dlpack(tensor: DlPack, stream: &Stream) -> Result<Self> {
        let managed = tensor.into_raw().as_ptr().cast();
        // SAFETY: it is live, and the library takes it even if it fails.
        let owned = unsafe { Owned::new(|made| (loaded().cw_tensor_from_dlpack)(managed, stream.as_raw(), made)) }?;
        let handle = Handle::new(owned, Keeper::Library);
        handle.check_stream(stream)?;
        if handle.view().dtype != dtype::of::<T>() {
            let found = dtype::name_of(handle.view().dtype);
            return Err(Error::new(ErrorKind::Contract, format!("the tensor is {found}, but must be {}", T::NUMBERS)));
        }
        if let Some(numbers) = dtype::hidden_axis::<T>() {
            let view = handle.view();
            // SAFETY: it has `ndim` sizes.
            let last = (view.ndim > 0).then(|| unsafe { *view.shape.add(view.ndim as usize - 1) });
            if last != Some(numbers as i64) {
                let found = last.map_or("missing".to_owned(), |size| size.to_string());
                let refusal = format!("the tensor's last axis is {found}, but each element has {numbers} numbers");
                return Err(Error::new(ErrorKind::Contract, refusal));
            }
        }
        Ok(Self(held(handle)))
    }

    /// Shares its memory with another library, ready for work on `stream`. Crosswarp does not track that work.
    pub fn to_dlpack(&mut self, stream: &Stream) -> Result<DlPack> {
        self.handle.check_stream(stream)?;
        let mut managed = std::ptr::null_mut();
        // SAFETY: the handle and the stream are live, and a call that succeeds stores a pointer.
        unsafe {
            check((loaded().cw_tensor_to_dlpack)(self.handle.owned.get(), stream.as_raw(), &raw mut managed))?;
            Ok(DlPack(NonNull::new_unchecked(managed)))
        }
    }
}

/// # Safety
/// The elements stay borrowed, exclusively if `is_writable`, for as long as the handle or one made from it is used.
pub unsafe fn borrow_slice<T: DeviceCopy>(elements: *mut T, len: usize, is_writable: bool) -> Result<Handle> {
    #[repr(C)]
    struct Described(DLManagedTensorVersioned, [i64; 2]);

    unsafe extern "C" fn delete(managed: *mut DLManagedTensorVersioned) {
        // SAFETY: it is the first field of the box below, and is deleted once.
        drop(unsafe { Box::from_raw(managed.cast::<Described>()) });
    }

    let (c, numbers) = (load()?, dtype::hidden_axis::<T>());
    let dl_tensor = DLTensor {
        data: elements.cast(),
        device: Device::Cpu.raw(),
        ndim: 1 + i32::from(numbers.is_some()),
        dtype: dtype::of::<T>(),
        shape: std::ptr::null(),
        strides: std::ptr::null(),
        byte_offset: 0,
    };
    let flags = if is_writable { 0 } else { sys::DLPACK_READ_ONLY };
    let null = std::ptr::null_mut();
    let managed =
        DLManagedTensorVersioned { version: [1, 0], manager_ctx: null, deleter: Some(delete), flags, dl_tensor };
    let described = Box::into_raw(Box::new(Described(managed, [len as i64, numbers.unwrap_or(1) as i64])));
    // SAFETY: the box is live until the library, which takes it, runs `delete`. The memory is the caller's.
    let owned = unsafe {
        (*described).0.dl_tensor.shape = (&raw const (*described).1).cast();
        Owned::new(|made| (c.cw_tensor_from_dlpack)(described.cast(), null, made))
    }?;
    Ok(Handle::new(owned, Keeper::Borrow))
}
