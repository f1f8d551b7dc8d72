#include "abi/contract/binding/inference.h"

#include <algorithm>
#include <memory>

#include "abi/contract/binding/binding.h"
#include "abi/contract/binding/explain.h"

namespace crosswarp {
namespace {

using SymbolicOperand = BasicOperand<cw_dim>;

// A call's arguments, with any of their sizes and integers a symbol.
class SymbolicCall {
 public:
  SymbolicCall(const Kernel& kernel, std::span<const cw_arg> args) : kernel_(kernel), given_(args.size()) {
    for (size_t i = 0; i < args.size(); ++i) {
      given_[i].arg = args[i];
      if (i < kernel.parameters.size()) within([&] { return kernel.parameters[i].name; }, [&] { read(given_[i]); });
    }
  }

  // The call as a launch would take it, with `number` of each size and symbol. Its tensors are row-major unless it is
  // `with_strides`, and far apart. It refers to this object, and lasts until the next one is made.
  Arguments concrete(const std::function<int64_t(cw_dim)>& number, bool with_strides) {
    std::vector<cw_arg> args;
    for (Given& given : given_) {
      args.push_back(given.arg.kind == CW_ARG_SYMBOL ? cw_arg_int(number({0, given.arg.value.symbol})) : given.arg);
      if (given.arg.kind != CW_ARG_TYPE) continue;
      const size_t rank = given.shape.size();
      given.numbers.assign(2 * rank, 0);
      std::ranges::transform(given.shape, given.numbers.begin(), number);
      const bool is_strided = with_strides && !given.strides.empty();
      if (is_strided) std::ranges::transform(given.strides, given.numbers.data() + rank, number);
      given.view = {reinterpret_cast<void*>(args.size() << 56),
                    {kDLCPU, 0},
                    static_cast<int32_t>(rank),
                    given.dtype,
                    given.numbers.data(),
                    is_strided ? given.numbers.data() + rank : nullptr};
      args.back() = {CW_ARG_VIEW, given.arg.flags, {.view = &given.view}};
    }
    return {kernel_, args, {}};
  }

  // `typed` is the operand as Binding::check_types left it.
  SymbolicOperand operand(const Symbols& symbols, const Promise& promise, size_t index, const Operand& typed) const {
    SymbolicOperand operand{.value = {typed.value}, .rank = typed.rank, .present = typed.present, .fault = typed.fault};
    if (index >= given_.size()) return operand;
    const Given& given = given_[index];
    if (given.arg.kind == CW_ARG_TYPE) {
      operand.value = symbols.product(given.shape).dim;
      operand.shape = given.shape.data();
      operand.strides = given.strides.empty() ? nullptr : given.strides.data();
    } else if (given.arg.kind == CW_ARG_SYMBOL) {
      operand.value.symbol = given.arg.value.symbol;
      const auto reads_it = [&](const Node& node) { return node.op() == Op::FloatScalar && node.a() == index; };
      if (std::ranges::any_of(promise.program, reads_it)) {
        const auto real = static_cast<double>(symbols.number(operand.value));
        const DType dtype = promise.arguments[index].dtype;
        if (encode_float(real, dtype)) operand.value = {to_bits(round_float(real, dtype))};
      }
    }
    return operand;
  }

 private:
  struct Given {
    cw_arg arg;
    DLDataType dtype;
    std::vector<cw_dim> shape;
    std::vector<cw_dim> strides;
    // Of the last concrete call.
    std::vector<int64_t> numbers;
    DLTensor view;
  };

  static void read(Given& given) {
    const auto copy = [&](const auto* tensor) {
      if (tensor == nullptr) fail(Code::kUsage, "it is null, but must be a tensor");
      if (tensor->ndim < 0 || std::cmp_greater(tensor->ndim, kMaxRank)) {
        fail(Code::kContract, "it has rank {}, but 0 to {} are supported", tensor->ndim, kMaxRank);
      }
      if (tensor->ndim > 0 && tensor->shape == nullptr) fail(Code::kUsage, "its shape is null");
      given.arg.kind = CW_ARG_TYPE;
      given.dtype = tensor->dtype;
      for (int32_t axis = 0; axis < tensor->ndim; ++axis) {
        given.shape.push_back({tensor->shape[axis]});
        if (tensor->strides != nullptr) given.strides.push_back({tensor->strides[axis]});
      }
    };
    if (given.arg.kind == CW_ARG_TYPE) copy(given.arg.value.type);
    if (given.arg.kind == CW_ARG_VIEW) copy(given.arg.value.view);
    if (given.arg.kind == CW_ARG_SYMBOL && given.arg.value.symbol == nullptr) fail(Code::kUsage, "its symbol is null");
  }

