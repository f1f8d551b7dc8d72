use crosswarp::swizzle::{Swizzle, banks_used, column_offsets, conflict_degree, row_offsets};
use crosswarp::vector::{self, F32x4};
use crosswarp::{BlockRows, CuSimd, DisjointSlice, LinearTiles, kernel, launch_contract};

#[derive(Clone, Copy)]
#[repr(C)]
struct Ray {
    origin: [f32; 2],
    length: f32,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Scored {
    flag: u8,
    score: f32,
    id: i64,
}

#[kernel]
fn rays(rays: &[Ray], mut ends: DisjointSlice<[f32; 2]>) {
    if let Some((end, index)) = ends.get_mut_indexed()
        && let Some(ray) = rays.get(index.get())
    {
        *end = ray.origin.map(|x| x + ray.length);
    }
}

#[kernel]
fn rescore(mut items: DisjointSlice<Scored>) {
    if let Some((item, _)) = items.get_mut_indexed() {
        (item.score, item.id) = (item.score + f32::from(item.flag), !item.id);
    }
}

#[kernel]
fn pixels(mut image: DisjointSlice<CuSimd<u16, 2>, BlockRows>) {
    for (pixel, (row, column)) in image.iter_mut_indexed() {
        *pixel = CuSimd::new([pixel.y().wrapping_add(row as u16), pixel.x().wrapping_add(column as u16)]);
    }
}

#[kernel]
#[launch_contract(signature = "reverse_quads(x: f32[n], y: out f32[n])", block = 32, threads = "n // 4")]
fn reverse_quads(x: &[F32x4], mut y: DisjointSlice<F32x4>) {
    if let Some((quad, index)) = y.get_mut_indexed() {
        *quad = x[index.get()];
        quad.as_mut_slice().reverse();
    }
}

/// Copies a chunk as one vector where both sides allow that, and otherwise writes -1.
#[kernel]
#[launch_contract(signature = "viewed(x: f32[n], y: out f32[n])", block = 32, threads = "cdiv(n, 4)")]
fn viewed(x: &[f32], mut y: DisjointSlice<f32, LinearTiles<4>>) {
    let Some((chunk, start)) = y.chunk_mut() else { return };
    match (vector::as_vectors::<F32x4>(&x[start..][..chunk.len()]), vector::as_vectors_mut(chunk)) {
        (Some([from]), Some([to])) => *to = *from,
        _ => chunk.fill(-1.0),
    }
}

const _: () = {
    let (mut column, mut lane) = (column_offsets(32, 3), 0);
    assert!(conflict_degree(&column, 4) == 32 && banks_used(&row_offsets(5, 32), 4) == 32);
    while lane < 32 {
        column[lane] = Swizzle::<3, 0, 5>::apply(column[lane]);
        assert!(Swizzle::<3, 0, 5>::undo(column[lane]) == 32 * lane + 3);
        lane += 1;
    }
    assert!(conflict_degree(&column, 4) == 4 && banks_used(&column, 4) == 8);
};
