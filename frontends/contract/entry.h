#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontends/contract/signature.h"

namespace crosswarp {

// In bytes: what a tensor map needs of its tensor's address.
inline constexpr uint32_t kTensorMapDataAlignment = 16;

struct EntryArgument {
  enum class Form : uint8_t { kExpression, kStruct, kScratch, kTensorMap };

  Form form = Form::kExpression;
  std::string keyword;  // Empty if it is passed by position.
  std::string text;
  Location where;
  Expression value;  // Also a scratch's bytes, and a tensor map's tensor.
  bool zeroed = false;
  std::vector<Expression> box;
  std::optional<Expression> swizzle;
  std::vector<EntryArgument> members;
};

// A contract's `entry`: the device function, and what it is passed.
struct EntryCall {
  std::string function;
  Location where;
  std::vector<Expression> template_arguments;
  std::vector<EntryArgument> arguments;
};

// "ns::name".
std::string read_qualified_name(Scanner& scanner, std::string_view wanted);

// Without parentheses, it is passed the signature's arguments.
EntryCall parse_entry(const Value& value, const Signature& signature);

// The signature's name and arguments.
EntryCall implied_entry(const Signature& signature);

}  // namespace crosswarp
