#include "frontends/rust/workspace_copy.h"

#include <array>
#include <nlohmann/json.hpp>

#include "frontends/contract/toml.h"
#include "frontends/rust/cargo_graph.h"
#include "frontends/rust/hosted.h"
#include "frontends/rust/mirror.h"
#include "frontends/support/inputs.h"
#include "frontends/support/source_text.h"
#include "frontends/support/toolchain.h"
#include "registry/digest.h"
#include "registry/files.h"

namespace crosswarp::rust {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr size_t kMaxCrates = 256;

json json_of(const Value& value) {
  return std::visit(
      []<class Type>(const Type& data) {
        if constexpr (std::is_same_v<Type, Value::List>) {
          json list = json::array();
          for (const Value& item : data) list.push_back(json_of(item));
          return list;
        } else if constexpr (std::is_same_v<Type, Value::Table>) {
          json table = json::object();
          for (const Value::Member& member : data) table[member.key] = json_of(member.value);
          return table;
        } else {
          return json(data);
        }
      },
      value.data);
}

// JSON's strings, numbers and booleans are also TOML's.
std::string toml_of(const json& value, bool is_document = false) {
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items()) {
    parts.push_back((value.is_object() ? json(key).dump() + " = " : "") + toml_of(item));
  }
  if (is_document) return joined(parts, "\n");
  return value.is_object() ? "{" + joined(parts) + "}" : "[" + joined(parts) + "]";
}

void keep_only(json& table, std::initializer_list<std::string_view> keys) {
  json kept = json::object();
  for (const std::string_view key : keys) {
    if (table.contains(key)) kept[key] = table[key];
  }
  table = std::move(kept);
}

std::string manifest_key(const json& dependency) {
  return dependency.at(dependency.at("rename").is_null() ? "name" : "rename");
}

std::string crate_name(const json& dependency) {
  std::string name = manifest_key(dependency);
  std::ranges::replace(name, '-', '_');
  return name;
}

bool names_gpu(const json& target) {
  const std::string text = target.dump();
  return std::ranges::any_of(std::array{"nvptx", "cuda", "nvidia"},
                             [&](const char* it) { return text.find(it) != text.npos; });
}

std::string shown_manifest(const SourceFile& source, const fs::path& folder) {
  const fs::path own = source.hosted ? "" : source.shown;
  return (own / folder.lexically_relative(source.path) / "Cargo.toml").lexically_normal();
}

// The features that the package may ask of its dependency `key`, which a stub must declare: those in the dependency's
// own list, and those written as "key/name" or "key?/name".
json features_asked_of(const json& package, const std::string& key) {
  json features = json::object();
  for (const json& dependency : package.at("dependencies")) {
    if (manifest_key(dependency) != key) continue;
    for (const json& name : dependency.at("features")) features[name.get<std::string>()] = json::array();
  }
  for (const json& implied : package.at("features")) {
    for (const std::string& item : implied.get<std::vector<std::string>>()) {
      if (item.starts_with(key + "/") || item.starts_with(key + "?/")) {
        features[item.substr(item.find('/') + 1)] = json::array();
      }
    }
  }
  return features;
}

// A dependency as the manifest, or its workspace's, writes it: without what Cargo's metadata gives better.
json written_source(const json& manifest, const json& workspace, const std::string& key) {
  std::vector<json> tables{manifest};
  for (const json& table : manifest.value("target", json::object())) tables.push_back(table);
  for (const json& table : tables) {
    for (const auto& [kind, dependencies] : table.items()) {
      if (!kind.ends_with("dependencies") || !dependencies.contains(key)) continue;
      json entry = dependencies.at(key);
      if (entry.contains("workspace")) entry = workspace.at("workspace").at("dependencies").at(key);
      keep_only(entry, {"git", "branch", "tag", "rev", "registry", "registry-index", "package"});
      return entry;
    }
  }
  return json::object();
}

