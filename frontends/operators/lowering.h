// Turns one row of an operator's contract into its Variant. Errors are BuildErrors.
#pragma once

#include <map>
#include <set>

#include "frontends/contract/contract.h"
#include "frontends/operators/built_ins.h"

namespace crosswarp {

// The parameters of each kernel and operator of the package, by its name.
using ParametersByName = std::map<std::string, std::vector<Parameter>>;

// It refers to its contract.
struct LoweredOperator {
  // One for each of the variant's steps.
  struct Source {
    const WrittenStep* written;
    std::vector<Known> arguments;  // For each of the callee's parameters.
  };

  const Contract* contract;
  std::string name;  // For errors.
  Variant variant;
  std::vector<Source> sources;
};

// A step whose condition is false for this row is left out. It adds the built-in steps that it uses to `built_ins`.
LoweredOperator lower_operator(const Contract& contract, const Row& row, const ParametersByName& kernels,
                               std::set<BuiltIn>& built_ins);

}  // namespace crosswarp
