#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>

#include <array>

#include "abi/base/error.h"
#include "abi/base/target.h"
#include "runtime/cuda/panics.h"

namespace crosswarp::cuda {
namespace {

constexpr int kOldestDriver = kOldestCuda * 100;

bool forked = false;

// These leave the context unusable, and every later call returns them too.
bool is_sticky(CUresult result) {
  return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT || result == CUDA_ERROR_ASSERT ||
         (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

// The library is never closed. If this throws, the next use of the driver tries again.
Driver open_driver() {
  void* library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail(Code::kDevice, "there is no CUDA driver ({}). Install NVIDIA's driver for CUDA 12.0 or later.", ::dlerror());
  }
  const auto get_version = reinterpret_cast<PFN_cuDriverGetVersion_v2020>(::dlsym(library, "cuDriverGetVersion"));
  const auto get_address = reinterpret_cast<PFN_cuGetProcAddress_v12000>(::dlsym(library, "cuGetProcAddress_v2"));
  int version = 0;
  if (get_version == nullptr || get_version(&version) != CUDA_SUCCESS) {
    fail(Code::kDevice, "libcuda.so.1 is no working driver; it may be the toolkit's stub. Install NVIDIA's driver.");
  }
  Driver table;
  table.version = (version / 1000 * 10) + std::min(version % 1000 / 10, 9);
  if (version < kOldestDriver || get_address == nullptr) {
    fail(Code::kDevice, "the driver is for CUDA {}, but 12.0 or later is needed. Upgrade NVIDIA's driver.",
         dotted(table.version));
  }

  const auto find = [&](const char* name, int since) {
    void* address = nullptr;
    // A symbol that is missing gives success and null.
    if (since <= version) get_address(name, &address, since, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    if (address == nullptr && since <= kOldestDriver) fail(Code::kDevice, "the CUDA driver has no {}", name);
    return address;
  };
#define CROSSWARP_FIND(name, since) table.name = reinterpret_cast<decltype(table.name)>(find("cu" #name, since));
  CROSSWARP_DRIVER_FUNCTIONS(CROSSWARP_FIND)
#undef CROSSWARP_FIND

  const CUresult started = table.Init(0);
  // This result means that another library had initialised CUDA in the parent of a fork.
  if (started == CUDA_ERROR_NOT_INITIALIZED) table.fail(started, "start, as it does after a fork once CUDA is in use");
  table.check(started, "start");
  table.check(table.DeviceGetCount(&table.device_count), "count its devices");
  ::pthread_atfork(nullptr, nullptr, [] { forked = true, usable_driver = nullptr; });
  return table;
}

}  // namespace

void Driver::fail(CUresult result, std::string_view doing) const {
  if (is_sticky(result)) {
    if (const std::string panics = recorded_panics(); !panics.empty()) {
      crosswarp::fail(
          Code::kKernel,
          "in a kernel launched earlier, {}\nThe GPU's context is lost, and the process must restart to use it again.",
          panics);
    }
    crosswarp::fail(
        Code::kKernel,
        "the GPU's context is lost, because some kernel in this process faulted: {}. That may have been any "
        "earlier launch, by any library. The process must restart to use this GPU again.",
        describe(result));
  }
  crosswarp::fail(result == CUDA_ERROR_OUT_OF_MEMORY ? Code::kMemory : Code::kDevice,
                  "the CUDA driver failed to {}: {}", doing, describe(result));
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (GetErrorName(result, &name) != CUDA_SUCCESS || GetErrorString(result, &text) != CUDA_SUCCESS) {
    return formatted("error {}", static_cast<int>(result));
  }
  return formatted("{} ({})", text, name);
}

int Driver::attribute(CUdevice device, CUdevice_attribute attribute) const {
  int value = 0;
  check(DeviceGetAttribute(&value, attribute, device), "describe a device");
  return value;
}

int Driver::capability(CUdevice device) const {
  return (10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

std::string Driver::name(CUdevice device) const {
  std::array<char, 256> text{};
  check(DeviceGetName(text.data(), text.size() - 1, device), "name a device");
  return text.data();
}

const Driver& find_driver() {
  if (forked) {
    fail(Code::kDevice,
         "CUDA cannot be used in a child that was forked after its parent used it. Fork first, or spawn.");
  }
  static const Driver table = open_driver();
  usable_driver = &table;
  return table;
}

}  // namespace crosswarp::cuda
