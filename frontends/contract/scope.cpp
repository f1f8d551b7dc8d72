#include "frontends/contract/scope.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

using Kind = Expression::Kind;

constexpr int kMaxDepth = 512;  // Through lets.

// What a tensor is worth as the source of a symbol: the lower the better. An output may be left out,
// and its shape is then found from the others.
int precedence(const Declaration& tensor) {
  if (tensor.mode != Mode::Out) return tensor.optional ? 1 : 0;
  return tensor.optional ? 3 : 2;
}

}  // namespace

Scope::Scope(const Contract& contract, const Row& row, std::optional<ptx::Shape> fixed_block)
    : contract_(contract), parameters_(contract.signature.parameters), row_(row), fixed_block_(fixed_block) {
  for (const WrittenStep& step : contract.steps) {
    if (step.kind != StepKind::For || std::ranges::count(counters_, step.name) > 0) continue;
    if (counters_.size() == kMaxCounters) refuse(step.where, "its loops have more than {} counters", kMaxCounters);
    if (!sources(step.name).empty()) refuse(step.where, "{} cannot name a counter: it is already a size", step.name);
    counters_.push_back(step.name);
  }
  for (const Declaration& tensor : contract.temporaries) {
    if (!sources(tensor.name).empty())
      refuse(tensor.where, "{} cannot name a temporary: it is already a size", tensor.name);
  }
}

NodeId Scope::lower(const Expression& expression) {
  const Number number = lower_number(expression);
  if (number.is_float) {
    refuse(expression.where, "`{}` is a float, but an integer is wanted: round it with floor or ceil", expression.text);
  }
  return number.node;
}

Number Scope::lower_number(const Expression& expression) {
  const Number number = lower_unchecked(expression);
  if (const Fault fault = program_.fault_of(number.node); fault != Fault::kNone) {
    refuse(expression.where, "`{}` {}", expression.text, describe(fault));
  }
  return number;
}

Number Scope::lower_unchecked(const Expression& expression) {
  // Well past what a variant may keep, and well short of what a NodeId holds.
  if (program_.size() > 16 * kMaxNodes) refuse(expression.where, "its expressions take more than {} steps", kMaxNodes);
  const auto axis = static_cast<size_t>(expression.integer);
  if (!contract_.steps.empty() && (expression.kind == Kind::kBlock || expression.kind == Kind::kGrid))
    refuse(expression.where, "an operator has no {}", expression.text);
  switch (expression.kind) {
    case Kind::kInteger: return {program_.constant(expression.integer)};
    case Kind::kFloat: return {program_.constant(to_bits(expression.real)), true};
    case Kind::kString: refuse(expression.where, "{} is a string, but a number is wanted", expression.text);
    case Kind::kName: return lower_name(expression);
    case Kind::kSource: return ask_source(expression);
    case Kind::kSizeof: {
      const bool is_dtype = dtype_named(expression.name) || std::get_if<DType>(find_constant(row_, expression.name));
      if (!is_dtype && contract_.can_ask_source) return ask_source(expression);
      const size_t size = size_of(dtype_called(expression.name, expression.where));
      return {remember(expression.text, program_.constant(static_cast<int64_t>(size)))};
    }
    case Kind::kTensor: return {lower_term(expression)};
    case Kind::kTile: return {lower_tile(expression)};
    case Kind::kBlock: return {remember(expression.text, block(axis))};
    case Kind::kGrid: return {remember(expression.text, grid(axis))};
    case Kind::kApply: break;
  }
  return lower_operation(expression);
}

Number Scope::lower_operation(const Expression& expression) {
  if (expression.operands.empty()) return {remember(expression.text, program_.leaf(expression.op))};
  if (++depth_ > kMaxDepth) refuse(expression.where, "expressions and lets are nested more than {} deep", kMaxDepth);
  std::vector<Number> operands;
  operands.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands) operands.push_back(lower_unchecked(operand));
  --depth_;
  if (expression.op >= Op::Less && expression.op <= Op::NotEqual) {
    round_to_scalar(operands.front(), operands.back());
    round_to_scalar(operands.back(), operands.front());
  }
  return combine(program_, expression, operands);
}

