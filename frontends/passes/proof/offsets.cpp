// The walk goes back from each address of a tensor, and looks for narrow results that are widened or divided: addition
// and multiplication are right modulo 2^32, so only there does a wrap show. Such an index is safe in a launch if
//   - it cannot be large, because it counts units of `scale` bytes and the tensor has fewer than 2^31 of them, or
//   - its bound fits, as that of `column` does in `(size_t)row * d + column`.
// A thread's number or a loop's counter that wraps also defeats the guard `i < n`, however small n is. Those are held
// to their bounds for all but small tensors.
#include "frontends/passes/proof/offsets.h"

#include <algorithm>
#include <bit>
#include <set>

#include "abi/base/dtype.h"
#include "frontends/passes/proof/integer_bounds.h"

namespace crosswarp::proof {
namespace {

using Kind = Operation::Kind;

// A tensor with no offset above this spares its launches the bounds of threads' numbers and of counters.
constexpr int64_t kSmallOffset = int64_t{1} << 20;
constexpr int64_t kLargestUnit = int64_t{1} << 30;
constexpr size_t kMostVisits = 8;        // Of one value. After that it is taken to count bytes.
constexpr size_t kMostLimitNodes = 256;  // A longer program is left out, and the limit is then a constant.

// What the address needs of a value.
struct Demand {
  int bits = 64;  // Its exact value must fit so many. 0 if only its low bits matter so far.
  // One of its units is `unit` bytes, times `factor` if there is one.
  int64_t unit = 1;
  std::optional<NodeId> factor;
  bool is_divided = false;   // On its way to the address, so its units are not known any better.
  bool is_unsigned = false;  // It is widened with zeros.

  auto operator<=>(const Demand&) const = default;
};

bool is_among(std::string_view opcode, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::count(opcodes, opcode) > 0;
}

bool is_used_by(const Value& value, std::initializer_list<std::string_view> opcodes, auto has_type) {
  return std::ranges::any_of(value.uses, [&](const Operation* use) {
    return use->kind == Kind::kStep && is_among(use->step->opcode, opcodes) && has_type(source_type(*use->step));
  });
}

// Compilers divide 64-bit integers in 32 bits behind a test that both fit.
bool is_guarded_narrowing(const Operation& cvt) {
  const auto divides = [](const Value* value, int bits) {
    return value != nullptr && is_used_by(*value, {"div", "rem"}, [&](Type type) { return type.bits == bits; });
  };
  return divides(cvt.inputs[0].value, 64) && divides(cvt.outputs[0], 32);
}

// Finds the limits of one tensor, or of the scratch.
class Walk {
 public:
  Walk(const Code& code, const Variant& variant, size_t tensor, Counters& counters)
      : code_(code),
        variant_(variant),
        tensor_(tensor),
        item_(tensor == kScratch ? 1 : static_cast<int64_t>(size_of(variant.arguments[tensor].dtype))),
        counters_(counters) {}

  void from(const Value* address, int line) {
    line_ = line;
    visit({address}, {});
    while (!pending_.empty()) {
      const auto [value, demand] = pending_.back();
      pending_.pop_back();
      expand(*value, demand);
    }
  }

  std::vector<OffsetLimit> limits() {
    // An index with no bound makes those in larger units pointless.
    int64_t least = INT64_MAX;
    for (const auto& [key, indexes] : indexes_) {
      if (!indexes.is_bounded && !key.factor) least = std::min(least, key.always);
    }
    std::vector<OffsetLimit> limits;
    for (const auto& [key, indexes] : indexes_) {
      if (key.always < least || (key.always == least && !indexes.is_bounded && !key.factor)) {
        limits.push_back(limit_of(key, indexes));
      }
    }
    return limits;
  }

 private:
  // Indexes that are safe for the same tensors, and otherwise need a bound below `capacity`.
  struct Key {
    int64_t always;
    std::optional<NodeId> factor;  // Of `always` + 1.
    int64_t capacity;

    auto operator<=>(const Key&) const = default;
  };

