// The contract model: the schema's types, and the questions that every part asks of them.
//
// A manifest is read-only once it has been validated, so any thread may read it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "abi/base/schema.h"

namespace crosswarp {

using NodeId = uint16_t;

// What a variant promises to callers: the calls that it takes, and the outputs that it gives them. The rest of a
// Variant says how it is launched, and callers see that only as limits. It refers to its variant.
struct Promise {
  std::span<const Argument> arguments;
  std::span<const Node> program;
  std::span<const Name> names;
  std::span<const Expr> conditions;
  std::span<const Pair> inplace;
};

inline Promise promise_of(const Variant& variant) {
  return {variant.arguments, variant.program, variant.names, variant.conditions, variant.inplace};
}

inline bool is_tensor(const Parameter& parameter) { return parameter.mode != Mode::Scalar; }
inline bool is_operator(const Variant& variant) { return !variant.steps.empty(); }
inline bool is_written(Mode mode) { return mode > Mode::In; }

// Whether the author wrote `index32`. The build also sets that field where it has found offset limits.
inline bool is_index32(const Argument& argument) { return argument.index32 && !argument.index32_is_inferred; }

// The tile of its first partitioned tensor. Empty if it has none, or if the tile is known only at launch.
inline std::vector<int64_t> tile_of(const Variant& variant) {
  std::vector<int64_t> tile;
  for (size_t i = 0; i < variant.arguments.size() && tile.empty(); ++i) {
    for (const NodeId size : variant.arguments[i].tile) {
      if (variant.program[size].op() != Op::Constant) return {};
      tile.push_back(variant.program[size].value());
    }
  }
  return tile;
}

// The size of the entry's parameter buffer.
inline size_t entry_bytes(const Variant& variant) {
  const auto& spans = variant.entry_parameters;
  return spans.empty() ? 0 : spans.back().offset() + spans.back().size();
}

}  // namespace crosswarp