// A caller's 0.1 has been rounded to the scalar's dtype, and must still equal the contract's 0.1.
void Scope::round_to_scalar(Number& constant, const Number& other) {
  const std::optional<int64_t> bits = program_.value_of(constant.node);
  const Node scalar = program_[other.node];
  if (!constant.is_float || !bits || scalar.op() != Op::FloatScalar) return;
  const double rounded = round_float(to_real(*bits), dtype(scalar.a()));
  if (rounded != 0 && encode_float(to_real(*bits), dtype(scalar.a())))
    constant.node = program_.constant(to_bits(rounded));
}

Number Scope::ask_source(const Expression& expression, const std::string& complaint) {
  if (const Constant* answer = find_constant(row_, expression.text)) return lower_constant(expression, *answer);
  if (!contract_.can_ask_source) {
    refuse(expression.where, "{}",
           complaint.empty()
               ? formatted("`{}` is C++, which only the contract of a .cu source can read", expression.text)
               : complaint);
  }
  const auto place = std::ranges::find(questions_, expression.text, &Question::text) - questions_.begin();
  if (place == std::ssize(questions_))
    questions_.push_back({.text = expression.text, .where = expression.where, .complaint = complaint});
  return {program_.leaf(Op::DeviceSms, 0, -1 - place)};  // As for a block that is not known yet.
}

Number Scope::lower_constant(const Expression& expression, const Constant& value) {
  const std::string& name = expression.text;
  if (const auto* integer = std::get_if<int64_t>(&value)) return {remember(name, program_.constant(*integer))};
  if (const auto* boolean = std::get_if<bool>(&value)) return {remember(name, program_.constant(*boolean ? 1 : 0))};
  if (const auto* real = std::get_if<double>(&value)) return {program_.constant(to_bits(*real)), true};
  if (std::ranges::any_of(row_, [&](const NamedConstant& it) { return it.is_answer && it.name == name; }))
    refuse(expression.where, "`{}` is {}, but a contract's integers are i64", name, std::get<std::string>(value));
  refuse(expression.where, "{} is no number, but an expression takes only numbers", name);
}

Number Scope::lower_name(const Expression& expression) {
  const std::string& name = expression.name;
  if (const auto index = parameter(expression)) return lower_scalar(expression, *index);
  if (const auto let = std::ranges::find(contract_.lets, name, &Let::name); let != contract_.lets.end()) {
    const Number number = define(name, expression.where, [&] { return lower_unchecked(let->value); });
    // A Constant node does not say that it is a float, so a refusal could not show it.
    if (!number.is_float || !program_.value_of(number.node)) remember(name, number.node);
    return number;
  }
  if (is_batch(name)) return {remember(name, program_.leaf(Op::Batch))};
  if (const auto value = named_constant(name)) return lower_constant(expression, *value);
  if (const auto counter = std::ranges::find(counters_, name); counter != counters_.end())
    return {remember(name, program_.leaf(Op::Counter, 0, counter - counters_.begin()))};
  const std::vector<Sighting> found = sources(name);
  if (found.empty() && name == "occupancy" && contract_.steps.empty())
    return {remember(name, program_.leaf(Op::Occupancy))};
  if (found.empty()) return lower_unbound(expression);
  return {remember(name, first_present(found),
                   joined(found, " or ", [&](const Sighting& source) { return parameters_[source.tensor].name; }))};
}

Number Scope::lower_scalar(const Expression& expression, uint16_t index) {
  const std::string& name = expression.name;
  if (is_tensor(parameters_[index])) {
    refuse(expression.where, "{0} is a tensor, but an integer is wanted, such as {0}.size or {0}.shape[0]", name);
  }
  const bool is_real = !is_integer(dtype(index));
  return {remember(name, program_.leaf(is_real ? Op::FloatScalar : Op::Scalar, index)), is_real};
}

