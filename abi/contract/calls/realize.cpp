// How a point of a Space becomes a call.
#include <algorithm>
#include <functional>

#include "abi/base/dtype.h"
#include "abi/contract/calls/arrangement.h"
#include "abi/contract/calls/space.h"

namespace crosswarp::calls {
namespace {

// A dim may be read from another tensor's, which may itself be derived.
constexpr int kMaxPasses = 8;

// The bounds keep every stride and offset from overflowing. It counts each axis as if it were padded.
bool is_too_large(const std::vector<int64_t>& shape) {
  double volume = 1;
  for (const int64_t size : shape) volume *= size > 1 ? static_cast<double>(size) + 1 : 1;
  return volume > 2.0 * kMaxElements;
}

Given start_argument(const Space& space, size_t index, const Point& point, const Case& call) {
  const Parameter& parameter = space.kernel.parameters[index];
  const Argument& wanted = space.variant.arguments[index];
  const int64_t value = point[space.slots[index].value];
  Given given;
  if (is_tensor(parameter)) {
    given.present = point[space.slots[index].absent] == 0;
    if (given.present && wanted.batch) given.shape = call.batch;
    if (given.present) given.shape.resize(given.shape.size() + wanted.dims.size());
  } else if (!is_float(wanted.dtype)) {
    given.scalar = wanted.dtype == DType::U64 && value < 0 ? cw_arg_uint(UINT64_MAX) : cw_arg_int(value);
  } else if (value == 0 && parameter.default_kind != Default::Missing) {
    const bool is_whole = parameter.default_kind == Default::Int;
    given.scalar = cw_arg_float(is_whole ? static_cast<double>(parameter.default_int) : parameter.default_float);
  } else {
    given.scalar = cw_arg_float(space.floats.at(value));
  }
  return given;
}

void place_symbols(const Space& space, const Point& point, Case& call) {
  for (const Space::Symbol& symbol : space.symbols) {
    for (const Node& source : symbol.axes) {
      std::vector<int64_t>& shape = call.arguments[source.a()].shape;
      const int64_t axis = source.value() + (source.value() < 0 ? std::ssize(shape) : 0);
      if (axis >= 0 && axis < std::ssize(shape)) shape[axis] = point[symbol.knob];
    }
  }
}

void lay_out(const Space& space, size_t index, const Point& point, Case& call) {
  Given& given = call.arguments[index];
  if (!given.present) return;
  const Space::Slot& slot = space.slots[index];
  const Argument& wanted = space.variant.arguments[index];
  const std::string& name = space.kernel.parameters[index].name;
  given.same_as.reset();
  given.strides.assign(given.shape.size(), 0);
  if (std::ranges::any_of(given.shape, [](int64_t size) { return size < 0; }) || is_too_large(given.shape)) {
    call.flaw = formatted("{} would have shape [{}]", name, joined(given.shape));
    return;
  }
  given.offset = slot.fixed_offset.value_or(point[slot.offset] * alignment_step(wanted));
  if (!slot.fixed_strides) {
    const Arrangement chosen{point[slot.padding],  point[slot.gap],       point[slot.rotation],
                             point[slot.reversed], point[slot.broadcast], point[slot.far_stride]};
    given.strides = strides_for(given.shape, wanted, given.size() > 1 ? chosen : Arrangement());
  } else if (slot.fixed_strides->size() == given.shape.size()) {
    given.strides = *slot.fixed_strides;
  } else {
    call.flaw =
        formatted("{} has {} axes, but is given {} strides", name, given.shape.size(), slot.fixed_strides->size());
  }
  const auto is_too_far = [](int64_t size, int64_t stride) {
    return static_cast<double>(size) * std::abs(static_cast<double>(stride)) > 0x1p56;
  };
  if (space.purpose == Purpose::kRun && !std::ranges::equal(given.shape, given.strides, std::not_fn(is_too_far))) {
    call.flaw = formatted("{} would have strides [{}]", name, joined(given.strides));
    given.strides.assign(given.shape.size(), 0);
  }
}

void share_views(const Space& space, const Point& point, Case& call) {
  for (const auto& [source, target, knob] : space.aliases) {
    if (point[knob] == 0) continue;
    const Given& from = call.arguments[source];
    Given& to = call.arguments[target];
    const auto is_shared = [&](const Given& other) { return other.same_as == target; };
    if (!from.present || !to.present || from.shape != to.shape || from.same_as || to.same_as ||
        std::ranges::any_of(call.arguments, is_shared) ||
        space.variant.arguments[source].dtype != space.variant.arguments[target].dtype) {
      call.flaw = formatted("{} cannot be the very view that {} is", space.kernel.parameters[target].name,
                            space.kernel.parameters[source].name);
      continue;
    }
    to = from;
    to.same_as = source;
  }
}

void run_program(const Space& space, Case& call) {
  std::vector<Operand> operands;
  for (size_t i = 0; i < space.slots.size(); ++i) {
    const Given& given = call.arguments[i];
    if (!is_tensor(space.kernel.parameters[i])) {
      const DType dtype = space.variant.arguments[i].dtype;
      const int64_t value = is_float(dtype) ? to_bits(round_float(given.scalar.value.f, dtype)) : given.scalar.value.i;
      operands.push_back({.value = value, .present = true});
    } else if (is_too_large(given.shape)) {
      operands.push_back({.present = true, .fault = Fault::kOverflow});
    } else {
      operands.push_back({given.size(), given.shape.data(), given.strides.data(),
                          static_cast<int32_t>(given.shape.size()), given.present, Fault::kNone});
    }
  }
  call.outcomes.resize(space.program.size());
  const Surroundings around{call.sms, space.device.capability, space.device.max_shared};
  evaluate(space.program, inputs_of<int64_t>(space.variant.arguments, operands), around, call.outcomes.data());
}

// Whether any shape changed.
bool derive_dims(const Space& space, const Point& point, Case& call) {
  std::vector<std::vector<int64_t>> before;
  for (size_t i = 0; i < space.slots.size(); ++i) {
    Given& given = call.arguments[i];
    before.push_back(given.shape);
    if (!given.present) continue;
    const std::vector<Expr>& dims = space.variant.arguments[i].dims;
    std::ranges::transform(dims, given.shape.end() - std::ssize(dims),
                           [&](const Expr& dim) { return std::max<int64_t>(call.outcomes[dim.node].value, -1); });
  }
  place_symbols(space, point, call);
  return !std::ranges::equal(before, call.arguments, {}, {}, &Given::shape);
}

Interval interval_of(const Space::Range& range, const Case& call) {
  const auto value_of = [&](const Space::Bound& bound) -> long double {
    return bound.real ? static_cast<long double>(*bound.real) : call.outcomes[bound.node].value;
  };
  return {value_of(range.low), value_of(range.high.value_or(range.low)), range.order,
          range.exception ? std::optional(value_of(*range.exception)) : std::nullopt};
}

// Gives each float scalar that has a range its value, and says whether any changed.
bool place_floats(const Space& space, const Point& point, Case& call) {
  bool has_changed = false;
  for (size_t i = 0; i < space.slots.size(); ++i) {
    if (!space.slots[i].range || is_tensor(space.kernel.parameters[i])) continue;
    const Interval values = interval_of(*space.slots[i].range, call);
    const long double part = static_cast<long double>(point[space.slots[i].value]) / std::ssize(space.floats);
    const auto value = static_cast<double>(values.at(part));
    has_changed = has_changed || to_bits(value) != to_bits(call.arguments[i].scalar.value.f);
    call.arguments[i].scalar = cw_arg_float(value);
  }
  return has_changed;
}

}  // namespace

Case Space::realize(const Point& point) const {
  Case call{.sms = sms != 0 ? point[sms] : device.sms};
  for (const size_t knob : batch_axes) call.batch.push_back(point[knob]);
  call.batch.resize(point[batch_rank], 1);
  for (size_t i = 0; i < slots.size(); ++i) call.arguments.push_back(start_argument(*this, i, point, call));
  place_symbols(*this, point, call);
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    call.flaw.clear();
    for (size_t i = 0; i < slots.size(); ++i) lay_out(*this, i, point, call);
    share_views(*this, point, call);
    run_program(*this, call);
    if (pass + 1 == kMaxPasses) break;
    const bool has_other_floats = place_floats(*this, point, call);
    if (!has_other_floats && !derive_dims(*this, point, call)) break;
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].range && is_tensor(kernel.parameters[i]))
      call.arguments[i].values = interval_of(*slots[i].range, call);
    if (point[slots[i].fill] == 0) continue;
    const auto [value, is_scattered] = fills.at(point[slots[i].fill] - 1);
    std::optional<Interval>& values = call.arguments[i].values;
    if (values &&
        (is_scattered || values->order != Order::kAny || !(values->holds(value) || values->exception == value)))
      call.flaw = formatted("{} may not hold that value", kernel.parameters[i].name);
    values = is_scattered ? Interval{-1, 1, Order::kAny, value} : Interval{value, value};
  }
  return call;
}

}  // namespace crosswarp::calls
