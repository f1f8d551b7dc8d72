// The generic kernels that are built for the host's own choice of arguments, and their instances.
#pragma once

#include <optional>

#include "frontends/contract/contract.h"
#include "frontends/rust/hosted.h"
#include "frontends/rust/records.h"

namespace crosswarp::hosting {

// One variable that a closure holds: a number, or an array of them.
struct Capture {
  std::string name;
  std::string number;  // Its type, or that of its elements.
  std::optional<size_t> length;
  size_t offset = 0;
  bool is_borrowed = false;

  std::string type() const { return length ? formatted("[{}; {}]", number, *length) : number; }
};

// A closure that is written in a call of a launcher.
struct Closure {
  std::filesystem::path file;  // Of that call.
  int line = 0;
  std::string function;  // The name of the innermost that holds it.
  size_t bytes = 0;
  std::vector<Capture> captures;
};

struct Instance : rust::HostedInstance {
  std::map<std::string, Closure> closures;  // By generic parameter.
};

// A generic parameter that no contract gives a value.
struct OpenGeneric {
  std::string name;
  std::string declaration;
  std::string constant_type;   // Empty for a type.
  std::string closure_bounds;  // Empty unless it takes a closure.
};

struct OpenKernel {
  rust::Kernel kernel;
  std::vector<OpenGeneric> generics;
  std::optional<Contract> contract;  // If it has a signature.
  Row given;                         // The first row of its contract.
  std::vector<Instance> instances;
};

// The first contract that is written on a kernel, if it has a signature.
std::optional<Contract> written_contract(const rust::Records& records, const rust::Kernel& kernel);

// Those of the module with this path, with the instances that they list.
std::vector<OpenKernel> open_kernels(const rust::Records& records, const std::string& module);

// Adds one, unless it is there. It names it, and gives the instance.
Instance& add_instance(OpenKernel& kernel, Row generics);

// A generic argument as the host's code spells it.
std::string spelled(const Constant& argument);

// `type T = f32; const N: usize = 4;` for its arguments, but for the closures.
std::string bindings_of(const OpenKernel& kernel, const Instance& instance);

}  // namespace crosswarp::hosting
