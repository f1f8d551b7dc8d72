// Whether two variants have given the same results, as far as rounding allows. It keeps no state.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "abi/contract/model.h"

namespace crosswarp::tuning {

// Says how `found` differs from `expected`, which are the bytes of one tensor. Integers must be equal. Floats may
// differ by what the narrowest float among `variant`'s tensors would explain, in proportion to the value and to the
// tensor's root mean square.
std::optional<std::string> find_disagreement(const Variant& variant, DType dtype, std::string_view expected,
                                             std::string_view found);

}  // namespace crosswarp::tuning
