// Holds a contract's `entry` to the parameters that the source declares.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontends/contract/contract.h"

namespace crosswarp {

// A parameter of the source or a member of one, and what it is passed.
struct Match {
  SourceParameter parameter;
  std::string name;  // For messages: "parameter y (const float*) of saxpy_kernel".
  const Passed* passed;
  const EntryArgument* argument;
};

// One for each argument, in the order of the parameters, once its kind and its types have been found to agree.
// A struct gives one for each member instead.
std::vector<Match> match_arguments(const Contract& contract, const Request& request,
                                   const std::vector<SourceParameter>& parameters);

}  // namespace crosswarp
