//! The tensors that tiles come from and go to.

use core::marker::PhantomData;
use core::panic::Location;

use super::Tile;
use super::exchange::between_barriers;
use super::layout::{Layout, RUN, THREADS, offset_of, thread};
use super::outline::{self, Lineage, is_outline};
use crate::parameter::{Element, Parameter};
use crate::stop::stop;
use crate::thread::{blockIdx_x, blockIdx_y};

/// A tensor's two axes, as the launch passes them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Axes {
    shape: [usize; 2],
    strides: [isize; 2],
}

/// A tensor that a kernel reads, tile by tile. One with a single axis is a column.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    address: *mut T,
    axes: Axes,
    borrow: PhantomData<&'a [T]>,
}

impl<T: Element> View<'_, T> {
    /// Its rows and columns.
    #[inline]
    pub fn shape(&self) -> [usize; 2] {
        self.axes.shape
    }

    /// The tile whose corner is at row `index[0] * R` and column `index[1] * C`. What lies outside is `padding`.
    ///
    /// # Panics
    /// If the tensor has no such tile. Where the build can tell the index, the launch is refused instead.
    #[inline(always)]
    #[track_caller]
    pub fn load<const R: usize, const C: usize>(&self, index: [usize; 2], padding: T) -> Tile<T, R, C> {
        let lineage = lineage_of::<T, R, C>(self.address, index, false);
        // An empty axis has one tile, so that a sum along it is 0.
        let is_outside = |axis: usize, size: usize| {
            lineage.0[axis] != 0 && index[axis] != 0 && index[axis].saturating_mul(size) >= self.axes.shape[axis]
        };
        if !is_outline() && (is_outside(0, R) || is_outside(1, C)) {
            stop("this tile is wholly outside its tensor; `load_padded` takes any index", Location::caller());
        }
        // SAFETY: nothing writes this tensor.
        unsafe { Window::new(self.address, &self.axes, index).read(lineage, padding) }
    }

    /// As [`load`](Self::load), but the tensor may be any amount too small: a tile outside it is all `padding`.
    #[inline(always)]
    pub fn load_padded<const R: usize, const C: usize>(&self, index: [usize; 2], padding: T) -> Tile<T, R, C> {
        let lineage = lineage_of::<T, R, C>(self.address, index, true);
        // SAFETY: nothing writes this tensor.
        unsafe { Window::new(self.address, &self.axes, index).read(lineage, padding) }
    }

    /// As [`load_padded`](Self::load_padded), with the corner moved by some rows and columns, for a stencil's halo.
    /// With `by` of `[0, -1]`, each place gets the element to its left.
    #[inline(always)]
    pub fn load_shifted<const R: usize, const C: usize>(
        &self,
        index: [usize; 2],
        by: [isize; 2],
        padding: T,
    ) -> Tile<T, R, C> {
        let Axes { shape, strides } = self.axes;
        let along = |axis: usize, size: usize, offset: usize| {
            let place = index[axis].checked_mul(size)?.checked_add(offset)?.checked_add_signed(by[axis])?;
            (place < shape[axis]).then_some(place)
        };
        Tile::from_slots(lineage_of::<T, R, C>(self.address, index, true), |slot| {
            let position = Layout::<R, C>::position(slot);
            match (along(0, R, position / C), along(1, C, position % C)) {
                // SAFETY: it is inside the tensor, which nothing writes.
                (Some(row), Some(column)) => unsafe { moved(self.address, strides, [row, column]).read() },
                _ => padding,
            }
        })
    }
}

#[inline(always)]
fn lineage_of<T, const R: usize, const C: usize>(address: *mut T, index: [usize; 2], is_padded: bool) -> Lineage {
    let tensor = address as *const ();
    Lineage([outline::load(0, tensor, 0, R, index[0], is_padded), outline::load(0, tensor, 1, C, index[1], is_padded)])
}

