//! The types that a kernel can take, and how each arrives.

use crate::record::{decimals, text};

/// A type that tensors hold.
///
/// # Safety
/// Its values are laid out as those of `DTYPE` are, and each of those is one of its values.
pub unsafe trait Element: Copy + 'static {
    /// Its name in contracts.
    const DTYPE: &'static str;
}

/// A kernel parameter, which arrives as one or two of the PTX entry's parameters. A word of type `()` takes no room.
///
/// # Safety
/// The constants must describe the words truthfully, since the build checks contracts against them alone.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    label = "no contract can pass this",
    note = "a kernel takes numbers, `bool`, `&[T]`, `DisjointSlice<T>`, `*const T`, `*mut T`, and structs that are `Copy`",
    note = "`T` is a number, `bool`, or a `Copy` struct or array of numbers; to write a tensor, take a `DisjointSlice<T>` or a slice of atomics"
)]
pub unsafe trait Parameter<const HAS_FORM: bool = true> {
    /// One of the forms that the front end knows.
    const FORM: &'static str;
    /// Of the scalar or the elements. Empty for a type that [`Holds`] them.
    const DTYPE: &'static str;
    /// The sizes of the tile that `partition` must give it, between commas.
    const TILE: &'static str = "";
    /// Of each row, where the type fixes it. For a tensor that is taken by tile, the number of its axes.
    const WIDTH: usize = 0;
    /// The rows and columns of the part that a thread or a block owns, and the threads that share it, between commas.
    const PART: &'static str = "";
    /// The value or the address.
    type First;
    /// The length, if there is one.
    type Second;

    /// # Safety
    /// The words come from a launch whose contract was checked against the constants.
    unsafe fn from_words(first: Self::First, second: Self::Second) -> Self;
}

/// Any other `Copy` type is passed as it is. The build reads its layout, and refuses what a host may not make.
// SAFETY: the constants describe the words that `from_words` takes.
#[diagnostic::do_not_recommend]
unsafe impl<T: Copy> Parameter<false> for T {
    const FORM: &'static str = "value";
    const DTYPE: &'static str = "";
    type First = T;
    type Second = ();

    #[inline]
    unsafe fn from_words(value: T, (): ()) -> T {
        value
    }
}

/// What holds any `Copy` elements. Unless they are [`Element`]s, the build reads their layout, and refuses a type that
/// has invalid values.
pub trait Holds {
    /// Of the elements.
    type Item;
}

impl<T> Holds for &[T] {
    type Item = T;
}

impl<T> Holds for *const T {
    type Item = T;
}

impl<T> Holds for *mut T {
    type Item = T;
}

/// Chooses `HAS_FORM` without specialisation: an inherent constant, where its bounds hold, hides
/// the one in [`Otherwise`].
pub struct Probe<T>(core::marker::PhantomData<T>);

#[allow(missing_docs)]
impl<T: Parameter> Probe<T> {
    pub const IS_PARAMETER: bool = true;
}

#[allow(missing_docs)]
impl<T: ?Sized> Probe<&T> {
    pub const IS_REFERENCE: bool = true;
}

#[allow(missing_docs)]
impl<T: Copy> Probe<T> {
    pub const IS_COPY: bool = true;
}

#[allow(missing_docs)]
impl<T: Holds> Probe<T> {
    /// The size and the alignment of an element.
    pub const LAYOUT: &'static str = text(&const { decimals([size_of::<T::Item>(), align_of::<T::Item>()]) });
}

#[allow(missing_docs)]
impl<T: Holds<Item: Element>> Probe<T> {
    pub const DTYPE: &'static str = <T::Item as Element>::DTYPE;
}

#[allow(missing_docs)]
pub trait Otherwise {
    const DTYPE: &'static str = "";
    const LAYOUT: &'static str = "";
    const IS_COPY: bool = false;
    const IS_PARAMETER: bool = false;
    const IS_REFERENCE: bool = false;
}

impl<T> Otherwise for Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot return `{Self}`",
    label = "write the results to a `DisjointSlice`"
)]
pub trait Nothing {}

#[diagnostic::do_not_recommend]
impl Nothing for () {}

/// Takes a kernel's result, which must be `()`.
#[inline(always)]
pub fn returned(_: impl Nothing) {}

macro_rules! parameter {
    ([$($generics:tt)*] $type:ty: $form:literal of $dtype:expr,
     |$first:ident: $First:ty, $second:tt: $Second:ty| $value:expr) => {
        // SAFETY: the constants describe the words that `from_words` takes.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> Parameter for $type {
            const FORM: &'static str = $form;
            const DTYPE: &'static str = $dtype;
            type First = $First;
            type Second = $Second;

            #[inline]
            unsafe fn from_words($first: $First, $second: $Second) -> Self {
                $value
            }
        }
    };
}

macro_rules! numbers {
    ($($type:ty = $dtype:literal),*) => {$(
        // SAFETY: it is the number that the dtype names.
        unsafe impl Element for $type {
            const DTYPE: &'static str = $dtype;
        }
        parameter!([] $type: "scalar" of $dtype, |value: $type, _: ()| value);
        parameter!([] crate::Uniform<$type>: "scalar" of $dtype, |value: $type, _: ()| crate::Uniform(value));
    )*};
}

numbers!(i8 = "i8", i16 = "i16", i32 = "i32", i64 = "i64", isize = "i64");
numbers!(u8 = "u8", u16 = "u16", u32 = "u32", u64 = "u64", usize = "u64");
numbers!(f32 = "f32", f64 = "f64", crate::f16 = "f16", crate::bf16 = "bf16");

// SAFETY: it is the number that the dtype names.
unsafe impl Element for bool {
    const DTYPE: &'static str = "bool";
}
parameter!([] bool: "scalar" of "bool", |byte: u8, _: ()| byte != 0);

parameter!([T: Copy] *const T: "const pointer" of "", |address: Self, _: ()| address);
parameter!([T: Copy] *mut T: "mut pointer" of "", |address: Self, _: ()| address);

parameter!([T: Copy] &[T]: "slice" of "", |address: *mut T, len: usize| {
    // SAFETY: the contract makes it contiguous and aligned, and lets nothing write to it.
    unsafe { core::slice::from_raw_parts(start_of(address, len), len) }
});

unsafe extern "C" {
    /// Unoptimised, rustc drops `assert_unchecked`.
    #[link_name = "crosswarp.intrinsic.assume"]
    fn assume(condition: bool);
}

/// An empty tensor may be at any address, but a slice is never null or misaligned.
///
/// # Safety
/// `address` holds `len` elements.
#[inline]
pub(crate) unsafe fn start_of<T>(address: *mut T, len: usize) -> *mut T {
    // Adding an offset, unlike selecting between two pointers, lets LLVM still see which parameter is accessed. The
    // build's proofs can too, because the offset uses only the address's low bits: it sets the alignment's bit, and
    // clears those below.
    let (bits, alignment) = (address.addr(), align_of::<T>());
    let offset = if len == 0 { (!bits & alignment).wrapping_sub(bits % alignment) } else { 0 };
    let start = address.wrapping_byte_add(offset);
    // SAFETY: the caller's. Without this, each `Option<&T>` would cost a test for null.
    unsafe { assume(!start.is_null()) };
    start
}
