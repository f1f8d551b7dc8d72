#include "frontends/passes/proof/routines.h"

#include <algorithm>
#include <set>
#include <utility>

#include "abi/ptx/lexer.h"

namespace crosswarp::proof {
namespace {

using Names = std::set<std::string_view>;

std::string_view stem_of(std::string_view name) { return name.substr(0, name.find_last_not_of("0123456789") + 1); }

// Whether it is a special register with its axis, written in one piece as `%tid.x` is.
bool is_special_with_axis(const ptx::Operand& operand) {
  constexpr std::string_view kWithAxes[] = {"%tid", "%ntid", "%ctaid", "%nctaid", "%clusterid", "%nclusterid"};
  return std::ranges::count(kWithAxes, operand.name) > 0 && operand.name.end() + 1 == operand.selector.begin();
}

// Names that are not declared one by one, such as those of `%r<8>`, share a slot across scopes. That can only add to
// what reaches the slot.
class RoutineBuilder {
 public:
  explicit RoutineBuilder(const Names& global_variables) : global_variables_(global_variables) {}

  Routine build(const ptx::Function& function) {
    for (const ptx::Variable& result : function.results) routine_.results.push_back(declare(result));
    for (const ptx::Variable& parameter : function.parameters) routine_.parameters.push_back(declare(parameter));
    for (size_t i = 0; i < routine_.parameters.size(); ++i) routine_.slots[routine_.parameters[i]].formal = i;
    for (const ptx::Statement& statement : function.body) add(statement);
    return std::move(routine_);
  }

 private:
  SlotId declare(std::string_view name, Slot::Kind kind) {
    routine_.slots.push_back({name, kind});
    return meanings_[name].emplace_back(routine_.slots.size() - 1);
  }

  SlotId declare(const ptx::Variable& variable) {
    const bool is_global = variable.space == ptx::Space::kGlobal && !variable.is_extern;
    return declare(variable.name, variable.space == ptx::Space::kParam ? Slot::Kind::kParameter
                                  : is_global                          ? Slot::Kind::kGlobalVariable
                                                                       : Slot::Kind::kOther);
  }

  SlotId slot_named(std::string_view name, int line) {
    // ptxas takes %r01 for %r1, and a number that overflows for another. Such a name becomes an unknown step.
    const std::string_view number = name.substr(stem_of(name).size());
    const bool is_odd = number.size() > 9 || (number.size() > 1 && number[0] == '0');
    if (is_odd && families_.contains(stem_of(name))) routine_.steps.push_back({.opcode = name, .line = line});
    if (const std::vector<SlotId>& meanings = meanings_[name]; !meanings.empty()) return meanings.back();
    return declare(name, global_variables_.contains(name) ? Slot::Kind::kGlobalVariable : Slot::Kind::kOther);
  }

  void add(const ptx::Statement& statement) {
    if (const auto* label = statement.as<ptx::Label>()) {
      const SlotId slot = slot_named(label->name, statement.line);
      routine_.slots[slot].label = routine_.steps.size();
    } else if (!statement.error.empty()) {
      add_unknown(statement);
    } else if (const auto* instruction = statement.as<ptx::Instruction>()) {
      add_instruction(*instruction);
    } else if (const auto* declaration = statement.as<ptx::Declaration>()) {
      for (const ptx::Variable& variable : declaration->variables) {
        if (variable.family > 0) families_.insert(stem_of(variable.name));
        if (variable.family == 0) scopes_.back().push_back(routine_.slots[declare(variable)].name);
      }
    } else if (const auto* brace = statement.as<ptx::Brace>(); brace != nullptr && brace->opens) {
      scopes_.emplace_back();
    } else if (brace != nullptr) {
      for (const std::string_view name : scopes_.back()) meanings_[name].pop_back();
      scopes_.pop_back();
    }
    routine_.has_positions |= statement.as<ptx::Loc>() != nullptr;
  }

  // It may read or write every name in it.
  void add_unknown(const ptx::Statement& statement) {
    Step step{.opcode = ptx::Lexer(statement.text).peek().text, .line = statement.line, .is_understood = false};
    std::vector<Term>& terms = step.operands.emplace_back().terms;
    for (const std::string_view name : statement.names_used()) terms.push_back({slot_named(name, step.line), {}});
    add_step(std::move(step));
  }

