#include "abi/contract/binding/planner.h"

#include <algorithm>
#include <cstring>

#include "abi/base/dtype.h"
#include "abi/contract/binding/explain.h"

namespace crosswarp {
namespace {

std::string describe_cause(const OffsetLimit& limit) {
  return limit.place.empty() ? "its code, which the build could not follow,"
                             : "the narrow arithmetic at " + limit.place;
}

}  // namespace

[[gnu::hot, gnu::flatten]] bool Planner::plan(const Variant& variant, Verdict verdict, int64_t occupancy) {
  binding_.set_occupancy(occupancy);
  variant_ = &variant;
  verdict_ = verdict;
  if (!binding_.bind(promise_of(variant), verdict)) return false;
  for (size_t index = 0; index < arguments_.count; ++index) {
    if (!check_reach(index)) return false;
  }
  if (!read_geometry() || (launch_.geometry.is_empty() && !check_nothing_to_write())) return false;
  has_setup_ = needs_setup(variant);
  launch_.size = entry_bytes(variant);
  std::memset(launch_.buffer.data(), 0, launch_.size);
  return std::ranges::all_of(variant.fields, [&](const Field& field) { return pack(field); }) && plan_extras();
}

// Whether the code can find all of a tensor's elements, from what `entry` passes it and with its own arithmetic.
bool Planner::check_reach(size_t index) {
  const Argument& wanted = variant_->arguments[index];
  if (!is_tensor(kernel_.parameters[index]) || arguments_.operands[index].value == 0) return true;
  const View& view = arguments_.views[index];
  const int64_t reach = std::max(view.high, -view.low);
  return (view.contiguous || !wanted.batch || check_batch_strides(index)) &&
         std::ranges::all_of(wanted.offset_limits, [&](const OffsetLimit& limit) {
           return reach <= limit.always || check_offset_limit(index, limit, reach);
         });
}

// `...` counts as one axis, so each of its axes whose stride the contract does not read must follow on from the next.
bool Planner::check_batch_strides(size_t index) {
  const Operand& tensor = arguments_.operands[index];
  const auto passes = [&](const Field& field) { return field.source == Source::Address && field.index == index; };
  if (std::ranges::none_of(variant_->fields, passes)) return true;
  const auto last = tensor.rank - static_cast<int32_t>(variant_->arguments[index].dims.size()) - 1;
  Operand row_major = tensor;
  row_major.strides = nullptr;
  int64_t wanted = last >= 0 ? stride_of(row_major, last).value : 0;
  for (int32_t axis = last; axis >= 0; --axis) {
    const auto reads = [&](const Node& node) {
      return node.op() == Op::Stride && node.a() == index &&
             (node.value() == axis || node.value() == axis - tensor.rank);
    };
    const int64_t stride = stride_of(tensor, axis).value;
    if (std::ranges::any_of(variant_->program, reads)) {
      wanted = stride;
    } else if (tensor.shape[axis] > 1 && stride != wanted) {
      return binding_.refuse(index, [&] {
        return formatted(
            "has shape {} and strides {}, but `entry` does not pass the stride of axis {}, so that must be {}",
            describe_shape(tensor), describe_strides(tensor), axis, wanted);
      });
    }
    if (__builtin_mul_overflow(wanted, tensor.shape[axis], &wanted)) wanted = INT64_MAX;
  }
  return true;
}

// The largest offset that is safe in this launch. Not inlined, so that only a large tensor's launch needs its stack.
[[gnu::noinline]] int64_t Planner::largest_offset(const OffsetLimit& limit) const {
  if (limit.program.empty()) return limit.always;
  std::array<Outcome, kMaxNodes> outcomes;
  evaluate(limit.program, binding_.inputs(), binding_.surroundings(), outcomes.data());
  const Outcome last = outcomes[limit.program.size() - 1];
  return last.ok() ? std::max(limit.always, last.value) : limit.always;
}

bool Planner::check_scratch(const Scratch& scratch) {
  const int64_t bytes = binding_.outcomes()[scratch.bytes].value;
  return std::ranges::all_of(scratch.offset_limits, [&](const OffsetLimit& limit) {
    return bytes - 1 <= limit.always || bytes - 1 <= largest_offset(limit) || verdict_.refuse(Code::kContract, {}, [&] {
      return formatted(
          "its scratch is {} bytes, but {} may wrap past byte {} in this launch. Compute offsets in 64 bits, or write "
          "`scratch(bytes, index64)` if they cannot wrap",
          bytes, describe_cause(limit), largest_offset(limit));
    });
  });
}

bool Planner::check_offset_limit(size_t index, const OffsetLimit& limit, int64_t reach) {
  const int64_t most = largest_offset(limit);
  return reach <= most || binding_.refuse(index, [&] {
    const Operand& tensor = arguments_.operands[index];
    const View& view = arguments_.views[index];
    const bool is_backwards = most == 0 && view.low < 0;
    return formatted(
        "reaches offset {}, with shape {} and strides {}, but {} may wrap {}. Compute offsets in {}64 bits, or "
        "declare {} `index64` if they cannot wrap",
        view.high >= -view.low && !is_backwards ? view.high : view.low, describe_shape(tensor),
        describe_strides(tensor), describe_cause(limit),
        is_backwards ? "below 0" : formatted("past {} in this launch", most), is_backwards ? "signed " : "",
        kernel_.parameters[index].name);
  });
}

bool Planner::read_extent(std::string_view what, char axis, NodeId node, int64_t& value) {
  const Outcome outcome = binding_.outcomes()[node];
  value = outcome.value;
  return (outcome.ok() && value >= 0) || verdict_.refuse(Code::kContract, {}, [&] {
    const std::string name = axis == 0 ? std::string(what) : formatted("{}.{}", what, axis);
    if (!outcome.ok()) return formatted("{} {}", name, describe(outcome.fault));
    return formatted("{} is {}, but may not be negative", name, value);
  });
}

bool Planner::read_geometry() {
  const auto read_all = [&](std::string_view what, const Extent& nodes, Dim3& values) {
    return read_extent(what, 'x', nodes.x(), values[0]) && read_extent(what, 'y', nodes.y(), values[1]) &&
           read_extent(what, 'z', nodes.z(), values[2]);
  };
  const std::vector<NodeId>& cluster = variant_->cluster;
  launch_.geometry.cluster = {1, 1, 1};
  if (!cluster.empty() && !read_all("cluster", {cluster[0], cluster[1], cluster[2]}, launch_.geometry.cluster))
    return false;
  return read_all("block", variant_->block, launch_.geometry.block) &&
         read_all("grid", variant_->grid, launch_.geometry.grid) &&
         read_extent("shared", 0, variant_->shared, launch_.geometry.shared);
}

// An empty grid launches nothing.
bool Planner::check_nothing_to_write() {
  for (size_t index = 0; index < arguments_.count; ++index) {
    const Operand& tensor = arguments_.operands[index];
    if (kernel_.parameters[index].mode != Mode::Out || variant_->arguments[index].zeroed || tensor.value == 0) continue;
    return binding_.refuse(index, [&] {
      return formatted(
          "has shape {}, but the grid is [{}], so nothing would write it. The contract must make it `zeroed`, or "
          "keep the grid from being empty, as with `max(n, 1)`",
          describe_shape(tensor), joined(launch_.geometry.grid));
    });
  }
  return true;
}

void Planner::store(const Field& field, uint64_t bits) { launch_.store(field.offset, size_of(field.dtype), bits); }

bool Planner::pack(const Field& field) {
  if (field.source == Source::Address) {
    store(field, arguments_.views[field.index].address);
    return true;
  }
  if (field.source == Source::Scalar) {
    const cw_arg& value = arguments_.values[field.index];
    store(field, binding_.scalar_bits()[field.index]);
    return is_float(field.dtype) || fits_integer(value, field.dtype) || binding_.refuse(field.index, [&] {
      return formatted("is {}, but the entry takes it as {}", describe_scalar(value), describe_range(field.dtype));
    });
  }
  if (field.source == Source::Scratch || field.source == Source::TensorMap) return true;  // The device fills them.
  if (field.source == Source::Literal) {
    store(field, encode_float(field.literal, field.dtype).value_or(0));
    return true;
  }
  const Outcome outcome = binding_.outcomes()[field.index];
  const bool is_real = field.source == Source::Real;
  if (is_real && launch_.geometry.is_empty()) return true;  // `1.0 / n` does not refuse empty tensors.
  std::optional<uint64_t> bits;
  if (is_float(field.dtype)) {
    bits = encode_float(is_real ? to_real(outcome.value) : static_cast<double>(outcome.value), field.dtype);
  } else if (range_of(field.dtype).holds(outcome.value)) {
    bits = outcome.value;
  }
  store(field, bits.value_or(0));
  return (outcome.ok() && bits) || verdict_.refuse(Code::kContract, {}, [&] {
    return formatted("{}, but the entry takes it as {}", binding_.explain(field.index, field.text),
                     is_float(field.dtype) ? std::string(name_of(field.dtype)) : describe_range(field.dtype));
  });
}

bool Planner::plan_extras() {
  if (!has_setup_) return true;
  const bool is_empty = launch_.geometry.is_empty();
  return plan_setup(accepted(), is_empty, launch_.setup, verdict_) &&
         (is_empty || std::ranges::all_of(variant_->scratch, [&](const Scratch& it) { return check_scratch(it); }));
}

void Planner::take_addresses() {
  for (const Field& field : variant_->fields) {
    if (field.source == Source::Address) store(field, arguments_.views[field.index].address);
  }
  plan_extras();
}

}  // namespace crosswarp
