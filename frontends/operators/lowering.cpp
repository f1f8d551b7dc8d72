#include "frontends/operators/lowering.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "frontends/contract/keys.h"
#include "frontends/contract/launch.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

// As in Python: outputs go by name, and the rest by position or by name.
std::vector<const WrittenArgument*> match(const WrittenStep& step, std::span<const Parameter> parameters) {
  std::vector<const WrittenArgument*> matched(parameters.size());
  const auto names = [&] { return joined(parameters, ", ", [](const Parameter& it) { return it.name; }); };
  auto next = parameters.begin();
  for (const WrittenArgument& argument : step.arguments) {
    auto found = std::ranges::find(parameters, argument.keyword, &Parameter::name);
    if (argument.keyword.empty()) {
      found = std::find_if(next, parameters.end(), [](const Parameter& it) { return it.mode != Mode::Out; });
      if (found == parameters.end())
        refuse(argument.where, "{}({}) takes no more by position; outputs are passed by name", step.name, names());
      next = found + 1;
    }
    if (found == parameters.end())
      refuse(argument.where, "{}({}) has no parameter {}", step.name, names(), argument.keyword);
    if (std::exchange(matched[found - parameters.begin()], &argument) != nullptr)
      refuse(argument.where, "{} is passed twice", found->name);
  }
  for (size_t i = 0; i < matched.size(); ++i) {
    if (matched[i] != nullptr || parameters[i].default_kind != Default::Missing) continue;
    refuse(step.where, "{} is not given its {}{}", step.name, parameters[i].name,
           parameters[i].mode == Mode::Out ? formatted("; pass an output or a temporary, as `{}=t`", parameters[i].name)
                                           : "");
  }
  return matched;
}

class OperatorLowering {
 public:
  OperatorLowering(const Contract& contract, const Row& row, const ParametersByName& kernels,
                   std::set<BuiltIn>& built_ins)
      : contract_(contract),
        kernels_(kernels),
        built_ins_(built_ins),
        scope_(contract, row, ptx::Shape{1, 1, 1}),
        made_{&contract, variant_name(contract, row), describe_launch(scope_)} {
    made_.variant.label = label_of(row);
  }

  LoweredOperator run() {
    Variant& variant = made_.variant;
    for (const Declaration& tensor : contract_.temporaries) variant.temporaries.push_back(lower_temporary(tensor));
    add_steps(contract_.steps);
    if (variant.steps.empty()) refuse(contract_.signature.where, "none of its steps is ever taken");
    variant.names = scope_.names();
    scope_.program().install(variant);
    if (variant.program.size() > kMaxNodes)
      refuse(contract_.signature.where, "its expressions take {} steps, but the limit is {}", variant.program.size(),
             kMaxNodes);
    return std::move(made_);
  }

 private:
  Temporary lower_temporary(const Declaration& tensor) {
    Temporary type{.name = tensor.name,
                   .dtype = scope_.dtype_called(tensor.type, tensor.type_where),
                   .batch = tensor.batch,
                   .align = tensor.align,
                   .zeroed = tensor.zeroed};
    if (tensor.batch && std::ranges::none_of(contract_.signature.parameters, &Declaration::batch))
      refuse(tensor.where, "{} has `...`, but no tensor of the signature does", tensor.name);
    for (const Expression& dim : tensor.dims) {
      type.dims.push_back({.node = lower(dim), .text = dim.text});
      if (const int64_t size = scope_.program().value_of(type.dims.back().node).value_or(0); size < 0)
        refuse(dim.where, "{} has a dim of {}, but none may be negative", tensor.name, size);
    }
    return type;
  }

  NodeId in_its_loops(NodeId node, const Expression& written) {
    for (const int64_t counter : scope_.program().leaves(node, Op::Counter)) {
      const std::string& name = scope_.counters().at(counter);
      if (std::ranges::count(loops_, name) == 0)
        refuse(written.where, "`{}` depends on {}, which has a value only in its loop", written.text, name);
    }
    return node;
  }

  NodeId lower(const Expression& written) { return in_its_loops(scope_.lower(written), written); }

  void add_steps(std::span<const WrittenStep> steps) {
    for (size_t at = 0; at < steps.size(); at += 1 + steps[at].body) {
      const WrittenStep& step = steps[at];
      step.kind == StepKind::Call ? add_call(step) : add_block(step, steps.subspan(at + 1, step.body));
    }
  }

  void add_block(const WrittenStep& written, std::span<const WrittenStep> body) {
    OperatorStep step{.kind = written.kind, .text = written.text};
    for (const Expression& expression : written.expressions) step.nodes.push_back(lower(expression));
    if (written.kind == StepKind::For) {
      if (std::ranges::count(loops_, written.name) > 0)
        refuse(written.where, "an outer loop counts with {} already", written.name);
      step.nodes.insert(step.nodes.begin(), scope_.lower(bare_name(written.name, written.where)));
    } else if (scope_.program().value_of(step.nodes[0]) == 0) {
      return;
    }
    std::vector<OperatorStep>& steps = made_.variant.steps;
    const size_t at = steps.size();
    steps.push_back(std::move(step));
    made_.sources.push_back({&written});
    loops_.push_back(written.name);
    add_steps(body);
    loops_.pop_back();
    steps[at].body = static_cast<uint16_t>(steps.size() - at - 1);
  }

