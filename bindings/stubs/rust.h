// Writes Rust's typed launchers. `crosswarp stubs` uses all of it, and `#[cuda_module]` adds launchers of its own.
#pragma once

#include <string>
#include <vector>

#include "bindings/stubs/interface.h"

namespace crosswarp::stubs {

// A method of LoadedModule. Its lifetime is 'a, and its kernels are `self.kernels[i]`.
struct RustLauncher {
  std::string name;
  std::string docs;  // Whole lines.
  bool is_unsafe = false;
  bool tracks_caller = false;
  std::vector<std::string> generics;
  std::vector<std::string> predicates;
  std::vector<std::string> parameters;
  size_t count = 0;  // The most arguments that it passes.
  std::string body;
  std::string items;  // What it needs beside the `impl`.
};

bool is_reserved_in_rust(std::string_view name);
std::string rust_type(DType dtype);

// One parameter of a contract, where its tensor or scalar is of `element`.
struct RustParameter {
  std::string declaration;
  std::string argument;    // An Arg.
  bool is_paired = false;  // The argument is a Result for `paired` instead.
};

// `pairs` are those of `inplace`. `names` are free in Rust.
std::vector<RustParameter> rust_parameters(std::span<const Parameter> parameters, std::span<const std::string> names,
                                           std::span<const std::string> elements, std::span<const Pair> pairs);
// An expression for the array of their arguments.
std::string rust_arguments(std::span<const RustParameter> parameters);

// For `kernel`, which is `self.kernels[slot]`.
RustLauncher rust_launcher(const Kernel& kernel, size_t slot);

// LoadedModule, with these kernels and methods.
std::string rust_module(const Manifest& manifest, std::vector<RustLauncher> launchers);

}  // namespace crosswarp::stubs
