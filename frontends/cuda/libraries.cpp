#include "frontends/cuda/libraries.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "abi/ptx/outline.h"
#include "frontends/support/process.h"
#include "frontends/support/source_text.h"
#include "frontends/support/toolchain.h"

namespace crosswarp::cuda {
namespace {

namespace fs = std::filesystem;

struct Library {
  std::string_view name;
  std::array<std::string_view, 5> headers;  // How their paths begin. The first is a folder that every install has.
  std::string_view package;                 // In Python.
  std::array<std::string_view, 2> folders;  // In that package. The second is also sought in the first.
  std::string_view install;
};

constexpr std::array<Library, 2> kLibraries{{
    {"PyTorch",
     {"ATen/", "torch/", "c10/", "pybind11/", "Python.h"},
     "torch",
     {"include", "torch/csrc/api/include"},
     "torch"},
    {"CUTLASS",
     {"cute/", "cutlass/"},
     "cutlass_library",
     {"source/include", "source/tools/util/include"},
     "nvidia-cutlass"},
}};

// It prints the package's folder, without importing it, and then the folders of conda's headers and of Python's.
constexpr std::string_view kFindFolders = R"(import importlib.util, sys, sysconfig
spec = importlib.util.find_spec(sys.argv[1])
print(*(spec.submodule_search_locations if spec else [""]), sys.prefix + "/include", sysconfig.get_path("include"), sep="\n"))";

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool lacks_a_header(const BuildError& error, const Library& library) {
  return std::ranges::any_of(library.headers, [&](std::string_view header) {
    return !header.empty() && holds(error.what(), formatted("fatal error: {}", header));
  });
}

// Empty if it is not installed.
std::vector<fs::path> folders_of(const Library& library) {
  const std::optional<fs::path> python = find_tool(Tool::kPython);
  const Finished found =
      python ? run({*python, {"-c", std::string(kFindFolders), std::string(library.package)}, "/"}) : Finished{1};
  std::vector<fs::path> lines;
  for (const auto& line : std::views::split(found.output, '\n')) lines.emplace_back(line.begin(), line.end());
  if (found.status != 0 || lines.size() < 4) return {};
  const auto last = std::span(lines).last(4);
  for (const fs::path& root : {last[0] / library.folders[0], last[1]}) {
    if (!root.is_absolute() || !fs::is_directory(root / library.headers[0])) continue;
    std::vector folders{root, root / library.folders[1], last[0] / library.folders[1], last[2]};
    std::erase_if(folders, [](const fs::path& it) { return !it.is_absolute() || !fs::is_directory(it); });
    return folders;
  }
  return {};
}

// PyTorch builds extensions with these, since CUDA's operators on halves clash with its own.
void use_pytorch_types(Settings& settings) {
  settings.halves = Halves::kPyTorch;
  settings.defines.insert(settings.defines.begin(),
                          {"__CUDA_NO_HALF_OPERATORS__", "__CUDA_NO_HALF_CONVERSIONS__",
                           "__CUDA_NO_BFLOAT16_CONVERSIONS__", "__CUDA_NO_HALF2_OPERATORS__"});
}

Halves other_than(Halves halves) { return halves == Halves::kCuda ? Halves::kPyTorch : Halves::kCuda; }

// Whether the source's own host code instantiates a requested template with the other types. Code that asks which type
// it has could then take the wrong branch with these.
bool expects_other_types(const Job& job, const Compiled& compiled) {
  const Halves other = other_than(job.settings.halves);
  if (!holds(compiled.preprocessed, "/c10/")) return false;
  const ptx::Outline outline = ptx::read_outline(compiled.ptx);
  for (const ptx::Entry& entry : outline.entries()) {
    if (std::ranges::count(compiled.probes, entry.name, &Probe::symbol) > 0) continue;
    const std::string name = function_name(demangled(entry.name));
    const auto is_its_twin = [&](const Request* request) {
      return holds(name, request->function + "<") && cpp_name(*request) != cpp_name(*request, Halves::kPyTorch);
    };
    const bool has_other = holds(name, cpp_type(DType::F16, other)) || holds(name, cpp_type(DType::BF16, other));
    if (has_other && std::ranges::any_of(job.requests, is_its_twin)) return true;
  }
  return false;
}

class Attempts {
 public:
  Attempts(const SourceFile& source, Job job, fs::path folder)
      : source_(source), job_(std::move(job)), folder_(std::move(folder)) {}

  Compiled run() {
    const Halves first = holds(read_source(source_), "AT_DISPATCH_") ? Halves::kPyTorch : Halves::kCuda;
    std::optional<Compiled> compiled;
    try {
      compiled = with_headers(first);
      if (!expects_other_types(job_for(first), *compiled)) return std::move(*compiled);
    } catch (const BuildError&) {
      if (!has_added_[0] && !holds(read_source(source_), "ATen/") && !holds(read_source(source_), "c10/")) throw;
      try {
        return with_headers(other_than(first));
      } catch (const BuildError&) {  // NOLINT(bugprone-empty-catch): the first attempt's error is the likelier one.
      }
      throw;
    }
    return with_headers(other_than(first));
  }

 private:
  Job job_for(Halves halves) const {
    Job job = job_;
    if (halves == Halves::kPyTorch) use_pytorch_types(job.settings);
    return job;
  }

  Compiled with_headers(Halves halves) {
    while (true) {
      try {
        return run_nvcc(source_, job_for(halves), formatted("{}.{}", folder_.native(), runs_++));
      } catch (const BuildError& error) {
        const auto* library =
            std::ranges::find_if(kLibraries, [&](const Library& it) { return lacks_a_header(error, it); });
        if (library == kLibraries.end() || std::exchange(has_added_.at(library - kLibraries.begin()), true)) throw;
        add(*library, error);
      }
    }
  }

  void add(const Library& library, const BuildError& error) {
    const std::vector<fs::path> folders = folders_of(library);
    if (folders.empty()) {
      throw BuildError(
          formatted("{}\nInstall {} for the build's Python (`pip install {}`), or name the folder of its headers in "
                    "the option `include`",
                    error.what(), library.name, library.install));
    }
    job_.settings.includes.insert(job_.settings.includes.end(), folders.begin(), folders.end());
    // A PyTorch without CUDA lacks a generated header, which holds nothing that device code needs.
    if (&library == kLibraries.data()) job_.settings.defines.emplace_back("C10_CUDA_NO_CMAKE_CONFIGURE_FILE");
  }

  const SourceFile& source_;
  Job job_;
  fs::path folder_;
  std::array<bool, kLibraries.size()> has_added_{};
  int runs_ = 0;
};

}  // namespace

Compiled run_with_libraries(const SourceFile& source, Job job, const fs::path& folder) {
  return Attempts(source, std::move(job), folder).run();
}

}  // namespace crosswarp::cuda
