//! Memory that the threads of a block share. It starts with no value, and lasts as long as the block.

use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ops::{Index, IndexMut};

use crate::instruction::instructions;
pub use crate::shared_tile::{Filled, Shareable, SharedTile, Staged, share};

// The build resolves these.
unsafe extern "C" {
    #[link_name = "crosswarp.shared.static"]
    static TAG: u8;
    #[link_name = "crosswarp.shared.dynamic"]
    safe fn dynamic_start(alignment: usize) -> *mut u8;
}

/// `N` elements for each block: `static mut TILE: SharedArray<f32, 256> = SharedArray::UNINIT;`
///
/// Whoever names that static vouches that an element is written before it is read, and that a barrier parts one
/// thread's write from another's access. Indices are checked. It is aligned to `ALIGN` bytes, and at least to 16.
#[repr(C)]
pub union SharedArray<T, const N: usize, const ALIGN: usize = 0> {
    elements: ManuallyDrop<[T; N]>,
    tag: *const u8,
}

impl<T, const N: usize, const ALIGN: usize> SharedArray<T, N, ALIGN> {
    /// Puts a `static mut` in shared memory. Any other use is a build error.
    pub const UNINIT: Self = {
        assert!(ALIGN == 0 || ALIGN.is_power_of_two(), "ALIGN must be a power of two");
        Self { tag: (&raw const TAG).wrapping_add(ALIGN) }
    };

    /// `N`.
    #[inline]
    pub const fn len() -> usize {
        N
    }

    /// The address of the first element.
    #[inline]
    pub fn as_ptr(&self) -> *const T {
        (&raw const *self).cast()
    }

    /// The address of the first element.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        Self::as_raw_mut_ptr(self)
    }

    /// The address of the first element, without a reference to the static: pass `&raw mut TILE`.
    #[inline]
    pub fn as_raw_mut_ptr(array: *mut Self) -> *mut T {
        array.cast()
    }
}

impl<T, const N: usize, const ALIGN: usize> Index<usize> for SharedArray<T, N, ALIGN> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        // SAFETY: that of whoever named the static.
        unsafe { &self.elements[index] }
    }
}

impl<T, const N: usize, const ALIGN: usize> IndexMut<usize> for SharedArray<T, N, ALIGN> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        // SAFETY: that of whoever named the static.
        unsafe { &mut (*self.elements)[index] }
    }
}

/// The shared memory whose size is the contract's `shared`, aligned to `ALIGN` bytes. A kernel has one.
pub struct DynamicSharedArray<T, const ALIGN: usize = 16>(PhantomData<*mut T>);

impl<T, const ALIGN: usize> DynamicSharedArray<T, ALIGN> {
    /// Its start.
    #[inline]
    pub fn get() -> *mut T {
        Self::get_raw().cast()
    }

    /// Its start, as bytes.
    #[inline]
    pub fn get_raw() -> *mut u8 {
        const { assert!(ALIGN.is_power_of_two(), "ALIGN must be a power of two") };
        dynamic_start(ALIGN)
    }

    /// The place this many bytes after its start.
    #[inline]
    pub fn offset(bytes: usize) -> *mut T {
        Self::get().wrapping_byte_add(bytes)
    }
}

instructions! {
    "pure" safe;
    /// The bytes of dynamic shared memory.
    dynamic_smem_size() -> u32 = "=r" "mov.u32 %0, %%dynamic_smem_size;";
    /// The bytes of all the block's shared memory, which may be rounded up.
    total_smem_size() -> u32 = "=r" "mov.u32 %0, %%total_smem_size;";
}

instructions! {
    "pure" unsafe "`pointer` is in this block's shared memory.";
    /// The address that PTX's `.shared` instructions take.
    cvta_generic_to_shared_u32(pointer: *const u8) -> u32 = "=r,s" "mov.u32 %0, %1;";
    /// The same, in 64 bits.
    cvta_generic_to_shared_offset(pointer: *const u8) -> u64 = "=l,s" "cvt.u64.u32 %0, %1;";
}
