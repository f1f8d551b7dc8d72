//! Causal attention that never stores its scores. Each group of query heads shares one head of keys and values.

use core::f32::consts::LOG2_E;

use crosswarp::float::ex2_approx_ftz_f32 as exp2;
use crosswarp::tile::{Piece, Tile, View, mma};
use crosswarp::{f16, kernel, launch_contract};

/// The queries of a block, and the keys of each of its steps.
const N: usize = 128;

#[kernel]
#[launch_contract(
    signature = "attention(q: f16[b, heads, length, D] rows, k: f16[b, groups, length, D] rows,
                           v: f16[b, groups, length, D] rows, o: out f16[b, heads, length, D])",
    constants = { D = [64, 128] },
    requires = ["heads % groups == 0"],
    partition = { o = [1, 1, 128, "D"] },
)]
fn attention<const D: usize>(q: View<f16, 4>, k: View<f16, 4>, v: View<f16, 4>, mut o: Piece<f16, N, D, 4>) {
    let ([sample, head], [i, _]) = (o.outer(), o.index());
    let group = head / (q.shape()[1] / k.shape()[1]);
    let mut keys = k.at([sample, group]).down::<N, D>(..=i, 0);
    let mut values = v.at([sample, group]).down::<N, D>(..=i, 0);
    let queries = q.at([sample, head]).load::<N, D>([i, 0], f16::ZERO);
    let scale = LOG2_E / (D as f32).sqrt();

    // A running softmax: for each row, the greatest score so far, and the sums that are weighted by the distance to it.
    let mut peak = Tile::<f32, N>::splat(f32::NEG_INFINITY);
    let (mut total, mut result) = (Tile::<f32, N>::splat(0.0), Tile::splat(0.0));
    for step in 0..i + 1 {
        let mut scores = mma(queries, keys.next().unwrap().transpose(), Tile::splat(0.0));
        if step == i {
            scores = Tile::from_fn(|row, column| column <= row).select(scores, f32::NEG_INFINITY);
        }
        let new_peak = peak.zip(scores.row_max() * scale).map(|(old, new)| old.max(new));
        let weights = scores.zip(new_peak.per_row()).map(|(score, peak)| exp2(score.mul_add(scale, -peak)));
        let decay = (peak - new_peak).map(exp2);
        (peak, total) = (new_peak, total * decay + weights.row_sum());
        result = mma(weights.map(f16::from_f32), values.next().unwrap(), result * decay.per_row());
    }
    o.store((result * (1.0 / total).per_row()).map(f16::from_f32));
}
