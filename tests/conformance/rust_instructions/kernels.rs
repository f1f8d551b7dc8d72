//! Calls each of the `crosswarp` crate's instructions. Kernels that need Hopper name it as their target.
#![no_std]

mod barriers;
mod copies;
#[allow(clippy::too_many_arguments)]
mod groups;
mod inline;
mod tables;
mod warpgroups;

/// Writes `values` as this thread's row of `y`, which has one for each thread of the launch.
fn store_row<T: Copy, const N: usize>(y: *mut T, values: [T; N]) {
    use crosswarp::cooperative_groups::{ThreadGroup, this_grid};
    // SAFETY: the contracts give `y` that shape.
    unsafe { *y.cast::<[T; N]>().add(this_grid().thread_rank() as usize) = values };
}
