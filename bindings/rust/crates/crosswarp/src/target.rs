//! What the code is being compiled for, and the crate's own inline PTX.

/// Runs PTX, as `frontends/llvm/assembly.h` describes it. The types are those of the `extern` function that stands for
/// it: a number, a pointer, or a reference to what is written or is an array. It needs `unsafe`.
///
/// `asm!("pure", ["add.u32 %0, %1, 1;"], "=r" sum: &mut u32 = &mut y, "r" value: u32 = x)`
macro_rules! asm {
    ($kind:literal, [$($text:expr),*] $(, $constraint:literal $name:ident: $type:ty = $value:expr)* $(,)?) => {{
        #[allow(clashing_extern_declarations, improper_ctypes)]
        unsafe extern "C" {
            #[link_name = concat!("crosswarp.asm.", $($constraint, ",",)* "|", $kind, "|", $($text),*)]
            fn instruction($($name: $type),*);
        }
        instruction($($value),*)
    }};
}
pub(crate) use asm;

// The build resolves these. A branch on a constant of the target's is gone before any instruction is chosen.
unsafe extern "C" {
    /// The target's compute capability, such as 80.
    #[link_name = "crosswarp.target.capability"]
    pub safe fn capability() -> u32;
    /// A marker: if a kernel can reach it, `sm_90` is built as `sm_90a`.
    #[link_name = "crosswarp.marker.hopper"]
    pub safe fn ask_for_hopper();
    /// Asks that the loop around this very call be unrolled: see `frontends/llvm/unrolling.h`.
    #[link_name = "crosswarp.loop.unroll"]
    pub safe fn unroll(count: u32);
    /// The 32-bit address that instructions take for shared memory.
    #[link_name = "crosswarp.shared.address"]
    pub safe fn shared_address(pointer: *const ()) -> u32;
}
