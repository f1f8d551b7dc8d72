// Finds out a CUDA kernel's parameter types, of which PTX keeps only the widths. A probe is a generated device variable
// whose initialiser, computed by the templates in probe.cuh, describes those types. So the compiler itself resolves
// templates, overloads and typedefs, and no C++ is parsed here. The probes are read from the PTX, and then removed.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abi/ptx/syntax.h"
#include "frontends/support/cpp_spelling.h"

namespace crosswarp::cuda {

// A `#line` names the code for request N as this followed by N, so that an error there can be traced to its contract.
inline constexpr std::string_view kProbeFile = "crosswarp-probe-";

// The line of that file on which the request's globals begin, one to a line.
inline constexpr size_t kFirstGlobalLine = 10000;

// And its questions.
inline constexpr size_t kFirstQuestionLine = 20000;

// The name of the line after the source, which compiles only if the source ended at namespace scope.
inline constexpr std::string_view kEndFile = "crosswarp-probe-end";

// The name of the code that takes structs apart.
inline constexpr std::string_view kMembersFile = "members.cuh";

// When this macro is defined, each opaque type is forced into nvcc's DWARF.
inline constexpr std::string_view kLayoutsMacro = "CW_LAYOUTS";

// What probe.cuh found out about one parameter or member, or layouts.cpp did.
struct ParameterType {
  enum class Kind : uint8_t {
    kValue,
    kPointer,
    kConstPointer,
    kEmpty,
    kFunction,
    kTensorMap,
    kStruct,
    kArray,
    kAccessor,  // Its `count` is its rank, and its parts are its pointer and its type of index.
    // Only from a layout.
    kUnion,
    kUnsupported,
  };

  Kind kind = Kind::kValue;
  std::optional<DType> dtype;
  std::vector<DType> alternatives;  // As a SourceParameter's.
  uint32_t lanes = 1;
  uint32_t alignment = 1;  // Of what a pointer points to; of any other type, its own.
  uint32_t bytes = 0;
  uint32_t offset = 0;  // In its struct.
  uint32_t count = 0;   // Of members or elements.
  // An array's element, or a struct's members if some contract writes that many.
  std::vector<ParameterType> parts;

  bool is_opaque = false;  // It, or what it points to, needs its layout.
  std::string shape;       // Under kLayoutsMacro, the symbol of the function whose DWARF describes the type.

  // Only from a layout.
  bool is_from_layout = false;
  std::string name;  // Of a member.
  std::string spelling;
  std::string obstacle;  // Why a contract cannot give its members.
};

struct Probe {
  std::string symbol;  // Empty if the function has no device code.
  std::vector<ParameterType> parameters;
  std::vector<Probe> globals;  // Each has one parameter: a pointer to the variable.
  std::vector<Constant> answers;
};

// A translation unit: probe.cuh, the file `source`, and a probe for each request.
std::string write_probes(std::string_view source, std::span<const Request* const> requests, Halves halves);

// Reads the requests' probes, and removes them from `module`.
std::vector<Probe> take_probes(ptx::Module& module, std::span<const Request* const> requests);

// Code to append to that unit, which probes the __device__ functions of these names. The source need not declare them.
std::string write_function_probes(std::span<const std::string> names);
std::vector<Probe> take_function_probes(ptx::Module& module, size_t count);

}  // namespace crosswarp::cuda