/// This block's own tile of an output, which no other block can reach.
pub struct Piece<'a, T, const R: usize, const C: usize = 1> {
    address: *mut T,
    axes: Axes,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T: Element, const R: usize, const C: usize> Piece<'_, T, R, C> {
    /// The rows and columns of the whole output.
    #[inline]
    pub fn shape(&self) -> [usize; 2] {
        self.axes.shape
    }

    /// Which of the output's tiles it is, as [`View::load`] counts them.
    #[inline]
    pub fn index(&self) -> [usize; 2] {
        [blockIdx_x() as usize, blockIdx_y() as usize]
    }

    /// What it holds now. What lies outside the output is `padding`.
    #[inline(always)]
    pub fn load(&self, padding: T) -> Tile<T, R, C> {
        let lineage = lineage_of::<T, R, C>(self.address, self.index(), true);
        let window = Window::new(self.address, &self.axes, self.index());
        if Layout::<R, C>::IS_REPEATED || window.is_striped() {
            // SAFETY: these may be another thread's elements, but no thread stores inside `between_barriers`.
            between_barriers(|| unsafe { window.read(lineage, padding) })
        } else {
            // SAFETY: only this thread stores to them.
            unsafe { window.read(lineage, padding) }
        }
    }

    /// Stores as much of `tile` as lies inside the output.
    #[inline(always)]
    pub fn store(&mut self, tile: Tile<T, R, C>) {
        outline::store(tile.lineage.0[0], self.address as *const (), 0);
        outline::store(tile.lineage.0[1], self.address as *const (), 1);
        if Layout::<R, C>::is_owner() {
            // SAFETY: no other block has this index, and each position is always stored by the same thread.
            unsafe { Window::new(self.address, &self.axes, self.index()).write(tile) }
        }
    }
}

// SAFETY: the constants describe the words that `from_words` takes.
#[diagnostic::do_not_recommend]
unsafe impl<T: Element> Parameter for View<'_, T> {
    const FORM: &'static str = "view";
    const DTYPE: &'static str = T::DTYPE;
    type First = *mut T;
    type Second = Axes;

    #[inline]
    unsafe fn from_words(address: *mut T, axes: Axes) -> Self {
        Self { address, axes, borrow: PhantomData }
    }
}

// SAFETY: the constants describe the words that `from_words` takes.
#[diagnostic::do_not_recommend]
unsafe impl<T: Element, const R: usize, const C: usize> Parameter for Piece<'_, T, R, C> {
    const FORM: &'static str = "piece";
    const DTYPE: &'static str = T::DTYPE;
    const TILE: &'static str = match str::from_utf8(&Layout::<R, C>::TEXT) {
        Ok(text) => text,
        Err(_) => unreachable!(),
    };
    type First = *mut T;
    type Second = Axes;

    #[inline]
    unsafe fn from_words(address: *mut T, axes: Axes) -> Self {
        Self { address, axes, borrow: PhantomData }
    }
}

/// One tile of a tensor, from some position on.
struct Window<T, const R: usize, const C: usize> {
    /// The address of that position.
    first: *mut T,
    strides: [isize; 2],
    /// The rows and columns from there that are inside both the tile and the tensor.
    room: [u32; 2],
    /// Whether each run is contiguous, aligned, and wholly inside or wholly outside.
    by_runs: bool,
}

impl<T: Element, const R: usize, const C: usize> Window<T, R, C> {
    /// The axis that a run lies along, if it lies along one.
    const RUN_AXIS: Option<usize> = match (R, C) {
        _ if !size_of::<T>().is_power_of_two() => None,
        (_, RUN..) => Some(1),
        (RUN.., 1) => Some(0),
        _ => None,
    };

    #[inline]
    fn new(address: *mut T, &Axes { shape, strides }: &Axes, index: [usize; 2]) -> Self {
        let corner = [index[0].saturating_mul(R), index[1].saturating_mul(C)];
        let inside = [shape[0].saturating_sub(corner[0]).min(R), shape[1].saturating_sub(corner[1]).min(C)];
        let origin = moved(address, strides, corner);
        let by_runs = Self::RUN_AXIS.is_some_and(|axis| {
            let rows_are_aligned = R == 1 || C == 1 || strides[0] % RUN as isize == 0;
            (strides[axis] == 1)
                & (inside[axis] % RUN == 0)
                & (origin.addr() % run_alignment::<T>() == 0)
                & rows_are_aligned
        });
        Self { first: origin, strides, room: [inside[0] as u32, inside[1] as u32], by_runs }
    }

    #[inline]
    fn starting_at(&self, position: usize) -> Self {
        let start = [position / C, position % C];
        let room = |axis: usize| self.room[axis].saturating_sub(start[axis] as u32);
        Self { first: moved(self.first, self.strides, start), room: [room(0), room(1)], ..*self }
    }

