#include "abi/ptx/loaded.h"

#include <utility>

#include "abi/ptx/opcodes.h"

namespace crosswarp::ptx {

bool sets_first_operand(const Instruction& instruction) {
  return !instruction.operands.empty() && instruction.operands[0].kind != Operand::Kind::kAddress &&
         effect_of(instruction.opcode) != Effect::kNone;
}

LoadedValues::LoadedValues(const Body& body, bool is_entry) {
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Statement& statement : body) {
      const auto* instruction = statement.as<Instruction>();
      const uint8_t flags =
          instruction != nullptr && sets_first_operand(*instruction) ? result_of(*instruction, is_entry) : 0;
      if (flags == 0) continue;
      for_each_name(instruction->operands[0], [&](const Operand& name) {
        uint8_t& known = flags_[name.name];
        has_changed |= (flags & ~std::exchange(known, known | flags)) != 0;
      });
    }
  }
}

uint8_t LoadedValues::result_of(const Instruction& instruction, bool is_entry) const {
  const Effect effect = effect_of(instruction.opcode);
  uint8_t flags = instruction.guard ? flags_of(*instruction.guard) & kDepends : 0;
  if (effect == Effect::kCompute || effect == Effect::kCompare) {
    const uint8_t kept =
        kDepends | (instruction.is_one_of({"mov", "cvta", "add", "selp", "and"}) ? kPointer : 0) |
        (instruction.is_one_of({"mov", "cvt", "selp", "abs", "and", "prmt", "bfe", "shfl"}) ? kElement : 0);
    for (size_t i = 1; i < instruction.operands.size(); ++i)
      flags |= flags_of(instruction.operands[i]) & (instruction.opcode == "mad" && i == 3 ? kDepends | kPointer : kept);
    return flags;
  }
  if (instruction.opcode == "mbarrier") return flags;
  const bool is_parameter = instruction.has("param") || instruction.has("param::entry");
  // The parameter in which a call returns is that call's result.
  if (is_parameter && is_entry) return flags | (flags_of(instruction.operands.back()) & kDepends);
  const bool is_wide = instruction.has("u64") || instruction.has("b64") || instruction.has("s64");
  return kDepends | kElement | (is_wide && !is_parameter && !instruction.has("local") ? kPointer : 0);
}

uint8_t LoadedValues::flags_of(const Operand& operand) const {
  uint8_t flags = 0;
  for_each_name(operand, [&](const Operand& name) {
    if (const auto found = flags_.find(name.name); found != flags_.end()) flags |= found->second;
  });
  return flags;
}

}  // namespace crosswarp::ptx
