namespace demo {

template <class T, int STEP>
__global__ void fill(T* y, long count) {
  long i = blockIdx.x * static_cast<long>(blockDim.x) + threadIdx.x;
  if (i < count) y[i] = static_cast<T>(static_cast<float>(START + i * STEP));
}

}  // namespace demo
