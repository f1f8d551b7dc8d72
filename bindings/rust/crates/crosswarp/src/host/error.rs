use std::ffi::CStr;
use std::fmt;

use super::library::loaded;
use super::sys::Status;

/// A result whose error is Crosswarp's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as the C header's `cw_code` has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The API was used in a way that it does not allow.
    Usage,
    /// The arguments break the kernel's contract. Nothing was enqueued.
    Contract,
    /// The launch exceeds a limit of the device or of the compiled code. Nothing was enqueued.
    Limit,
    /// The package is unreadable or damaged, or needs a newer library.
    Package,
    /// There is no such file, package or kernel.
    NotFound,
    /// There is no driver, no such device or no code for it, or the driver failed.
    Device,
    /// A kernel faulted or panicked as it ran.
    Kernel,
    /// An allocation failed.
    Memory,
    /// A fault in Crosswarp itself.
    Internal,
}

/// Why a call failed. Its message names the kernel, the argument, what was found and what was wanted.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    kernel: String,
    argument: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, kernel: String::new(), argument: String::new() }))
    }

    pub(crate) fn about(mut self, kernel: String, argument: &str) -> Self {
        self.0.message = format!("{kernel}: {}", self.0.message);
        (self.0.kernel, self.0.argument) = (kernel, argument.to_owned());
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The kernel that it is about, as `package.kernel`.
    pub fn kernel(&self) -> Option<&str> {
        Some(self.0.kernel.as_str()).filter(|name| !name.is_empty())
    }

    /// The parameter that it is about, by its name in the contract.
    pub fn argument(&self) -> Option<&str> {
        Some(self.0.argument.as_str()).filter(|name| !name.is_empty())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

/// This is what `main` and `unwrap` print, so the message keeps its lines.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?}: {}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {}

/// # Safety
/// `status` is what one of the library's functions has just returned.
#[inline]
pub unsafe fn check(status: Status) -> Result<()> {
    // SAFETY: the caller's.
    if status.is_null() { Ok(()) } else { Err(unsafe { take(status) }) }
}

#[cold]
unsafe fn take(error: Status) -> Error {
    use ErrorKind::{Contract, Device, Internal, Kernel, Limit, Memory, NotFound, Package, Usage};
    const KINDS: [ErrorKind; 9] = [Internal, Usage, Contract, Limit, Package, NotFound, Device, Kernel, Memory];
    let c = loaded();
    // SAFETY: the error is live and ours, and its strings are copied before it is freed.
    unsafe {
        let [message, kernel, argument] = [c.cw_error_message, c.cw_error_kernel, c.cw_error_argument]
            .map(|read| CStr::from_ptr(read(error)).to_string_lossy().into_owned());
        let kind = KINDS.get((c.cw_error_code)(error) as usize).copied().unwrap_or(Internal);
        (c.cw_error_free)(error);
        Error(Box::new(Details { kind, message, kernel, argument }))
    }
}
