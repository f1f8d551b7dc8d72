//! Tells the host why a thread is about to trap, by the protocol in `abi/base/panic.h`.
//!
//! A kernel needs as many registers as the most demanding function that it can call, and `core::fmt` needs many, and a
//! stack. So the handler is inlined where it is called, a message with nothing to format is only copied, and the build
//! redirects failed bounds checks here before they are formatted.

use core::fmt::{self, Write};
use core::panic::{Location, PanicInfo};
use core::sync::atomic::{AtomicPtr, Ordering};

use crate::thread::{blockIdx_x, blockIdx_y, blockIdx_z, threadIdx_x, threadIdx_y, threadIdx_z};

#[repr(C)]
struct Record {
    block: [u32; 3],
    thread: [u32; 3],
    line: u32,
    numbers: [usize; 3],
    file: [u8; 512],
    text: [u8; 1024],
}

const CLAIMED: *mut Record = core::ptr::without_provenance_mut(1);
const PATIENCE_NS: u64 = 1_000_000_000;

#[unsafe(export_name = "crosswarp_panic")]
static RECORD: AtomicPtr<Record> = AtomicPtr::new(core::ptr::null_mut());

unsafe extern "C" {
    #[link_name = "crosswarp.intrinsic.trap"]
    safe fn trap() -> !;
    #[link_name = "crosswarp.intrinsic.nvvm.membar.sys"]
    safe fn fence_system();
    #[link_name = "crosswarp.intrinsic.nvvm.read.ptx.sreg.globaltimer"]
    safe fn nanoseconds() -> u64;
}

/// Gives the record, with the location filled in, to the first thread that panics. Any other thread traps.
#[inline(always)]
fn claim(location: &Location) -> &'static mut Record {
    let address = RECORD.swap(CLAIMED, Ordering::Relaxed);
    if address == CLAIMED {
        // A trap now would cut the other thread's message short, so wait for its trap. It may be a lane of this warp,
        // which is not scheduled unless the loop has an atomic load.
        let start = nanoseconds();
        while RECORD.load(Ordering::Relaxed) == CLAIMED && nanoseconds().wrapping_sub(start) < PATIENCE_NS {}
        trap();
    }
    // SAFETY: no other thread got this address. It is null unless the host gave a record.
    let Some(record) = (unsafe { address.as_mut() }) else { trap() };
    record.block = [blockIdx_x(), blockIdx_y(), blockIdx_z()];
    record.thread = [threadIdx_x(), threadIdx_y(), threadIdx_z()];
    record.line = location.line();
    Cursor(record.file.iter_mut()).put(location.file().as_bytes());
    record
}

struct Cursor<'a>(core::slice::IterMut<'a, u8>);

impl Cursor<'_> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        // It stops at a zero, as the host would. That also keeps the loop from being unrolled.
        for &byte in bytes.iter().take_while(|&&byte| byte != 0) {
            let Some(place) = self.0.next() else { return };
            *place = byte;
        }
    }
}

impl Write for Cursor<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.put(text.as_bytes());
        Ok(())
    }
}

/// The host puts the next number in place of each `\xFF`.
#[inline(never)]
#[unsafe(export_name = "crosswarp_panic_report")]
fn report(location: &Location, text: &[u8], first: usize, second: usize, third: usize) -> ! {
    let record = claim(location);
    record.numbers = [first, second, third];
    Cursor(record.text.iter_mut()).put(text);
    fence_system();
    trap()
}

#[inline(never)]
#[unsafe(export_name = "crosswarp_panic_report_formatted")]
fn report_formatted(location: &Location, message: &dyn fmt::Display) -> ! {
    let _ = write!(Cursor(claim(location).text.iter_mut()), "{message}");
    fence_system();
    trap()
}

#[unsafe(export_name = "crosswarp_panic_bounds")]
fn bounds(index: usize, len: usize, location: &Location) -> ! {
    report(location, b"index out of bounds: the len is \xFF but the index is \xFF", len, index, 0)
}

#[unsafe(export_name = "crosswarp_panic_range")]
fn range(start: usize, end: usize, len: usize, location: &Location) -> ! {
    report(location, b"the range \xFF..\xFF is no part of a slice of length \xFF", start, end, len)
}

#[unsafe(export_name = "crosswarp_panic_text")]
pub fn text(text: &str, location: &Location) -> ! {
    report(location, text.as_bytes(), 0, 0, 0)
}

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    match (info.location(), info.message().as_str()) {
        (Some(location), Some(message)) => text(message, location),
        (Some(location), None) => report_formatted(location, &info.message()),
        (None, _) => trap(),
    }
}
