use super::device::{Device, Stream, options};
use super::error::{Error, ErrorKind, Result, check};
use super::library::{Owned, load, loaded};
use super::pending::Pending;
use super::sys::{cw_call, cw_graph};

/// A launch that has been checked once, from [`Launch::prepare`](crate::Launch::prepare).
///
/// It keeps its tensors' memory alive, but does not borrow them: write new inputs into them between launches, and read
/// the outputs. Those copies are ordered with its launches as any work on a [`Tensor`](crate::Tensor) is.
pub struct Call {
    pub(super) handle: Owned<cw_call>,
    pub(super) stream: Stream,
}

impl Call {
    /// Puts it on its stream, and returns at once.
    #[inline]
    pub fn enqueue(&self) -> Result<()> {
        // SAFETY: the handle and its stream are live.
        unsafe { check((loaded().cw_call_launch)(self.handle.get())) }
    }

    /// Launches it, and blocks until it has finished.
    pub fn run(&self) -> Result<()> {
        self.enqueue().and_then(|()| self.stream.synchronize())
    }

    /// Puts it on its stream now, and gives a future that is ready when it has finished.
    pub fn start(&self) -> Pending<'static> {
        Pending::after(self.enqueue(), &self.stream)
    }
}

/// Prepared calls on one device, replayed for the price of one launch. They give what they would in order, though on a
/// GPU those that are independent run side by side.
pub struct Graph {
    handle: Owned<cw_graph>,
    device: Option<Device>,
}

impl Graph {
    /// It keeps what it needs of the calls, whose own streams play no part.
    pub fn new<'a>(calls: impl IntoIterator<Item = &'a Call>) -> Result<Self> {
        let mut calls = calls.into_iter().peekable();
        let device = calls.peek().map(|call| call.stream.device());
        let (c, calls) = (load()?, calls.map(|call| call.handle.get()).collect::<Vec<_>>());
        // SAFETY: the calls are borrowed for `'a`, and it reads only the array.
        let handle = unsafe { Owned::new(|made| (c.cw_graph_create)(calls.as_ptr(), calls.len(), made)) }?;
        Ok(Self { handle, device })
    }

    /// Puts a replay on `stream`, and returns at once.
    #[inline]
    pub fn enqueue(&self, stream: &Stream) -> Result<()> {
        if let Some(own) = self.device.filter(|&own| own != stream.device()) {
            let message = format!("the stream is on {}, but the graph's calls are on {own}", stream.device());
            return Err(Error::new(ErrorKind::Usage, message));
        }
        // SAFETY: the handle and the stream are live.
        unsafe { check((loaded().cw_graph_launch)(self.handle.get(), &options(Some(stream), 0))) }
    }

    /// Replays it on `stream`, and blocks until it has finished.
    pub fn run(&self, stream: &Stream) -> Result<()> {
        self.enqueue(stream).and_then(|()| stream.synchronize())
    }

    /// Puts a replay on `stream` now, and gives a future that is ready when it has finished.
    pub fn on(&self, stream: &Stream) -> Pending<'static> {
        Pending::after(self.enqueue(stream), stream)
    }
}
