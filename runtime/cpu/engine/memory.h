// The memory that a block runs in: its fibers' stacks and its shared memory. Each worker has its own and reuses it
// across launches, so nothing here is locked. Pages are committed when they are first touched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace crosswarp::cpu {

inline constexpr size_t kPageSize = 4096;

// Owns an anonymous mmap. Throws kMemory if it cannot be made.
class Mapping {
 public:
  Mapping(size_t bytes, int protection);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::byte* data_;
  size_t size_;
};

// A stack for each thread of a block, in one mapping, with a guard page below each while the process can afford them.
class Stacks {
 public:
  ~Stacks();

  // Makes room for `count` stacks that each hold `frame_bytes` and some recursion. It may move them all, so no fiber
  // may be live.
  void reserve(uint32_t count, uint64_t frame_bytes);
  std::byte* bottom(uint32_t index) const;
  std::byte* top(uint32_t index) const;

 private:
  void release();

  std::optional<Mapping> mapping_;
  uint32_t count_ = 0;
  uint32_t guarded_ = 0;
  size_t stride_ = 0;
};

// The address space that shared addresses index: kSharedWindow bytes for each block of a cluster. Most of it is
// inaccessible, so a wild access faults.
class SharedWindows {
 public:
  // Makes the first `bytes` of `count` windows, rounded up to a page, accessible, and revokes what an earlier call
  // opened beyond them. It may move them all.
  void open(uint32_t count, size_t bytes);
  std::byte* of(uint32_t rank) const;

 private:
  std::optional<Mapping> mapping_;
  uint32_t count_ = 0;
  size_t open_ = 0;
};

}  // namespace crosswarp::cpu
