//! Opens `libcrosswarp` on first use, and owns its handles.
//!
//! It is not linked, since Cargo lets no library give its dependents a run path.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::error::{Error, ErrorKind, Result, check};
use super::sys::{self, Functions, Status};

/// The folder of the product that the crate was compiled with, if one was found.
pub const PRODUCT: Option<&str> = crosswarp_macros::product_folder!();

const NAME: &str = "libcrosswarp.so.1";
const RTLD_NOW: c_int = 2;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
}

fn open(path: &Path) -> std::result::Result<Functions, String> {
    let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    // SAFETY: the name ends in a null, and the library's initialisers need nothing of ours.
    let library = unsafe { dlopen(name.as_ptr(), RTLD_NOW) };
    if library.is_null() {
        // SAFETY: this thread's dlopen has just failed, so there is a message.
        return Err(unsafe { CStr::from_ptr(dlerror()) }.to_string_lossy().into_owned());
    }
    // SAFETY: it is a libcrosswarp, and is never closed.
    unsafe { Functions::load(|name| dlsym(library, name.as_ptr())) }
        .map_err(|name| format!("{} is too old: it has no {name}", path.display()))
}

fn search() -> Result<Functions> {
    let beside = std::env::current_exe().ok().map(|program| program.with_file_name(NAME));
    let installed = PRODUCT.map(|product| Path::new(product).join("lib").join(NAME));
    let mut reasons = String::new();
    // The loader's own search is first, since it finds a copy that the process already has.
    for path in [Some(PathBuf::from(NAME)), beside, installed].into_iter().flatten() {
        match open(&path) {
            Ok(functions) => return Ok(functions),
            Err(reason) => reasons += &format!("\n  {reason}"),
        }
    }
    let advice = "put it beside the program, or where the system looks for libraries";
    Err(Error::new(ErrorKind::NotFound, format!("cannot load {NAME}: {advice}{reasons}")))
}

static LIBRARY: OnceLock<Result<Functions>> = OnceLock::new();

pub fn load() -> Result<&'static Functions> {
    LIBRARY.get_or_init(search).as_ref().map_err(Error::clone)
}

/// For callers that hold something that came from the library.
#[inline]
pub fn loaded() -> &'static Functions {
    match LIBRARY.get() {
        Some(Ok(functions)) => functions,
        _ => unreachable!("a handle came from the library"),
    }
}

/// # Safety
/// `text` is one of the library's strings, whose handle lives for `'a`.
pub unsafe fn text<'a>(text: *const c_char) -> &'a str {
    // SAFETY: the caller's.
    unsafe { CStr::from_ptr(text) }.to_str().unwrap_or_default()
}

pub fn c_string(bytes: &[u8]) -> Result<CString> {
    let refusal = || format!("{:?} holds a null character, which no name or path may", String::from_utf8_lossy(bytes));
    CString::new(bytes).map_err(|_| Error::new(ErrorKind::Usage, refusal()))
}

pub trait Released {
    fn release() -> unsafe extern "C" fn(*mut Self);
}

macro_rules! released {
    ($($handle:ident by $release:ident),*) => {$(
        impl Released for sys::$handle {
            fn release() -> unsafe extern "C" fn(*mut Self) {
                loaded().$release
            }
        }
    )*};
}

released!(cw_package by cw_package_release, cw_kernel by cw_kernel_release, cw_event by cw_event_release);
released!(cw_tensor by cw_tensor_release, cw_call by cw_call_release, cw_graph by cw_graph_release);

/// A handle that is live until this is dropped.
pub struct Owned<T: Released>(*mut T);

// SAFETY: the header lets every function be called from any thread, on shared handles too.
unsafe impl<T: Released> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T: Released> Sync for Owned<T> {}

impl<T: Released> Owned<T> {
    /// # Safety
    /// `make` calls a function that stores a new handle at the given place unless it fails, and returns its status.
    pub unsafe fn new(make: impl FnOnce(*mut *mut T) -> Status) -> Result<Self> {
        let mut handle = std::ptr::null_mut();
        // SAFETY: the caller's.
        unsafe { check(make(&raw mut handle)) }.map(|()| Self(handle))
    }

    /// # Safety
    /// `handle` is live, and nothing else releases it.
    pub unsafe fn from_raw(handle: *mut T) -> Self {
        Self(handle)
    }

    #[inline]
    pub fn get(&self) -> *const T {
        self.0
    }
}

impl<T: Released> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: it is live, and this is its one owner.
        unsafe { T::release()(self.0) }
    }
}
