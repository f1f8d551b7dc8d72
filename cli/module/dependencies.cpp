#include "cli/module/dependencies.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "abi/base/limits.h"
#include "frontends/rust/options.h"
#include "frontends/rust/rustc_cache.h"
#include "frontends/support/source_text.h"

namespace crosswarp::hosting {
namespace {

namespace fs = std::filesystem;

Conditions::Lines conditions_in(const std::vector<std::string>& flags) {
  constexpr std::array<std::string_view, 1> kValued{"--cfg"};
  Conditions::Lines conditions;
  for (size_t next = 0; next < flags.size();) {
    if (const auto [option, value] = rust::take_option(flags, next, kValued); option == "--cfg")
      conditions.insert(value);
  }
  return conditions;
}

}  // namespace

void Dependencies::watch(rust::Hosted& hosted) {
  const Conditions::Lines& hosts = demands_.conditions.hosts();
  hosted.common_flags = {panic_flag(hosts), "-Aexplicit_builtin_cfgs_in_flags"};
  if (hosts.contains("debug_assertions")) hosted.common_flags.emplace_back("--cfg=debug_assertions");
  hosted.features_of = [this](const rust::PackageId& package) {
    names_.insert(package.crate);
    if (with_macros_read_.insert(package).second) add_macros_of(package);
    std::set<HostLibraries::Features> all;
    for (const fs::path& library : libraries_.builds_of(package)) all.insert(features_.of(library));
    return the_only(all, package);
  };
  hosted.features_of_tool = std::bind_front(&HostLibraries::features_of_tool, &libraries_);
  hosted.flags_to_try = std::bind_front(&Dependencies::flags_to_try, this);
  hosted.note_dependency = std::bind_front(&Dependencies::add, this);
  hosted.note_failure = [this](std::vector<std::string> crates) { failed_ = std::move(crates); };
}

std::optional<HostLibraries::Features> Dependencies::features_of(std::string_view dependency) {
  const std::optional<fs::path> library = libraries_.direct(dependency);
  return library ? std::optional(features_.of(*library)) : std::nullopt;
}

bool Dependencies::do_without_failed() {
  if (!features_.exclude_one(std::exchange(failed_, {}))) return false;
  names_.clear();
  flags_.clear();
  demands_.differences = {};
  return true;
}

void Dependencies::add_macros_of(const rust::PackageId& package) {
  for (const fs::path& library : libraries_.builds_of(package)) {
    std::string text;
    for (const fs::path& source : rust::sources_of(library)) {
      if (source.extension() == ".rs" && !is_missing(source)) text += read_file(source, kMaxSourceBytes) + '\n';
    }
    const Tokens tokens(text);
    demands_.conditions.add_macros(tokens, false);
    if (library.extension() == ".so")
      demands_.conditions.add_procedural_macros(tokens, read_file(library, kMaxPackageBytes));
  }
}

std::vector<std::string> Dependencies::flags_to_try(const rust::PackageId& package) {
  if (const auto known = flags_.find(package); known != flags_.end()) return known->second;
  Conditions::Lines lacking;
  std::ranges::set_difference(demands_.conditions.host_target(), demands_.conditions.gpu_target(),
                              std::inserter(lacking, lacking.end()));
  const std::vector<fs::path> builds = libraries_.builds_of(package);
  if (builds.empty() || !tests_without_naming_gpu(rust::sources_of(builds.front()), lacking)) return {};
  std::vector<std::string> flags;
  for (const std::string& condition : lacking) flags.push_back("--cfg=" + condition);
  return flags;
}

void Dependencies::add(const rust::BuiltDependency& built) {
  if (!flags_.emplace(built.package, built.added_flags).second) return;
  Side gpu{built.files, conditions_in(built.flags)};
  Side host{{}, gpu.conditions};
  gpu.conditions.merge(conditions_in(built.added_flags));
  gpu.conditions.merge(Conditions::Lines(demands_.conditions.gpu_target()));
  host.conditions.merge(Conditions::Lines(demands_.conditions.host_target()));
  Conditions::Lines withheld;
  if (const std::vector<fs::path> builds = libraries_.builds_of(built.package); !builds.empty()) {
    host.files = rust::sources_of(builds.front());
    std::erase_if(host.conditions, [](const std::string& it) { return it.starts_with("feature="); });
    for (const std::string& feature : libraries_.features_in(builds.front())) {
      const std::string& condition = *host.conditions.insert(formatted("feature=\"{}\"", feature)).first;
      if (!gpu.conditions.contains(condition) && !asks_for_std(feature) && feature != "default")
        withheld.insert(condition);
    }
  }
  demands_.differences.add_dependency(built.package.name, host, gpu, withheld);
}

}  // namespace crosswarp::hosting
