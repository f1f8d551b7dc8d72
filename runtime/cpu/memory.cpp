#include "runtime/cpu/memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "abi/base/error.h"
#include "runtime/cpu/library.h"

namespace crosswarp::cpu {

void Release::operator()(void* memory) const { reserved != 0 ? void(::munmap(memory, reserved)) : std::free(memory); }

OwnBytes reserve(uint64_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) fail(crosswarp::Code::kMemory, "there is no room for {} bytes of addresses", bytes);
  return {memory, {bytes}};
}

// The library is open by the time that anything is launched.
bool is_only_reserved(uint64_t bytes) {
  const cw_llvm_cpu_library* opened = library_if_open();
  return bytes > check::kMaxSampledBytes && opened != nullptr && opened->inquiry->samples;
}

OwnBytes allocate_scratch(uint64_t bytes) {
  if (is_only_reserved(bytes)) return reserve(bytes);
  void* memory = nullptr;
  if (bytes > 0 && ::posix_memalign(&memory, kScratchAlignment, bytes) != 0)
    fail(crosswarp::Code::kMemory, "there is no memory for {} bytes of scratch", bytes);
  return {memory, {}};
}

void fill(Region region, int byte) {
  if (region.bytes > 0 && !is_only_reserved(region.bytes))
    std::memset(reinterpret_cast<void*>(region.address), byte, region.bytes);
}

}  // namespace crosswarp::cpu
