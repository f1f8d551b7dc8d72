//! Reads a slice by rows and columns.

use core::ops::Range;

use super::length;

/// A slice, as rows that begin `stride` elements apart.
#[derive(Clone, Copy)]
pub struct MatrixView32<'a, T> {
    elements: &'a [T],
    stride: u32,
}

/// The first elements of a column or, if `IS_ROW`, of a row.
#[derive(Clone, Copy)]
pub struct ColView32<'a, T, const IS_ROW: bool = false> {
    /// From the first to the last.
    span: &'a [T],
    stride: u32,
    len: u32,
}

/// The first elements of a row.
pub type RowView32<'a, T> = ColView32<'a, T, true>;

/// Copies of a column's elements.
pub struct ColViewIter32<'a, T, const IS_ROW: bool = false>(ColView32<'a, T, IS_ROW>, Range<u32>);

/// Copies of a row's elements.
pub type RowViewIter32<'a, T> = ColViewIter32<'a, T, true>;

/// Pairs of a row's elements and a column's.
pub struct ZipView32<'a, T>(RowView32<'a, T>, ColView32<'a, T>, Range<u32>);

impl<'a, T> MatrixView32<'a, T> {
    /// Nothing is checked until a row or a column is taken.
    #[inline]
    pub const fn new(elements: &'a [T], stride: u32) -> Self {
        Self { elements, stride }
    }

    /// The first `columns` of a row, if there are any, and all are in the row and the slice.
    #[inline]
    pub fn row(&self, row: u32, columns: u32) -> Option<RowView32<'a, T>> {
        self.line(row as usize * self.stride as usize, 1, columns).filter(|_| columns <= self.stride)
    }

    /// The first `rows` of a column, if there are any, and all are in the slice.
    #[inline]
    pub fn col(&self, column: u32, rows: u32) -> Option<ColView32<'a, T>> {
        self.line(column as usize, self.stride, rows).filter(|_| column < self.stride)
    }

    #[inline]
    fn line<const IS_ROW: bool>(&self, first: usize, stride: u32, len: u32) -> Option<ColView32<'a, T, IS_ROW>> {
        let last = first + len.checked_sub(1)? as usize * stride as usize;
        Some(ColView32 { span: self.elements.get(first..last + 1)?, stride, len })
    }

    /// The distance between rows.
    #[inline]
    pub const fn stride(&self) -> u32 {
        self.stride
    }

    /// The slice's length.
    #[inline]
    pub const fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether the slice is empty.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }
}

impl<'a, T: Copy, const IS_ROW: bool> ColView32<'a, T, IS_ROW> {
    /// No elements: for a thread that is past an edge, but must stay for its block's barriers.
    #[inline]
    pub const fn empty() -> Self {
        Self { span: &[], stride: 0, len: 0 }
    }

    /// One element, unless it is past the end.
    #[inline]
    pub fn get(&self, index: u32) -> Option<T> {
        // SAFETY: the span reaches the last element.
        (index < self.len).then(|| unsafe { *self.span.get_unchecked(index as usize * self.stride() as usize) })
    }

    /// All its elements, in order.
    #[inline]
    pub fn iter(&self) -> ColViewIter32<'a, T, IS_ROW> {
        ColViewIter32(*self, 0..self.len)
    }

    /// The distance between its elements.
    #[inline]
    pub const fn stride(&self) -> u32 {
        if IS_ROW { 1 } else { self.stride }
    }

    length!(|self| self.len);
}

impl<'a, T> RowView32<'a, T> {
    /// Its elements beside those of `column`, if that has as many.
    #[inline]
    pub fn zip_exact(self, column: ColView32<'a, T>) -> Option<ZipView32<'a, T>> {
        let indices = 0..self.len;
        (self.len == column.len).then_some(ZipView32(self, column, indices))
    }
}

impl<T: Copy, const IS_ROW: bool> Iterator for ColViewIter32<'_, T, IS_ROW> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.get(self.1.next()?)
    }
}

impl<T: Copy> Iterator for ZipView32<'_, T> {
    type Item = (T, T);

    #[inline]
    fn next(&mut self) -> Option<(T, T)> {
        let index = self.2.next()?;
        self.0.get(index).zip(self.1.get(index))
    }
}
