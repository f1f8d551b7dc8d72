//! Shared memory for safe code: each thread writes its own part of a tile, the block waits, and then all read.
//!
//! Only `share` writes a tile, between two uses of a barrier that is its alone, and none of the caller's code runs between
//! them. So all threads are inside at once, wherever they came from, and no read races with a write. Reads give copies,
//! so no reference can see one.

use core::cell::UnsafeCell;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

use crate::SharedArray;
use crate::parts::Dealt;
use crate::target::shared_address;
use crate::thread::{rank_in_block, threads_in_block};

/// Barrier 0 is `sync_threads`'s, 1 the `block` module's, and 2 that of tiles.
const BARRIER: u32 = 3;

/// The tiles that the block's first thread is sharing. It is written outside the barriers, and read between them.
/// `frontends/llvm/agreement.cpp` takes it out of a kernel that can share no others.
#[cfg_attr(target_arch = "nvptx64", unsafe(export_name = "crosswarp_agreed_tiles"))]
static mut AGREED: SharedArray<u64, 1> = SharedArray::UNINIT;

unsafe extern "C" {
    #[link_name = "crosswarp.intrinsic.nvvm.barrier.cta.sync.all"]
    safe fn wait(barrier: u32);
    #[link_name = "crosswarp.intrinsic.nvvm.barrier.cta.red.popc.all"]
    safe fn wait_and_count(barrier: u32, counted: bool) -> u32;
}

#[repr(C)]
struct Row<T, const COLUMNS: usize, const PAD: usize>([T; COLUMNS], [MaybeUninit<T>; PAD]);

/// A matrix for each block: `static TILE: SharedTile<f32, 32, 32, 4, 1> = SharedTile::UNINIT;`
///
/// A thread writes `EACH` elements, so the block needs `ROWS * COLUMNS / EACH` threads or more. Neighbouring threads write
/// neighbouring elements. Each row ends in `PAD` unused ones, which can spread a column over the banks.
pub struct SharedTile<T, const ROWS: usize, const COLUMNS: usize, const EACH: usize = 1, const PAD: usize = 0>(
    UnsafeCell<SharedArray<Row<T, COLUMNS, PAD>, ROWS>>,
);

// SAFETY: see the top of the file. Values pass from one thread to the others.
unsafe impl<T: Copy + Send, const R: usize, const C: usize, const E: usize, const P: usize> Sync
    for SharedTile<T, R, C, E, P>
{
}

impl<T: Copy + Send, const R: usize, const C: usize, const E: usize, const P: usize> SharedTile<T, R, C, E, P> {
    /// Puts a `static` in shared memory. Any other use is a build error.
    #[allow(clippy::declare_interior_mutable_const)]
    pub const UNINIT: Self = Self(UnsafeCell::new(SharedArray::UNINIT));

    /// Sets every element to `value(row, column)`, and waits for the block: [`stage`](Self::stage), and then [`share`].
    #[inline(always)]
    #[track_caller]
    pub fn fill(&'static self, value: impl FnMut(usize, usize) -> T) -> Filled<T, R, C, P> {
        share(self.stage(value))
    }

    /// Calls `value(row, column)` for each of this thread's elements, and keeps the results in registers. Nothing waits.
    #[inline(always)]
    pub fn stage(&'static self, mut value: impl FnMut(usize, usize) -> T) -> Staged<T, R, C, E, P> {
        self.stage_slots(|slot| match Dealt::<R, C, E>::place(slot) {
            ((row, column), true) => MaybeUninit::new(value(row, column)),
            _ => MaybeUninit::uninit(),
        })
    }

    /// Stages the tile that begins at `corner`, a row and a column, of a `matrix` with rows of `width`. What is outside the
    /// matrix is `outside`. For a halo, the corner may have wrapped below zero as a `usize`. If it did so as a `u32`, this
    /// panics.
    #[inline(always)]
    #[track_caller]
    pub fn load(
        &'static self,
        matrix: &[T],
        width: usize,
        corner: (usize, usize),
        outside: T,
    ) -> Staged<T, R, C, E, P> {
        let has_wrapped = |at: usize, size: usize| {
            (at.wrapping_add(size) >> 32 == 1) & (at >> 32 == 0) & !at.is_multiple_of(size) & (at > matrix.len())
        };
        assert!(
            !(has_wrapped(corner.0, R) | has_wrapped(corner.1, C)),
            "this corner has wrapped in 32 bits: cast to `usize` before you subtract"
        );
        // A slot that is not the thread's own is loaded too, which is cheaper than a branch.
        self.stage_slots(|slot| {
            let column = corner.1.wrapping_add(Dealt::<R, C, E>::place(slot).0.1);
            let element = matrix.get(Dealt::<R, C, E>::offset(slot, width, corner));
            MaybeUninit::new(element.filter(|_| column < width).map_or(outside, |element| *element))
        })
    }

    #[inline(always)]
    fn stage_slots(&'static self, mut value: impl FnMut(usize) -> MaybeUninit<T>) -> Staged<T, R, C, E, P> {
        let mut values = [MaybeUninit::uninit(); E];
        for (slot, place) in values.iter_mut().enumerate() {
            *place = value(slot);
        }
        Staged { rows: self.0.get().cast(), values }
    }
}

