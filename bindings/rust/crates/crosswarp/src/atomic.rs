//! Atomics with a scope. A `DeviceAtomic` is for all the threads of a launch, and a `BlockAtomic` for those of a block.
//! A `SystemAtomic` is also for the host and other devices, in memory that they share.

use core::cell::UnsafeCell;

use crate::f16;
use crate::instruction::instructions;
use crate::parameter::{Element, Parameter, start_of};

/// As `core`'s `Ordering`, except that one which a load or a store cannot have means `SeqCst`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum AtomicOrdering {
    /// Orders nothing else.
    Relaxed,
    /// Later accesses stay after this one.
    Acquire,
    /// Earlier accesses stay before this one.
    Release,
    /// Both.
    AcqRel,
    /// Both, in one order that all threads agree on.
    SeqCst,
}

impl AtomicOrdering {
    /// The weakest ordering that is as strong as both.
    #[inline]
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::SeqCst, _) | (_, Self::SeqCst) => Self::SeqCst,
            (Self::Relaxed, only) | (only, Self::Relaxed) => only,
            (Self::Acquire, Self::Acquire) => Self::Acquire,
            _ => Self::AcqRel,
        }
    }
}

macro_rules! operation {
    ($scope:literal $operation:literal $type:ty: $(#[$doc:meta])*
     $visibility:vis fn $name:ident($($operand:ident),*) $(-> $result:ty)?) => {
        $(#[$doc])*
        #[inline]
        $visibility fn $name(&self, $($operand: $type,)* order: AtomicOrdering) $(-> $result)? {
            unsafe extern "C" {
                #[link_name = concat!("crosswarp.atomic.", $scope, ".", $operation, ".", stringify!($type))]
                fn operate(address: *mut $type, $($operand: $type,)* order: AtomicOrdering) $(-> $result)?;
            }
            // SAFETY: every access through `self` is atomic, in a scope that holds all the threads that can have it.
            unsafe { operate(self.0.get(), $($operand,)* order) }
        }
    };
}

macro_rules! updates {
    ($scope:literal $type:ty: $($name:ident = $operation:literal $effect:literal),*) => {$(
        operation!($scope $operation $type: #[doc = concat!($effect, ", and gives the old value.")]
            pub fn $name(value) -> $type);
    )*};
}

macro_rules! atomic {
    ($scope:literal $name:ident($type:ty) { $($rest:tt)* }) => {
        #[doc = concat!("An atomic `", stringify!($type), "`, for the threads of one ", $scope, ".")]
        #[repr(transparent)]
        pub struct $name(UnsafeCell<$type>);

        impl $name {
            /// One that holds `value`.
            #[inline]
            pub const fn new(value: $type) -> Self {
                Self(UnsafeCell::new(value))
            }

            /// The number at `address`, as an atomic.
            ///
            /// # Safety
            /// It is aligned, in global or shared memory, and valid for `'a`. Any access that may run at the same
            /// time is atomic, and by a thread in this scope.
            #[inline]
            pub const unsafe fn from_ptr<'a>(address: *mut $type) -> &'a Self {
                // SAFETY: the caller's.
                unsafe { &*address.cast() }
            }

            operation!($scope "load" $type: #[doc = "The value."] pub fn load() -> $type);
            operation!($scope "store" $type: #[doc = "Stores `value`."] pub fn store(value));
            updates!($scope $type: swap = "xchg" "Stores `value`");
            $($rest)*
        }
    };
}

macro_rules! integer {
    ($scope:literal $name:ident($type:ty) $min:literal $max:literal) => {
        atomic!($scope $name($type) {
            updates!($scope $type:
                fetch_add = "add" "Adds `value`, wrapping", fetch_sub = "sub" "Subtracts `value`, wrapping",
                fetch_and = "and" "Clears the bits that `value` lacks", fetch_or = "or" "Sets the bits of `value`",
                fetch_xor = "xor" "Flips the bits of `value`",
                fetch_min = $min "Stores `value` if it is less", fetch_max = $max "Stores `value` if it is greater");
            operation!($scope "cmpxchg" $type: fn replace_if_equal(current, new) -> $type);

            /// Stores `new` if the value is `current`. Gives the old value, in `Ok` if it did.
            #[inline]
            pub fn compare_exchange(
                &self,
                current: $type,
                new: $type,
                success: AtomicOrdering,
                failure: AtomicOrdering,
            ) -> Result<$type, $type> {
                let old = self.replace_if_equal(current, new, success.and(failure));
                if old == current { Ok(old) } else { Err(old) }
            }
        });
    };
}

macro_rules! float {
    ($scope:literal $name:ident($type:ty)) => {
        atomic!($scope $name($type) {
            updates!($scope $type: fetch_add = "fadd" "Adds `value`");

            /// Subtracts `value`, and gives the old value.
            #[inline]
            pub fn fetch_sub(&self, value: $type, order: AtomicOrdering) -> $type {
                self.fetch_add(-value, order)
            }
        });
    };
}

macro_rules! atomics {
    ($($kind:ident $type:ty: $device:ident $block:ident $system:ident $($operation:literal)*;)*) => {$(
        $kind!("device" $device($type) $($operation)*);
        $kind!("block" $block($type) $($operation)*);
        $kind!("system" $system($type) $($operation)*);
        for_all_threads!($device($type), $system($type));
    )*};
}

macro_rules! for_all_threads {
    ($($device:ident($type:ty)),*) => {$(
        // SAFETY: its scope holds every thread. A block's is not `Sync`, or a static would give it to other blocks.
        unsafe impl Sync for $device {}

        // SAFETY: the constants describe the words that `from_words` takes.
        #[diagnostic::do_not_recommend]
        unsafe impl Parameter for &[$device] {
            const FORM: &'static str = "atomic slice";
            const DTYPE: &'static str = <$type as Element>::DTYPE;
            type First = *mut $device;
            type Second = usize;

            #[inline]
            unsafe fn from_words(address: *mut $device, len: usize) -> Self {
                // SAFETY: the contract makes it contiguous, aligned and writable, and lets only atomics overlap it.
                unsafe { core::slice::from_raw_parts(start_of(address, len), len) }
            }
        }
    )*};
}

atomics! {
    integer u32: DeviceAtomicU32 BlockAtomicU32 SystemAtomicU32 "umin" "umax";
    integer i32: DeviceAtomicI32 BlockAtomicI32 SystemAtomicI32 "min" "max";
    integer u64: DeviceAtomicU64 BlockAtomicU64 SystemAtomicU64 "umin" "umax";
    integer i64: DeviceAtomicI64 BlockAtomicI64 SystemAtomicI64 "min" "max";
    float f16: DeviceAtomicF16 BlockAtomicF16 SystemAtomicF16;
    float f32: DeviceAtomicF32 BlockAtomicF32 SystemAtomicF32;
    float f64: DeviceAtomicF64 BlockAtomicF64 SystemAtomicF64;
}

instructions! {
    "memory" unsafe "`pair` is 4 aligned bytes of global memory. Any access that may run at the same time is this one.";
    /// Adds two packed `f16`s, each atomically and `Relaxed`, and gives the old ones.
    atom_add_f16x2(pair: *mut u32, values: u32) -> u32 = "=r,l,r" "atom.add.noftz.f16x2 %0, [%1], %2;";
    /// The same for `bf16`s. From `sm_90`.
    atom_add_bf16x2(pair: *mut u32, values: u32) -> u32 = "=r,l,r" "atom.add.noftz.bf16x2 %0, [%1], %2;";
}
