#include "cli/module/host_build.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "abi/base/environment.h"
#include "bindings/stubs/interface.h"
#include "frontends/rust/options.h"
#include "frontends/support/process.h"
#include "frontends/support/source_text.h"
#include "registry/work_folder.h"

namespace crosswarp::hosting {
namespace {

constexpr const char* kDiscovering = "CROSSWARP_DISCOVERING";

constexpr std::array<std::string_view, 17> kValued{"--crate-name",
                                                   "--edition",
                                                   "--cfg",
                                                   "--check-cfg",
                                                   "--extern",
                                                   "--emit",
                                                   "--out-dir",
                                                   "--error-format",
                                                   "--json",
                                                   "--color",
                                                   "--diagnostic-width",
                                                   "--cap-lints",
                                                   "--remap-path-prefix",
                                                   "--codegen",
                                                   "-C",
                                                   "-L",
                                                   "-o"};
constexpr std::string_view kOfOutput =
    " --emit --out-dir --error-format --json --color --diagnostic-width --cap-lints --remap-path-prefix -o -g -O ";

// rustc reads an argument `@FILE` as that file's lines.
std::vector<std::string> expanded(const std::vector<std::string>& arguments) {
  std::vector<std::string> all;
  for (const std::string& argument : arguments) {
    std::istringstream lines(argument.starts_with('@') ? read_file(argument.substr(1), kMaxSourceBytes) : "");
    for (std::string line; std::getline(lines, line);) all.push_back(line);
    if (!argument.starts_with('@')) all.push_back(argument);
  }
  return all;
}

}  // namespace

HostBuild::HostBuild(std::filesystem::path program, const std::vector<std::string>& arguments)
    : compiler(std::move(program)) {
  const std::vector<std::string> all = expanded(arguments);
  bool is_optimised = false;
  std::optional<bool> has_assertions;
  for (size_t next = 0; next < all.size();) {
    const size_t first = next;
    const auto [option, value] = rust::take_option(all, next, kValued);
    if (option == "--crate-name") crate = value;
    if (option == "--edition") edition = value;
    if (option == "--cfg" || option == "--test") cfgs.push_back(option == "--test" ? "test" : value);
    if (option == "--cfg" && value.starts_with("feature=\"")) features.insert(value.substr(9, value.size() - 10));
    if (option == "--extern") externs[value.substr(0, value.find('='))] = value.substr(value.find('=') + 1);
    if (option == "--emit")
      makes_code = value.find("link") != std::string::npos || value.find("obj") != std::string::npos;
    if (option.ends_with(".rs") && root.empty()) root = std::filesystem::absolute(option).lexically_normal();
    if (option == "-O" || value.starts_with("opt-level=")) is_optimised = value != "opt-level=0";
    if (option == "-C" && value.starts_with("debug-assertions"))
      has_assertions = !stubs::is_listed(" =n =no =off =false ", value.substr(std::min(value.find('='), value.size())));
    const bool names_crate = value.starts_with("metadata=") || value.starts_with("target-");
    if (stubs::is_listed(kOfOutput, option) || (option == "-C" && rust::is_code_option(value) && !names_crate))
      continue;
    meaning_.insert(meaning_.end(), all.begin() + static_cast<ptrdiff_t>(first),
                    all.begin() + static_cast<ptrdiff_t>(next));
  }
  if (is_optimised) meaning_.insert(meaning_.begin(), "-Cdebug-assertions=off");
  // Constants that both sides use may depend on it.
  if (has_assertions.value_or(!is_optimised)) cfgs.emplace_back("debug_assertions");
  if (crate.empty()) std::ranges::replace(crate = root.stem(), '-', '_');
  makes_code = makes_code && compiler.filename() == "rustc" && !root.empty();
}

bool HostBuild::is_discovery() { return !environment_variable(kDiscovering).empty(); }

// Cargo tells no compiler of them, and a command line or another member of the workspace may have asked for some. They
// are in its record of the library, deps/libNAME-HASH.rlib, which is .fingerprint/PACKAGE-HASH/lib-NAME.json.
std::set<std::string> HostBuild::features_of(std::string_view dependency) const {
  namespace fs = std::filesystem;
  const auto library = externs.find(dependency);
  if (library == externs.end() || !library->second.has_parent_path()) return {};
  const std::string stem = library->second.stem();
  const size_t dash = std::min(stem.rfind('-'), stem.size());
  const fs::path record = formatted("lib-{}.json", stem.substr(3, dash - 3));
  const fs::path around = library->second.parent_path().parent_path();
  std::vector<fs::path> folders{around / "fingerprint"};  // Where each unit has a folder of its own.
  std::error_code absent;
  for (const fs::path& folder : fs::directory_iterator(around / ".fingerprint", absent)) {
    if (folder.native().ends_with(stem.substr(dash))) folders.push_back(folder);
  }
  for (const fs::path& folder : folders) {
    if (is_missing(folder / record)) continue;
    const std::string listed = nlohmann::json::parse(read_file(folder / record, kMaxSourceBytes)).at("features");
    auto features = nlohmann::json::parse(listed).get<std::set<std::string>>();
    std::erase_if(features, [](const std::string& it) { return stubs::is_listed(" alloc default std ", it); });
    return features;
  }
  throw BuildError(formatted("the kernels use the crate {}, but Cargo's record of its features is not in {}",
                             dependency, around.native()));
}

LlvmStage::Pairs HostBuild::discover(const LlvmStage& stage, const std::string& prefix) const {
  const WorkFolder work;
  const std::filesystem::path object = work.path() / "host.o";
  Command command{compiler, meaning_, {}, {{kDiscovering, "1"}}};
  // With dead code, since another crate may call it, and with each closure's own function, which tells where it is.
  command.arguments.insert(command.arguments.end(),
                           {"--emit=obj", "-o", object, "--cap-lints=allow", "--color=never", "-Copt-level=0",
                            "-Cdebuginfo=2", "-Ccodegen-units=1", "-Clink-dead-code"});
  const Finished finished = run(command);
  if (finished.status != 0) throw BuildError(finished.output);
  return stage.read_instances(object, prefix.c_str());
}

}  // namespace crosswarp::hosting
