// `crosswarp stubs`. It writes nothing until every file's text has been made.
#include <algorithm>
#include <functional>

#include "abi/base/error.h"
#include "abi/base/limits.h"
#include "abi/base/names.h"
#include "abi/contract/features.h"
#include "bindings/stubs/interface.h"
#include "cli/commands.h"
#include "registry/files.h"
#include "registry/package.h"

namespace crosswarp::cli {
namespace {

std::string prefix_from(std::string name) {
  std::ranges::replace(name, '-', '_');
  const std::string first = name.substr(0, name.find('_'));
  if (!is_identifier(name) || first.empty() || first == "cw" || first == "CW") {
    fail(Code::kUsage,
         "C names cannot begin with `{}`; choose an identifier that begins with a letter, and not with "
         "cw_, through --name",
         name);
  }
  return name;
}

std::string stubs_for(const fs::path& output, const Manifest& manifest, const std::string& name) {
  if (output.extension() == ".h") return stubs::c_stubs(manifest, prefix_from(name));
  if (output.extension() == ".hpp") return stubs::cpp_stubs(manifest, prefix_from(name));
  if (output.extension() == ".pyi") return stubs::python_stubs(manifest);
  if (output.extension() == ".rs") return stubs::rust_stubs(manifest);
  fail(Code::kUsage, "cannot tell the language of {}: its name must end in .h, .hpp, .pyi or .rs", output.native());
}

}  // namespace

void write_stubs(const fs::path& file, const std::vector<std::string>& outputs, const std::string& name) {
  const Package package = Package::read(file);
  Manifest manifest = package.manifest();
  std::erase_if(manifest.kernels, std::mem_fn(&Kernel::is_private));
  if (manifest.kernels.empty()) fail(Code::kPackage, "{} has no kernels", file.native());
  for (const Kernel& kernel : manifest.kernels) {
    if (const auto reason = missing_features(kernel)) fail(Code::kPackage, "{}: {}", kernel.name, *reason);
  }
  std::vector<std::string> texts;
  texts.reserve(outputs.size());
  for (const fs::path output : outputs) {
    if (is_same_file(output, file)) fail(Code::kUsage, "cannot write {}: it is the package", output.native());
    texts.push_back(stubs_for(output, manifest, name.empty() ? manifest.name : name));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    // An untouched header spares its users a compilation.
    if (fs::is_regular_file(outputs[i]) && read_file(outputs[i], kMaxPackageBytes) == texts[i]) continue;
    write_output(outputs[i], texts[i]);
  }
}

}  // namespace crosswarp::cli
