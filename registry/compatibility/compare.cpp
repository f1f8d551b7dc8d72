#include "registry/compatibility/compare.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "abi/base/format.h"
#include "abi/contract/devices.h"
#include "abi/contract/features.h"
#include "abi/contract/rival_outputs.h"
#include "abi/ptx/outline.h"
#include "registry/compatibility/counterexample.h"
#include "registry/compatibility/proof.h"

namespace crosswarp::compatibility {
namespace {

constexpr size_t kMaxFindings = 6;  // Of each kind, for one kernel.

std::set<int> capabilities(const Manifest& older, const Manifest& newer) {
  std::set<int> all = capabilities_for(older);
  all.merge(capabilities_for(newer));
  all.insert(kCpuDevice);
  return all;
}

std::string device_name(int capability) {
  if (capability == kCpuDevice) return "the CPU device";
  return capability == kLaterGpus ? "later GPUs" : name_of(Target{capability});
}

bool are_steady(const Callees& older, const Callees& newer) {
  return std::ranges::all_of(older, [&](const auto& entry) {
    const auto found = newer.find(entry.first);
    if (found == newer.end()) return false;
    const Kernel& was = *entry.second;
    const Kernel& now = *found->second;
    const auto is_same = [](const Variant& a, const Variant& b) { return has_same_contract(a, b, true); };
    return (!was.is_private && !now.is_private) ||
           (was.parameters == now.parameters && std::ranges::equal(was.variants, now.variants, is_same));
  });
}

std::string_view describe_mode(Mode mode) {
  constexpr std::array kNames{"a scalar", "`in`", "`out`", "`inout`", "`atomic`"};
  return kNames.at(static_cast<size_t>(mode));
}

// 1 and 1.0 are one default.
std::string default_text(const Parameter& parameter) {
  switch (parameter.default_kind) {
    case Default::Missing: return "";
    case Default::None: return "None";
    case Default::Float: return formatted("{}", parameter.default_float);
    default: return std::to_string(parameter.default_int);
  }
}

bool has_same_default(const Parameter& was, const Parameter& now) {
  const auto number = [](const Parameter& it) {
    return it.default_kind == Default::Float ? it.default_float : static_cast<long double>(it.default_int);
  };
  return default_text(was) == default_text(now) ||
         (was.default_kind > Default::None && now.default_kind > Default::None && number(was) == number(now));
}

// Where a variant's successor is most likely to be.
std::pair<std::string_view, uint16_t> row_of(const Variant& variant) {
  return {variant.label, variant.label.empty() ? variant.overload : 0};
}

// Whether `newer` alone takes all the calls of `older`, and fits a GPU. This looks at no other variant, so a release
// that changes all its variants alike is compared in linear time.
bool is_successor(const Variant& older, const Variant& newer, const Upgrade& upgrade) {
  const Upgrade pair{.older = {upgrade.older.kernel, {&older}, upgrade.older.callees},
                     .newer = {upgrade.newer.kernel, {&newer}, upgrade.newer.callees},
                     .has_steady_callees = upgrade.has_steady_callees};
  Search search(older, pair, false);
  return !search.sample() && !search.result() && prove_covered(older, pair, {}) == Coverage::kProved;
}

class KernelComparison {
 public:
  KernelComparison(const Kernel& older, const Kernel& newer) : older_(older), newer_(newer) {}

  const Findings& findings() const { return findings_; }

  // C passes arguments by position, and Python by name too, so both must stay.
  void compare_parameters() {
    if (!older_.backward.empty() && newer_.backward.empty()) breaks("it no longer has a backward");
    for (size_t i = 0; i < older_.parameters.size(); ++i) {
      const Parameter& was = older_.parameters[i];
      const auto now = std::ranges::find(newer_.parameters, was.name, &Parameter::name);
      if (now == newer_.parameters.end()) {
        const bool renamed = i < newer_.parameters.size() && is_added(newer_.parameters[i]);
        breaks("the parameter {} was {}", was.name, renamed ? "renamed to " + newer_.parameters[i].name : "removed");
        continue;
      }
      const auto position = static_cast<size_t>(now - newer_.parameters.begin());
      if (position != i) breaks("the parameter {} moved from position {} to {}", was.name, i + 1, position + 1);
      compare_parameter(was, *now);
    }
    for (const Parameter& added : newer_.parameters | std::views::drop(older_.parameters.size())) {
      if (!is_added(added)) continue;
      if (added.mode == Mode::Out) {
        breaks("the new output {} changes what a call returns", added.name);
      } else if (added.default_kind == Default::Missing) {
        breaks("the new parameter {} has no default", added.name);
      }
    }
  }