NodeId Scope::lower_term(const Expression& expression, const Declaration& temporary) {
  const int64_t rank = std::ssize(temporary.dims);
  const int64_t axis = expression.integer + (expression.integer < 0 ? rank : 0);
  const bool has_axis = axis >= 0 && axis < rank && (!temporary.batch || expression.integer < 0);
  if (expression.op == Op::Present) return program_.constant(1);
  if (expression.op != Op::Size && !has_axis)
    refuse(expression.where, "{} has no dim {}", temporary.name, expression.integer);
  const auto compute = [&] {
    if (expression.op == Op::Shape) return Number{lower(temporary.dims[axis])};
    const bool is_size = expression.op == Op::Size;
    NodeId product = is_size && temporary.batch ? program_.leaf(Op::Batch) : program_.constant(1);
    for (const Expression& dim : temporary.dims | std::views::drop(is_size ? 0 : axis + 1))
      product = program_.step(Op::Multiply, product, lower(dim));
    return Number{product};
  };
  return remember(expression.text, define(expression.text, expression.where, compute).node);
}

NodeId Scope::lower_term(const Expression& expression) {
  const auto temporary = std::ranges::find(contract_.temporaries, expression.name, &Declaration::name);
  if (temporary != contract_.temporaries.end()) return lower_term(expression, *temporary);
  const auto index = contract_.signature.index_of(expression.name);
  if (!index || !is_tensor(parameters_[*index])) {
    refuse(expression.where, "{} is no tensor of the signature", expression.name);
  }
  const Declaration& tensor = parameters_[*index];
  int64_t axis = expression.integer;
  if (expression.op == Op::Shape || expression.op == Op::Stride) {
    const auto rank = static_cast<int64_t>(tensor.batch ? kMaxRank : tensor.dims.size());
    if (axis < -rank || axis >= rank) {
      refuse(expression.where, "{} has no axis {}: its rank is {}{}", tensor.name, axis, tensor.batch ? "at most " : "",
             rank);
    }
    if (axis < 0 && !tensor.batch) axis += rank;
  }
  if (expression.op == Op::Present && !tensor.optional) return program_.constant(1);
  return remember(expression.text, program_.leaf(expression.op, *index, axis));
}

NodeId Scope::lower_tile(const Expression& expression) {
  const auto& partition = contract_.partition;
  const auto tiled = std::ranges::find(partition, contract_.signature.index_of(expression.name), &Tiled::parameter);
  if (tiled == partition.end()) refuse(expression.where, "{} has no tile in `partition`", expression.name);
  const int64_t axes = std::ssize(tiled->sizes);
  const int64_t axis = expression.integer + (expression.integer < 0 ? axes : 0);
  if (axis < 0 || axis >= axes) {
    refuse(expression.where, "the tile of {} has no axis {}: it has {}", expression.name, expression.integer, axes);
  }
  const std::string name = formatted("{}.tile[{}]", expression.name, axis);
  return remember(expression.text,
                  define(name, expression.where, [&] { return Number{lower(tiled->sizes[axis])}; }).node);
}

Number Scope::define(const std::string& name, const Location& where, const std::function<Number()>& compute) {
  if (const auto found = defined_.find(name); found != defined_.end()) return found->second;
  if (const auto first = std::ranges::find(defining_, name); first != defining_.end()) {
    refuse(where, "{0} depends on itself: {1} -> {0}", name,
           joined(std::ranges::subrange(first, defining_.end()), " -> "));
  }
  defining_.push_back(name);
  const Number number = compute();
  defining_.pop_back();
  return defined_[name] = number;
}

NodeId Scope::remember(const std::string& name, NodeId node, const std::string& origin) {
  if (std::ranges::count(names_, name, &Name::name) == 0)
    names_.push_back({.name = name, .node = node, .origin = origin});
  return node;
}

std::optional<Constant> Scope::constant(const Expression& expression) {
  if (expression.kind == Kind::kString) return expression.name;
  if (expression.kind == Kind::kName) {
    if (auto value = named_constant(expression.name)) return value;
  }
  const Number number = lower_number(expression);
  const std::optional<int64_t> value = program_.value_of(number.node);
  if (value && number.is_float) return to_real(*value);
  return value;
}

std::optional<uint16_t> Scope::parameter(const Expression& expression) const {
  return expression.kind == Kind::kName ? contract_.signature.index_of(expression.name) : std::nullopt;
}

bool Scope::is_null(const Expression& expression) const {
  const std::string& name = expression.name;
  return expression.kind == Kind::kName && (name == "null" || name == "None") && !is_defined(name);
}

