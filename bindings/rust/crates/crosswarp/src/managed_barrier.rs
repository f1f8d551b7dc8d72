//! An `mbarrier` whose type says whether it is initialised.

use core::convert::identity;
use core::marker::PhantomData;

use crate::barrier::{self, Barrier};
use crate::target::capability;
use crate::thread::{rank_in_block, sync_threads};

/// The state of a [`ManagedBarrier`] before `init`.
pub struct Uninit;
/// The state in which a [`ManagedBarrier`] can be used.
pub struct Ready;
/// The state of a [`ManagedBarrier`] after `inval`.
pub struct Invalidated;

/// The kind of a barrier that copies arrive at.
pub struct TmaBarrier;
/// The kind of a barrier that products arrive at.
pub struct MmaBarrier;
/// The kind of any other barrier.
pub struct GeneralBarrier;

/// A barrier for copies.
pub type TmaBarrierHandle<State> = ManagedBarrier<State, TmaBarrier>;
/// A barrier for products.
pub type MmaBarrierHandle<State> = ManagedBarrier<State, MmaBarrier>;
/// The first of two barriers for copies.
pub type TmaBarrier0<State> = ManagedBarrier<State, TmaBarrier, 0>;
/// The second of two barriers for copies.
pub type TmaBarrier1<State> = ManagedBarrier<State, TmaBarrier, 1>;

/// The phase in which a thread arrived.
#[derive(Clone, Copy, Debug)]
pub struct BarrierToken(u64);

impl BarrierToken {
    /// As the `mbarrier_` functions take it.
    pub const fn raw(self) -> u64 {
        self.0
    }

    /// From what the `mbarrier_` functions give.
    pub const fn from_raw(raw: u64) -> Self {
        Self(raw)
    }
}

/// One thread's handle to a [`Barrier`]. `Kind` and `ID` do nothing but tell barriers' types apart.
pub struct ManagedBarrier<State, Kind, const ID: usize = 0>(*mut Barrier, PhantomData<(State, Kind)>);

impl<Kind, const ID: usize> ManagedBarrier<Uninit, Kind, ID> {
    /// A handle to `&raw mut BARRIER`.
    #[inline]
    pub fn from_static(barrier: *mut Barrier) -> Self {
        Self(barrier, PhantomData)
    }

    /// [`init_by`](Self::init_by) the block's first thread.
    ///
    /// # Safety
    /// As for that.
    #[inline]
    pub unsafe fn init(self, count: u32) -> ManagedBarrier<Ready, Kind, ID> {
        // SAFETY: the caller's.
        unsafe { self.init_by(count, 0) }
    }

    /// Has one thread of the block initialise it for `count` arrivals a phase, and the block wait for that.
    ///
    /// # Safety
    /// Every thread of the block makes the call, for a barrier in its shared memory that is not in use. The caller also
    /// vouches for each use of the result: no phase gets too many arrivals, and each wait is for this barrier's current
    /// phase or the one before.
    #[inline]
    pub unsafe fn init_by(self, count: u32, thread: u32) -> ManagedBarrier<Ready, Kind, ID> {
        if rank_in_block() == thread {
            // SAFETY: the caller's.
            unsafe {
                barrier::mbarrier_init(self.0, count);
                if capability() >= 90 {
                    barrier::fence_proxy_async_shared_cta();
                }
            }
        }
        sync_threads();
        ManagedBarrier(self.0, PhantomData)
    }
}

macro_rules! uses {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty
       = $wrap:ident $function:ident($($argument:expr),*);)*) => {$(
        #[doc = concat!("[`barrier::", stringify!($function), "`].")]
        #[inline]
        pub fn $name(&self, $($parameter: $type),*) -> $result {
            // SAFETY: that of whoever called `init`.
            $wrap(unsafe { barrier::$function(self.0, $($argument),*) })
        }
    )*};
}

impl<Kind, const ID: usize> ManagedBarrier<Ready, Kind, ID> {
    /// The barrier's address.
    #[inline]
    pub fn as_ptr(&self) -> *const Barrier {
        self.0
    }

    uses! {
        arrive() -> BarrierToken = BarrierToken mbarrier_arrive();
        arrive_expect_tx(bytes: u32) -> BarrierToken = BarrierToken mbarrier_arrive_expect_tx(1, bytes);
        wait(token: BarrierToken) -> () = identity mbarrier_wait(token.0);
        test_wait(token: BarrierToken) -> bool = identity mbarrier_test_wait(token.0);
        try_wait(token: BarrierToken) -> bool = identity mbarrier_try_wait(token.0);
        try_wait_parity(parity: u32) -> bool = identity mbarrier_try_wait_parity(parity);
    }

    /// [`inval_by`](Self::inval_by) the block's first thread.
    ///
    /// # Safety
    /// As for that.
    #[inline]
    pub unsafe fn inval(self) -> ManagedBarrier<Invalidated, Kind, ID> {
        // SAFETY: the caller's.
        unsafe { self.inval_by(0) }
    }

    /// Has one thread of the block free the barrier's memory, between two waits for the block.
    ///
    /// # Safety
    /// Every thread of the block makes the call, and no copy or other block has yet to arrive.
    #[inline]
    pub unsafe fn inval_by(self, thread: u32) -> ManagedBarrier<Invalidated, Kind, ID> {
        sync_threads();
        if rank_in_block() == thread {
            // SAFETY: the caller's.
            unsafe { barrier::mbarrier_inval(self.0) };
        }
        sync_threads();
        ManagedBarrier(self.0, PhantomData)
    }
}
