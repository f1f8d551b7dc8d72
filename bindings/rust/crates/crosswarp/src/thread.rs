//! Where the running thread is in its launch, and the barrier of its block.

pub use crate::index::{
    BlockIndex, Index1D, Index2D, IndexSpace, Runtime2DIndex, ThreadIndex, WarpIndex, block_index, index_1d, index_2d,
    index_2d_col, index_2d_row, index_2d_runtime, warp_index,
};
pub use crate::index32::{LaunchContextRef, ThreadCoord2D32, ThreadIndex32, coord_2d_u32, index_1d_u32};
use crate::instruction::instructions;
use crate::target::{ask_for_hopper, asm};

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

instructions! {
    "volatile" safe;
    /// The SM that is running this thread. It may change.
    smid() -> u32 = "=r" "mov.u32 %0, %%smid;";
    /// A number that is above every [`smid`].
    nsmid() -> u32 = "=r" "mov.u32 %0, %%nsmid;";
    /// This launch's number in its context.
    gridid() -> u64 = "=l" "mov.u64 %0, %%gridid;";
}

macro_rules! register_limits {
    ($($name:ident = $change:literal $doc:literal,)*) => {$(
        #[doc = $doc]
        ///
        /// It needs `sm_90a`, and `#[launch_bounds(threads, 1)]`, from which the limit starts.
        ///
        /// # Safety
        /// Every thread of the warpgroup makes this very call, and the warpgroup meets at a barrier before another.
        #[inline(always)]
        pub unsafe fn $name<const N: u32>() {
            const { assert!(24 <= N && N <= 256 && N & 7 == 0, "N must be a multiple of 8, from 24 to 256") };
            ask_for_hopper();
            // SAFETY: the caller's.
            unsafe { asm!("volatile", ["setmaxnreg.", $change, ".sync.aligned.u32 %0;"], "n" count: u32 = N) }
        }
    )*};
}

register_limits! {
    setmaxnreg_dec = "dec" "Lowers this warpgroup's limit to `N` registers a thread, and leaves the rest to the block.",
    setmaxnreg_inc = "inc" "Raises this warpgroup's limit to `N` registers a thread, once others have left enough.",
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
