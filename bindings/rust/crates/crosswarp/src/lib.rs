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

pub mod atomic;
pub mod block;
pub mod constant;
pub mod cusimd;
mod device_copy;
mod disjoint_slice;
pub mod fence;
mod float;
mod foreign;
mod half;
#[cfg(all(feature = "host", not(target_arch = "nvptx64")))]
mod host;
mod index;
mod index32;
mod number;
#[cfg(target_arch = "nvptx64")]
mod panic;
mod parameter;
mod parts;
mod print;
mod record;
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
pub mod uniform;
pub mod vector;
pub mod view;
pub mod warp;

pub use constant::{ConstantMemory, ConstantMemoryValue};
pub use crosswarp_macros::{
    DeviceCopy, constant, cuda_module, device, gpu_printf, kernel, launch_bounds, launch_contract,
};
pub use cusimd::{CuSimd, Float2, Float4};
pub use device_copy::DeviceCopy;
pub use disjoint_slice::DisjointSlice;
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
pub use {fence::*, thread::*, view::*};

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
}
