#include "cli/module/features.h"

#include <algorithm>

#include "bindings/stubs/interface.h"
#include "cli/module/manifests.h"

namespace crosswarp::hosting {
namespace {

namespace fs = std::filesystem;
using Features = HostLibraries::Features;

std::string crate_of(std::string dependency) {
  std::ranges::replace(dependency, '-', '_');
  return dependency;
}

}  // namespace

bool asks_for_std(const std::string& feature) {
  const std::string_view last = std::string_view(feature).substr(feature.find_last_of("_-") + 1);
  return stubs::is_listed(" alloc std ", last) && !feature.starts_with("no_") && !feature.starts_with("no-");
}

Features PortableFeatures::of(const fs::path& library) {
  Features features = libraries_.features_in(library);
  const Features& withheld = withheld_from(library);
  std::erase_if(features, [&](const std::string& it) { return withheld.contains(it); });
  return features;
}

bool PortableFeatures::exclude_one(std::span<const std::string> packages) {
  withheld_.clear();
  return std::ranges::any_of(packages, [&](const std::string& it) { return for_hosts_.insert(it).second; });
}

const Features& PortableFeatures::withheld_from(const fs::path& library) {
  const auto [found, is_new] = withheld_.try_emplace(library);
  Features& withheld = found->second;
  if (!is_new) return withheld;
  CargoManifest manifest(library);
  const Features all = libraries_.features_in(library);
  Features optional;  // Its optional dependencies that are on.
  for (const std::string& feature : all) {
    const auto [listed, is_implicit] = manifest.features.try_emplace(feature);
    if (is_implicit) listed->second.push_back("dep:" + feature);
    for (const std::string& item : listed->second) {
      if (item.starts_with("dep:")) optional.insert(item.substr(4));
    }
  }
  const auto package_of = [&](const std::string& name) {
    return manifest.renamed.try_emplace(name, name).first->second;
  };
  const auto is_excluded = [&](const std::string& name) {
    return optional.contains(name) && for_hosts_.contains(package_of(name));
  };
  // It is "FEATURE", "dep:NAME", "NAME/FEATURE", or "NAME?/FEATURE", which does not turn on NAME.
  const auto needs_host = [&](const std::string& item) {
    const size_t slash = item.find('/');
    if (slash == std::string::npos)
      return item.starts_with("dep:") ? is_excluded(item.substr(4)) : withheld.contains(item);
    const auto withholds_it = [&](const fs::path& it) { return withheld_from(it).contains(item.substr(slash + 1)); };
    return is_excluded(item.substr(0, slash)) || asks_for_std(item.substr(slash + 1)) ||
           std::ranges::any_of(libraries_.named(crate_of(package_of(item.substr(0, item.find_first_of("?/"))))),
                               withholds_it);
  };
  for (size_t count = all.size() + 1; count != withheld.size();) {
    count = withheld.size();
    for (const std::string& feature : all) {
      if (asks_for_std(feature) || std::ranges::any_of(manifest.features.at(feature), needs_host))
        withheld.insert(feature);
    }
  }
  return withheld;
}

}  // namespace crosswarp::hosting
