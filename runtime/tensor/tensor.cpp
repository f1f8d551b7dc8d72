#include "runtime/tensor/tensor.h"

#include <numeric>

#include "abi/contract/binding/arguments.h"

namespace crosswarp {
namespace {

struct Described {
  DLDevice device;
  View view;
  Bounds bounds;
  bool overlaps_itself;
};

// Validates a descriptor by reading it as the argument of a dummy kernel, so that it passes the same checks
// as in a launch.
Described describe_tensor(const DLTensor& tensor) {
  static const Kernel kAnyTensor{.parameters = {{.name = "the tensor", .mode = Mode::In}}};
  const cw_arg arg = cw_arg_view(&tensor);
  const Arguments read(kAnyTensor, {&arg, 1}, {});
  const bool is_plain = read.operands[0].value == 0 || read.views[0].contiguous;
  const View& view = read.views[0];
  const Bounds bounds{view.address + (view.low * view.item_size), view.address + ((view.high + 1) * view.item_size)};
  return {read.device, view, bounds, !is_plain && self_overlap(read.footprint(0)) != Overlap::kNo};
}

// What an export owns: the struct that the consumer sees, and a reference that keeps the memory alive.
struct Exported {
  DLManagedTensorVersioned managed;
  Tensor tensor;
};

}  // namespace

Tensor::Tensor(std::shared_ptr<Storage> storage, const DLTensor& view, Part part, bool has_own_axes)
    : storage_(std::move(storage)), part_(std::move(part)), has_own_axes_(has_own_axes), view_(view) {
  int64_t row_major = 1;
  for (int32_t axis = view.ndim - 1; axis >= 0; --axis) {
    shape_[axis] = view.shape[axis];
    strides_[axis] = view.strides != nullptr ? view.strides[axis] : row_major;
    row_major *= std::max<int64_t>(shape_[axis], 1);
  }
  view_.shape = shape_.data();
  view_.strides = strides_.data();
  // PyTorch and others ignore the offset.
  view_.data = reinterpret_cast<void*>(reinterpret_cast<uint64_t>(view.data) + std::exchange(view_.byte_offset, 0));
}

Tensor Tensor::allocate(DLDevice device, DLDataType dtype, std::span<const int64_t> shape) {
  // The shape is validated before anything is allocated, with a placeholder address that is non-null and aligned.
  DLTensor view{reinterpret_cast<void*>(kMaxAlignment), device, static_cast<int32_t>(shape.size()), dtype,
                const_cast<int64_t*>(shape.data())};
  const Described wanted = describe_tensor(view);
  auto storage = Storage::allocate(wanted.device, (wanted.view.high + 1) * wanted.view.item_size);
  view.data = storage->allocation();
  view.device = wanted.device;
  return {std::move(storage), view, nullptr};
}

Tensor Tensor::import(DLManagedTensorVersioned* managed, void* stream) {
  const auto dispose = [](DLManagedTensorVersioned* refused) {
    if (refused->deleter != nullptr) refused->deleter(refused);
  };
  std::unique_ptr<DLManagedTensorVersioned, decltype(dispose)> guard(managed);
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    fail(Code::kContract, "the tensor has DLPack version {}, but must have version {}", managed->version.major,
         DLPACK_MAJOR_VERSION);
  }
  const Described found = describe_tensor(managed->dl_tensor);
  auto storage = Storage::import(found.device, managed, found.bounds);
  const Tensor tensor(std::move(storage), guard.release()->dl_tensor, nullptr);
  // A write to a copy would be lost, and the pieces of a view that overlaps itself would not be disjoint.
  if ((managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) != 0 || found.overlaps_itself)
    tensor.freeze();
  tensor.order(stream);
  return tensor;
}

int64_t Tensor::size() const {
  return std::reduce(shape_.begin(), shape_.begin() + view_.ndim, int64_t{1}, std::multiplies());
}

int32_t Tensor::checked_axis(int32_t axis) const {
  if (axis < -view_.ndim || axis >= view_.ndim)
    fail(Code::kContract, "axis is {}, but the tensor has rank {}", axis, view_.ndim);
  return axis < 0 ? axis + view_.ndim : axis;
}

Tensor Tensor::reshaped(std::span<const int64_t> shape) const {
  const std::span own = std::span(shape_).first(view_.ndim);
  if (size() != 0 && !describe_tensor(view_).view.contiguous) {
    fail(Code::kContract, "the tensor has shape [{}] and strides [{}], but only a row-major one can be reshaped",
         joined(own), joined(std::span(strides_).first(view_.ndim)));
  }
  DLTensor view{reinterpret_cast<void*>(kMaxAlignment), view_.device, static_cast<int32_t>(shape.size()), view_.dtype,
                const_cast<int64_t*>(shape.data())};
  describe_tensor(view);
  view.data = view_.data;
  const Tensor result(storage_, view, part_, true);
  if (result.size() != size())
    fail(Code::kContract, "the shape [{}] has {} elements, but the tensor's [{}] has {}", joined(shape), result.size(),
         joined(own), size());
  return result;
}

