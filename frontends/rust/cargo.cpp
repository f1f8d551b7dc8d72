#include "frontends/rust/cargo.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "abi/base/environment.h"
#include "frontends/rust/cache.h"
#include "frontends/rust/hosted.h"
#include "frontends/rust/options.h"
#include "frontends/rust/rustc_cache.h"
#include "frontends/rust/script_output.h"
#include "frontends/rust/workspace_copy.h"
#include "frontends/support/inputs.h"
#include "frontends/support/process.h"
#include "frontends/support/source_text.h"
#include "registry/digest.h"
#include "registry/eviction.h"
#include "registry/files.h"

namespace crosswarp::rust {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

// Cargo runs this in place of rustc. Each of its compilations for the GPU is logged in a file: the count of the
// arguments, those, and the environment up to an empty string. The rest are run, and a build script's probe of the GPU
// finds `core`.
constexpr std::string_view kRecorder = R"(#!/bin/sh
case " $* " in *" --target nvptx64-nvidia-cuda "* | *" --target=nvptx64-nvidia-cuda "*) ;; *) exec "$@" ;; esac
case " $* " in *" --json="*) ;; *" --sysroot"*) exec "$@" ;; *) exec "$@" --sysroot "$CROSSWARP_SYSROOT" ;; esac
shift
{ printf '%s\0' $# "$@"; cat /proc/$$/environ; printf '\0'; } > "$CROSSWARP_CARGO_LOG/$$.$CARGO_CRATE_NAME"
)";

// Options whose value may be the next argument.
constexpr std::array<std::string_view, 13> kWithValue{
    "--crate-name", "--crate-type", "--emit",  "--out-dir", "--target", "--extern", "--error-format",
    "--json",       "--sysroot",    "--color", "--codegen", "-C",       "-L"};

struct Compilation {
  Words arguments;
  Environment environment;
};

// The path of the wrapper script, which is written to the cache once.
fs::path recorder() {
  const auto fill = [](const fs::path& folder) {
    write_file_atomically(folder / "rustc", kRecorder);
    fs::permissions(folder / "rustc", fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                    fs::perm_options::add);
  };
  return cached_folder("recorder-" + short_hash({kRecorder}), {"rustc"}, fill) / "rustc";
}

Compilation read_compilation(const fs::path& path) {
  std::istringstream log(read_file(path, kMaxSourceBytes));
  std::string word;
  std::getline(log, word, '\0');
  Compilation compilation{Words(std::stoul(word))};
  for (std::string& argument : compilation.arguments) std::getline(log, argument, '\0');
  while (std::getline(log, word, '\0') && !word.empty())
    compilation.environment[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  return compilation;
}

// Each after those that it depends on, and otherwise by name, whatever order Cargo's jobs ran in.
std::vector<Compilation> read_log(const fs::path& folder) {
  std::multimap<std::string, Compilation> left;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    Compilation read = read_compilation(path);
    left.emplace(read.environment.at("CARGO_PKG_NAME") + " " + read.environment.at("CARGO_PKG_VERSION"),
                 std::move(read));
  }
  // The name of a crate's library ends with this.
  const auto suffix_of = [](const Compilation& it) {
    const auto word =
        std::ranges::find_if(it.arguments, [](const std::string& word) { return word.starts_with("extra-filename="); });
    return word->substr(word->find('=') + 1) + ".rmeta";
  };
  std::set<std::string> awaited;
  for (const auto& [name, compilation] : left) awaited.insert(suffix_of(compilation));
  const auto is_awaited = [&](const std::string& word) {
    return awaited.contains(word.substr(std::min(word.rfind('-'), word.size())));
  };
  std::vector<Compilation> ordered;
  while (!left.empty()) {
    const auto next = std::ranges::find_if(
        left, [&](const auto& it) { return std::ranges::none_of(it.second.arguments, is_awaited); });
    awaited.erase(suffix_of(next->second));
    ordered.push_back(std::move(left.extract(next).mapped()));
  }
  return ordered;
}

// What Cargo set for the crate, such as CARGO_PKG_VERSION and the [env] of its configuration.
Environment variables_for_code(Environment all, const Environment& ours, const fs::path& folder) {
  std::erase_if(all, [&](const auto& variable) {
    const auto& [name, value] = variable;
    const char* inherited = std::getenv(name.c_str());
    return (inherited != nullptr && value == inherited) || ours.contains(name) || name == "CARGO_MAKEFLAGS" ||
           name == "LD_LIBRARY_PATH";
  });
  all["CARGO_MANIFEST_DIR"] = folder;
  all["CARGO_MANIFEST_PATH"] = folder / "Cargo.toml";
  return all;
}

// The position of each crate that is planned so far, by the stem of its library's file.
using Positions = std::map<std::string, size_t>;

