use crosswarp::{
    SharedArray, async_copy::*, barrier::*, cluster, cluster_launch, kernel, launch_contract, thread, tma::*, wmma::*,
};

use crate::store_row;

/// Each thread copies its row of `x` in eight ways, and waits for each in one of several.
#[kernel]
#[launch_contract(
    signature = "copies(x: u32[32, 4] align 16, y: inout u32[32, 8, 4], bytes: u32)",
    block = 32,
    grid = 1
)]
fn copies(x: *const u32, y: *mut u32, bytes: u32) {
    static mut ROWS: SharedArray<[[u32; 4]; 8], 32> = SharedArray::UNINIT;
    static mut DONE: Barrier = Barrier::UNINIT;
    let me = thread::threadIdx_x() as usize;
    // SAFETY: each thread has its own rows, and reads each after a wait for it.
    unsafe {
        let (rows, from) = (SharedArray::as_raw_mut_ptr(&raw mut ROWS).add(me), x.add(4 * me));
        let (to, read) = (|i: usize| rows.cast::<u32>().add(4 * i), |i| *rows.cast::<[u32; 4]>().add(i));
        rows.write([[9; 4]; 8]);
        let done = ManagedBarrier::<Uninit, GeneralBarrier>::from_static(&raw mut DONE).init(32);
        cp_async_ca_4(to(0), from);
        cp_async_commit_group();
        cp_async_ca_8(to(1), from);
        cp_async_commit_group();
        cp_async_wait_group(1);
        let first = read(0);
        cp_async_wait_group(bytes / 8);
        let second = read(1);
        cp_async_ca_16(to(2), from);
        cp_async_cg_16(to(3), from);
        cp_async_wait_all();
        let (third, fourth) = (read(2), read(3));
        cp_async_ca_zfill_4(to(4), from.cast(), bytes - 4);
        cp_async_ca_zfill_8(to(5), from.cast(), bytes);
        cp_async_mbarrier_arrive(&raw mut DONE);
        done.wait(done.arrive());
        let (fifth, sixth) = (read(4), read(5));
        cp_async_ca_zfill_16(to(6), from.cast(), 2 * bytes);
        cp_async_cg_zfill_16(to(7), from.cast(), 3 * bytes);
        cp_async_mbarrier_arrive_noinc(&raw mut DONE);
        mbarrier_wait_parity(done.as_ptr(), 1);
        store_row(y.cast(), [first, second, third, fourth, fifth, sixth, read(6), read(7)]);
        done.inval();
    }
}

/// `x` and each of `stored` are four matrices.
#[kernel]
#[launch_contract(
    signature = "matrices(x: u32[32, 4], loaded: inout u32[32, 15], stored: inout u32[32, 4, 4])",
    targets = ["sm_90a"],
    block = 32,
    grid = 1
)]
fn matrices(x: *const u32, loaded: *mut u32, stored: *mut u32) {
    static mut ROWS: SharedArray<[[u32; 4]; 5], 32> = SharedArray::UNINIT;
    let me = thread::threadIdx_x() as usize;
    // SAFETY: the warp stays together, and barriers part the writes from the reads.
    unsafe {
        let rows = SharedArray::as_raw_mut_ptr(&raw mut ROWS).add(me);
        rows.write([*x.cast::<[u32; 4]>().add(me), [0; 4], [0; 4], [0; 4], [0; 4]]);
        thread::sync_threads();
        let (row, to) = (rows.cast(), |i: usize| rows.cast::<u8>().add(16 * i));
        let (a, [b, c], [d, e, f, g]) = (ldmatrix_x1(row), ldmatrix_x2(row), ldmatrix_x4(row));
        let (h, [i, j], [k, l, m, n]) = (ldmatrix_x1_trans(row), ldmatrix_x2_trans(row), ldmatrix_x4_trans(row));
        store_row(loaded, [a, b, c, d, e, f, g, h, i, j, k, l, m, n, movmatrix_trans_b16(a)]);
        stmatrix_m8n8_x2(to(1), d, e);
        stmatrix_m8n8_x2_trans(to(2), k, l);
        stmatrix_m8n8_x4(to(3), d, e, f, g);
        stmatrix_m8n8_x4_trans(to(4), k, l, m, n);
        thread::sync_threads();
        store_row(stored, *to(1).cast::<[u32; 16]>());
    }
}

