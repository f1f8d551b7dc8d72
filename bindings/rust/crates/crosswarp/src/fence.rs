//! Fences, which order a thread's accesses to memory and wait for nobody.

macro_rules! fences {
    ($($name:ident = $level:literal for $observers:literal,)*) => {$(
        #[doc = concat!("Has ", $observers, " see this thread's earlier accesses before its later ones.")]
        #[inline]
        pub fn $name() {
            unsafe extern "C" {
                #[link_name = concat!("crosswarp.intrinsic.nvvm.membar.", $level)]
                safe fn fence();
            }
            fence();
        }
    )*};
}

fences! {
    threadfence_block = "cta" for "the block",
    threadfence = "gl" for "the device",
    threadfence_system = "sys" for "the host and every device",
}
