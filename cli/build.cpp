// `crosswarp build`, and the hidden commands behind Python's `compile` and `save`, and Rust's `#[cuda_module]`.
#include "frontends/build/build.h"

#include <algorithm>
#include <iostream>

#include "abi/base/error.h"
#include "cli/commands.h"
#include "cli/module/module.h"
#include "frontends/build/merge.h"
#include "frontends/support/inputs.h"
#include "frontends/support/process.h"
#include "registry/files.h"

namespace crosswarp::cli {
namespace {

// An interrupted action cleans up before the process ends.
auto tidily(const auto& action) {
  const DeferredSignals deferred;
  return action();
}

void deliver(const BuiltPackage& built, const fs::path& output, const fs::path& depfile = {}) {
  for (const fs::path& input : built.inputs) note_input(input);
  const std::set<fs::path> inputs = noted_inputs();
  for (const fs::path& written : {output, depfile}) {
    const auto is_written = [&](const fs::path& input) { return is_same_file(input, written); };
    if (std::ranges::any_of(inputs, is_written)) {
      fail(Code::kUsage, "cannot write {}: the package is built from it", written.native());
    }
  }
  if (!depfile.empty() && is_same_file(output, depfile)) {
    fail(Code::kUsage, "cannot write {}: the package is written to it too", depfile.native());
  }
  for (const std::string& note : built.notes) std::cerr << "note: " << note << '\n';
  tidily([&] {
    if (!depfile.empty()) write_output(depfile, depfile_rule(output, inputs));
    write_output(output, built.bytes);
  });
}

}  // namespace

void build(const fs::path& project, const fs::path& output, const fs::path& depfile) {
  deliver(tidily([&] { return build_package(project); }), output, depfile);
}

void tell_cargo() {
  for (const fs::path& input : noted_inputs()) {
    if (input.native().find('\n') != std::string::npos)
      fail(Code::kUsage, "Cargo cannot watch {}: its path has a line break", input.native());
    std::cout << "cargo::rerun-if-changed=" << input.native() << '\n';
  }
  for (const std::string& name : noted_variables()) std::cout << "cargo::rerun-if-env-changed=" << name << '\n';
}

void compile(const fs::path& project_file, const fs::path& source,
             const std::vector<std::pair<fs::path, std::string>>& kernels, const std::string& backward,
             const fs::path& output) {
  deliver(tidily([&] { return build_source(project_file, source, gather_parts(kernels, backward)); }), output);
}

void compile_module() {
  const std::string request(std::istreambuf_iterator<char>(std::cin), {});
  const hosting::CompiledModule compiled = tidily([&] { return hosting::compile_module(request); });
  for (const std::string& note : compiled.notes) std::cerr << "note: " << note << '\n';
  std::cout << compiled.items << '\0' << compiled.package;
}

void merge(const std::string& name, const std::string& version,
           const std::vector<std::pair<fs::path, std::string>>& kernels, const fs::path& output) {
  deliver({.bytes = merge_packages(name, version, kernels)}, output);
}

}  // namespace crosswarp::cli
