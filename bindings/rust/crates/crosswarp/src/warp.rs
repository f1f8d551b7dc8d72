//! What the 32 lanes of a warp do together.
//!
//! Each operation waits for the lanes in its mask, or for all of them if it takes none; lanes that have returned are
//! not waited for. Those, and the lanes past the end of the block, are absent. Votes, reductions and scans leave them
//! out. A shuffle may read one, but the thread panics if it stores that value or branches on it.

use core::panic::Location;

use crate::Number;
pub use crate::lanes::*;
use crate::stop::stop;
use crate::thread::{rank_in_block, special_registers};

/// The lanes in a warp.
pub const WARP_SIZE: u32 = 32;

pub(crate) const EVERY_LANE: u32 = u32::MAX;
const STEPS: u32 = WARP_SIZE.ilog2();

special_registers! {
    lane_id = "laneid",
    lanemask_lt = "lanemask.lt",
    lanemask_le = "lanemask.le",
    lanemask_eq = "lanemask.eq",
    lanemask_ge = "lanemask.ge",
    lanemask_gt = "lanemask.gt",
}

/// This warp's number in its block.
#[inline]
pub fn warp_id() -> u32 {
    rank_in_block() / WARP_SIZE
}

macro_rules! instructions {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $intrinsic:literal;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name($($argument: $type),*) $(-> $result)? {
            unsafe extern "C" {
                #[link_name = concat!("crosswarp.intrinsic.nvvm.", $intrinsic)]
                safe fn instruction($($argument: $type),*) $(-> $result)?;
            }
            instruction($($argument),*)
        }
    )*};
}

instructions! {
    /// The lanes that happen to be running this very call.
    active_mask() -> u32 = "activemask";
    /// Waits for the lanes in `mask`. Each then sees what the others wrote.
    sync_mask(mask: u32) = "bar.warp.sync";
    /// Whether `predicate` holds in every lane of `mask`.
    all_sync(mask: u32, predicate: bool) -> bool = "vote.all.sync";
    /// Whether `predicate` holds in any lane of `mask`.
    any_sync(mask: u32, predicate: bool) -> bool = "vote.any.sync";
    /// The lanes of `mask` in which `predicate` holds.
    ballot_sync(mask: u32, predicate: bool) -> u32 = "vote.ballot.sync";
    /// The lanes of `mask` that have this lane's `value`.
    match_any_sync(mask: u32, value: u32) -> u32 = "match.any.sync.i32";
}

/// Whether `predicate` holds in every lane.
#[inline]
pub fn all(predicate: bool) -> bool {
    all_sync(EVERY_LANE, predicate)
}

/// Whether `predicate` holds in any lane.
#[inline]
pub fn any(predicate: bool) -> bool {
    any_sync(EVERY_LANE, predicate)
}

/// The lanes in which `predicate` holds.
#[inline]
pub fn ballot(predicate: bool) -> u32 {
    ballot_sync(EVERY_LANE, predicate)
}

/// How many lanes `predicate` holds in.
#[inline]
pub fn popc(predicate: bool) -> u32 {
    ballot(predicate).count_ones()
}

/// Carries `value` in as many words as it takes.
#[inline(always)]
fn by_words<T: Number>(value: T, shuffle: impl Fn(u32) -> u32) -> T {
    let word = value.to_word();
    let low = shuffle(word as u32);
    let high = if size_of::<T>() > 4 { shuffle((word >> 32) as u32) } else { 0 };
    T::from_word(u64::from(high) << 32 | u64::from(low))
}

/// Ends the launch, where a value from an absent lane is about to have an effect.
extern "C" fn absent_lane(location: &Location) -> ! {
    stop(
        "this shuffle read a lane that has returned, or is outside the block or the mask, and its value is used",
        location,
    )
}

