#include "frontends/rust/constants.h"

#include <algorithm>

#include "frontends/llvm/interface.h"

namespace crosswarp::rust {

std::vector<SourceVariable> filled_constants(const Records& records, const Request& request,
                                             const std::set<std::string>& markers) {
  std::vector<SourceVariable> variables;
  for (const std::string& name : request.globals) {
    const auto found = records.constants.find(name);
    if (found == records.constants.end()) {
      const std::string names = joined(records.constants, ", ", [](const auto& it) { return it.first; });
      fail_at(request.where, "{}: `globals` names {}, which is no #[constant] static of this crate; it has {}",
              request.kernel, name, names.empty() ? "none" : names);
    }
    if (!markers.contains(kConstantPrefix + name)) {
      fail_at(request.where, "{}: `globals` names {}, which the kernel never reads", request.kernel, name);
    }
    variables.push_back({.symbol = kConstantPrefix + name, .dtype = found->second.dtype});
  }
  for (const std::string& marker : markers) {
    if (!marker.starts_with(kConstantPrefix)) continue;
    const std::string name = marker.substr(std::string_view(kConstantPrefix).size());
    if (std::ranges::count(request.globals, name) != 0) continue;
    fail_at(request.where, R"({0} reads the constant {1}, which nothing fills: add globals = {{ {1} = "PARAMETER" }})",
            request.kernel, name);
  }
  return variables;
}

}  // namespace crosswarp::rust