// Walks a package's path dependencies, and writes a trimmed copy of each manifest.
class Copier {
 public:
  // Cargo looks for no workspace above a folder with this name.
  Copier(const SourceFile& source, const Command& cargo, const fs::path& work)
      : source_(source), cargo_(cargo), mirror_(fs::canonical(work) / "target/package") {}

  // Each round turns the stubs that the build needs into what they stand for, or else asks for a host's features.
  WorkspaceCopy copy() && {
    const fs::path folder = fs::weakly_canonical(source_.path);
    do {
      needs_real_crate_ = !needed_.empty();
      copy_ = {mirror_.root(), mirror_.of(folder) / "Cargo.toml", {}, copy_.needs_network};
      manifests_.clear();
      stubs_.clear();
      add_package(folder);
      const fs::path root = metadata_.at(folder).at("workspace_root").get<std::string>();
      if (copy_.needs_network) add_patches(root);
      if (!unified_.empty()) add_unifier(folder);
      for (const auto& [real, manifest] : manifests_) mirror_.write(real / "Cargo.toml", toml_of(manifest, true));
      if (!copy_.needs_network) fs::remove(mirror_.of(root) / "Cargo.lock");
      if (copy_.needs_network && fs::exists(root / "Cargo.lock")) {
        note_input(root / "Cargo.lock");
        mirror_.write(root / "Cargo.lock", read_file(root / "Cargo.lock", kMaxSourceBytes));
      }
    } while (find_needed() || find_features_of_host());
    if (has_scripts_) link_other_files();
    return std::move(copy_);
  }

 private:
  // A package's folder, and the name that it gives a dependency.
  using Edge = std::pair<fs::path, std::string>;

  bool is_hosts(const fs::path& folder) const { return source_.hosted && folder == source_.path; }

  bool find_needed() {
    if (needs_real_crate_ == needed_.empty()) return true;
    if (stubs_.empty()) return false;
    const std::string tree = run_cargo(source_, cargo_, copy_, {"tree", "--edges=normal,build", "--prefix=none"});
    const size_t before = needed_.size();
    for (const auto& [place, edge] : stubs_) {
      if (tree.find("(" + place.native() + ")") != std::string::npos) needed_.insert(edge);
    }
    return needed_.size() > before;
  }

  // Cargo has unified the host's features over all of its dependencies, and the copy has only some of those.
  bool find_features_of_host() {
    if (!source_.hosted) return false;
    const fs::path root = metadata_.at(fs::weakly_canonical(source_.path)).at("workspace_root").get<std::string>();
    const json before = unified_;
    const std::vector<ResolvedPackage> packages = resolved_packages(source_, cargo_, copy_);
    const auto is_ours = [](const PackageId& id) {
      return id.name == "crosswarp" || id.name == "crosswarp-macros" || id.name == kUnifier;
    };
    for (const ResolvedPackage& package : packages) {
      if (is_ours(package.id) || (package.user && is_ours(*package.user))) continue;
      const std::set<std::string> features = package.user ? source_.hosted->features_of_tool(package.id, *package.user)
                                                          : source_.hosted->features_of(package.id);
      if (std::ranges::includes(package.features, features)) continue;
      const std::string key = "p" + short_hash({package.id.name, " ", package.id.version});
      json& entry = unified_[package.user ? "build-dependencies" : "dependencies"][key];
      if (!entry.is_null()) continue;
      entry = {{"package", package.id.name}, {"features", features}, {"default-features", false}};
      entry.update(json(dependency_on(package, mirror_.of(root) / "Cargo.lock")));
    }
    return unified_ != before;
  }

  // It is a package of its own, since one may not depend on another under two names.
  void add_unifier(const fs::path& folder) {
    const std::string name(kUnifier);
    manifest_of(folder)["dependencies"][name] = {{"path", write_stub(name, "0.0.0", json::object(), unified_)}};
  }

