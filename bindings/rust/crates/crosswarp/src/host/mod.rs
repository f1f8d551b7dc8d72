//! The host's side of the crate: a safe binding over Crosswarp's C header.

mod argument;
pub mod build;
mod device;
mod dlpack;
mod dtype;
mod error;
mod graph;
pub(crate) mod instances;
mod launch;
mod library;
mod package;
mod pending;
mod sys;
mod tensor;
mod tensor_ref;
mod transfer;
mod view;
mod watcher;

pub use argument::{Arg, Atomic, InPlace, InPlaceOf, Source};
pub use device::{Device, Stream};
pub use dlpack::DlPack;
pub use error::{Error, ErrorKind, Result};
pub use graph::{Call, Graph};
pub use launch::Launch;
pub use package::{Kernel, Package};
pub use pending::Pending;
pub use tensor::{StreamTensor, Tensor};
pub use tensor_ref::TensorRef;
pub use transfer::{Pinned, Transfer};
pub use view::{TensorView, TensorViewMut};
