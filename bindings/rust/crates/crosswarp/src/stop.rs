use core::panic::Location;

/// Panics at `location`, with no formatting.
#[inline]
pub fn stop(message: &str, location: &Location) -> ! {
    #[cfg(target_arch = "nvptx64")]
    crate::panic::text(message, location);
    #[cfg(not(target_arch = "nvptx64"))]
    panic!("{location}: {message}");
}
