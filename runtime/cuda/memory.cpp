#include "runtime/cuda/memory.h"

#include <bit>

#include "abi/error.h"

namespace crosswarp::cuda {
namespace {

Context context_of(int ordinal) {
  const Driver& cu = driver();
  if (ordinal < 0 || ordinal >= cu.device_count) {
    fail(Code::kDevice, "there is no cuda:{}; the driver sees {} GPUs", ordinal, cu.device_count);
  }
  CUdevice device = 0;
  cu.check(cu.DeviceGet(&device, ordinal), "find a device");
  return {cu, device};
}

}  // namespace

Memory::Memory(int ordinal, size_t size, size_t alignment) : context_(context_of(ordinal)) {
  const ContextScope scope(context_);
  // The driver promises only 256 bytes of alignment, and refuses a size of 0.
  scope.cu.check(scope.cu.MemAlloc(&allocation_, size + alignment), formatted("allocate {} bytes", size));
  aligned_ = (allocation_ + alignment - 1) / alignment * alignment;
}

Memory::~Memory() {
  try {
    const ContextScope scope(context_);
    scope.cu.MemFree(allocation_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the memory has gone with its context.
  }
}

void* Memory::data() const { return std::bit_cast<void*>(aligned_); }

void Memory::upload(std::span<const char> bytes) const {
  if (bytes.empty()) return;
  const ContextScope scope(context_);
  scope.cu.check(scope.cu.MemcpyHtoD(aligned_, bytes.data(), bytes.size()), "copy to the GPU");
}

void Memory::download(std::span<char> bytes) const {
  if (bytes.empty()) return;
  const ContextScope scope(context_);
  scope.cu.check(scope.cu.MemcpyDtoH(bytes.data(), aligned_, bytes.size()), "copy from the GPU");
}

}  // namespace crosswarp::cuda