  struct Indexes {
    int line = 0;
    bool is_bounded = true;
    std::map<NodeId, int64_t> bounds;  // The largest `extra` of each node.
  };

  void visit(const Input& input, Demand demand) {
    if (input.value == nullptr) return;
    std::set<Demand>& seen = seen_[input.value];
    if (seen.size() >= kMostVisits && !seen.contains(demand)) demand = {demand.bits, 1, {}, true, demand.is_unsigned};
    if (seen.insert(demand).second) pending_.emplace_back(input.value, demand);
  }

  // `i < m * d` guards nothing if the product wraps. Only a limit that the launch fixes is known to.
  void visit_limits(const Value& value, const Demand& demand) {
    for (const Operation* use : value.uses) {
      if (!use->is("setp") || use->inputs.size() < 2) continue;
      const Type type = source_type(*use->step);
      const Input& limit = use->inputs[use->inputs[0].value == &value ? 1 : 0];
      const MaybeBound bound = type.family == 'f' ? std::nullopt : bounds_.of(limit, type);
      if (bound && bound->exact) visit(limit, as_signed(demand, type.bits));
    }
  }

  void expand(const Value& value, const Demand& demand) {
    if (demand.bits != 0) visit_limits(value, demand);
    const Counter* counter = demand.bits != 0 ? counters_.of(value) : nullptr;
    if (counter != nullptr && !counter->increments.empty() && expand_counter(value, *counter, demand)) return;
    for (const Operation* definition : value.definitions) expand(*definition, demand);
  }

  // False for one that is as wide as an address, and so is like any other sum.
  bool expand_counter(const Value& value, const Counter& counter, Demand demand) {
    const Operation& first = *counter.increments.front().operation;
    demand.bits = std::min(demand.bits, result_type(*first.step).bits);
    if (demand.bits >= 64) return false;
    bool stays_narrow = true;
    for (const Counter::Part& increment : counter.increments) {
      visit(increment.input, modular(demand));
      for (const Loop& loop : counters_.loops_of(counter, increment)) {
        stays_narrow = check_exits(counter, increment, loop, demand) && stays_narrow;
      }
    }
    for (const auto& [operation, input] : counter.starts) {
      if (input.value == nullptr && !input.constant) expand(*operation, demand);
      visit(input, demand);
    }
    // Where its limit is data, it fits because the limit does.
    if (const MaybeBound bound = bounds_.of(value); bound || !stays_narrow) note_index(first, bound, demand);
    return true;
  }

  // Whether a narrow counter that moves at least as fast ends the loop.
  bool check_exits(const Counter& counter, const Counter::Part& increment, Loop loop, const Demand& demand) {
    const std::vector<ExitTest> tests = counters_.exits_of(*increment.operation->routine, loop);
    const auto speed = [](const Counter::Part& part) {
      return std::abs(static_cast<double>(part.input.constant.value_or(0)));
    };
    bool is_ended = false;
    for (const ExitTest& test : tests) {
      if (test.type.bits > 32) continue;
      const bool is_own = test.counter->members == counter.members;
      const auto keeps_up = [&](const Counter::Part& other) {
        return loop.holds(other.operation->position()) && increment.input.constant && speed(other) >= speed(increment);
      };
      is_ended = is_ended || is_own || std::ranges::any_of(test.counter->increments, keeps_up);
      if (!is_own) continue;
      visit(test.limit, demand);
      if (tests.size() == 1) note_last_step(increment, test);
    }
    return is_ended;
  }

  void note_last_step(const Counter::Part& increment, const ExitTest& test) {
    const MaybeBound limit = bounds_.of(test.limit, test.type);
    const MaybeBound step = bounds_.of(increment.input, {'s', 32});
    if (!limit || !limit->exact || !step || !step->exact || step->may_be_negative || !increment.operation->is("add") ||
        test.type.bits != 32 || !test.is_ordered) {
      return;
    }
    const Bound last{program_.step(Op::Add, limit->node, step->node), limit->extra + step->extra - 1};
    note({kSmallOffset, {}, int64_t{1} << (test.type.family == 's' ? 31 : 32)}, *increment.operation, last);
  }

