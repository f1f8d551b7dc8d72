// vecadd, by way of scratch.
__global__ void staged(const float* a, const float* b, volatile float* between, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  between[i] = a[i];
  c[i] = between[i] + b[i];
}
