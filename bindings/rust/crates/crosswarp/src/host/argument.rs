use std::marker::PhantomData;

use super::dtype;
use super::sys::{self, cw_arg};
use super::tensor_ref::{Handle, TensorRef};
use crate::Element;

/// One argument of [`Kernel::with`](crate::Kernel::with). It keeps its tensor borrowed.
pub struct Arg<'a> {
    pub(super) raw: cw_arg,
    pub(super) tensor: Option<&'a Handle>,
}

impl<'a> Arg<'a> {
    /// A number or a `bool`.
    #[inline]
    pub fn scalar(value: impl Element) -> Self {
        Self { raw: dtype::scalar(value), tensor: None }
    }

    /// An `in` tensor. The launch is refused if the kernel would write it.
    #[inline]
    pub fn input<T>(tensor: &'a TensorRef<T>) -> Self {
        Self { raw: cw_arg { flags: sys::ARG_FLAG_READ_ONLY, ..tensor.handle.arg }, tensor: Some(&tensor.handle) }
    }

    /// An `out` or `inout` tensor.
    #[inline]
    pub fn output<T>(tensor: &'a mut TensorRef<T>) -> Self {
        Self { raw: tensor.handle.arg, tensor: Some(&tensor.handle) }
    }

    /// An `atomic` tensor.
    #[inline]
    pub fn atomic<T>(tensor: Atomic<'a, T>) -> Self {
        Self { raw: tensor.0.arg, tensor: Some(tensor.0) }
    }

    /// No tensor, where the contract allows that.
    #[inline]
    pub fn none() -> Self {
        Self { raw: cw_arg { kind: sys::ARG_NONE, flags: 0, value: 0 }, tensor: None }
    }

    /// The parameter's default.
    #[inline]
    pub fn omitted() -> Self {
        Self { raw: cw_arg { kind: sys::ARG_OMITTED, flags: 0, value: 0 }, tensor: None }
    }

    /// The same tensor as this argument's, for its partner in the contract's `inplace`.
    #[inline]
    pub fn in_place(&self) -> Self {
        Self { raw: self.raw, tensor: self.tensor }
    }
}

/// A tensor that is lent for atomic updates, from [`TensorRef::atomic`]. It can be copied, and so be given to several
/// parameters, launches or threads. While any copy lives, nothing else can read or write the tensor.
pub struct Atomic<'a, T>(&'a Handle, PhantomData<&'a TensorRef<T>>);

impl<T> Clone for Atomic<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Atomic<'_, T> {}

impl<T> TensorRef<T> {
    /// Lends it to `atomic` parameters.
    #[inline]
    pub fn atomic(&mut self) -> Atomic<'_, T> {
        Atomic(&self.handle, PhantomData)
    }
}

/// Stands for the output that a tensor is paired with in the contract's `inplace`: `scale(InPlace, &mut y)` reads `y`.
#[derive(Clone, Copy, Debug)]
pub struct InPlace;

/// The same where it is paired with several: this is the parameter at `INDEX`, counted from 0.
#[derive(Clone, Copy, Debug)]
pub struct InPlaceOf<const INDEX: usize>;

/// What a parameter of an `inplace` pair takes: [`InPlace`], or a reference to a tensor. Bit `i` of `PARTNERS` says that
/// it may be the same tensor as parameter `i`, and `WRITTEN` that the reference must be `&mut`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as this tensor of `{T}`",
    label = "this takes a reference to a tensor of `{T}`, or `InPlace`"
)]
pub trait Source<'a, T, const PARTNERS: u64, const WRITTEN: bool = false> {
    /// The argument, or else the index of the one that it repeats.
    #[doc(hidden)]
    fn argument(self) -> Result<Arg<'a>, usize>;
}

impl<'a, T, const PARTNERS: u64, const WRITTEN: bool> Source<'a, T, PARTNERS, WRITTEN> for InPlace {
    #[inline]
    fn argument(self) -> Result<Arg<'a>, usize> {
        const { assert!(PARTNERS.is_power_of_two(), "this parameter has several partners: write InPlaceOf::<INDEX>") };
        Err(PARTNERS.trailing_zeros() as usize)
    }
}

impl<'a, T, const PARTNERS: u64, const WRITTEN: bool, const INDEX: usize> Source<'a, T, PARTNERS, WRITTEN>
    for InPlaceOf<INDEX>
{
    #[inline]
    fn argument(self) -> Result<Arg<'a>, usize> {
        const { assert!(INDEX < 64 && PARTNERS >> INDEX & 1 == 1, "the contract's `inplace` has no such pair") };
        Err(INDEX)
    }
}

/// For an optional tensor. There is one such type, so that `None` is inferred.
impl<'a, T, const PARTNERS: u64> Source<'a, T, PARTNERS> for Option<&'a crate::Tensor<T>> {
    #[inline]
    fn argument(self) -> Result<Arg<'a>, usize> {
        Ok(self.map_or(Arg::none(), |tensor| Arg::input(tensor)))
    }
}

impl<'a, T, const PARTNERS: u64> Source<'a, T, PARTNERS, true> for Option<&'a mut crate::Tensor<T>> {
    #[inline]
    fn argument(self) -> Result<Arg<'a>, usize> {
        Ok(self.map_or(Arg::none(), |tensor| Arg::output(tensor)))
    }
}

macro_rules! sources {
    ($($tensor:ty),* ; $($read_only:ty),*) => {
        $(
            impl<'a, T, const PARTNERS: u64, const WRITTEN: bool> Source<'a, T, PARTNERS, WRITTEN> for &'a mut $tensor {
                #[inline]
                fn argument(self) -> Result<Arg<'a>, usize> {
                    Ok(Arg::output(self))
                }
            }
            sources!(; $tensor);
        )*
        $(
            impl<'a, T, const PARTNERS: u64> Source<'a, T, PARTNERS> for &'a $read_only {
                #[inline]
                fn argument(self) -> Result<Arg<'a>, usize> {
                    Ok(Arg::input(self))
                }
            }
        )*
    };
}

sources!(TensorRef<T>, crate::Tensor<T>, crate::StreamTensor<T>, crate::TensorViewMut<'_, T>; crate::TensorView<'_, T>);

/// Gives each parameter that was passed `InPlace` its partner's argument.
#[inline]
pub fn paired<'a, const N: usize>(arguments: [Result<Arg<'a>, usize>; N]) -> [Arg<'a>; N] {
    std::array::from_fn(|mut index| {
        // A partner that is written may have a partner too. That one is always earlier, so this ends.
        loop {
            match &arguments[index] {
                Ok(argument) => return argument.in_place(),
                Err(partner) => index = *partner,
            }
        }
    })
}
