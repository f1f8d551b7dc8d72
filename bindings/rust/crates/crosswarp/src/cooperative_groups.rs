//! Handles to the groups that a thread is in: the grid, its cluster, its block, and parts of its warp.
//!
//! They are another way to call [`grid`], [`cluster`], [`block`] and [`warp`], whose rules hold here too.

use core::marker::PhantomData;

use crate::thread::{self, rank_in_block, threads_in_block};
use crate::warp::{self, EVERY_LANE, WARP_SIZE, lane_id};
use crate::{Number, SharedArray, block, cluster, grid};

/// Threads that can wait for each other.
pub trait ThreadGroup: Copy {
    /// How many they are.
    fn size(&self) -> u32;
    /// This thread's number among them.
    fn thread_rank(&self) -> u32;
    /// Waits for them all. Each then sees what the others wrote.
    fn sync(&self);
}

/// All the threads of the launch. Its `sync` needs a cooperative one.
#[derive(Clone, Copy, Debug)]
pub struct Grid(());

/// The threads of this cluster. From `sm_90`.
#[derive(Clone, Copy, Debug)]
pub struct Cluster(());

/// The threads of this block.
#[derive(Clone, Copy, Debug)]
pub struct ThreadBlock(());

/// The run of `N` lanes that holds this one.
#[derive(Clone, Copy, Debug)]
pub struct WarpTile<const N: u32>(());

/// The lanes that were running together when [`coalesced_threads`] was called. It cannot leave its thread.
#[derive(Clone, Copy, Debug)]
pub struct CoalescedThreads(u32, PhantomData<*const ()>);

macro_rules! groups_of_blocks {
    ($($this:ident -> $Group:ident: $blocks:expr, $rank:expr, $sync:path;)*) => {$(
        #[doc = concat!("This thread's [`", stringify!($Group), "`].")]
        #[inline]
        pub fn $this() -> $Group {
            $Group(())
        }

        impl $Group {
            /// How many blocks it has.
            #[inline]
            pub fn num_blocks(&self) -> u32 {
                $blocks
            }

            /// This block's number among them, with x varying fastest.
            #[inline]
            pub fn block_rank(&self) -> u32 {
                $rank
            }
        }

        impl ThreadGroup for $Group {
            #[inline]
            fn size(&self) -> u32 {
                self.num_blocks() * threads_in_block()
            }

            #[inline]
            fn thread_rank(&self) -> u32 {
                self.block_rank() * threads_in_block() + rank_in_block()
            }

            #[inline]
            #[track_caller]
            fn sync(&self) {
                $sync();
            }
        }
    )*};
}

groups_of_blocks! {
    this_grid -> Grid:
        thread::gridDim_x() * thread::gridDim_y() * thread::gridDim_z(),
        (thread::blockIdx_z() * thread::gridDim_y() + thread::blockIdx_y()) * thread::gridDim_x()
            + thread::blockIdx_x(),
        grid::sync;
    this_cluster -> Cluster: cluster::cluster_size(), cluster::block_rank(), cluster::cluster_sync;
    this_thread_block -> ThreadBlock: 1, 0, thread::sync_threads;
}

impl ThreadBlock {
    /// This thread's run of `N` lanes: 1, 2, 4, 8, 16 or 32.
    #[inline]
    pub fn tiled_partition<const N: u32>(self) -> WarpTile<N> {
        const { assert!(N.is_power_of_two() && N <= WARP_SIZE, "a tile has 1, 2, 4, 8, 16 or 32 lanes") };
        WarpTile(())
    }
}

/// The lanes that happen to be running this very call.
#[inline]
pub fn coalesced_threads() -> CoalescedThreads {
    CoalescedThreads(warp::active_mask(), PhantomData)
}

mod sealed {
    pub trait Lanes: Copy {
        fn lanes(&self) -> u32;
        /// The lane with that rank, or any number past 31 if there is none.
        fn lane_of(&self, rank: u32) -> u32;
        /// A bit for each rank, from a bit for each of the group's lanes.
        fn by_rank(&self, lanes: u32) -> u32;
    }
}
use sealed::Lanes;