// Reads one recorded rustc command into `crate`. Returns the stem of the library that it would write.
std::string read_command(const Words& arguments, const Positions& positions, CrateSource& crate) {
  std::string suffix;  // It tells the crate's files from those of another with its name.
  bool is_optimised = false;
  for (size_t next = 0; next < arguments.size();) {
    auto [option, value] = take_option(arguments, next, kWithValue);
    if (option == "--crate-name") {
      crate.name = value;
    } else if (option == "--extern") {
      // "NAME=PATH". What stands for `crosswarp` has no position.
      const fs::path file = value.substr(value.find('=') + 1);
      if (file.extension() == ".so") {
        crate.macros.push_back("--extern=" + value);
        crate.macro_files.push_back(file);
      }
      const auto found = positions.find(file.stem());
      if (found != positions.end()) crate.dependencies[value.substr(0, value.find('='))] = found->second;
    } else if (option == "-C") {
      if (value.starts_with("extra-filename=")) suffix = value.substr(value.find('=') + 1);
      if (value.starts_with("opt-level=")) is_optimised = value != "opt-level=0";
      if (!is_code_option(value)) crate.flags.push_back("-C" + value);
    } else if (crate.root.empty() && !option.starts_with('-')) {
      crate.root = option;  // Cargo puts it before any other option that has a separate value.
    } else if (option == "-O") {
      is_optimised = true;
    } else if (option != "-g" && std::ranges::count(kWithValue, option) == 0) {
      crate.flags.push_back(option);
    }
  }
  // Cargo leaves this out where it is what the level of optimisation implies.
  crate.flags.insert(crate.flags.begin(), is_optimised ? "-Cdebug-assertions=off" : "-Cdebug-assertions=on");
  return "lib" + crate.name + suffix;
}

// Notes Cargo's configuration files for a depfile. The build cache does not need them, since Cargo is run every time.
void note_configuration(fs::path folder) {
  const char* chosen = std::getenv("CARGO_HOME");
  std::vector<fs::path> places{chosen != nullptr ? fs::path(chosen)
                                                 : fs::path(environment_variable("HOME")) / ".cargo"};
  for (places.push_back(folder / ".cargo"); folder.has_relative_path(); places.push_back(folder / ".cargo")) {
    folder = folder.parent_path();
  }
  for (const fs::path& place : places) {
    for (const char* name : {"config", "config.toml"}) note_input(place / name);
  }
}

// Notes what build scripts and procedural macros are compiled from.
void note_host_sources(const fs::path& built) {
  std::error_code absent;
  for (auto it = fs::recursive_directory_iterator(built, absent); it != fs::end(it); ++it) {
    if (it->path().filename() == "out") it.disable_recursion_pending();
    if (it->path().extension() == ".d" && it->is_regular_file())
      std::ranges::for_each(files_listed_in(it->path()), note_input);
  }
}

// Notes what a build script says that it reads. One that says nothing may read any file of its package.
void note_script_inputs(const ScriptOutput& script, const fs::path& package) {
  for (const std::string& variable : script.watched_variables) note_variable(variable);
  std::vector<fs::path> paths = script.watched_paths;
  for (fs::path& path : paths) path = package / path;
  if (paths.empty() && script.watched_variables.empty()) paths.push_back(package);
  for (const fs::path& path : paths) {
    note_input(path);
    std::error_code is_no_folder;
    for (auto it = fs::recursive_directory_iterator(path, is_no_folder); it != fs::end(it); ++it) {
      const fs::path name = it->path().filename();
      if (name == "target" || name.native().starts_with('.')) it.disable_recursion_pending();
      if (name.extension() != ".cwk" && name.extension() != ".d") note_input(it->path());
    }
  }
}

Words feature_flags(const SourceFile& source) {
  Words flags;
  if (!source.has_default_features) flags.emplace_back("--no-default-features");
  for (const std::string& feature : source.features) flags.push_back("--features=" + feature);
  return flags;
}

// The cache's folder for Cargo's work on this source, which it keeps between builds.
fs::path work_folder(const SourceFile& source, const Toolchain& toolchain) {
  const std::string dependencies =
      source.hosted ? "of a host: " + joined(source.hosted->dependencies, ", ", [](const auto& it) { return it.first; })
                    : "";
  const std::string key =
      short_hash({source.path.native(), joined(feature_flags(source)), dependencies, toolchain.version});
  return cached_folder("cargo-" + key, {}, [](const fs::path&) {});
}

