use crosswarp::shared::{SharedTile, share};
use crosswarp::{BlockTiles, DisjointSlice, kernel, launch_contract, thread};

#[kernel]
#[launch_contract(
    signature = "transpose(x: f32[m, n], y: out f32[n, m])",
    block = [32, 8],
    grid = ["cdiv(m, 32)", "cdiv(n, 32)"]
)]
fn transpose(x: &[f32], mut y: DisjointSlice<f32, BlockTiles<32, 32, 4>>) {
    // Each thread writes 4 elements. A row is padded by 1, so that a column is in 32 banks.
    static TILE: SharedTile<f32, 32, 32, 4, 1> = SharedTile::UNINIT;

    let corner = (thread::blockIdx_x() as usize * 32, thread::blockIdx_y() as usize * 32);
    let tile = share(TILE.load(x, y.rows(), corner, 0.0));
    y.iter_mut_indexed().for_each(|(element, (row, column))| *element = tile.get(column % 32, row % 32));
}
