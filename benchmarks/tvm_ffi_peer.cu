// vecadd as a tvm-ffi user would ship it, with checks written by hand.
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/function.h>

#include "kernels/vecadd.cu"

static void add(tvm::ffi::TensorView a, tvm::ffi::TensorView b, tvm::ffi::TensorView c) {
  int n = c.size(0);
  TVM_FFI_ICHECK(a.ndim() == 1 && b.ndim() == 1 && c.ndim() == 1 && a.size(0) == n && b.size(0) == n);
  TVM_FFI_ICHECK(a.IsContiguous() && b.IsContiguous() && c.IsContiguous());
  auto stream = static_cast<cudaStream_t>(TVMFFIEnvGetStream(kDLCUDA, c.device().device_id));
  vecadd<<<(n + 255) / 256, 256, 0, stream>>>(static_cast<float*>(a.data_ptr()), static_cast<float*>(b.data_ptr()),
                                              static_cast<float*>(c.data_ptr()), n);
}

TVM_FFI_DLL_EXPORT_TYPED_FUNC(add, add);
