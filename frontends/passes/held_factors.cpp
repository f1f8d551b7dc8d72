#include "frontends/passes/held_factors.h"

#include <map>
#include <set>
#include <span>
#include <utility>

#include "abi/base/format.h"
#include "abi/ptx/parser.h"

namespace crosswarp {
namespace {

using Names = std::set<std::string_view>;

// For each label that a later branch goes to, the place of the last such branch. Places are indices into the body.
std::map<size_t, size_t> loops_of(const ptx::Body& body) {
  std::map<size_t, size_t> loops;
  std::map<std::string_view, size_t> labels;
  std::vector<std::vector<std::string_view>> scopes;
  for (size_t at = 0; at < body.size(); ++at) {
    const ptx::Statement& statement = body[at];
    if (const auto* brace = statement.as<ptx::Brace>(); brace != nullptr && brace->opens) {
      scopes.emplace_back();
    } else if (brace != nullptr) {
      for (const std::string_view name : scopes.back()) labels.erase(name);
      scopes.pop_back();
    } else if (const auto* label = statement.as<ptx::Label>()) {
      labels[scopes.back().emplace_back(label->name)] = at;
    }
    const auto* branch = statement.as<ptx::Instruction>();
    if (branch == nullptr || !branch->is_one_of({"bra", "brx"}) || branch->operands.empty()) continue;
    const auto found = labels.find(branch->operands.back().name);
    if (found == labels.end()) continue;
    if (branch->opcode == "bra") loops[found->second] = at;
    for (const std::string_view name : body[found->second].as<ptx::Label>()->branch_targets) {
      if (const auto target = labels.find(name); target != labels.end()) loops[target->second] = at;
    }
  }
  return loops;
}

Names registers_in(const ptx::Operand& operand) {
  if (operand.kind == ptx::Operand::Kind::kName) return {operand.name};
  Names names;
  for (const ptx::Operand& item : operand.items) {
    if (item.kind == ptx::Operand::Kind::kName && operand.kind != ptx::Operand::Kind::kAddress) names.insert(item.name);
  }
  return names;
}

// The registers of A, and of a sparse one's pattern.
Names factor_of(const ptx::Instruction& product) {
  if (product.opcode != "wgmma" || product.operands.size() < 4) return {};
  Names names = product.has("sp") ? registers_in(product.operands[3]) : Names{};
  if (product.operands[1].kind == ptx::Operand::Kind::kVector) names.merge(registers_in(product.operands[1]));
  return names;
}

// The registers to use, by the place of the statement that the use goes before. That is their product's fence, where
// it holds up nothing, unless they are set after it.
std::map<size_t, Names> find_uses(const ptx::Function& function) {
  struct Register {
    size_t set_at = 0;
    size_t made_at = 0;  // The last `ldmatrix` or product that its value comes from.
  };
  std::map<std::string_view, Register> registers;
  const std::map<size_t, size_t> loops = loops_of(function.body);
  std::vector<std::pair<size_t, size_t>> open_loops;
  if (!function.is_entry) open_loops.emplace_back(0, function.body.size());  // ptxas may inline it into one.
  size_t earliest = 0;
  std::map<size_t, Names> uses;
  for (size_t at = 0; at < function.body.size(); ++at) {
    const ptx::Statement& statement = function.body[at];
    if (const auto loop = loops.find(at); loop != loops.end()) open_loops.emplace_back(*loop);
    while (!open_loops.empty() && open_loops.back().second < at) open_loops.pop_back();
    if (statement.as<ptx::Label>() != nullptr) earliest = at + 1;
    const auto* instruction = statement.as<ptx::Instruction>();
    if (instruction == nullptr) continue;
    if (instruction->opcode == "wgmma" && instruction->has("fence")) earliest = at;
    for (const std::string_view name : open_loops.empty() ? Names{} : factor_of(*instruction)) {
      const Register& held = registers[name];
      if (held.made_at <= open_loops.back().first) uses[std::max(earliest, held.set_at + 1)].insert(name);
    }
    if (instruction->operands.empty()) continue;
    size_t made_at = instruction->is_one_of({"wgmma", "mma", "ldmatrix"}) ? at : 0;
    for (const ptx::Operand& operand : std::span(instruction->operands).subspan(1)) {
      for (const std::string_view name : registers_in(operand)) made_at = std::max(made_at, registers[name].made_at);
    }
    for (const std::string_view name : registers_in(instruction->operands[0])) registers[name] = {at, made_at};
  }
  return uses;
}

// ptxas cannot know that the clock is never negative, nor take a reading of it out of the loop.
void add_use(const Names& names, int line, ptx::Body& body) {
  std::vector<std::string> texts{"{",
                                 ".reg .b64 %cw_clock;",
                                 ".reg .b32 %cw_held;",
                                 ".reg .pred %cw_always;",
                                 "mov.u64 %cw_clock, %clock64;",
                                 "setp.ge.s64 %cw_always, %cw_clock, 0;",
                                 "@%cw_always bra $cw_past;"};
  for (const std::string_view name : names)
    texts.insert(texts.end(), {formatted("mov.b32 %cw_held, {};", name), "nanosleep.u32 %cw_held;"});
  texts.insert(texts.end(), {"$cw_past:", "}"});
  for (std::string& text : texts) body.push_back(ptx::parse_statement(std::move(text), line));
}

bool has_product(const ptx::Function& function) {
  return std::ranges::any_of(function.body, [](const ptx::Statement& statement) {
    return statement.as<ptx::Instruction>() != nullptr && statement.as<ptx::Instruction>()->opcode == "wgmma";
  });
}

}  // namespace

bool hold_factors(ptx::Module& module) {
  bool has_added = false;
  for (ptx::Statement& statement : module) {
    auto* function = statement.as<ptx::Function>();
    if (function == nullptr || !has_product(*function)) continue;
    const std::map<size_t, Names> uses = find_uses(*function);
    has_added |= !uses.empty();
    ptx::Body old = std::exchange(function->body, {});
    for (size_t at = 0; at < old.size(); ++at) {
      if (const auto use = uses.find(at); use != uses.end()) add_use(use->second, old[at].line, function->body);
      function->body.push_back(std::move(old[at]));
    }
  }
  return has_added;
}

}  // namespace crosswarp
