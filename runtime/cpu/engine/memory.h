// The memory that a block runs in. Pages are committed when they are first touched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/cpu/engine/machine.h"

namespace crosswarp::cpu {

inline constexpr size_t kPageSize = 4096;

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

class Stacks {
 public:
  ~Stacks();

  // Keeps the stacks that it has, if they will do.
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

class SharedWindow {
 public:
  SharedWindow();

  // Past `bytes`, rounded up to a page, it faults.
  void open(size_t bytes);
  std::byte* data() const { return mapping_.data(); }

 private:
  Mapping mapping_;
  size_t open_ = 0;
};

}  // namespace crosswarp::cpu