  // Those of each package, and of the folders around it, as far as the project's. Above that, only git's.
  void link_other_files() const {
    fs::path top = source_.project;
    std::set<fs::path> folders;
    for (const auto& [real, manifest] : manifests_) {
      while (real.lexically_relative(top).native().starts_with("..")) top = top.parent_path();
      for (fs::path folder = real; folder.has_relative_path(); folder = folder.parent_path()) folders.insert(folder);
    }
    for (const fs::path& folder : folders) {
      folder.native().size() < top.native().size() ? mirror_.link(folder / ".git") : mirror_.link_entries(folder);
    }
  }

  // With --no-deps, Cargo needs no registry and writes no lock file.
  void read_workspace(const fs::path& folder) {
    const auto refuse = [&](const std::string& reason) { refuse_package(source_, folder, reason); };
    if (!fs::exists(folder / "Cargo.toml")) refuse("there is no such file, and a crate's folder needs one");
    if (!fs::exists(cargo_.program))
      refuse(formatted("Cargo is needed to read it, but is not at {}", cargo_.program.native()));
    if (manifests_.size() >= kMaxCrates) refuse(formatted("a source may have at most {} crates", kMaxCrates));
    const Finished finished =
        run({cargo_.program, {"metadata", "--no-deps", "--offline", "--format-version=1", "--color=never"}, folder});
    const size_t start = finished.output.find(R"({"packages":)");
    if (finished.status != 0 || start == std::string::npos) refuse("Cargo cannot read it:\n" + finished.output);
    const json workspace = json::parse(finished.output.substr(start, finished.output.find('\n', start) - start));
    for (json package : workspace.at("packages")) {
      package["workspace_root"] = fs::weakly_canonical(workspace.at("workspace_root").get<std::string>());
      const fs::path manifest = package.at("manifest_path").get<std::string>();
      metadata_.try_emplace(fs::weakly_canonical(manifest.parent_path()), std::move(package));
    }
    if (!metadata_.contains(folder)) refuse("it has no [package]: name the folder of one of its members");
  }

  const json& written_in(const fs::path& folder) {
    const auto [found, is_new] = written_.try_emplace(folder);
    if (!is_new) return found->second;
    note_input(folder / "Cargo.toml");
    const std::string text = read_file(folder / "Cargo.toml", kMaxSourceBytes);
    return found->second = json_of(parse_toml(text, shown_manifest(source_, folder)));
  }

  // The manifest to write for `folder`, without its dependencies and targets.
  json& manifest_of(const fs::path& folder) {
    const auto [found, is_new] = manifests_.try_emplace(folder, written_in(folder));
    json& manifest = found->second;
    if (!is_new) return manifest;
    if (manifest.contains("project")) manifest["package"] = manifest["project"];
    keep_only(manifest, {"cargo-features", "package", "lib", "features", "lints", "profile", "workspace"});
    if (manifest.contains("workspace")) {
      keep_only(manifest["workspace"], {"resolver", "package", "lints", "exclude"});
      manifest["workspace"]["members"] = json::array();
    }
    return manifest;
  }

  // Copies a package, its path dependencies and its workspace's root.
  void add_package(const fs::path& folder) {
    if (!copy_.folders.try_emplace(mirror_.of(folder), folder).second) return;
    if (!metadata_.contains(folder)) read_workspace(folder);
    const json& package = metadata_.at(folder);
    json& manifest = manifest_of(folder);
    for (const char* key : {"default-run", "workspace"}) manifest["package"].erase(key);
    set_targets(folder, package, manifest);
    add_dependencies(folder, package, manifest);

    const fs::path root = package.at("workspace_root").get<std::string>();
    if (root == folder) return;
    manifest["package"]["workspace"] = mirror_.of(root);
    manifest_of(root)["workspace"]["members"].push_back(folder.lexically_relative(root));
    if (metadata_.contains(root)) add_package(root);
  }

