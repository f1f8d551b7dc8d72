#include "runtime/launch_memo.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "abi/dtype.h"

namespace crosswarp {
namespace {

constexpr uint64_t kAllBits = ~uint64_t{0};
constexpr uint32_t kPatience = 64;

uint64_t address_of(const cw_arg& view) {
  return reinterpret_cast<uint64_t>(view.value.view->data) + view.value.view->byte_offset;
}

uint64_t deciding_bits(const Kernel& kernel, size_t index) {
  const DType first = kernel.variants[0].arguments[index].dtype;
  const auto reads_it = [&](const Field& field) { return field.source == Source::Scalar && field.index == index; };
  uint64_t bits = 0;
  for (const Variant& variant : kernel.variants) {
    const Argument& argument = variant.arguments[index];
    if (is_tensor(kernel.parameters[index])) {
      bits |= alignment_of(argument) - 1;
    } else if (argument.dtype != first || std::ranges::none_of(variant.fields, reads_it)) {
      bits = kAllBits;  // A float's range is checked as it is patched in, and for one dtype.
    }
  }
  return bits;
}

}  // namespace

LaunchMemo::LaunchMemo(const Kernel& kernel) : kernel_(kernel) {
  const size_t count = kernel.parameters.size();
  for (size_t index = 0; index < count; ++index) deciding_bits_.push_back(deciding_bits(kernel, index));
  for (Entry& entry : entries_) {
    entry.key.reserve(2 + (count * (5 + (2 * kMaxRank))));
    entry.reaches.resize(count);
    entry.rivals.reserve(count * count / 2);
    for (const Variant& variant : kernel.variants) {
      entry.patches.reserve(variant.fields.size());
      entry.parameters.reserve(entry_bytes(variant));
    }
  }
}

// Gives `word` all that a verdict depends on, until it says no. Each word comes before those that it makes
// safe to read, so comparing with a key that passed the checks never follows a bad pointer or a bad rank.
template <class Word>
bool LaunchMemo::walk_key(std::span<const cw_arg> args, DLDevice chosen, Word word) const {
  if (!word(args.size()) || !word(std::bit_cast<uint64_t>(chosen))) return false;
  const uint64_t* deciding = deciding_bits_.data();
  for (const cw_arg& arg : args) {
    const uint64_t bits = *deciding++;
    if (!word(arg.kind | (uint64_t{arg.flags} << 32))) return false;
    if (arg.kind != CW_ARG_VIEW) {
      if (arg.kind >= CW_ARG_BOOL && !word(arg.value.u & (arg.kind == CW_ARG_FLOAT ? bits : kAllBits))) return false;
      continue;
    }
    if (arg.value.view == nullptr) return false;
    const DLTensor& tensor = *arg.value.view;
    const uint64_t nulls =
        (tensor.shape == nullptr ? 1 : 0) | (tensor.strides == nullptr ? 2 : 0) | (tensor.data == nullptr ? 4 : 0);
    if (!word(static_cast<uint32_t>(tensor.ndim) | (uint64_t{std::bit_cast<uint32_t>(tensor.dtype)} << 32)) ||
        !word(std::bit_cast<uint64_t>(tensor.device)) || !word(((address_of(arg) & bits) << 3) | nulls)) {
      return false;
    }
    for (int32_t axis = 0; axis < tensor.ndim; ++axis) {
      if (!word(tensor.shape[axis]) || (tensor.strides != nullptr && !word(tensor.strides[axis]))) return false;
    }
  }
  return true;
}

bool LaunchMemo::replay(const Entry& entry, std::span<const cw_arg> args, DLDevice chosen, Launch& launch) const {
  const uint64_t* key = entry.key.data();
  if (entry.function == nullptr || !walk_key(args, chosen, [&](uint64_t word) { return word == *key++; })) return false;

  std::array<uint64_t, kMaxParameters> addresses;
  for (size_t i = 0; i < args.size(); ++i) {
    if (args[i].kind != CW_ARG_VIEW) continue;
    addresses[i] = address_of(args[i]);
    const auto address = static_cast<int64_t>(addresses[i]);
    const bool wraps = addresses[i] < args[i].value.view->byte_offset;
    int64_t end = 0;
    if (wraps || address <= -entry.reaches[i].low || __builtin_add_overflow(address, entry.reaches[i].end, &end))
      return false;
  }
  for (const auto& [a, b, was_apart, distance] : entry.rivals) {
    const bool apart = addresses[a] + entry.reaches[a].end <= addresses[b] + entry.reaches[b].low ||
                       addresses[b] + entry.reaches[b].end <= addresses[a] + entry.reaches[a].low;
    if (was_apart ? !apart : addresses[b] - addresses[a] != distance) return false;
  }

  launch.geometry = entry.geometry;
  launch.size = entry.parameters.size();
  std::ranges::copy(entry.parameters, launch.buffer.begin());
  for (const Patch& patch : entry.patches) {
    const std::optional<uint64_t> bits =
        patch.dtype == DType::U64 ? addresses[patch.index] : encode_float(args[patch.index].value.f, patch.dtype);
    if (!bits) return false;
    launch.store(patch.offset, size_of(patch.dtype), *bits);
  }
  return true;
}

// Calls that keep changing would pay for the memo and gain nothing, so it then looks at only a few of them.
bool LaunchMemo::is_resting() const {
  const uint32_t misses = misses_.load(std::memory_order_relaxed);
  return misses > kPatience && misses % kPatience > 2;
}

const Function* LaunchMemo::recall(std::span<const cw_arg> args, DLDevice chosen, Launch& launch) {
  misses_.store(misses_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (is_resting() || busy_.test_and_set(std::memory_order_acquire)) return nullptr;
  const Function* function = nullptr;
  for (size_t tried = 0; tried < entries_.size() && function == nullptr; ++tried) {
    if (replay(entries_[latest_], args, chosen, launch)) {
      function = entries_[latest_].function;
      misses_.store(0, std::memory_order_relaxed);
    } else {
      latest_ = (latest_ + 1) % entries_.size();
    }
  }
  busy_.clear(std::memory_order_release);
  return function;
}

void LaunchMemo::note_tensors(Entry& entry, std::span<const cw_arg> args, const Arguments& arguments) const {
  const auto has_elements = [&](size_t index) {
    return args[index].kind == CW_ARG_VIEW && arguments.operands[index].value > 0;
  };
  entry.rivals.clear();
  for (size_t b = 0; b < args.size(); ++b) {
    entry.reaches[b] = {};
    if (!has_elements(b)) continue;
    const View& view = arguments.views[b];
    entry.reaches[b] = {view.low * view.item_size, (view.high + 1) * view.item_size};
    for (size_t a = 0; a < b; ++a) {
      if (!has_elements(a) || !conflict(kernel_.parameters[a].mode, kernel_.parameters[b].mode)) continue;
      entry.rivals.emplace_back(a, b, are_apart(arguments.views[a], view), view.address - arguments.views[a].address);
    }
  }
}

void LaunchMemo::remember(std::span<const cw_arg> args, DLDevice chosen, const Arguments& arguments,
                          const Variant& variant, const Function& function, const Launch& launch) {
  if (is_resting() || busy_.test_and_set(std::memory_order_acquire)) return;
  latest_ = std::exchange(oldest_, (oldest_ + 1) % entries_.size());
  Entry& entry = entries_[latest_];
  entry.function = &function;
  entry.geometry = launch.geometry;
  entry.parameters.assign(launch.parameters().begin(), launch.parameters().end());
  entry.key.clear();
  walk_key(args, chosen, [&](uint64_t word) { return entry.key.push_back(word), true; });
  note_tensors(entry, args, arguments);
  entry.patches.clear();
  for (const Field& field : variant.fields) {
    if ((field.source != Source::Address && field.source != Source::Scalar) || field.index >= args.size()) continue;
    const uint32_t kind = args[field.index].kind;
    if (kind == CW_ARG_VIEW || kind == CW_ARG_FLOAT) entry.patches.emplace_back(field.offset, field.index, field.dtype);
  }
  busy_.clear(std::memory_order_release);
}

}  // namespace crosswarp
