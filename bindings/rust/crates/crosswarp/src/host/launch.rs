use super::argument::Arg;
use super::device::{Stream, options};
use super::error::{Error, ErrorKind, Result, check};
use super::graph::Call;
use super::library::{Owned, loaded};
use super::package::Kernel;
use super::pending::Pending;
use super::sys::{self, cw_arg};
use super::tensor_ref::{Handle, Keeper};

/// A kernel with its arguments, as a launcher gives it. It does nothing until it is run, enqueued, awaited or prepared.
/// Each of those checks it against the kernel's contract first, and a refused launch has changed nothing.
#[must_use = "a launch does nothing until `run`, `enqueue`, `on` or `prepare` is called"]
pub struct Launch<'a, const N: usize> {
    kernel: Result<&'a Kernel>,
    tile: Option<&'a [usize]>,
    arguments: [Arg<'a>; N],
    count: usize,
    flags: u64,
}

impl<'a, const N: usize> Launch<'a, N> {
    #[inline]
    pub(crate) fn new(kernel: Result<&'a Kernel>, arguments: [Arg<'a>; N], count: usize) -> Self {
        Self { kernel, tile: None, arguments, count: count.min(N), flags: 0 }
    }

    /// Chooses the tile of a kernel with a `partition`, among the sizes that were built. Where several tensors are
    /// partitioned, it is the first one's. Otherwise the launch takes the first variant that accepts it.
    #[inline]
    pub fn partition(self, tile: &'a [usize]) -> Self {
        Self { tile: Some(tile), ..self }
    }

    /// Runs it under the checker, which makes a memory bug or a race an error. Its tensors must be on the CPU.
    #[inline]
    pub fn checked(self) -> Self {
        Self { flags: self.flags | sys::LAUNCH_CHECK, ..self }
    }

    /// Launches it, and blocks until it has finished.
    #[inline]
    pub fn run(self) -> Result<()> {
        let home = self.tensors().find_map(Handle::home);
        self.launch(home, sys::LAUNCH_BLOCKING)
    }

    /// Puts it on `stream`, and returns at once. Whatever uses its tensors next waits for it, if it must.
    #[inline]
    pub fn enqueue(self, stream: &Stream) -> Result<()> {
        self.launch(Some(stream), 0)
    }

    /// Puts it on `stream` now, and gives a future that is ready when it has finished.
    pub fn on(self, stream: &Stream) -> Pending<'a> {
        Pending::after(self.enqueue(stream), stream)
    }

    /// Checks it once, against the contract and the device's limits, to be launched many times on `stream`.
    pub fn prepare(self, stream: &Stream) -> Result<Call> {
        let kernel = self.kernel()?;
        for (index, argument) in self.arguments.iter().enumerate() {
            let kind = match argument.tensor.map(|tensor| &tensor.keeper) {
                Some(Keeper::Borrow) => "a borrowed slice",
                Some(Keeper::Stream { .. }) => "a StreamTensor",
                _ => continue,
            };
            let name = kernel.parameter_name(index)?;
            let message = format!("{name} is {kind}, but a prepared call keeps its tensors, so it must be a Tensor");
            return Err(kernel.refusal(Error::new(ErrorKind::Usage, message), name));
        }
        let (raw, options) = (self.raw(), options(Some(stream), self.flags));
        // SAFETY: every tensor is one that the library owns, and so keeps alive. The call keeps the stream alive.
        let handle = unsafe {
            Owned::new(|made| (loaded().cw_call_prepare)(kernel.handle.get(), raw.as_ptr(), self.count, &options, made))
        }?;
        Ok(Call { handle, stream: stream.clone() })
    }

    #[inline]
    fn kernel(&self) -> Result<&'a Kernel> {
        let kernel = self.kernel.clone()?;
        self.tile.map_or(Ok(kernel), |tile| kernel.partitioned(tile))
    }

    #[inline]
    fn tensors(&self) -> impl Iterator<Item = &'a Handle> {
        self.arguments.iter().filter_map(|argument| argument.tensor)
    }

    #[inline]
    fn raw(&self) -> [cw_arg; N] {
        std::array::from_fn(|index| self.arguments[index].raw)
    }

    #[inline]
    fn launch(self, stream: Option<&Stream>, flags: u64) -> Result<()> {
        let is_away = |tensor: &Handle| tensor.home().is_some_and(|home| !stream.is_some_and(|it| it.is(home)));
        if self.tensors().any(is_away) {
            return self.launch_away(stream, flags);
        }
        self.submit(&self.raw(), stream, flags)
    }

    /// With a tensor that belongs to another stream.
    #[cold]
    fn launch_away(self, stream: Option<&Stream>, flags: u64) -> Result<()> {
        let tracked =
            |it: &Arg| it.tensor.map_or(it.raw, |tensor| cw_arg { flags: it.raw.flags, ..tensor.tracked_arg() });
        self.tensors().try_for_each(Handle::settle)?;
        self.submit(&self.arguments.each_ref().map(tracked), stream, flags)?;
        self.tensors().try_for_each(Handle::settle)
    }

    #[inline]
    fn submit(&self, raw: &[cw_arg; N], stream: Option<&Stream>, flags: u64) -> Result<()> {
        let (kernel, options) = (self.kernel()?, options(stream, self.flags | flags));
        // SAFETY: the tensors are borrowed during the call. After it, the library keeps each that it tracks alive, and a
        // bare view is a StreamTensor's on its own stream, which it waits for before it is dropped.
        unsafe { check((loaded().cw_launch)(kernel.handle.get(), raw.as_ptr(), self.count, &options)) }
    }
}
