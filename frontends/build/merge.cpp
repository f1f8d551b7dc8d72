#include "frontends/build/merge.h"

#include <algorithm>
#include <map>
#include <set>

#include "abi/base/error.h"
#include "abi/base/names.h"
#include "registry/package.h"
#include "registry/package_writer.h"

namespace crosswarp {
namespace {

Gatherer gather(KernelFiles kernels) {
  Gatherer gatherer;
  std::map<std::filesystem::path, Package> packages;
  for (const auto& [file, name] : kernels) {
    if (!packages.contains(file)) packages.emplace(file, Package::read(file));
    const Manifest& manifest = packages.at(file).manifest();
    const auto found = std::ranges::find(manifest.kernels, name, &Kernel::name);
    if (found == manifest.kernels.end()) fail(Code::kNotFound, "{} has no kernel {}", manifest.name, name);
    gatherer.add(packages.at(file), *found);
  }
  return gatherer;
}

}  // namespace

Gatherer gather_parts(KernelFiles kernels, const std::string& backward) {
  Gatherer gathered = gather(kernels);
  std::set<std::string> wanted;
  for (std::string name = backward; wanted.insert(name).second;) {
    const auto found = std::ranges::find(gathered.manifest.kernels, name, &Kernel::name);
    if (found != gathered.manifest.kernels.end()) name = found->backward;
  }
  for (Kernel& kernel : gathered.manifest.kernels) {
    kernel.is_private = !wanted.contains(kernel.name);
    if (kernel.is_private) kernel.backward.clear();
  }
  return gathered;
}

std::string merge_packages(std::string name, std::string version, KernelFiles kernels) {
  if (!is_package_name(name)) {
    fail(Code::kUsage, "`{}` cannot name a package: use a-z, 0-9, `_` and `-`, and start with a letter", name);
  }
  if (!is_version(version)) fail(Code::kUsage, "`{}` is no semantic version, such as 1.0.0", version);
  Gatherer gathered = gather(kernels);
  Manifest& manifest = gathered.manifest;
  manifest.name = std::move(name);
  manifest.version = std::move(version);
  manifest.hints = {{.key = "crosswarp", .value = CROSSWARP_VERSION}};
  const Package merged(write_package(std::move(manifest), gathered.images), "the new package");
  merged.verify();
  return std::string(merged.bytes());
}

}  // namespace crosswarp
