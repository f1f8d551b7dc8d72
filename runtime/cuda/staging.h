// The work that must precede some kernels on their stream: allocating scratch, encoding tensor maps, clearing `zeroed`
// outputs and filling globals. All of it is stream-ordered, so it does not wait for the GPU and can be captured.
#pragma once

#include <array>
#include <vector>

#include "abi/contract/binding/launch.h"
#include "runtime/cuda/gpu.h"

namespace crosswarp::cuda {

// Where a variant's global is on the device, and whether a scalar fills it.
struct GlobalPlace {
  CUdeviceptr address;
  bool from_scalar;
};

// Looks up each of the variant's globals in the module. Throws if one is missing or disagrees with the manifest.
std::vector<GlobalPlace> find_globals(const Driver& cu, const Module& module, const Kernel& kernel,
                                      const Variant& variant);

inline void clear(const StreamScope& scope, Region region) {
  scope.cu.check(scope.cu.MemsetD8Async(region.address, 0, region.bytes, scope.stream), "set memory");
}

// Memory from the GPU's pool, for the work that is enqueued on the stream while this lives.
class PoolMemory {
 public:
  PoolMemory() = default;
  PoolMemory(const PoolMemory&) = delete;
  PoolMemory& operator=(const PoolMemory&) = delete;
  ~PoolMemory() {
    if (address_ != 0) scope_->cu.MemFreeAsync(address_, scope_->stream);
  }

  // Only once. It refers to the scope.
  CUdeviceptr allocate(Gpu& gpu, const StreamScope& scope, uint64_t bytes) {
    scope_ = &scope;
    scope.cu.check(scope.cu.MemAllocFromPoolAsync(&address_, bytes, gpu.scratch_pool(), scope.stream),
                   "allocate scratch");
    return address_;
  }

 private:
  const StreamScope* scope_ = nullptr;
  CUdeviceptr address_ = 0;
};

// Carries out one launch's Setup, on one thread. Enqueue the kernel before destroying this: the destructor enqueues the
// freeing of the scratch that it allocated.
class Staging {
 public:
  Staging(Gpu& gpu, const StreamScope& scope, const Variant& variant)
      : gpu_(gpu), scope_(scope), cu_(scope.cu), variant_(variant), stream_(scope.stream) {}

  // Allocates scratch, encodes tensor maps, and stores both in the launch's parameters. Call it first, so that a
  // failure leaves the caller's tensors unchanged.
  void complete(Launch& launch);
  void encode_tensor_maps(Launch& launch) const;
  void clear_outputs(const Setup& setup) const;
  // The stream must hold the module's GlobalsLock.
  void fill_globals(const Setup& setup, std::span<const GlobalPlace> places) const;

 private:
  void find_scratch(size_t index, Region& scratch);
  void encode(const TensorMap& map, const TensorMapLayout& layout, std::byte* place) const;
  void set(CUdeviceptr address, uint8_t byte, size_t count) const;

  Gpu& gpu_;
  const StreamScope& scope_;
  const Driver& cu_;
  const Variant& variant_;
  CUstream stream_;
  std::array<PoolMemory, kMaxSetups> own_scratch_;
};

}  // namespace crosswarp::cuda