    /// Whether it is stored in a striped layout, with neighbouring threads at neighbouring elements. Scalar stores from
    /// runs would each fill only a quarter of a memory transaction.
    #[inline]
    fn is_striped(&self) -> bool {
        Tile::<T, R, C>::CAN_BE_STRIPED && !self.by_runs
    }

    /// Whether the element this many positions on is inside the tensor, and where it is.
    #[inline]
    fn element<const BY_RUNS: bool>(&self, offset: usize) -> (bool, *mut T) {
        let (row, column) = (offset / C, offset % C);
        let mut strides = self.strides;
        if let (true, Some(axis)) = (BY_RUNS, Self::RUN_AXIS) {
            strides[axis] = 1;
        }
        (((row as u32) < self.room[0]) & ((column as u32) < self.room[1]), moved(self.first, strides, [row, column]))
    }

    /// # Safety
    /// The tensor is as its axes say, and no other thread is writing these elements.
    #[inline(always)]
    unsafe fn read(&self, lineage: Lineage, padding: T) -> Tile<T, R, C> {
        let mine = self.starting_at(Layout::<R, C>::start());
        if !self.by_runs {
            return Tile::from_slots(lineage, |slot| {
                let (inside, element) = mine.element::<false>(offset_of(slot));
                // SAFETY: the caller's.
                if inside { unsafe { element.read() } } else { padding }
            });
        }
        let mut run = [padding; RUN];
        Tile::from_slots(lineage, |slot| {
            if slot % RUN == 0 {
                let (inside, element) = mine.element::<true>(offset_of(slot));
                // SAFETY: the caller's, and see `by_runs`.
                run = if inside { unsafe { read_run(element) } } else { [padding; RUN] };
            }
            run[slot % RUN]
        })
    }

    /// # Safety
    /// The tensor is as its axes say, and no other thread is touching these elements.
    #[inline(always)]
    unsafe fn write(&self, tile: Tile<T, R, C>) {
        if !self.by_runs {
            let striped = Tile::<T, R, C>::CAN_BE_STRIPED;
            let tile = if const { Tile::<T, R, C>::CAN_BE_STRIPED } { tile.striped() } else { tile };
            let mine = self.starting_at(if striped { thread() } else { Layout::<R, C>::start() });
            return Layout::<R, C>::each_slot(|slot| {
                if let (true, element) = mine.element::<false>(if striped { slot * THREADS } else { offset_of(slot) }) {
                    // SAFETY: the caller's.
                    unsafe { element.write(tile.get(slot)) };
                }
            });
        }
        let mine = self.starting_at(Layout::<R, C>::start());
        Layout::<R, C>::each_slot(|slot| {
            if let (0, (true, element)) = (slot % RUN, mine.element::<true>(offset_of(slot))) {
                // SAFETY: the caller's, and see `by_runs`.
                unsafe { write_run(element, tile.run(slot)) };
            }
        });
    }
}

/// The address `by` rows and columns away. It wraps, since a place outside the tensor may be anywhere.
#[inline]
fn moved<T>(address: *mut T, strides: [isize; 2], by: [usize; 2]) -> *mut T {
    let along = |axis: usize| strides[axis].wrapping_mul(by[axis] as isize);
    address.wrapping_offset(along(0)).wrapping_offset(along(1))
}

/// A run that is aligned as `A` is, so that it takes one access, or two of 16 bytes.
#[repr(C)]
struct Aligned<A, T>([A; 0], [T; RUN]);

#[repr(align(16))]
struct Sixteen;

const fn run_alignment<T>() -> usize {
    if size_of::<T>() >= 4 { 16 } else { size_of::<[T; RUN]>() }
}

#[inline]
unsafe fn read_run<T>(address: *mut T) -> [T; RUN] {
    // SAFETY: the caller's.
    unsafe {
        match const { run_alignment::<T>() } {
            16 => address.cast::<Aligned<Sixteen, T>>().read().1,
            8 => address.cast::<Aligned<u64, T>>().read().1,
            _ => address.cast::<Aligned<u32, T>>().read().1,
        }
    }
}

#[inline]
unsafe fn write_run<T>(address: *mut T, run: [T; RUN]) {
    // SAFETY: the caller's.
    unsafe {
        match const { run_alignment::<T>() } {
            16 => address.cast::<Aligned<Sixteen, T>>().write(Aligned([], run)),
            8 => address.cast::<Aligned<u64, T>>().write(Aligned([], run)),
            _ => address.cast::<Aligned<u32, T>>().write(Aligned([], run)),
        }
    }
}
