#include "frontends/build/module_slices.h"

#include <ranges>

#include "abi/ptx/writer.h"

namespace crosswarp {

ModuleSlices::ModuleSlices(ptx::Module module, Symbols symbols)
    : module_(std::move(module)), symbols_(std::move(symbols)) {
  for (size_t i = 0; i < module_.size(); ++i) {
    const std::string_view name = module_[i].declared_name();
    if (symbols_.contains(name)) {
      places_.emplace(name, i);
    } else {
      in_all_.push_back(i);
    }
    const auto* declaration = module_[i].as<ptx::Declaration>();
    if (declaration == nullptr || declaration->variables.size() == 1) continue;
    for (const ptx::Variable& variable : declaration->variables) shared_roots_.insert(variable.name);
  }
}

std::string ModuleSlices::slice(std::set<std::string_view> roots) const {
  roots.insert(shared_roots_.begin(), shared_roots_.end());
  std::erase_if(roots, [&](std::string_view name) { return !symbols_.contains(name); });
  std::set<size_t> kept(in_all_.begin(), in_all_.end());
  for (const std::string_view name : reachable_from(std::move(roots), symbols_)) {
    for (auto [place, end] = places_.equal_range(name); place != end; ++place) kept.insert(place->second);
  }
  ptx::Module part;
  for (const size_t place : kept) part.push_back(module_[place]);
  return ptx::write_module(part);
}

}  // namespace crosswarp