impl<const N: u32> Lanes for WarpTile<N> {
    #[inline]
    fn lanes(&self) -> u32 {
        EVERY_LANE >> (WARP_SIZE - N) << self.lane_of(0)
    }

    #[inline]
    fn lane_of(&self, rank: u32) -> u32 {
        lane_id() % WARP_SIZE / N * N + rank % N
    }

    #[inline]
    fn by_rank(&self, lanes: u32) -> u32 {
        lanes >> self.lane_of(0)
    }
}

impl Lanes for CoalescedThreads {
    #[inline]
    fn lanes(&self) -> u32 {
        self.0
    }

    #[inline]
    fn lane_of(&self, rank: u32) -> u32 {
        (0..rank.min(WARP_SIZE)).fold(self.0, |rest, _| rest & rest.wrapping_sub(1)).trailing_zeros()
    }

    #[inline]
    fn by_rank(&self, lanes: u32) -> u32 {
        let rank_of = |lane: u32| (self.0 & ((1 << lane) - 1)).count_ones();
        (0..WARP_SIZE).fold(0, |ranks, lane| ranks | (lanes >> lane & 1) << rank_of(lane))
    }
}

macro_rules! groups_of_lanes {
    ($([$($generics:tt)*] $Group:ty),*) => {$(
        impl<$($generics)*> WarpCollective for $Group {}

        impl<$($generics)*> ThreadGroup for $Group {
            #[inline]
            fn size(&self) -> u32 {
                self.lanes().count_ones()
            }

            #[inline]
            fn thread_rank(&self) -> u32 {
                (self.lanes() & warp::lanemask_lt()).count_ones()
            }

            #[inline]
            fn sync(&self) {
                warp::sync_mask(self.lanes());
            }
        }
    )*};
}

groups_of_lanes!([const N: u32] WarpTile<N>, [] CoalescedThreads);

macro_rules! votes {
    ($($name:ident($type:ty) -> $result:ty = $masked:ident;)*) => {$(
        #[doc = concat!("[`warp::", stringify!($masked), "`] among the group's lanes.")]
        #[inline]
        fn $name(&self, value: $type) -> $result {
            warp::$masked(self.lanes(), value)
        }
    )*};
}

macro_rules! matchings {
    ($($name:ident($type:ty) = $masked:ident;)*) => {$(
        #[doc = concat!("[`warp::", stringify!($masked), "`] in the group, with a bit for each rank.")]
        #[inline]
        fn $name(&self, value: $type) -> u32 {
            self.by_rank(warp::$masked(self.lanes(), value))
        }
    )*};
}

macro_rules! shuffles {
    ($($name:ident $typed:ident $source:literal |$group:pat_param, $n:ident| $lane:expr;)*) => {$(
        #[doc = concat!("The `value` of ", $source, ", or this lane's own if that is not in the group.")]
        #[inline]
        #[track_caller]
        fn $name<T: Number>(&self, value: T, n: u32) -> T {
            let ($group, $n) = (self, n);
            let lane = $lane;
            let is_member = lane < WARP_SIZE && self.lanes() >> lane & 1 == 1;
            warp::shuffle_sync(self.lanes(), value, if is_member { lane } else { lane_id() })
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") for one type.")]
        #[inline]
        #[track_caller]
        fn $typed(&self, value: f32, n: u32) -> f32 {
            self.$name(value, n)
        }
    )*};
}

/// What the lanes of a [`WarpTile`] or of [`CoalescedThreads`] do together.
pub trait WarpCollective: ThreadGroup + Lanes {
    /// A bit for each rank at which `predicate` holds.
    #[inline]
    fn ballot(&self, predicate: bool) -> u32 {
        self.by_rank(warp::ballot_sync(self.lanes(), predicate))
    }

    votes! {
        all(bool) -> bool = all_sync;
        any(bool) -> bool = any_sync;
    }

    matchings! {
        match_any(u32) = match_any_sync;
        match_any_i64(u64) = match_any_i64_sync;
        match_all(u32) = match_all_sync;
        match_all_i64(u64) = match_all_i64_sync;
    }