bool Scope::knows(const std::string& name) const {
  return is_defined(name) || is_batch(name) || named_constant(name) || !sources(name).empty();
}

bool Scope::is_defined(const std::string& name) const {
  return contract_.signature.index_of(name) || find_constant(row_, name) != nullptr ||
         std::ranges::count(contract_.lets, name, &Let::name) > 0;
}

// In a signature without `...`, `batch` is a symbol like any other.
bool Scope::is_batch(const std::string& name) const {
  return name == "batch" && !is_defined(name) && std::ranges::any_of(parameters_, &Declaration::batch);
}

std::optional<Constant> Scope::named_constant(const std::string& name) const {
  if (const Constant* value = find_constant(row_, name)) return *value;
  if (is_defined(name)) return std::nullopt;
  if (const auto boolean = boolean_named(name)) return *boolean;
  if (const auto named = dtype_named(name)) return *named;
  return std::nullopt;
}

DType Scope::dtype(uint16_t parameter) const {
  return dtype_called(parameters_[parameter].type, parameters_[parameter].type_where);
}

DType Scope::dtype_called(const std::string& name, const Location& where) const {
  if (const auto named = dtype_named(name)) return *named;
  if (const auto* bound = std::get_if<DType>(find_constant(row_, name))) return *bound;
  refuse(where, "`{}` is neither a name in `types` nor a dtype: {}", name,
         joined(kDTypes, ", ", [](const DTypeInfo& known) { return known.name; }));
}

// The tensors to take a symbol from, best first, up to one that is always there.
std::vector<Scope::Sighting> Scope::sources(const std::string& symbol, std::optional<uint16_t> except) const {
  std::vector<Sighting> found;
  for (size_t index = 0; index < parameters_.size(); ++index) {
    const std::vector<Expression>& dims = parameters_[index].dims;
    const auto dim =
        std::ranges::find_if(dims, [&](const auto& each) { return each.kind == Kind::kName && each.name == symbol; });
    if (dim != dims.end() && except != index) {
      found.push_back({static_cast<uint16_t>(index), axis_of(parameters_[index], dim - dims.begin())});
    }
  }
  std::ranges::stable_sort(found, {}, [&](const Sighting& source) { return precedence(parameters_[source.tensor]); });
  const auto last =
      std::ranges::find_if(found, [&](const auto& source) { return !parameters_[source.tensor].optional; });
  if (last != found.end()) found.erase(last + 1, found.end());
  return found;
}

NodeId Scope::first_present(const std::vector<Sighting>& sources) {
  NodeId node = program_.leaf(Op::Shape, sources.back().tensor, sources.back().axis);
  for (const Sighting& source : sources | std::views::reverse | std::views::drop(1)) {
    const NodeId present = program_.leaf(Op::Present, source.tensor);
    node = program_.step(Op::Select, present, program_.leaf(Op::Shape, source.tensor, source.axis), node);
  }
  return node;
}

Expr Scope::dim(uint16_t tensor, size_t index) {
  const Expression& written = parameters_[tensor].dims[index];
  Expr dim{.node = lower(written), .text = written.text};
  if (const auto size = program_.value_of(dim.node); size && *size < 0) {
    refuse(written.where, "{} has a dim of {}, but none may be negative", parameters_[tensor].name, *size);
  }
  const bool is_symbol = written.kind == Kind::kName && !is_defined(written.name) && !is_batch(written.name) &&
                         !named_constant(written.name);
  if (!is_symbol || parameters_[tensor].mode != Mode::Out || sources(written.name).back().tensor != tensor) return dim;

  // This output binds the symbol. If another output has it too, either may be left out.
  const std::vector<Sighting> others = sources(written.name, tensor);
  const auto axis = static_cast<size_t>(std::ranges::find(parameters_[tensor].dims, written.text, &Expression::text) -
                                        parameters_[tensor].dims.begin());
  if (others.empty() || parameters_[others.back().tensor].optional || axis != index) return dim;
  if (others.size() == 1) return term(Op::Shape, others[0].tensor, others[0].axis);
  return {.node = first_present(others), .text = written.text};
}

