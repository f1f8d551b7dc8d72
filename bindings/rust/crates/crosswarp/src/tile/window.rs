//! Moves a tile between registers and its place in a tensor.

use super::Tile;
use super::layout::{Layout, RUN, THREADS, thread, unrolled};
use super::outline::{Lineage, is_outline, require_same};
use crate::parameter::Element;
use crate::warp::{EVERY_LANE, bare_shuffle_xor};

/// Rows and columns of a tensor.
#[derive(Clone, Copy)]
pub struct Matrix<T> {
    pub address: *mut T,
    pub shape: [usize; 2],
    pub strides: [isize; 2],
}

impl<T: Copy> Matrix<T> {
    /// The address of this row and column. It wraps, since a place outside the tensor may be anywhere.
    #[inline]
    pub fn element(&self, place: [usize; 2]) -> *mut T {
        let along = |axis: usize| self.strides[axis].wrapping_mul(place[axis] as isize);
        self.address.wrapping_offset(along(0)).wrapping_offset(along(1))
    }

    /// As much of its tile with this index as lies inside it.
    #[inline]
    pub fn tile<const R: usize, const C: usize>(&self, index: [usize; 2]) -> Self {
        let corner = [index[0].saturating_mul(R), index[1].saturating_mul(C)];
        let shape = [self.shape[0].saturating_sub(corner[0]).min(R), self.shape[1].saturating_sub(corner[1]).min(C)];
        Self { address: self.element(corner), shape, ..*self }
    }
}

/// One tile of a tensor, from some position on.
pub struct Window<T, const R: usize, const C: usize> {
    /// What is inside both the tile and the tensor.
    inside: Matrix<T>,
    /// Whether each run is contiguous, aligned, and wholly inside or wholly outside.
    by_runs: bool,
}

impl<T: Element, const R: usize, const C: usize> Window<T, R, C> {
    /// The axis that a run lies along, if it lies along one.
    const RUN_AXIS: Option<usize> = match (R, C) {
        _ if !size_of::<T>().is_power_of_two() || Layout::<R, C>::IN_ROWS => None,
        // Lanes trade values, and one that has diverged could be given any bits.
        _ if Layout::<R, C>::IN_FRAGMENTS && (size_of::<T>() > 8 || matches!(T::DTYPE.as_bytes(), b"bool")) => None,
        (_, RUN..) => Some(1),
        (RUN.., 1) => Some(0),
        _ => None,
    };

    #[inline]
    pub fn new(matrix: &Matrix<T>, index: [usize; 2]) -> Self {
        let inside = matrix.tile::<R, C>(index);
        let by_runs = Self::RUN_AXIS.is_some_and(|axis| {
            let rows_are_aligned = R == 1 || C == 1 || inside.strides[0] % RUN as isize == 0;
            (inside.strides[axis] == 1)
                & inside.shape[axis].is_multiple_of(RUN)
                & inside.address.addr().is_multiple_of(size_of::<[T; RUN]>().min(16))
                & rows_are_aligned
        });
        Self { inside, by_runs }
    }

    #[inline]
    fn starting_at(&self, position: usize) -> Self {
        let start = [position / C, position % C];
        let room = |axis: usize| (self.inside.shape[axis] as u32).saturating_sub(start[axis] as u32) as usize;
        let inside = Matrix { address: self.inside.element(start), shape: [room(0), room(1)], ..self.inside };
        Self { inside, ..*self }
    }

    /// Whether it is stored in a striped layout, with neighbouring threads at neighbouring elements. Scalar stores from
    /// runs would each fill only a quarter of a memory transaction.
    #[inline]
    pub fn is_striped(&self) -> bool {
        Tile::<T, R, C>::CAN_BE_STRIPED && !self.by_runs
    }

    /// Whether the element this many positions on is inside the tensor, and where it is.
    #[inline]
    fn element<const BY_RUNS: bool>(&self, offset: usize) -> (bool, *mut T) {
        let (row, column) = (offset / C, offset % C);
        let mut inside = self.inside;
        if let (true, Some(axis)) = (BY_RUNS, Self::RUN_AXIS) {
            inside.strides[axis] = 1;
        }
        ((row < inside.shape[0]) & (column < inside.shape[1]), inside.element([row, column]))
    }

    /// Visits each of this thread's runs, with the first slot of each of its halves, and what `element` gives.
    #[inline]
    fn each_run(&self, mut visit: impl FnMut([usize; 2], bool, *mut T)) {
        let mut start = Layout::<R, C>::start();
        if Layout::<R, C>::IN_FRAGMENTS {
            start += thread() % 2 * 6; // See `traded`.
        }
        let mine = self.starting_at(start);
        unrolled!(Layout::<R, C>::SLOTS / RUN, |run: usize| {
            let (first, gap) =
                if Layout::<R, C>::IN_FRAGMENTS { (run / 2 * 8 + run % 2 * 2, 4) } else { (run * RUN, 2) };
            let (is_inside, address) = mine.element::<true>(Layout::<R, C>::offset_of(first));
            visit([first, first + gap], is_inside, address);
        });
    }

