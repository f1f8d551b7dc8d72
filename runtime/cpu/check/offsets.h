// Follows how a function computes its addresses, for a checked launch.
//
// Beside each register that an address is summed from, it emits the value that the register would have if every sum
// and product had 64 bits. Where the two addresses differ, an offset has wrapped. One compilation uses it, on one
// thread.
#pragma once

#include <map>
#include <string_view>
#include <unordered_set>

#include "abi/ptx/loaded.h"
#include "runtime/cpu/check/sites.h"
#include "runtime/cpu/translate/op.h"

namespace crosswarp::cpu::check {

class Offsets {
 public:
  Offsets(FunctionTranslator& function, const ptx::Body& body);

  // Call them on each side of an instruction's translator, and pass the first's result to the second.
  Value* before(Op& op);
  void after(Op& op, Value* exact);

  // What `address`, the i64 of the operand `written`, would be if no offset had wrapped.
  Value* exact_address(Op& op, const Operand& written, Space space, Value* address);
  // Sets the site's `from_data` and `from_table`.
  void describe(const Operand& written, Site& site) const;

 private:
  void find_followed(const std::vector<const ptx::Instruction*>& instructions);

  Value* slot_of(const Operand& operand);
  Value* read(Op& op, size_t index, Type type);
  Value* widen(Op& op, size_t index, Type type);
  void reset(Op& op, const Operand& operand);

  FunctionTranslator& function_;
  ptx::LoadedValues loaded_;
  std::unordered_set<std::string_view> followed_;
  std::map<Value*, Value*> slots_;  // By the register's own.
};

}  // namespace crosswarp::cpu::check
