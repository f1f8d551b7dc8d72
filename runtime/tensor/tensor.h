// The owned tensor behind cw_tensor: a shape and strides over a Storage, which it keeps alive. Its view never changes
// and its storage is thread-safe, so threads may share it. docs/ownership.md describes its behaviour.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "abi/base/limits.h"
#include "runtime/tensor/storage.h"

namespace crosswarp {

class Tensor {
 public:
  // Row-major and uninitialised.
  static Tensor allocate(DLDevice device, DLDataType dtype, std::span<const int64_t> shape);
  // Takes ownership of `managed`, whose deleter runs even if this throws. Later work waits for all
  // that `stream` holds now.
  static Tensor import(DLManagedTensorVersioned* managed, void* stream);

  Tensor(const Tensor& other) : Tensor(other.storage_, other.view_, other.part_, other.has_own_axes_) {}
  Tensor& operator=(const Tensor&) = delete;

  // Its strides are never null and its byte offset is 0. The shape and strides point into this object.
  const DLTensor& view() const { return view_; }
  bool is_imported() const { return storage_->is_imported(); }
  bool is_shared() const { return storage_.use_count() > 1; }
  bool is_writable() const { return !storage_->is_frozen(part_); }
  // How many launches and copies on its part of the storage have not finished. Always none on the CPU.
  cuda::Pending pending() const { return storage_->pending(part_); }
  Use use(bool writes) const { return storage_->use(part_, writes); }

  void freeze() const { storage_->freeze(part_); }
  // Cuts `axis` into pieces of these sizes, which must add up to its length. The pieces share this storage.
  std::vector<Tensor> split(int32_t axis, std::span<const int64_t> sizes) const;
  Tensor reshaped(std::span<const int64_t> shape) const;
  Tensor transposed(int32_t first, int32_t second) const;
  void order(void* stream) const { storage_->note_producer(part_, stream); }
  // Exports it for use on `stream`, which waits for conflicting work. The caller must call the result's deleter.
  DLManagedTensorVersioned* hand_out(void* stream) const;

  // Without a stream they block. The host's bytes are row-major, and `bytes` must be the tensor's exact size.
  void copy_from_host(const void* host, size_t bytes, std::optional<void*> stream = {}) const;
  void copy_to_host(void* host, size_t bytes, std::optional<void*> stream = {}) const;
  void clear() const;

 private:
  Tensor(std::shared_ptr<Storage> storage, const DLTensor& view, Part part, bool has_own_axes = false);

  int64_t item_size() const { return view_.dtype.bits * view_.dtype.lanes / 8; }
  int64_t size() const;
  int32_t checked_axis(int32_t axis) const;
  void check_host(const void* host, size_t bytes) const;
  void check_writable() const;
  // The contiguous runs that copy the tensor to the host.
  std::vector<Run> runs(const void* host) const;

  std::shared_ptr<Storage> storage_;
  Part part_;
  bool has_own_axes_;  // They are not those of `part_`, which its pieces therefore share.
  DLTensor view_;
  std::array<int64_t, kMaxRank> shape_{};
  std::array<int64_t, kMaxRank> strides_{};
};

}  // namespace crosswarp

struct cw_tensor {
  crosswarp::Tensor tensor;
};
