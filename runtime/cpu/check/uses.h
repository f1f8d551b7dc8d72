// A dataflow analysis of one PTX function: where can each loaded value end up? The checks use it to recognise benign
// races, such as the first read of a compare-and-swap loop, or a read that feeds only predicated stores.
//
// It is flow-insensitive, so it may find too many uses but never too few. It borrows the function's body.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "abi/ptx/syntax.h"
#include "runtime/cpu/check/detours.h"
#include "runtime/cpu/check/sites.h"

namespace crosswarp::cpu::check {

class Uses {
 public:
  // A branch that is not among the `detours` counts as a side effect.
  Uses(const ptx::Body& body, Detours detours);

  // Refines the site of an ld, st, atom or red: its kind, scope, `guards` and `feeds_warp`.
  void describe(const ptx::Instruction& instruction, Site& site) const;

 private:
  // All that a value may reach: a Site's `guards` in the low half, and flags above them.
  using Reach = uint64_t;

  void collect(const ptx::Body& body);
  void follow(const ptx::Instruction& instruction);
  void add(const ptx::Operand& operand, Reach reach);
  void widen(Reach& known, Reach reach);
  Reach reach_of(const ptx::Operand& operand) const;
  Reach reach_of_result(const ptx::Instruction& instruction) const;

  std::vector<const ptx::Instruction*> instructions_;
  std::unordered_map<std::string_view, uint32_t> guards_;
  std::unordered_map<std::string_view, Reach> registers_;
  Detours detours_;
  Reach local_ = 0;  // Of whatever is in local memory.
  Reach carry_ = 0;
  bool changed_ = false;
};

}  // namespace crosswarp::cpu::check
