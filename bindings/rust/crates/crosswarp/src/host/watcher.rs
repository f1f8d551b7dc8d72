//! The one thread that wakes futures when their events are done.
//!
//! It polls, since the driver's callbacks hold up their stream, may not call the driver as a woken task can, and are
//! never run after a fault. A stream's events end in order, so only the oldest of each is asked.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use super::device::Stream;
use super::error::{Result, check};
use super::library::{Owned, loaded};
use super::sys::cw_event;

/// Work that has run for some time is asked about after a further eighth of that, up to this.
const LONGEST_SLEEP: Duration = Duration::from_millis(1);
/// Shorter than this, a sleep would last longer than it was asked to.
const SPINNING: Duration = Duration::from_micros(50);

pub struct Event {
    handle: Owned<cw_event>,
    /// Tells streams apart.
    queue: (i32, usize),
    serial: u64,
    waker: Mutex<Option<Waker>>,
}

impl Event {
    pub fn record(stream: &Stream) -> Result<Self> {
        static RECORDED: AtomicU64 = AtomicU64::new(0);
        let (device, raw) = (stream.device().raw(), stream.as_raw());
        // SAFETY: the stream is live.
        let handle = unsafe { Owned::new(|made| (loaded().cw_event_record)(device, raw, made)) }?;
        let serial = RECORDED.fetch_add(1, Ordering::Relaxed);
        Ok(Self { handle, queue: (device.device_id, raw.addr()), serial, waker: Mutex::new(None) })
    }

    pub fn is_done(&self) -> Result<bool> {
        let mut done = 0;
        // SAFETY: the handle is live, and `done` can be written.
        unsafe { check((loaded().cw_event_query)(self.handle.get(), &raw mut done)) }.map(|()| done != 0)
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { check((loaded().cw_event_synchronize)(self.handle.get())) }
    }

    pub fn set_waker(&self, waker: &Waker) {
        self.replace_waker(Some(waker.clone()));
    }

    fn replace_waker(&self, waker: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut self.waker.lock().unwrap_or_else(PoisonError::into_inner), waker)
    }
}

/// Wakes the event's waker once it is done, or has failed.
pub fn watch(event: Arc<Event>) {
    static WATCHER: LazyLock<Sender<Arc<Event>>> = LazyLock::new(|| {
        let (sender, receiver) = channel();
        let thread = std::thread::Builder::new().name("crosswarp-wake".to_owned());
        thread.spawn(move || serve(&receiver)).expect("a thread can be started, to wake futures");
        sender
    });
    WATCHER.send(event).expect("the thread that wakes futures never ends");
}

fn serve(arrivals: &Receiver<Arc<Event>>) {
    let mut queues: BTreeMap<(i32, usize), BTreeMap<u64, Arc<Event>>> = BTreeMap::new();
    let mut last_change = Instant::now();
    loop {
        let first = match last_change.elapsed() {
            _ if queues.is_empty() => arrivals.recv().ok(),
            quiet if quiet < SPINNING => None,
            quiet => arrivals.recv_timeout(LONGEST_SLEEP.min(quiet / 8)).ok(),
        };
        for event in first.into_iter().chain(arrivals.try_iter()) {
            queues.entry(event.queue).or_default().insert(event.serial, event);
            last_change = Instant::now();
        }
        queues.retain(|_, queue| {
            while let Some(oldest) = queue.first_entry().filter(|it| it.get().is_done().unwrap_or(true)) {
                let waker = oldest.remove().replace_waker(None);
                // One executor's panic must not stop every other's futures.
                let _ = std::panic::catch_unwind(|| waker.map(Waker::wake));
                last_change = Instant::now();
            }
            !queue.is_empty()
        });
    }
}
