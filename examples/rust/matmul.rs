use crosswarp::shared::{SharedTile, share};
use crosswarp::thread::{self, Runtime2DIndex};
use crosswarp::{DisjointSlice, Float, kernel, launch_contract};

const TILE: usize = 16;

#[kernel]
#[launch_contract(
    signature = "matmul(a: f32[m, k], b: f32[k, n], c: out f32[m, n])",
    entry = "matmul(a, b, c, k)",
    block = [16, 16],
    threads = ["n", "m"]
)]
fn matmul(a: &[f32], b: &[f32], mut c: DisjointSlice<f32, Runtime2DIndex>, k: usize) {
    static A: SharedTile<f32, TILE, TILE> = SharedTile::UNINIT;
    static B: SharedTile<f32, TILE, TILE> = SharedTile::UNINIT;

    let (y, x) = (thread::threadIdx_y() as usize % TILE, thread::threadIdx_x() as usize % TILE);
    let (top, left) = (thread::blockIdx_y() as usize * TILE, thread::blockIdx_x() as usize * TILE);
    let (mut sum, n) = (0.0, c.row_width());
    for start in (0..k).step_by(TILE) {
        let (a, b) = share((A.load(a, k, (top, start), 0.0), B.load(b, n, (start, left), 0.0)));
        for i in 0..TILE {
            sum = a.get(y, i).mul_add(b.get(i, x), sum);
        }
    }
    if let Some((element, _)) = c.get_mut_indexed() {
        *element = sum;
    }
}
