#include "runtime/cpu/engine/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "abi/base/align.h"
#include "abi/base/error.h"
#include "runtime/cpu/engine/machine.h"

namespace crosswarp::cpu {
namespace {

constexpr size_t kRecursionBytes = 256 << 10;

// Each guard costs two of the 65,530 mappings that Linux allows a process. Stacks past this many go without, and rely
// on the check that compiled code makes before it recurses.
constexpr uint32_t kMaxGuards = 8192;
std::atomic<uint32_t> guards;

[[noreturn]] void fail_to_map(size_t bytes) {
  fail(crosswarp::Code::kMemory, "the CPU device could not map {} bytes for a block's stacks or shared memory", bytes);
}

}  // namespace

Mapping::Mapping(size_t bytes, int protection) : size_(bytes) {
  void* data = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) fail_to_map(bytes);
  // A huge page would commit several whole stacks.
  madvise(data, bytes, MADV_NOHUGEPAGE);
  data_ = static_cast<std::byte*>(data);
}

Mapping::~Mapping() { munmap(data_, size_); }

Stacks::~Stacks() { release(); }

void Stacks::reserve(uint32_t count, uint64_t frame_bytes) {
  // One page is the guard, and one is for the stagger. An odd number of them spreads the stacks over the TLB's sets.
  const size_t stride =
      (align_up(frame_bytes + kRecursionBytes + kStackReserve, kPageSize) + (2 * kPageSize)) | kPageSize;
  if (count <= count_ && stride <= stride_) return;

  // Neither shrinks, so that kernels that alternate do not map again.
  count = std::max(count, count_);
  stride_ = std::max(stride, stride_);
  release();
  mapping_.emplace(count * stride_, PROT_READ | PROT_WRITE);
  count_ = count;
  while (guarded_ < count && guards < kMaxGuards && mprotect(bottom(guarded_) - kPageSize, kPageSize, PROT_NONE) == 0) {
    ++guarded_;
    ++guards;
  }
}

std::byte* Stacks::bottom(uint32_t index) const { return mapping_->data() + (index * stride_) + kPageSize; }

std::byte* Stacks::top(uint32_t index) const {
  // Staggered, or the tops of a warp's stacks would all fall in one set of the cache.
  return mapping_->data() + ((index + 1) * stride_) - ((index % kWarpSize) * (kPageSize / kWarpSize));
}

void Stacks::release() {
  mapping_.reset();
  guards -= guarded_;
  count_ = guarded_ = 0;
}

void SharedWindows::open(uint32_t count, size_t bytes) {
  const auto protect = [&](size_t offset, size_t size, int protection) {
    for (uint32_t rank = 0; rank < count; ++rank) {
      if (mprotect(of(rank) + offset, size, protection) == 0) continue;
      count_ = 0;
      fail_to_map(size);
    }
  };
  if (count != count_) {
    count_ = open_ = 0;
    // The extra page catches a wide access at the last address.
    mapping_.emplace((size_t{count} * kSharedWindow) + kPageSize, PROT_NONE);
    protect(kReservedShared, kPageSize, PROT_READ | PROT_WRITE);
    count_ = count;
  }
  bytes = align_up(bytes, kPageSize);
  if (bytes > open_) protect(open_, bytes - open_, PROT_READ | PROT_WRITE);
  if (bytes < open_) protect(bytes, open_ - bytes, PROT_NONE);
  open_ = bytes;
}

std::byte* SharedWindows::of(uint32_t rank) const { return mapping_->data() + (size_t{rank} * kSharedWindow); }

}  // namespace crosswarp::cpu
