#include "cli/module/host_build.h"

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

constexpr std::array<std::string_view, 19> kValued{"--crate-name",
                                                   "--crate-type",
                                                   "--target",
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

// Under `lto`, the dependencies have no machine code. The symbols must be kept, and dead code must not.
bool is_for_linking(std::string_view option) {
  if (option.starts_with("link-dead-code") || option == "link-arg=-s" || option == "link-args=-s") return false;
  return option.starts_with("link") || option.starts_with("lto") || option.starts_with("prefer-dynamic");
}

Conditions::Lines conditions_of(Command rustc) {
  rustc.arguments.insert(rustc.arguments.end(), {"--print=cfg", "-Cdebug-assertions=off"});
  const Finished finished = run(rustc);
  if (finished.status != 0) throw BuildError("rustc cannot tell a target's conditions:\n" + finished.output);
  Conditions::Lines all;
  std::istringstream lines(finished.output);
  for (std::string line; std::getline(lines, line);) {
    // Warnings come in the same stream.
    const Tokens tokens(line);
    const bool is_pair = tokens.size() == 3 && tokens.is(1, "=") && tokens[2].text.starts_with('"');
    if (tokens.is_word(0) && (tokens.size() == 1 || is_pair)) all.insert(line);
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
    if (option == "--cfg" || option == "--test") given_.insert(option == "--test" ? "test" : value);
    if (option == "--cfg" && value.starts_with("feature=\"")) features.insert(value.substr(9, value.size() - 10));
    if (option == "--extern") externs[value.substr(0, value.find('='))] = value.substr(value.find('=') + 1);
    if (option == "-L" && value.starts_with("dependency=")) library_folders.emplace(value.substr(value.find('=') + 1));
    if (option == "--crate-type") is_program = value == "bin";
    if (option == "--target") target_.push_back("--target=" + value);
    if (option == "-C" && (value.starts_with("target-") || value.starts_with("panic=")))
      target_.push_back("-C" + value);
    if (option == "-C" && is_for_linking(value)) linking_.push_back("-C" + value);
    if (option == "--emit")
      makes_code = value.find("link") != std::string::npos || value.find("obj") != std::string::npos;
    if (option.ends_with(".rs") && root.empty()) root = std::filesystem::absolute(option).lexically_normal();
    if (option == "-O" || value.starts_with("opt-level=")) is_optimised = value != "opt-level=0";
    if (option == "-C" && value.starts_with("debug-assertions")) has_assertions = rust::is_switched_on(value);
    const bool names_crate = value.starts_with("metadata=") || value.starts_with("target-");
    if (stubs::is_listed(kOfOutput, option) || (option == "-C" && rust::is_code_option(value) && !names_crate))
      continue;
    meaning_.insert(meaning_.end(), all.begin() + static_cast<ptrdiff_t>(first),
                    all.begin() + static_cast<ptrdiff_t>(next));
  }
  if (is_optimised) meaning_.insert(meaning_.begin(), "-Cdebug-assertions=off");
  // Constants that both sides use may depend on it.
  if (has_assertions.value_or(!is_optimised)) given_.emplace("debug_assertions");
  is_program = is_program || std::ranges::count(all, "--test") > 0;
  if (crate.empty()) std::ranges::replace(crate = root.stem(), '-', '_');
  makes_code = makes_code && compiler.filename() == "rustc" && !root.empty();
}

std::string panic_flag(const Conditions::Lines& hosts) {
  return hosts.contains(R"(panic="unwind")") ? "-Cpanic=unwind" : "-Cpanic=abort";
}

bool HostBuild::is_discovery() { return !environment_variable(kDiscovering).empty(); }

Conditions HostBuild::conditions() const {
  // A compiler that only checks or documents has rustc beside it.
  const std::filesystem::path rustc = compiler.parent_path() / "rustc";
  if (is_missing(rustc)) return {given_, {}, {}};
  const Conditions::Lines hosts = conditions_of({rustc, target_});
  return {given_, hosts, conditions_of({rustc, {"--target=nvptx64-nvidia-cuda", panic_flag(hosts)}})};
}

std::string HostBuild::profile() const {
  std::filesystem::path folder = library_folders.empty() ? "" : *library_folders.begin();
  while (folder.has_relative_path() && is_missing(folder / "build")) folder = folder.parent_path();
  return folder.has_relative_path() ? folder.filename().native() : "release";
}

void HostBuild::run_again(const std::vector<std::string>& more) const {
  Command command{compiler, meaning_, {}, {{kDiscovering, "1"}}};
  command.arguments.insert(command.arguments.end(),
                           {"--cap-lints=allow", "--color=never", "-Copt-level=0", "-Ccodegen-units=1"});
  command.arguments.insert(command.arguments.end(), more.begin(), more.end());
  const Finished finished = run(command);
  if (finished.status != 0) throw BuildError(finished.output);
}

LlvmStage::Pairs HostBuild::discover(const LlvmStage& stage, const std::string& prefix) const {
  const WorkFolder work;
  const std::filesystem::path object = work.path() / "host.o";
  // With dead code, since another crate may call it, and with each closure's own function, which tells where it is.
  run_again({"--emit=obj", "-o", object, "-Cdebuginfo=2", "-Clink-dead-code"});
  return stage.read_instances(object, prefix.c_str());
}

std::vector<std::string> HostBuild::live_variables(const LlvmStage& stage) const {
  const WorkFolder work;
  const std::filesystem::path output = work.path() / "host";
  // Unoptimised, or a static that the host only reads would become a constant. The linker drops what a program cannot
  // reach. A library cannot be linked, since Cargo may not have finished its dependencies.
  std::vector<std::string> more = is_program ? linking_ : std::vector<std::string>{"--emit=obj", "-Cpasses=globaldce"};
  more.insert(more.end(), {"-o", output});
  run_again(more);
  std::vector<std::string> symbols = stage.read_variables(output);
  if (is_program && symbols.empty()) throw BuildError("the linker's flags strip the program of its symbols");
  return symbols;
}

}  // namespace crosswarp::hosting
