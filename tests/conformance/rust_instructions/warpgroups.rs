use crosswarp::{
    DynamicSharedArray, barrier, bf16, f16, kernel, launch_bounds, launch_contract, shared, thread, wgmma::*,
};

/// Runs `start` on this thread's first sums.
#[inline(always)]
unsafe fn multiply<A: Accumulator + Copy>(sums: *mut f32, start: impl Fn(&mut A)) {
    // SAFETY: the whole warpgroup comes here, and waits before it reads the sums.
    unsafe {
        let mut mine = *sums.cast::<A>();
        wgmma_fence();
        start(&mut mine);
        wgmma_commit_group();
        wgmma_wait_group::<0>();
        wgmma_fence_operand(&mut mine);
        *sums.cast() = mine;
    }
}

/// `factors` is what shared memory should hold: `a`, and then `b`. `form` chooses the instruction.
#[kernel]
#[launch_contract(
    signature = "warpgroup(factors: u32[2, 8192], registers: u32[128, 4], sums: inout f32[128, 128], form: u32, \
                 leading: u32, stride: u32, swizzle: u32)",
    targets = ["sm_90a"],
    block = 128,
    grid = 1,
    shared = 65536
)]
fn warpgroup(
    factors: &[u32],
    registers: *const u32,
    sums: *mut f32,
    form: u32,
    leading: u32,
    stride: u32,
    swizzle: u32,
) {
    let (me, memory) = (thread::threadIdx_x() as usize, DynamicSharedArray::<u32, 1024>::get());
    // SAFETY: the factors are stored, fenced and waited for, and the test lays them out as it says.
    unsafe {
        (me..factors.len()).step_by(128).for_each(|i| *memory.add(i) = factors[i]);
        barrier::fence_proxy_async_shared_cta();
        thread::sync_threads();
        let [a, b] = [0, 8192].map(|i| matrix_descriptor(memory.add(i).cast(), leading, stride, swizzle));
        let (held, sums) = (*registers.cast::<[u32; 4]>().add(me), sums.add(128 * me));
        macro_rules! forms {
            ($($sixteens:literal)*; $($form:literal $A:ty: |$d:ident| $start:expr,)*) => {
                match form {
                    $($sixteens => multiply::<[[f32; 8]; $sixteens]>(sums, |d| wgmma_mma::<f16>(d, a, b, true)),)*
                    $($form => multiply::<$A>(sums, |$d| $start),)*
                    _ => {}
                }
            };
        }
        forms! {
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16;
            0 [f32; 4]: |d| wgmma_mma::<f16>(d, a, b, true),
            20 Acc64x64: |d| wgmma_mma_m64n64k16_f32_f16(d, a, b),
            21 Acc64x64: |d| wgmma_mma_m64n64k16_f32_bf16(d, a, b),
            22 Acc64x64: |d| wgmma_mma_m64n64k8_f32_tf32(d, a, b),
            23 [[f32; 8]; 8]: |d| wgmma_mma_m64n128k16_f32_f16(d, a, b),
            24 [[f32; 8]; 8]: |d| wgmma_mma_m64n128k16_f32_bf16(d, a, b),
            30 Acc64x64: |d| wgmma_mma::<f16>(d, held, b, true),
            31 Acc64x64: |d| wgmma_mma::<bf16>(d, held, b, true),
            32 Acc64x64: |d| wgmma_mma::<Tf32>(d, held, b, true),
            40 [[f32; 8]; 8]: |d| wgmma_mma::<f16>(d, Transposed(a), Transposed(b), true),
            41 [[f32; 8]; 8]: |d| wgmma_mma::<bf16>(d, held, Transposed(b), true),
            50 Acc64x64: |d| wgmma_mma::<f16>(d, a, b, false),
        }
    }
}

/// The first warpgroup gives its registers to the second.
#[kernel]
#[launch_bounds(512, 1)]
#[launch_contract(
    signature = "descriptors(y: inout u64[512, 6])",
    targets = ["sm_90a"],
    block = 512,
    grid = 1,
    shared = 4096
)]
fn descriptors(y: *mut u64) {
    let start = DynamicSharedArray::<u8, 1024>::offset(256);
    // SAFETY: it is in shared memory, and each warpgroup takes one branch.
    unsafe {
        match thread::threadIdx_x() / 128 {
            0 => thread::setmaxnreg_dec::<40>(),
            1 => thread::setmaxnreg_inc::<168>(),
            _ => {}
        }
        let (plain, swizzled) =
            (make_smem_desc_custom(start, 32, 48, false), make_smem_desc_custom(start, 32, 48, true));
        let (address, wide) = (shared::cvta_generic_to_shared_u32(start), shared::cvta_generic_to_shared_offset(start));
        let zero = zero_accumulator::<4>()[3][7] as u64;
        crate::store_row(y, [address.into(), wide, make_smem_desc(start), plain, swizzled, zero]);
    }
}
