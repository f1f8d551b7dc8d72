//! Matrix products: their types, and which instructions compute each.

use super::layout::{BAND, Layout, SIDE};
use super::outline::{self, Lineage, is_outline};
use super::staged::{Staged, is_hopper};
use super::{Tile, warp_product, warpgroup_product};
use crate::parameter::Element;
use crate::target::{ask_for_hopper, capability};
use crate::{Float, bf16, f16};

/// An element that [`mma`] multiplies.
#[diagnostic::on_unimplemented(
    message = "`mma` cannot multiply tiles of `{Self}`",
    note = "it takes `f16`, `bf16`, `f32`, `f64`, `i8` and `i32`"
)]
pub trait Factor: Sealed {
    /// What the products are summed in: `f32` for the 16-bit floats, `i32` for `i8`, and otherwise the type itself.
    type Sum: Element;

    #[doc(hidden)]
    fn multiply_add(self, other: Self, sum: Self::Sum) -> Self::Sum;
}

pub trait Sealed: Element {
    const IS_HALF: bool = size_of::<Self>() == 2;
    const IS_BF16: bool = matches!(Self::DTYPE.as_bytes(), b"bf16");
}

macro_rules! factors {
    ($($($type:ty)|* => $Sum:ty: |$a:ident, $b:ident, $sum:ident| $result:expr;)*) => {$($(
        impl Sealed for $type {}

        impl Factor for $type {
            type Sum = $Sum;

            #[inline]
            fn multiply_add(self, other: Self, $sum: $Sum) -> $Sum {
                let ($a, $b) = (<$Sum>::from(self), <$Sum>::from(other));
                $result
            }
        }
    )*)*};
}

factors! {
    f16 | bf16 | f32 => f32: |a, b, sum| Float::mul_add(a, b, sum);
    f64 => f64: |a, b, sum| Float::mul_add(a, b, sum);
    i8 | i32 => i32: |a, b, sum| a.wrapping_mul(b).wrapping_add(sum);
}

/// One side of a product, with `R` rows and `C` columns: a [`Tile`], or a [`Staged`] one.
#[diagnostic::on_unimplemented(message = "`{Self}` is no tile of {R} by {C} `{T}`")]
pub trait Operand<T: Element, const R: usize, const C: usize>: Unlocked<T, R, C> {}

impl<T: Element, const R: usize, const C: usize> Operand<T, R, C> for Tile<T, R, C> {}

impl<T: Element, const R: usize, const C: usize, const IS_TRANSPOSED: bool> Operand<T, R, C>
    for Staged<'_, T, R, C, IS_TRANSPOSED>
{
}

/// A bound brings its supertraits' methods into scope, so this one needs something that no other crate can make.
pub struct Key(());

pub trait Unlocked<T: Element, const R: usize, const C: usize>: Copy {
    fn held(self, key: Key) -> impl Held<T, R, C>;
}

impl<H: Held<T, R, C>, T: Element, const R: usize, const C: usize> Unlocked<T, R, C> for H {
    #[inline]
    fn held(self, _: Key) -> impl Held<T, R, C> {
        self
    }
}

/// Where an operand's values are.
pub trait Held<T: Element, const R: usize, const C: usize>: Copy {
    const IS_STAGED: bool;
    const IS_TRANSPOSED: bool;

    fn lineage(&self) -> Lineage;
    /// The address of its panels, or null if it is not staged.
    fn panels(&self) -> *mut u8;
    /// Where it is staged, the address of a value, as [`Staged::element`] gives it.
    fn address_of(&self, start: [usize; 2], by: [usize; 2]) -> *mut T;
    /// Where it is not, one of this thread's values.
    fn slot(&self, slot: usize) -> T;
    /// If it is from a strip, has that start its next copy.
    fn refill(&self) {}
    /// Runs `work` with it in shared memory.
    fn staged(self, work: impl Work<T, R, C>);
}

/// A closure that is generic over where its operand is.
pub trait Work<T: Element, const R: usize, const C: usize> {
    fn run(self, operand: impl Held<T, R, C>);
}

impl<T: Element, const R: usize, const C: usize> Held<T, R, C> for Tile<T, R, C> {
    const IS_STAGED: bool = false;
    const IS_TRANSPOSED: bool = false;

    #[inline]
    fn lineage(&self) -> Lineage {
        self.lineage
    }

    #[inline]
    fn panels(&self) -> *mut u8 {
        core::ptr::null_mut()
    }

    fn address_of(&self, _: [usize; 2], _: [usize; 2]) -> *mut T {
        unreachable!()
    }

    #[inline]
    fn slot(&self, slot: usize) -> T {
        self.get(slot)
    }

    #[inline]
    fn staged(self, work: impl Work<T, R, C>) {
        self.stage(|staged| work.run(staged));
    }
}

impl<T: Element, const R: usize, const C: usize, const IS_TRANSPOSED: bool> Held<T, R, C>
    for Staged<'_, T, R, C, IS_TRANSPOSED>
{
    const IS_STAGED: bool = true;
    const IS_TRANSPOSED: bool = IS_TRANSPOSED;

    #[inline]
    fn lineage(&self) -> Lineage {
        self.lineage
    }

    #[inline]
    fn panels(&self) -> *mut u8 {
        self.address
    }

    #[inline]
    fn address_of(&self, start: [usize; 2], by: [usize; 2]) -> *mut T {
        self.element(start, by)
    }

    fn slot(&self, _: usize) -> T {
        unreachable!()
    }

    #[inline]
    fn refill(&self) {
        Staged::refill(self);
    }

    #[inline]
    fn staged(self, work: impl Work<T, R, C>) {
        work.run(self);
    }
}

