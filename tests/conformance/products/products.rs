//! Products and strips, in shapes that take each kind of instruction and swizzle. A call chooses its variant by `shape`.
#![no_std]
#![forbid(unsafe_code)]
use crosswarp::tile::{Factor, Piece, Tile, View, mma, mma_tf32};
use crosswarp::{f16, kernel, launch_contract};

#[kernel]
#[launch_contract(
    signature = "plain(shape: i32, a: T[m, k] strided, b: T[k, n] strided, c: out S[m, n])",
    entry = "plain(a, b, c)",
    types = [{ T = "f16", S = "f32" }],
    constants = [{ M = 64, K = 16, N = 32 }, { M = 256, K = 32, N = 16 }, { M = 16, K = 128, N = 128 }],
    requires = ["shape == M"],
    partition = { c = ["M", "N"] },
)]
#[launch_contract(
    signature = "plain(shape: i32, a: T[m, k] strided, b: T[k, n] strided, c: out S[m, n])",
    entry = "plain(a, b, c)",
    types = [{ T = "bf16", S = "f32" }, { T = "f32", S = "f32" }, { T = "f64", S = "f64" }, { T = "i8", S = "i32" }],
    constants = { M = 64, K = 16, N = 16 },
    partition = { c = ["M", "N"] },
)]
fn plain<T: Factor<Sum: Default>, const M: usize, const K: usize, const N: usize>(
    a: View<T>,
    b: View<T>,
    mut c: Piece<<T as Factor>::Sum, M, N>,
) {
    let [i, j] = c.index();
    let (mut a, mut b, mut sum) = (a.across::<M, K>(i, ..), b.down(.., j), Tile::splat(Default::default()));
    while let (Some(a), Some(b)) = (a.next(), b.next()) {
        sum = mma(a, b, sum);
    }
    c.store(sum);
}

/// Both sides are stored the other way round.
#[kernel]
#[launch_contract(
    signature = "turned(shape: i32, a: f16[s, k, m] strided, b: f16[s, n, k] strided, c: out f32[s, m, n])",
    entry = "turned(a, b, c)",
    constants = [{ M = 128, K = 32, N = 32 }, { M = 64, K = 128, N = 64 }],
    requires = ["shape == M"],
    partition = { c = [1, "M", "N"] },
)]
fn turned<const M: usize, const K: usize, const N: usize>(
    a: View<f16, 3>,
    b: View<f16, 3>,
    mut c: Piece<f32, M, N, 3>,
) {
    let (a, b, [i, j]) = (a.at(c.outer()), b.at(c.outer()), c.index());
    let (mut a, mut b, mut sum) = (a.down::<K, M>(.., i), b.across(j, ..), Tile::splat(0.0));
    while let Some(a) = a.next() {
        sum = mma(a.transpose(), b.next().unwrap().transpose(), sum);
    }
    c.store(sum);
}

/// Both sides come from registers.
#[kernel]
#[launch_contract(
    signature = "held(shape: i32, a: f16[m, k], b: f16[k, n], c: inout f32[m, n])",
    entry = "held(a, b, c)",
    constants = [{ M = 256, K = 32, N = 16 }, { M = 32, K = 16, N = 32 }, { M = 4, K = 8, N = 2 }],
    requires = ["shape == M"],
    partition = { c = ["M", "N"] },
)]
fn held<const M: usize, const K: usize, const N: usize>(a: View<f16>, b: View<f16>, mut c: Piece<f32, M, N>) {
    let ([i, j], mut sum) = (c.index(), c.load(0.0));
    for step in 0..a.shape()[1].div_ceil(K) {
        sum = mma(a.load::<M, K>([i, step], f16::ZERO), b.load([step, j], f16::ZERO), sum);
    }
    c.store(sum);
}

/// Two strips of one tensor.
#[kernel]
#[launch_contract(signature = "gram(x: f32[..., k], c: out f32[batch, batch])", partition = { c = [32, 64] })]
fn gram(x: View<f32>, mut c: Piece<f32, 32, 64>) {
    let [i, j] = c.index();
    let (mut a, mut b, mut sum) = (x.across::<32, 16>(i, ..), x.across(j, ..), Tile::splat(0.0));
    while let (Some(a), Some(b)) = (a.next(), b.next()) {
        sum = mma_tf32(a, b.transpose(), sum);
    }
    c.store(sum);
}

/// Sums some tiles of each row, twice over, and leaves each strip with copies under way.
#[kernel]
#[launch_contract(signature = "some(x: i32[m, n], first: u64, count: u64, y: out i32[m])", partition = { y = [8] })]
fn some(x: View<i32>, first: usize, count: usize, mut y: Piece<i32, 8>) {
    let mut total = Tile::<_, 8, 4>::splat(0);
    for _ in 0..1 + count.min(1) {
        let mut strip = x.across(y.index()[0], first..(first + count).max(20));
        for step in 0..count {
            let tile = strip.next().unwrap();
            if step % 3 != 1 {
                total += tile.load();
            }
        }
    }
    y.store(total.row_sum());
}

/// A left side and a first sum that are the same at every step, as attention's queries are.
#[kernel]
#[launch_contract(signature = "chained(a: f16[128, 64], b: f16[k, 64], c: inout f32[128, 64])", partition = { c = [128, 64] })]
fn chained(a: View<f16>, b: View<f16>, mut c: Piece<f32, 128, 64>) {
    let (a, first) = (a.load::<128, 64>([0, 0], f16::ZERO), c.load(0.0));
    let (mut b, mut sum) = (b.down::<64, 64>(.., 0), first);
    while let Some(b) = b.next() {
        sum = mma(mma(a, b.transpose(), first.as_group()).map(f16::from_f32), b, sum);
    }
    c.store(sum);
}
