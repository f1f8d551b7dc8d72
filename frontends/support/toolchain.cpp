#include "frontends/support/toolchain.h"

#include <array>
#include <ranges>
#include <vector>

#include "abi/base/environment.h"
#include "frontends/support/diagnostic.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;

struct ToolInfo {
  std::string_view name;
  const char* variable;
  std::string_view in_toolkit;  // Its path in a CUDA toolkit, if it is part of one.
  std::string_view install;
};

constexpr std::string_view kInstallCuda =
    "the CUDA toolkit (`pip install 'crosswarp[cuda]'`, or `conda install -c conda-forge cuda-nvcc`)";

// In the order of Tool.
constexpr std::array<ToolInfo, 6> kTools{{
    {"nvcc", "CROSSWARP_NVCC", "bin/nvcc", kInstallCuda},
    {"ptxas", "CROSSWARP_PTXAS", "bin/ptxas", kInstallCuda},
    {"rustc", "CROSSWARP_RUSTC", "",
     "stable Rust (`rustup target add nvptx64-nvidia-cuda`, or `conda install -c conda-forge rust rust-src`)"},
    {"python3", "CROSSWARP_PYTHON", "", "Python 3.10 or later"},
    {"libdevice", "CROSSWARP_LIBDEVICE", "nvvm/libdevice/libdevice.10.bc", kInstallCuda},
    {"oras", "CROSSWARP_ORAS", "", "ORAS 1.2 or later (`conda install -c conda-forge oras`)"},
}};

const ToolInfo& info(Tool tool) { return kTools.at(static_cast<size_t>(tool)); }

// The paths to try, in order.
std::vector<fs::path> candidates(const ToolInfo& tool) {
  if (const std::string chosen = environment_variable(tool.variable); !chosen.empty()) return {fs::absolute(chosen)};
  std::vector<fs::path> paths;
  // NVIDIA's wheels, where the product is a Python package beside them.
  if (!tool.in_toolkit.empty()) paths.push_back(product_directory().parent_path() / "nvidia/cu13" / tool.in_toolkit);
  const std::string search_path = environment_variable("PATH");
  for (const auto& part : std::views::split(search_path, ':')) {
    if (part.empty()) continue;
    const fs::path folder = fs::absolute(std::string_view(part.begin(), part.end()));
    paths.push_back(tool.in_toolkit.starts_with("nvvm") ? folder / ".." / tool.in_toolkit : folder / tool.name);
  }
  if (tool.in_toolkit.empty()) return paths;
  for (const std::string& toolkit :
       {environment_variable("CUDA_HOME"), environment_variable("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    if (!toolkit.empty()) paths.push_back(fs::absolute(toolkit) / tool.in_toolkit);
  }
  return paths;
}

}  // namespace

std::string_view name_of(Tool tool) { return info(tool).name; }

std::optional<fs::path> find_tool(Tool tool) {
  for (const fs::path& path : candidates(info(tool))) {
    if (std::error_code ignored; fs::is_regular_file(path, ignored)) return path;
  }
  return std::nullopt;
}

std::vector<fs::path> find_every(Tool tool) {
  std::vector<fs::path> paths = candidates(info(tool));
  std::error_code ignored;
  std::erase_if(paths, [&](const fs::path& path) { return !fs::is_regular_file(path, ignored); });
  return paths;
}

std::string install_advice(Tool tool) {
  const std::string chosen = environment_variable(info(tool).variable);
  return formatted("{}Install {}, or set {} to its path.",
                   chosen.empty() ? "" : formatted("{} names {}, which is not a file. ", info(tool).variable, chosen),
                   info(tool).install, info(tool).variable);
}

fs::path require_tool(Tool tool, std::string_view purpose) {
  if (auto path = find_tool(tool)) return *path;
  throw BuildError(
      formatted("{} was not found, and it is needed to {}. {}", name_of(tool), purpose, install_advice(tool)));
}

fs::path product_directory() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

}  // namespace crosswarp
