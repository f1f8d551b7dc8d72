#include "runtime/launch/kernel_code.h"

#include <algorithm>

#include "abi/base/fork_gate.h"

namespace crosswarp {

KernelCode::KernelCode(const Package& package, const Kernel& kernel, std::span<const int64_t> tile)
    : package_(package),
      kernel_(kernel),
      reads_occupancy_(
          std::ranges::any_of(kernel.variants, [](const Variant& it) { return has_op(it, Op::Occupancy); })),
      index_(kernel),
      loaded_(kMaxDevices * kernel.variants.size()) {
  if (tile.empty()) return;
  for (const Variant& variant : kernel.variants) is_passed_over_.push_back(!std::ranges::equal(tile_of(variant), tile));
}

[[gnu::hot]] bool KernelCode::accepts(size_t variant, Planner& planner, const Site& site, Verdict verdict,
                                      const Function*& function) const {
  function = nullptr;
  const Variant& wanted = kernel_.variants[variant];
  if (!planner.plan(wanted, verdict)) return false;
  if (!is_passed_over_.empty() && is_passed_over_[variant]) [[unlikely]] {
    return verdict.refuse(Code::kContract, {}, [&] {
      return formatted("its tile is [{}], which is not the one that was chosen", joined(tile_of(wanted)));
    });
  }
  const Geometry& geometry = planner.geometry();
  if (geometry.is_empty() && std::ranges::none_of(wanted.arguments, &Argument::zeroed)) return true;
  const Loaded* known = slot_of(variant, site.device).load(std::memory_order_acquire);
  const Loaded& loaded = known != nullptr ? *known : load(variant, site.device);
  function = loaded.function.get();
  if (function == nullptr) return verdict.refuse(Code::kDevice, {}, [&] { return loaded.obstacle; });
  if (geometry.is_empty()) return true;
  if (!fits(geometry, site.limits, function->limits(), verdict)) return false;
  // Only the loaded code can tell it, so the first plan has gone by an occupancy of 1.
  if (reads_occupancy_ && has_op(wanted, Op::Occupancy)) [[unlikely]] {
    const int64_t occupancy = function->occupancy(geometry, site.stream);
    if (!planner.plan(wanted, verdict, occupancy)) return false;
    if (geometry.is_empty()) {
      if (std::ranges::none_of(wanted.arguments, &Argument::zeroed)) function = nullptr;
      return true;
    }
    if (!fits(geometry, site.limits, function->limits(), verdict)) return false;
  }
  return !runs_together(wanted) ||
         fits_together(geometry, wanted.cooperative, site.limits, function->capacity(geometry, site.stream), verdict);
}

const Loaded& KernelCode::load(size_t variant, Device& device) const {
  std::atomic<const Loaded*>& slot = slot_of(variant, device);
  if (const Loaded* loaded = slot.load(std::memory_order_acquire)) return *loaded;
  // Outside the lock, which a fork must wait for. A device loads each image once, whoever asks.
  Loaded loaded = device.load(package_, kernel_, kernel_.variants[variant]);
  const NoFork no_fork;
  const std::scoped_lock lock(loading_);
  if (slot.load() == nullptr) slot.store(&owned_.emplace_back(std::move(loaded)));
  return *slot.load();
}

}  // namespace crosswarp
