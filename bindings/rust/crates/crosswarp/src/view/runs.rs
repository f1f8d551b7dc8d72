//! Views of neighbouring elements, and those that a thread takes of its chunks.

use super::{InBounds32, InBoundsMut32, LocalIndex32, length, writes_whole_parts};
use crate::thread::{ThreadIndex32, blockDim_x, gridDim_x, index_1d};
use crate::{DisjointSlice, LinearTiles};

/// `N` elements.
pub struct StaticView32<'a, T, const N: usize>(&'a [T; N]);

/// `N` elements, to write.
pub struct StaticViewMut32<'a, T, const N: usize>(&'a mut [T; N]);

macro_rules! static_views {
    ($($name:ident of $element:ident $($mut:ident)?),*) => {$(
        impl<'a, T, const N: usize> $name<'a, T, N> {
            /// If it has `N` elements.
            #[inline]
            pub fn from_slice(elements: &'a $($mut)? [T]) -> Option<Self> {
                elements.try_into().ok().map(Self)
            }

            /// One element, with no further check.
            #[inline]
            pub fn at(&$($mut)? self, index: LocalIndex32<N>) -> $element<'_, T> {
                // SAFETY: the index is below N.
                unsafe { core::hint::assert_unchecked((index.get() as usize) < N) };
                $element(&$($mut)? self.0[index.get() as usize])
            }

            /// Element `I`.
            #[inline]
            pub fn at_const<const I: u32>(&$($mut)? self) -> $element<'_, T> {
                self.at(LocalIndex32::constant::<I>())
            }

            length!(|self| N);
        }
    )*};
}

static_views!(StaticView32 of InBounds32, StaticViewMut32 of InBoundsMut32 mut);

/// The elements of a chunk that the slice's end has cut short.
pub struct RuntimeViewMut32<'a, T>(&'a mut [T]);

impl<T> RuntimeViewMut32<'_, T> {
    /// One element, unless it is past the end.
    #[inline]
    pub fn at(&mut self, index: u32) -> Option<InBoundsMut32<'_, T>> {
        self.0.get_mut(index as usize).map(InBoundsMut32)
    }

    length!(|self| self.0.len());
}

/// One of a thread's chunks.
pub enum ThreadRunMut32<'a, T, const N: usize> {
    /// It has all `N` elements.
    Full(StaticViewMut32<'a, T, N>),
    /// It is the slice's last, and has fewer.
    Clipped(RuntimeViewMut32<'a, T>),
}

impl<'a, T, const N: usize> ThreadRunMut32<'a, T, N> {
    #[inline]
    fn new((chunk, _): (&'a mut [T], usize)) -> Self {
        if chunk.len() < N {
            return Self::Clipped(RuntimeViewMut32(chunk));
        }
        Self::Full(StaticViewMut32(chunk.first_chunk_mut().unwrap()))
    }

    /// One element, unless it is past the end.
    #[inline]
    pub fn at(&mut self, index: u32) -> Option<InBoundsMut32<'_, T>> {
        match self {
            Self::Full(view) => view.0.get_mut(index as usize).map(InBoundsMut32),
            Self::Clipped(view) => view.at(index),
        }
    }

    /// Whether it has fewer than `N` elements.
    #[inline]
    pub const fn is_clipped(&self) -> bool {
        matches!(self, Self::Clipped(_))
    }

    length!(|self| if let Self::Clipped(view) = self { view.0.len() } else { N });
}

/// A thread's chunks in a grid-stride loop. Each borrows this, so it is no `Iterator`.
pub struct GridStrideRuns32<'slice, 'a, T, const N: usize> {
    slice: &'slice mut DisjointSlice<'a, T, LinearTiles<N>>,
    next: usize,
}

impl<T, const N: usize> GridStrideRuns32<'_, '_, T, N> {
    /// The next chunk, until the slice ends.
    #[inline]
    pub fn next_run(&mut self) -> Option<ThreadRunMut32<'_, T, N>> {
        let period = self.period() as usize;
        // SAFETY: it began as this thread's index, and stops within one period of the end.
        let chunk = unsafe { self.slice.chunk(self.next) }?;
        self.next += period;
        Some(ThreadRunMut32::new(chunk))
    }

    /// The threads in the launch, which is how many chunks apart a thread's are.
    #[inline]
    pub fn period(&self) -> u64 {
        u64::from(gridDim_x()) * u64::from(blockDim_x())
    }
}

impl<T> DisjointSlice<'_, T> {
    /// As [`get_mut`](Self::get_mut).
    #[inline]
    pub fn element_thread32(&mut self, _: ThreadIndex32) -> Option<InBoundsMut32<'_, T>> {
        self.get_mut(index_1d()).map(InBoundsMut32)
    }
}

impl<'a, T, const N: usize> DisjointSlice<'a, T, LinearTiles<N>> {
    /// This thread's chunk, if it is whole.
    #[inline]
    pub fn tile_thread32(&mut self, _: ThreadIndex32) -> Option<StaticViewMut32<'_, T, N>> {
        writes_whole_parts();
        StaticViewMut32::from_slice(self.chunk_mut()?.0)
    }

    /// This thread's chunk, whole or not.
    #[inline]
    pub fn thread_run32(&mut self, _: ThreadIndex32) -> Option<ThreadRunMut32<'_, T, N>> {
        self.chunk_mut().map(ThreadRunMut32::new)
    }

    /// This thread's chunk, and those that a launch of more threads would give to others. Any grid covers the slice.
    #[inline]
    pub fn grid_stride_runs32(&mut self, _: ThreadIndex32) -> GridStrideRuns32<'_, 'a, T, N> {
        GridStrideRuns32 { slice: self, next: index_1d().get() }
    }
}
