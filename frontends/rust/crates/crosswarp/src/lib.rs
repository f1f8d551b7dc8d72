//! GPU kernels in stable Rust. `crosswarp build` compiles them.
#![no_std]
#![warn(missing_docs)]

mod disjoint_slice;
mod parameter;
mod record;
#[cfg(target_arch = "nvptx64")]
mod runtime;
pub mod thread;

pub use crosswarp_macros::{kernel, launch_contract};
pub use disjoint_slice::DisjointSlice;

/// What the attributes expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::parameter::Parameter;
    pub use crate::record::{join, joined_len};
}
