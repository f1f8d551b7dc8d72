//! Memory that a contract's `globals` fills before each launch, and that kernels only read.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use crate::parameter::Holds;

/// cuda-oxide's mark for what constant memory may hold. Nothing needs it here, where the build checks the type itself.
///
/// # Safety
/// Nothing relies on it.
pub unsafe trait ConstantMemoryValue: Copy {}

/// A value in constant memory: `#[constant] static WEIGHTS: ConstantMemory<[f32; 4]> = ConstantMemory::UNINIT;`
///
/// It is fastest when all the lanes of a warp read the same address.
#[repr(transparent)]
pub struct ConstantMemory<T: Copy>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: nothing writes it while a kernel runs.
unsafe impl<T: Copy + Sync> Sync for ConstantMemory<T> {}

impl<T: Copy> Holds for ConstantMemory<T> {
    type Item = T;
}

impl<T: Copy> ConstantMemory<T> {
    /// The value of a `#[constant]` static, which the attribute replaces. Any other use is a build error.
    #[allow(clippy::declare_interior_mutable_const)]
    pub const UNINIT: Self = panic!("ConstantMemory::UNINIT can only be the value of a `static` with #[constant]");

    /// # Safety
    /// It is the value of a static that the build fills.
    #[doc(hidden)]
    pub const unsafe fn unfilled() -> Self {
        Self(UnsafeCell::new(MaybeUninit::zeroed()))
    }

    /// A copy of the value.
    #[inline]
    pub fn get(&self) -> T {
        *self.get_ref()
    }

    /// The value, where it is.
    #[inline]
    pub fn get_ref(&self) -> &T {
        unsafe extern "C" {
            /// Nothing fills a host's copy, so there this fails to link.
            #[link_name = "crosswarp.marker.only_in_a_kernel"]
            safe fn only_in_a_kernel();
        }
        only_in_a_kernel();
        // SAFETY: the build refuses a kernel whose contract does not fill it, and a `T` that some bytes would not make.
        unsafe { (*self.0.get()).assume_init_ref() }
    }
}