  void expand(const Operation& definition, const Demand& demand) {
    if (definition.kind == Kind::kField) return expand_field(definition, demand);
    const std::span<const Input> copied = definition.kind == Kind::kMemory ? definition.inputs : definition.copied();
    for (const Input& input : copied) visit(input, demand);
    const Type result = result_type(*definition.step);
    if (!copied.empty() || definition.inputs.empty() || !result.is_integer() ||
        source_type(*definition.step).family == 'f') {
      return;
    }
    const std::string_view op = definition.step->opcode;
    if (op == "cvt") return expand_conversion(definition, demand);
    if (is_among(op, {"div", "rem", "shr", "bfe"}) || definition.step->has("hi"))
      return expand_division(definition, demand);
    if (is_among(op, {"cvta", "min", "max", "abs", "mov"})) {
      for (const Input& input : definition.inputs) visit(input, narrowed(demand, result.bits));
    } else if (is_among(op, {"add", "sub", "neg", "not", "mul", "mad", "mul24", "mad24", "shl", "and", "or", "xor"})) {
      expand_arithmetic(definition, demand);
    } else if (demand.bits != 0 && demand.bits < result.bits) {
      note_index(definition, bounds_.of(definition), demand);
    }
  }

  void expand_field(const Operation& load, const Demand& demand) {
    const Field& field = *load.field;
    const int bits = std::min(demand.bits, static_cast<int>(8 * load.bytes));
    if (!is_integer(field.dtype) || (field.source != Source::Value && field.source != Source::Scalar)) return;
    if (bits != 0 && std::cmp_less(bits, 8 * size_of(field.dtype)))
      note_index(load, bounds_.of(load), narrowed(demand, bits));
    if (!demand.is_unsigned || field.source != Source::Value) return;
    // A negative stride that is widened with zeros points gigabytes away.
    const NodeId stride = bounds_.imported(field.index);
    if (program_[stride].op() == Op::Stride && program_[stride].a() == tensor_ &&
        variant_.arguments[tensor_].layout != Layout::Contiguous) {
      note({0, {}, 1}, load, Bound{program_.step(Op::Subtract, program_.constant(0), stride)});
    }
  }

  void expand_conversion(const Operation& cvt, Demand demand) {
    const Type from = source_type(*cvt.step);
    const int to = result_type(*cvt.step).bits;
    if (cvt.outputs.empty() || is_guarded_narrowing(cvt)) return visit(cvt.inputs[0], as_signed(demand, 64));
    if (to <= from.bits) return visit(cvt.inputs[0], narrowed(demand, to));
    // Compilers widen what a kernel has cut to a byte or an unsigned short on purpose, as they do `i % 65536`.
    const bool is_index = from.bits == 32 || (from.bits == 16 && from.family == 's');
    if (demand.bits == 0 && from.bits == 32) return visit(cvt.inputs[0], demand);
    demand.bits = is_index ? std::min(from.bits, demand.bits == 0 ? from.bits : demand.bits) : 0;
    demand.is_unsigned = from.bits == 32 && from.family != 's';
    visit(cvt.inputs[0], demand);
  }

  void expand_division(const Operation& step, const Demand& demand) {
    const Type type = source_type(*step.step);
    // `x << 32 >> 30` widens the low 32 bits of x, and multiplies them by 4.
    const Operation* shift = definition_of(step.inputs[0]);
    const int64_t up = shift != nullptr && shift->is("shl") ? shift->last_constant().value_or(0) : 0;
    const int64_t down = step.last_constant().value_or(0);
    if (step.is("shr") && down > 0 && down <= up && up < 64) {
      const int kept = type.bits - static_cast<int>(up);
      if (kept == 32 || (kept == 16 && type.family == 's'))
        return visit(shift->inputs[0], scaled(as_signed(demand, kept), int64_t{1} << (up - down)));
    }
    if (demand.bits != 0 && demand.bits < type.bits) note_index(step, bounds_.of(step), demand);
    const Demand dividend{
        type.bits < 32 ? 0 : type.bits, demand.factor ? item_ : std::min(demand.unit, item_), {}, true};
    for (const Input& input : step.inputs) visit(input, dividend);
    if (type.family == 's' && step.inputs[0].value != nullptr) signed_.insert(step.inputs[0].value);
  }

