//! cuda-oxide's views, which check their bounds once and are indexed in 32 bits.

mod matrix;
mod runs;
mod tiles;

pub use matrix::{ColView32, ColViewIter32, MatrixView32, RowView32, RowViewIter32, ZipView32};
pub use runs::{GridStrideRuns32, RuntimeViewMut32, StaticView32, StaticViewMut32, ThreadRunMut32};
pub use tiles::{RuntimeTileMut32, StaticTileMut32};

#[doc(no_inline)]
pub use crate::{LinearTiles, RowMajorTiles, RuntimeRowMajorTiles};

unsafe extern "C" {
    /// A marker: a chunk or a tile that crosses an edge may be left out, so an `out` tensor must have none.
    #[link_name = "crosswarp.marker.whole_parts"]
    safe fn writes_whole_parts();
}

/// An index below `N`.
#[derive(Clone, Copy, Debug)]
pub struct LocalIndex32<const N: usize>(u32);

impl<const N: usize> LocalIndex32<N> {
    /// If it is below `N`.
    #[inline]
    pub const fn new(index: u32) -> Option<Self> {
        if (index as usize) < N { Some(Self(index)) } else { None }
    }

    /// `I`, which the compiler checks.
    #[inline]
    pub const fn constant<const I: u32>() -> Self {
        const { Self::new(I).expect("the index is outside the view") }
    }

    /// The number.
    #[inline]
    pub const fn get(&self) -> u32 {
        self.0
    }
}

/// One element of a view.
pub struct InBounds32<'a, T>(&'a T);

/// One element of a view, to write.
pub struct InBoundsMut32<'a, T>(&'a mut T);

macro_rules! readers {
    ($($name:ident),*) => {$(
        impl<T> $name<'_, T> {
            /// The element.
            #[inline]
            pub fn get(&self) -> &T {
                self.0
            }

            /// A copy of it.
            #[inline]
            pub fn read(&self) -> T
            where
                T: Copy,
            {
                *self.0
            }
        }
    )*};
}

readers!(InBounds32, InBoundsMut32);

impl<T> InBoundsMut32<'_, T> {
    /// The element, to write.
    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.0
    }

    /// Replaces it.
    #[inline]
    pub fn write(&mut self, value: T) {
        *self.0 = value;
    }
}

/// Gives a view `len` and `is_empty`.
macro_rules! length {
    (|$this:ident| $len:expr) => {
        /// The number of elements.
        #[inline]
        pub const fn len(&$this) -> u32 {
            ($len) as u32
        }

        /// Whether there are none.
        #[inline]
        pub const fn is_empty(&self) -> bool {
            self.len() == 0
        }
    };
}
use length;
