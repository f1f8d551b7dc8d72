use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

use super::argument::Arg;
use super::device::Device;
use super::error::{Error, Result, check};
use super::launch::Launch;
use super::library::{Owned, c_string, load, loaded, text};
use super::sys::{cw_kernel, cw_package, cw_parameter};
use super::tensor_ref::sizes;

/// A `.cwk` file's kernels, in any language.
///
/// Opening one verifies it and runs none of it. Launching a kernel trusts its author, as calling a library does: its code
/// must keep to its contract.
pub struct Package(Owned<cw_package>);

impl Package {
    /// Reads a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (c, path) = (load()?, c_string(path.as_ref().as_os_str().as_bytes())?);
        // SAFETY: the path outlives the call.
        unsafe { Owned::new(|made| (c.cw_package_open)(path.as_ptr(), made)) }.map(Self)
    }

    /// Copies a file's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let c = load()?;
        // SAFETY: it reads only the slice.
        unsafe { Owned::new(|made| (c.cw_package_open_memory)(bytes.as_ptr().cast(), bytes.len(), made)) }.map(Self)
    }

    /// Opens `name`, `name@^1.2`, `name@=1.2.3` or `name@sha256:...` from the store, and never from the network. The
    /// working folder's `crosswarp.lock` pins the references that it lists.
    pub fn resolve(reference: &str) -> Result<Self> {
        Self::find(reference, None)
    }

    /// The same, where `lock_file` must pin the reference.
    pub fn resolve_locked(reference: &str, lock_file: impl AsRef<Path>) -> Result<Self> {
        Self::find(reference, Some(lock_file.as_ref()))
    }

    fn find(reference: &str, lock_file: Option<&Path>) -> Result<Self> {
        let (c, reference) = (load()?, c_string(reference.as_bytes())?);
        let lock_file = lock_file.map(|path| c_string(path.as_os_str().as_bytes())).transpose()?;
        let lock = lock_file.as_ref().map_or(std::ptr::null(), |path| path.as_ptr());
        // SAFETY: both strings outlive the call, and the second may be null.
        unsafe { Owned::new(|made| (c.cw_package_resolve)(reference.as_ptr(), lock, made)) }.map(Self)
    }

    /// Lets references find it, for as long as the process runs.
    pub fn register(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { check((loaded().cw_package_register)(self.0.get())) }
    }

    /// Verifies all its code now. Otherwise a launch verifies what it needs.
    pub fn verify(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { check((loaded().cw_package_verify)(self.0.get())) }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        // SAFETY: the string lives as long as the handle.
        unsafe { text((loaded().cw_package_name)(self.0.get())) }
    }

    /// Its version, such as `1.2.0`.
    pub fn version(&self) -> &str {
        // SAFETY: the string lives as long as the handle.
        unsafe { text((loaded().cw_package_version)(self.0.get())) }
    }

    /// `sha256:...`, of the whole file.
    pub fn digest(&self) -> &str {
        // SAFETY: the string lives as long as the handle.
        unsafe { text((loaded().cw_package_digest)(self.0.get())) }
    }

    /// The names of its kernels and operators.
    pub fn kernel_names(&self) -> impl ExactSizeIterator<Item = &str> {
        // SAFETY: the handle is live.
        let count = unsafe { (loaded().cw_package_kernel_count)(self.0.get()) };
        // SAFETY: the index is below the count, and the string lives as long as the handle.
        (0..count).map(|index| unsafe { text((loaded().cw_package_kernel_name)(self.0.get(), index)) })
    }

    /// A kernel or an operator. It stays valid after the package is dropped.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let name = c_string(name.as_bytes())?;
        // SAFETY: the handle is live, and the name outlives the call.
        let handle = unsafe { Owned::new(|made| (loaded().cw_package_kernel)(self.0.get(), name.as_ptr(), made)) }?;
        Ok(Kernel { handle, package: self.name().to_owned(), tile: Vec::new(), next: OnceLock::new() })
    }
}

impl fmt::Debug for Package {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Package({} {})", self.name(), self.version())
    }
}

/// A kernel or an operator, whose arguments are checked only as it is launched. Typed launchers are built on it.
pub struct Kernel {
    pub(crate) handle: Owned<cw_kernel>,
    package: String,
    tile: Vec<usize>,
    /// A list of this kernel with each tile that has been chosen. It only grows, so a launch reads it without a lock.
    next: OnceLock<Box<Kernel>>,
}

impl Kernel {
    /// Its name.
    pub fn name(&self) -> &str {
        // SAFETY: the string lives as long as the handle.
        unsafe { text((loaded().cw_kernel_name)(self.handle.get())) }
    }

    /// Its contract's signature, with a line for each overload.
    pub fn signature(&self) -> &str {
        // SAFETY: the string lives as long as the handle.
        unsafe { text((loaded().cw_kernel_signature)(self.handle.get())) }
    }

    /// Loads its code now. Otherwise its first launch does, which on a GPU waits for the kernels that are running.
    pub fn preload(&self, device: Device) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { check((loaded().cw_kernel_preload)(self.handle.get(), device.raw())) }
    }

    /// A launch with these arguments, in the signature's order.
    #[inline]
    pub fn with<'a, const N: usize>(&'a self, arguments: [Arg<'a>; N]) -> Launch<'a, N> {
        Launch::new(Ok(self), arguments, N)
    }

    pub(crate) fn parameter_name(&self, index: usize) -> Result<&str> {
        let mut parameter = cw_parameter { struct_size: size_of::<cw_parameter>(), ..Default::default() };
        // SAFETY: the struct says its size, and a call that succeeds gives a name that lives as long as the handle.
        unsafe {
            check((loaded().cw_kernel_parameter)(self.handle.get(), index, &raw mut parameter))?;
            Ok(text(parameter.name))
        }
    }

    pub(crate) fn refusal(&self, error: Error, argument: &str) -> Error {
        error.about(format!("{}.{}", self.package, self.name()), argument)
    }

    pub(crate) fn partitioned(&self, tile: &[usize]) -> Result<&Self> {
        let mut kernel = self;
        while kernel.tile != tile || tile.is_empty() {
            if kernel.next.get().is_none() {
                let (c, wanted) = (loaded(), sizes(tile)?);
                // SAFETY: the handle is live, and it reads only the sizes.
                let handle = unsafe {
                    Owned::new(|made| (c.cw_kernel_partitioned)(self.handle.get(), wanted.as_ptr(), wanted.len(), made))
                }?;
                let made = Self { handle, package: self.package.clone(), tile: tile.to_vec(), next: OnceLock::new() };
                // Another thread may have added its own first.
                kernel.next.get_or_init(|| Box::new(made));
            }
            kernel = kernel.next.wait();
        }
        Ok(kernel)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Kernel({}.{})", self.package, self.name())
    }
}
