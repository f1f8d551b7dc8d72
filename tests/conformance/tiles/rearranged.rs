//! Transposes, reshapes, scans, gathers, parts of pieces, and stacks of matrices.
#![no_std]
#![forbid(unsafe_code)]
use crosswarp::tile::{Piece, Tile, View};
use crosswarp::{Element, kernel, launch_contract};

#[kernel]
#[launch_contract(
    signature = "transposed(x: T[m, n], y: out T[n, m])",
    types = { T = ["bool", "u8", "f16", "f64"] },
    partition = { y = [32, 64] }
)]
fn transposed<T: Element + Default>(x: View<T>, mut y: Piece<T, 32, 64>) {
    let [i, j] = y.index();
    y.store(x.load([j, i], T::default()).transpose());
}

/// The tile's values, row by row, in `H` rows; and then in its own shape again, by columns of that.
#[kernel]
#[launch_contract(
    signature = "reshaped(h: i32, x: i32[R, C], y: out i32[R, C])",
    entry = "reshaped(x, y)",
    constants = [{ R = 4, C = 256, H = 32, W = 32 }, { R = 128, C = 1, H = 2, W = 64 }, { R = 2, C = 8, H = 8, W = 2 }],
    requires = ["h == H"],
    partition = { y = ["R", "C"] },
)]
fn reshaped<const R: usize, const C: usize, const H: usize, const W: usize>(x: View<i32>, mut y: Piece<i32, R, C>) {
    y.store(x.load::<R, C>([0, 0], 0).reshape::<H, W>().transpose().reshape());
}

/// The last value that is not zero, which is associative but not commutative.
#[kernel]
#[launch_contract(
    signature = "scanned(x: i32[m, n], all: out i32[m, n], by_row: out i32[m, n], by_column: out i32[m, n])",
    constants = [{ R = 2, C = 8 }, { R = 32, C = 32 }],
    partition = { all = ["R", "C"], by_row = ["R", "C"], by_column = ["R", "C"] },
)]
fn scanned<const R: usize, const C: usize>(
    x: View<i32>,
    mut all: Piece<i32, R, C>,
    mut by_row: Piece<i32, R, C>,
    mut by_column: Piece<i32, R, C>,
) {
    let x = x.load(all.index(), 0);
    all.store(x.scan(|a, b| a + b));
    by_row.store(x.row_scan(|a, b| if b == 0 { a } else { b }));
    by_column.store(x.column_scan(i32::max));
}

#[kernel]
#[launch_contract(signature = "taken(x: f32[n], places: i32[m], may_miss: bool, y: out f32[m])", partition = { y = [64] })]
fn taken(x: View<f32>, places: View<i32>, may_miss: bool, mut y: Piece<f32, 64>) {
    let places = places.load(y.index(), 0);
    y.store(if may_miss { x.gather_padded(places, -1.0) } else { x.gather(places) });
}

#[kernel]
#[launch_contract(signature = "embedded(table: f32[v, d], tokens: i64[m], y: out f32[m, d])", partition = { y = [16, 32] })]
fn embedded(table: View<f32>, tokens: View<i64>, mut y: Piece<f32, 16, 32>) {
    let [i, j] = y.index();
    y.store(table.gather_rows(tokens.load([i, 0], 0), j, 0.0));
}

/// Each row in the order that `columns` gives.
#[kernel]
#[launch_contract(signature = "shuffled(x: f32[m, 8], columns: u8[m, 8], y: out f32[m, 8])", partition = { y = [4, 8] })]
fn shuffled(x: View<f32>, columns: View<u8>, mut y: Piece<f32, 4, 8>) {
    let places = Tile::from_fn(|row, _| row).zip(columns.load(y.index(), 0));
    y.store(x.load::<4, 8>(y.index(), 0.0).gather(places));
}

/// Copies in parts of one shape, and then doubles in parts of another. Neither divides the piece.
#[kernel]
#[launch_contract(signature = "in_parts(x: i32[m, n], more: u64, y: out i32[m, n])", partition = { y = [3, 700] })]
fn in_parts(x: View<i32>, more: usize, mut y: Piece<i32, 3, 700>) {
    let [i, j] = y.index();
    for part in 0..3 {
        y.store_part([0, part], x.load_shifted::<4, 256>([0, part], [3 * i as isize, 700 * j as isize], 0));
    }
    for part in 0..2 * 22 + more {
        let index = [part % 2, part / 2];
        y.store_part(index, 2 * y.load_part::<2, 32>(index, 0));
    }
}

/// With no contract. Matrix `[a, b]` is `x`'s `[b, a]`, plus `bias`'s `a`.
#[kernel]
fn stacked(x: View<i32, 4>, bias: View<i32, 3>, mut y: Piece<i32, 4, 8, 4>) {
    let [a, b] = y.outer();
    y.store(x.at([b, a]).load(y.index(), 0) + bias.at([a]).load(y.index(), 0));
}
