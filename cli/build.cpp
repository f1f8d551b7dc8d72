#include "frontends/build/build.h"

#include <iostream>

#include "abi/error.h"
#include "cli/commands.h"
#include "registry/files.h"

namespace crosswarp::cli {

void build(const std::filesystem::path& project, const std::filesystem::path& output) {
  const BuiltPackage built = build_package(project);
  for (const std::filesystem::path& input : built.inputs) {
    if (std::error_code ignored; std::filesystem::equivalent(input, output, ignored)) {
      fail(Code::kUsage, "cannot write {}: the package is built from it", output.native());
    }
  }
  for (const std::string& note : built.notes) std::cerr << "note: " << note << '\n';
  write_file_atomically(output, built.bytes);
}

}  // namespace crosswarp::cli
