#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "abi/model.h"

namespace crosswarp {

// SHA-256 of the pieces, end to end.
Digest sha256(std::initializer_list<std::string_view> pieces);

std::string hex(const Digest& digest);

}  // namespace crosswarp
