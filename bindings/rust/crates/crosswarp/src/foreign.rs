//! The types that cross between languages, described for the build.

use core::marker::PhantomData;

use crate::parameter::Element;

/// A parameter or the result of a `#[device]` function that is `extern "C"`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot pass between sources",
    label = "other languages would not agree on how it is passed",
    note = "a function that is linked takes and returns integers, `bool`, `f32`, `f64`, pointers and references"
)]
pub trait Foreign {
    /// One of the forms that the front end knows.
    const FORM: &'static str;
    /// The value or the pointee.
    type Of;
}

macro_rules! foreign {
    ($form:literal: $($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Foreign for $type {
            const FORM: &'static str = $form;
            type Of = Self;
        }
    )*};
    ($form:literal to T: $($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T> Foreign for $type {
            const FORM: &'static str = $form;
            type Of = T;
        }
    )*};
}

foreign!("void": ());
foreign!("value": bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
foreign!("const pointer" to T: *const T, &T);
foreign!("mut pointer" to T: *mut T, &mut T);

/// `Named::<T>::DTYPE` is its own constant where `T` has a dtype, and otherwise that of [`Unnamed`].
pub struct Named<T>(PhantomData<T>);

impl<T: Element> Named<T> {
    /// Its name in contracts.
    pub const DTYPE: &'static str = T::DTYPE;
}

/// What a type without a dtype falls back on.
pub trait Unnamed {
    /// No dtype's name.
    const DTYPE: &'static str = "";
}

impl<T> Unnamed for Named<T> {}
