//! GPU kernels in stable Rust, and a safe way to call those of any language, with or without a GPU.
//!
//! ```
//! use crosswarp::{Device, Tensor, cuda_module};
//!
//! #[cuda_module]
//! mod kernels {
//!     use crosswarp::{DisjointSlice, kernel};
//!
//!     #[kernel]
//!     fn double(x: &[f32], mut y: DisjointSlice<f32>) {
//!         if let Some((element, index)) = y.get_mut_indexed() {
//!             *element = 2.0 * x[index.get()];
//!         }
//!     }
//! }
//!
//! fn main() -> crosswarp::Result<()> {
//!     let device = Device::best()?;
//!     let x = Tensor::from_slice(device, &[1.0, 2.0])?;
//!     let mut y = Tensor::zeros(device, &[2])?;
//!     kernels::load()?.double(&x, &mut y).run()?;
//!     assert_eq!(y.to_vec()?, [2.0, 4.0]);
//!     Ok(())
//! }
//! ```
//!
//! | to | start at |
//! |---|---|
//! | Write a kernel by thread | [`kernel`], [`DisjointSlice`], [`thread`] |
//! | Drive tensor cores and copy engines | [`wmma`], [`wgmma`], [`async_copy`], [`tma`], [`barrier`], [`cluster`] |
//! | Write a kernel by tile | [`tile`] |
//! | Call the kernels of this crate | [`cuda_module`] |
//! | Call those of any language | [`build::kernels`], or [`Package`] |
//! | Hold data | [`Tensor`], [`TensorRef`] |
//! | Launch | [`Launch`], [`Stream`], [`Graph`] |
//!
//! What reads or moves a thread's state, such as [`thread::index_1d`], exists only in a kernel. A host that calls it
//! fails to link.
#![cfg_attr(any(target_arch = "nvptx64", not(feature = "host")), no_std)]
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

pub mod async_copy;
pub mod atomic;
pub mod barrier;
pub mod bf16x2;
pub mod block;
pub mod cluster;
pub mod constant;
pub mod convert;
pub mod cooperative_groups;
pub mod cusimd;
pub mod debug;
mod device_copy;
mod disjoint_slice;
pub mod dotprod;
pub mod f16x2;
pub mod fence;
pub mod float;
mod foreign;
pub mod grid;
mod half;
#[cfg(all(feature = "host", not(target_arch = "nvptx64")))]
mod host;
pub mod i16x2;
mod index;
mod index32;
mod instruction;
pub mod int;
mod lanes;
mod managed_barrier;
mod number;
#[cfg(target_arch = "nvptx64")]
mod panic;
mod parameter;
mod parts;
mod print;
pub mod prmt;
mod record;
mod register;
mod rounding;
#[cfg(target_arch = "nvptx64")]
mod runtime;
pub mod shared;
mod shared_tile;
#[cfg(not(target_arch = "nvptx64"))]
mod soft_half;
mod stop;
mod stored;
pub mod swizzle;
mod target;
pub mod thread;
pub mod tile;
pub mod tma;
pub mod uniform;
pub mod vector;
pub mod view;
pub mod warp;
pub mod wgmma;
pub mod wmma;

pub use constant::{ConstantMemory, ConstantMemoryValue};
pub use crosswarp_macros::{
    DeviceCopy, cluster_launch, constant, cooperative_launch, cuda_module, device, gpu_printf, kernel, launch_bounds,
    launch_contract, ptx_asm,
};
pub use cusimd::{CuSimd, Float2, Float4};
pub use device_copy::DeviceCopy;
pub use disjoint_slice::DisjointSlice;
#[doc(inline)]
pub use float::Float;
pub use half::{bf16, f16};
#[cfg(all(feature = "host", not(target_arch = "nvptx64")))]
pub use host::*;
pub use number::Number;
pub use parameter::Element;
pub use parts::{
    BlockRows, BlockTiles, GridStride, LinearTiles, PartSpace, RowMajorTiles, RuntimeRowMajorTiles, ThreadRows,
    WarpRows,
};
pub use shared::{DynamicSharedArray, SharedArray, SharedTile};
pub use stored::{c64, c128, f4e2m1x2, f8e4m3, f8e5m2, f8e8m0};
pub use uniform::Uniform;
// cuda-oxide has these at its root too.
#[doc(no_inline)]
pub use {barrier::Barrier, fence::*, managed_barrier::*, thread::*, tma::TmaDescriptor, view::*};

/// What the attributes expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::device_copy::common_dtype;
    pub use crate::foreign::{Foreign, Named, Unnamed};
    #[cfg(all(feature = "host", not(target_arch = "nvptx64")))]
    pub use crate::host::instances::*;
    pub use crate::parameter::{Holds, Otherwise, Parameter, Probe, returned};
    pub use crate::print::{Integer, Plain, Real, print};
    pub use crate::record::{Decimal, join, joined_len};
    pub use crate::register::Register;
    pub use crate::target::unroll;
}
