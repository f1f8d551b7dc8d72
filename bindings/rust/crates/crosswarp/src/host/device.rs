use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use super::error::{Result, check};
use super::library::{load, loaded};
use super::pending::Pending;
use super::sys::{self, DLDevice, cw_launch_options};

/// Where tensors live and kernels run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Device {
    /// The CPU device, which runs a kernel's PTX. Its launches and copies always block.
    Cpu,
    /// A GPU, by its ordinal.
    Cuda(u16),
}

impl Device {
    /// The first GPU, or the CPU if there is none.
    pub fn best() -> Result<Self> {
        Ok(if Self::gpu_count()? > 0 { Self::Cuda(0) } else { Self::Cpu })
    }

    /// How many GPUs there are: 0 without a driver.
    pub fn gpu_count() -> Result<usize> {
        // SAFETY: it takes nothing.
        Ok(unsafe { (load()?.cw_gpu_count)() })
    }

    pub(crate) fn raw(self) -> DLDevice {
        match self {
            Self::Cpu => DLDevice { device_type: sys::CPU, device_id: 0 },
            Self::Cuda(ordinal) => DLDevice { device_type: sys::CUDA, device_id: ordinal.into() },
        }
    }

    pub(crate) fn of(raw: DLDevice) -> Self {
        if raw.device_type == sys::CPU { Self::Cpu } else { Self::Cuda(raw.device_id as u16) }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => formatter.write_str("cpu"),
            Self::Cuda(ordinal) => write!(formatter, "cuda:{ordinal}"),
        }
    }
}

/// A queue of work on one device. Its clones are the same stream, and work that is pending when the last one is dropped
/// still runs.
#[derive(Clone, Debug)]
pub struct Stream(Arc<Queue>);

#[derive(Debug)]
struct Queue {
    device: Device,
    raw: *mut c_void,
    is_ours: bool,
}

// SAFETY: any thread may use a CUstream.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Stream {
    /// A new stream, which does not wait for the default one.
    pub fn new(device: Device) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: `raw` can be written.
        unsafe { check((load()?.cw_stream_create)(device.raw(), &raw mut raw)) }?;
        Ok(Self(Arc::new(Queue { device, raw, is_ours: true })))
    }

    /// Another library's `CUstream`, which stays that library's. Null is the legacy default stream.
    ///
    /// # Safety
    /// It is a stream of `device`, means the same stream on every thread, and outlives this value, its clones, and the
    /// [`Call`](crate::Call)s and [`StreamTensor`](crate::StreamTensor)s that are made with it.
    pub unsafe fn from_raw(device: Device, raw: *mut c_void) -> Result<Self> {
        load().map(|_| Self(Arc::new(Queue { device, raw, is_ours: false })))
    }

    /// Its `CUstream`, for other libraries. Null on the CPU.
    #[inline]
    pub fn as_raw(&self) -> *mut c_void {
        self.0.raw
    }

    /// The device that it belongs to.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Blocks until its work has finished. The error may be that of any kernel that faulted.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { check((loaded().cw_stream_synchronize)(self.device().raw(), self.as_raw())) }
    }

    /// A future that is ready when the work that the stream holds now has finished.
    pub fn finished(&self) -> Pending<'static> {
        Pending::after(Ok(()), self)
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Without a stream, the launch goes on the legacy default stream of its tensors' device.
#[inline]
pub fn options(stream: Option<&Stream>, flags: u64) -> cw_launch_options {
    let (stream, device) = stream.map(|it| (it.as_raw(), it.device().raw())).unwrap_or_default();
    cw_launch_options { struct_size: size_of::<cw_launch_options>(), flags, stream, device, ..Default::default() }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.is_ours {
            // SAFETY: we made it, and nothing holds it any longer.
            unsafe { (loaded().cw_stream_release)(self.device.raw(), self.raw) }
        }
    }
}