  void compare_variants(const Upgrade& upgrade) {
    if (upgrade.newer.variants.empty()) return breaks("it no longer has code for {}", joined(upgrade.devices));
    const std::string where = upgrade.devices.empty() ? "" : formatted("on {}, ", joined(upgrade.devices));
    const std::vector<const Variant*>& newer = upgrade.newer.variants;
    std::vector<const Variant*> all = upgrade.older.variants;
    all.insert(all.end(), newer.begin(), newer.end());
    const std::set<const Variant*> rivalled = with_rival_outputs(older_, all);
    std::set<const Variant*> kept;
    std::multimap<std::pair<std::string_view, uint16_t>, const Variant*> by_row;
    for (const Variant* variant : newer) by_row.emplace(row_of(*variant), variant);
    auto last = newer.begin();
    for (const Variant* variant : upgrade.older.variants) {
      if (findings_.breaks.size() >= kMaxFindings) return;
      // One that is as it was, and in the same order, can lose a call only to one that is not.
      const auto same = std::find_if(last, newer.end(), [&](const Variant* it) {
        return has_same_contract(*variant, *it, upgrade.has_steady_callees);
      });
      if (same == newer.end()) {
        const auto [first, end] = by_row.equal_range(row_of(*variant));
        const auto succeeds = [&](const auto& it) { return is_successor(*variant, *it.second, upgrade); };
        if (rivalled.contains(variant) || std::none_of(first, end, succeeds))
          compare_variant(*variant, upgrade, rivalled.contains(variant), where);
      } else {
        kept.insert(*same);
        last = same + 1;
      }
    }
    // A new overload may take calls from an old one, and give them other outputs.
    for (const Variant* variant : newer) {
      if (!findings_.breaks.empty()) return;
      if (kept.contains(variant) || !rivalled.contains(variant)) continue;
      Search search(*variant, upgrade, true);
      if (!search.sample())
        find_shared_calls(*variant, upgrade, [&](const calls::Case& it) { return search.examine(it); });
      if (search.has_break()) report(search.result(), where);
    }
  }

 private:
  void compare_variant(const Variant& variant, const Upgrade& upgrade, bool outputs_may_differ,
                       const std::string& where) {
    Search search(variant, upgrade, outputs_may_differ);
    const auto examine = [&](const calls::Case& suspect) { return search.examine(suspect); };
    const Coverage coverage = search.sample() ? Coverage::kOpen : prove_covered(variant, upgrade, examine);
    if (coverage != Coverage::kProved) search.sweep();
    if (report(search.result(), where) || coverage == Coverage::kProved) return;
    const std::string question =
        formatted("{}cannot tell whether every call of {}{} is still accepted{}", where, variant.signature,
                  variant.label.empty() ? "" : " with " + variant.label, new_conditions(variant, upgrade));
    if (coverage == Coverage::kOpen) return add(findings_.warnings, question);
    breaks("{}. There are too many cases to compare: keep that contract, unchanged, as an overload", question);
  }

  void add(std::vector<std::string>& list, const std::string& text) const {
    const std::string finding = older_.name + ": " + text;
    if (list.size() < kMaxFindings && std::ranges::count(list, finding) == 0) list.push_back(finding);
  }

  template <class... Args>
  void breaks(std::format_string<const Args&...> format, const Args&... arguments) {
    add(findings_.breaks, formatted(format, arguments...));
  }

  // Whether it is a break.
  bool report(const std::optional<Counterexample>& found, const std::string& where) {
    const bool is_break = found && found->kind != Counterexample::Kind::kExceedsDevice;
    if (found) add(is_break ? findings_.breaks : findings_.warnings, where + found->text);
    return is_break;
  }

