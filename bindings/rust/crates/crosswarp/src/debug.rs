//! Clocks, and ways to stop.

use crate::instruction::instructions;
use crate::target::asm;

instructions! {
    "memory" safe;
    /// The SM's count of cycles, which wraps.
    clock() -> u32 = "=r" "mov.u32 %0, %%clock;";
    /// The SM's count of cycles.
    clock64() -> u64 = "=l" "mov.u64 %0, %%clock64;";
    /// The device's time, in nanoseconds.
    globaltimer() -> u64 = "=l" "mov.u64 %0, %%globaltimer;";
    /// Stops in a debugger. Without one, it ends the launch with an error.
    breakpoint() = "" "brkpt;";
}

/// Ends the launch with an error. Unlike a panic, it leaves no message.
#[inline(always)]
pub fn trap() -> ! {
    unsafe extern "C" {
        #[link_name = "crosswarp.intrinsic.trap"]
        safe fn trap() -> !;
    }
    trap()
}

/// Counts the profiler's event `N`, which is below 16.
#[inline(always)]
pub fn prof_trigger<const N: u32>() {
    const { assert!(N < 16, "the profiler has 16 events") };
    // SAFETY: the kernel cannot see its effect.
    unsafe { asm!("volatile", ["pmevent %0;"], "n" event: u32 = N) }
}
