//! Moves a tile's values between threads, through shuffles and shared memory: reductions, broadcasts, and the change to
//! a striped layout for a store.

use super::Tile;
use super::layout::{BAND, LANES, Layout, RUN, SPAN, THREADS, thread};
use super::outline::{self, Lineage, is_outline};
use crate::warp::{EVERY_LANE, bare_shuffle_xor};
use crate::{Element, Number, SharedArray};

/// Written only inside `between_barriers`, and read only outside it, so no read races with a write.
static mut EXCHANGE: SharedArray<u64, SPAN> = SharedArray::UNINIT;

/// Barrier 0 is `sync_threads`'s, and 1 is the `block` module's.
const BARRIER: u32 = 2;

/// Waits for all the block's threads. Unless the kernel has called `outline::require_uniform`, it must come in pairs,
/// with none of the user's code between them.
#[inline(always)]
pub fn meet() {
    unsafe extern "C" {
        #[link_name = "crosswarp.intrinsic.nvvm.barrier.cta.sync.all"]
        safe fn barrier(number: u32);
    }
    barrier(BARRIER);
}

/// Runs `work`, which holds none of the user's code, while every thread of the block is between two meetings.
///
/// That holds even for threads that have diverged and come from different calls. They may then get arbitrary numbers,
/// but no access inside races with one outside.
#[inline(always)]
fn between_barriers(work: impl FnOnce()) {
    meet();
    work();
    meet();
}

#[inline]
const fn capacity<T>() -> usize {
    SPAN * size_of::<u64>() / size_of::<T>()
}

#[inline]
fn place<T>(index: usize) -> *mut T {
    SharedArray::as_raw_mut_ptr(&raw mut EXCHANGE).cast::<T>().wrapping_add(index % capacity::<T>())
}

#[inline]
fn write_shared<T: Number>(index: usize, value: T) {
    // SAFETY: see EXCHANGE. Threads that have diverged may write to one place, and PTX's volatile stores do not race.
    unsafe { place::<T>(index).write_volatile(value) }
}

#[inline]
fn read_shared<T: Number>(index: usize) -> T {
    // SAFETY: see EXCHANGE.
    unsafe { place::<T>(index).read() }
}

/// The first thread's `value`.
#[inline(always)]
pub fn from_first_thread<T: Number>(value: T) -> T {
    between_barriers(|| {
        if thread() == 0 {
            write_shared(0, value);
        }
    });
    read_shared(0)
}

impl<T: Element, const R: usize, const C: usize> Tile<T, R, C> {
    /// At these sizes any bit pattern is a valid value, and a run is a whole number of 64-bit words.
    pub(super) const CAN_BE_STRIPED: bool =
        Layout::<R, C>::IN_RUNS && !Layout::<R, C>::IS_REPEATED && matches!(size_of::<T>(), 2 | 4 | 8);

    /// The same values in a striped layout: a thread's slot gets the position `slot * THREADS + thread()`.
    #[inline(always)]
    pub(super) fn striped(self) -> Self {
        let slots_per_round = capacity::<T>() / THREADS;
        Self::from_slots(self.lineage, |slot| {
            if slot % slots_per_round == 0 {
                between_barriers(|| {
                    self.write_run_shared(slot, 0);
                    self.write_run_shared(slot, 1);
                    self.write_run_shared(slot, 2);
                    self.write_run_shared(slot, 3);
                });
            }
            // SAFETY: see EXCHANGE and CAN_BE_STRIPED.
            unsafe { place::<T>(slot * THREADS + thread()).read() }
        })
    }

    /// Writes the run that is `later` runs after the one at slot `first`, if there is one and `EXCHANGE` has room.
    #[inline(always)]
    fn write_run_shared(&self, first: usize, later: usize) {
        let slot = first + later * RUN;
        if slot >= Layout::<R, C>::SLOTS || later * SPAN >= capacity::<T>() {
            return;
        }
        let run = self.run(slot);
        let words = size_of_val(&run) / size_of::<u64>();
        for word in 0..words {
            // SAFETY: it is inside `run`.
            let bits = unsafe { run.as_ptr().cast::<u64>().add(word).read_unaligned() };
            write_shared((later * THREADS + thread()) * words + word, bits);
        }
    }
}

impl<T: Number, const R: usize, const C: usize> Tile<T, R, C> {
    /// Combines the values whose positions have the same `position / STEP % N`. The result's axis has the lineage `kept`.
    #[inline(always)]
    fn reduce<const N: usize, const STEP: usize>(mut self, kept: u64, combine: impl Fn(T, T) -> T) -> Tile<T, N> {
        let lineage = Lineage([kept, 0]);
        // The bits in which those positions differ: of the slot, of the lane and of the warp.
        let merged = (Layout::<R, C>::LEN - 1) & !((N - 1) * STEP);
        let (slots, threads) = (Layout::<R, C>::slot_of(merged), Layout::<R, C>::thread_of(merged));
        let (lanes, warps) = (threads % LANES, threads / LANES);
        const {
            assert!(R * C <= 16384 || size_of::<T>() <= 4, "a reduction of 8-byte numbers takes at most 16384 values");
        }

        // As a tree, from the last slot down, so that few steps wait for each other.
        Layout::<R, C>::each_slot(|step| {
            let slot = Layout::<R, C>::SLOTS - 1 - step;
            if slot & slots != 0 {
                let parent = slot ^ 1 << (slot & slots).trailing_zeros();
                self.set(parent, combine(self.get(parent), self.get(slot)));
            }
        });
        // A single result may become a scalar, which must be the same in all threads even if their copies were not.
        if N > 1
            && STEP == 1
            && threads == 0
            && Layout::<R, C>::IN_RUNS == Layout::<N, 1>::IN_RUNS
            && !Layout::<R, C>::IN_FRAGMENTS
        {
            return Tile::from_slots(lineage, |slot| self.get(slot));
        }
        Layout::<R, C>::each_slot(|slot| {
            if slot & slots == 0 {
                self.set(slot, across_lanes(self.get(slot), lanes, &combine));
            }
        });

        if const { Layout::<R, C>::IN_FRAGMENTS && R == BAND && STEP == C } {
            return Tile::from_slots(lineage, |slot| {
                self.get(Layout::<R, C>::slot_of(Layout::<N, 1>::offset_of(slot) * C))
            });
        }

        // Each warp has a part of a result. All of them fit in EXCHANGE.
        let parts = 1 << warps.count_ones();
        let part = ((thread() / LANES) & warps) >> (warps | LANES).trailing_zeros();
        between_barriers(|| {
            Layout::<R, C>::each_slot(|slot| {
                if slot & slots == 0 && thread() & lanes == 0 && Layout::<R, C>::is_owner() {
                    write_shared(Layout::<R, C>::position(slot) / STEP % N * parts + part, self.get(slot));
                }
            });
        });
        Tile::from_slots(lineage, |slot| {
            let first = Layout::<N, 1>::position(slot) * parts;
            (1..parts).fold(read_shared(first), |total, part| combine(total, read_shared(first + part)))
        })
    }
}

