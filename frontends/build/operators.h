// The operators' part of a build: it lowers them, compiles the built-in steps that they use, and then checks them
// against the finished kernels. Errors are BuildErrors.
#pragma once

#include <map>

#include "frontends/build/packer.h"
#include "frontends/contract/project.h"
#include "frontends/operators/lowering.h"

namespace crosswarp {

class Operators {
 public:
  // `overloads` are the project's kernels, by their lines, and gain the operators and the built-in steps. `gathered`
  // has any kernels that were compiled before. It refers to the project.
  Operators(const Project& project, const Manifest& gathered, std::multimap<int, std::vector<Overload>>& overloads);

  void check(const Manifest& manifest, std::vector<std::string>& notes) const;

 private:
  std::vector<LoweredOperator> lowered_;
};

}  // namespace crosswarp
