use crosswarp::atomic::{AtomicOrdering::Relaxed, DeviceAtomicU64};
use crosswarp::{kernel, thread};

#[kernel]
fn count_kept(labels: &[i64], ignore_index: i64, count: &[DeviceAtomicU64]) {
    if labels.get(thread::index_1d().get()).is_some_and(|&label| label != ignore_index) {
        count[0].fetch_add(1, Relaxed);
    }
}