macro_rules! shuffles {
    ($mode:literal, $last_lane:literal, $source:literal, |$lane:pat_param, $n:ident| $source_lane:expr;
     $whole:ident $masked:ident $bare:ident, $($type:ty: $typed:ident $typed_masked:ident),*) => {
        /// The instruction alone, for callers that use nothing from an absent lane.
        #[inline]
        #[allow(dead_code)]
        pub(crate) fn $bare<T: Number>(mask: u32, value: T, n: u32) -> T {
            unsafe extern "C" {
                #[link_name = concat!("crosswarp.intrinsic.nvvm.shfl.sync.", $mode, ".i32")]
                safe fn shuffle(mask: u32, value: u32, n: u32, last_lane: u32) -> u32;
            }
            by_words(value, |word| shuffle(mask, word, n, $last_lane))
        }

        #[doc = concat!("The `value` of ", $source, ", among the lanes in `mask`.")]
        #[inline]
        #[track_caller]
        pub fn $masked<T: Number>(mask: u32, value: T, n: u32) -> T {
            // `frontends/llvm/lanes.h` says what the build makes of this.
            unsafe extern "C" {
                #[link_name = concat!("crosswarp.warp.shuffle.", $mode)]
                safe fn shuffle(
                    mask: u32,
                    value: u32,
                    n: u32,
                    last_lane: u32,
                    source: u32,
                    location: *const (),
                    report: *const (),
                ) -> u32;
            }
            let ($lane, $n) = (lane_id(), n % WARP_SIZE);
            let (source, location) = ($source_lane, core::ptr::from_ref(Location::caller()).cast());
            by_words(value, |word| shuffle(mask, word, n, $last_lane, source, location, absent_lane as *const ()))
        }

        #[doc = concat!("The `value` of ", $source, ".")]
        #[inline]
        #[track_caller]
        pub fn $whole<T: Number>(value: T, n: u32) -> T {
            $masked(EVERY_LANE, value, n)
        }
        $(
            #[doc = concat!("[`", stringify!($whole), "`] for one type.")]
            #[inline]
            #[track_caller]
            pub fn $typed(value: $type, n: u32) -> $type {
                $whole(value, n)
            }

            #[doc = concat!("[`", stringify!($masked), "`] for one type.")]
            #[inline]
            #[track_caller]
            pub fn $typed_masked(mask: u32, value: $type, n: u32) -> $type {
                $masked(mask, value, n)
            }
        )*
    };
}

shuffles!("idx", 31, "lane `n % 32`", |_, n| n;
    shuffle shuffle_sync bare_shuffle,
    f32: shuffle_f32 shuffle_f32_sync, f64: shuffle_f64 shuffle_f64_sync, u64: shuffle_u64 shuffle_u64_sync);
shuffles!("bfly", 31, "lane `lane_id() ^ n`", |lane, n| lane ^ n;
    shuffle_xor shuffle_xor_sync bare_shuffle_xor,
    f32: shuffle_xor_f32 shuffle_xor_f32_sync,
    f64: shuffle_xor_f64 shuffle_xor_f64_sync,
    u64: shuffle_xor_u64 shuffle_xor_u64_sync);
shuffles!("down", 31, "the lane `n` above (this one, if that is past lane 31)",
    |lane, n| if lane + n < WARP_SIZE { lane + n } else { lane };
    shuffle_down shuffle_down_sync bare_shuffle_down,
    f32: shuffle_down_f32 shuffle_down_f32_sync,
    f64: shuffle_down_f64 shuffle_down_f64_sync,
    u64: shuffle_down_u64 shuffle_down_u64_sync);
shuffles!("up", 0, "the lane `n` below (this one, if that is before lane 0)",
    |lane, n| lane.checked_sub(n).unwrap_or(lane);
    shuffle_up shuffle_up_sync bare_shuffle_up,
    f32: shuffle_up_f32 shuffle_up_f32_sync,
    f64: shuffle_up_f64 shuffle_up_f64_sync,
    u64: shuffle_up_u64 shuffle_up_u64_sync);

/// The lanes of `mask` that exist and have not returned. All of them must be making this very call.
#[inline]
#[track_caller]
fn present_lanes(mask: u32) -> u32 {
    unsafe extern "C" {
        #[link_name = "crosswarp.warp.site"]
        safe fn site() -> u32;
    }
    // The hardware would pair a lane that skipped this call and reached a later one with those that are here. Comparing
    // call sites detects that.
    let (site, present) = (site(), ballot_sync(mask, true));
    if site != 0 && match_any_sync(present, site) != present {
        stop(
            "the lanes of a warp are in different reductions or scans: make each call in every lane that has not returned",
            Location::caller(),
        );
    }
    present
}