CrateSource crate_of(const SourceFile& source, const WorkspaceCopy& workspace, const Environment& all,
                     const Environment& ours) {
  const fs::path given = all.at("CARGO_MANIFEST_DIR");
  const auto copied = workspace.folders.find(given);
  const bool is_own = copied != workspace.folders.end();
  CrateSource crate{.package = {all.at("CARGO_PKG_NAME"), all.at("CARGO_PKG_VERSION"), all.at("CARGO_CRATE_NAME")},
                    .folder = is_own ? copied->second : given,
                    .flags = {}};
  crate.environment = variables_for_code(all, ours, crate.folder);
  const fs::path relative = crate.folder.lexically_relative(source.path);
  crate.shown_folder = !is_own ? formatted("/cargo/{}-{}", all.at("CARGO_PKG_NAME"), all.at("CARGO_PKG_VERSION"))
                       : relative == "." ? ""
                                         : relative.native();
  if (const auto out = crate.environment.find("OUT_DIR"); out != crate.environment.end()) {
    crate.flags.push_back(formatted("--remap-path-prefix={}=/cargo/{}/OUT_DIR", out->second, all.at("CARGO_PKG_NAME")));
    if (is_own) note_script_inputs(ScriptOutput(out->second), crate.folder);
  }
  return crate;
}

}  // namespace

void choose_features(const Value::Table& options, SourceFile& source) {
  const Value* features = find_key(options, "features");
  const Value* defaults = find_key(options, "default_features");
  if (const Value* either = features != nullptr ? features : defaults;
      either != nullptr && !fs::is_directory(source.path))
    fail_at(either->where, "only a Cargo folder has features, but {} is a file", source.shown);
  if (features != nullptr) {
    source.features.clear();
    for (const Value& name : one_or_many(*features)) {
      const auto* text = std::get_if<std::string>(&name.data);
      if (text == nullptr) fail_at(name.where, R"(`features` takes names in quotes, as in ["fast"])");
      source.features.insert(*text);
    }
  }
  if (defaults == nullptr) return;
  if (!std::holds_alternative<bool>(defaults->data)) fail_at(defaults->where, "`default_features` is true or false");
  source.has_default_features = std::get<bool>(defaults->data);
}

std::vector<CrateSource> plan_cargo_build(const SourceFile& source, const Toolchain& toolchain,
                                          const fs::path& device_sysroot) {
  const fs::path work = work_folder(source, toolchain);
  const ExclusiveLock lock(work / "lock");
  const fs::path log = source.work / "cargo-log";
  const fs::path target = work / "built";
  const std::string folder = source.hosted ? source.hosted->profile : "release";
  const std::string profile = folder == "debug" ? "dev" : folder;
  const Environment ours{{"RUSTC", fs::absolute(toolchain.rustc)},
                         {"RUSTC_WRAPPER", recorder()},
                         {"RUSTC_WORKSPACE_WRAPPER", ""},
                         {"CROSSWARP_CARGO_LOG", log},
                         {"CROSSWARP_SYSROOT", device_sysroot},
                         {"CARGO_BUILD_BUILD_DIR", target},
                         {"CARGO_TARGET_DIR", target}};
  // From the real folder, which decides what configuration applies.
  const Command cargo{toolchain.sysroot / "bin/cargo", feature_flags(source), source.path, ours};
  const WorkspaceCopy workspace = copy_workspace(source, cargo, work);
  note_configuration(source.path);
  const auto check = [&] {
    fs::remove_all(log);
    make_folders(log);
    Words words{"check", "--profile=" + profile, "--lib"};
    // The profiles for tests and benchmarks share these folders, and may differ in this.
    if (source.hosted)
      words.push_back(formatted("--config=profile.{}.debug-assertions={}", profile,
                                source.hosted->has_debug_assertions ? "true" : "false"));
    run_cargo(source, cargo, workspace, words);
  };
  const bool is_reused = !is_missing(target / folder / "build") && !fs::is_empty(target / folder / "build");
  try {
    check();
  } catch (const BuildError&) {
    if (!is_reused) throw;
    fs::remove_all(target);  // What Cargo kept may be damaged.
    check();
  }
  note_host_sources(target / folder);
  note_growth(work);

  std::vector<CrateSource> crates;
  Positions positions;
  for (const auto& [arguments, environment] : read_log(log)) {
    if (const std::string& name = environment.at("CARGO_PKG_NAME"); name == "crosswarp" || name == kUnifier) continue;
    CrateSource crate = crate_of(source, workspace, environment, ours);
    if (!crates.empty()) crate.macro_files = crates.back().macro_files;
    positions[read_command(arguments, positions, crate)] = crates.size();
    if (!crate.macro_files.empty())
      crate.macros.push_back("-Ldependency=" + crate.macro_files[0].parent_path().native());
    crates.push_back(std::move(crate));
  }
  if (crates.empty()) refuse_package(source, source.path, "Cargo compiles nothing of it for the GPU");
  crates.back().name = kRootCrate;
  return crates;
}

}  // namespace crosswarp::rust
