//! A few numbers that travel together in registers, as some instructions take and give them.

use core::ops::Index;

use crate::{DeviceCopy, Element};

/// What a [`CuSimd`] holds: any [`Element`].
pub trait SimdElement: Copy {}

impl<T: Element> SimdElement for T {}

/// `N` numbers, laid out as an array. For accesses of 8 or 16 bytes, see [`vector`](crate::vector).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct CuSimd<T: SimdElement, const N: usize>(pub [T; N]);

impl<T: SimdElement, const N: usize> CuSimd<T, N> {
    /// From its lanes.
    #[inline]
    pub const fn new(lanes: [T; N]) -> Self {
        Self(lanes)
    }

    /// Lane `I`, which must exist.
    #[inline]
    pub const fn get<const I: usize>(&self) -> T {
        const { assert!(I < N, "the CuSimd has no such lane") };
        self.0[I]
    }

    /// A lane that is chosen at run time. It panics past the end.
    #[inline]
    #[track_caller]
    pub const fn at(&self, lane: usize) -> T {
        self.0[lane]
    }

    /// Its lanes.
    #[inline]
    pub const fn to_array(self) -> [T; N] {
        self.0
    }

    /// `N`.
    #[inline]
    pub const fn len(&self) -> usize {
        N
    }

    /// Whether `N` is 0.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        N == 0
    }
}

macro_rules! named_lanes {
    ($($N:literal: $($name:ident = $lane:literal),* => $all:ident: $Tuple:ty;)*) => {$(
        impl<T: SimdElement> CuSimd<T, $N> {
            $(
                #[doc = concat!("Lane ", $lane, ".")]
                #[inline]
                pub const fn $name(&self) -> T {
                    self.0[$lane]
                }
            )*

            /// Its lanes, as a tuple.
            #[inline]
            pub const fn $all(self) -> $Tuple {
                ($(self.0[$lane]),*)
            }
        }
    )*};
}

named_lanes! {
    2: x = 0, y = 1 => xy: (T, T);
    4: x = 0, y = 1, z = 2, w = 3 => xyzw: (T, T, T, T);
}

impl<T: SimdElement> CuSimd<T, 4> {
    /// Lanes 0 and 1.
    #[inline]
    pub const fn lo(&self) -> CuSimd<T, 2> {
        CuSimd([self.x(), self.y()])
    }

    /// Lanes 2 and 3.
    #[inline]
    pub const fn hi(&self) -> CuSimd<T, 2> {
        CuSimd([self.z(), self.w()])
    }
}

// SAFETY: it is laid out as its array.
unsafe impl<T: Element, const N: usize> DeviceCopy for CuSimd<T, N> {
    const NUMBERS: &'static str = T::DTYPE;
}

impl<T: SimdElement, const N: usize> Index<usize> for CuSimd<T, N> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, lane: usize) -> &T {
        &self.0[lane]
    }
}

impl<T: SimdElement + Default, const N: usize> Default for CuSimd<T, N> {
    #[inline]
    fn default() -> Self {
        Self([T::default(); N])
    }
}

macro_rules! aliases {
    ($($name:ident = $N:literal of $T:ty),*) => {$(
        #[doc = concat!($N, " of `", stringify!($T), "`.")]
        pub type $name = CuSimd<$T, $N>;
    )*};
}

aliases!(Float2 = 2 of f32, Float4 = 4 of f32, Double2 = 2 of f64);
aliases!(Int2 = 2 of i32, Int4 = 4 of i32, Uint2 = 2 of u32, Uint4 = 4 of u32);
