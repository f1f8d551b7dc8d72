// The words of a refusal: the values that were found, and where they came from. None of this runs for an accepted call.
#pragma once

#include <string>
#include <string_view>

#include "abi/base/error.h"
#include "abi/contract/evaluate.h"
#include "abi/contract/model.h"

namespace crosswarp {

// "d = 5000 (from x), BLOCK = 1024": each of the variant's names that `text` uses.
std::string explain_names(const Promise& promise, const Outcome* outcomes, std::string_view text);

// "n = 1024 (from x)", or "2 * n = 2048, where n = 1024 (from x)"; a literal is itself.
std::string explain_value(const Promise& promise, const Outcome* outcomes, NodeId node, std::string_view text);

// "[2, 3]"
std::string describe_shape(const Operand& tensor);
std::string describe_strides(const Operand& tensor);

// "1.5", "-3"
std::string describe_scalar(const cw_arg& value);

// "u8, which holds 0 to 255"
std::string describe_range(DType dtype);

// Each variant's reason, under its signature. One row that is compiled for several targets has its reason once.
// A reason with no message is left out, but not all may be.
Error combine_reasons(const Kernel& kernel, std::span<const Error> reasons);

}  // namespace crosswarp
