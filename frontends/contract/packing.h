#pragma once

#include <string>

#include "frontends/frontend.h"

namespace crosswarp {

// The struct or tensor map that a kBytes parameter is, if what it is passed lies there as C would lay it out.
// Refuses it if the sizes differ. `name` is what messages call the parameter.
SourceParameter pack(const SourceParameter& bytes, const std::string& name, const Passed& passed);

}  // namespace crosswarp
