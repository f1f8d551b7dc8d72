use crosswarp::shared::{SharedTile, share};
use crosswarp::{BlockTiles, DisjointSlice, GridStride, Runtime2DIndex, kernel, launch_contract, thread};

/// Each round turns a 5 by 7 tile upside down and adds 1, in a block of any shape.
#[kernel]
#[launch_contract(
    signature = "flips(y: inout i32[m, n], width: i64, height: i64, rounds: i32)",
    entry = "flips(y, rounds)",
    block = ["width", "height"],
    grid = 1,
    check = { width = 7, height = 5, rounds = 3 }
)]
fn flips(mut y: DisjointSlice<i32, Runtime2DIndex>, rounds: i32) {
    static TILE: SharedTile<i32, 5, 7, 3, 2> = SharedTile::UNINIT;
    let first = TILE.fill(|row, column| (10 * row + column) as i32);
    for _ in 0..rounds {
        TILE.fill(|row, column| first.get(4 - row, column) + 1);
    }
    if let Some((element, _)) = y.get_mut_indexed() {
        *element = first.get(thread::index_2d_row() % 5, thread::index_2d_col() % 7);
    }
}

/// Tiles of three types at once, which odd and even threads share from different places.
#[kernel]
#[launch_contract(signature = "mixed(y: out i64[40])", block = 40, grid = 1)]
fn mixed(mut y: DisjointSlice<i64, GridStride>) {
    static BYTES: SharedTile<u8, 1, 40> = SharedTile::UNINIT;
    static PAIRS: [SharedTile<(bool, i64), 2, 40, 2>; 2] = [SharedTile::UNINIT, SharedTile::UNINIT];
    let pairs = |which: usize, scale| PAIRS[which].stage(|row, column| (row == 1, scale * column as i64));
    let (bytes, first, second) = if thread::threadIdx_x().is_multiple_of(2) {
        share((BYTES.stage(|_, _| 1), pairs(0, 10), pairs(1, 1000)))
    } else {
        crosswarp::threadfence_block();
        share((BYTES.stage(|_, _| 2), pairs(0, -10), pairs(1, 1000)))
    };
    for (element, i) in y.iter_mut_indexed() {
        let (is_second_row, value) = first.get(1, 39 - i);
        *element = i64::from(bytes.get(0, 39 - i)) + i64::from(is_second_row) * value + second.get(0, 39 - i).1;
    }
}

/// A fill inside another's closure, at any depth.
#[kernel]
#[launch_contract(signature = "nested(y: out u32[32], depth: u32)", block = 32, grid = 1, check = { depth = 3 })]
fn nested(mut y: DisjointSlice<u32, GridStride>, depth: u32) {
    fn neighbours(depth: u32) -> u32 {
        static TILE: SharedTile<u32, 1, 32> = SharedTile::UNINIT;
        let tile = TILE.fill(|_, lane| if depth == 0 { lane as u32 } else { neighbours(depth - 1) });
        tile.get(0, (thread::threadIdx_x() as usize + 1) % 32)
    }
    let value = neighbours(depth);
    y.iter_mut_indexed().for_each(|(element, _)| *element = value);
}

/// Adds each element's neighbours at two corners, from a tile with a halo.
#[kernel]
#[launch_contract(signature = "corners(x: i32[m, n], y: out i32[m, n])", block = 32, grid = ["cdiv(n, 8)", "cdiv(m, 4)"])]
fn corners(x: &[i32], mut y: DisjointSlice<i32, BlockTiles<4, 8>>) {
    static TILE: SharedTile<i32, 6, 10, 2> = SharedTile::UNINIT;
    let (top, left) = (4 * thread::blockIdx_y() as usize, 8 * thread::blockIdx_x() as usize);
    let tile = share(TILE.load(x, y.row_width(), (top.wrapping_sub(1), left.wrapping_sub(1)), -7));
    for (element, (row, column)) in y.iter_mut_indexed() {
        let (row, column) = (row - top, column - left);
        *element = tile.get(row, column).wrapping_add(tile.get(row + 2, column + 2).wrapping_mul(1000));
    }
}

/// Unless `fault` is 0, one thread breaks a rule.
#[kernel]
#[launch_contract(
    signature = "astray(y: out u32[1], fault: u32, thread: u32 = 5, threads: i64 = 64)",
    entry = "astray(y, fault, thread)",
    block = "threads",
    grid = 1,
    check = { fault = 0, threads = 64 }
)]
fn astray(mut y: DisjointSlice<u32>, fault: u32, thread: u32) {
    static TILES: [SharedTile<u32, 1, 64>; 2] = [SharedTile::UNINIT, SharedTile::UNINIT];
    let fault = if thread::threadIdx_x() == thread { fault } else { 0 };
    let staged = TILES[usize::from(fault == 1)].stage(|_, column| column as u32);
    if fault == 2 {
        #[allow(clippy::forget_non_drop)]
        return core::mem::forget(staged);
    }
    let value = share(staged).get(0, if fault == 3 { 64 } else { 63 });
    if let Some((element, _)) = y.get_mut_indexed() {
        *element = value;
    }
}
