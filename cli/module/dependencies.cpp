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
using rust::ScriptOutput;

constexpr std::array<std::string_view, 1> kCondition{"--cfg"};

Conditions::Lines conditions_in(const rust::CrateSource& crate, Conditions::Lines more) {
  for (size_t next = 0; next < crate.flags.size();) {
    if (const auto [option, value] = rust::take_option(crate.flags, next, kCondition); option == "--cfg")
      more.insert(value);
  }
  return more;
}

ScriptOutput script_of(const rust::CrateSource& crate) {
  const auto out_dir = crate.environment.find("OUT_DIR");
  return ScriptOutput(out_dir != crate.environment.end() ? out_dir->second : "");
}

// The crate as if its script had given this.
rust::CrateSource with_script(rust::CrateSource crate, const ScriptOutput& script) {
  const ScriptOutput own = script_of(crate);
  const std::vector<std::string> flags = std::exchange(crate.flags, {});
  for (size_t next = 0; next < flags.size();) {
    const auto [option, value] = rust::take_option(flags, next, kCondition);
    if (option != "--cfg" || !own.conditions.contains(value))
      crate.flags.push_back(option == "--cfg" ? "--cfg=" + value : option);
  }
  for (const std::string& condition : script.conditions) crate.flags.push_back("--cfg=" + condition);
  for (const auto& [name, value] : own.variables) crate.environment.erase(name);
  for (const auto& [name, value] : script.variables) crate.environment[name] = value;
  if (const auto out = script.variables.find("OUT_DIR"); out != script.variables.end())
    crate.flags.push_back(formatted("--remap-path-prefix={}=/cargo/{}/OUT_DIR", out->second, crate.package.name));
  return crate;
}

Side side_of(const rust::CrateSource& crate, const std::vector<fs::path>& files, const Conditions::Lines& target) {
  Side side{files, conditions_in(crate, target), script_of(crate).variables};
  if (const auto out = side.variables.find("OUT_DIR"); out != side.variables.end()) {
    const std::string folder = std::exchange(out->second, {});
    for (const fs::path& file : files) {
      if (file.native().starts_with(folder)) out->second += read_file(file, kMaxPackageBytes);
    }
  }
  return side;
}

}  // namespace

void Dependencies::watch(rust::Hosted& hosted) {
  const Conditions::Lines& hosts = demands_.conditions.hosts();
  hosted.common_flags = {panic_flag(hosts), "-Aexplicit_builtin_cfgs_in_flags"};
  hosted.has_debug_assertions = hosts.contains("debug_assertions");
  hosted.features_of = [this](const rust::PackageId& package) {
    names_.insert(package.crate);
    if (with_macros_read_.insert(package).second) add_macros_of(package);
    std::set<HostLibraries::Features> all;
    for (const fs::path& library : libraries_.builds_of(package)) all.insert(features_.of(library));
    return the_only(all, package);
  };
  hosted.features_of_tool = std::bind_front(&HostLibraries::features_of_tool, &libraries_);
  hosted.as_on_host = std::bind_front(&Dependencies::as_on_host, this);
  hosted.note_dependency = std::bind_front(&Dependencies::add, this);
  hosted.note_failure = [this](std::vector<std::string> crates) { failed_ = std::move(crates); };
}

std::optional<HostLibraries::Features> Dependencies::features_of(std::string_view dependency) {
  const std::optional<fs::path> library = libraries_.direct(dependency);
  return library ? std::optional(features_.of(*library)) : std::nullopt;
}

bool Dependencies::do_without_failed(std::string_view error) {
  constexpr std::string_view kScript = "failed to run custom build command for `";
  if (const size_t at = error.find(kScript); at != std::string_view::npos) {
    error.remove_prefix(at + kScript.size());
    failed_ = {std::string(error.substr(0, error.find(' ')))};
  }
  if (!features_.exclude_one(failed_)) return false;
  failed_.clear();
  names_.clear();
  built_.clear();
  demands_.differences = {};
  return true;
}

std::string Dependencies::explained(std::string error) const {
  if (!failed_.empty()) {
    error += formatted("\n\nThe kernels need {}, which does not build for the GPU's target", failed_.front());
    if (failed_.size() > 1) error += formatted(". It comes through {}", joined(std::span(failed_).subspan(1)));
  }
  if (!lacking_.empty() && error.find("configured out") != std::string::npos)
    error += formatted("\n\nThe GPU's build lacks these features of the host's: {}", joined(lacking_));
  return error;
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

// A script that names the GPU keeps its own output.
ScriptOutput Dependencies::hosts_script(const rust::CrateSource& crate, const fs::path& library) {
  const fs::path source = crate.folder / "build.rs";
  const bool knows_gpu = !is_missing(source) && read_file(source, kMaxSourceBytes).find("nvptx") != std::string::npos;
  return knows_gpu ? script_of(crate) : ScriptOutput(libraries_.out_dir_of(library));
}

std::optional<rust::CrateSource> Dependencies::as_on_host(const rust::CrateSource& crate) {
  const std::vector<fs::path> builds = libraries_.builds_of(crate.package);
  const auto known = built_.find(crate.package);
  if (builds.empty() || (known != built_.end() && !known->second)) return std::nullopt;
  rust::CrateSource changed = with_script(crate, hosts_script(crate, builds.front()));
  const Conditions& conditions = demands_.conditions;
  for (const std::string& condition : conditions.host_target()) changed.flags.push_back("--cfg=" + condition);
  const bool may_try =
      known != built_.end() || may_take_conditions({rust::sources_of(builds.front()), conditions_in(changed, {})},
                                                   conditions_in(crate, conditions.gpu_target()));
  return may_try ? std::optional(changed) : std::nullopt;
}

void Dependencies::add(const rust::CrateSource& crate, const std::vector<fs::path>& files, bool is_as_on_host) {
  if (!built_.emplace(crate.package, is_as_on_host).second) return;
  const Side gpu = side_of(crate, files, demands_.conditions.gpu_target());
  Side host;
  Conditions::Lines withheld;
  if (const std::vector<fs::path> builds = libraries_.builds_of(crate.package); !builds.empty()) {
    const fs::path& library = builds.front();
    host = side_of(with_script(crate, hosts_script(crate, library)), rust::sources_of(library),
                   demands_.conditions.host_target());
    std::erase_if(host.conditions, [](const std::string& it) { return it.starts_with("feature="); });
    for (const std::string& feature : libraries_.features_in(library)) {
      const std::string& condition = *host.conditions.insert(formatted("feature=\"{}\"", feature)).first;
      if (gpu.conditions.contains(condition) || feature == "default") continue;
      lacking_.insert(formatted("{}/{}", crate.package.name, feature));
      if (!asks_for_std(feature)) withheld.insert(condition);
    }
  }
  demands_.differences.add_dependency(crate.package.name, host, gpu, withheld);
}

}  // namespace crosswarp::hosting
