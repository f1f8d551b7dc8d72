// c = a @ b.T on tensor cores, with CuTe's layouts and an `mma` atom. No size may leave a partial tile.
#include <cute/tensor.hpp>

using namespace cute;

template <int M, int N, class T>
struct Traits {
  using Element = T;
  static constexpr int kM = M;
  static constexpr int kN = N;
  static constexpr int kK = 32;
  using Mma = decltype(make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, Layout<Shape<_2, _2>>{}));
  static constexpr int kThreads = size(Mma{});
  using Loaders = Layout<Shape<Int<kThreads / kK>, Int<kK>>, Stride<Int<kK>, _1>>;
  template <int Rows>
  using Tile = Layout<Shape<Int<Rows>, Int<kK>>, Stride<Int<kK + 8>, _1>>;  // Padded, against bank conflicts.

  struct Storage {
    T a[cosize_v<Tile<M>>];
    T b[cosize_v<Tile<N>>];
  };
};

template <class Tr>
__global__ void gemm_kernel(const typename Tr::Element* a, const typename Tr::Element* b, float* c, int m, int n,
                            int k) {
  extern __shared__ __align__(16) char memory[];
  auto& storage = *reinterpret_cast<typename Tr::Storage*>(memory);
  const auto tile_of = [](auto* data, int rows, int columns, auto shape, auto place) {
    return local_tile(make_tensor(make_gmem_ptr(data), make_shape(rows, columns), make_stride(columns, _1{})), shape,
                      place);
  };
  Tensor global_a = tile_of(a, m, k, Shape<Int<Tr::kM>, Int<Tr::kK>>{}, make_coord(blockIdx.x, _));
  Tensor global_b = tile_of(b, n, k, Shape<Int<Tr::kN>, Int<Tr::kK>>{}, make_coord(blockIdx.y, _));
  Tensor global_c = tile_of(c, m, n, Shape<Int<Tr::kM>, Int<Tr::kN>>{}, make_coord(blockIdx.x, blockIdx.y));
  Tensor shared_a = make_tensor(make_smem_ptr(storage.a), typename Tr::template Tile<Tr::kM>{});
  Tensor shared_b = make_tensor(make_smem_ptr(storage.b), typename Tr::template Tile<Tr::kN>{});

  const typename Tr::Mma mma;
  const auto mine = mma.get_slice(threadIdx.x);
  const auto loaded = [](auto&& tile) { return local_partition(tile, typename Tr::Loaders{}, threadIdx.x); };
  Tensor sum = mine.partition_fragment_C(global_c);
  clear(sum);
  for (int step = 0; step < k / Tr::kK; ++step) {
    copy(loaded(global_a(_, _, step)), loaded(shared_a));
    copy(loaded(global_b(_, _, step)), loaded(shared_b));
    __syncthreads();
    gemm(mma, mine.partition_A(shared_a), mine.partition_B(shared_b), sum);
    __syncthreads();
  }
  copy(sum, mine.partition_C(global_c));
}
