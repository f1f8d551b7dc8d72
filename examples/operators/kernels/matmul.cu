#include <cstdint>

constexpr int kTile = 16;

template <class T>
struct Matrix {
  const T* data;
  int64_t row_stride;
  int64_t column_stride;

  __device__ T at(int64_t row, int64_t column) const { return data[row * row_stride + column * column_stride]; }
};

// Block z multiplies the z-th run of `length` along k.
template <class T>
__global__ void partial_products(Matrix<T> a, Matrix<T> b, T* partial, int64_t m, int64_t n, int64_t k,
                                 int64_t length) {
  __shared__ T left[kTile][kTile];
  __shared__ T right[kTile][kTile];
  const int64_t row = int64_t{blockIdx.x} * kTile + threadIdx.y;
  const int64_t column = int64_t{blockIdx.y} * kTile + threadIdx.x;
  const int64_t end = min(k, (blockIdx.z + 1) * length);
  T sum = 0;
  for (int64_t start = blockIdx.z * length; start < end; start += kTile) {
    left[threadIdx.y][threadIdx.x] = row < m && start + threadIdx.x < end ? a.at(row, start + threadIdx.x) : 0;
    right[threadIdx.y][threadIdx.x] = column < n && start + threadIdx.y < end ? b.at(start + threadIdx.y, column) : 0;
    __syncthreads();
    for (int i = 0; i < kTile; ++i) sum += left[threadIdx.y][i] * right[i][threadIdx.x];
    __syncthreads();
  }
  if (row < m && column < n) partial[(blockIdx.z * m + row) * n + column] = sum;
}
