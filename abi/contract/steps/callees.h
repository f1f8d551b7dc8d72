// Which kernels an operator calls. All of this refers to its manifest.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/contract/model.h"

namespace crosswarp {

using Callees = std::map<std::string_view, const Kernel*>;

void for_each_call(const Variant& variant, auto visit) {
  for (const OperatorStep& step : variant.steps) {
    if (step.kind == StepKind::Call) visit(step);
  }
}

void for_each_call(const Kernel& kernel, auto visit) {
  for (const Variant& variant : kernel.variants) for_each_call(variant, visit);
}

Callees kernels_by_name(const Manifest& manifest);

// All that `kernel` calls, directly or not. A name that `kernels` lacks is left out.
Callees callees_of(const Kernel& kernel, const Callees& kernels);

// Finds the operators that reach themselves, or whose calls nest too deeply. It visits each kernel once.
class CallDepths {
 public:
  explicit CallDepths(const Callees& kernels) : kernels_(kernels) {}

  // Once it has found one, it gives that for every kernel.
  std::optional<std::string> problem(const Kernel& kernel);

 private:
  size_t depth_of(const Kernel& kernel);

  const Callees& kernels_;
  std::map<const Kernel*, size_t> depths_;
  std::vector<std::string_view> path_;
  std::optional<std::string> problem_;
};

}  // namespace crosswarp
