#include "frontends/build/default_targets.h"

#include <algorithm>
#include <ranges>

namespace crosswarp {
namespace {

constexpr size_t kKernelsInNote = 4;

// Those whose own target can add something: sm_86 and sm_87 have no instruction that sm_80 lacks.
constexpr std::array kGapCapabilities{89, 90, 100, 103, 110, 120, 121};

// A compiler's first error, or else the first line.
std::string gist_of(std::string_view reason) {
  const size_t error = std::min(reason.find("error: "), reason.find("error   :"));
  const size_t begin = error == std::string_view::npos ? 0 : reason.rfind('\n', error) + 1;
  return std::string(reason.substr(begin, reason.find('\n', begin) - begin));
}

bool has_code(const CompiledEntry& entry) { return entry.module != nullptr; }

bool serves(const Request& request, const CompiledEntry& entry, Target asked, int capability) {
  if (!entry.module) return false;
  Target target = entry.module->target;
  if (request.ships_ptx && !entry.module->ptx.empty()) return runs_on(target, capability);
  if (target.scope == Target::Scope::kPortable)
    target = {std::max(target.capability, asked.capability), Target::Scope::kFamily};
  return runs_on(target, capability);
}

}  // namespace

void DroppedTargets::add(const std::string& kernel, Target target, const std::string& reason) {
  Dropped& dropped = dropped_[target];
  if (dropped.kernels.empty()) dropped.first_reason = gist_of(reason);
  dropped.kernels.insert(kernel);
}

std::vector<std::string> DroppedTargets::notes(const std::string& source) const {
  std::vector<std::string> notes;
  for (const auto& [target, dropped] : dropped_) {
    const size_t others = dropped.kernels.size() - std::min(dropped.kernels.size(), kKernelsInNote);
    notes.push_back(formatted("{}: the default target {} is left out for {}{}: {}", source, name_of(target),
                              joined(dropped.kernels | std::views::take(kKernelsInNote)),
                              others == 0 ? "" : formatted(" and {} more", others), dropped.first_reason));
  }
  return notes;
}

bool gives_hope(std::span<const CompiledEntry> entries) {
  return std::ranges::any_of(entries, [](const CompiledEntry& it) {
    return has_code(it) || it.obstacle.find(".target") != std::string::npos;
  });
}

std::vector<Target> targets_for_gaps(const Request& request, std::span<const CompiledEntry> entries) {
  std::vector<Target> targets;
  for (const int capability : kGapCapabilities) {
    bool is_served = false;
    bool was_tried = false;  // Some target up to it. Otherwise the contract or the source rules it out.
    for (size_t i = 0; i < entries.size(); ++i) {
      is_served = is_served || serves(request, entries[i], request.targets[i], capability);
      was_tried = was_tried || (request.targets[i].capability <= capability &&
                                (has_code(entries[i]) || !entries[i].obstacle.empty()));
    }
    if (is_served || !was_tried) continue;
    const bool has_failed = std::ranges::binary_search(request.targets, Target{capability});
    targets.push_back({capability, has_failed ? Target::Scope::kExact : Target::Scope::kPortable});
  }
  return targets;
}

void fill_gaps(Request& request, std::vector<CompiledEntry>& entries, std::span<const Target> targets,
               std::span<const CompiledEntry> more) {
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!serves(request, more[i], targets[i], targets[i].capability)) continue;
    const auto place = std::ranges::lower_bound(request.targets, targets[i].capability, {}, &Target::capability);
    const auto entry = entries.begin() + (place - request.targets.begin());
    if (place != request.targets.end() && place->capability == targets[i].capability) {
      *entry = more[i];
      *place = targets[i];
    } else {
      entries.insert(entry, more[i]);
      request.targets.insert(place, targets[i]);
    }
  }
}

void check_targets(const Request& request, std::span<const CompiledEntry> entries, DroppedTargets& dropped) {
  if (std::ranges::none_of(entries, has_code)) {
    // An older GPU's reason may hide the one that holds for all.
    const auto modern =
        std::ranges::lower_bound(request.targets, Target{kFirstWithPipelines}) - request.targets.begin();
    for (const CompiledEntry& entry : entries.subspan(std::min<size_t>(modern, entries.size() - 1))) {
      if (!entry.obstacle.empty()) throw BuildError(entry.obstacle);
    }
  }
  for (size_t i = 0; i < entries.size(); ++i) {
    const auto& [entry, target] = std::tie(entries[i], request.targets[i]);
    if (!entry.obstacle.empty() && !request.has_default_targets) throw BuildError(entry.obstacle);
    if (!entry.obstacle.empty()) dropped.add(request.kernel, target, entry.obstacle);
    if (entry.module && target.scope == Target::Scope::kFamily && entry.module->target.scope == Target::Scope::kExact) {
      fail_at(request.where,
              "{}: `targets` has {}, but its code is for {}, which runs on no other GPU of that family: name each "
              "GPU's own target",
              request.kernel, name_of(target), name_of(entry.module->target));
    }
  }
}

}  // namespace crosswarp
