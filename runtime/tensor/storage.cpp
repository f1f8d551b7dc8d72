#include "runtime/tensor/storage.h"

#include <cstdlib>
#include <cstring>

#include "abi/base/fork_gate.h"
#include "runtime/cuda/enqueue.h"
#include "runtime/cuda/gpu.h"
#include "runtime/launch/host_turn.h"

namespace crosswarp {
namespace {

// At exit, the driver and a deleter's own library may be gone.
std::atomic<bool> exiting = false;

cuda::Gpu* gpu_of(DLDevice device) {
  cuda::Gpu* gpu = device.device_type == kDLCUDA ? &cuda::Gpu::at(device.device_id) : nullptr;
  [[maybe_unused]] static const int registered = std::atexit([] { exiting = true; });
  return gpu;
}

// Source and destination may be the same memory in a different order, so several runs go through a buffer.
void copy_on_host(std::span<const Run> runs) {
  if (!runs.empty() && runs[0].from == nullptr) {
    for (const Run& run : runs) std::memset(run.to, 0, run.bytes);
    return;
  }
  if (runs.size() == 1) {
    std::memmove(runs[0].to, runs[0].from, runs[0].bytes);
    return;
  }
  std::string gathered;
  for (const Run& run : runs) gathered.append(static_cast<const char*>(run.from), run.bytes);
  size_t done = 0;
  for (const Run& run : runs) done += gathered.copy(static_cast<char*>(run.to), run.bytes, done);
}

}  // namespace

Storage::Storage(Private /*unused*/, DLDevice device) : gpu_(gpu_of(device)) {
  if (gpu_ != nullptr) gpu_->tracker().release_ended_graphs();
}

std::shared_ptr<Storage> Storage::allocate(DLDevice device, size_t bytes) {
  auto storage = std::make_shared<Storage>(Private{}, device);
  void*& own = storage->own_;
  // Over-allocate, so that the start can be rounded up to the greatest alignment that a contract may ask for.
  const size_t padded = bytes + kMaxAlignment;
  if (storage->gpu_ != nullptr) {
    const cuda::ContextScope scope(storage->gpu_->context());
    const cuda::RelaxedCapture relaxed(scope.cu);
    CUdeviceptr address = 0;
    scope.cu.check(scope.cu.MemAlloc(&address, padded), formatted("allocate {} bytes", bytes));
    own = reinterpret_cast<void*>(address);
  } else {
    storage->on_host_ = cpu::is_only_reserved(bytes) ? cpu::reserve(padded) : cpu::OwnBytes(std::malloc(padded), {});
    own = storage->on_host_.get();
    if (own == nullptr) fail(Code::kMemory, "there is no memory for a tensor of {} bytes", bytes);
  }
  storage->aligned_ = static_cast<char*>(own) + (-reinterpret_cast<uintptr_t>(own) % kMaxAlignment);
  const auto begin = reinterpret_cast<uint64_t>(storage->aligned_);
  storage->track(storage, {begin, begin + bytes});
  return storage;
}

std::shared_ptr<Storage> Storage::import(DLDevice device, DLManagedTensorVersioned* managed, Bounds bounds) {
  auto storage = std::make_shared<Storage>(Private{}, device);
  storage->track(storage, bounds);
  storage->imported_ = managed;
  return storage;
}

void Storage::track(const std::shared_ptr<Storage>& self, Bounds bounds) {
  history_.bounds = bounds;
  history_.on_host = gpu_ == nullptr;
  history_.storage = self;
  if (gpu_ != nullptr) gpu_->tracker().add(history_);
}

Storage::~Storage() {
  if (exiting || (gpu_ != nullptr && !wait_and_free())) return;
  if (imported_ != nullptr && imported_->deleter != nullptr) imported_->deleter(imported_);
  if (gpu_ != nullptr) gpu_->tracker().release_ended_graphs();
}

// Waits for pending work, and frees our allocation. Returns false in a forked child or after a context reset, where the
// memory must be left alone.
bool Storage::wait_and_free() noexcept try {
  const cuda::ContextScope scope(gpu_->context());
  const Part whole;
  // If this fails the context is lost, and nothing is running either.
  gpu_->tracker().wait(scope.cu, use(whole, true));
  gpu_->tracker().remove(history_);
  const cuda::RelaxedCapture relaxed(scope.cu);
  if (exported_) scope.cu.CtxSynchronize();
  if (own_ != nullptr) scope.cu.MemFree(reinterpret_cast<CUdeviceptr>(own_));
  return true;
} catch (const std::exception&) {
  // In a forked child the tracker's lock may be held for ever, so leave the tracker alone there.
  if (cuda::usable_driver != nullptr) gpu_->tracker().remove(history_);
  return false;
}

cuda::Pending Storage::pending(const Part& part) {
  if (gpu_ == nullptr) return {};
  const cuda::ContextScope scope(gpu_->context());
  return gpu_->tracker().pending(scope.cu, use(part, true));
}

void Storage::note_producer(const Part& part, void* stream) {
  if (gpu_ == nullptr) return;
  const cuda::StreamScope scope(gpu_->contexts(), stream);
  const Use write = use(part, true);
  cuda::Tracker::Transaction(gpu_->tracker(), scope, {&write, 1}).commit();
}

void Storage::hand_out(const Use& use, void* stream) {
  exported_ = true;
  if (gpu_ == nullptr) return in_host_turn({&use, 1}, [] {});
  const cuda::StreamScope scope(gpu_->contexts(), stream);
  const cuda::Tracker::Transaction waits(gpu_->tracker(), scope, {&use, 1});
}

void Storage::copy(const Use& use, std::span<const Run> runs, std::optional<void*> stream) {
  if (gpu_ == nullptr) return in_host_turn({&use, 1}, [&] { copy_on_host(runs); });
  std::optional<cuda::ContextScope> primary;
  if (!stream) primary.emplace(gpu_->context());
  const cuda::StreamScope scope(gpu_->contexts(), stream ? *stream : gpu_->copy_stream());
  const cuda::Driver& cu = scope.cu;
  // A copy of pageable memory blocks while the tracker is locked. So wait for earlier work first, without the lock.
  if (!stream) cu.check(gpu_->tracker().wait(cu, use), "wait for a tensor");
  const cuda::RelaxedCapture relaxed(cu);
  cuda::enqueue_in_order(scope, gpu_->tracker(), {.blocking = !stream, .uses = {&use, 1}}, [&] {
    for (const Run& run : runs) {
      const auto to = reinterpret_cast<CUdeviceptr>(run.to);
      const auto from = reinterpret_cast<CUdeviceptr>(run.from);
      cu.check(from == 0 ? cu.MemsetD8Async(to, 0, run.bytes, scope.stream)
                         : cu.MemcpyAsync(to, from, run.bytes, scope.stream),
               "copy a tensor");
    }
  });
}

void Storage::freeze(const Part& part) {
  const NoFork no_fork;
  const std::scoped_lock lock(frozen_mutex_);
  if (std::ranges::none_of(frozen_, [&](const Part& frozen) { return covers(frozen, part); })) frozen_.push_back(part);
  any_frozen_ = true;
}

bool Storage::overlaps_frozen(const Part& part) const {
  const NoFork no_fork;
  const std::scoped_lock lock(frozen_mutex_);
  return std::ranges::any_of(frozen_, [&](const Part& frozen) { return overlaps(frozen, part); });
}

}  // namespace crosswarp