    /// In fragments, a lane has two pairs that lie 8 columns apart. Neighbouring lanes trade one each, so that the even
    /// one has a run of the left pairs and the odd one of the right. A second trade undoes that.
    #[inline]
    fn traded(run: [T; RUN]) -> [T; RUN] {
        if !Layout::<R, C>::IN_FRAGMENTS {
            return run;
        }
        let is_odd = thread() % 2 == 1;
        let (left, right) = (word_of([run[0], run[1]]), word_of([run[2], run[3]]));
        let sent = if is_odd { left } else { right };
        let word = |shift: usize| match shift / 8 < size_of::<[T; 2]>() {
            true => u128::from(bare_shuffle_xor(EVERY_LANE, (sent >> shift) as u32, 1)) << shift,
            false => 0,
        };
        let got = word(0) | word(32) | word(64) | word(96);
        let [left, right] = if is_odd { [got, right] } else { [left, got] };
        // SAFETY: see RUN_AXIS.
        let (left, right): ([T; 2], [T; 2]) =
            unsafe { ((&raw const left).cast::<[T; 2]>().read(), (&raw const right).cast::<[T; 2]>().read()) };
        [left[0], left[1], right[0], right[1]]
    }

    /// # Safety
    /// The tensor is as its axes say, and no other thread is writing these elements.
    #[inline]
    pub unsafe fn read(&self, lineage: Lineage, padding: T) -> Tile<T, R, C> {
        require_same(self.inside.address.addr());
        if const { Self::RUN_AXIS.is_none() } || !self.by_runs || is_outline() {
            let mine = self.starting_at(Layout::<R, C>::start());
            return Tile::from_slots(lineage, |slot| {
                let (is_inside, element) = mine.element::<false>(Layout::<R, C>::offset_of(slot));
                // SAFETY: the caller's.
                if is_inside { unsafe { element.read() } } else { padding }
            });
        }
        let mut tile = Tile::unfilled(lineage);
        self.each_run(|[left, right], is_inside, address| {
            // SAFETY: the caller's, and see `by_runs`.
            let run = Self::traded(if is_inside { unsafe { read_aligned(address) } } else { [padding; RUN] });
            tile.set(left, run[0]);
            tile.set(left + 1, run[1]);
            tile.set(right, run[2]);
            tile.set(right + 1, run[3]);
        });
        tile
    }

    /// # Safety
    /// The tensor is as its axes say, and no other block is touching these elements. Nor is any thread of this one,
    /// but through a window of the same shape.
    #[inline]
    pub unsafe fn write(&self, tile: Tile<T, R, C>) {
        if is_outline() || !Layout::<R, C>::is_owner() {
            return;
        }
        if const { Self::RUN_AXIS.is_none() } || !self.by_runs {
            let striped = Tile::<T, R, C>::CAN_BE_STRIPED;
            let tile = if const { Tile::<T, R, C>::CAN_BE_STRIPED } { tile.striped() } else { tile };
            let mine = self.starting_at(if striped { thread() } else { Layout::<R, C>::start() });
            return Layout::<R, C>::each_slot(|slot| {
                let offset = if striped { slot * THREADS } else { Layout::<R, C>::offset_of(slot) };
                if let (true, element) = mine.element::<false>(offset) {
                    // SAFETY: the caller's.
                    unsafe { element.write(tile.get(slot)) };
                }
            });
        }
        self.each_run(|[left, right], is_inside, address| {
            let run = Self::traded([tile.get(left), tile.get(left + 1), tile.get(right), tile.get(right + 1)]);
            if is_inside {
                // SAFETY: the caller's, and see `by_runs`.
                unsafe { write_aligned(address, run) };
            }
        });
    }
}

/// The bits of two elements of up to 8 bytes.
#[inline]
pub fn word_of<T: Element>(pair: [T; 2]) -> u128 {
    unsafe extern "C" {
        /// Unlike a shift, this lets two conversions to a 16-bit float become one instruction.
        #[link_name = "crosswarp.pack"]
        safe fn pack(low: u16, high: u16) -> u32;
    }
    let mut word = 0;
    // SAFETY: an element has no padding, and only as many bytes are copied as both sides have.
    unsafe {
        if size_of::<T>() == 2 {
            return pack((&raw const pair[0]).cast::<u16>().read(), (&raw const pair[1]).cast::<u16>().read()).into();
        }
        (&raw mut word).cast::<u8>().copy_from_nonoverlapping(pair.as_ptr().cast(), size_of::<[T; 2]>().min(16));
    }
    word
}

/// Neighbours that are aligned as `A` is, so that they take one access for each 16 bytes.
#[repr(C)]
struct Aligned<A, T, const N: usize>([A; 0], [T; N]);

/// # Safety
/// They can be read, and are aligned to their size or to 16 bytes.
#[inline]
unsafe fn read_aligned<T, const N: usize>(address: *const T) -> [T; N] {
    // SAFETY: the caller's.
    unsafe {
        match const { size_of::<[T; N]>() } {
            16.. => address.cast::<Aligned<u128, T, N>>().read().1,
            8 => address.cast::<Aligned<u64, T, N>>().read().1,
            4 => address.cast::<Aligned<u32, T, N>>().read().1,
            _ => address.cast::<[T; N]>().read(),
        }
    }
}

/// # Safety
/// They can be written, and are aligned to their size or to 16 bytes.
#[inline]
pub unsafe fn write_aligned<T, const N: usize>(address: *mut T, values: [T; N]) {
    // SAFETY: the caller's.
    unsafe {
        match const { size_of::<[T; N]>() } {
            16.. => address.cast::<Aligned<u128, T, N>>().write(Aligned([], values)),
            8 => address.cast::<Aligned<u64, T, N>>().write(Aligned([], values)),
            4 => address.cast::<Aligned<u32, T, N>>().write(Aligned([], values)),
            _ => address.cast::<[T; N]>().write(values),
        }
    }
}
