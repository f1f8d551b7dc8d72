//! The part of `crosswarp.h` and `dlpack.h` that the crate uses.
#![allow(non_camel_case_types)]

use std::ffi::{CStr, c_char, c_int, c_void};

pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
pub const DLPACK_READ_ONLY: u64 = 1;

pub const ORIGIN_ALLOCATED: u32 = 0;
pub const ARG_OMITTED: u32 = 0;
pub const ARG_NONE: u32 = 1;
pub const ARG_BOOL: u32 = 2;
pub const ARG_INT: u32 = 3;
pub const ARG_UINT: u32 = 4;
pub const ARG_FLOAT: u32 = 5;
pub const ARG_VIEW: u32 = 6;
pub const ARG_TENSOR: u32 = 7;
pub const ARG_FLAG_READ_ONLY: u32 = 1;
pub const LAUNCH_BLOCKING: u64 = 1;
pub const LAUNCH_CHECK: u64 = 2;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct DLDevice {
    pub device_type: i32,
    pub device_id: i32,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct DLDataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

#[repr(C)]
pub struct DLTensor {
    pub data: *mut c_void,
    pub device: DLDevice,
    pub ndim: i32,
    pub dtype: DLDataType,
    pub shape: *const i64,
    pub strides: *const i64,
    pub byte_offset: u64,
}

#[repr(C)]
pub struct DLManagedTensorVersioned {
    pub version: [u32; 2],
    pub manager_ctx: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub dl_tensor: DLTensor,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct cw_arg {
    pub kind: u32,
    pub flags: u32,
    /// The bits of the union.
    pub value: u64,
}

#[repr(C)]
#[derive(Default)]
pub struct cw_parameter {
    pub struct_size: usize,
    pub name: *const c_char,
    pub mode: u32,
    pub flags: u32,
    pub default_value: cw_arg,
}

#[repr(C)]
#[derive(Default)]
pub struct cw_ownership {
    pub struct_size: usize,
    pub origin: u32,
    pub writable: u32,
    pub pending_reads: usize,
    pub pending_writes: usize,
}

#[repr(C)]
#[derive(Default)]
pub struct cw_launch_options {
    pub struct_size: usize,
    pub flags: u64,
    pub stream: *mut c_void,
    pub device: DLDevice,
    pub allocate: *mut c_void,
    pub allocate_context: *mut c_void,
    pub join: *const c_void,
    pub join_count: usize,
}

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[repr(C)]
        pub struct $name([u8; 0]);
    )*};
}

handles!(cw_error cw_package cw_kernel cw_event cw_tensor cw_call cw_graph);

/// Null on success.
pub type Status = *mut cw_error;

