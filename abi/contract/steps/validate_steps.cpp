#include "abi/contract/steps/validate_steps.h"

#include <algorithm>
#include <bit>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "abi/contract/features.h"
#include "abi/contract/require.h"
#include "abi/contract/steps/callees.h"

namespace crosswarp {
namespace {

using namespace validation;

void require_node(const Variant& variant, NodeId node) {
  require(node < variant.program.size(), "node {} is past the program's {}", node, variant.program.size());
}

void require_nodes(const Variant& variant, std::span<const NodeId> nodes, size_t least, size_t most) {
  require_count("nodes", nodes.size(), least, most);
  for (const NodeId node : nodes) require_node(variant, node);
}

void validate_temporary(const Variant& variant, const Temporary& type) {
  require(is_known(type.dtype), "dtype {} is unknown", static_cast<int>(type.dtype));
  require_count("dims", type.dims.size(), 0, kMaxRank);
  for (const Expr& dim : type.dims) require_node(variant, dim.node);
  require(std::has_single_bit(type.align) && type.align <= kMaxAlignment, "alignment {} is not allowed", type.align);
}

void validate_argument(const Kernel& kernel, const Variant& variant, const StepArgument& argument) {
  require_known("kind", argument.kind, Passing::Tensor);
  const size_t count = kernel.parameters.size();
  const size_t index = argument.index;
  if (argument.kind == Passing::Scalar) {
    require(index < count && !is_tensor(kernel.parameters[index]), "parameter {} is no scalar", index);
  } else if (argument.kind == Passing::Tensor) {
    require(index < count ? is_tensor(kernel.parameters[index]) : index - count < variant.temporaries.size(),
            "there is no tensor {}", index);
  } else {
    require_node(variant, argument.index);
  }
  require_count("views", argument.views.size(), 0, kMaxViewOps);
  each("views", argument.views, [&](const ViewOp& view, size_t) {
    require_known("kind", view.kind, ViewKind::Expand);
    constexpr std::array<size_t, 5> kNodes{1, 3, 0, 2, 0};  // 0 for any number.
    const size_t wanted = kNodes.at(static_cast<size_t>(view.kind));
    require_nodes(variant, view.nodes, wanted, wanted == 0 ? kMaxRank : wanted);
  });
}

void validate_call(const OperatorStep& step, const Callees& kernels) {
  const auto callee = kernels.find(step.callee);
  require(callee != kernels.end(), "it calls {}, which is not in the package", step.callee);
  require(!missing_features(*callee->second), "it calls {} without requiring its features", step.callee);
  const size_t count = callee->second->parameters.size();
  require_count("arguments", step.arguments.size(), count, count);
}

}  // namespace

void validate_steps(const Kernel& kernel, const Variant& variant) {
  require(variant.images.empty() && variant.fields.empty() && variant.entry_parameters.empty() &&
              variant.scratch.empty() && variant.tensor_maps.empty() && variant.globals.empty(),
          "it has both steps and code");
  require_count("temporaries", variant.temporaries.size(), 0, kMaxTemporaries);
  each("temporaries", variant.temporaries, [&](const Temporary& it, size_t) { validate_temporary(variant, it); });
  require_count("steps", variant.steps.size(), 1, kMaxSteps);
  std::vector<size_t> ends{variant.steps.size()};
  each("steps", variant.steps, [&](const OperatorStep& step, size_t at) {
    while (ends.back() == at) ends.pop_back();
    require_known("kind", step.kind, StepKind::For);
    require_count("steps inside it", step.body, 0, step.kind == StepKind::Call ? 0 : ends.back() - at - 1);
    require(step.kind == StepKind::Call || ends.size() <= kMaxStepNesting, "it is nested too deeply");
    ends.push_back(at + 1 + step.body);
    const size_t nodes = step.kind == StepKind::For ? 3 : step.kind == StepKind::If ? 1 : 0;
    require_nodes(variant, step.nodes, nodes, nodes);
    require(step.kind != StepKind::For || variant.program[step.nodes[0]].op() == Op::Counter, "it has no counter");
    each("arguments", step.arguments, [&](const StepArgument& it, size_t) { validate_argument(kernel, variant, it); });
  });
}

void validate_calls(const Manifest& manifest) {
  const Callees kernels = kernels_by_name(manifest);
  CallDepths depths(kernels);
  for (const Kernel& kernel : manifest.kernels) {
    if (missing_features(kernel)) continue;
    const auto backward = kernels.find(kernel.backward);
    require(kernel.backward.empty() || (backward != kernels.end() && !backward->second->is_private),
            "{}: its backward, {}, is no public kernel of the package", kernel.name, kernel.backward);
    within([&] { return kernel.name; },
           [&] { for_each_call(kernel, [&](const OperatorStep& step) { validate_call(step, kernels); }); });
    const std::optional<std::string> problem = depths.problem(kernel);
    require(!problem, "{}: {}", kernel.name, problem.value_or(""));
  }
}

}  // namespace crosswarp
