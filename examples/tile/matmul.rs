use crosswarp::tile::{Factor, Piece, Tile, View, mma};
use crosswarp::{Float, kernel, launch_contract};

#[kernel]
#[launch_contract(
    signature = "matmul(a: T[m, k] rows, b: T[k, n] rows, c: out T[m, n])",
    types = { T = ["f16", "bf16"] },
    partition = { c = [128, 256] },
)]
fn matmul<T: Float + Factor<Sum = f32>>(a: View<T>, b: View<T>, mut c: Piece<T, 128, 256>) {
    let [i, j] = c.index();
    let mut left = a.across::<128, 64>(i, ..);
    let mut right = b.down::<64, 256>(.., j);
    let mut sum = Tile::splat(0.0);
    while let (Some(a), Some(b)) = (left.next(), right.next()) {
        sum = mma(a, b, sum);
    }
    c.store(sum.map(T::from_f32));
}