Tensor Tensor::transposed(int32_t first, int32_t second) const {
  Tensor result(storage_, view_, part_, true);
  for (auto* axes : {&result.shape_, &result.strides_})
    std::swap((*axes)[checked_axis(first)], (*axes)[checked_axis(second)]);
  return result;
}

std::vector<Tensor> Tensor::split(int32_t axis, std::span<const int64_t> sizes) const {
  axis = checked_axis(axis);
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }) ||
      std::accumulate(sizes.begin(), sizes.end(), __int128{0}) != shape_[axis]) {
    fail(Code::kContract, "the sizes are [{}], but must be non-negative and add up to {}", joined(sizes), shape_[axis]);
  }
  std::vector<Range> ranges(view_.ndim);
  for (int32_t i = 0; i < view_.ndim; ++i)
    ranges[i] = part_ != nullptr && !has_own_axes_ ? (*part_)[i] : Range{0, shape_[i]};
  std::array<int64_t, kMaxRank> shape = shape_;
  DLTensor piece = view_;
  piece.shape = shape.data();
  std::vector<Tensor> pieces;
  for (const int64_t size : sizes) {
    shape[axis] = size;
    ranges[axis].end = ranges[axis].begin + size;
    const Part part = has_own_axes_ ? part_ : std::make_shared<const std::vector<Range>>(ranges);
    pieces.push_back({storage_, piece, part, has_own_axes_});
    ranges[axis].begin += size;
    piece.byte_offset += static_cast<uint64_t>(size) * strides_[axis] * item_size();
  }
  return pieces;
}

DLManagedTensorVersioned* Tensor::hand_out(void* stream) const {
  const bool writable = is_writable();
  storage_->hand_out(use(writable), stream);
  auto* exported = new Exported{{}, *this};
  exported->managed = {
      .version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
      .manager_ctx = exported,
      .deleter = [](DLManagedTensorVersioned* self) { delete static_cast<Exported*>(self->manager_ctx); },
      .flags = writable ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY,
      .dl_tensor = exported->tensor.view_,
  };
  return &exported->managed;
}

void Tensor::check_host(const void* host, size_t bytes) const {
  const __int128 total = __int128{size()} * item_size();
  if (total != bytes)
    fail(Code::kContract, "the host's memory is {} bytes, but the tensor is {}", bytes, static_cast<uint64_t>(total));
  if (bytes > 0 && host == nullptr) fail(Code::kUsage, "the host's memory is null");
}

void Tensor::check_writable() const {
  if (!is_writable()) fail(Code::kContract, "the tensor is read-only, but a copy into it writes it");
}

std::vector<Run> Tensor::runs(const void* host) const {
  const std::span shape = std::span(shape_).first(view_.ndim);
  const size_t bytes = static_cast<size_t>(size()) * item_size();
  // Merge the trailing axes that are contiguous into one run.
  int32_t outer = view_.ndim;
  int64_t elements = 1;
  while (outer > 0 && (shape[outer - 1] == 1 || strides_[outer - 1] == elements)) elements *= shape[--outer];
  const auto run_bytes = static_cast<size_t>(elements * item_size());

  std::vector<Run> all;
  for (size_t done = 0; done < bytes; done += run_bytes) {
    int64_t offset = 0;
    auto rest = static_cast<int64_t>(all.size());
    for (int32_t axis = outer - 1; axis >= 0; rest /= shape[axis--]) offset += rest % shape[axis] * strides_[axis];
    all.push_back({static_cast<char*>(const_cast<void*>(host)) + done,
                   static_cast<char*>(view_.data) + (offset * item_size()), run_bytes});
  }
  return all;
}

void Tensor::copy_to_host(void* host, size_t bytes, std::optional<void*> stream) const {
  check_host(host, bytes);
  storage_->copy(use(false), runs(host), stream);
}

void Tensor::copy_from_host(const void* host, size_t bytes, std::optional<void*> stream) const {
  check_writable();
  check_host(host, bytes);
  std::vector<Run> reversed = runs(host);
  for (Run& run : reversed) run = {const_cast<void*>(run.from), run.to, run.bytes};
  storage_->copy(use(true), reversed, stream);
}

void Tensor::clear() const {
  check_writable();
  std::vector<Run> zeros = runs(view_.data);
  for (Run& run : zeros) run = {const_cast<void*>(run.from), nullptr, run.bytes};
  storage_->copy(use(true), zeros, {});
}

}  // namespace crosswarp