  void expand_arithmetic(const Operation& step, Demand demand) {
    const Type type = source_type(*step.step);
    const int bits = result_type(*step.step).bits;
    demand = narrowed(demand, bits);
    const int64_t mask = step.is("and") ? step.last_constant().value_or(-1) : -1;
    const bool is_cast =
        mask > INT32_MAX / 2 && std::popcount(static_cast<uint64_t>(mask)) >= 28 && mask < INT64_MAX / 2;
    if (is_cast && demand.bits != 0) {
      return visit(step.inputs[0],
                   narrowed(demand, std::max(32, static_cast<int>(std::bit_width(static_cast<uint64_t>(mask))))));
    }
    const bool can_grow = !step.is("and") || demand.bits < bits;
    if (demand.bits != 0 && demand.bits < 64 && can_grow) note_index(step, bounds_.of(step), demand);
    // Bits that are only set or cleared in a narrow value leave it as right as it was.
    const Demand inner = demand.bits == 64 || (!can_grow && mask < 0) ? demand : modular(demand);
    for (size_t i = 0; i < step.inputs.size(); ++i) visit(step.inputs[i], operand_demand(step, i, type, inner));
  }

  Demand operand_demand(const Operation& step, size_t index, Type type, Demand demand) {
    if (step.is("shl")) {
      const int64_t count = step.last_constant().value_or(0);
      if (index != 0) return modular(demand);
      if (count == 32 && demand.bits == 64 && demand.is_divided) demand.bits = 32;
      return count > 0 && count < 31 ? scaled(demand, int64_t{1} << count) : demand;
    }
    if (!step.step->opcode.starts_with("m") || index > 1 || step.inputs.size() < 2) return demand;
    if (step.step->has("wide") && (demand.bits != 0 || demand.is_divided || type.bits < 32)) {
      demand.bits = type.bits == 32 || type.family == 's' ? type.bits : 0;
      demand.is_unsigned = type.bits == 32 && type.family != 's';
    }
    const MaybeBound other = bounds_.of(step.inputs[1 - index], type);
    if (!other || !other->exact || demand.is_divided) return demand;
    const NodeId size = bounds_.node_of(*other);
    if (const std::optional<int64_t> constant = program_.value_of(size)) return scaled(demand, *constant);
    demand.factor = demand.factor ? program_.step(Op::Multiply, *demand.factor, size) : size;
    return demand;
  }

  static Demand as_signed(Demand demand, int bits) { return {bits, demand.unit, demand.factor, demand.is_divided}; }
  static Demand modular(Demand demand) { return demand.bits = 0, demand; }
  static Demand narrowed(Demand demand, int bits) { return demand.bits = std::min(demand.bits, bits), demand; }

  static Demand scaled(Demand demand, int64_t by) {
    if (!demand.is_divided)
      demand.unit = std::min(demand.unit * std::clamp<int64_t>(by, 1, kLargestUnit), kLargestUnit);
    return demand;
  }

  void note_index(const Operation& definition, const MaybeBound& bound, const Demand& demand) {
    const bool is_numbering = bound && bound->numbering != Bound::Numbering::kNone;
    // Compilers use 16 bits for what they know to be small, in ways that a bound does not see.
    if (demand.bits < (is_numbering ? 16 : 32) || demand.bits >= 64) return;
    const int64_t capacity = int64_t{1} << (demand.bits - 1);
    const int64_t bytes = demand.unit > INT64_MAX / capacity ? INT64_MAX : demand.unit * capacity;
    note({std::max<int64_t>(bytes / item_, 1) - 1, demand.factor, capacity}, definition, bound);
    if (!is_numbering || demand.bits != 32 || definition.outputs.empty()) return;
    const Value& number = *definition.outputs[0];
    const bool is_signed = (!demand.is_unsigned && !demand.is_divided) || signed_.contains(&number) ||
                           is_used_by(number, {"setp"}, [](Type type) { return type.family == 's'; });
    note({kSmallOffset, {}, is_signed ? capacity : 2 * capacity}, definition, bound);
  }

