#include "registry/compatibility/siblings.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "abi/base/error.h"
#include "abi/base/printable.h"
#include "registry/compatibility/compare.h"
#include "registry/store.h"

namespace crosswarp::compatibility {
namespace {

// Each release was compared with its own neighbours, so the nearest one speaks for those beyond it.
template <class NearestFirst>
std::optional<Package> open_nearest(const std::string& name, const NearestFirst& releases, const Warn& warn) {
  const auto kept = std::ranges::find_if(releases, [](const Sibling& it) { return it.open != nullptr; });
  if (!releases.empty() && (kept == releases.end() || kept->version != releases.front().version)) {
    warn(formatted("{} {} was removed, so its contracts cannot be compared", name, releases.front().version.text));
  }
  if (kept == releases.end()) return std::nullopt;
  return within([] { return std::string("cannot compare contracts"); }, [&] { return kept->open(); });
}

std::string next_major(const Version& version) {
  if (version.numbers[0] > 0) return formatted("{}.0.0", version.numbers[0] + 1);
  return formatted("0.{}.0", version.numbers[1] + 1);
}

// A pre-release promises nothing, so it is only told what its release would be refused for.
void require_compatible(const Package& earlier, const Package& later, const Version& published,
                        const std::string& advice, const Warn& warn) {
  const Manifest& older = earlier.manifest();
  const Manifest& newer = later.manifest();
  const Findings findings = compare(earlier, later);
  const std::string step = formatted("from {} to {}, ", older.version, newer.version);
  for (const std::string& warning : findings.warnings) warn(step + warning);
  if (!published.is_release()) {
    for (const std::string& found : findings.breaks) warn(step + found + " (a release would be refused for this)");
  } else if (!findings.breaks.empty()) {
    fail(Code::kContract, "going from {} {} to {} would break callers:\n  {}\n{}", older.name, older.version,
         newer.version, joined(findings.breaks, "\n  ", printable), advice);
  }
}

}  // namespace

std::vector<Sibling> stored_siblings(const std::string& name) {
  std::vector<Sibling> siblings;
  for (const Stored& stored : stored_versions(name)) {
    Sibling& sibling = siblings.emplace_back(stored.version);
    if (stored.removed) continue;
    sibling.open = [reference = name + "@" + stored.digest] {
      return find_in_stores(parse_reference(reference), Signers::kIgnored).package;
    };
  }
  return siblings;
}

void check_against_siblings(const Package& package, std::vector<Sibling> siblings, const Warn& warn) {
  const Manifest& manifest = package.manifest();
  const Version version = parse_version(manifest.version).value();
  // This leaves the releases that a caret would take for `version`, or it for them.
  std::erase_if(siblings, [&](const Sibling& it) {
    return !it.version.is_release() || it.version == version || !it.version.shares(version.significant(), version);
  });
  std::ranges::stable_sort(siblings, {}, &Sibling::version);
  const auto above = std::ranges::upper_bound(siblings, version, {}, &Sibling::version);
  const std::string major = formatted("as a new major version, such as {}", next_major(version));
  if (const auto previous =
          open_nearest(manifest.name, std::span(siblings.begin(), above) | std::views::reverse, warn)) {
    require_compatible(*previous, package, version, formatted("Publish it {}.", major), warn);
  }
  // Whoever asks for ^version gets the later release, which must then serve them.
  if (const auto next = open_nearest(manifest.name, std::span(above, siblings.end()), warn)) {
    require_compatible(package, *next, version,
                       formatted("{}@^{} would resolve to that later release. Publish this one above {}, or {}.",
                                 manifest.name, version.text, siblings.back().version.text, major),
                       warn);
  }
}

}  // namespace crosswarp::compatibility
