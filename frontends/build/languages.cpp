#include "frontends/build/languages.h"

#include <algorithm>
#include <array>

namespace crosswarp {
namespace {

namespace fs = std::filesystem;

constexpr std::array kLanguages{
    Language{"CUDA C++", ".cu", Typing::kDeclared, make_cuda_frontend, "declare it at global scope, without overloads",
             "__device__ function at global scope", true, true},
    Language{"Rust", ".rs", Typing::kDeclared, make_rust_frontend, "mark its `extern \"C\"` block #[device]",
             "#[device] extern \"C\" fn"},
    Language{"Python", ".py", Typing::kFromCall, make_python_frontend, "declare it with numba.cuda.declare_device", "",
             false, false, true},
    Language{"PTX", ".ptx", Typing::kWidth, make_ptx_frontend, "PTX has no types for it"},
};

}  // namespace

SourceFile locate_source(const fs::path& project, const fs::path& path, const std::string& written,
                         const Location& where) {
  const fs::path whole = project / path;
  std::error_code error;
  const fs::file_status status = fs::status(whole, error);
  if (error) fail_at(where, "cannot read {}: {}", written, error.message());
  if (fs::is_other(status)) fail_at(where, "{} is neither a file nor a folder", written);
  // A link keeps its own name, which says what language it is in.
  const fs::path located =
      fs::is_directory(status) ? fs::canonical(whole) : fs::canonical(whole.parent_path()) / whole.filename();
  return {.path = located, .shown = fs::path(written).lexically_normal(), .project = project};
}

const Language& language_of(const SourceFile& source, const Location& where) {
  const std::string extension = fs::is_directory(source.path) ? ".rs" : source.path.extension().native();
  const auto* found = std::ranges::find(kLanguages, extension, &Language::extension);
  if (found == kLanguages.end()) {
    fail_at(where, "{} is in no known language: a source is a Cargo folder or ends in {}", source.shown,
            joined(kLanguages, ", ", [](const Language& language) { return language.extension; }));
  }
  return *found;
}

}  // namespace crosswarp