  void add_instruction(const ptx::Instruction& instruction) {
    Step step{.opcode = instruction.opcode, .modifiers = instruction.modifiers, .line = instruction.line};
    if (instruction.guard) step.guard = slot_named(instruction.guard->name, step.line);
    for (const ptx::Operand& written : instruction.operands) {
      add_terms(written, 0, step.line,
                step.operands.emplace_back(Operand{.is_list = written.kind == ptx::Operand::Kind::kList}));
    }
    add_step(std::move(step));
  }

  // `depth` counts the brackets around `written`. Only a literal is trusted as a constant, and not an expression.
  void add_terms(const ptx::Operand& written, int depth, int line, Operand& operand) {
    using enum ptx::Operand::Kind;
    operand.is_address |= written.kind == kAddress || written.index;
    const bool is_plain = depth <= 1 && !written.is_computed && !written.negated && !written.index;
    const auto constant = is_plain ? std::optional(static_cast<int64_t>(written.bits)) : std::nullopt;
    if (written.is_number()) {
      operand.terms.push_back({.constant = written.kind == kInteger ? constant : std::nullopt});
    } else if (is_special_with_axis(written)) {
      const SlotId slot = slot_named({written.name.begin(), written.selector.end()}, line);
      operand.terms.push_back({slot, written.bits == 0 ? constant : std::nullopt});
    } else if (written.kind == kName) {
      operand.terms.push_back({slot_named(written.name, line), written.selector.empty() ? constant : std::nullopt});
    }
    const int inner = written.kind == kPair ? depth : written.kind == kName ? 2 : depth + 1;
    for (const ptx::Operand& item : written.items) add_terms(item, inner, line, operand);
  }

  void add_step(Step step) {
    if (!step.operands.empty() && !step.operands.front().is_address) {
      for (const Term& term : step.operands.front().terms) {
        if (!term.slot) continue;
        ++routine_.slots[*term.slot].definitions;
        routine_.slots[*term.slot].last_definition = static_cast<uint32_t>(routine_.steps.size());
      }
    }
    routine_.steps.push_back(std::move(step));
  }

  const Names& global_variables_;
  Routine routine_;
  Names families_;
  std::vector<std::vector<std::string_view>> scopes_;         // The names that each open scope has declared.
  std::map<std::string_view, std::vector<SlotId>> meanings_;  // The innermost last.
};

}  // namespace

bool Step::has(std::string_view modifier) const { return std::ranges::find(modifiers, modifier) != modifiers.end(); }

std::optional<Call> direct_call(const Routine& routine, const Step& step) {
  if (step.opcode != "call") return std::nullopt;
  std::span<const Operand> rest = step.operands;
  Call call;
  if (!rest.empty() && rest[0].is_list) {
    call.results = rest[0].terms;
    rest = rest.subspan(1);
  }
  if (rest.empty() || rest.size() > 2 || rest[0].terms.size() != 1 || (rest.size() == 2 && !rest[1].is_list)) {
    return std::nullopt;
  }
  const std::optional<SlotId> callee = rest[0].terms[0].slot;
  if (!callee) return std::nullopt;
  call.callee = routine.slots[*callee].name;
  if (rest.size() == 2) call.arguments = rest[1].terms;
  return call;
}

std::optional<size_t> branch_target(const Routine& routine, const Step& step) {
  if (step.opcode != "bra" || step.operands.size() != 1 || step.operands[0].terms.size() != 1) return std::nullopt;
  const std::optional<SlotId> label = step.operands[0].terms[0].slot;
  return label ? routine.slots[*label].label : std::nullopt;
}

Routines routines_of(const ptx::Module& module) {
  Names global_variables;
  for (const ptx::Statement& statement : module) {
    const auto* declaration = statement.as<ptx::Declaration>();
    if (declaration == nullptr) continue;
    for (const ptx::Variable& variable : declaration->variables) {
      if (variable.space == ptx::Space::kGlobal) global_variables.insert(variable.name);
    }
  }
  Routines routines;
  std::map<const ptx::Function*, std::shared_ptr<const Routine>> built;  // Aliases share one.
  for (const auto& [name, function] : ptx::functions_by_name(module)) {
    if (function->body.empty()) continue;
    if (!built[function])
      built[function] = std::make_shared<Routine>(RoutineBuilder(global_variables).build(*function));
    routines[name] = built[function];
  }
  return routines;
}

}  // namespace crosswarp::proof
