//! Numbers in groups that are aligned to their size, so that one instruction loads or stores a whole group.

use core::slice;

use crate::DeviceCopy;

/// A group that a slice of numbers can be viewed as.
///
/// # Safety
/// It is laid out as `[Elem; LANES]`, but for its alignment, and each holds the other's values. It is not empty.
pub unsafe trait Vector: Copy {
    /// Of each lane.
    type Elem: Copy;
    /// How many there are.
    const LANES: usize;
}

macro_rules! vectors {
    ($($name:ident = $N:literal of $T:ty, $bytes:literal;)*) => {$(
        #[doc = concat!($N, " of `", stringify!($T), "`, aligned to ", $bytes, " bytes.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align($bytes))]
        pub struct $name(pub [$T; $N]);

        // SAFETY: its alignment is the array's size, so it has no padding.
        unsafe impl Vector for $name {
            type Elem = $T;
            const LANES: usize = $N;
        }

        // SAFETY: as above.
        unsafe impl DeviceCopy for $name {
            const NUMBERS: &'static str = stringify!($T);
        }

        impl $name {
            /// From its lanes.
            #[inline]
            pub const fn new(lanes: [$T; $N]) -> Self {
                Self(lanes)
            }

            /// With one value in every lane.
            #[inline]
            pub const fn splat(value: $T) -> Self {
                Self([value; $N])
            }

            /// Its lanes.
            #[inline]
            pub const fn to_array(self) -> [$T; $N] {
                self.0
            }

            /// Its lanes, borrowed.
            #[inline]
            pub const fn as_slice(&self) -> &[$T] {
                &self.0
            }

            /// Its lanes, to write.
            #[inline]
            pub const fn as_mut_slice(&mut self) -> &mut [$T] {
                &mut self.0
            }
        }
    )*};
}

vectors! {
    F32x2 = 2 of f32, 8;
    F32x4 = 4 of f32, 16;
    F64x2 = 2 of f64, 16;
    U16x2 = 2 of u16, 4;
    U16x4 = 4 of u16, 8;
    U16x8 = 8 of u16, 16;
    U32x2 = 2 of u32, 8;
    U32x4 = 4 of u32, 16;
}

/// Whether `numbers` is aligned for `V`, and holds a whole number of them.
#[inline]
pub fn is_viewable<V: Vector>(numbers: &[V::Elem]) -> bool {
    numbers.as_ptr().cast::<V>().is_aligned() && numbers.len().is_multiple_of(V::LANES)
}

/// The same memory as vectors, if it [`is_viewable`].
#[inline]
pub fn as_vectors<V: Vector>(numbers: &[V::Elem]) -> Option<&[V]> {
    // SAFETY: that of `Vector`, and the test.
    is_viewable::<V>(numbers)
        .then(|| unsafe { slice::from_raw_parts(numbers.as_ptr().cast(), numbers.len() / V::LANES) })
}

/// As [`as_vectors`], to write.
#[inline]
pub fn as_vectors_mut<V: Vector>(numbers: &mut [V::Elem]) -> Option<&mut [V]> {
    let len = as_vectors::<V>(numbers)?.len();
    // SAFETY: as there.
    Some(unsafe { slice::from_raw_parts_mut(numbers.as_mut_ptr().cast(), len) })
}
