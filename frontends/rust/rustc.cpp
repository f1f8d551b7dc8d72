#include "frontends/rust/rustc.h"

#include <cstdio>
#include <cstdlib>
#include <set>

#include "frontends/process.h"
#include "frontends/rust/cache.h"
#include "frontends/rust/rustc_cache.h"
#include "frontends/toolchain.h"
#include "registry/digest.h"
#include "registry/files.h"

namespace crosswarp::rust {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

constexpr int kOldestMinorVersion = 88;  // The first whose macros can tell where a token is.
constexpr size_t kMaxCrateFileBytes = size_t{1} << 24;
constexpr std::string_view kTargetFolder = "lib/rustlib/nvptx64-nvidia-cuda/lib";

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
Arguments crate_at(const fs::path& root, std::string_view name, std::string_view shown_folder) {
  return {root, formatted("--crate-name={}", name), "--edition=2024", "--color=never",
          formatted("--remap-path-prefix={}={}", root.parent_path().native(), shown_folder)};
}

std::string key_of(std::string_view inputs) { return hex(sha256({CROSSWARP_VERSION, inputs})).substr(0, 24); }

std::string contents_of(const fs::path& folder) {
  std::string contents;
  for (const fs::path& path : std::set<fs::path>(fs::recursive_directory_iterator(folder), {})) {
    if (path.extension() != ".rs") continue;
    contents += path.lexically_relative(folder).native() + '\0' + read_file(path, kMaxCrateFileBytes) + '\0';
  }
  return contents;
}

// The libraries that a no_std crate stands on. Empty if the target is not installed there.
std::vector<fs::path> libraries_in(const fs::path& sysroot) {
  std::set<fs::path> libraries;
  std::error_code absent;
  for (const fs::path& path : fs::directory_iterator(sysroot / kTargetFolder, absent)) {
    const std::string name = path.filename();
    if (name.ends_with(".rlib") && (name.starts_with("libcore") || name.starts_with("libcompiler_builtins"))) {
      libraries.insert(path);
    }
  }
  return {libraries.rbegin(), libraries.rend()};  // core first.
}

// Rewrites the places in rustc's messages, which are relative to the source's folder.
std::string shown_from(const fs::path& folder, std::string output) {
  constexpr std::string_view kArrow = " --> ";
  for (size_t at = 0; (at = output.find(kArrow, at)) != std::string::npos;) {
    at += kArrow.size();
    if (output[at] != '/') output.insert(at, folder / "");
  }
  return output.erase(output.find_last_not_of('\n') + 1);
}

class Rustc {
 public:
  explicit Rustc(const SourceFile& source)
      : source_(source),
        program_(require_tool(Tool::kRustc, "compile " + source.shown)),
        version_(ask("-vV", "tell its version")) {}

  void check_version(int our_llvm) const {
    const std::string name = version_.substr(0, version_.find('\n'));
    if (number_after("release: 1.") < kOldestMinorVersion) {
      fail_at({source_.shown}, "{} is {}, but Rust 1.{} or later is needed (`rustup update stable`)", program_.native(),
              name, kOldestMinorVersion);
    }
    if (const int llvm = number_after("LLVM version: "); llvm > our_llvm) {
      fail_at({source_.shown},
              "{} writes LLVM {} bitcode, but Crosswarp reads LLVM {} and older. Use an older Rust (`rustup install "
              "1.96`, then set RUSTUP_TOOLCHAIN=1.96), or set CROSSWARP_RUSTC to one.",
              name, llvm, our_llvm);
    }
  }

  IrProgram compile() const {
    const fs::path sysroot = device_sysroot();
    const fs::path crates = built_crates(sysroot);
    const fs::path library = crates / "libcrosswarp.rlib";
    const fs::path bitcode = source_.work / "kernels.bc";
    const Finished finished = run_rustc_cached(
        source_,
        {program_, crate_at(source_.path, "kernels", "") + device_flags(sysroot) +
                       Arguments{"--emit=llvm-bc,dep-info", "--out-dir=" + source_.work.native(),
                                 "--extern=crosswarp=" + library.native(), "-Ldependency=" + crates.native()}},
        library);
    if (finished.status != 0) {
      const bool wants_std = finished.output.find("can't find crate for `std`") != std::string::npos;
      fail_at({source_.shown}, "rustc failed{}:\n{}",
              wants_std ? ", since a kernel's file must begin with #![no_std]" : "",
              shown_from(fs::path(source_.shown).parent_path(), finished.output));
    }
    return {{bitcode, library}, libraries_in(sysroot)};
  }

