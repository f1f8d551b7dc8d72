#include "abi/contract/features.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "abi/base/format.h"
#include "abi/contract/operations.h"

namespace crosswarp {
namespace {

struct Feature {
  std::string_view name;
  bool (*is_used)(const Variant&);
};

// Besides those that ops name.
constexpr std::array<Feature, 8> kFeatures{{
    {"cluster", [](const Variant& variant) { return !variant.cluster.empty(); }},
    {"cooperative", [](const Variant& variant) { return variant.cooperative; }},
    {"floats", [](const Variant& it) { return std::ranges::count(it.fields, Source::Real, &Field::source) > 0; }},
    {"globals", [](const Variant& variant) { return !variant.globals.empty(); }},
    {"operator", is_operator},
    {"scratch", [](const Variant& variant) { return !variant.scratch.empty(); }},
    {"tensormap", [](const Variant& variant) { return !variant.tensor_maps.empty(); }},
    {"zeroed", [](const Variant& variant) { return std::ranges::any_of(variant.arguments, &Argument::zeroed); }},
}};

}  // namespace

std::vector<std::string> features_used(const Kernel& kernel) {
  std::set<std::string_view> used;
  for (const Variant& variant : kernel.variants) {
    for (const Node& node : variant.program) {
      if (is_known(node.op()) && !info(node.op()).feature.empty()) used.insert(info(node.op()).feature);
    }
  }
  for (const Feature& feature : kFeatures) {
    if (std::ranges::any_of(kernel.variants, feature.is_used)) used.insert(feature.name);
  }
  if (kernel.is_private) used.insert(kPrivateFeature);
  return {used.begin(), used.end()};
}

std::optional<std::string> missing_features(const Kernel& kernel) {
  std::vector<std::string_view> missing;
  for (const std::string& name : kernel.required_features) {
    const auto needs_it = [&](Op op) { return !name.empty() && info(op).feature == name; };
    if (name == kPrivateFeature || name == kZstdFeature || std::ranges::count(kFeatures, name, &Feature::name) > 0)
      continue;
    if (std::ranges::none_of(all_ops(), needs_it)) missing.push_back(name);
  }
  if (missing.empty()) return std::nullopt;
  return formatted("it requires the feature '{}', which Crosswarp {} does not have; upgrade Crosswarp",
                   joined(missing, "', '"), CROSSWARP_VERSION);
}

}  // namespace crosswarp