/// One thread's values for a [`SharedTile`], which [`share`] writes.
#[must_use = "nothing is written until this is passed to `share`"]
pub struct Staged<T, const ROWS: usize, const COLUMNS: usize, const EACH: usize, const PAD: usize> {
    /// A pointer, so this stays in its thread.
    rows: *mut Row<T, COLUMNS, PAD>,
    values: [MaybeUninit<T>; EACH],
}

/// Reads a [`SharedTile`] that the block has filled. After the next fill of that tile, it gives the new values.
#[derive(Clone, Copy)]
pub struct Filled<T, const ROWS: usize, const COLUMNS: usize, const PAD: usize = 0> {
    /// A pointer, so this never reaches a block that has filled nothing.
    rows: *const Row<T, COLUMNS, PAD>,
    invariant: PhantomData<fn(T) -> T>,
}

impl<T: Copy, const R: usize, const C: usize, const P: usize> Filled<T, R, C, P> {
    /// Any element. It panics outside the tile.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, row: usize, column: usize) -> T {
        // SAFETY: every element has been written, and nothing writes while this thread is outside `share`.
        unsafe { (*self.rows.cast::<[Row<T, C, P>; R]>())[row].0[column] }
    }
}

/// What [`share`] takes: a [`Staged`], or a tuple of up to four. No other crate can add one.
pub trait Shareable: Writes {}

impl<S: Writes> Shareable for S {}

#[doc(hidden)]
pub trait Writes {
    type Filled;
    const TILES: u32;

    /// How many threads it takes to write every element.
    fn threads() -> usize;

    /// 16 bits for each tile. Shared memory is under 256 KiB, and tiles are aligned to 8 bytes, so they tell it from all others.
    fn identity(&self) -> u64;

    /// # Safety
    /// The thread is between the barriers. The result is used only if every thread has written these tiles there.
    unsafe fn write(self) -> Self::Filled;
}

impl<T: Copy, const R: usize, const C: usize, const E: usize, const P: usize> Writes for Staged<T, R, C, E, P> {
    type Filled = Filled<T, R, C, P>;
    const TILES: u32 = 1;

    #[inline(always)]
    fn threads() -> usize {
        Dealt::<R, C, E>::THREADS
    }

    #[inline(always)]
    fn identity(&self) -> u64 {
        u64::from((shared_address(self.rows.cast()) >> 2) as u16 | 1)
    }

    #[inline(always)]
    unsafe fn write(self) -> Self::Filled {
        for (slot, value) in self.values.iter().enumerate() {
            if let ((row, column), true) = Dealt::<R, C, E>::place(slot) {
                // SAFETY: the place is this thread's alone, and `stage` gave the same slots their values.
                unsafe { self.rows.add(row).cast::<T>().add(column).write(value.assume_init()) };
            }
        }
        Filled { rows: self.rows, invariant: PhantomData }
    }
}

macro_rules! tuples {
    ($(($($S:ident $at:tt),*))*) => {$(
        impl<$($S: Writes),*> Writes for ($($S,)*) {
            type Filled = ($($S::Filled,)*);
            const TILES: u32 = 0 $(+ $S::TILES)*;

            #[inline(always)]
            fn threads() -> usize {
                1usize$(.max($S::threads()))*
            }

            #[inline(always)]
            fn identity(&self) -> u64 {
                const { assert!(Self::TILES <= 4, "`share` takes at most four tiles") };
                let mut identity = 0;
                $(identity = identity << (16 * $S::TILES) | self.$at.identity();)*
                identity
            }

            #[inline(always)]
            unsafe fn write(self) -> Self::Filled {
                // SAFETY: the caller's.
                unsafe { ($(self.$at.write(),)*) }
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// Waits until the block has stopped reading, writes what each thread has staged, and waits again. For a tuple it gives a
/// tuple, and waits no more often.
///
/// Every thread of the block must share the same tiles, in the same order. If one has returned or has others, all panic.
#[inline(always)]
#[track_caller]
pub fn share<S: Shareable>(staged: S) -> S::Filled {
    let (agreed, identity) = (SharedArray::as_raw_mut_ptr(&raw mut AGREED), staged.identity());
    if rank_in_block() == 0 {
        // SAFETY: see AGREED.
        unsafe { agreed.write(identity) };
    }
    wait(BARRIER);
    // SAFETY: see AGREED. If the first thread has returned, the count below falls short whatever is read.
    let (agrees, filled) = unsafe { (agreed.read_volatile() == identity, staged.write()) };
    // One branch serves for both rules.
    let has_enough = threads_in_block() as usize >= S::threads();
    if wait_and_count(BARRIER, agrees) != if has_enough { threads_in_block() } else { u32::MAX } {
        assert!(has_enough, "the block has too few threads for its SharedTile: it needs ROWS * COLUMNS / EACH");
        panic!("a thread returned before its block filled a SharedTile, or filled another");
    }
    filled
}
