#include "frontends/build/languages.h"

#include <algorithm>
#include <array>

namespace crosswarp {
namespace {

constexpr std::array kLanguages{
    Language{"CUDA C++", ".cu", make_cuda_frontend},
    Language{"Rust", ".rs", make_rust_frontend},
    Language{"Python", ".py", make_python_frontend},
    Language{"PTX", ".ptx", make_ptx_frontend},
};

}  // namespace

const Language& language_of(const SourceFile& source, const Location& where) {
  const std::string extension = std::filesystem::is_directory(source.path) ? ".rs" : source.path.extension().native();
  const auto* found = std::ranges::find(kLanguages, extension, &Language::extension);
  if (found == kLanguages.end()) {
    fail_at(where, "{} is in no known language: a source is a Cargo folder or ends in {}", source.shown,
            joined(kLanguages, ", ", [](const Language& language) { return language.extension; }));
  }
  return *found;
}

}  // namespace crosswarp
