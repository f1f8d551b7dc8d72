#include "abi/contract/calls/space.h"

#include <algorithm>
#include <cmath>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "abi/contract/binding/explain.h"
#include "abi/contract/calls/arrangement.h"

namespace crosswarp::calls {
namespace {

constexpr int64_t kBatchAxes = 3;  // That vary.
constexpr int64_t kFewSteps = 3;
constexpr int64_t kFewestSms = 8;
constexpr int64_t kMostSms = 256;

// A constant does not say that it is a float, but the step that takes it does.
void add_float_constants(const Variant& variant, std::set<double>& constants) {
  if (std::ranges::count(variant.program, Op::FloatScalar, &Node::op) == 0) return;
  for (const Node& node : variant.program) {
    if (!info(node.op()).takes_floats) continue;
    for (const NodeId operand : {node.a(), node_operand_count(node.op()) > 1 ? node.b() : node.a()}) {
      const double real = to_real(variant.program[operand].value());
      if (variant.program[operand].op() == Op::Constant && std::isfinite(real)) constants.insert(real);
    }
  }
}

// They include one on each side of every constant, so that `requires` can be met.
std::vector<double> floats_around(const std::set<double>& constants, Purpose purpose) {
  std::vector<double> floats{0.5, 1, 2, 0, -1.5, 0.125, 0.75, 0.01};
  double previous = 0;
  for (const double constant : constants) {
    floats.insert(floats.end(), {constant, (previous + constant) / 2, 2 * constant});
    previous = constant;
  }
  if (purpose == Purpose::kRun) return floats;
  // Its neighbours in each dtype.
  for (const double constant : constants) {
    for (const double step : {0x1p-7, 0x1p-10, 0x1p-23, 0x1p-52}) {
      floats.insert(floats.end(), {constant * (1 - step), constant * (1 + step)});
    }
  }
  // Each of 1e5, 3.4e38 and 1e300 is too large for one more dtype.
  floats.insert(floats.end(), {-1, 0.3, 1e-30, 1e5, 3.4e38, 1e300, HUGE_VAL, -HUGE_VAL, std::nan("")});
  return floats;
}

}  // namespace

void Knob::narrow(int64_t least, int64_t most) {
  low = least;
  high = most;
  is_narrowed = true;
  if (plain) plain = std::clamp(*plain, low, high);
}

Space::Space(const Kernel& kernel, const Variant& variant, Callees callees, const DeviceLimits& device, Purpose purpose,
             std::span<const Variant* const> others)
    : kernel(kernel),
      variant(variant),
      callees(std::move(callees)),
      device(device),
      purpose(purpose),
      program(variant.program),
      conditions(variant.conditions),
      slots(kernel.parameters.size()) {
  std::set<double> float_constants;
  add_float_constants(variant, float_constants);
  bool reads_sms = std::ranges::count(program, Op::DeviceSms, &Node::op) > 0;
  std::vector<const Variant*> telling(others.begin(), others.end());
  for (const auto& [name, callee] : this->callees) {
    for (const Variant& its : callee->variants) telling.push_back(&its);
  }
  for (const Variant* other : telling) {
    add_float_constants(*other, float_constants);
    for (const Node& node : other->program) {
      reads_sms = reads_sms || node.op() == Op::DeviceSms;
      if (node.op() == Op::Constant && node.value() > 0 && node.value() <= kMaxElements)
        other_constants.insert(node.value());
    }
  }
  floats = floats_around(float_constants, purpose);

  for (const Name& name : variant.names) {
    if (!name.origin.empty()) add_symbol(name);
  }
  if (std::ranges::any_of(variant.arguments, &Argument::batch)) {
    batch_rank = add_choice(purpose == Purpose::kRun ? kBatchAxes : int64_t{kMaxRank});
    knobs[batch_rank].plain = 1;
    for (int64_t axis = 0; axis < kBatchAxes; ++axis) batch_axes.push_back(add_size());
  }
  for (size_t i = 0; i < slots.size(); ++i) is_tensor(kernel.parameters[i]) ? add_tensor(i) : add_scalar(i);
  for (const Pair& pair : variant.inplace) {
    const bool first_is_out = kernel.parameters[pair.first()].mode == Mode::Out;
    aliases.push_back(first_is_out ? Alias{pair.second(), pair.first(), add_choice(1)}
                                   : Alias{pair.first(), pair.second(), add_choice(1)});
  }
  if (purpose == Purpose::kCompare && reads_sms) {
    sms = add_choice(0);
    knobs[sms] = {Knob::Role::kScalar, kFewestSms, kMostSms, device.sms, true};
  }
}

size_t Space::add_choice(int64_t high) {
  knobs.push_back({.high = high});
  return knobs.size() - 1;
}

size_t Space::add_size() {
  // The plainest call that is run has sizes that all differ. One that is only shown to the user reads best with 4s.
  knobs.push_back(purpose == Purpose::kRun ? Knob{Knob::Role::kSize, 0, kMaxHugeElements, std::nullopt}
                                           : Knob{Knob::Role::kSize, 0, kMaxElements, 4});
  return knobs.size() - 1;
}

size_t Space::add_aimed() {
  if (purpose != Purpose::kRun) return 0;
  knobs.push_back({Knob::Role::kAimed, 0, kMaxHugeElements});
  return knobs.size() - 1;
}

void Space::add_scalar(size_t index) {
  const Parameter& parameter = kernel.parameters[index];
  const DType dtype = variant.arguments[index].dtype;
  slots[index].value = add_choice(is_float(dtype) ? std::ssize(floats) - 1 : 1);
  Knob& knob = knobs.back();
  if (is_float(dtype)) {
    if (purpose == Purpose::kCompare) knob.plain = 1;  // The float 1, where choice 0 is the default.
    return;
  }
  if (dtype != DType::Bool) {
    const auto is_dim = [&](const Argument& tensor) {
      return std::ranges::count(tensor.dims, parameter.name, &Expr::text) > 0;
    };
    const bool is_size = std::ranges::any_of(variant.arguments, is_dim);
    knob = {.role = is_size ? Knob::Role::kSize : Knob::Role::kScalar,
            .low = is_size ? 0 : range_of(dtype).min,
            .high = static_cast<int64_t>(std::min<uint64_t>(range_of(dtype).max, INT64_MAX)),
            .plain = std::nullopt};
    if (dtype == DType::U64 && purpose == Purpose::kCompare) knob.low = -1;  // Which stands for the largest.
  }
  if (parameter.default_kind != Default::Missing) knob.plain = parameter.default_int;
}

void Space::add_tensor(size_t index) {
  const Argument& wanted = variant.arguments[index];
  Slot& slot = slots[index];
  if (kernel.parameters[index].optional) slot.absent = add_choice(1);
  slot.offset = add_choice(kFewSteps);
  if (kernel.parameters[index].mode != Mode::Out) slot.fill = add_aimed();
  if (wanted.layout == Layout::Contiguous) return;
  slot.far_stride = add_aimed();
  slot.padding = add_choice(purpose == Purpose::kRun ? kFewSteps : Arrangement::kFar);
  slot.reversed = add_choice(kFewSteps);
  if (!is_written(kernel.parameters[index].mode)) slot.broadcast = add_choice(kFewSteps);
  if (wanted.layout == Layout::Rows) return;
  slot.gap = add_choice(kFewSteps);
  slot.rotation = add_choice(kFewSteps);
}

// A symbol is the size of an axis, or a choice among those of optional tensors.
void Space::add_symbol(const Name& name) {
  Symbol& symbol = symbols.emplace_back(name.name, add_size());
  const Node* node = &program[name.node];
  for (; node->op() == Op::Select; node = &program[node->c()]) symbol.axes.push_back(program[node->b()]);
  symbol.axes.push_back(*node);
  std::erase_if(symbol.axes, [](const Node& axis) { return axis.op() != Op::Shape; });
}

Point Space::imitate(const Case& call, Point point) const {
  if (sms != 0) point[sms] = call.sms;
  if (batch_rank != 0) point[batch_rank] = std::ssize(call.batch);
  for (size_t axis = 0; axis < std::min(batch_axes.size(), call.batch.size()); ++axis) {
    point[batch_axes[axis]] = call.batch[axis];
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].absent != 0) point[slots[i].absent] = call.arguments[i].present ? 0 : 1;
    if (slots[i].value != 0 && is_integer(variant.arguments[i].dtype))
      point[slots[i].value] = call.arguments[i].scalar.value.i;
  }
  for (const Symbol& symbol : symbols) {
    for (const Node& source : symbol.axes) {
      const std::vector<int64_t>& shape = call.arguments[source.a()].shape;
      const int64_t axis = source.value() + (source.value() < 0 ? std::ssize(shape) : 0);
      if (axis >= 0 && axis < std::ssize(shape)) point[symbol.knob] = shape[axis];
    }
  }
  return point;
}

