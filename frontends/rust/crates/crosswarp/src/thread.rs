//! Where the running thread is in its launch.

use core::marker::PhantomData;

/// A number that no other thread of the launch has.
///
/// Only [`index_1d`] makes one, and it cannot be copied or leave its thread.
pub struct ThreadIndex {
    value: usize,
    neither_send_nor_sync: PhantomData<*const ()>,
}

impl ThreadIndex {
    /// The number itself, which proves nothing.
    #[inline]
    pub fn get(&self) -> usize {
        self.value
    }
}

/// `blockIdx.x * blockDim.x + threadIdx.x`, in 64 bits.
///
/// A kernel that can reach this call is only ever launched with a one-dimensional grid and block.
#[inline]
pub fn index_1d() -> ThreadIndex {
    unsafe extern "C" {
        #[link_name = "crosswarp.marker.one_dimensional"]
        safe fn hold_launch_to_one_dimension();
    }
    hold_launch_to_one_dimension();
    let value = blockIdx_x() as usize * blockDim_x() as usize + threadIdx_x() as usize;
    ThreadIndex { value, neither_send_nor_sync: PhantomData }
}

macro_rules! special_registers {
    ($($name:ident = $register:literal,)*) => {$(
        #[doc = concat!("PTX's `%", $register, "`.")]
        #[allow(non_snake_case)]
        #[inline]
        pub fn $name() -> u32 {
            unsafe extern "C" {
                #[link_name = concat!("crosswarp.intrinsic.nvvm.read.ptx.sreg.", $register)]
                safe fn read() -> u32;
            }
            read()
        }
    )*};
}

special_registers! {
    threadIdx_x = "tid.x",
    threadIdx_y = "tid.y",
    threadIdx_z = "tid.z",
    blockIdx_x = "ctaid.x",
    blockIdx_y = "ctaid.y",
    blockIdx_z = "ctaid.z",
    blockDim_x = "ntid.x",
    blockDim_y = "ntid.y",
    blockDim_z = "ntid.z",
    gridDim_x = "nctaid.x",
    gridDim_y = "nctaid.y",
    gridDim_z = "nctaid.z",
}
