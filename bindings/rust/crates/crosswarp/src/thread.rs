//! Where the running thread is in its launch, and the barrier of its block.

pub use crate::index::{
    BlockIndex, Index1D, Index2D, IndexSpace, Runtime2DIndex, ThreadIndex, WarpIndex, block_index, index_1d, index_2d,
    index_2d_col, index_2d_row, index_2d_runtime, warp_index,
};
pub use crate::index32::{LaunchContextRef, ThreadCoord2D32, ThreadIndex32, coord_2d_u32, index_1d_u32};

/// Waits until every thread of the block has called this or returned. Each then sees what the others wrote.
#[inline]
pub fn sync_threads() {
    unsafe extern "C" {
        // Not the `aligned` form, which is undefined where a warp's threads have parted, as safe code may make them.
        #[link_name = "crosswarp.intrinsic.nvvm.barrier.cta.sync.all"]
        safe fn barrier(number: u32);
    }
    barrier(0);
}

/// This thread's place in its block, with x varying fastest. Warps are runs of 32 of these.
#[inline]
pub(crate) fn rank_in_block() -> u32 {
    (threadIdx_z() * blockDim_y() + threadIdx_y()) * blockDim_x() + threadIdx_x()
}

#[inline]
pub(crate) fn threads_in_block() -> u32 {
    blockDim_x() * blockDim_y() * blockDim_z()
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
pub(crate) use special_registers;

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