macro_rules! functions {
    ($(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Functions {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Functions {
            /// Gives the name of the first function that `find` lacks.
            ///
            /// # Safety
            /// `find` gives null, or the function of that name in a `libcrosswarp` that stays loaded.
            pub unsafe fn load(find: impl Fn(&CStr) -> *mut c_void) -> Result<Self, &'static str> {
                Ok(Self {$($name: {
                    type Function = Option<unsafe extern "C" fn($($parameter),*) $(-> $result)?>;
                    let name = CStr::from_bytes_until_nul(concat!(stringify!($name), "\0").as_bytes());
                    // SAFETY: this is its type in the header, where nothing is ever changed.
                    unsafe { std::mem::transmute::<*mut c_void, Function>(find(name.unwrap_or_default())) }
                        .ok_or(stringify!($name))?
                },)*})
            }
        }
    };
}

functions! {
    fn cw_error_code(*const cw_error) -> i32;
    fn cw_error_message(*const cw_error) -> *const c_char;
    fn cw_error_kernel(*const cw_error) -> *const c_char;
    fn cw_error_argument(*const cw_error) -> *const c_char;
    fn cw_error_free(*mut cw_error);

    fn cw_package_open(*const c_char, *mut *mut cw_package) -> Status;
    fn cw_package_open_memory(*const c_void, usize, *mut *mut cw_package) -> Status;
    fn cw_package_resolve(*const c_char, *const c_char, *mut *mut cw_package) -> Status;
    fn cw_package_register(*const cw_package) -> Status;
    fn cw_package_verify(*const cw_package) -> Status;
    fn cw_package_name(*const cw_package) -> *const c_char;
    fn cw_package_version(*const cw_package) -> *const c_char;
    fn cw_package_digest(*const cw_package) -> *const c_char;
    fn cw_package_kernel_count(*const cw_package) -> usize;
    fn cw_package_kernel_name(*const cw_package, usize) -> *const c_char;
    fn cw_package_kernel(*const cw_package, *const c_char, *mut *mut cw_kernel) -> Status;
    fn cw_package_release(*mut cw_package);

    fn cw_kernel_name(*const cw_kernel) -> *const c_char;
    fn cw_kernel_signature(*const cw_kernel) -> *const c_char;
    fn cw_kernel_parameter(*const cw_kernel, usize, *mut cw_parameter) -> Status;
    fn cw_kernel_preload(*const cw_kernel, DLDevice) -> Status;
    fn cw_kernel_partitioned(*const cw_kernel, *const i64, usize, *mut *mut cw_kernel) -> Status;
    fn cw_kernel_release(*mut cw_kernel);

    fn cw_gpu_count() -> usize;
    fn cw_stream_create(DLDevice, *mut *mut c_void) -> Status;
    fn cw_stream_synchronize(DLDevice, *mut c_void) -> Status;
    fn cw_stream_release(DLDevice, *mut c_void);
    fn cw_event_record(DLDevice, *mut c_void, *mut *mut cw_event) -> Status;
    fn cw_event_query(*const cw_event, *mut c_int) -> Status;
    fn cw_event_synchronize(*const cw_event) -> Status;
    fn cw_event_release(*mut cw_event);
    fn cw_host_allocate(DLDevice, usize, *mut *mut c_void) -> Status;
    fn cw_host_release(DLDevice, *mut c_void);

    fn cw_tensor_allocate(*const i64, i32, DLDataType, DLDevice, *mut *mut cw_tensor) -> Status;
    fn cw_tensor_from_dlpack(*mut DLManagedTensorVersioned, *mut c_void, *mut *mut cw_tensor) -> Status;
    fn cw_tensor_to_dlpack(*const cw_tensor, *mut c_void, *mut *mut DLManagedTensorVersioned) -> Status;
    fn cw_tensor_copy_from_host(*const cw_tensor, *const c_void, usize) -> Status;
    fn cw_tensor_copy_to_host(*const cw_tensor, *mut c_void, usize) -> Status;
    fn cw_tensor_upload(*const cw_tensor, *const c_void, usize, *mut c_void) -> Status;
    fn cw_tensor_download(*const cw_tensor, *mut c_void, usize, *mut c_void) -> Status;
    fn cw_tensor_clear(*const cw_tensor) -> Status;
    fn cw_tensor_order(*const cw_tensor, *mut c_void) -> Status;
    fn cw_tensor_split(*const cw_tensor, *const i64, usize, i32, *mut *mut cw_tensor) -> Status;
    fn cw_tensor_reshape(*const cw_tensor, *const i64, i32, *mut *mut cw_tensor) -> Status;
    fn cw_tensor_transpose(*const cw_tensor, i32, i32, *mut *mut cw_tensor) -> Status;
    fn cw_tensor_is_shared(*const cw_tensor) -> c_int;
    fn cw_tensor_view(*const cw_tensor) -> *const DLTensor;
    fn cw_tensor_ownership(*const cw_tensor, *mut cw_ownership) -> Status;
    fn cw_tensor_release(*mut cw_tensor);

    fn cw_launch(*const cw_kernel, *const cw_arg, usize, *const cw_launch_options) -> Status;
    fn cw_call_prepare(*const cw_kernel, *const cw_arg, usize, *const cw_launch_options, *mut *mut cw_call) -> Status;
    fn cw_call_launch(*const cw_call) -> Status;
    fn cw_call_release(*mut cw_call);
    fn cw_graph_create(*const *const cw_call, usize, *mut *mut cw_graph) -> Status;
    fn cw_graph_launch(*const cw_graph, *const cw_launch_options) -> Status;
    fn cw_graph_release(*mut cw_graph);
}