/// The values of the `present` lanes up to `last`, combined one by one.
#[inline]
fn fold_lanes<T: Number>(present: u32, last: u32, value: T, combine: impl Fn(T, T) -> T) -> T {
    let mut total = bare_shuffle(present, value, present.trailing_zeros());
    let mut rest = present & present.wrapping_sub(1);
    while rest != 0 {
        let lane = rest.trailing_zeros();
        let theirs = bare_shuffle(present, value, lane);
        if lane <= last {
            total = combine(total, theirs);
        }
        rest &= rest - 1;
    }
    total
}

/// The values of the lanes that are present, combined in each of them. `combine` must be associative and commutative.
#[inline]
#[track_caller]
pub fn reduce<T: Number>(value: T, combine: impl Fn(T, T) -> T) -> T {
    reduce_run(EVERY_LANE, WARP_SIZE, value, combine)
}

/// [`reduce`] among `mask`, which is a run of `width` lanes that holds this one, and starts at a multiple of `width`.
#[inline]
#[track_caller]
pub(crate) fn reduce_run<T: Number>(mask: u32, width: u32, mut value: T, combine: impl Fn(T, T) -> T) -> T {
    let present = present_lanes(mask);
    if present != mask || !width.is_power_of_two() {
        return fold_lanes(present, u32::MAX, value, combine);
    }
    for step in 0..width.trailing_zeros() {
        value = combine(value, bare_shuffle_xor(mask, value, 1 << step));
    }
    value
}

/// [`inclusive_scan`] among such a run, whose `width` is a power of two.
#[inline]
#[track_caller]
pub(crate) fn scan_run<T: Number>(mask: u32, width: u32, mut value: T, combine: impl Fn(T, T) -> T) -> T {
    let present = present_lanes(mask);
    if present != mask {
        return fold_lanes(present, lane_id(), value, combine);
    }
    for step in 0..width.trailing_zeros() {
        let earlier = bare_shuffle_up(mask, value, 1 << step);
        if lane_id() % width >= 1 << step {
            value = combine(earlier, value);
        }
    }
    value
}

/// The values of this lane and the earlier ones that are present, combined in order. `combine` must be associative.
#[inline]
#[track_caller]
pub fn inclusive_scan<T: Number>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let present = present_lanes(EVERY_LANE);
    let has_gaps = present & present.wrapping_add(1) != 0;
    if has_gaps { fold_lanes(present, lane_id(), value, combine) } else { scan_without_gaps(value, combine) }
}

/// [`inclusive_scan`], where no absent lane comes before a present one.
#[inline]
pub(crate) fn scan_without_gaps<T: Number>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
    for step in 0..STEPS {
        let earlier = bare_shuffle_up(EVERY_LANE, value, 1 << step);
        if lane_id() >= 1 << step {
            value = combine(earlier, value);
        }
    }
    value
}

macro_rules! reductions {
    ($($name:ident, $combine:ident, $result:literal: $($type:ty: $typed:ident),*;)*) => {$(
        #[doc = concat!("The ", $result, " of the values of the lanes that are present, in each of them.")]
        #[inline]
        #[track_caller]
        pub fn $name<T: Number>(value: T) -> T {
            reduce(value, T::$combine)
        }
        $(
            #[doc = concat!("[`", stringify!($name), "`] for one type.")]
            #[inline]
            #[track_caller]
            pub fn $typed(value: $type) -> $type {
                $name(value)
            }
        )*
    )*};
}

reductions! {
    reduce_sum, plus, "sum": f32: reduce_sum_f32, f64: reduce_sum_f64;
    reduce_min, least, "least": f32: reduce_min_f32, f64: reduce_min_f64;
    reduce_max, greatest, "greatest": f32: reduce_max_f32, f64: reduce_max_f64;
}
