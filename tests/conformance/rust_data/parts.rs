use crosswarp::*;

fn me() -> i64 {
    (thread::index_2d_row() * 100 + thread::index_2d_col()) as i64
}

/// Adds its position and its owner to each element, so that a second visit shows.
macro_rules! visitors {
    ($($name:ident: $Space:ty, [$($contract:tt)*] |$position:pat_param| $number:expr;)*) => {$(
        #[kernel]
        #[launch_contract($($contract)*)]
        fn $name(mut y: DisjointSlice<i64, $Space>) {
            for (element, $position) in y.iter_mut_indexed() {
                *element += 1_000_000 * ($number) as i64 + me();
            }
        }
    )*};
}

visitors! {
    chunks: LinearTiles<3>, [block = 8] |at| at;
    strides: GridStride, [block = 8, grid = 3] |at| at;
    thread_rows: ThreadRows, [block = 8] |(row, column)| 1000 * row + column;
    warp_rows: WarpRows, [block = 40, grid = "cdiv(y_rows, 2)"] |(row, column)| 1000 * row + column;
    block_rows: BlockRows, [block = 8] |(row, column)| 1000 * row + column;
    fixed_tiles: RowMajorTiles<2, 3, 7>, [block = [2, 2]] |(row, column)| 1000 * row + column;
    thread_tiles: RuntimeRowMajorTiles<2, 3>, [block = [2, 2]] |(row, column)| 1000 * row + column;
    block_tiles: BlockTiles<3, 5, 2>, [] |(row, column)| 1000 * row + column;
}

#[kernel]
fn prefix_sums(mut rows: DisjointSlice<i64, ThreadRows>, mut chunks: DisjointSlice<i64, LinearTiles<4>>) {
    for (part, number) in rows.row_mut().into_iter().chain(chunks.chunk_mut()) {
        part.iter_mut().fold(number as i64, |sum, element| {
            *element += sum;
            *element
        });
    }
}

#[kernel(launch_context = context)]
#[launch_contract(coordinates = u32, block = 4, grid = 2)]
fn runs(
    step: Uniform<u32>,
    mut single: DisjointSlice<u32>,
    mut whole: DisjointSlice<u32, LinearTiles<2>>,
    mut clipped: DisjointSlice<u32, LinearTiles<3>>,
    mut strided: DisjointSlice<u32, LinearTiles<3>>,
) {
    let index = || thread::index_1d_u32(context);
    let mark = index().get() + step.wrapping_mul_const::<2>().get();
    let add = |mut element: InBoundsMut32<u32>| element.write(element.read() + mark);
    let add_to_all =
        |mut run: ThreadRunMut32<u32, 3>| (0..=run.len()).for_each(|i| run.at(i).into_iter().for_each(add));
    single.element_thread32(index()).map(add);
    if let Some(mut pair) = whole.tile_thread32(index()) {
        add(pair.at_const::<1>());
    }
    clipped.thread_run32(index()).map(add_to_all);
    let mut runs = strided.grid_stride_runs32(index());
    while let Some(run) = runs.next_run() {
        add_to_all(run);
    }
}

/// `c` is the product of `a` and `b`. `corners` gets the thread's row in the last element of each whole tile.
#[kernel(launch_context = context)]
#[launch_contract(
    signature = "products(a: i64[m, k], b: i64[k, n], c: out i64[m, n] zeroed, corners: inout i64[p, 5])",
    entry = "products(a, b, k, c, corners)",
    block = [4, 4],
    threads = ["n", "m"]
)]
fn products(
    a: &[i64],
    b: &[i64],
    k: u32,
    mut c: DisjointSlice<i64, RuntimeRowMajorTiles<1, 1>>,
    mut corners: DisjointSlice<i64, RowMajorTiles<2, 2, 5>>,
) {
    let at = thread::coord_2d_u32(context);
    let row = MatrixView32::new(a, k).row(at.row(), k).unwrap_or(RowView32::empty());
    let column = MatrixView32::new(b, c.row_width() as u32).col(at.col(), k).unwrap_or(ColView32::empty());
    if let Some(mut tile) = corners.tile_2d32(thread::coord_2d_u32(context)) {
        tile.at_const::<1, 1>().write(1 + i64::from(at.row()));
    }
    if let Some((mut tile, pairs)) = c.tile_2d32_rt(at).zip(row.zip_exact(column)) {
        tile.at_const::<0, 0>().write(pairs.fold(0, |sum, (a, b)| a.wrapping_mul(b).wrapping_add(sum)));
    }
}
