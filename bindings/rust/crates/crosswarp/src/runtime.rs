//! What `core` expects of its platform.

/// Slices of integers are compared with this. LLVM expands `memcpy` and `memset` itself.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(a: *const u8, b: *const u8, len: usize) -> i32 {
    // SAFETY: the caller's.
    let difference = |i| unsafe { i32::from(*a.add(i)) - i32::from(*b.add(i)) };
    (0..len).map(difference).find(|&d| d != 0).unwrap_or(0)
}
