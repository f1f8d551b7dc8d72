// `crosswarp cache`.
#include <iostream>
#include <nlohmann/json.hpp>

#include "abi/base/format.h"
#include "cli/commands.h"
#include "registry/eviction.h"

namespace crosswarp::cli {

void cache(bool clear, bool as_json) {
  const CacheLimits limits = cache_limits();
  const std::map<std::string, CacheUse> kinds = evict(clear ? CacheLimits() : limits);
  if (as_json) {
    nlohmann::ordered_json all{{"folder", cache_directory().native()},
                               {"limit_bytes", limits.bytes},
                               {"limit_days", limits.unused.count()},
                               {"kinds", nlohmann::ordered_json::object()}};
    for (const auto& [kind, use] : kinds) all["kinds"][kind] = {{"entries", use.entries}, {"bytes", use.bytes}};
    std::cout << all.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
    return;
  }
  std::cout << formatted("{} keeps up to {} MiB, for {} days after each entry's last use\n", cache_directory().native(),
                         limits.bytes >> 20, limits.unused.count());
  for (const auto& [kind, use] : kinds) {
    std::cout << formatted("  {}: {} {}, {:.1f} MiB{}\n", kind, use.entries, use.entries == 1 ? "entry" : "entries",
                           static_cast<double>(use.bytes) / (1 << 20), clear ? ", in use or not yours to delete" : "");
  }
  if (kinds.empty()) std::cout << "  it is empty\n";
}

}  // namespace crosswarp::cli