  bool is_added(const Parameter& parameter) const {
    return std::ranges::count(older_.parameters, parameter.name, &Parameter::name) == 0;
  }

  void compare_parameter(const Parameter& was, const Parameter& now) {
    if (was.mode == Mode::InOut && now.mode == Mode::In) {
      add(findings_.warnings, was.name + " was `inout`, and is now `in`: a caller may count on its being written");
    } else if (was.mode != now.mode && (was.mode != Mode::InOut || now.mode != Mode::Atomic)) {
      return breaks("{} was {}, and is now {}", was.name, describe_mode(was.mode), describe_mode(now.mode));
    }
    if (was.optional && !now.optional) return breaks("{} may no longer be None", was.name);
    if (has_same_default(was, now)) return;
    if (now.default_kind == Default::Missing) {
      breaks("{} lost its default, {}", was.name, default_text(was));
    } else if (was.default_kind != Default::Missing) {
      breaks("the default of {} changed from {} to {}", was.name, default_text(was), default_text(now));
    } else if (was.mode == Mode::Out) {
      breaks("{} was allocated if left out, and now defaults to None", was.name);
    }
  }

  static std::string new_conditions(const Variant& older, const Upgrade& upgrade) {
    std::set<std::string> added;
    for (const Variant* variant : upgrade.newer.variants) {
      for (const Expr& condition : variant->conditions) {
        if (std::ranges::count(older.conditions, condition.text, &Expr::text) == 0) added.insert(condition.text);
      }
    }
    return added.empty() ? "" : "; it now requires " + joined(added | std::views::take(kMaxFindings), ", or ");
  }

