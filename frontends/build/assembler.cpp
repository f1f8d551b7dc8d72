#include "frontends/build/assembler.h"

#include <algorithm>
#include <ranges>
#include <sstream>

#include "abi/base/limits.h"
#include "abi/ptx/cubin.h"
#include "frontends/support/build_cache.h"
#include "frontends/support/diagnostic.h"
#include "frontends/support/toolchain.h"
#include "registry/files.h"
#include "registry/work_folder.h"

namespace crosswarp {
namespace {

int read_toolkit(const std::filesystem::path& ptxas) {
  constexpr std::string_view kMark = "release ";
  const auto no_files = [](StepInputs& /*none*/) { return std::vector<std::string>{}; };
  const std::string output = run_cached({.key = {"--version"}}, {ptxas, {"--version"}}, {}, no_files).output;
  const size_t at = output.find(kMark);
  std::istringstream release(at == std::string::npos ? "" : output.substr(at + kMark.size()));
  int major = 0;
  int minor = 0;
  if (char dot = 0; !(release >> major >> dot >> minor)) {
    throw BuildError(formatted("{} --version names no CUDA release:\n{}", ptxas.native(), output));
  }
  return (major * 10) + minor;
}

std::string complaints_in(std::string_view output) {
  std::string text;
  for (const auto& part : std::views::split(output, '\n')) {
    const std::string line(part.begin(), part.end());
    if (!line.empty() && !line.starts_with("ptxas info") && !line.ends_with("spill loads")) text += "\n" + line;
  }
  return text;
}

bool lacks_target(const Finished& finished) {
  return finished.output.find("is not defined for option 'gpu-name'") != std::string::npos;
}

}  // namespace

Assembler::Assembler(const std::filesystem::path& program)
    : program_(program.empty() ? require_tool(Tool::kPtxas, "assemble PTX") : program),
      toolkit_(read_toolkit(program_)) {}

std::optional<Assembled> Assembler::assemble(std::string_view ptx, Target target, const std::string& entries,
                                             std::span<const std::string> options, std::string_view origin) const {
  // Relative names keep the folder out of the cubin.
  std::vector<std::string> arguments{"--gpu-name", name_of(target),        "--output-file", "module.cubin",
                                     "module.ptx", "--generate-line-info", "--verbose"};
  if (!entries.empty()) arguments.push_back("--entry=" + entries);
  std::ranges::copy_if(options, std::back_inserter(arguments), [](const std::string& it) {
    return it != "-v" && it != "--verbose" && it != "-lineinfo" && it != "--generate-line-info";
  });
  const BuildStep step{std::string(origin), {program_, stamp_of(program_), joined(arguments, " "), std::string(ptx)}};
  StepOutputs outputs = cached(step, [&](StepInputs& inputs) -> StepOutputs {
    inputs.read(program_);
    const WorkFolder folder;
    write_file_atomically(folder.path() / "module.ptx", ptx);
    // For Blackwell, ptxas 13.0 chooses among equal registers by where its own memory lies.
    const Finished finished = run({program_, arguments, folder.path(), {}, /*has_fixed_addresses=*/true});
    if (finished.status == 0)
      return {{"cubin", read_file(folder.path() / "module.cubin", kMaxPackageBytes)}, {"report", finished.output}};
    if (lacks_target(finished)) return {};
    throw BuildError(formatted("{}: ptxas cannot assemble its PTX for {}:{}", origin, name_of(target),
                               complaints_in(finished.output)));
  });
  if (outputs.empty()) return std::nullopt;
  return Assembled{without_ptx_text(std::move(outputs.at("cubin"))), std::move(outputs.at("report"))};
}

std::optional<std::string> Assembler::errors_in(std::string_view ptx, Target target) const {
  // A virtual architecture stops ptxas after its parser. CUDA 13 reads PTX for sm_70, but has no compute_70.
  const std::string gpu = "compute" + name_of(std::max(target, Target{kGpuCapabilities.front()})).substr(2);
  const BuildStep step{.key = {program_, stamp_of(program_), gpu, std::string(ptx)}};
  const StepOutputs outputs = cached(step, [&](StepInputs& inputs) -> StepOutputs {
    const WorkFolder folder;
    write_file_atomically(folder.path() / "module.ptx", ptx);
    const Finished finished = run({program_, {"--gpu-name", gpu, "module.ptx"}, folder.path()});
    if (lacks_target(finished)) return {};
    if (finished.status == 0) return {{"errors", ""}};
    inputs.repeatable = finished.output.find("ptxas fatal") != std::string::npos;  // It was not killed.
    return {{"errors", inputs.repeatable ? complaints_in(finished.output) : "\nit ended early"}};
  });
  return outputs.empty() ? std::nullopt : std::optional(outputs.at("errors"));
}

}  // namespace crosswarp
