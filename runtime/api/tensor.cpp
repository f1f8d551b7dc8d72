// The C functions for owned tensors.
#include "runtime/api/boundary.h"

using namespace crosswarp;

namespace {

std::span<const int64_t> checked_shape(const int64_t* shape, int32_t ndim) {
  if (ndim < 0) fail(Code::kContract, "the tensor has rank {}, but 0 to {} are supported", ndim, kMaxRank);
  return checked(shape, ndim, "shape");
}

}  // namespace

cw_error* cw_tensor_allocate(const int64_t* shape, int32_t ndim, DLDataType dtype, DLDevice device,
                             cw_tensor** tensor) {
  return guarded([&] {
    cw_tensor*& made = result(tensor);
    made = new cw_tensor{Tensor::allocate(device, dtype, checked_shape(shape, ndim))};
  });
}

cw_error* cw_tensor_from_dlpack(DLManagedTensorVersioned* managed, void* stream, cw_tensor** tensor) {
  return guarded([&] {
    if (tensor != nullptr) *tensor = nullptr;
    const Tensor imported = Tensor::import(&required(managed, "managed"), stream);
    cw_tensor*& made = result(tensor);
    made = new cw_tensor{imported};
  });
}

cw_error* cw_tensor_to_dlpack(const cw_tensor* tensor, void* stream, DLManagedTensorVersioned** managed) {
  return guarded([&] {
    DLManagedTensorVersioned*& exported = result(managed);
    exported = required(tensor, "tensor").tensor.hand_out(stream);
  });
}

cw_error* cw_tensor_copy_from_host(const cw_tensor* tensor, const void* host, size_t bytes) {
  return guarded([&] { required(tensor, "tensor").tensor.copy_from_host(host, bytes); });
}

cw_error* cw_tensor_copy_to_host(const cw_tensor* tensor, void* host, size_t bytes) {
  return guarded([&] { required(tensor, "tensor").tensor.copy_to_host(host, bytes); });
}

cw_error* cw_tensor_upload(const cw_tensor* tensor, const void* host, size_t bytes, void* stream) {
  return guarded([&] { required(tensor, "tensor").tensor.copy_from_host(host, bytes, stream); });
}

cw_error* cw_tensor_download(const cw_tensor* tensor, void* host, size_t bytes, void* stream) {
  return guarded([&] { required(tensor, "tensor").tensor.copy_to_host(host, bytes, stream); });
}

cw_error* cw_tensor_clear(const cw_tensor* tensor) {
  return guarded([&] { required(tensor, "tensor").tensor.clear(); });
}

cw_error* cw_tensor_order(const cw_tensor* tensor, void* stream) {
  return guarded([&] { required(tensor, "tensor").tensor.order(stream); });
}

cw_error* cw_tensor_freeze(const cw_tensor* tensor) {
  return guarded([&] { required(tensor, "tensor").tensor.freeze(); });
}

cw_error* cw_tensor_split(const cw_tensor* tensor, const int64_t* sizes, size_t count, int32_t axis,
                          cw_tensor** pieces) {
  return guarded([&] {
    const std::span results = checked(pieces, count, "pieces");
    std::ranges::fill(results, nullptr);
    std::vector<std::unique_ptr<cw_tensor>> made;
    for (const Tensor& piece : required(tensor, "tensor").tensor.split(axis, checked(sizes, count, "sizes"))) {
      made.push_back(std::make_unique<cw_tensor>(piece));
    }
    std::ranges::transform(made, results.begin(), &std::unique_ptr<cw_tensor>::release);
  });
}

cw_error* cw_tensor_reshape(const cw_tensor* tensor, const int64_t* shape, int32_t ndim, cw_tensor** reshaped) {
  return guarded([&] {
    cw_tensor*& made = result(reshaped);
    made = new cw_tensor{required(tensor, "tensor").tensor.reshaped(checked_shape(shape, ndim))};
  });
}

cw_error* cw_tensor_transpose(const cw_tensor* tensor, int32_t first, int32_t second, cw_tensor** transposed) {
  return guarded([&] {
    cw_tensor*& made = result(transposed);
    made = new cw_tensor{required(tensor, "tensor").tensor.transposed(first, second)};
  });
}

int cw_tensor_is_shared(const cw_tensor* tensor) { return tensor != nullptr && tensor->tensor.is_shared() ? 1 : 0; }

const DLTensor* cw_tensor_view(const cw_tensor* tensor) { return tensor != nullptr ? &tensor->tensor.view() : nullptr; }

cw_error* cw_tensor_ownership(const cw_tensor* tensor, cw_ownership* ownership) {
  return guarded([&] {
    const Tensor& owned = required(tensor, "tensor").tensor;
    check_struct_size(required(ownership, "ownership"), "cw_ownership");
    const cuda::Pending pending = owned.pending();
    ownership->origin = owned.is_imported() ? CW_ORIGIN_IMPORTED : CW_ORIGIN_ALLOCATED;
    ownership->writable = owned.is_writable() ? 1 : 0;
    ownership->pending_reads = pending.reads;
    ownership->pending_writes = pending.writes;
  });
}

void cw_tensor_release(cw_tensor* tensor) { delete tensor; }
