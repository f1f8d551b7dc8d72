#include "cli/module/host_libraries.h"

#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>
#include <ranges>
#include <thread>

#include "bindings/stubs/interface.h"
#include "cli/module/manifests.h"
#include "frontends/support/source_text.h"

namespace crosswarp::hosting {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr size_t kMaxMetadataBytes = size_t{1} << 31;
constexpr std::chrono::minutes kLongestCompilation{10};

// A library's file is libNAME-HASH, with some extension.
struct LibraryName {
  explicit LibraryName(const fs::path& library) {
    const std::string stem = library.stem();
    const size_t dash = std::min(stem.rfind('-'), stem.size());
    if (stem.starts_with("lib")) crate = stem.substr(3, dash - 3);
    suffix = stem.substr(dash);
  }

  std::string crate;
  std::string suffix;  // "-HASH"
};

// Null unless Cargo has written it all.
json read_record(const fs::path& path) {
  json record = is_missing(path) ? json() : json::parse(read_file(path, kMaxSourceBytes), nullptr, false);
  return record.contains("features") ? record : json();
}

HostLibraries::Features features_listed(const json& record) {
  return json::parse(record.at("features").get<std::string>()).get<HostLibraries::Features>();
}

bool is_script(const json& unit) { return unit.at(1).get<std::string>().starts_with("build_script_"); }

// For deps/libNAME-HASH.rlib, it is .fingerprint/PACKAGE-HASH/lib-NAME.json.
json find_record(const fs::path& library) {
  const LibraryName name(library);
  const fs::path around = library.parent_path().parent_path();
  std::vector<fs::path> folders{around / "fingerprint"};  // Where each unit has a folder of its own.
  std::error_code absent;
  for (const fs::path& folder : fs::directory_iterator(around / ".fingerprint", absent)) {
    if (folder.native().ends_with(name.suffix)) folders.push_back(folder);
  }
  for (const fs::path& folder : folders) {
    json record = read_record(folder / formatted("lib-{}.json", name.crate));
    if (!record.is_null()) return record;
  }
  return {};
}

}  // namespace

HostLibraries::Features the_only(const std::set<HostLibraries::Features>& all, const rust::PackageId& package) {
  if (all.size() > 1) {
    throw BuildError(
        formatted("the kernels use {} {}, but the host has several crates named {} with different features",
                  package.name, package.version, package.crate));
  }
  return all.empty() ? HostLibraries::Features{} : *all.begin();
}

// The folders also hold what other builds have left. A library's metadata has the suffix of each one that it needs.
bool HostLibraries::is_in_use(const fs::path& library) {
  const std::string suffix = LibraryName(library).suffix;
  const auto is_it = [&](const auto& direct) { return LibraryName(direct.second).suffix == suffix; };
  if (std::ranges::any_of(host_.externs, is_it)) return true;
  if (!metadata_) {
    metadata_.emplace();
    for (auto [name, path] : host_.externs) {
      if (name == "crosswarp" || path.extension() == ".so") continue;
      if (is_missing(path.replace_extension(".rmeta"))) path.replace_extension(".rlib");
      if (!is_missing(path)) metadata_->push_back(read_file(path, kMaxMetadataBytes));
    }
  }
  return std::ranges::any_of(*metadata_, [&](const std::string& it) { return it.find(suffix) != std::string::npos; });
}

std::vector<fs::path> HostLibraries::named(std::string_view crate) {
  std::map<std::string, fs::path> found;  // By suffix, since one library may have several files.
  for (const fs::path& folder : host_.library_folders) {
    std::error_code absent;
    for (const fs::path& path : fs::directory_iterator(folder, absent)) {
      const LibraryName name(path);
      if (name.crate == crate && stubs::is_listed(" .rlib .rmeta .so ", path.extension().native()) && is_in_use(path))
        found[name.suffix] = path;
    }
  }
  const auto paths = found | std::views::values;
  return {paths.begin(), paths.end()};
}

std::vector<fs::path> HostLibraries::builds_of(const rust::PackageId& package) {
  const auto [found, is_new] = builds_.try_emplace(package);
  if (is_new) {
    std::ranges::copy_if(named(package.crate), std::back_inserter(found->second),
                         [&](const fs::path& library) { return CargoManifest(library).may_be_of(package); });
  }
  return found->second;
}

