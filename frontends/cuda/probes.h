// PTX keeps only each parameter's width. A probe is a device variable that makes nvcc state the rest.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp::cuda {

// What compilers call the generated lines of request N, followed by N.
inline constexpr std::string_view kProbeFile = "crosswarp-probe-";

// What they call the line after the source, which compiles only if the source ended at namespace scope.
inline constexpr std::string_view kEndFile = "crosswarp-probe-end";

// What probe.cuh found out about one parameter.
struct ParameterType {
  enum class Kind : uint8_t { kValue, kPointer, kConstPointer, kEmpty, kFunction };

  Kind kind = Kind::kValue;
  std::optional<DType> dtype;
  uint32_t lanes = 1;
  uint32_t alignment = 1;
};

struct Probe {
  std::string symbol;  // Empty if the function has no device code.
  std::vector<ParameterType> parameters;
};

// A translation unit: probe.cuh, the file `source`, and a probe for each request.
std::string write_probes(std::string_view source, std::span<const Request* const> requests);

// Reads the first `count` probes, and removes them from `ptx`, which is tidy.
std::vector<Probe> take_probes(std::string& ptx, size_t count);

}  // namespace crosswarp::cuda
