// The graph of definitions and uses of an entry and of the functions that it calls. The offset proof walks it backwards
// from addresses, and type_uses.h forwards from parameters.
//
// A step that may see several definitions of a register is linked to them all, and a function's parameter to the
// arguments of every call. The graph never changes once it is built, so any thread may read it.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "abi/contract/model.h"
#include "frontends/passes/proof/address_flow.h"

namespace crosswarp::proof {

struct Value;

// An operand: a value or an integer literal. Neither is set for any other constant, such as a float.
struct Input {
  const Value* value = nullptr;
  std::optional<int64_t> constant;
};

struct Operation {
  enum class Kind : uint8_t {
    kStep,    // Its inputs are the terms of every operand that it does not define.
    kCopy,    // Its output is its one input: an argument or a result of a call.
    kMerge,   // The same, from one definition of a reused register to the value that stands for them all.
    kMemory,  // Its output may be its one input: the value passes through shared or local memory.
    kField,   // Its output is the first `bytes` of `field`.
  };

  Kind kind = Kind::kStep;
  const Routine* routine = nullptr;
  const Step* step = nullptr;
  std::vector<Input> inputs;
  std::vector<const Value*> outputs;
  const Field* field = nullptr;
  int64_t bytes = 0;

  size_t position() const { return step - routine->steps.data(); }
  bool is(std::string_view opcode) const { return kind == Kind::kStep && step->opcode == opcode; }
  // A shift's count or a mask, if it is a literal.
  std::optional<int64_t> last_constant() const { return inputs.empty() ? std::nullopt : inputs.back().constant; }
  // The inputs that its output is one of, unchanged. Empty if it computes.
  std::span<const Input> copied() const;
};

// A register, one definition of a reused register, a word of a .param variable, or the contents of a state space.
struct Value {
  const Slot* slot = nullptr;  // Null for what memory holds.
  std::vector<const Operation*> definitions;
  std::vector<const Operation*> uses;
};

// The one operation that defines `input`, if there is just one.
const Operation* definition_of(const Input& input);

// Everything that it is given must outlive it.
class Values {
 public:
  // `flow` is that of `entry`, as `variant` launches it.
  Values(const Routines& routines, const Routine& entry, const Variant& variant, const Flow& flow);

  const std::deque<Operation>& operations() const { return operations_; }
  // Null for a slot that no operation names.
  const Value* find(const Routine& routine, SlotId slot) const;
  // The kStep operation of a step, if it has one.
  const Operation* find(const Step& step) const;

 private:
  class Builder;
  // The number is an offset in a .param variable, or `-1 - position` for the one definition at that position.
  using Key = std::tuple<const Routine*, SlotId, int64_t>;

  std::deque<Operation> operations_;
  std::map<Key, Value> values_;
  std::map<const Step*, const Operation*> steps_;
};

// An instruction's type, such as `.s32`.
struct Type {
  char family = 0;  // 'b', 's', 'u' or 'f'. 0 if the instruction has none, or a packed one such as `.u16x2`.
  int bits = 0;
  std::string_view name;

  bool is_integer() const { return family != 0 && family != 'f'; }
};

// These differ for cvt, set and .wide multiplications.
Type result_type(const Step& step);
Type source_type(const Step& step);

}  // namespace crosswarp::proof
