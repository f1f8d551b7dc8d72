// The memory behind owned tensors: allocated by us or imported through DLPack, on the host or a GPU. The pieces of a
// split and all exports share one Storage, by shared_ptr. Thread-safe.
//
// The memory is released only once all tracked work on it has finished. At exit, in a forked child and after a context
// reset, GPU memory is leaked instead, since it is no longer safe to call the driver for it.
#pragma once

#include <dlpack/dlpack.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/cpu/memory.h"
#include "runtime/cuda/tracker.h"
#include "runtime/launch/device.h"

namespace crosswarp {

namespace cuda {
class Gpu;
}

// One contiguous run of a copy. Either address may be on the device.
struct Run {
  void* to;
  const void* from;  // Null for zeros.
  size_t bytes;
};

class Storage {
  struct Private {};

 public:
  // Uninitialised, and aligned for any contract. For the checker's huge calls, it is only reserved.
  static std::shared_ptr<Storage> allocate(DLDevice device, size_t bytes);
  // Takes ownership of `managed`, whose elements lie within `bounds`. If it throws, the caller still owns it.
  static std::shared_ptr<Storage> import(DLDevice device, DLManagedTensorVersioned* managed, Bounds bounds);

  Storage(Private, DLDevice device);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  // Waits until the device is done with the memory.
  ~Storage();

  bool is_imported() const { return imported_ != nullptr; }
  void* allocation() const { return aligned_; }

  // An access to `part`, which must outlive the result.
  Use use(const Part& part, bool writes) { return {&history_, &part, writes}; }
  cuda::Pending pending(const Part& part);

  // Records all that `stream` holds now as a write of `part`, after the work that is pending on it.
  void note_producer(const Part& part, void* stream);
  // Prepares for an export: `stream` waits for all that conflicts with `use`. The consumer's work is not tracked, so
  // the destructor will then synchronise the whole context.
  void hand_out(const Use& use, void* stream);
  // Copies to or from the host after all conflicting work. Without a stream, it blocks until the copy is done.
  void copy(const Use& use, std::span<const Run> runs, std::optional<void*> stream);

  // Makes `part` read-only for good, along with every tensor that overlaps it.
  void freeze(const Part& part);
  bool is_frozen(const Part& part) const { return any_frozen_ && overlaps_frozen(part); }

 private:
  // Adds the storage to its GPU's tracker.
  void track(const std::shared_ptr<Storage>& self, Bounds bounds);
  bool wait_and_free() noexcept;
  bool overlaps_frozen(const Part& part) const;

  cuda::Gpu* gpu_;  // Null on the CPU, where every launch blocks.
  DLManagedTensorVersioned* imported_ = nullptr;
  void* own_ = nullptr;    // Our allocation as the allocator returned it; null if imported.
  cpu::OwnBytes on_host_;  // Owns it, on the CPU.
  void* aligned_ = nullptr;
  History history_;
  std::atomic<bool> exported_ = false;

  std::atomic<bool> any_frozen_ = false;  // Lets a launch skip the mutex while nothing is frozen.
  mutable std::mutex frozen_mutex_;
  std::vector<Part> frozen_;
};

}  // namespace crosswarp
