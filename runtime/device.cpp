#include "runtime/device.h"

#include "runtime/cuda/gpu.h"

namespace crosswarp {

Device& find_device(DLDevice place) {
  if (place.device_type == kDLCUDA) return cuda::Gpu::at(place.device_id);
  if (place.device_type == kDLCPU) fail(Code::kDevice, "the tensors are on the CPU, but must be on a CUDA device");
  return cuda::Gpu::current();
}

}  // namespace crosswarp
