#include "frontends/rust/rustc.h"

#include <ranges>
#include <set>

#include "abi/base/environment.h"
#include "abi/base/limits.h"
#include "frontends/rust/cache.h"
#include "frontends/rust/hosted.h"
#include "frontends/rust/options.h"
#include "frontends/rust/rustc_cache.h"
#include "frontends/support/build_cache.h"
#include "frontends/support/inputs.h"
#include "frontends/support/process.h"
#include "frontends/support/toolchain.h"
#include "registry/digest.h"
#include "registry/files.h"

namespace crosswarp::rust {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

constexpr size_t kMaxCrateFileBytes = size_t{1} << 24;

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Unoptimised, since rustc does not know which calls are barriers, and would duplicate them into branches.
Arguments device_flags(const fs::path& sysroot) {
  return {"--target=nvptx64-nvidia-cuda",
          "--sysroot=" + sysroot.native(),
          "--crate-type=rlib",
          "-Copt-level=0",
          "-Cdebug-assertions=off",
          "-Ccodegen-units=1"};
}

// Keeps the folder's name out of the code and the messages.
Arguments crate_at(const CrateSource& crate, std::string_view shown_folder) {
  // The last remapping that matches wins, and a build script's folder may be inside the crate's.
  return Arguments{crate.root, "--crate-name=" + crate.name, "--color=never",
                   formatted("--remap-path-prefix={}={}", crate.folder.native(), shown_folder)} +
         crate.flags;
}

Arguments crate_at(const fs::path& root, std::string_view name, std::string_view shown_folder) {
  return crate_at({.name = std::string(name), .folder = root.parent_path(), .root = root}, shown_folder);
}

std::string key_of(std::string_view inputs) { return short_hash({CROSSWARP_VERSION, inputs}); }

std::string contents_of(const fs::path& folder) {
  std::string contents;
  for (const fs::path& path : std::set<fs::path>(fs::recursive_directory_iterator(folder), {})) {
    if (path.extension() != ".rs") continue;
    note_input(path);
    contents += path.lexically_relative(folder).native() + '\0' + read_file(path, kMaxCrateFileBytes) + '\0';
  }
  return contents;
}

// A constant of our crate's that fails is followed by a note for each place in the crate that uses it.
std::string without_our_notes(std::string_view output) {
  std::string kept;
  for (const auto part : std::views::split(output, std::string_view("\n\n"))) {
    const std::string_view message(part.begin(), part.end());
    const size_t place = std::min(message.find(" --> "), message.size());
    if (!message.starts_with("note: ") || !message.substr(place).starts_with(" --> /crosswarp/"))
      kept.append(message).append("\n\n");
  }
  return kept;
}

// Rewrites the places in rustc's messages, which are relative to the source's folder.
std::string shown_from(const fs::path& folder, std::string output) {
  constexpr std::string_view kArrow = " --> ";
  for (size_t at = 0; (at = output.find(kArrow, at)) != std::string::npos;) {
    at += kArrow.size();
    const size_t size = output.find('\n', at) - at;
    output.replace(at, size, (folder / output.substr(at, size)).lexically_normal());
  }
  return output.erase(output.find_last_not_of('\n') + 1);
}

// The package of the crate at `position`, and of each that depends on it, directly or not.
std::vector<std::string> with_users(std::span<const CrateSource> crates, size_t position) {
  std::set<size_t> found{position};
  std::vector<std::string> names{crates[position].package.name};
  while (++position < crates.size()) {
    const auto is_found = [&](const auto& dependency) { return found.contains(dependency.second); };
    if (std::ranges::none_of(crates[position].dependencies, is_found)) continue;
    found.insert(position);
    names.push_back(crates[position].package.name);
  }
  return names;
}

// One installed rustc, and the steps that use it.
class Rustc {
 public:
  Rustc(const SourceFile& source, const Toolchain& toolchain) : source_(source), toolchain_(toolchain) {}

  std::vector<CrateSource> crates() const {
    if (!fs::is_directory(source_.path)) return {{.folder = source_.path.parent_path(), .root = source_.path}};
    const Hosted* hosted = source_.hosted.get();
    if (hosted == nullptr) return plan_cargo_build(source_, toolchain_, device_sysroot());
    std::vector<CrateSource> crates(1);
    if (!hosted->dependencies.empty()) crates = plan_cargo_build(source_, toolchain_, device_sysroot());
    CrateSource& own = crates.back();
    own.folder = hosted->folder;
    own.root = hosted->root;
    own.flags = hosted->flags + Arguments{formatted("--remap-path-prefix={}=", source_.path.native())};
    for (CrateSource& crate : crates) {
      // A constant may depend on the condition, but the compiler is to add no checks.
      bool has_assertions = false;
      for (const std::string& flag : crate.flags) {
        if (flag.starts_with("-Cdebug-assertions")) has_assertions = is_switched_on(flag);
      }
      if (has_assertions) crate.flags.emplace_back("--cfg=debug_assertions");
      crate.flags = crate.flags + Arguments{"-Cdebug-assertions=off", "-Coverflow-checks=off"} + hosted->common_flags;
    }
    return crates;
  }