  const Kernel& older_;
  const Kernel& newer_;
  Findings findings_;
};

// It is neither copied nor moved.
struct Indexed {
  Manifest manifest;
  Callees kernels = kernels_by_name(manifest);
};

// Devices that have the same variants to choose from are compared once.
std::vector<Upgrade> upgrades_of(const Indexed& older, const Kernel& was, const Indexed& newer, const Kernel& now,
                                 const std::set<int>& devices) {
  const Callees called = callees_of(was, older.kernels);
  const Callees now_called = callees_of(now, newer.kernels);
  const bool is_steady = are_steady(called, now_called);
  std::vector<Upgrade> upgrades;
  for (const int capability : devices) {
    Upgrade here{
        .older = {was, DeviceCode(older.manifest, called, {capability, kAnyDriver}).variants_of(was), called},
        .newer = {now, DeviceCode(newer.manifest, now_called, {capability, kAnyDriver}).variants_of(now), now_called},
        .has_steady_callees = is_steady};
    if (here.older.variants.empty()) continue;
    const auto alike = std::ranges::find_if(upgrades, [&](const Upgrade& it) {
      return it.older.variants == here.older.variants && it.newer.variants == here.newer.variants;
    });
    (alike != upgrades.end() ? *alike : upgrades.emplace_back(std::move(here)))
        .devices.push_back(device_name(capability));
  }
  if (upgrades.size() == 1 && !upgrades[0].newer.variants.empty()) upgrades[0].devices.clear();
  return upgrades;
}

// The oldest CUDA whose driver loads one of the images there, or kAnyDriver if none does.
int least_driver(const Manifest& manifest, int capability) {
  int least = kAnyDriver;
  for (const Image& image : manifest.images) {
    if (!obstacle(image, {capability, kAnyDriver})) least = std::min(least, std::max(kOldestCuda, cuda_needed(image)));
  }
  return least;
}

void compare_drivers(const Manifest& older, const Manifest& newer, const std::set<int>& devices, Findings& findings) {
  for (const int capability : devices) {
    const int was = least_driver(older, capability);
    const int now = least_driver(newer, capability);
    if (now <= was || now == kAnyDriver) continue;
    return findings.warnings.push_back(formatted("on {}, it needs a driver for CUDA {}, where an older one would do",
                                                 device_name(capability), dotted(now)));
  }
}

// `__launch_bounds__` is in the code and not in the contract, but refuses calls all the same.
void require_launch_bounds(const ptx::Entry* entry, Variant& variant) {
  const std::array block{variant.block.x(), variant.block.y(), variant.block.z()};
  const auto is_constant = [&](NodeId node) { return variant.program[node].op() == Op::Constant; };
  if (entry == nullptr || !entry->max_block || std::ranges::all_of(block, is_constant)) return;
  if (variant.program.size() + 4 > kMaxNodes) return;
  const auto add = [&](Op op, NodeId a, NodeId b, int64_t value = 0) {
    variant.program.emplace_back(value, a, b, 0, op);
    return static_cast<NodeId>(variant.program.size() - 1);
  };
  const int64_t most = volume(*entry->max_block);
  const NodeId threads = add(Op::Multiply, add(Op::Multiply, block[0], block[1]), block[2]);
  variant.conditions.push_back({.node = add(Op::LessEqual, threads, add(Op::Constant, 0, 0, most)),
                                .text = formatted("at most {} threads in a block, as it was compiled for", most)});
}

// The manifest, with its code's launch bounds as conditions.
Manifest with_launch_bounds(const Package& package) {
  Manifest manifest = package.manifest();
  for (Kernel& kernel : manifest.kernels) {
    if (missing_features(kernel)) continue;
    for (Variant& variant : kernel.variants) {
      const auto image =
          std::ranges::find(variant.images, ImageKind::Ptx, [&](uint32_t it) { return manifest.images[it].kind; });
      if (image == variant.images.end()) continue;
      require_launch_bounds(package.code_for(variant, *image).outline.find(variant.entry), variant);
    }
  }
  return manifest;
}

// A limit that the build inferred refuses only calls whose offsets would wrap, which were never served rightly.
Kernel without_inferred_limits(Kernel kernel) {
  for (Variant& variant : kernel.variants) {
    for (Argument& argument : variant.arguments) {
      argument.index32 = is_index32(argument);
      argument.index32_is_inferred = false;
      argument.offset_limits.clear();
    }
    for (Scratch& scratch : variant.scratch) scratch.offset_limits.clear();
  }
  return kernel;
}

// A framework hides such an output from its callers, and saves it for the backward.
bool is_statistic(const Indexed& release, const Kernel& kernel, const Parameter& parameter) {
  if (kernel.backward.empty() || parameter.mode != Mode::Out || parameter.default_kind != Default::None) return false;
  const Kernel& backward = *release.kernels.at(kernel.backward);
  return std::ranges::count(backward.parameters, parameter.name, &Parameter::name) > 0;
}

}  // namespace

Findings compare(const Package& earlier, const Package& later) {
  const Indexed older{with_launch_bounds(earlier)};
  const Indexed newer{with_launch_bounds(later)};
  Findings findings;
  const std::set<int> devices = capabilities(older.manifest, newer.manifest);
  for (const Kernel& was : older.manifest.kernels) {
    if (was.is_private) continue;
    const Kernel* now = newer.kernels.contains(was.name) ? newer.kernels.at(was.name) : nullptr;
    if (now == nullptr || now->is_private) {
      findings.breaks.push_back(was.name + (now == nullptr ? ": the kernel was removed" : ": it is now private"));
    } else if (const auto reason = missing_features(missing_features(was) ? was : *now)) {
      findings.breaks.push_back(formatted("{}: it cannot be compared: {}", was.name, *reason));
    } else {
      for (const Parameter& parameter : was.parameters) {
        if (is_statistic(newer, *now, parameter) && !is_statistic(older, was, parameter))
          findings.breaks.push_back(formatted("{}: its backward now takes {}, so PyTorch's callers cannot pass that",
                                              was.name, parameter.name));
      }
      const Kernel declared = without_inferred_limits(*now);
      KernelComparison comparison(was, declared);
      comparison.compare_parameters();
      if (comparison.findings().breaks.empty()) {
        for (const Upgrade& upgrade : upgrades_of(older, was, newer, declared, devices))
          comparison.compare_variants(upgrade);
      }
      std::ranges::copy(comparison.findings().breaks, std::back_inserter(findings.breaks));
      std::ranges::copy(comparison.findings().warnings, std::back_inserter(findings.warnings));
    }
  }
  compare_drivers(older.manifest, newer.manifest, devices, findings);
  return findings;
}

}  // namespace crosswarp::compatibility
