// What the build knows of a step's argument, whatever the call.
#pragma once

#include <optional>
#include <vector>

#include "frontends/contract/number.h"
#include "frontends/contract/steps.h"

namespace crosswarp {

struct Known {
  const WrittenArgument* written = nullptr;  // Null if it is left out.
  Passing kind = Passing::Omitted;
  DType dtype = DType::I64;  // Of a tensor.
  // Of a tensor. With `batch`, any number of axes come before `dims`.
  bool batch = false;
  std::vector<std::optional<int64_t>> dims;
  // Of a number.
  Number number;
  std::optional<int64_t> integer;

  std::optional<size_t> rank() const { return batch ? std::nullopt : std::optional(dims.size()); }
  // "f32[?, 4]"
  std::string describe() const;
  // Throws a Refusal if no tensor of this type has that view. `values` are those of its nodes that are known.
  void take_view(const WrittenView& view, std::vector<std::optional<int64_t>> values);
};

}  // namespace crosswarp
