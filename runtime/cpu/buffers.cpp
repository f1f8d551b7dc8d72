#include "runtime/cpu/buffers.h"

#include <algorithm>

#include "abi/contract/hints.h"
#include "runtime/cpu/memory.h"

namespace crosswarp::cpu {
namespace {

using check::Buffer;

Buffer::Use use_of(Mode mode, bool zeroed) {
  if (mode == Mode::In) return Buffer::Use::kReadOnly;
  return mode == Mode::Out && !zeroed ? Buffer::Use::kToFill : Buffer::Use::kReadWrite;
}

Buffer describe_tensor(const Accepted& call, size_t index) {
  const Parameter& parameter = call.kernel.parameters[index];
  const Argument& argument = call.variant.arguments[index];
  const Operand& tensor = call.arguments.operands[index];
  if (!tensor.present) return {parameter.name.c_str(), Buffer::Use::kAbsent, 0, 1, 1};
  const View& view = call.arguments.views[index];
  Buffer buffer{parameter.name.c_str(), use_of(parameter.mode, argument.zeroed), view.address, view.item_size,
                static_cast<size_t>(tensor.rank)};
  for (int32_t axis = 0; axis < tensor.rank; ++axis) {
    buffer.shape[axis] = tensor.shape[axis];
    buffer.strides[axis] = stride_of(tensor, axis).value;
  }
  if (has_hint(call.variant, reordered_hint())) return buffer;
  for (const NodeId size : argument.tile) buffer.tile[buffer.tiled_axes++] = call.outcomes[size].value;
  return buffer;
}

// Whether two arguments must share a buffer. A kernel may compare the pointers of an `inplace` pair, so they need the
// same tag, and an access through one can race with an access through the other.
bool are_one(const Accepted& call, size_t a, size_t b) {
  const auto has_elements = [&](size_t index) {
    return is_tensor(call.kernel.parameters[index]) && call.arguments.operands[index].present &&
           call.arguments.operands[index].value > 0;
  };
  return has_elements(a) && has_elements(b) &&
         (is_written(call.kernel.parameters[a].mode) || is_written(call.kernel.parameters[b].mode)) &&
         is_identical(call.arguments.footprint(a), call.arguments.footprint(b));
}

// Combines two uses of one buffer. It must be filled only if both are outputs that must be.
void merge(Buffer& first, const Buffer& second) {
  const bool is_to_fill = first.use == Buffer::Use::kToFill && second.use == Buffer::Use::kToFill;
  if (first.use == Buffer::Use::kReadOnly) first = second;
  if (!is_to_fill) first.use = Buffer::Use::kReadWrite;
}

}  // namespace

std::vector<bounds::AddressField> address_fields(const Variant& variant) {
  std::vector<bounds::AddressField> fields;
  for (const Field& field : variant.fields) {
    if (field.source == Source::Address)
      fields.emplace_back(field.offset, field.index, variant.arguments[field.index].layout == Layout::Contiguous);
    if (field.source == Source::Scratch)
      fields.emplace_back(field.offset, variant.arguments.size() + field.index, true);
  }
  return fields;
}

Buffers::List::List(const Buffers& buffers, const Launch& launch) {
  for (const size_t number : buffers.numbers_) all[count++] = number != SIZE_MAX ? &buffers.tensors_[number] : nullptr;
  for (size_t i = 0; i < buffers.variant_.scratch.size(); ++i) {
    scratch[i] = check::plain_bytes(launch.setup.scratch[i].address, launch.setup.scratch[i].bytes);
    all[count++] = &scratch[i];
  }
}

Buffers::Buffers(const Accepted& call) : variant_(call.variant), numbers_(call.arguments.count, SIZE_MAX) {
  tensors_.reserve(std::ranges::count_if(call.kernel.parameters, is_tensor));
  for (size_t index = 0; index < numbers_.size(); ++index) {
    if (!is_tensor(call.kernel.parameters[index])) continue;
    size_t twin = 0;
    while (twin < index && !are_one(call, twin, index)) ++twin;
    if (twin < index) {
      merge(tensors_[numbers_[index] = numbers_[twin]], describe_tensor(call, index));
    } else {
      numbers_[index] = tensors_.size();
      tensors_.push_back(describe_tensor(call, index));
    }
  }
}

std::vector<Buffer> Buffers::tag(Launch& launch) const {
  std::vector<Buffer> all = tensors_;
  for (size_t i = 0; i < variant_.scratch.size(); ++i) {
    const auto [address, bytes] = launch.setup.scratch[i];
    all.push_back(check::plain_bytes(address, bytes));
    if (variant_.scratch[i].zeroed) continue;
    all.back().use = Buffer::Use::kFreshScratch;
    fill(launch.setup.scratch[i], check::kPoison);
  }
  for (const Field& field : variant_.fields) {
    size_t number = tensors_.size() + field.index;
    if (field.source == Source::Address) {
      number = numbers_[field.index];
    } else if (field.source == Source::TensorMap) {  // Which begins with its address.
      number = numbers_[variant_.tensor_maps[field.index].parameter];
    } else if (field.source != Source::Scratch) {
      continue;
    }
    uint64_t address = 0;
    std::memcpy(&address, &launch.buffer[field.offset], sizeof address);
    if (address != 0) launch.store(field.offset, sizeof address, address + check::tag_of(number));
  }
  return all;
}

}  // namespace crosswarp::cpu