  const Kernel& kernel_;
  std::vector<Given> given_;
};

// One promise, and a call that has its dtypes and ranks. A node is evaluated only when it is needed.
class Candidate {
 public:
  Candidate(const Symbols& symbols, const Promise& promise, std::vector<SymbolicOperand> operands)
      : symbols_(symbols),
        promise_(promise),
        operands_(std::move(operands)),
        inputs_(inputs_of<cw_dim>(promise.arguments, operands_)),
        values_(promise.program.size()),
        outputs_(operands_.size()) {}

  const std::vector<std::optional<InferredOutput>>& outputs() const { return outputs_; }

  bool shape_outputs() {
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (operands_[i].fault == Fault::kOmitted && !shape_output(i)) return false;
    }
    return true;
  }

  bool takes_sizes(const Kernel& kernel) {
    const auto value_of = [&](NodeId node) { return value(node); };
    const auto is_negative = [&](cw_dim size) { return symbols_.is(CW_SYMBOL_LESS, size, {}); };
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (outputs_[i] && std::ranges::any_of(outputs_[i]->shape, is_negative)) return false;
      if (outputs_[i] || !operands_[i].present) continue;
      if (!is_tensor(kernel.parameters[i]) && !fits(operands_[i].value, promise_.arguments[i].dtype)) return false;
      if (find_wrong_dim(symbols_, inputs_, promise_.arguments[i], operands_[i], value_of)) return false;
    }
    return std::ranges::all_of(promise_.conditions, [&](const Expr& it) { return symbols_.holds(value(it.node)); });
  }

  // Whatever the symbols stand for.
  bool has_outputs_of(const Candidate& other) const {
    const auto is_same_size = [&](cw_dim a, cw_dim b) { return symbols_.is(CW_SYMBOL_SAME, a, b); };
    return std::ranges::equal(outputs_, other.outputs_, [&](const auto& a, const auto& b) {
      return !a || (a->dtype == b->dtype && std::ranges::equal(a->shape, b->shape, is_same_size));
    });
  }

  bool has_layouts_of(const Candidate& other) const {
    const auto layout = [](const Argument& it) { return std::tuple(it.layout, it.align, is_index32(it)); };
    return std::ranges::equal(promise_.arguments, other.promise_.arguments, {}, layout, layout);
  }

 private:
  Symbols::Value value(NodeId node) {
    if (!values_[node]) {
      values_[node] = evaluate_node(symbols_, inputs_, promise_.program[node], [&](NodeId it) { return value(it); });
    }
    return *values_[node];
  }

  // A scalar that is a number has been held to its dtype already.
  bool fits(cw_dim scalar, DType dtype) const {
    if (scalar.symbol == nullptr || (is_float(dtype) && dtype != DType::F16)) return true;
    const auto [least, most] = dtype == DType::F16 ? IntegerRange{-65519, 65519} : range_of(dtype);
    return (least == INT64_MIN || !symbols_.is(CW_SYMBOL_LESS, scalar, {least})) &&
           (most >= INT64_MAX || !symbols_.is(CW_SYMBOL_LESS, {static_cast<int64_t>(most)}, scalar));
  }

  bool shape_output(size_t index) {
    const Argument& wanted = promise_.arguments[index];
    if (wanted.batch && !inputs_.batch) return false;
    std::vector<cw_dim>& shape = outputs_[index].emplace(wanted.dtype).shape;
    if (wanted.batch) shape.assign(inputs_.batch->begin(), inputs_.batch->end());
    for (const Expr& dim : wanted.dims) {
      const Symbols::Value size = value(dim.node);
      if (size.fault != Fault::kNone || (size.dim.symbol == nullptr && size.dim.value < 0)) return false;
      shape.push_back(size.dim);
    }
    const Symbols::Value count = symbols_.product(shape);
    operands_[index] = {count.dim, shape.data(), nullptr, static_cast<int32_t>(shape.size()), true, Fault::kNone};
    // A node that wanted this output's shape can now have it.
    for (auto& known : values_) {
      if (known && known->fault == Fault::kOmitted) known.reset();
    }
    return shape.size() <= kMaxRank && count.fault == Fault::kNone;
  }