  void add_call(const WrittenStep& written) {
    const auto own = written.is_built_in ? kernels_.end() : kernels_.find(written.name);
    const std::vector<Parameter> parameters = own != kernels_.end() ? own->second : built_in_parameters(written.name);
    if (own == kernels_.end() && parameters.empty()) {
      std::vector<std::string_view> names(kBuiltInNames.begin(), kBuiltInNames.end());
      for (const auto& [name, unused] : kernels_) names.push_back(name);
      refuse(written.where, "`{}` is no kernel of this package, and no built-in step{}", written.name,
             suggestion(written.name, names));
    }
    OperatorStep step{.text = written.text, .callee = written.name};
    std::vector<Known> known;
    for (const WrittenArgument* argument : match(written, parameters)) {
      known.emplace_back(argument);
      step.arguments.push_back(argument != nullptr ? pass(*argument, known.back()) : StepArgument());
      known.back().kind = step.arguments.back().kind;
    }
    if (own == kernels_.end()) step.callee = built_ins_.insert(built_in_for(written, known)).first->kernel_name();
    made_.variant.steps.push_back(std::move(step));
    made_.sources.push_back({&written, std::move(known)});
  }

  StepArgument pass(const WrittenArgument& written, Known& known) {
    const Expression& value = written.value;
    const std::vector<Declaration>& parameters = contract_.signature.parameters;
    const std::string_view name = value.kind == Expression::Kind::kName ? std::string_view(value.name) : "";
    const std::optional<uint16_t> index = scope_.parameter(value);
    if (index && is_tensor(parameters[*index]))
      return pass_tensor(written, *index, made_.variant.arguments[*index], known);
    const std::vector<Temporary>& temporaries = made_.variant.temporaries;
    if (const auto found = std::ranges::find(temporaries, name, &Temporary::name); found != temporaries.end())
      return pass_tensor(written, parameters.size() + (found - temporaries.begin()), *found, known);
    if (!written.views.empty()) refuse(value.where, "{} is no tensor or temporary of this operator", name);
    if (!index && name == "None") return {.kind = Passing::None, .text = written.text};
    // A u64 may be past what an expression holds.
    if (index && is_integer(scope_.dtype(*index)))
      return {.kind = Passing::Scalar, .index = *index, .text = written.text};
    known.number = scope_.lower_number(value);
    if (!known.number.is_float) known.integer = scope_.program().value_of(known.number.node);
    return {.kind = known.number.is_float ? Passing::Float : Passing::Integer,
            .index = in_its_loops(known.number.node, value),
            .text = written.text};
  }

  StepArgument pass_tensor(const WrittenArgument& written, size_t index, const auto& type, Known& known) {
    StepArgument argument{.kind = Passing::Tensor, .index = static_cast<uint16_t>(index), .text = written.text};
    Program& program = scope_.program();
    known.kind = Passing::Tensor;
    known.dtype = type.dtype;
    known.batch = type.batch;
    for (const Expr& dim : type.dims) known.dims.push_back(program.value_of(dim.node));
    for (const WrittenView& view : written.views) {
      const ViewOp& op =
          argument.views.emplace_back(ViewOp{.kind = view.kind, .axis = view.axis, .nodes = nodes_of(view)});
      std::vector<std::optional<int64_t>> values(op.nodes.size());
      std::ranges::transform(op.nodes, values.begin(), [&](NodeId node) { return program.value_of(node); });
      known.take_view(view, std::move(values));
    }
    return argument;
  }

  std::vector<NodeId> nodes_of(const WrittenView& view) {
    Program& program = scope_.program();
    const NodeId one = program.constant(1);
    std::vector<NodeId> nodes;
    nodes.reserve(view.operands.size());
    for (const std::optional<Expression>& operand : view.operands) nodes.push_back(operand ? lower(*operand) : one);
    if (view.kind != ViewKind::Slice) return nodes;
    if (program.value_of(nodes[2]) == 0) refuse(view.where, "a slice's step may not be 0");
    const NodeId is_backwards = program.step(Op::Less, nodes[2], program.constant(0));
    const NodeId least = program.constant(INT64_MIN);
    const NodeId most = program.constant(INT64_MAX);
    if (!view.operands[0]) nodes[0] = program.step(Op::Select, is_backwards, most, least);
    if (!view.operands[1]) nodes[1] = program.step(Op::Select, is_backwards, least, most);
    return nodes;
  }

  const Contract& contract_;
  const ParametersByName& kernels_;
  std::set<BuiltIn>& built_ins_;
  Scope scope_;
  LoweredOperator made_;
  std::vector<std::string> loops_;  // The counters that have values here.
};

}  // namespace

LoweredOperator lower_operator(const Contract& contract, const Row& row, const ParametersByName& kernels,
                               std::set<BuiltIn>& built_ins) {
  return in_kernel(variant_name(contract, row),
                   [&] { return OperatorLowering(contract, row, kernels, built_ins).run(); });
}

}  // namespace crosswarp