  // Compiles each dependency to an rlib, and then the source's own crate to bitcode.
  IrProgram compile(std::span<const CrateSource> crates, const Pass& pass) const {
    const fs::path sysroot = device_sysroot();
    const fs::path ours = built_crates(sysroot);
    const fs::path library = ours / "libcrosswarp.rlib";
    const Arguments common =
        device_flags(sysroot) + Arguments{"--extern=crosswarp=" + library.native(),
                                          "--extern=std=" + (ours / "libstd.rlib").native(),
                                          "-Ldependency=" + ours.native(), "-Ldependency=" + source_.work.native()};
    const Arguments lines{"-Cdebuginfo=line-directives-only"};
    std::vector<fs::path> built;
    std::vector<std::string> key{stamp_of(library)};
    for (const CrateSource& crate : crates.first(crates.size() - 1)) {
      // Two packages may have one name.
      const std::string suffix = formatted("-{}", built.size());
      const fs::path output = source_.work / formatted("lib{}{}.rlib", crate.name, suffix);
      const Arguments named{"-Cmetadata=" + suffix, "-Cextra-filename=" + suffix};
      try {
        compile_dependency(crate, built, common + lines + named, output, key);
      } catch (const RustcError&) {
        if (source_.hosted) source_.hosted->note_failure(with_users(crates.first(crates.size() - 1), built.size()));
        throw;
      }
      key.push_back(hex(sha256({read_file(output, kMaxPackageBytes)})));
      built.push_back(output);
    }
    const fs::path bitcode = source_.work / formatted("{}{}.bc", kRootCrate, pass.describes_types ? "-types" : "");
    const Arguments own = pass.describes_types ? Arguments{"-Cdebuginfo=2", "-Cextra-filename=-types"} : lines;
    compile_crate(crates.back(), common + arguments_for(crates.back(), built) + own, "llvm-bc", bitcode, key,
                  pass.instances);
    built.insert(built.begin(), {bitcode, library});
    return {std::move(built), libraries_in(sysroot), shown_folder(source_)};
  }

 private:
  Arguments arguments_for(const CrateSource& crate, const std::vector<fs::path>& built) const {
    Arguments arguments = crate_at(crate, crate.shown_folder) + crate.macros;
    for (const auto& [name, position] : crate.dependencies) {
      arguments.push_back(formatted("--extern={}={}", name, built.at(position).native()));
    }
    return arguments;
  }

  void compile_dependency(const CrateSource& crate, const std::vector<fs::path>& built, const Arguments& common,
                          const fs::path& output, const std::vector<std::string>& key) const {
    const Hosted* hosted = source_.hosted.get();
    const auto compile_as = [&](const CrateSource& it, bool is_as_on_host) {
      compile_crate(it, common + arguments_for(it, built), "link", output, key, "");
      if (hosted != nullptr) hosted->note_dependency(it, sources_of(output), is_as_on_host);
    };
    const std::optional<CrateSource> hosts = hosted != nullptr ? hosted->as_on_host(crate) : std::nullopt;
    try {
      compile_as(hosts.value_or(crate), hosts.has_value());
    } catch (const RustcError&) {
      if (!hosts) throw;
      compile_as(crate, false);
    }
  }

  void compile_crate(const CrateSource& crate, Arguments arguments, std::string_view emitted, const fs::path& output,
                     std::vector<std::string> key, const std::string& instances) const {
    const fs::path listing = source_.work / "instances";
    write_file_atomically(listing, instances);
    key.push_back(instances);
    arguments.insert(arguments.end(), {formatted("--emit={},dep-info", emitted), "--out-dir=" + source_.work.native()});
    for (const auto& [name, value] : crate.environment) key.push_back(formatted("{}={}", name, value));
    for (const fs::path& macro : crate.macro_files) key.push_back(stamp_of(macro));
    Command command{toolchain_.rustc, std::move(arguments), {}, crate.environment};
    command.environment["CROSSWARP_INSTANCES"] = listing;
    const Finished finished = run_rustc_cached(source_, command, output, std::move(key));
    if (finished.status != 0) {
      throw RustcError(formatted("{}: rustc failed:\n{}", source_.shown,
                                 shown_from(shown_folder(source_), without_our_notes(finished.output))));
    }
  }