 private:
  std::string ask(const std::string& question, std::string_view purpose) const {
    return output_of(ask_rustc_cached(program_, question), purpose, "");
  }

  void expect(Arguments arguments, std::string_view purpose, std::string_view advice = "",
              std::map<std::string, std::string> environment = {}) const {
    output_of(run({program_, std::move(arguments), {}, std::move(environment)}), purpose, advice);
  }

  std::string output_of(const Finished& finished, std::string_view purpose, std::string_view advice) const {
    if (finished.status != 0) {
      fail_at({source_.shown}, "{} failed to {}.{}\n{}", program_.native(), purpose, advice, finished.output);
    }
    return finished.output;
  }

  int number_after(std::string_view label) const {
    const size_t at = version_.find(label);
    return at == std::string::npos ? 0 : static_cast<int>(std::strtol(&version_[at + label.size()], nullptr, 10));
  }

  fs::path device_sysroot() const {
    const std::string printed = ask("--print=sysroot", "tell where it is installed");
    fs::path installed = printed.substr(0, printed.find('\n'));
    if (!libraries_in(installed).empty()) return installed;
    const fs::path folder = kTargetFolder;
    return cached_folder("core-" + key_of(version_), {folder / "libcore.rlib", folder / "libcompiler_builtins.rlib"},
                         [&](const fs::path& sysroot) { build_core(installed, sysroot); });
  }

  // The only step that needs unstable Rust, as core itself does.
  void build_core(const fs::path& installed, const fs::path& sysroot) const {
    const fs::path core = installed / "lib/rustlib/src/rust/library/core/src/lib.rs";
    if (!fs::exists(core)) {
      fail_at({source_.shown},
              "{} has neither the nvptx64-nvidia-cuda target nor rust-src. Install one: `rustup target add "
              "nvptx64-nvidia-cuda`, or `conda install -c conda-forge rust-src`.",
              program_.native());
    }
    const fs::path builtins = sysroot / "compiler_builtins.rs";
    write_file_atomically(builtins, "#![feature(compiler_builtins)]\n#![compiler_builtins]\n#![no_std]\n");
    const Arguments flags = device_flags(sysroot) + Arguments{"--out-dir=" + (sysroot / kTargetFolder).native(),
                                                              "--cap-lints=allow", "-Zforce-unstable-if-unmarked"};
    for (const Arguments& crate :
         {crate_at(core, "core", "/rust/core"), crate_at(builtins, "compiler_builtins", "/rust")}) {
      expect(crate + flags, "compile Rust's core library for the GPU", "", {{"RUSTC_BOOTSTRAP", "1"}});
    }
  }

  fs::path built_crates(const fs::path& sysroot) const {
    const fs::path sources = product_directory() / "share/crosswarp/crates";
    // rustc refuses a crate beside any core but the very one that it was compiled with.
    const auto core_time = fs::last_write_time(libraries_in(sysroot).front()).time_since_epoch().count();
    const std::string key = key_of(formatted("{}{}{}{}", version_, sysroot.native(), core_time, contents_of(sources)));
    return cached_folder("crates-" + key, {"libcrosswarp.rlib", "libcrosswarp_macros.so"}, [&](const fs::path& folder) {
      const Arguments output{"--out-dir=" + folder.native(), "--cap-lints=allow"};
      Arguments host{"--crate-type=proc-macro", "--extern=proc_macro", "-Cstrip=symbols"};
      if (const char* linker = std::getenv("CC"); linker != nullptr && *linker != '\0') {
        host.push_back(formatted("-Clinker={}", linker));
      }
      expect(crate_at(sources / "crosswarp-macros/src/lib.rs", "crosswarp_macros", "/crosswarp/macros") + host + output,
             "build Crosswarp's macros",
             " It needs a C compiler to link them: install gcc or clang (`apt install gcc`), or set CC to its path.");
      expect(crate_at(sources / "crosswarp/src/lib.rs", "crosswarp", "/crosswarp") + device_flags(sysroot) + output +
                 Arguments{"--extern=crosswarp_macros=" + (folder / "libcrosswarp_macros.so").native()},
             "build the crosswarp crate");
    });
  }

  const SourceFile& source_;
  fs::path program_;
  std::string version_;
};

}  // namespace

IrProgram compile_to_bitcode(const SourceFile& source, int llvm_version) {
  const Rustc rustc(source);
  rustc.check_version(llvm_version);
  return rustc.compile();
}

}  // namespace crosswarp::rust
