//! An executor that polls a future only when it has been woken, so that a lost wake-up fails a test.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Poll, Wake};
use std::time::Duration;

struct Task(usize, Sender<usize>);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        let _ = self.1.send(self.0);
    }
}

/// Runs them side by side, on this thread.
pub fn run_all<F: Future>(futures: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let mut futures: Vec<Pin<Box<F>>> = futures.into_iter().map(Box::pin).collect();
    let mut results: Vec<Option<F::Output>> = futures.iter().map(|_| None).collect();
    let (sender, woken) = channel();
    (0..futures.len()).for_each(|index| sender.send(index).unwrap());
    while results.iter().any(Option::is_none) {
        let index = woken.recv_timeout(Duration::from_secs(20)).expect("a future was never woken");
        let waker = Arc::new(Task(index, sender.clone())).into();
        if results[index].is_none()
            && let Poll::Ready(result) = futures[index].as_mut().poll(&mut Context::from_waker(&waker))
        {
            results[index] = Some(result);
        }
    }
    results.into_iter().flatten().collect()
}

pub fn run<F: Future>(future: F) -> F::Output {
    run_all([future]).remove(0)
}
