#include "runtime/cpu/check/uses.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "abi/ptx/opcodes.h"

namespace crosswarp::cpu::check {
namespace {

constexpr uint64_t kEffect = uint64_t{1} << 32;  // It reaches a side effect other than a predicated write.
constexpr uint64_t kOtherLanes = kEffect << 1;
constexpr uint64_t kComparand = kEffect << 2;  // Of a compare-and-swap.

bool is_write(const ptx::Instruction& instruction) { return instruction.is_one_of({"st", "atom", "red"}); }

// Whether all that it does is to set its first operand, and perhaps the carry.
bool is_pure(const ptx::Instruction& instruction) {
  const ptx::Effect effect = ptx::effect_of(instruction.opcode);
  const bool may_do_more = effect == ptx::Effect::kUnknown || effect == ptx::Effect::kWrite ||
                           effect == ptx::Effect::kCall || instruction.opcode == "wgmma";
  return !instruction.operands.empty() && !may_do_more &&
         !instruction.is_one_of({"bra", "brx", "bar", "barrier", "alloca", "stackrestore"});
}

}  // namespace

// Propagates backwards, from uses to definitions, until nothing changes.
Uses::Uses(const ptx::Body& body, Detours detours) : detours_(std::move(detours)) {
  collect(body);
  for (changed_ = true; std::exchange(changed_, false);) {
    for (const ptx::Instruction* instruction : std::views::reverse(instructions_)) follow(*instruction);
  }
}

void Uses::collect(const ptx::Body& body) {
  for (const ptx::Statement& statement : body) {
    const auto* instruction = statement.as<ptx::Instruction>();
    if (instruction == nullptr) continue;
    instructions_.push_back(instruction);
    // Its address may then be anywhere.
    if (instruction->is_one_of({"cvta", "call"}) && !instruction->has("global") && !instruction->has("shared"))
      local_ = kEffect;
    if (instruction->guard && is_write(*instruction)) {
      guards_.try_emplace(instruction->guard->name, 1U << (guards_.size() % 32));
    }
  }
}

// Gives the instruction's inputs the reach of its result or, if it has a side effect, of that effect.
void Uses::follow(const ptx::Instruction& instruction) {
  if (const auto detour = detours_.find(&instruction); detour != detours_.end() && instruction.guard) {
    Reach chosen = 0;
    for (const ptx::Instruction* each : detour->second) chosen |= reach_of_result(*each);
    return add(*instruction.guard, chosen & ~kComparand);
  }
  if (instruction.opcode == "st" && instruction.has("local")) {
    if (instruction.guard) add(*instruction.guard, local_);
    for (const ptx::Operand& operand : instruction.operands) add(operand, local_);
    return;
  }
  const bool pure = is_pure(instruction);
  Reach reach = instruction.opcode == "wgmma" ? kEffect | kOtherLanes : kEffect;
  if (pure) {
    reach = reach_of_result(instruction);
    if (instruction.is_one_of({"addc", "subc", "madc"})) widen(carry_, reach);
    if (instruction.opcode == "ld") reach &= ~kComparand;
    if (instruction.has("local")) widen(local_, reach);
    if (reach != 0 && instruction.has("sync")) reach |= kOtherLanes;  // shfl, vote, mma and the like.
  }
  if (instruction.guard) add(*instruction.guard, reach);
  if (instruction.guard && is_write(instruction)) reach = guards_.at(instruction.guard->name);
  for (size_t i = pure || instruction.opcode == "atom" ? 1 : 0; i < instruction.operands.size(); ++i) {
    add(instruction.operands[i], i == 2 && instruction.has("cas") ? reach | kComparand : reach);
  }
}

void Uses::add(const ptx::Operand& operand, Reach reach) {
  for (const ptx::Operand& item : operand.items) add(item, reach);
  if (!operand.name.empty()) widen(registers_[operand.name], reach);
}

void Uses::widen(Reach& known, Reach reach) {
  changed_ |= (reach & ~known) != 0;
  known |= reach;
}

Uses::Reach Uses::reach_of(const ptx::Operand& operand) const {
  const auto found = registers_.find(operand.name);
  Reach reach = found == registers_.end() ? 0 : found->second;
  for (const ptx::Operand& item : operand.items) reach |= reach_of(item);
  return reach;
}

Uses::Reach Uses::reach_of_result(const ptx::Instruction& instruction) const {
  if (instruction.opcode == "st") return local_;
  if (instruction.opcode == "bra" || instruction.operands.empty()) return 0;
  return reach_of(instruction.operands[0]) | (instruction.has("cc") ? carry_ : 0);
}

void Uses::describe(const ptx::Instruction& instruction, Site& site) const {
  if (instruction.guard && is_write(instruction)) site.guards = guards_.at(instruction.guard->name);
  const Reach reach = reach_of(instruction.operands[0]);
  if (site.kind == Site::Kind::kUpdate && reach == 0) site.kind = Site::Kind::kReduce;
  if (instruction.opcode != "ld") return;
  // A compare-and-swap loop begins with a plain read whose value is only a guess, so treat that read as atomic.
  if ((reach & kComparand) != 0 && !site.is_atomic()) site.scope = Scope::kDevice;
  if ((reach & kEffect) == 0) site.guards = static_cast<uint32_t>(reach);
  site.feeds_warp = (reach & kOtherLanes) != 0;
}

}  // namespace crosswarp::cpu::check
