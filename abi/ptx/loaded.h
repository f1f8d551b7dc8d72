// Which of a function's registers may hold what it has loaded from memory. The analysis goes by names, and is
// flow-insensitive, so it may find too many but never too few. It borrows the body, and never changes once it is made.
#pragma once

#include <string_view>
#include <unordered_map>

#include "abi/ptx/syntax.h"

namespace crosswarp::ptx {

class LoadedValues {
 public:
  // What a function that is no entry is passed may have been loaded too.
  LoadedValues(const Body& body, bool is_entry);

  // Whether its value may depend on one that was loaded.
  bool depends(const Operand& operand) const { return (flags_of(operand) & kDepends) != 0; }
  // Whether it may be a loaded value of 64 bits, plus an offset.
  bool is_pointer(const Operand& operand) const { return (flags_of(operand) & kPointer) != 0; }
  // Whether it may be a loaded value itself, or that in another type.
  bool is_element(const Operand& operand) const { return (flags_of(operand) & kElement) != 0; }

 private:
  static constexpr uint8_t kDepends = 1;
  static constexpr uint8_t kPointer = 2;
  static constexpr uint8_t kElement = 4;

  uint8_t flags_of(const Operand& operand) const;
  uint8_t result_of(const Instruction& instruction, bool is_entry) const;

  std::unordered_map<std::string_view, uint8_t> flags_;
};

// Whether its first operand is a result.
bool sets_first_operand(const Instruction& instruction);

// Visits the operand if it is a name, and each name within it.
template <class Visit>
void for_each_name(const Operand& operand, Visit&& visit) {
  if (!operand.name.empty()) visit(operand);
  for (const Operand& item : operand.items) for_each_name(item, visit);
}

}  // namespace crosswarp::ptx
