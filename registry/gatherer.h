// Makes one package of kernels from others, each with all that it needs: its code, its callees and its backward.
//
// Equal kernels and equal images are stored once. A callee is private unless it is added itself, and is renamed if its
// name is taken. One thread uses a Gatherer.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "registry/package.h"

namespace crosswarp {

class Gatherer {
 public:
  // `kernel` is one of the package's, or one of those with fewer variants. Throws kPackage if another public kernel has
  // its name, or its backward's.
  void add(const Package& package, const Kernel& kernel);

  Manifest manifest;
  std::vector<std::string> images;

 private:
  // Of one package: each callee's name here.
  using Names = std::map<std::string, std::string>;

  Kernel adopt(const Package& package, Kernel kernel, Names& names);
  std::string add_private(Kernel kernel);
  void rename(const std::string& name);
  Kernel* find(const std::string& name);

  std::map<std::string, uint32_t> places_;  // Of images, by their digests and descriptions.
};

}  // namespace crosswarp