    shuffles! {
        shfl shfl_f32 "the lane of rank `n`, which wraps in a tile" |group, n| group.lane_of(n);
        shfl_xor shfl_xor_f32 "lane `lane_id() ^ n`" |_, n| lane_id() ^ (n % WARP_SIZE);
        shfl_down shfl_down_f32 "the rank `n` above" |group, n| lane_at(group, group.thread_rank() + n % WARP_SIZE);
        shfl_up shfl_up_f32 "the rank `n` below" |group, n| lane_at(group, group.thread_rank().wrapping_sub(n % WARP_SIZE));
    }
}

/// The lane with that rank, or `WARP_SIZE` if the group has none.
#[inline]
fn lane_at(group: &impl WarpCollective, rank: u32) -> u32 {
    if rank < group.size() { group.lane_of(rank) } else { WARP_SIZE }
}

/// The ways to combine values.
pub mod ops {
    use core::ops;

    use crate::number::Bits;

    /// An associative and commutative operation.
    pub trait ReduceOp<T> {
        /// The value that changes no other.
        fn identity() -> T;
        /// The operation.
        fn combine(a: T, b: T) -> T;
    }

    macro_rules! operations {
        ($($doc:literal $Operation:ident $combine:path, $([$($type:ty),*] $identity:expr),*;)*) => {$(
            #[doc = $doc]
            #[derive(Clone, Copy, Debug)]
            pub struct $Operation;
            $($(const _: () = {
                type T = $type;

                impl ReduceOp<T> for $Operation {
                    #[inline]
                    fn identity() -> T {
                        $identity
                    }

                    #[inline]
                    fn combine(a: T, b: T) -> T {
                        $combine(a, b)
                    }
                }
            };)*)*
        )*};
    }

    operations! {
        "Adds. Integers wrap." Sum Bits::plus, [u32, i32, u64, i64, f32, f64] T::default();
        "Takes the least, and ignores NaNs." Min Bits::least, [u32, i32, u64, i64] T::MAX, [f32, f64] T::INFINITY;
        "Takes the greatest, and ignores NaNs." Max Bits::greatest,
            [u32, i32, u64, i64] T::MIN, [f32, f64] T::NEG_INFINITY;
        "Keeps the bits that all have." BitAnd ops::BitAnd::bitand, [u32, u64] T::MAX;
        "Keeps the bits that any has." BitOr ops::BitOr::bitor, [u32, u64] 0;
        "Keeps the bits that an odd number have." BitXor ops::BitXor::bitxor, [u32, u64] 0;
    }
}
use ops::ReduceOp;

/// The values of the tile's lanes that are present, combined in each of them.
#[inline]
#[track_caller]
pub fn warp_reduce<T: Number, Op: ReduceOp<T>, const N: u32>(tile: &WarpTile<N>, value: T) -> T {
    warp::reduce_run(tile.lanes(), N, value, Op::combine)
}

/// The values of this lane and the tile's earlier ones, combined.
#[inline]
#[track_caller]
pub fn warp_scan<T: Number, Op: ReduceOp<T>, const N: u32>(tile: &WarpTile<N>, value: T) -> T {
    warp::scan_run(tile.lanes(), N, value, Op::combine)
}

/// [`block::reduce`]. That has shared memory of its own, so the array is not used.
#[inline]
#[track_caller]
pub fn block_reduce<T: Number, Op: ReduceOp<T>, const WARPS: usize>(
    _: &ThreadBlock,
    value: T,
    _: *mut SharedArray<T, WARPS>,
) -> T {
    block::reduce(value, Op::combine)
}

/// [`block::inclusive_scan`]. That has shared memory of its own, so the array is not used.
#[inline]
#[track_caller]
pub fn block_scan<T: Number, Op: ReduceOp<T>, const WARPS: usize>(
    _: &ThreadBlock,
    value: T,
    _: *mut SharedArray<T, WARPS>,
) -> T {
    block::inclusive_scan(value, Op::combine)
}