/// Combines the lanes whose numbers differ only in the bits of `lanes`.
#[inline(always)]
fn across_lanes<T: Number>(value: T, lanes: usize, combine: impl Fn(T, T) -> T) -> T {
    let step = |value, bit: u32| {
        if lanes & bit as usize == 0 { value } else { combine(value, bare_shuffle_xor(EVERY_LANE, value, bit)) }
    };
    step(step(step(step(step(value, 1), 2), 4), 8), 16)
}

macro_rules! reductions {
    ($($what:literal, $note:literal: $all:ident $row:ident $column:ident = $combine:ident;)*) => {
        impl<T: Number, const R: usize, const C: usize> Tile<T, R, C> {$(
            #[doc = concat!("The ", $what, " of all the values. ", $note)]
            #[inline(always)]
            pub fn $all(self) -> T {
                let [rows, columns] = self.lineage.0;
                // Along an axis of size 1 nothing is combined, so the sum of a tile of one row is that row's.
                let stand_in = outline::reduce(if R > 1 { rows } else { 0 }) ^ outline::reduce(if C > 1 { columns } else { 0 });
                if is_outline() { T::from_word(stand_in) } else { self.reduce::<1, 1>(0, T::$combine).get(0) }
            }

            #[doc = concat!("The ", $what, " of each row. ", $note)]
            #[inline(always)]
            pub fn $row(self) -> Tile<T, R> {
                let [rows, columns] = self.lineage.0;
                outline::reduce(columns);
                self.reduce::<R, C>(rows, T::$combine)
            }

            #[doc = concat!("The ", $what, " of each column. ", $note)]
            #[inline(always)]
            pub fn $column(self) -> Tile<T, C> {
                let [rows, columns] = self.lineage.0;
                // Of a single row, this is the way to make a vector.
                outline::reduce(if R > 1 { rows } else { 0 });
                self.reduce::<C, 1>(columns, T::$combine)
            }
        )*}
    };
}

reductions! {
    "sum", "Integers wrap.": sum row_sum column_sum = plus;
    "least", "NaNs are ignored.": min row_min column_min = least;
    "greatest", "NaNs are ignored.": max row_max column_max = greatest;
}

impl<T: Number, const N: usize> Tile<T, N> {
    /// Broadcasts one value for each row: all of row `i` is `self[i]`.
    #[inline(always)]
    pub fn per_row<const C: usize>(self) -> Tile<T, N, C> {
        const { Layout::<N, C>::check() };
        let is_held =
            const { (N <= RUN && (C >= SPAN || N == 1)) || C == 1 || (N == BAND && Layout::<N, C>::IN_FRAGMENTS) };
        self.broadcast(Lineage([self.lineage.0[0], 0]), is_held, |position| position / C)
    }

    /// Broadcasts one value for each column: all of column `j` is `self[j]`.
    #[inline(always)]
    pub fn per_column<const R: usize>(self) -> Tile<T, R, N> {
        const { Layout::<R, N>::check() };
        let is_held = const { N == 1 || (Layout::<N, 1>::IN_RUNS && Layout::<R, N>::IN_RUNS) };
        self.broadcast(Lineage([0, self.lineage.0[0]]), is_held, |position| position % N)
    }

    /// Gives each position the value at `source` of it. If that `is_held` by the same thread, a slot tells which it is.
    #[inline(always)]
    fn broadcast<const R: usize, const C: usize>(
        self,
        lineage: Lineage,
        is_held: bool,
        source: impl Fn(usize) -> usize,
    ) -> Tile<T, R, C> {
        const { assert!(R * C <= 16384 || N <= capacity::<T>(), "a broadcast of 8-byte numbers gives at most 16384 values") };
        if is_held {
            return Tile::from_slots(lineage, |slot| {
                self.get(Layout::<N, 1>::slot_of(source(Layout::<R, C>::offset_of(slot))))
            });
        }
        outline::require_same(0);
        between_barriers(|| {
            Layout::<N, 1>::each_slot(|slot| {
                if Layout::<N, 1>::is_owner() {
                    write_shared(Layout::<N, 1>::position(slot), self.get(slot));
                }
            });
        });
        Tile::from_slots(lineage, |slot| {
            read_shared(source(Layout::<R, C>::start()) + source(Layout::<R, C>::offset_of(slot)))
        })
    }
}
