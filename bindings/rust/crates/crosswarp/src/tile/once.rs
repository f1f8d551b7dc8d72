//! Code that runs once for a tile, and not in each of its threads.

use super::exchange::from_first_thread;
use super::outline::{self, is_outline};
use crate::Number;
use crate::thread::threadIdx_x;

/// What [`once`] can give back to the whole block: nothing, or a [`Number`].
#[diagnostic::on_unimplemented(message = "`tile::once` cannot return `{Self}`", label = "wanted a number, or nothing")]
pub trait Outcome: Sealed {}

impl<T: Sealed> Outcome for T {}

pub trait Sealed: Default {
    /// The first thread's.
    fn shared(self) -> Self;
}

impl Sealed for () {
    #[inline(always)]
    fn shared(self) {}
}

impl<T: Number> Sealed for T {
    #[inline(always)]
    fn shared(self) -> Self {
        let stand_in = outline::reduce(0);
        if is_outline() { T::from_word(stand_in) } else { from_first_thread(self) }
    }
}

/// Runs `effect` once for this block's tile, where the rest of the body runs in each of its threads. It is for atomics
/// and printing, and cannot work on tiles. It may return a number, such as an atomic's old value.
#[inline(always)]
pub fn once<Result: Outcome>(effect: impl FnOnce() -> Result) -> Result {
    (if threadIdx_x() == 0 { effect() } else { Result::default() }).shared()
}
