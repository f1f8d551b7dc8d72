// The compiler's side of `#[cuda_module]`: it builds the kernels of one module of a Rust program, and writes their
// launchers. docs/design/rust-hosts.md explains the steps.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crosswarp::hosting {

struct CompiledModule {
  std::string items;    // To add to the module, with one `$` for the package's bytes as a literal.
  std::string package;  // Empty if no kernel has an instance.
  std::vector<std::string> notes;
};

// `request` is the JSON that the macro writes, and the environment is that of the host's compiler.
CompiledModule compile_module(std::string_view request);

}  // namespace crosswarp::hosting
