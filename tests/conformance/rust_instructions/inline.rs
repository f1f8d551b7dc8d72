use crosswarp::{f16, kernel, launch_contract, ptx_asm, thread};

fn shifted<const BITS: u32>(mut x: i32) -> i32 {
    // SAFETY: it is arithmetic.
    unsafe { ptx_asm!("shl.b32 %0, %0, %1;", inout("+r") x, in("n") BITS + 1, options(register_only, may_diverge)) };
    x
}

#[kernel]
#[launch_contract(signature = "inline_ptx(x: u32[32], y: inout f64[32, 9])", block = 32, grid = 1)]
fn inline_ptx(x: *const u32, y: *mut f64) {
    const HIGH: &[u8; 4] = b".hi\0";
    let (loaded, lane, sum, low, high): (u32, u32, u32, u32, u32);
    let (half, mut reals, mut twice): (f16, _, _);
    reals = [0.0f32; 2];
    twice = 1.5f64;
    // SAFETY: `x` has an element for each thread, and the rest is arithmetic.
    unsafe {
        ptx_asm!("ld.u32 %0, [%1];", out("=r") loaded, in("l") x.add(thread::threadIdx_x() as usize));
        ptx_asm!("mov.u32 %0, %%laneid; add.u32 %1, %0, %2;", out("=r") lane, out("=r") sum, in("r") 7,);
        ptx_asm!("mul%1.u32 %0, %2, %2;", out("=r") low, in("C") b".lo", in("r") loaded, options(register_only));
        ptx_asm!("mul%1.u32 %0, %2, %2;", out("=r") high, in("C") HIGH, in("r") loaded, options(register_only));
        ptx_asm!("cvt.rn.f16.f32 %0, %1;", out("=h") half, in("f") core::cmp::max::<u32>(lane, 2) as f32);
        ptx_asm!(
            "{
                .reg .pred odd;
                setp.ne.u32 odd, %2, 0;
                @odd bra $SKIP;
                add.f64 %1, %1, %1;
                $SKIP: cvt.f32.f16 %0, %3;
            }",
            out("=f") reals[1], inout("+d") twice, in("r") lane % 2, in("h") half,
        );
        ptx_asm!("membar.gl;", clobber("memory"));
    }
    let [a, b, c, d, e] = [loaded, lane, sum, low, high].map(f64::from);
    let (f, g) = (shifted::<1>(-(lane as i32)).into(), shifted::<2>(1).into());
    crate::store_row(y, [a, b, c, d, e, f, g, reals[1].into(), twice]);
}