  void expect(Arguments arguments, std::string_view purpose, std::string_view advice = "",
              std::map<std::string, std::string> environment = {}) const {
    const Finished finished = run({toolchain_.rustc, std::move(arguments), {}, std::move(environment)});
    if (finished.status != 0)
      fail_at({source_.shown}, "{} failed to {}.{}\n{}", toolchain_.rustc.native(), purpose, advice, finished.output);
  }

  // The installed sysroot if it has the GPU target, and otherwise a cached one with `core` built from source.
  fs::path device_sysroot() const {
    if (!libraries_in(toolchain_.sysroot).empty()) return toolchain_.sysroot;
    const fs::path folder = kTargetFolder;
    return cached_folder("core-" + key_of(toolchain_.version),
                         {folder / "libcore.rlib", folder / "libcompiler_builtins.rlib"},
                         [&](const fs::path& sysroot) { build_core(sysroot); });
  }

  // The only step that needs unstable Rust, as core itself does.
  void build_core(const fs::path& sysroot) const {
    const fs::path core = toolchain_.sysroot / kCoreSource;
    const fs::path builtins = sysroot / "compiler_builtins.rs";
    write_file_atomically(builtins, "#![feature(compiler_builtins)]\n#![compiler_builtins]\n#![no_std]\n");
    const Arguments flags = device_flags(sysroot) + Arguments{"--out-dir=" + (sysroot / kTargetFolder).native(),
                                                              "--cap-lints=allow", "-Zforce-unstable-if-unmarked"};
    for (const Arguments& crate :
         {crate_at(core, "core", "/rust/core"), crate_at(builtins, "compiler_builtins", "/rust")}) {
      expect(crate + flags, "compile Rust's core library for the GPU", "", {{"RUSTC_BOOTSTRAP", "1"}});
    }
  }

  // The cached folder that holds the `crosswarp` crate, its macros and our `std`, built by this rustc.
  fs::path built_crates(const fs::path& sysroot) const {
    const fs::path sources = product_directory() / "share/crosswarp/crates";
    // rustc refuses a crate beside any core but the very one that it was compiled with.
    const auto core_time = fs::last_write_time(libraries_in(sysroot).front()).time_since_epoch().count();
    const std::string key =
        key_of(formatted("{}{}{}{}", toolchain_.version, sysroot.native(), core_time, contents_of(sources)));
    return cached_folder(
        "crates-" + key, {"libcrosswarp.rlib", "libcrosswarp_macros.so", "libstd.rlib"}, [&](const fs::path& folder) {
          const Arguments output{"--out-dir=" + folder.native(), "--cap-lints=allow"};
          Arguments host{"--crate-type=proc-macro", "--extern=proc_macro", "-Cstrip=symbols"};
          if (const std::string linker = environment_variable("CC"); !linker.empty()) {
            host.push_back(formatted("-Clinker={}", linker));
          }
          expect(
              crate_at(sources / "crosswarp-macros/src/lib.rs", "crosswarp_macros", "/crosswarp/macros") + host +
                  output,
              "build Crosswarp's macros",
              " It needs a C compiler to link them: install gcc or clang (`apt install gcc`), or set CC to its path.");
          expect(crate_at(sources / "crosswarp/src/lib.rs", "crosswarp", "/crosswarp") + device_flags(sysroot) +
                     output + Arguments{"--extern=crosswarp_macros=" + (folder / "libcrosswarp_macros.so").native()},
                 "build the crosswarp crate");
          expect(crate_at(sources / "std/lib.rs", "std", "/crosswarp/std") + device_flags(sysroot) + output +
                     Arguments{"--extern=crosswarp=" + (folder / "libcrosswarp.rlib").native(), "-L" + folder.native()},
                 "build the device's std");
        });
  }

  const SourceFile& source_;
  const Toolchain& toolchain_;
};

}  // namespace

fs::path shown_folder(const SourceFile& source) {
  if (source.hosted) return {};
  return fs::is_directory(source.path) ? fs::path(source.shown) : fs::path(source.shown).parent_path();
}

Plan plan_for(const SourceFile& source, int llvm_version) {
  const Toolchain toolchain = find_toolchain(source, llvm_version);
  return {toolchain, Rustc(source, toolchain).crates()};
}

IrProgram compile_to_bitcode(const SourceFile& source, const Plan& plan, const Pass& pass) {
  return Rustc(source, plan.toolchain).compile(plan.crates, pass);
}

}  // namespace crosswarp::rust
