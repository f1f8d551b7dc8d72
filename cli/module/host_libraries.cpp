#include "cli/module/host_libraries.h"

#include <chrono>
#include <nlohmann/json.hpp>
#include <ranges>
#include <thread>

#include "bindings/stubs/interface.h"
#include "cli/module/libraries.h"
#include "frontends/contract/toml.h"
#include "frontends/support/source_text.h"

namespace crosswarp::hosting {
namespace {

namespace fs = std::filesystem;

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

// As `std`, `use_std` and `with-alloc` do, but not `no_std`. `default` stands for others, which are listed too.
bool asks_for_std(const std::string& feature) {
  const std::string_view last = std::string_view(feature).substr(feature.find_last_of("_-") + 1);
  return feature == "default" ||
         (stubs::is_listed(" alloc std ", last) && !feature.starts_with("no_") && !feature.starts_with("no-"));
}

// For deps/libNAME-HASH.rlib, it is .fingerprint/PACKAGE-HASH/lib-NAME.json. Empty if Cargo has not written it all.
std::optional<std::set<std::string>> recorded_features(const fs::path& library) {
  const LibraryName name(library);
  const fs::path around = library.parent_path().parent_path();
  std::vector<fs::path> folders{around / "fingerprint"};  // Where each unit has a folder of its own.
  std::error_code absent;
  for (const fs::path& folder : fs::directory_iterator(around / ".fingerprint", absent)) {
    if (folder.native().ends_with(name.suffix)) folders.push_back(folder);
  }
  for (const fs::path& folder : folders) {
    const fs::path path = folder / formatted("lib-{}.json", name.crate);
    if (is_missing(path)) continue;
    const auto record = nlohmann::json::parse(read_file(path, kMaxSourceBytes), nullptr, false);
    if (record.contains("features"))
      return nlohmann::json::parse(record.at("features").get<std::string>()).get<std::set<std::string>>();
  }
  return std::nullopt;
}

// False if the manifest that is nearest to the library's source shows another version of the package.
bool may_be_of(const fs::path& library, const rust::PackageId& package) {
  const std::vector<fs::path> sources = sources_of(library);
  fs::path folder = sources.empty() ? "" : sources.front().parent_path();
  while (folder.has_relative_path() && is_missing(folder / "Cargo.toml")) folder = folder.parent_path();
  if (!folder.has_relative_path()) return true;
  const Value manifest = parse_toml(read_file(folder / "Cargo.toml", kMaxSourceBytes), folder / "Cargo.toml");
  const Value* table = find_key(std::get<Value::Table>(manifest.data), "package");
  const auto text_of = [&](std::string_view key) {
    const Value* value = table != nullptr ? find_key(std::get<Value::Table>(table->data), key) : nullptr;
    return value != nullptr ? std::get_if<std::string>(&value->data) : nullptr;
  };
  const std::string* name = text_of("name");
  const std::string* version = text_of("version");
  return name == nullptr || *name != package.name || version == nullptr || *version == package.version;
}

}  // namespace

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

HostLibraries::Features HostLibraries::features_in(const fs::path& library) const {
  // Cargo starts a library once its dependencies have metadata, but writes their records only when they have code too.
  const auto is_early = [](const auto& direct) { return direct.second.extension() == ".rmeta"; };
  const bool may_be_unfinished = host_.makes_code && std::ranges::any_of(host_.externs, is_early);
  const auto deadline = std::chrono::steady_clock::now() + kLongestCompilation;
  const auto ended = [&] {
    std::error_code unfinished;
    const auto time = fs::last_write_time(fs::path(library).replace_extension(".rlib"), unfinished);
    return !unfinished && fs::file_time_type::clock::now() - time > std::chrono::seconds(30);
  };
  std::optional<Features> features;
  while (!(features = recorded_features(library))) {
    if (!may_be_unfinished || ended() || std::chrono::steady_clock::now() > deadline) {
      throw BuildError(formatted("the kernels use the crate {}, but Cargo's record of its features is not in {}",
                                 LibraryName(library).crate, library.parent_path().parent_path().native()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  std::erase_if(*features, asks_for_std);
  return *features;
}

HostLibraries::Features HostLibraries::features_of(std::string_view dependency) const {
  const auto library = host_.externs.find(dependency);
  return library == host_.externs.end() || !library->second.has_parent_path() ? Features{}
                                                                              : features_in(library->second);
}

HostLibraries::Features HostLibraries::features_of(const rust::PackageId& package) {
  std::set<Features> all;
  for (const fs::path& library : named(package.crate)) {
    if (may_be_of(library, package)) all.insert(features_in(library));
  }
  if (all.size() > 1) {
    throw BuildError(
        formatted("the kernels use {} {}, but the host has several crates named {} with different features",
                  package.name, package.version, package.crate));
  }
  return all.empty() ? Features{} : *all.begin();
}

}  // namespace crosswarp::hosting