json HostLibraries::record_of(const fs::path& library) const {
  // Cargo starts a library once its dependencies have metadata, but writes their records only when they have code too.
  const auto is_early = [](const auto& direct) { return direct.second.extension() == ".rmeta"; };
  const bool may_be_unfinished = host_.makes_code && std::ranges::any_of(host_.externs, is_early);
  const auto deadline = std::chrono::steady_clock::now() + kLongestCompilation;
  const auto ended = [&] {
    std::error_code unfinished;
    const auto time = fs::last_write_time(fs::path(library).replace_extension(".rlib"), unfinished);
    return !unfinished && fs::file_time_type::clock::now() - time > std::chrono::seconds(30);
  };
  json record;
  while ((record = find_record(library)).is_null()) {
    if (!may_be_unfinished || ended() || std::chrono::steady_clock::now() > deadline) {
      throw BuildError(formatted("the kernels use the crate {}, but Cargo's record of its features is not in {}",
                                 LibraryName(library).crate, library.parent_path().parent_path().native()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return record;
}

HostLibraries::Features HostLibraries::features_in(const fs::path& library) const {
  return features_listed(record_of(library));
}

std::optional<fs::path> HostLibraries::direct(std::string_view dependency) const {
  const auto library = host_.externs.find(dependency);
  const bool has_file = library != host_.externs.end() && library->second.has_parent_path();
  return has_file ? std::optional(library->second) : std::nullopt;
}

// Beside each record is a file with its fingerprint, in hexadecimal and with its low byte first.
const std::map<uint64_t, fs::path>& HostLibraries::records() {
  if (records_) return *records_;
  records_.emplace();
  for (const fs::path& folder : host_.library_folders) {
    std::error_code absent;
    for (const fs::path& path : fs::recursive_directory_iterator(folder.parent_path() / ".fingerprint", absent)) {
      if (path.extension() != ".json") continue;
      uint64_t fingerprint = 0;
      if (std::ifstream(fs::path(path).replace_extension()) >> std::hex >> fingerprint)
        records_->emplace(__builtin_bswap64(fingerprint), path);
    }
  }
  return *records_;
}

fs::path HostLibraries::record_with(uint64_t fingerprint, std::string_view user) {
  if (!records().contains(fingerprint)) records_.reset();  // It may be newer than those.
  const auto found = records().find(fingerprint);
  if (found == records().end() || read_record(found->second).is_null()) {
    throw BuildError(formatted(
        "the kernels use the crate {}, but Cargo's record of what builds it is not whole. Run `cargo clean`", user));
  }
  return found->second;
}

// The record of the script's run is in .fingerprint/PACKAGE-HASH.
fs::path HostLibraries::out_dir_of(const fs::path& library) {
  for (const json& unit : record_of(library).value("deps", json::array())) {
    if (!is_script(unit)) continue;
    const fs::path run = record_with(unit.back(), LibraryName(library).crate).parent_path();
    return run.parent_path().parent_path() / "build" / run.filename() / "out";
  }
  return {};
}

// No library's metadata names what its script needs. But its record lists each unit that it needs as [package, name,
// whether it is public, fingerprint], and all of those ended before it began.
const std::vector<fs::path>& HostLibraries::tools_of(const rust::PackageId& user) {
  if (const auto known = tools_.find(user); known != tools_.end()) return known->second;
  std::vector<json> left;
  for (const fs::path& library : builds_of(user)) {
    for (const json& unit : record_of(library).value("deps", json::array())) {
      if (library.extension() == ".so" || is_script(unit)) left.push_back(unit);
    }
  }
  std::vector<fs::path> paths;
  for (std::set<uint64_t> seen; !left.empty();) {
    const uint64_t fingerprint = left.back().back();
    left.pop_back();
    if (!seen.insert(fingerprint).second) continue;
    const json record = read_record(paths.emplace_back(record_with(fingerprint, user.crate)));
    std::ranges::copy(record.at("deps"), std::back_inserter(left));
  }
  return tools_[user] = std::move(paths);
}

HostLibraries::Features HostLibraries::features_of_tool(const rust::PackageId& tool, const rust::PackageId& user) {
  std::set<Features> all;
  for (const fs::path& path : tools_of(user)) {
    if (path.stem() != "lib-" + tool.crate) continue;
    const fs::path unit = path.parent_path();
    const std::string name = formatted("lib{}{}.rlib", tool.crate, unit.native().substr(unit.native().rfind('-')));
    if (CargoManifest(unit.parent_path().parent_path() / "deps" / name).may_be_of(tool))
      all.insert(features_listed(read_record(path)));
  }
  return the_only(all, tool);
}

}  // namespace crosswarp::hosting