  // Points the copy at the real library and build script. A host's script has run already.
  void set_targets(const fs::path& folder, const json& package, json& manifest) {
    json& own = manifest["package"];
    for (const char* key : {"build", "autobins", "autoexamples", "autotests", "autobenches"}) own[key] = false;
    json& library = manifest["lib"];
    library["path"] = "absent.rs";
    for (const char* key : {"crate-type", "crate_type", "proc-macro", "proc_macro"}) library.erase(key);
    for (const json& target : is_hosts(folder) ? json::array() : package.at("targets")) {
      const std::string kind = target.at("kind").at(0);
      if (kind == "custom-build") own["build"] = target.at("src_path");
      if (kind == "proc-macro") library["proc-macro"] = true;
      if (kind.ends_with("lib") || kind == "proc-macro") library["path"] = target.at("src_path");
    }
    has_scripts_ = has_scripts_ || own["build"] != false;
    if (own["build"] == false) own.erase("links");
    if (library["path"] == "absent.rs") mirror_.write(folder / "absent.rs", "");
    if (folder != source_.path || is_hosts(folder)) return;
    if (library["path"] == "absent.rs" || library.contains("proc-macro"))
      refuse_package(source_, folder, "it has no library: put the device's code in src/lib.rs");
  }

  // Whether the GPU's build may need a dependency. A host's needs those that its kernels name, for tests too.
  bool may_need(const fs::path& folder, const json& dependency) const {
    if (!is_hosts(folder)) return dependency.at("kind") != "dev";
    return dependency.at("kind") != "build" && source_.hosted->dependencies.contains(crate_name(dependency));
  }

  // These come from Cargo's metadata and not the manifest, since there what the workspace supplies is filled in.
  void add_dependencies(const fs::path& folder, const json& package, json& manifest) {
    std::map<std::string, json> sources;
    for (const bool is_wanted : {true, false}) {
      for (const json& dependency : package.at("dependencies")) {
        const std::string key = manifest_key(dependency);
        if (may_need(folder, dependency) != is_wanted) continue;
        // A host's build has no other use for it than to say which features there are.
        if (!is_wanted && is_hosts(folder) && sources.contains(key)) continue;
        if (!sources.contains(key)) sources[key] = source_of(folder, package, dependency, is_wanted);
        json entry = sources[key];
        if (!entry.contains("path") && !entry.contains("git")) entry["version"] = dependency.at("req");
        entry.update({{"features", dependency.at("features")},
                      {"default-features", dependency.at("uses_default_features")},
                      {"optional", dependency.at("optional")}});
        if (is_wanted && is_hosts(folder) && !stubs_.contains(entry.value("path", ""))) {
          if (const auto& features = source_.hosted->dependencies.at(crate_name(dependency)))
            entry.update({{"features", *features}, {"default-features", false}});
        }
        json target = dependency.at("target");
        // The host's crate has the host's conditions.
        if (is_wanted && is_hosts(folder) && source_.hosted->dependencies.at(crate_name(dependency)) &&
            !names_gpu(target))
          target = nullptr;
        const json kind = is_wanted && is_hosts(folder) ? json() : dependency.at("kind");
        json& table = target.is_null() ? manifest : manifest["target"][target.get<std::string>()];
        json& listed = table[kind.is_null() ? "dependencies" : kind.get<std::string>() + "-dependencies"][key];
        if (listed.is_null() || dependency.at("kind").is_null()) listed = std::move(entry);
      }
    }
  }

  json source_of(const fs::path& folder, const json& package, const json& dependency, bool is_wanted) {
    const std::string key = manifest_key(dependency);
    if (dependency.at("name") == "crosswarp") {
      // A build script that uses it needs the real crate.
      const auto is_scripts = [](const json& it) { return it.at("name") == "crosswarp" && it.at("kind") == "build"; };
      if (!is_hosts(folder) && std::ranges::any_of(package.at("dependencies"), is_scripts)) needed_.emplace();
      return {{"package", "crosswarp"}, {"path", own_crate()}};
    }
    const fs::path path = dependency.value("path", "");
    const bool is_needed = needed_.contains({folder, key});
    if (is_wanted && !path.empty() && (is_needed || fs::exists(path / "Cargo.toml"))) {
      add_package(fs::weakly_canonical(path));
      return {{"package", dependency.at("name")}, {"path", mirror_.of(fs::weakly_canonical(path))}};
    }
    if (is_needed) {
      copy_.needs_network = true;
      return written_source(written_in(folder), written_in(package.at("workspace_root").get<std::string>()), key);
    }
    // Two may have one name.
    const std::string version = formatted("0.0.{}", numbers_.try_emplace({folder, key}, numbers_.size()).first->second);
    const fs::path place = write_stub(key, version, features_asked_of(package, key));
    if (is_wanted) stubs_[place] = {folder, key};
    return {{"path", place}};
  }