  void note(const Key& key, const Operation& definition, const MaybeBound& bound) {
    if (bound && program_.value_of(bounds_.node_of(*bound)).value_or(INT64_MAX) < key.capacity) return;
    Indexes& indexes = indexes_[key];
    if (indexes.line == 0 || (!bound && indexes.is_bounded)) {
      indexes.line = definition.routine->has_positions || line_ == 0 ? definition.step->line : line_;
    }
    indexes.is_bounded = indexes.is_bounded && bound;
    if (!bound) return;
    int64_t& extra = indexes.bounds.try_emplace(bound->node, bound->extra).first->second;
    extra = std::max(extra, bound->extra);
  }

  OffsetLimit limit_of(const Key& key, const Indexes& indexes) {
    NodeId most = program_.constant(key.always);
    if (key.factor) {
      // The factor is capped, so that the product cannot overflow.
      const NodeId factor = program_.step(Op::Min, *key.factor, program_.constant(INT64_MAX / (key.always + 1)));
      most = program_.step(Op::Subtract, program_.step(Op::Multiply, program_.constant(key.always + 1), factor),
                           program_.constant(1));
    }
    if (indexes.is_bounded && indexes.bounds.size() < kMostLimitNodes &&
        program_.size() < UINT16_MAX - (8 * kMostLimitNodes)) {
      std::optional<NodeId> fit;
      for (const auto& [node, extra] : indexes.bounds) {
        const NodeId fits = program_.step(Op::Less, node, program_.constant(key.capacity - extra));
        fit = fit ? program_.step(Op::And, *fit, fits) : fits;
      }
      const NodeId either = program_.step(Op::Select, fit.value_or(0), program_.constant(INT64_MAX), most);
      if (program_.extract(either).size() <= kMostLimitNodes) most = either;
    }
    OffsetLimit limit{.always = key.always, .place = code_.lines.at(indexes.line)};
    if (program_.value_of(most) != key.always) limit.program = program_.extract(most);
    if (limit.program.size() > kMaxNodes) limit.program.clear();
    return limit;
  }

  const Code& code_;
  const Variant& variant_;
  size_t tensor_;
  int64_t item_;
  Counters& counters_;
  Program program_;
  Bounds bounds_{variant_, counters_, program_};
  int line_ = 0;  // Of the access that is being followed.
  std::vector<std::pair<const Value*, Demand>> pending_;
  std::map<const Value*, std::set<Demand>> seen_;
  std::set<const Value*> signed_;
  std::map<Key, Indexes> indexes_;
};

}  // namespace

OffsetLimit assumed_offset_limit(std::string place) { return {.always = INT32_MAX, .place = std::move(place)}; }

std::vector<std::vector<OffsetLimit>> find_offset_limits(const Code& code, const Variant& variant, const Flow& flow,
                                                         const Values& values) {
  std::vector<std::vector<OffsetLimit>> limits(variant.arguments.size() + 1);
  Counters counters(values);
  for (size_t i = 0; i < limits.size(); ++i) {
    const size_t tensor = i < variant.arguments.size() ? i : kScratch;
    const auto reaches = [&](const Access& access) { return access.origin.sources()[tensor] && access.address; };
    if (std::ranges::any_of(flow.accesses, reaches)) {
      Walk walk(code, variant, tensor, counters);
      for (const Access& access : flow.accesses) {
        if (reaches(access)) walk.from(values.find(*access.routine, access.address.value_or(0)), access.line);
      }
      limits[i] = walk.limits();
    }
    const auto lost =
        std::ranges::find_if(flow.unknown_steps, [&](const UnknownStep& each) { return each.reached[tensor]; });
    if (lost != flow.unknown_steps.end()) limits[i].push_back(assumed_offset_limit(code.lines.at(lost->line)));
  }
  return limits;
}

}  // namespace crosswarp::proof
