use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::device::Stream;
use super::error::Result;
use super::watcher::{Event, watch};

/// Work that is on a stream. Await it on any executor, or [`wait`](Self::wait) for it. Its tensors stay borrowed until then.
///
/// One thread wakes all such futures. If one is dropped or forgotten, its work still runs, and whatever uses or drops its
/// tensors next waits for that. On the CPU device the work is done before the future is made.
#[must_use = "only awaiting it tells whether the launch was refused"]
pub struct Pending<'a> {
    event: Result<Arc<Event>>,
    is_watched: bool,
    borrows: PhantomData<&'a ()>,
}

impl Pending<'_> {
    pub(super) fn after(enqueued: Result<()>, stream: &Stream) -> Self {
        let event = enqueued.and_then(|()| Event::record(stream)).map(Arc::new);
        Self { event, is_watched: false, borrows: PhantomData }
    }

    /// Blocks until the work has finished.
    pub fn wait(self) -> Result<()> {
        self.block()
    }

    pub(super) fn block(&self) -> Result<()> {
        self.event.clone()?.synchronize()
    }

    pub(super) fn has_event(&self) -> bool {
        self.event.is_ok()
    }
}

impl Future for Pending<'_> {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        let event = self.event.clone()?;
        // Before the query, so that an event that ends after it finds this waker.
        event.set_waker(context.waker());
        if event.is_done()? {
            return Poll::Ready(Ok(()));
        }
        if !std::mem::replace(&mut self.is_watched, true) {
            watch(event);
        }
        Poll::Pending
    }
}
