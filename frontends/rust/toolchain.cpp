#include "frontends/rust/toolchain.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "abi/base/environment.h"
#include "frontends/rust/hosted.h"
#include "frontends/rust/rustc_cache.h"
#include "frontends/support/toolchain.h"

namespace crosswarp::rust {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestMinorVersion = 88;  // The first whose macros can tell where a token is.
constexpr std::string_view kInstall = "`rustup toolchain install 1.96 --profile minimal --target nvptx64-nvidia-cuda`";

int number_after(std::string_view label, const std::string& text) {
  const size_t at = text.find(label);
  return at == std::string::npos ? 0 : static_cast<int>(std::strtol(&text[at + label.size()], nullptr, 10));
}

// Throws a BuildError, with no place, if it does not fit.
Toolchain examine(const fs::path& rustc, int our_llvm) {
  const auto ask = [&](const std::string& question, std::string_view purpose) {
    Finished finished = ask_rustc_cached(rustc, question);
    if (finished.status != 0)
      throw BuildError(formatted("{} failed to {}.\n{}", rustc.native(), purpose, finished.output));
    return std::move(finished.output);
  };
  const std::string version = ask("-vV", "tell its version");
  const std::string name = version.substr(0, version.find('\n'));
  if (number_after("release: 1.", version) < kOldestMinorVersion) {
    throw BuildError(formatted("{} is {}, but Rust 1.{} or later is needed. Run {}.", rustc.native(), name,
                               kOldestMinorVersion, kInstall));
  }
  if (const int llvm = number_after("LLVM version: ", version); llvm > our_llvm) {
    throw BuildError(formatted(
        "{} writes LLVM {} bitcode, but Crosswarp reads LLVM {} and older. Run {}: unless CROSSWARP_RUSTC is set, "
        "that one is then used for kernels, and your default stays as it is.",
        name, llvm, our_llvm, kInstall));
  }
  const std::string printed = ask("--print=sysroot", "tell where it is installed");
  const fs::path sysroot = printed.substr(0, printed.find('\n'));
  if (libraries_in(sysroot).empty() && !fs::exists(sysroot / kCoreSource)) {
    throw BuildError(
        formatted("{} has neither the nvptx64-nvidia-cuda target nor rust-src. Install one: `rustup target add "
                  "nvptx64-nvidia-cuda`, or `conda install -c conda-forge rust-src`.",
                  rustc.native()));
  }
  return {rustc, version, sysroot};
}

}  // namespace

Toolchain find_toolchain(const SourceFile& source, int llvm_version) {
  const bool is_chosen = !environment_variable("CROSSWARP_RUSTC").empty();
  std::vector<fs::path> usual = find_every(Tool::kRustc);
  if (!is_chosen && source.hosted && !source.hosted->rustc.empty()) usual.insert(usual.begin(), source.hosted->rustc);
  std::string first_reason;
  const auto fitting = [&](const fs::path& rustc) -> std::optional<Toolchain> {
    try {
      return examine(rustc, llvm_version);
    } catch (const BuildError& error) {
      if (first_reason.empty()) first_reason = error.what();
      return std::nullopt;
    }
  };
  for (const fs::path& rustc : usual) {
    if (auto toolchain = fitting(rustc)) return *toolchain;
  }
  std::vector<Toolchain> others;
  std::error_code absent;
  for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(rustup_toolchains(), absent), {})) {
    if (auto toolchain = is_chosen ? std::nullopt : fitting(folder / "bin/rustc")) others.push_back(*toolchain);
  }
  const auto rank = [](const Toolchain& it) {
    return std::pair(it.version.find("-nightly") == std::string::npos, number_after("release: 1.", it.version));
  };
  if (!others.empty()) return std::ranges::max(others, {}, rank);
  if (first_reason.empty()) require_tool(Tool::kRustc, "compile " + source.shown);
  fail_at({source.shown}, "{}", first_reason);
}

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

}  // namespace crosswarp::rust