/// Block 0 copies a box of `x` to `y`. Block 1 loads it for both, and each adds it to `z`.
macro_rules! boxes {
    ($($name:ident $signature:literal $entry:literal $bytes:literal $place:tt
       $prefetch:ident $load:ident $multicast:ident $store:ident $add:ident;)*) => {$(
        boxes!(@$name $signature $entry $bytes $place $prefetch $load $multicast $store $add);
    )*};
    (@$name:ident $signature:literal $entry:literal $bytes:literal ($($at:literal),*)
     $prefetch:ident $load:ident $multicast:ident $store:ident $add:ident) => {
        #[cluster_launch(2)]
        #[kernel]
        #[launch_contract(signature = $signature, entry = $entry, targets = ["sm_90a"], block = 1, grid = 2)]
        fn $name(x: *const TmaDescriptor, y: &TmaDescriptor, z: &TmaDescriptor) {
            static mut BOXES: SharedArray<u8, 512, 128> = SharedArray::UNINIT;
            static mut FULL: Barrier = Barrier::UNINIT;
            // SAFETY: the barriers are set up before any copy, and each copy is waited for.
            unsafe {
                let own = SharedArray::as_raw_mut_ptr(&raw mut BOXES);
                let full = TmaBarrierHandle::from_static(&raw mut FULL).init(1);
                prefetch_tma_descriptor(x);
                $prefetch(x, $($at),*);
                let token = full.arrive_expect_tx((2 - cluster::block_rank()) * $bytes);
                fence_mbarrier_init_release_cluster();
                cluster::cluster_sync();
                match cluster::block_rank() {
                    0 => $load(own, x, $($at,)* &raw mut FULL),
                    _ => $multicast(own.add(256), x, $($at,)* &raw mut FULL, 3),
                }
                while !full.try_wait(BarrierToken::from_raw(token.raw())) {}
                assert!(full.test_wait(token) && full.try_wait_parity(0));
                if cluster::block_rank() == 0 {
                    $store(own, y, $($at),*);
                }
                cp_async_bulk_commit_group();
                $add(own.add(256), z, $($at),*);
                cp_async_bulk_commit_group();
                cp_async_bulk_wait_group_read(1);
                cp_async_bulk_wait_group(0);
                cluster::cluster_sync();
            }
        }
    };
}

boxes! {
    boxes1 "boxes1(x: i32[e], y: inout i32[e], z: inout i32[e])"
        "boxes1(tensormap(x, box=[4]), tensormap(y, box=[4]), tensormap(z, box=[4]))"
        16 (4) cp_async_bulk_prefetch_tensor_1d_l2 cp_async_bulk_tensor_1d_g2s
        cp_async_bulk_tensor_1d_g2s_multicast cp_async_bulk_tensor_1d_s2g cp_async_bulk_tensor_reduce_add_tile_1d;
    boxes2 "boxes2(x: i32[d, e], y: inout i32[d, e], z: inout i32[d, e])"
        "boxes2(tensormap(x, box=[2, 4]), tensormap(y, box=[2, 4]), tensormap(z, box=[2, 4]))"
        32 (4, 1) cp_async_bulk_prefetch_tensor_2d_l2 cp_async_bulk_tensor_2d_g2s
        cp_async_bulk_tensor_2d_g2s_multicast cp_async_bulk_tensor_2d_s2g cp_async_bulk_tensor_reduce_add_tile_2d;
    boxes3 "boxes3(x: i32[c, d, e], y: inout i32[c, d, e], z: inout i32[c, d, e])"
        "boxes3(tensormap(x, box=[2, 2, 4]), tensormap(y, box=[2, 2, 4]), tensormap(z, box=[2, 2, 4]))"
        64 (4, 1, 2) cp_async_bulk_prefetch_tensor_3d_l2 cp_async_bulk_tensor_3d_g2s
        cp_async_bulk_tensor_3d_g2s_multicast cp_async_bulk_tensor_3d_s2g cp_async_bulk_tensor_reduce_add_tile_3d;
    boxes4 "boxes4(x: i32[b, c, d, e], y: inout i32[b, c, d, e], z: inout i32[b, c, d, e])"
        "boxes4(tensormap(x, box=[2, 2, 2, 4]), tensormap(y, box=[2, 2, 2, 4]), tensormap(z, box=[2, 2, 2, 4]))"
        128 (4, 1, 2, 3) cp_async_bulk_prefetch_tensor_4d_l2 cp_async_bulk_tensor_4d_g2s
        cp_async_bulk_tensor_4d_g2s_multicast cp_async_bulk_tensor_4d_s2g cp_async_bulk_tensor_reduce_add_tile_4d;
    boxes5 "boxes5(x: i32[a, b, c, d, e], y: inout i32[a, b, c, d, e], z: inout i32[a, b, c, d, e])"
        "boxes5(tensormap(x, box=[2, 2, 2, 2, 4]), tensormap(y, box=[2, 2, 2, 2, 4]), \
         tensormap(z, box=[2, 2, 2, 2, 4]))"
        256 (4, 1, 2, 3, 1) cp_async_bulk_prefetch_tensor_5d_l2 cp_async_bulk_tensor_5d_g2s
        cp_async_bulk_tensor_5d_g2s_multicast cp_async_bulk_tensor_5d_s2g cp_async_bulk_tensor_reduce_add_tile_5d;
}
