//! Hopper's products, which a warpgroup makes in the background. A kernel that uses them is built for `sm_90a`.
//!
//! A warpgroup is 128 threads, starting at a multiple of 128. It calls [`wgmma_fence`], starts products with
//! [`wgmma_mma`], makes them a group with [`wgmma_commit_group`], and waits with [`wgmma_wait_group`].
//!
//! The accumulator has 64 rows, and warp `w` holds the 16 from `16 * w`. Each `[f32; 8]` is 16 columns, of which lane
//! `4 * g + t` has, at index `j`, row `g + 8 * (j / 2 % 2)` and column `8 * (j / 4) + 2 * t + j % 2`.

use crate::target::{ask_for_hopper, asm, shared_address};
use crate::{bf16, f16};

/// The type of factors that are `f32`s, of whose fractions only the upper 10 bits count.
pub struct Tf32;

/// The descriptor of a factor whose rows in shared memory run along M or N, and not along K.
#[derive(Clone, Copy)]
pub struct Transposed(pub u64);

/// The accumulator of a product with 64 columns.
pub type Acc64x64 = [[f32; 8]; 4];

/// One that is all zeros.
#[inline]
pub const fn zero_accumulator<const SIXTEENS: usize>() -> [[f32; 8]; SIXTEENS] {
    [[0.0; 8]; SIXTEENS]
}

/// The type of the factors: [`f16`](struct@f16) or [`bf16`], for which K is 16, or [`Tf32`], for which it is 8.
pub trait Input: sealed::Input {}
/// A left factor: a [`Right`] one, or the `[u32; 4]` of a warp's 16 rows, as [`wmma`](crate::wmma) has its `a`.
pub trait Left: sealed::Factor {}
/// A right factor: a descriptor, from [`matrix_descriptor`], or a [`Transposed`] one.
pub trait Right: Left {}
/// `[[f32; 8]; N / 16]`, for `N` up to 256, or `[f32; 4]` for 8.
pub trait Accumulator: sealed::Accumulator {}

mod sealed {
    pub enum Name {
        F16,
        Bf16,
        Tf32,
    }

    pub trait Input {
        const NAME: Name;
    }

    pub trait Factor: Copy {
        const IS_TRANSPOSED: bool = false;
        /// Its descriptor, or else its registers.
        fn operand(self) -> Result<u64, [u32; 4]>;
    }

    pub trait Accumulator {
        unsafe fn multiply<T: Input, A: Factor, B: Factor>(&mut self, a: A, b: B, accumulate: bool);
        fn pin(&mut self);
    }
}
use sealed::{Factor, Name};

macro_rules! inputs {
    ($($type:ty = $name:ident),*) => {$(
        impl Input for $type {}
        impl sealed::Input for $type {
            const NAME: Name = Name::$name;
        }
    )*};
}

inputs!(f16 = F16, bf16 = Bf16, Tf32 = Tf32);

macro_rules! factors {
    ($($type:ty: $is_transposed:literal |$factor:ident| $operand:expr;)*) => {$(
        impl Left for $type {}
        impl Factor for $type {
            const IS_TRANSPOSED: bool = $is_transposed;

            #[inline(always)]
            fn operand(self) -> Result<u64, [u32; 4]> {
                let $factor = self;
                $operand
            }
        }
    )*};
}

factors! {
    u64: false |descriptor| Ok(descriptor);
    Transposed: true |transposed| Ok(transposed.0);
    [u32; 4]: false |registers| Err(registers);
}

impl Right for u64 {}
impl Right for Transposed {}

