// Takes kernels out of built packages, for Python's `save` and `compile`. Errors are kUsage, kNotFound or kPackage.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "registry/gatherer.h"

namespace crosswarp {

// Each is a package's file, and the name of one of its kernels.
using KernelFiles = std::span<const std::pair<std::filesystem::path, std::string>>;

// The parts of a new kernel. All are private, but for `backward` and its own backwards.
Gatherer gather_parts(KernelFiles kernels, const std::string& backward);

// The bytes of a new package, verified.
std::string merge_packages(std::string name, std::string version, KernelFiles kernels);

}  // namespace crosswarp
