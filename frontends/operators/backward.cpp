#include "frontends/operators/backward.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "abi/base/format.h"

namespace crosswarp {

std::optional<std::string> find_backward_mismatch(const Kernel& forward, const Kernel& backward) {
  std::map<std::string, bool> offered;  // Whether each is a tensor.
  std::set<std::string> gradients;
  for (const Parameter& parameter : forward.parameters) {
    offered[parameter.name] = is_tensor(parameter);
    if (is_written(parameter.mode)) offered["grad_" + parameter.name] = true;
    if (is_tensor(parameter) && parameter.mode != Mode::Out) gradients.insert("grad_" + parameter.name);
  }
  bool gives_one = false;
  for (const Parameter& parameter : backward.parameters) {
    const auto found = offered.find(parameter.name);
    if (is_written(parameter.mode) && gradients.contains(parameter.name)) {
      gives_one = true;
    } else if (parameter.mode == Mode::Out) {
      return formatted("its output {} must be one of {}", parameter.name, joined(gradients));
    } else if (found == offered.end() && parameter.default_kind == Default::Missing) {
      return formatted("its input {} must have a default, or be one of {}", parameter.name,
                       joined(offered | std::views::keys));
    } else if (found != offered.end() && found->second != is_tensor(parameter)) {
      return formatted("its input {} must be a {}", parameter.name, found->second ? "tensor" : "scalar");
    }
  }
  return gives_one ? std::nullopt : std::optional(formatted("it must write one of {}", joined(gradients)));
}

}  // namespace crosswarp
