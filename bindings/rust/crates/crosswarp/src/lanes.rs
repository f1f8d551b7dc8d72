//! The rest of [`warp`](crate::warp): matches, elections, and reductions among some of the lanes.

use crate::Number;
use crate::instruction::instructions;
use crate::target::capability;
use crate::thread::threads_in_block;
use crate::warp::{EVERY_LANE, WARP_SIZE, ballot_sync, lane_id, reduce_run, warp_id};

instructions! {
    "volatile" safe;
    /// The lanes of `mask` that have this lane's `value`.
    match_any_i64_sync(mask: u32, value: u64) -> u32 = "=r,r,l" "match.any.sync.b64 %0, %2, %1;";
    /// The lanes of `mask`, if all have the same `value`, and otherwise 0.
    match_all_sync(mask: u32, value: u32) -> u32 = "=r,r,r" "match.all.sync.b32 %0, %2, %1;";
    /// The same, for 64 bits.
    match_all_i64_sync(mask: u32, value: u64) -> u32 = "=r,r,l" "match.all.sync.b64 %0, %2, %1;";
    /// The wrapping sum over the lanes of `mask`, in one instruction. From `sm_80`, like the other `redux`es.
    redux_sync_add(mask: u32, value: u32) -> u32 = "=r,r,r" "redux.sync.add.u32 %0, %2, %1;";
    /// The least value in the lanes of `mask`.
    redux_sync_min_u32(mask: u32, value: u32) -> u32 = "=r,r,r" "redux.sync.min.u32 %0, %2, %1;";
    /// The least value in the lanes of `mask`.
    redux_sync_min_i32(mask: u32, value: i32) -> i32 = "=r,r,r" "redux.sync.min.s32 %0, %2, %1;";
    /// The greatest value in the lanes of `mask`.
    redux_sync_max_u32(mask: u32, value: u32) -> u32 = "=r,r,r" "redux.sync.max.u32 %0, %2, %1;";
    /// The greatest value in the lanes of `mask`.
    redux_sync_max_i32(mask: u32, value: i32) -> i32 = "=r,r,r" "redux.sync.max.s32 %0, %2, %1;";
    /// The bits that all the lanes of `mask` have.
    redux_sync_and(mask: u32, value: u32) -> u32 = "=r,r,r" "redux.sync.and.b32 %0, %2, %1;";
    /// The bits that any lane of `mask` has.
    redux_sync_or(mask: u32, value: u32) -> u32 = "=r,r,r" "redux.sync.or.b32 %0, %2, %1;";
    /// The bits that an odd number of the lanes of `mask` have.
    redux_sync_xor(mask: u32, value: u32) -> u32 = "=r,r,r" "redux.sync.xor.b32 %0, %2, %1;";
    /// The SM's slot that holds this warp. Unlike [`warp_id`], it may change.
    warpid() -> u32 = "=r" "mov.u32 %0, %%warpid;";
    /// A number that is above every [`warpid`].
    nwarpid() -> u32 = "=r" "mov.u32 %0, %%nwarpid;";
}

/// Whether this is the one lane of `mask` that is chosen. The same lanes always choose the same one.
#[inline]
pub fn is_elected_sync(mask: u32) -> bool {
    mod hopper {
        super::instructions! {
            "volatile" safe;
            elect(mask: u32) -> bool = "=b,r" "elect.sync _|%0, %1;";
        }
    }
    if capability() >= 90 { hopper::elect(mask) } else { ballot_sync(mask, true).trailing_zeros() == lane_id() }
}

/// The lane of `mask` that is chosen, and whether it is this one.
#[inline]
pub fn elect_sync(mask: u32) -> (u32, bool) {
    let is_elected = is_elected_sync(mask);
    (ballot_sync(mask, is_elected).trailing_zeros(), is_elected)
}

/// How many lanes this warp started with: 32, unless it is the last of its block.
#[inline]
pub fn live_lanes_1d() -> u32 {
    (threads_in_block() - warp_id() * WARP_SIZE).min(WARP_SIZE)
}

#[inline]
#[track_caller]
fn reduce_first<T: Number>(lanes: u32, value: T, combine: impl Fn(T, T) -> T) -> T {
    let lanes = lanes.clamp(1, WARP_SIZE);
    assert!(lane_id() < lanes, "this lane is not among those of its partial reduction");
    reduce_run(EVERY_LANE >> (WARP_SIZE - lanes), lanes, value, combine)
}

macro_rules! partial_reductions {
    ($($result:literal $combine:ident: $($type:ident $name:ident),*;)*) => {$($(
        #[doc = concat!("The ", $result, " of the values of the first `lanes` lanes, which alone make the call.")]
        #[inline]
        #[track_caller]
        pub fn $name(value: $type, lanes: u32) -> $type {
            reduce_first(lanes, value, crate::number::Bits::$combine)
        }
    )*)*};
}

partial_reductions! {
    "sum" plus: f32 reduce_sum_f32_partial, f64 reduce_sum_f64_partial;
    "least" least: f32 reduce_min_f32_partial, f64 reduce_min_f64_partial;
    "greatest" greatest: f32 reduce_max_f32_partial, f64 reduce_max_f64_partial;
}
