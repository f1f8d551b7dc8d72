#include "frontends/cuda/nvcc_cache.h"

#include <cstdlib>
#include <iomanip>
#include <ranges>
#include <sstream>

#include "abi/limits.h"
#include "frontends/source_text.h"
#include "frontends/step.h"

namespace crosswarp::cuda {
namespace {

namespace fs = std::filesystem;

// The preprocessor marks the start of each with: # 1 "path" 1
std::set<fs::path> files_entered(const std::string& preprocessed) {
  constexpr std::string_view kMark = "\n# 1 \"";
  std::set<fs::path> files;
  for (size_t at = 0; (at = preprocessed.find(kMark, at)) != std::string::npos;) {
    at += kMark.size() - 1;
    std::istringstream line(preprocessed.substr(at, preprocessed.find('\n', at) - at));
    std::string path;
    if (int flag = 0; line >> std::quoted(path) >> flag && flag == 1 && !path.starts_with('<')) files.insert(path);
  }
  return files;
}

void add_tested_names(const std::string& text, std::set<fs::path>& names) {
  for (size_t at = 0; (at = text.find("__has_include", at)) != std::string::npos;) {
    at = text.find_first_of("\"<\n", at);
    if (at != std::string::npos) names.insert(text.substr(at + 1, text.find_first_of("\">\n", at + 1) - at - 1));
  }
}

// Wherever, in the user's folders, a new header would hide one that was read or would answer a __has_include.
std::set<fs::path> places_sought(const std::set<fs::path>& headers, const Command& command) {
  constexpr int kDeepestName = 4;
  std::set<fs::path> folders;
  std::set<fs::path> names;
  for (const std::string& argument : command.arguments) {
    if (argument.starts_with("-I")) folders.insert(argument.substr(2));
  }
  for (const fs::path& header : headers) {
    if (header.is_relative() && header.has_parent_path()) {
      folders.insert(header.parent_path());
      if (fs::exists(command.directory / header))
        add_tested_names(read_file(command.directory / header, kMaxSourceBytes), names);
    }
    fs::path name = header.filename();
    fs::path rest = header.parent_path();
    for (int depth = 0; depth < kDeepestName && rest.has_filename(); ++depth, rest = rest.parent_path()) {
      names.insert(name);
      name = rest.filename() / name;
    }
  }
  std::set<fs::path> places;
  for (const fs::path& folder : folders) {
    for (const fs::path& name : names) places.insert(folder / name);
  }
  return places;
}

// The programs that nvcc runs, and the files that they read unasked.
std::string stamps_of_helpers(const fs::path& nvcc) {
  const fs::path bin = fs::canonical(nvcc).parent_path();
  std::string stamps = stamp_of(bin / "nvcc.profile");
  for (const char* file : {"bin/cicc", "libdevice/libdevice.10.bc"}) stamps += stamp_of(bin / "../nvvm" / file);
  const char* chosen = std::getenv("NVCC_CCBIN");
  if (chosen != nullptr) stamps += stamp_of(chosen);
  const char* path = std::getenv("PATH");
  for (const auto& part : std::views::split(std::string_view(path == nullptr ? "" : path), ':')) {
    stamps += stamp_of(fs::path(part.begin(), part.end()) / (chosen == nullptr ? "gcc" : chosen));
  }
  return stamps;
}

}  // namespace

Finished run_nvcc_cached(const SourceFile& source, const Command& command) {
  const fs::path& folder = command.directory;
  // The user's folders are reached through links, so an entry serves a project wherever it is.
  Step step{.source = source.shown, .key = command.arguments, .base = folder};
  step.key.insert(step.key.end(),
                  {read_source(source), stamps_of_helpers(command.program),
                   variables_like({"NVCC_", "NVVM", "CICC_", "CUDAFE_FLAGS=", "INCLUDES=", "SYSTEM_INCLUDES=", "CPATH=",
                                   "CPLUS_INCLUDE_PATH=", "GCC_", "COMPILER_PATH=", "SOURCE_DATE_EPOCH="})});
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (fs::is_regular_file(file)) step.key.insert(step.key.end(), {file.filename(), read_file(file, kMaxSourceBytes)});
  }
  return run_cached(step, command, folder, [&](StepInputs& inputs) -> std::vector<std::string> {
    std::set<fs::path> headers = files_entered(read_file(folder / "unit.cpp1.ii", kMaxPackageBytes));
    const std::string flags = joined(command.arguments) + variables_like({"NVCC_"});
    inputs.repeatable = !headers.empty() && flags.find("-optf") == std::string::npos &&
                        flags.find("-options-file") == std::string::npos;
    inputs.sought = places_sought(headers, command);
    inputs.read.merge(headers);
    return {"unit.ptx", "unit.cpp1.ii"};
  });
}

}  // namespace crosswarp::cuda