  // Where other libraries' code is in the build, it may use the crate on the host. Otherwise a stub will do.
  fs::path own_crate() const {
    if (needs_real_crate_) return crate_directory();
    return write_stub("crosswarp", CROSSWARP_VERSION, {{"host", json::array()}});
  }

  fs::path write_stub(const std::string& name, const std::string& version, const json& features,
                      json manifest = json::object()) const {
    const fs::path place = fs::path("/.stubs") / formatted("{}-{}", name, version);
    manifest.update({{"package", {{"name", name}, {"version", version}, {"edition", "2021"}}},
                     {"lib", {{"path", "absent.rs"}}},
                     {"features", features},
                     {"workspace", json::object()}});
    mirror_.write(place / "absent.rs", "");
    mirror_.write(place / "Cargo.toml", toml_of(manifest, true));
    return mirror_.of(place);
  }

  // The workspace's own, and one that gives our `crosswarp` to libraries that depend on it.
  void add_patches(const fs::path& root) {
    json patches = written_in(root).value("patch", json::object());
    patches["crates-io"]["crosswarp"] = json::object();
    for (json& source : patches) {
      for (const auto& [name, entry] : source.items()) {
        if (name == "crosswarp") {
          entry = {{"path", own_crate()}};
        } else if (entry.contains("path")) {
          const fs::path folder = fs::weakly_canonical(root / entry.at("path").get<std::string>());
          add_package(folder);
          entry["path"] = mirror_.of(folder);
        }
      }
    }
    manifest_of(root)["patch"] = std::move(patches);
  }

  const SourceFile& source_;
  const Command& cargo_;
  Mirror mirror_;
  std::map<fs::path, json> metadata_;   // Cargo's, by real folder.
  std::map<fs::path, json> written_;    // The user's manifests, the same.
  std::map<fs::path, json> manifests_;  // The copies.
  std::map<Edge, size_t> numbers_;      // Of the stubs.
  std::map<fs::path, Edge> stubs_;      // Those that the build may need, by their folders.
  std::set<Edge> needed_;
  json unified_ = json::object();  // The tables of dependencies of kUnifier.
  bool has_scripts_ = false;
  bool needs_real_crate_ = false;
  WorkspaceCopy copy_;
};

}  // namespace

WorkspaceCopy copy_workspace(const SourceFile& source, const Command& cargo, const fs::path& work) {
  return Copier(source, cargo, work).copy();
}

std::string run_cargo(const SourceFile& source, Command cargo, const WorkspaceCopy& workspace,
                      std::vector<std::string> words) {
  words.insert(words.end(), {"--quiet", "--color=never", "--target=nvptx64-nvidia-cuda",
                             "--manifest-path=" + workspace.manifest.native()});
  if (!workspace.needs_network) words.emplace_back("--offline");
  cargo.arguments.insert(cargo.arguments.begin(), words.begin(), words.end());
  Finished finished = run(cargo);
  if (finished.status == 0) return finished.output;
  replace_all(finished.output, workspace.root.native(), "");  // So that it names the real files.
  refuse_package(source, source.path, "Cargo cannot build it:\n" + finished.output);
}

void refuse_package(const SourceFile& source, const fs::path& folder, std::string_view reason) {
  fail_at({shown_manifest(source, folder)}, "{}", reason);
}

}  // namespace crosswarp::rust
