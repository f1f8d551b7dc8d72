//! What generated launchers are made of.

use std::any::{Any, TypeId, type_name};
use std::panic::Location;

use super::argument::Arg;
pub use super::argument::paired;
use super::error::{Error, ErrorKind, Result};
use super::launch::Launch;
use super::package::{Kernel, Package};

/// The kernels with these names, in order. Launchers pass arguments by position, so each must begin with these parameters.
pub fn kernels(package: &Package, wanted: &[(&str, &[&str])]) -> Result<Vec<Kernel>> {
    let find = |&(name, parameters): &(&str, &[&str])| {
        let kernel = package.kernel(name)?;
        for (index, &wanted) in parameters.iter().enumerate() {
            let found = kernel.parameter_name(index).unwrap_or("missing");
            if found != wanted {
                let message =
                    format!("parameter {index} is {found}, but the launchers pass {wanted}: write them again");
                return Err(kernel.refusal(Error::new(ErrorKind::Package, message), wanted));
            }
        }
        Ok(kernel)
    };
    wanted.iter().map(find).collect()
}

/// Whether two types are one. The compiler folds it.
#[inline]
pub fn same<A: 'static, B: 'static>() -> bool {
    TypeId::of::<A>() == TypeId::of::<B>()
}

/// A generic value, as the type that it is known to have.
#[inline]
pub fn known<T: Any>(value: &impl Any) -> &T {
    (value as &dyn Any).downcast_ref().expect("the instance was chosen by its types")
}

/// Whether `F` is the closure of this size that is written in the launcher's call: in this crate and function, on this
/// line of a file with this name.
#[inline]
#[track_caller]
pub fn is_closure_at<F>(owner: &str, function: &str, file: &str, line: u32, bytes: usize) -> bool {
    let (caller, path) = (Location::caller(), type_name::<F>().trim_end_matches("::{{closure}}"));
    (caller.line(), size_of::<F>()) == (line, bytes)
        && caller.file().strip_suffix(file).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
        && path.contains(owner)
        && path
            .strip_suffix(function)
            .is_some_and(|rest| function.is_empty() || rest.ends_with("::") || rest.ends_with("r#"))
}

/// What a closure has captured.
///
/// # Safety
/// It holds a `T` at `offset`.
#[inline]
pub unsafe fn captured<T: Copy>(closure: &impl Sized, offset: usize) -> T {
    // SAFETY: the caller's.
    unsafe { std::ptr::from_ref(closure).byte_add(offset).cast::<T>().read_unaligned() }
}

/// A launch of one instance, which takes the first `count` arguments.
#[inline]
pub fn instance<'a, const N: usize>(kernel: &'a Kernel, arguments: [Arg<'a>; N], count: usize) -> Launch<'a, N> {
    Launch::new(Ok(kernel), arguments, count)
}

/// A launch that is refused, since no instance was built for these generic arguments.
#[cold]
pub fn no_instance<'a, const N: usize>(kernel: &str, generics: &[&dyn std::fmt::Display]) -> Launch<'a, N> {
    let generics = generics.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let message = format!(
        "it was not built for <{generics}>. A kernel is built for the types that its own crate launches it with, and \
         for those listed in #[kernel(..)]. A closure must be written in the launcher's call, in that crate"
    );
    let error = Error::new(ErrorKind::NotFound, message).about(kernel.to_owned(), "");
    Launch::new(Err(error), std::array::from_fn(|_| Arg::omitted()), 0)
}
