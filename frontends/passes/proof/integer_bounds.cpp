#include "frontends/passes/proof/integer_bounds.h"

#include <algorithm>
#include <cstdlib>

#include "abi/base/dtype.h"

namespace crosswarp::proof {
namespace {

using Numbering = Bound::Numbering;

// Past these a value simply has no bound.
constexpr int kMostDepth = 300;
constexpr size_t kMostNodes = 30000;
constexpr int64_t kMostExtra = int64_t{1} << 40;

// Larger factors are those of hashes, which wrap on purpose.
constexpr int64_t kMostForBlock = 1 << 16;
constexpr int64_t kMostForThread = 16;

bool is_never_negative(const Program& program, NodeId id, int depth = 0) {
  const Node& node = program[id];
  switch (node.op()) {
    case Op::Constant: return node.value() >= 0;
    case Op::DeviceSms:
    case Op::Batch:
    case Op::Size:
    case Op::Shape: return true;
    case Op::Add:
    case Op::Multiply:
    case Op::Divide:
    case Op::CeilDivide:
    case Op::Min:
    case Op::Max:
      return depth < 4 && is_never_negative(program, node.a(), depth + 1) &&
             is_never_negative(program, node.b(), depth + 1);
    default: return false;
  }
}

// Whether `quotient` comes from dividing `dividend`, by an instruction or by multiplying with a reciprocal.
bool is_quotient_of(const Input& quotient, const Value* dividend, bool has_divided, int depth) {
  if (quotient.value == dividend) return has_divided;
  const Operation* definition = definition_of(quotient);
  if (definition == nullptr || definition->kind != Operation::Kind::kStep || depth > 6) return false;
  const Step& step = *definition->step;
  const bool divides = step.opcode == "div" || step.opcode == "shr" || step.has("hi");
  const bool is_part = step.opcode == "add" || step.opcode == "sub" || step.opcode == "cvt" || step.has("wide");
  return (divides || is_part) && std::ranges::any_of(definition->inputs, [&](const Input& input) {
           return is_quotient_of(input, dividend, has_divided || divides, depth + 1);
         });
}

}  // namespace

Bounds::Bounds(const Variant& variant, Counters& counters, Program& program)
    : variant_(variant), counters_(counters), program_(program), imported_(program.import(variant.program)) {}

NodeId Bounds::node_of(const Bound& bound) {
  return program_.step(Op::Add, bound.node, program_.constant(bound.extra));
}

Bound Bounds::at_most(NodeId node, int64_t extra) {
  const std::optional<int64_t> value = program_.value_of(node);
  const bool folds = value && *value < kMostExtra && *value > -kMostExtra;
  return folds ? Bound{program_.constant(0), *value + extra} : Bound{node, extra};
}

Bound Bounds::exactly(NodeId node) {
  const bool is_natural = is_never_negative(program_, node);
  Bound bound = at_most(
      is_natural ? node : program_.step(Op::Max, node, program_.step(Op::Subtract, program_.constant(0), node)));
  bound.may_be_negative = !is_natural;
  bound.exact = node;
  return bound;
}

Bound Bounds::constant(int64_t value) {
  Bound bound = exactly(program_.constant(value));
  if (value >= 0) bound.numbering = Numbering::kOfBlock;
  return bound;
}

MaybeBound Bounds::sum(const MaybeBound& a, const MaybeBound& b) {
  if (!a || !b) return std::nullopt;
  Bound bound = a->exact && b->exact ? exactly(program_.step(Op::Add, *a->exact, *b->exact))
                                     : Bound{program_.step(Op::Add, a->node, b->node), a->extra + b->extra,
                                             a->may_be_negative || b->may_be_negative};
  bound.numbering = std::min(a->numbering, b->numbering);
  return std::abs(bound.extra) < kMostExtra ? MaybeBound(bound) : std::nullopt;
}

MaybeBound Bounds::difference(const MaybeBound& a, const MaybeBound& b) {
  if (!a || !b) return std::nullopt;
  if (a->exact && b->exact) return exactly(program_.step(Op::Subtract, *a->exact, *b->exact));
  const MaybeBound most = a->may_be_negative || b->may_be_negative ? sum(a, b) : larger(a, b);
  return most ? MaybeBound({most->node, most->extra, true}) : std::nullopt;
}

MaybeBound Bounds::product(const MaybeBound& a, const MaybeBound& b) {
  if (!a || !b) return std::nullopt;
  const auto factor_of = [&](const Bound& bound) {
    return bound.exact ? program_.value_of(*bound.exact) : std::nullopt;
  };
  if (factor_of(*a) && !factor_of(*b)) return product(b, a);
  Bound bound = a->exact && b->exact ? exactly(program_.step(Op::Multiply, *a->exact, *b->exact))
                                     : at_most(program_.step(Op::Multiply, node_of(*a), node_of(*b)));
  bound.may_be_negative = a->may_be_negative || b->may_be_negative;
  const Numbering numbering = std::min(a->numbering, b->numbering);
  const int64_t most = numbering == Numbering::kOfBlock ? kMostForBlock : kMostForThread;
  if (factor_of(*b).value_or(0) <= most && (a->exact || b->exact)) bound.numbering = numbering;
  return bound;
}

MaybeBound Bounds::quotient(const MaybeBound& a, const MaybeBound& b) {
  if (!a) return std::nullopt;
  const NodeId least = b && b->exact ? program_.step(Op::Max, node_of(*b), program_.constant(1)) : program_.constant(1);
  Bound bound = at_most(program_.step(Op::CeilDivide, node_of(*a), least));
  bound.may_be_negative = a->may_be_negative || !b || b->may_be_negative;
  return bound;
}

MaybeBound Bounds::larger(const MaybeBound& a, const MaybeBound& b) {
  if (!a || !b) return std::nullopt;
  const NodeId zero = program_.constant(0);
  NodeId node = a->node == zero ? b->node : a->node;
  if (b->node != zero && b->node != node) node = program_.step(Op::Max, node, b->node);
  return Bound{node, std::max(a->extra, b->extra), a->may_be_negative || b->may_be_negative};
}

// Of an index that is clamped or masked, one side's bound is enough.
MaybeBound Bounds::smaller(const MaybeBound& a, const MaybeBound& b) {
  if (!a && !b) return std::nullopt;
  Bound bound = at_most(a && b ? program_.step(Op::Min, node_of(*a), node_of(*b)) : node_of(a ? *a : *b));
  bound.may_be_negative = !a || !b || a->may_be_negative || b->may_be_negative;
  return bound;
}

MaybeBound Bounds::of(const Input& input, Type type) {
  if (input.value != nullptr) return of(*input.value);
  if (!input.constant || *input.constant == INT64_MIN) return std::nullopt;
  if (type.bits != 32) return constant(*input.constant);
  const auto bits = static_cast<uint32_t>(*input.constant);
  return constant(type.family == 'u' ? int64_t{bits} : int64_t{static_cast<int32_t>(bits)});
}

MaybeBound Bounds::of(const Value& value) {
  // A value that is met again during its own derivation has no bound: it lies on a cycle that is not a counter.
  const auto [place, is_new] = known_.try_emplace(&value);
  if (is_new && depth_ < kMostDepth && program_.size() < kMostNodes) {
    ++depth_;
    place->second = derive(value);
    --depth_;
  }
  return place->second;
}

MaybeBound Bounds::derive(const Value& value) {
  if (value.definitions.empty()) return value.slot != nullptr ? of_special(value.slot->name) : std::nullopt;
  if (const Counter* counter = counters_.of(value)) return of_counter(*counter);
  MaybeBound bound = of(*value.definitions.front());
  for (const Operation* definition : std::span(value.definitions).subspan(1)) {
    if (bound) bound = larger(bound, of(*definition));
  }
  return bound;
}

MaybeBound Bounds::of_special(std::string_view name) {
  if (name == "%laneid" || name == "%warpid" || name.starts_with("%cluster_")) return at_most(program_.constant(63));
  const std::string_view stem = name.substr(0, name.find('.'));
  const bool of_block = stem == "%tid" || stem == "%ntid";
  const bool of_grid = stem == "%ctaid" || stem == "%nctaid";
  if (stem == name || (!of_block && !of_grid && !stem.ends_with("clusterid"))) return std::nullopt;
  const Extent& extent = of_block ? variant_.block : variant_.grid;
  const NodeId count = imported_[name.back() == 'x' ? extent.x() : name.back() == 'y' ? extent.y() : extent.z()];
  if (!of_block && !of_grid) return at_most(count);
  Bound bound = at_most(count, stem[1] == 'n' ? 0 : -1);
  if (stem[1] == 'n') bound.exact = count;
  bound.numbering = stem == "%tid" ? Numbering::kOfThread : Numbering::kOfBlock;
  return bound;
}

MaybeBound Bounds::of_field(const Field& field) {
  if (!is_integer(field.dtype)) return std::nullopt;
  if (field.source == Source::Value) return exactly(imported_[field.index]);
  return field.source == Source::Scalar ? MaybeBound(exactly(program_.leaf(Op::Scalar, field.index))) : std::nullopt;
}

MaybeBound Bounds::of(const Operation& definition) {
  if (program_.size() >= kMostNodes || definition.kind == Operation::Kind::kMemory) return std::nullopt;
  if (definition.kind == Operation::Kind::kField) return of_field(*definition.field);
  const std::span<const Input> copied = definition.copied();
  if (copied.empty()) return of_step(definition);
  const Type type{'s', result_type(*definition.step).bits};
  return copied.size() == 1 ? of(copied[0], type) : larger(of(copied[0], type), of(copied[1], type));
}

// Compilers write `a % c` as `a - (a / c) * c`, which is far smaller than its parts.
MaybeBound Bounds::of_remainder(const Operation& step) {
  const bool is_mad = step.is("mad") && step.inputs.size() == 3;
  const Operation* multiple = is_mad ? &step : step.is("sub") ? definition_of(step.inputs.back()) : nullptr;
  const Input& dividend = is_mad ? step.inputs[2] : step.inputs[0];
  if (multiple == nullptr || dividend.value == nullptr || (!is_mad && !multiple->is("mul"))) return std::nullopt;
  const Type type{'s', result_type(*step.step).bits};
  for (size_t side = 0; side < 2 && multiple->inputs.size() >= 2; ++side) {
    const Input& divisor = multiple->inputs[1 - side];
    if (is_mad && divisor.constant.value_or(0) >= 0) continue;
    if (!is_quotient_of(multiple->inputs[side], dividend.value, false, 0)) continue;
    const MaybeBound whole = of(*dividend.value);
    MaybeBound bound = smaller(whole, of(divisor, type));
    if (bound && whole) bound->may_be_negative = whole->may_be_negative;
    return bound;
  }
  return std::nullopt;
}

MaybeBound Bounds::of_step(const Operation& step) {
  const std::string_view op = step.step->opcode;
  Type type = source_type(*step.step);
  if (type.family == 'f' || result_type(*step.step).family == 'f' || step.inputs.empty()) return std::nullopt;
  if (op == "popc" || op == "clz" || op == "bfind") return at_most(program_.constant(64));
  if (op == "ld" || op == "ldu")
    return type.bits < 32 ? MaybeBound({program_.constant(0), 1 << type.bits, type.family == 's'}) : std::nullopt;
  if (step.outputs.size() != 1) return std::nullopt;
  if (const MaybeBound remainder = of_remainder(step)) return remainder;

  // The low half of a sum or a product is the same for either sign, and a constant there is most likely a small one.
  const bool keeps_sign = step.step->has("wide") || step.step->has("hi") || op == "div" || op == "rem" || op == "min";
  if (!keeps_sign) type.family = 's';
  const auto operand = [&](size_t i) { return i < step.inputs.size() ? of(step.inputs[i], type) : std::nullopt; };
  if (op == "cvt")
    return operand(0) || type.bits >= 32 ? operand(0) : MaybeBound({program_.constant(0), 1 << type.bits, true});
  if (op == "abs" || op == "neg" || op == "not") return difference(constant(op == "not" ? -1 : 0), operand(0));
  if (op == "add") return sum(operand(0), operand(1));
  if (op == "sub") return difference(operand(0), operand(1));
  if (op == "mul" || op == "mad" || op == "mul24" || op == "mad24") {
    MaybeBound bound = product(operand(0), operand(1));
    if (step.step->has("hi")) bound = type.bits < 64 ? quotient(bound, constant(int64_t{1} << type.bits)) : operand(0);
    return op.starts_with("mad") ? sum(bound, operand(2)) : bound;
  }
  if (op == "div") return quotient(operand(0), operand(1));
  if (op == "rem" || op == "min") return smaller(operand(0), operand(1));
  if (op == "max") return larger(operand(0), operand(1));
  return of_bits(step, operand(0), operand(1));
}

MaybeBound Bounds::of_bits(const Operation& step, const MaybeBound& a, const MaybeBound& b) {
  const std::string_view op = step.step->opcode;
  const Type type = source_type(*step.step);
  const int64_t count = step.last_constant().value_or(-1);
  const MaybeBound power = count >= 0 && count < 63 ? MaybeBound(constant(int64_t{1} << count)) : std::nullopt;
  if (op == "or" || op == "xor") return sum(a, b);
  if (op == "shl") return product(a, power);
  if (op == "bfe" && power) return type.family == 'u' ? smaller(a, power) : a;
  if (op == "shr") {
    const bool is_small = power && type.family != 's' && count < type.bits && type.bits - count <= 16;
    return is_small ? at_most(program_.constant(int64_t{1} << (type.bits - count))) : quotient(a, power);
  }
  if (op != "and") return std::nullopt;
  // A negative mask only clears low bits. One that keeps the low 31 or more is a cast, which is what may wrap.
  if (b && (b->may_be_negative || count >= INT32_MAX / 2))
    return a ? MaybeBound({a->node, a->extra, a->may_be_negative}) : a;
  MaybeBound bound = count >= 0 && count < kMostForBlock ? smaller(std::nullopt, b) : smaller(a, b);
  if (bound && b) bound->may_be_negative = false;
  return bound;
}

MaybeBound Bounds::of_starts(const Counter& counter) {
  MaybeBound bound = constant(0);
  for (const auto& [operation, input] : counter.starts) {
    const bool computes = input.value == nullptr && !input.constant;
    bound = larger(bound, computes ? of(*operation) : of(input, {'s', result_type(*operation->step).bits}));
  }
  return bound;
}

MaybeBound Bounds::trips_of(const ExitTest& test, Loop loop) {
  const Type type{'s', test.type.bits};
  const auto is_inside = [&](const Counter::Part& part) { return loop.holds(part.operation->position()); };
  const MaybeBound step = of(std::ranges::find_if(test.counter->increments, is_inside)->input, type);
  return sum(quotient(sum(of_starts(*test.counter), of(test.limit, type)), step), constant(1));
}

// A counter that ends its own loop stops within one increment of its limit. Any other is incremented once for each
// iteration.
MaybeBound Bounds::of_counter(const Counter& counter) {
  MaybeBound reach = of_starts(counter);
  MaybeBound beyond = constant(0);
  for (const Counter::Part& increment : counter.increments) {
    const Type type{'s', result_type(*increment.operation->step).bits};
    MaybeBound added = of(increment.input, type);
    for (const Loop& loop : counters_.loops_of(counter, increment)) {
      std::vector<ExitTest> tests = counters_.exits_of(*increment.operation->routine, loop);
      const auto tests_another_counter = [&](const ExitTest& test) { return test.counter->members != counter.members; };
      const bool ends_itself = !std::ranges::all_of(tests, tests_another_counter);
      if (ends_itself) std::erase_if(tests, tests_another_counter);
      MaybeBound most = tests.empty() ? std::nullopt : MaybeBound(constant(0));
      for (const ExitTest& test : tests) most = larger(most, ends_itself ? of(test.limit, type) : trips_of(test, loop));
      if (ends_itself) reach = larger(reach, most);
      if (!ends_itself) added = product(added, most);
    }
    if (added && increment.operation->is("sub")) added->may_be_negative = true;
    beyond = sum(beyond, added);
  }
  const MaybeBound bound = sum(reach, beyond);
  return bound ? MaybeBound({bound->node, bound->extra, bound->may_be_negative}) : bound;
}

}  // namespace crosswarp::proof
