//! The tensor memory accelerator, which copies boxes of a tensor to and from shared memory. From `sm_90`.
//!
//! One thread starts a copy. Its coordinates are those of the box's first element, **last axis first**. What lies
//! outside the tensor is read as zero, and is not written. A copy to shared memory counts all its box's bytes on a
//! [`Barrier`]. Copies from there are committed as groups, and waited for.

use crate::barrier::Barrier;
use crate::instruction::{instructions, wait_for_groups};
use crate::parameter::Parameter;
use crate::target::asm;

/// A tensor map. A kernel takes a `&TmaDescriptor` or a `*const TmaDescriptor`, and its contract's `entry` passes
/// `tensormap(x, box=[..], swizzle=N)`.
#[repr(C, align(64))]
pub struct TmaDescriptor([u8; 128]);

macro_rules! parameters {
    ($($type:ty),*) => {$(
        // SAFETY: for this form, the build makes the first word the address of a map that lasts for the launch.
        #[diagnostic::do_not_recommend]
        unsafe impl Parameter for $type {
            const FORM: &'static str = "tensor map";
            const DTYPE: &'static str = "";
            type First = *const TmaDescriptor;
            type Second = ();

            #[inline]
            unsafe fn from_words(map: *const TmaDescriptor, (): ()) -> Self {
                // SAFETY: as above.
                unsafe { &*map }
            }
        }
    )*};
}

parameters!(&TmaDescriptor, *const TmaDescriptor);

/// One function for each rank. The coordinates go to the instruction as an array, which is its last operand.
macro_rules! copies {
    ($doc:literal unsafe $safety:literal; $before:tt $after:tt $head:literal $tail:literal;
     $n1:ident $n2:ident $n3:ident $n4:ident $n5:ident) => {
        copies!(@$doc $safety $before $after $head $tail $n1 1 "r*1" x);
        copies!(@$doc $safety $before $after $head $tail $n2 2 "r*2" x y);
        copies!(@$doc $safety $before $after $head $tail $n3 3 "r*3" x y z);
        copies!(@$doc $safety $before $after $head $tail $n4 4 "r*4" x y z w);
        copies!(@$doc $safety $before $after $head $tail $n5 5 "r*5" x y z w v);
    };
    (@$doc:literal $safety:literal ($($c:literal $before:ident: $B:ty),*) ($($d:literal $after:ident: $A:ty),*)
     $head:literal $tail:literal $name:ident $rank:literal $constraint:literal $($axis:ident)*) => {
        #[doc = concat!($doc, "\n\n# Safety\n`map` is a kernel's parameter, of rank ", $rank, ". ", $safety)]
        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        pub unsafe fn $name($($before: $B,)* map: *const TmaDescriptor, $($axis: i32,)* $($after: $A),*) {
            // SAFETY: the caller's.
            unsafe {
                asm!("memory", [$head, ".", $rank, "d.", $tail], $($c $before: $B = $before,)*
                    "l" map: *const TmaDescriptor = map, $($d $after: $A = $after,)*
                    $constraint place: &[i32; $rank] = &[$($axis),*])
            }
        }
    };
}

copies! {
    "Starts to copy a box to shared memory."
    unsafe "`to` has room for the box, and is aligned to 128 bytes, or to 8 times the swizzle. `barrier` is \
        initialised, and its phase expects the box's bytes. Until that phase ends, nothing else accesses `to` or \
        writes the box.";
    ("s" to: *mut u8) ("s" barrier: *mut Barrier)
    "cp.async.bulk.tensor" "shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3}], [%2];";
    cp_async_bulk_tensor_1d_g2s cp_async_bulk_tensor_2d_g2s cp_async_bulk_tensor_3d_g2s
    cp_async_bulk_tensor_4d_g2s cp_async_bulk_tensor_5d_g2s
}

copies! {
    "Starts to copy a box to each block of the cluster whose rank is a bit of `blocks`, at its own `to` and `barrier`."
    unsafe "Each of those blocks is running, and meets the conditions of [`cp_async_bulk_tensor_2d_g2s`].";
    ("s" to: *mut u8) ("s" barrier: *mut Barrier, "h" blocks: u16)
    "cp.async.bulk.tensor" "shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster \
        [%0], [%1, {%4}], [%2], %3;";
    cp_async_bulk_tensor_1d_g2s_multicast cp_async_bulk_tensor_2d_g2s_multicast cp_async_bulk_tensor_3d_g2s_multicast
    cp_async_bulk_tensor_4d_g2s_multicast cp_async_bulk_tensor_5d_g2s_multicast
}

copies! {
    "Starts to copy a box from shared memory."
    unsafe "Its tensor is not `in`, and no coordinate is negative. `from` holds the box, aligned to 128 bytes or to 8 \
        times the swizzle, and its writers have called `fence_proxy_async_shared_cta`. Until the copy has been waited \
        for, nothing writes `from` or accesses the box, and the block does not exit.";
    ("s" from: *const u8) () "cp.async.bulk.tensor" "global.shared::cta.bulk_group [%1, {%2}], [%0];";
    cp_async_bulk_tensor_1d_s2g cp_async_bulk_tensor_2d_s2g cp_async_bulk_tensor_3d_s2g
    cp_async_bulk_tensor_4d_s2g cp_async_bulk_tensor_5d_s2g
}

copies! {
    "Starts to add a box in shared memory to the tensor's, atomically for each element."
    unsafe "The rest is as for [`cp_async_bulk_tensor_2d_s2g`], but that others may add to the box too.";
    ("s" from: *const u8) () "cp.reduce.async.bulk.tensor" "global.shared::cta.add.tile.bulk_group [%1, {%2}], [%0];";
    cp_async_bulk_tensor_reduce_add_tile_1d cp_async_bulk_tensor_reduce_add_tile_2d
    cp_async_bulk_tensor_reduce_add_tile_3d
    cp_async_bulk_tensor_reduce_add_tile_4d cp_async_bulk_tensor_reduce_add_tile_5d
}

copies! {
    "Starts to bring a box into L2." unsafe "";
    () () "cp.async.bulk.prefetch.tensor" "L2.global [%0, {%1}];";
    cp_async_bulk_prefetch_tensor_1d_l2 cp_async_bulk_prefetch_tensor_2d_l2 cp_async_bulk_prefetch_tensor_3d_l2
    cp_async_bulk_prefetch_tensor_4d_l2 cp_async_bulk_prefetch_tensor_5d_l2
}

instructions! {
    "memory" unsafe "`map` is a kernel's parameter.";
    /// Starts to fetch the map, so that the first copy need not.
    prefetch_tma_descriptor(map: *const TmaDescriptor) = "l" "prefetch.tensormap [%0];";
}

instructions! {
    "memory" safe;
    /// Makes a group, which may be empty, of this thread's copies from shared memory that are in none.
    cp_async_bulk_commit_group() = "" "cp.async.bulk.commit_group;";
}

/// Waits for all of this thread's groups but the latest `pending`.
#[inline(always)]
pub fn cp_async_bulk_wait_group(pending: u32) {
    // SAFETY: it only waits.
    unsafe { wait_for_groups!("cp.async.bulk.wait_group", pending) }
}

/// The same, but only until they have read their shared memory.
#[inline(always)]
pub fn cp_async_bulk_wait_group_read(pending: u32) {
    // SAFETY: it only waits.
    unsafe { wait_for_groups!("cp.async.bulk.wait_group.read", pending) }
}