double Space::work(const Point& point) const {
  const std::set<size_t> unused(batch_axes.begin() + std::min(point[batch_rank], std::ssize(batch_axes)),
                                batch_axes.end());
  double product = 1;
  for (size_t i = 0; i < knobs.size(); ++i) {
    if (knobs[i].role != Knob::Role::kSize || knobs[i].is_narrowed || unused.contains(i)) continue;
    product *= static_cast<double>(std::max<int64_t>(point[i], 1));
  }
  return product;
}

std::vector<Setting> Space::settings_for(const Point& point) const {
  const Case call = realize(point);
  std::vector<Setting> settings;
  if (!batch_axes.empty()) settings.emplace_back(kBatchName, joined(call.batch, ","));
  if (sms != 0) settings.emplace_back("device.sms", std::to_string(call.sms));
  for (const Symbol& symbol : symbols) settings.emplace_back(symbol.name, std::to_string(point[symbol.knob]));
  for (size_t i = 0; i < slots.size(); ++i) {
    const std::string& name = kernel.parameters[i].name;
    const Given& given = call.arguments[i];
    if (!is_tensor(kernel.parameters[i])) {
      settings.emplace_back(name, describe_scalar(given.scalar));
    } else if (!given.present || given.same_as) {
      settings.emplace_back(name, given.present ? kernel.parameters[*given.same_as].name : "None");
    } else {
      if (const int64_t fill = point[slots[i].fill]; fill != 0) {
        const auto [value, is_scattered] = fills.at(fill - 1);
        const bool is_whole = is_integer(variant.arguments[i].dtype) || variant.arguments[i].dtype == DType::Bool;
        settings.emplace_back(name, (is_scattered ? "-1..1," : "") +
                                        describe_scalar(is_whole ? cw_arg_int(static_cast<int64_t>(value))
                                                                 : cw_arg_float(static_cast<double>(value))));
      } else if (slots[i].range && !slots[i].range->text.empty()) {
        settings.emplace_back(name, slots[i].range->text);
      }
      if (given.strides != strides_for(given.shape, variant.arguments[i])) {
        settings.emplace_back(name + ".stride", joined(given.strides, ","));
      }
      if (given.offset != 0) settings.emplace_back(name + ".offset", std::to_string(given.offset));
    }
  }
  return settings;
}

}  // namespace crosswarp::calls