  const Symbols& symbols_;
  Promise promise_;
  std::vector<SymbolicOperand> operands_;
  BasicInputs<cw_dim> inputs_;
  std::vector<std::optional<Symbols::Value>> values_;
  std::vector<std::optional<InferredOutput>> outputs_;
};

// The call is lost anyway, so its symbols may as well be given their values, for the message.
[[noreturn]] void refuse_call(const Kernel& kernel, SymbolicCall& call, const Symbols& symbols) {
  const auto has_op = [&](Op op) {
    return std::ranges::any_of(kernel.variants,
                               [&](const Variant& it) { return std::ranges::count(it.program, op, &Node::op) > 0; });
  };
  Arguments arguments = call.concrete([&](cw_dim dim) { return symbols.number(dim); }, has_op(Op::Stride));
  const auto binding = std::make_unique<Binding>(kernel, arguments, Surroundings());
  const bool reads_device = has_op(Op::DeviceSms) || has_op(Op::DeviceCapability) || has_op(Op::DeviceShared);
  std::vector<Error> reasons;
  for (const Variant& variant : kernel.variants) {
    std::optional<Error> reason;
    if (binding->check_types(promise_of(variant), Verdict(reason))) {
      const Surroundings around = reads_device ? symbols.surroundings() : Surroundings();
      std::make_unique<Binding>(kernel, arguments, around)->bind(promise_of(variant), Verdict(reason));
    }
    reasons.push_back(reason.value_or(Error(Code::kUsage, "the callback for symbols contradicts itself")));
  }
  throw combine_reasons(kernel, reasons);
}

}  // namespace

Inference infer(const Kernel& kernel, std::span<const cw_arg> args, const Symbols& symbols, bool defers_checks) {
  SymbolicCall call(kernel, args);
  // Dtypes and ranks do not depend on what the symbols stand for.
  Arguments typed = call.concrete([](cw_dim dim) { return dim.symbol == nullptr ? dim.value : 1; }, false);
  const auto binding = std::make_unique<Binding>(kernel, typed, Surroundings());
  std::vector<std::unique_ptr<Candidate>> candidates;
  for (const Variant& variant : kernel.variants) {
    const Promise promise = promise_of(variant);
    if (!binding->check_types(promise, {})) continue;
    std::vector<SymbolicOperand> operands(typed.count);
    for (size_t i = 0; i < typed.count; ++i) operands[i] = call.operand(symbols, promise, i, typed.operands[i]);
    auto candidate = std::make_unique<Candidate>(symbols, promise, std::move(operands));
    if (candidate->shape_outputs()) candidates.push_back(std::move(candidate));
  }
  const auto differs = [&](const auto& other) { return !candidates.front()->has_outputs_of(*other); };
  if (!defers_checks || std::ranges::any_of(candidates, differs)) {
    std::erase_if(candidates, [&](const auto& it) { return !it->takes_sizes(kernel); });
  }
  if (candidates.empty()) refuse_call(kernel, call, symbols);
  const Candidate& first = *candidates.front();
  if (std::ranges::any_of(candidates, [&](const auto& it) { return !first.has_layouts_of(*it) && differs(it); })) {
    fail(Code::kContract, "its outputs depend on the arguments' layout or alignment, which only a launch knows");
  }
  return {first.outputs(), std::ranges::none_of(candidates, differs)};
}

bool is_inferable(const Kernel& kernel, const Promise& promise, size_t output) {
  const auto is_known = [&](size_t index) { return kernel.parameters[index].mode != Mode::Out || index < output; };
  bool has_batch = false;
  for (size_t i = 0; i < promise.arguments.size(); ++i) has_batch |= promise.arguments[i].batch && is_known(i);
  std::vector<bool> has_value;
  for (const Node& node : promise.program) {
    const std::array operands{node.a(), node.b(), node.c()};
    const bool reads_sizes = node.op() >= Op::Size && node.op() <= Op::Stride;
    has_value.push_back((!reads_sizes || is_known(node.a())) && (node.op() != Op::Batch || has_batch) &&
                        std::all_of(operands.begin(), operands.begin() + node_operand_count(node.op()),
                                    [&](NodeId it) { return has_value[it]; }));
  }
  const Argument& wanted = promise.arguments[output];
  return kernel.parameters[output].mode == Mode::Out && (has_batch || !wanted.batch) &&
         std::ranges::all_of(wanted.dims, [&](const Expr& dim) { return has_value[dim.node]; });
}

}  // namespace crosswarp
