//! Everything that depends on a tile's layout. A call chooses the variant by `r` and `c`.
#![no_std]
#![forbid(unsafe_code)]
use core::ops::Add;
use crosswarp::atomic::{AtomicOrdering::Relaxed, DeviceAtomicI32};
use crosswarp::tile::{self, Piece, Tile, View};
use crosswarp::{Element, kernel, launch_bounds, launch_contract};

/// Each of these leaves every element of a tile with something that it took other threads to find.
#[kernel]
#[launch_contract(
    signature = "shaped(r: i32, c: i32, x: i32[m, n] strided, sums: out i32[m, n] strided, by_row: out i32[m, n], \
                 by_column: out i32[m, n], places: inout i32[m, n])",
    entry = "shaped(x, sums, by_row, by_column, places)",
    constants = [
        { R = 1, C = 1 }, { R = 2, C = 2 }, { R = 64, C = 2 }, { R = 4, C = 8 }, { R = 1, C = 512 }, { R = 32, C = 64 },
        { R = 8, C = 256 }, { R = 1024, C = 4 }, { R = 2, C = 2048 }, { R = 2048, C = 1 }, { R = 8, C = 1024 },
        { R = 16, C = 16 }, { R = 128, C = 1 }, { R = 128, C = 32 }, { R = 512, C = 16 }, { R = 2, C = 128 },
    ],
    requires = ["r == R and c == C"],
    partition = { sums = ["R", "C"], by_row = ["R", "C"], by_column = ["R", "C"], places = ["R", "C"] },
)]
fn shaped<const R: usize, const C: usize>(
    x: View<i32>,
    mut sums: Piece<i32, R, C>,
    mut by_row: Piece<i32, R, C>,
    mut by_column: Piece<i32, R, C>,
    mut places: Piece<i32, R, C>,
) {
    let x = x.load(sums.index(), 7).as_group();
    sums.store(x + x.sum());
    by_row.store(x.row_sum().per_row());
    by_column.store(x.column_sum().per_column());
    places.store(places.load(0) + Tile::from_fn(|row, column| (10_000 * row + column) as i32));
}

/// Adds up the tiles along a row of them, starting anywhere.
#[kernel]
#[launch_contract(signature = "walk(x: i32[m, n] strided, first: i64, y: out i32[m])", partition = { y = [4] })]
fn walk(x: View<i32>, first: i64, mut y: Piece<i32, 4>) {
    let mut total = Tile::<_, 4, 256>::splat(0);
    for step in 0..x.shape()[1].div_ceil(256) {
        total += x.load_padded([y.index()[0], (first as usize).wrapping_add(step)], 0);
    }
    y.store(total.row_sum());
}

/// Each element's neighbour, `down` rows and `right` columns away.
#[kernel]
#[launch_contract(
    signature = "shifted(x: i32[m, n] strided, down: i64, right: i64, y: out i32[m, n])",
    partition = { y = [4, 8] }
)]
fn shifted(x: View<i32>, down: isize, right: isize, mut y: Piece<i32, 4, 8>) {
    y.store(x.load_shifted(y.index(), [down, right], -1));
}

/// A sum for each tile, and their total.
#[kernel]
#[launch_contract(
    signature = "totalled(x: i32[n], sums: out i32[cdiv(n, 128)], total: atomic i32[1])",
    partition = { sums = [1] }
)]
fn totalled(x: View<i32>, mut sums: Piece<i32, 1>, total: &[DeviceAtomicI32]) {
    let sum = x.load::<128, 1>(sums.index(), 0).sum();
    sums.store(sum.into());
    tile::once(|| {
        total[0].fetch_add(sum, Relaxed);
    });
}

/// What one thread stores, others load.
#[kernel]
#[launch_contract(signature = "restore(y: inout i32[m, n])", partition = { y = [2, 8] })]
fn restore(mut y: Piece<i32, 2, 8>) {
    for _ in 0..3 {
        y.store(y.load(0) + y.load(0).as_group().column_sum().per_column());
    }
}

/// The same, of tiles that are dealt out to be stored.
#[kernel]
#[launch_contract(
    signature = "dealt(y: inout T[m, n])",
    types = { T = ["i16", "i64"] },
    partition = { y = [8, 1024] }
)]
fn dealt<T: Element + Default + Add<Output = T>>(mut y: Piece<T, 8, 1024>) {
    for _ in 0..2 {
        let tile = y.load(T::default());
        y.store(tile + tile);
    }
}

#[kernel]
#[launch_contract(signature = "largest(x: f32[n], y: out f32[n])", partition = { y = [16384] })]
fn largest(x: View<f32>, mut y: Piece<f32, 16384>) {
    let x = x.load(y.index(), 0.0);
    y.store(x - x.as_group().max());
}

/// With no contract.
#[kernel]
#[launch_bounds(256, 2)]
fn doubled(x: View<i32>, mut y: Piece<i32, 128>) {
    y.store(2 * x.load(y.index(), 0));
}

#[kernel]
fn outer(column: View<i32>, row: View<i32>, mut y: Piece<i32, 16, 32>) {
    let [i, j] = y.index();
    y.store(column.load([i, 0], 0).per_row() * row.load([j, 0], 0).per_column());
}