macro_rules! accumulators {
    ($($type:ty: $columns:literal $registers:literal,)*) => {$(
        impl Accumulator for $type {}
        impl sealed::Accumulator for $type {
            #[inline(always)]
            unsafe fn multiply<T: sealed::Input, A: Factor, B: Factor>(&mut self, a: A, b: B, accumulate: bool) {
                let Ok(b) = b.operand() else { return };
                macro_rules! start {
                    ($types:literal, $left:literal $kind:literal $Left:ty = $a:expr, $transposes:literal) => {
                        asm!("memory",
                            ["wgmma.mma_async.sync.aligned.m64n", $columns, $types,
                                " {%0}, ", $left, ", %2, %3, 1, 1", $transposes, ";"],
                            $registers sums: &mut $type = self, $kind a: $Left = $a, "l" b: u64 = b,
                            "b" accumulate: bool = accumulate,
                            "n" a_is_transposed: u32 = A::IS_TRANSPOSED as u32,
                            "n" b_is_transposed: u32 = B::IS_TRANSPOSED as u32)
                    };
                }
                // SAFETY: the caller's.
                unsafe {
                    match (T::NAME, a.operand()) {
                        (Name::F16, Ok(a)) => start!("k16.f32.f16.f16", "%1" "l" u64 = a, ", %4, %5"),
                        (Name::F16, Err(a)) => start!("k16.f32.f16.f16", "{%1}" "r*4" &[u32; 4] = &a, ", %5"),
                        (Name::Bf16, Ok(a)) => start!("k16.f32.bf16.bf16", "%1" "l" u64 = a, ", %4, %5"),
                        (Name::Bf16, Err(a)) => start!("k16.f32.bf16.bf16", "{%1}" "r*4" &[u32; 4] = &a, ", %5"),
                        (Name::Tf32, Ok(a)) => start!("k8.f32.tf32.tf32", "%1" "l" u64 = a, ""),
                        (Name::Tf32, Err(a)) => start!("k8.f32.tf32.tf32", "{%1}" "r*4" &[u32; 4] = &a, ""),
                    }
                }
            }

            #[inline(always)]
            fn pin(&mut self) {
                // SAFETY: it does nothing.
                unsafe { asm!("memory", [], $registers sums: &mut $type = self) }
            }
        }
    )*};
}

accumulators! {
    [f32; 4]: 8 "+f*4",
    [[f32; 8]; 1]: 16 "+f*8", [[f32; 8]; 2]: 32 "+f*16",
    [[f32; 8]; 3]: 48 "+f*24", [[f32; 8]; 4]: 64 "+f*32",
    [[f32; 8]; 5]: 80 "+f*40", [[f32; 8]; 6]: 96 "+f*48",
    [[f32; 8]; 7]: 112 "+f*56", [[f32; 8]; 8]: 128 "+f*64",
    [[f32; 8]; 9]: 144 "+f*72", [[f32; 8]; 10]: 160 "+f*80",
    [[f32; 8]; 11]: 176 "+f*88", [[f32; 8]; 12]: 192 "+f*96",
    [[f32; 8]; 13]: 208 "+f*104", [[f32; 8]; 14]: 224 "+f*112",
    [[f32; 8]; 15]: 240 "+f*120", [[f32; 8]; 16]: 256 "+f*128",
}

/// Starts `sums = a @ b`, or with `accumulate`, `sums += a @ b`. `a` is 64 by K, and `b` has as many columns as `sums`.
///
/// # Safety
/// The whole warpgroup makes this very call, with the same descriptors, of matrices in its shared memory. It has called
/// [`wgmma_fence`] since it last touched `sums` or `a`'s registers in any other way. Threads that stored the matrices
/// have called `fence_proxy_async_shared_cta`, before a barrier. Until the product has been waited for, nothing writes
/// them, and only other products of this shape use `sums`.
#[inline(always)]
pub unsafe fn wgmma_mma<T: Input>(sums: &mut impl Accumulator, a: impl Left, b: impl Right, accumulate: bool) {
    #[inline(always)]
    fn check<T: Input, A: Factor, B: Factor>(_: A, _: B) {
        const {
            let is_transposed = A::IS_TRANSPOSED || B::IS_TRANSPOSED;
            assert!(!(matches!(T::NAME, Name::Tf32) && is_transposed), "a Tf32 factor cannot be Transposed");
        }
    }
    check::<T, _, _>(a, b);
    ask_for_hopper();
    // SAFETY: the caller's.
    unsafe { sums.multiply::<T, _, _>(a, b, accumulate) }
}