Expr Scope::term(Op op, uint16_t tensor, int64_t axis) {
  const std::string& name = parameters_[tensor].name;
  const std::string text =
      op == Op::Size ? name + ".size" : formatted("{}.{}[{}]", name, op == Op::Shape ? "shape" : "stride", axis);
  return {.node = remember(text, program_.leaf(op, tensor, axis)), .text = text};
}

Expr Scope::extent(uint16_t tensor, size_t axis) {
  if (!parameters_[tensor].batch) return dim(tensor, axis);
  if (axis > 0) return dim(tensor, axis - 1);
  const NodeId batch = program_.leaf(Op::Batch);
  return {.node = is_batch("batch") ? remember("batch", batch) : batch, .text = "batch"};
}

Expr Scope::tile_count(const Tiled& tiled, size_t axis) {
  const NodeId one = program_.constant(1);
  if (axis >= tiled.sizes.size()) return {.node = one, .text = "1"};
  const auto along = [&](size_t own) -> Expr {
    const Expr whole = extent(tiled.parameter, own);
    // An empty axis may have a tile of size 0.
    const NodeId size = program_.step(Op::Max, lower(tiled.sizes[own]), one);
    return {.node = program_.step(Op::CeilDivide, whole.node, size),
            .text = formatted("cdiv({}, {})", whole.text, tiled.sizes[own].text)};
  };
  if (tiled.sizes.size() <= 3) return along(axis);
  if (axis > 0) return along(axis + 1);
  const Expr first = along(0);
  const Expr second = along(1);
  return {.node = program_.step(Op::Multiply, first.node, second.node), .text = first.text + " * " + second.text};
}

NodeId Scope::block(size_t axis) {
  if (contract_.block.empty()) {
    if (fixed_block_) return program_.constant(fixed_block_->at(axis));
    // Not compiled yet: a node that is no constant and equals no other stands in.
    return program_.leaf(Op::DeviceSms, 0, static_cast<int64_t>(axis) + 1);
  }
  if (axis >= contract_.block.size()) return program_.constant(1);
  const Expression& written = contract_.block[axis];
  return define(formatted("block.{}", "xyz"[axis]), written.where, [&] { return Number{lower(written)}; }).node;
}

NodeId Scope::grid(size_t axis) {
  if (!contract_.partition.empty()) {
    const Tiled& first = contract_.partition.front();
    return define(formatted("grid.{}", "xyz"[axis]), first.where, [&] { return Number{tile_count(first, axis).node}; })
        .node;
  }
  if (axis >= contract_.grid.size()) return program_.constant(1);
  const Expression& written = contract_.grid[axis];
  const auto blocks = [&] {
    const NodeId count = lower(written);
    return Number{contract_.grid_counts_threads ? program_.step(Op::CeilDivide, count, block(axis)) : count};
  };
  return define(formatted("grid.{}", "xyz"[axis]), written.where, blocks).node;
}

Number Scope::lower_unbound(const Expression& expression) {
  if (expression.name == "inf") return {program_.constant(to_bits(std::numeric_limits<double>::infinity())), true};
  if (expression.name == "batch") refuse(expression.where, "`batch` is the product of `...`, which no tensor has");
  if (std::ranges::count(contract_.temporaries, expression.name, &Declaration::name) > 0)
    refuse(expression.where, "{0} is a tensor, but an integer is wanted, such as {0}.size", expression.name);
  if (expression.name == "occupancy") refuse(expression.where, "`occupancy` is a kernel's, and an operator has none");
  std::vector<std::string_view> known;
  for (const Declaration& declared : parameters_) {
    known.push_back(declared.name);
    for (const Expression& dim : declared.dims) {
      if (dim.kind == Kind::kName) known.push_back(dim.name);
    }
  }
  for (const Declaration& tensor : contract_.temporaries) known.push_back(tensor.name);
  for (const Let& let : contract_.lets) known.push_back(let.name);
  for (const NamedConstant& constant : row_) known.push_back(constant.name);
  return ask_source(expression, formatted("{}{}`: it is no parameter, bare dim, `let` or constant{}", kUnknownName,
                                          expression.name, suggestion(expression.name, known)));
}

}  // namespace crosswarp
