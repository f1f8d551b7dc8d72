#include <cstdint>

template <class T>
__global__ void divide(const T* total, const uint64_t* count, T* mean) {
  *mean = *total / static_cast<T>(*count);
}
