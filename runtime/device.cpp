#include "runtime/device.h"

#include "runtime/cpu/cpu.h"
#include "runtime/cuda/gpu.h"

namespace crosswarp {
namespace {

bool has_gpu() {
  try {
    return cuda::driver().device_count > 0;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Device& find_device(DLDevice place) {
  if (place.device_type == kDLCUDA) return cuda::Gpu::at(place.device_id);
  if (place.device_type == kDLCPU) return cpu::device();
  static const bool prefer_gpu = has_gpu();
  return prefer_gpu ? cuda::Gpu::current() : cpu::device();
}

}  // namespace crosswarp
