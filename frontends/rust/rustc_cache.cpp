#include "frontends/rust/rustc_cache.h"

#include <cstdlib>
#include <sstream>

#include "abi/base/environment.h"
#include "abi/base/format.h"
#include "frontends/support/build_cache.h"
#include "frontends/support/source_text.h"

namespace crosswarp::rust {
namespace {

namespace fs = std::filesystem;

// rustup's rustc is a proxy, which chooses a toolchain by its settings and by the working folder.
std::string rustup_choice() {
  const fs::path rustup = rustup_toolchains().parent_path();
  std::string choice = variables_like({"RUSTUP_", "RUSTC_"});
  if (!fs::exists(rustup / "settings.toml")) return choice;
  choice += stamp_of(rustup / "settings.toml") + fs::current_path().native();
  std::error_code absent;
  for (const fs::path& toolchain : fs::directory_iterator(rustup_toolchains(), absent)) {
    choice += stamp_of(toolchain / "bin/rustc");
  }
  for (fs::path folder = fs::current_path();; folder = folder.parent_path()) {
    choice += stamp_of(folder / "rust-toolchain") + stamp_of(folder / "rust-toolchain.toml");
    if (!folder.has_relative_path()) return choice;
  }
}

// Each file has a line "path:", with a backslash before every space, and each variable "# env-dep:NAME[=VALUE]".
void read_dependencies(const fs::path& dep_info, const auto& on_file, const auto& on_variable) {
  constexpr std::string_view kVariable = "# env-dep:";
  std::istringstream lines(read_file(dep_info, kMaxSourceBytes));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kVariable)) {
      on_variable(line.substr(0, line.find('=')).substr(kVariable.size()));
    } else if (line.ends_with(':')) {
      line.pop_back();
      replace_all(line, "\\ ", " ");
      on_file(fs::absolute(line));
    }
  }
}

// Beside libNAME.rlib or NAME.bc, it is NAME.d.
fs::path listing_of(const fs::path& output) {
  const size_t prefix = output.extension() != ".bc" && output.stem().native().starts_with("lib") ? 3 : 0;
  return output.parent_path() / (output.stem().native().substr(prefix) + ".d");
}

}  // namespace

fs::path rustup_toolchains() {
  const char* chosen = std::getenv("RUSTUP_HOME");
  return (chosen != nullptr ? fs::path(chosen) : fs::path(environment_variable("HOME")) / ".rustup") / "toolchains";
}

std::vector<fs::path> files_listed_in(const fs::path& dep_info) {
  std::vector<fs::path> files;
  read_dependencies(dep_info, [&](const fs::path& file) { files.push_back(file); }, [](const std::string&) {});
  return files;
}

std::vector<fs::path> sources_of(const fs::path& library) {
  const fs::path listing = listing_of(library);
  return is_missing(listing) ? std::vector<fs::path>{} : files_listed_in(listing);
}

Finished ask_rustc_cached(const fs::path& program, const std::string& question) {
  return run_cached({.key = {question, rustup_choice()}}, {program, {question}}, {}, [&](StepInputs& inputs) {
    // The real compiler, where `program` only leads to it.
    const std::string printed = run({program, {"--print=sysroot"}}).output;
    const fs::path real = fs::path(printed.substr(0, printed.find('\n'))) / "bin/rustc";
    if (std::error_code ignored; real.is_absolute() && fs::exists(real, ignored)) inputs.read(real);
    return std::vector<std::string>{};
  });
}

Finished run_rustc_cached(const SourceFile& source, const Command& command, const fs::path& output,
                          std::vector<std::string> key) {
  BuildStep step{.source = source.shown, .key = std::move(key), .base = source.path.parent_path()};
  step.key.insert(step.key.end(), {rustup_choice(), listing_of(output).filename()});
  for (std::string argument : command.arguments) {
    replace_all(argument, source.work.native(), "");  // Each build has another work folder.
    step.key.push_back(std::move(argument));
  }
  return run_cached(step, command, source.work, [&](StepInputs& inputs) {
    read_dependencies(
        listing_of(output), [&](const fs::path& file) { inputs.read(file.lexically_relative(step.base)); },
        [&](const std::string& variable) { inputs.variable(variable); });
    return std::vector<std::string>{output.filename(), listing_of(output).filename()};
  });
}

}  // namespace crosswarp::rust
