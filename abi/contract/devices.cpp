#include "abi/contract/devices.h"

#include <algorithm>
#include <tuple>

#include "abi/base/format.h"

namespace crosswarp {
namespace {

// Variants with equal ones differ only in their targets. Release 0.1 numbered no overloads.
auto row_of(const Variant& variant) { return std::tie(variant.overload, variant.signature, variant.label); }

size_t count_rows(const std::vector<const Variant*>& variants) {
  std::set<decltype(row_of(*variants[0]))> rows;
  for (const Variant* variant : variants) rows.insert(row_of(*variant));
  return rows.size();
}

// The drivers at which what can be loaded changes.
std::set<int> drivers_for(const Manifest& manifest, const Kernel& kernel, const Callees& callees) {
  std::set<int> drivers{kOldestCuda};
  const auto add = [&](const Kernel& it) {
    for (const Variant& variant : it.variants) {
      for (const uint32_t image : variant.images)
        drivers.insert(std::max(kOldestCuda, cuda_needed(manifest.images[image])));
    }
  };
  add(kernel);
  for (const auto& [name, callee] : callees) add(*callee);
  return drivers;
}

std::set<int> capabilities_for(const Manifest& manifest, const Kernel& kernel) {
  std::set<int> all(kGpuCapabilities.begin(), kGpuCapabilities.end());
  for (const Variant& variant : kernel.variants) {
    for (const uint32_t image : variant.images) all.insert(target_of(manifest.images[image]).capability);
  }
  return all;
}

}  // namespace

std::set<int> capabilities_for(const Manifest& manifest) {
  std::set<int> all(kGpuCapabilities.begin(), kGpuCapabilities.end());
  for (const Image& image : manifest.images) all.insert(target_of(image).capability);
  return all;
}

std::vector<uint32_t> cpu_images(const Manifest& manifest, const Kernel& kernel, const Variant& variant) {
  const auto is_ptx = [&](uint32_t image) { return manifest.images[image].kind == ImageKind::Ptx; };
  const auto rank = [&](uint32_t image) {
    const int later = target_of(manifest.images[image]).capability - kCpuCapability;
    return std::pair(later > 0, std::abs(later));
  };
  std::vector<uint32_t> images;
  std::ranges::copy_if(variant.images, std::back_inserter(images), is_ptx);
  std::ranges::stable_sort(images, {}, rank);
  if (images.empty() || !rank(images[0]).first || variant.overload == 0) return images;
  const auto is_nearer = [&](uint32_t image) { return is_ptx(image) && rank(image) < rank(images[0]); };
  for (const Variant& other : kernel.variants) {
    if (other.overload == variant.overload && other.label == variant.label &&
        std::ranges::any_of(other.images, is_nearer))
      return {};
  }
  return images;
}

std::optional<uint32_t> ptx_for(const Manifest& manifest, const Variant& variant, int capability) {
  std::optional<uint32_t> best;
  for (const uint32_t index : variant.images) {
    const Image& image = manifest.images[index];
    if (image.kind == ImageKind::Ptx && runs_on(target_of(image), capability) &&
        (!best || is_preferred(image, manifest.images[*best])))
      best = index;
  }
  return best;
}

std::vector<const Variant*> DeviceCode::variants_of(const Kernel& kernel) {
  const auto runs = [&](uint32_t image) { return !obstacle(manifest_.images[image], platform_); };
  std::vector<const Variant*> found;
  for (const Variant& variant : kernel.variants) {
    bool has_code =
        is_operator(variant) || (platform_.capability == kCpuDevice ? !cpu_images(manifest_, kernel, variant).empty()
                                                                    : std::ranges::any_of(variant.images, runs));
    for_each_call(variant, [&](const OperatorStep& step) { has_code = has_code && can_call(step.callee); });
    if (has_code) found.push_back(&variant);
  }
  return found;
}

bool DeviceCode::is_whole(const Kernel& kernel) {
  if (const auto known = is_whole_.find(kernel.name); known != is_whole_.end()) return known->second;
  std::vector<const Variant*> all;
  all.reserve(kernel.variants.size());
  for (const Variant& variant : kernel.variants) all.push_back(&variant);
  bool result = count_rows(variants_of(kernel)) == count_rows(all);
  for_each_call(kernel, [&](const OperatorStep& step) { result = result && is_whole(*callees_.at(step.callee)); });
  return is_whole_[kernel.name] = result;
}

bool DeviceCode::can_call(const std::string& name) {
  if (!can_call_.contains(name)) can_call_[name] = !variants_of(*callees_.at(name)).empty();
  return can_call_[name];
}

std::vector<Served> gpus_served(const Manifest& manifest, const Callees& all, const Kernel& kernel) {
  const Callees callees = callees_of(kernel, all);
  const std::set<int> drivers = drivers_for(manifest, kernel, callees);
  std::vector<Served> runs;
  int previous = 0;
  for (const int capability : capabilities_for(manifest, kernel)) {
    const auto reach = [&](int driver) {
      DeviceCode code(manifest, callees, {capability, driver});
      return std::pair(count_rows(code.variants_of(kernel)), code.is_whole(kernel));
    };
    const int before = std::exchange(previous, capability);
    const auto most = reach(kAnyDriver);
    if (most.first == 0) continue;
    const int cuda = *std::ranges::find(drivers, most, reach);
    if (runs.empty() || runs.back().last != before || runs.back().cuda != cuda || runs.back().is_whole != most.second)
      runs.push_back({capability, capability, cuda, most.second});
    runs.back().last = capability;
  }
  return runs;
}

std::string describe(const Served& served) {
  std::string gpus = served.first == kLaterGpus ? "later GPUs" : name_of(Target{served.first});
  if (served.last != served.first)
    gpus += served.last == kLaterGpus ? " and later" : " to " + name_of(Target{served.last});
  return formatted("{}{}, with a driver for CUDA {} or later", gpus, served.is_whole ? "" : " (some variants)",
                   dotted(served.cuda));
}

}  // namespace crosswarp