/// `sum` plus the matrix product of `a` and `b`.
///
/// With `f16` or `bf16`, and sizes of 16 or more, it runs on the tensor cores. Otherwise each product is added by one
/// fused multiply-add, in the order of `K`. Integers wrap.
#[inline]
pub fn mma<T: Factor, const M: usize, const K: usize, const N: usize>(
    a: impl Operand<T, M, K>,
    b: impl Operand<T, K, N>,
    sum: Tile<T::Sum, M, N>,
) -> Tile<T::Sum, M, N> {
    product::<T, M, K, N, false>(a.held(Key(())), b.held(Key(())), sum)
}

/// As [`mma`], but each factor may be rounded to 11 significant bits, so that the tensor cores can take it.
#[inline]
pub fn mma_tf32<const M: usize, const K: usize, const N: usize>(
    a: impl Operand<f32, M, K>,
    b: impl Operand<f32, K, N>,
    sum: Tile<f32, M, N>,
) -> Tile<f32, M, N> {
    product::<f32, M, K, N, true>(a.held(Key(())), b.held(Key(())), sum)
}

#[inline]
fn product<T: Factor, const M: usize, const K: usize, const N: usize, const IS_TF32: bool>(
    a: impl Held<T, M, K>,
    b: impl Held<T, K, N>,
    mut sum: Tile<T::Sum, M, N>,
) -> Tile<T::Sum, M, N> {
    let ([rows, left], [right, columns]) = (a.lineage().0, b.lineage().0);
    outline::require_uniform();
    outline::require_same(a.panels().addr());
    outline::require_same(b.panels().addr());
    outline::reduce(left | right);
    outline::pair(left | right);
    sum.lineage = sum.lineage | Lineage([rows, columns]);
    if !is_outline() {
        b.staged(WithLeft::<_, T, M, N, IS_TF32>(a, &mut sum));
    }
    sum
}

struct WithLeft<'a, A, T: Factor, const M: usize, const N: usize, const IS_TF32: bool>(A, &'a mut Tile<T::Sum, M, N>);
struct WithRight<'a, B, T: Factor, const M: usize, const N: usize, const IS_TF32: bool>(B, &'a mut Tile<T::Sum, M, N>);

/// Whether the 16-bit floats' instructions suit these sizes.
const fn is_in_halves<T: Factor>(m: usize, k: usize, n: usize) -> bool {
    T::IS_HALF && m >= SIDE && k >= SIDE && n >= SIDE
}

/// Whether the target has those.
#[inline]
fn has_halves<T: Factor>() -> bool {
    capability() >= if T::IS_BF16 { 80 } else { 75 }
}

impl<A: Held<T, M, K>, T: Factor, const M: usize, const K: usize, const N: usize, const IS_TF32: bool> Work<T, K, N>
    for WithLeft<'_, A, T, M, N, IS_TF32>
{
    #[inline]
    fn run(self, b: impl Held<T, K, N>) {
        let Self(a, sum) = self;
        // Each warp then has the whole of its own rows, just as the tensor cores take them.
        if const { !A::IS_STAGED && M >= BAND && is_in_halves::<T>(M, K, N) } && has_halves::<T>() {
            return in_halves(a, b, sum);
        }
        a.staged(WithRight::<_, T, M, N, IS_TF32>(b, sum));
    }
}

impl<B: Held<T, K, N>, T: Factor, const M: usize, const K: usize, const N: usize, const IS_TF32: bool> Work<T, M, K>
    for WithRight<'_, B, T, M, N, IS_TF32>
{
    #[inline]
    fn run(self, a: impl Held<T, M, K>) {
        let Self(b, sum) = self;
        if const { is_in_halves::<T>(M, K, N) } && has_halves::<T>() {
            return in_halves(a, b, sum);
        }
        a.refill();
        b.refill();
        if const { IS_TF32 && Layout::<M, N>::IN_FRAGMENTS && K >= 8 } && capability() >= 80 {
            // SAFETY: the sizes suit, both are staged, and only `f32` comes with `IS_TF32`.
            return unsafe { warp_product::add_tf32(a, b, sum.as_floats()) };
        }
        let [row, column] = Layout::<M, N>::place(0);
        for k in 0..K {
            Layout::<M, N>::each_slot(|slot| {
                let offset = Layout::<M, N>::offset_of(slot);
                // SAFETY: both are staged, and have these places.
                let (a, b) =
                    unsafe { (*a.address_of([row, k], [offset / N, 0]), *b.address_of([k, column], [0, offset % N])) };
                sum.set(slot, a.multiply_add(b, sum.get(slot)));
            });
        }
    }
}

#[inline]
fn in_halves<T: Factor, const M: usize, const K: usize, const N: usize>(
    a: impl Held<T, M, K>,
    b: impl Held<T, K, N>,
    sum: &mut Tile<T::Sum, M, N>,
) {
    const { assert!(K <= 2048, "a product of 16-bit floats has a K of at most 2048") };
    if const { M >= warpgroup_product::ROWS } {
        ask_for_hopper();
        if is_hopper() {
            // SAFETY: the callers have checked the sizes and the target, and staged what must be.
            return unsafe { warpgroup_product::add(a, b, sum.as_floats::<M, N>()) };
        }
    }
    a.refill();
    b.refill();
    // SAFETY: likewise.
    unsafe { warp_product::add_halves(a, b, sum.as_floats()) }
}

/// The slots of `M` by `N` fragments of `f32`.
pub struct Sums<const M: usize, const N: usize>(pub *mut f32);

impl<T: Copy, const R: usize, const C: usize> Tile<T, R, C> {
    #[inline]
    fn as_floats<const M: usize, const N: usize>(&mut self) -> Sums<M, N> {
        Sums(self.slots.as_mut_ptr().cast())
    }
}
