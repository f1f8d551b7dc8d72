#include "runtime/cuda/survey.h"

#include "runtime/cuda/driver.h"

namespace crosswarp {

CudaSurvey survey_cuda() {
  const cuda::Driver& cu = cuda::driver();
  CudaSurvey survey{cu.version, {}};
  for (int ordinal = 0; ordinal < cu.device_count; ++ordinal) {
    CUdevice device = 0;
    size_t bytes = 0;
    cu.check(cu.DeviceGet(&device, ordinal), "find a device");
    cu.check(cu.DeviceTotalMem(&bytes, device), "describe a device");
    survey.gpus.push_back({cu.name(device), cu.capability(device), bytes});
  }
  return survey;
}

}  // namespace crosswarp
