#include "registry/gatherer.h"

#include <algorithm>

#include "abi/base/error.h"
#include "abi/base/limits.h"
#include "abi/base/target.h"
#include "abi/contract/features.h"
#include "registry/digest.h"

namespace crosswarp {
namespace {

const Kernel& kernel_named(const Package& package, const std::string& name) { return *package.kernels().at(name); }

bool does_the_same(const Kernel& a, const Kernel& b) {
  return a.parameters == b.parameters && a.variants == b.variants;
}

std::string numbered(const std::string& name, int number) {
  return number == 1 ? name : formatted("{}_{}", name.substr(0, kMaxNameLength - 8), number);
}

}  // namespace

void Gatherer::add(const Package& package, const Kernel& kernel) {
  Names names;
  Kernel made = adopt(package, kernel, names);
  Kernel* known = find(made.name);
  const bool is_same = known != nullptr && does_the_same(*known, made);
  if (known != nullptr && !known->is_private) {
    if (is_same && known->backward == made.backward) return;
    fail(Code::kPackage, "two of the kernels are named {}", made.name);
  }
  if (is_same) {
    *known = std::move(made);
  } else {
    manifest.kernels.push_back(std::move(made));
    if (known != nullptr) rename(kernel.name);
  }
  if (!kernel.backward.empty()) add(package, kernel_named(package, kernel.backward));
}

// Gives the kernel as it is to stand here.
Kernel Gatherer::adopt(const Package& package, Kernel kernel, Names& names) {
  // Its unknown fields were dropped when it was read.
  if (const auto missing = missing_features(kernel)) fail(Code::kPackage, "{}: {}", kernel.name, *missing);
  kernel.required_features.clear();
  for (Variant& variant : kernel.variants) {
    for (uint32_t& index : variant.images) {
      const Image& image = package.manifest().images.at(index);
      const auto [known, is_new] = places_.try_emplace(hex(image.digest) + describe(image), images.size());
      const uint32_t place = known->second;
      if (is_new) {
        manifest.images.push_back(image);
        images.emplace_back(package.image(index));
      }
      index = place;
    }
    for (OperatorStep& step : variant.steps) {
      if (step.kind != StepKind::Call) continue;
      if (!names.contains(step.callee))
        names[step.callee] = add_private(adopt(package, kernel_named(package, step.callee), names));
      step.callee = names[step.callee];
    }
  }
  return kernel;
}

std::string Gatherer::add_private(Kernel kernel) {
  kernel.is_private = true;
  kernel.backward.clear();
  const std::string wanted = kernel.name;
  for (int number = 1;; ++number) {
    kernel.name = numbered(wanted, number);
    const Kernel* known = find(kernel.name);
    if (known == nullptr) return manifest.kernels.emplace_back(std::move(kernel)).name;
    if (does_the_same(*known, kernel)) return known->name;
  }
}

// The first kernel of that name, which is private.
void Gatherer::rename(const std::string& name) {
  int number = 2;
  while (find(numbered(name, number)) != nullptr) ++number;
  find(name)->name = numbered(name, number);
  for (Kernel& kernel : manifest.kernels) {
    for (Variant& variant : kernel.variants) {
      for (OperatorStep& step : variant.steps) {
        if (step.callee == name) step.callee = numbered(name, number);
      }
    }
  }
}

Kernel* Gatherer::find(const std::string& name) {
  const auto found = std::ranges::find(manifest.kernels, name, &Kernel::name);
  return found == manifest.kernels.end() ? nullptr : &*found;
}

}  // namespace crosswarp