macro_rules! shapes {
    ($($name:ident: $type:ty, $sixteens:literal;)*) => {$(
        /// [`wgmma_mma`] for one shape and type, which always accumulates.
        ///
        /// # Safety
        /// As for that.
        #[inline(always)]
        pub unsafe fn $name(sums: &mut [[f32; 8]; $sixteens], a: u64, b: u64) {
            // SAFETY: the caller's.
            unsafe { wgmma_mma::<$type>(sums, a, b, true) }
        }
    )*};
}

shapes! {
    wgmma_mma_m64n64k16_f32_f16: f16, 4;
    wgmma_mma_m64n64k16_f32_bf16: bf16, 4;
    wgmma_mma_m64n64k8_f32_tf32: Tf32, 4;
    wgmma_mma_m64n128k16_f32_f16: f16, 8;
    wgmma_mma_m64n128k16_f32_bf16: bf16, 8;
}

macro_rules! controls {
    ($($(#[$doc:meta])* $name:ident$(<$pending:ident>)? = $text:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// The whole warpgroup makes this very call.
        #[inline(always)]
        pub unsafe fn $name$(<const $pending: u32>)?() {
            ask_for_hopper();
            // SAFETY: the caller's.
            unsafe { asm!("memory", [$text] $(, "n" pending: u32 = $pending)?) }
        }
    )*};
}

controls! {
    /// Has the products that follow see this thread's earlier accesses of their registers.
    wgmma_fence = "wgmma.fence.sync.aligned;";
    /// Makes a group, which may be empty, of the products that are in none.
    wgmma_commit_group = "wgmma.commit_group.sync.aligned;";
    /// Waits for all of this warp's groups but the latest `PENDING`.
    wgmma_wait_group<PENDING> = "wgmma.wait_group.sync.aligned %0;";
}

/// Keeps the compiler from moving any use of `sums` past this point. Call it after the wait for its last product: ptxas
/// answers a use that has moved above the wait by running the products one at a time.
#[inline(always)]
pub fn wgmma_fence_operand(sums: &mut impl Accumulator) {
    sums.pin();
}

/// Describes a factor in shared memory, which is in groups of 8 rows of `swizzle` bytes: 32, 64 or 128, as TMA writes
/// them. With a `swizzle` of 0, a group is 8 rows of 16 bytes.
///
/// | the factor | `leading`: the bytes between groups | `stride`: the bytes between groups |
/// |---|---|---|
/// | Swizzled | Unused | Along M or N |
/// | Swizzled, and [`Transposed`] | Along M or N | Along K |
/// | Not swizzled | Along K | Along M or N |
///
/// # Safety
/// `start` is in shared memory, and it, `leading` and `stride` are multiples of 16 bytes. The groups are aligned to
/// their size, though `start` may be inside a group's first row.
#[inline(always)]
#[track_caller]
pub unsafe fn matrix_descriptor(start: *const u8, leading: u32, stride: u32, swizzle: u32) -> u64 {
    let mode: u64 = match swizzle {
        0 => 0,
        128 => 1,
        64 => 2,
        32 => 3,
        _ => panic!("a swizzle is 0, 32, 64 or 128 bytes"),
    };
    let field = |bytes: u32| u64::from(bytes >> 4 & 0x3fff);
    field(shared_address(start.cast())) | field(leading) << 16 | field(stride) << 32 | mode << 62
}

/// [`matrix_descriptor`] with 128 bytes between groups, and a swizzle of 32.
///
/// # Safety
/// As for that.
#[inline(always)]
pub unsafe fn make_smem_desc(start: *const u8) -> u64 {
    // SAFETY: the caller's.
    unsafe { matrix_descriptor(start, 128, 128, 32) }
}

/// [`matrix_descriptor`] with a swizzle of 128 bytes, or none.
///
/// # Safety
/// As for that.
#[inline(always)]
pub unsafe fn make_smem_desc_custom(start: *const u8, leading: u32, stride: u32, is_swizzled: bool) -> u64 {
    // SAFETY: the caller's.
    unsafe { matrix_descriptor(start, leading, stride, if is_swizzled { 128 } else { 0 }) }
}
