#include "frontends/passes/proof/ordering.h"

#include <algorithm>

#include "abi/base/format.h"
#include "abi/base/panic.h"
#include "frontends/passes/proof/effects.h"
#include "frontends/passes/proof/entry_arguments.h"

namespace crosswarp::proof {
namespace {

// The entry, and all that it calls by name, except through the functions that `leaves_out`.
template <class Predicate>
std::vector<const Routine*> reached_from(const Code& code, const Routine& entry, Predicate leaves_out) {
  std::vector<const Routine*> reached{&entry};
  std::set<const Routine*> seen{&entry};
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const Step& step : reached[i]->steps) {
      const std::optional<Call> call = direct_call(*reached[i], step);
      const auto callee = call && !leaves_out(call->callee) ? code.routines.find(call->callee) : code.routines.end();
      if (callee != code.routines.end() && seen.insert(callee->second.get()).second)
        reached.push_back(callee->second.get());
    }
  }
  return reached;
}

// Which steps can run more than once. A loop lies between a branch and its earlier target.
std::vector<bool> find_repeated(const Routine& routine) {
  std::vector<bool> repeated(routine.steps.size());
  size_t start = routine.steps.size();
  for (size_t at = routine.steps.size(); at-- > 0;) {
    const Step& step = routine.steps[at];
    if (step.opcode == "bra" || step.opcode == "brx") start = std::min(start, branch_target(routine, step).value_or(0));
    repeated[at] = start <= at;
  }
  return repeated;
}

// The slots that some step reads.
std::set<SlotId> find_used(const Routine& routine) {
  std::set<SlotId> used;
  for (const Step& step : routine.steps) {
    if (step.guard) used.insert(*step.guard);
    const bool defines = !step.operands.empty() && !step.operands[0].is_address && effect_of(step) != Effect::kNone &&
                         effect_of(step) != Effect::kCall;
    for (const Operand& operand : std::span(step.operands).subspan(defines ? 1 : 0)) {
      for (const Term& term : operand.terms) {
        if (term.slot) used.insert(*term.slot);
      }
    }
  }
  return used;
}

bool has_any(const Step& step, std::initializer_list<const char*> modifiers) {
  return std::ranges::any_of(modifiers, [&](const char* it) { return step.has(it); });
}

bool names_any(std::span<const Operand> operands, const std::set<SlotId>& slots) {
  return std::ranges::any_of(operands, [&](const Operand& operand) {
    return std::ranges::any_of(operand.terms, [&](const Term& it) { return it.slot && slots.contains(*it.slot); });
  });
}

bool may_be_global(const Step& step) { return space_of(step) == Space::kGlobal || space_of(step) == Space::kGeneric; }

// Whether it is one side of a signal between blocks, kernels or processors. A signal speaks for all the work before it,
// whatever memory that work was in.
bool can_signal(const Step& step) {
  if (step.opcode == "membar" || step.opcode == "fence") return has_any(step, {"gl", "gpu", "sys"});
  if (!may_be_global(step) || has_any(step, {"cta", "cluster"})) return false;
  if (step.opcode == "atom" || step.opcode == "red") return has_any(step, {"sys", "acquire", "release", "acq_rel"});
  return (step.opcode == "ld" || step.opcode == "st") && has_any(step, {"volatile", "relaxed", "acquire", "release"});
}

// Whether, run in a loop, it could show a thread what another block has written since.
bool can_poll(const Step& step, const std::set<SlotId>& used) {
  if (step.opcode == "nanosleep") return true;
  if (!may_be_global(step)) return false;
  if (step.opcode == "atom") return names_any(std::span(step.operands).first(1), used);
  return step.opcode == "ld" && has_any(step, {"cv", "cg", "volatile", "relaxed", "acquire"});
}

// Whether the step ends a short loop that branches on what it loads from one address. That is a race, but code that
// waits in this way often works.
bool ends_a_spin(const Routine& routine, size_t at) {
  constexpr size_t kLongestSpin = 64;
  const std::optional<size_t> start = branch_target(routine, routine.steps[at]);
  if (!start || *start > at || at - *start > kLongestSpin) return false;
  const std::span<const Step> loop = std::span(routine.steps).subspan(*start, at - *start + 1);
  std::set<SlotId> changing, loaded;
  const auto define = [](const Step& step, std::set<SlotId>& slots) {
    for (const Term& term : step.operands[0].terms) {
      if (term.slot && !step.operands[0].is_address) slots.insert(*term.slot);
    }
  };
  // The first round finds what changes, and the last what one iteration leaves for the next.
  for (int round = 0; round < 3; ++round) {
    for (const Step& step : loop) {
      if (step.guard && loaded.contains(*step.guard) && effect_of(step) == Effect::kNone) return true;
      if (step.operands.empty()) continue;
      const std::span<const Operand> inputs = std::span(step.operands).subspan(1);
      const bool rereads = round > 0 && step.opcode == "ld" && may_be_global(step) && !names_any(inputs, changing);
      if (rereads || (step.opcode != "ld" && names_any(inputs, loaded))) define(step, loaded);
      define(step, changing);
    }
  }
  return false;
}

bool reads_the_time(const Routine& routine, const Step& step) {
  return step.operands.size() == 2 && std::ranges::any_of(step.operands.back().terms, [&](const Term& it) {
           return it.slot && routine.slots[*it.slot].name.starts_with("%globaltimer");
         });
}

// A copy has one address in global memory: its first if that is the space that it names first, and else its second.
bool is_in_shared_memory(const Access& access) {
  const Step& step = *access.step;
  return step.opcode == "cp" && access.position != (space_of(step) == Space::kShared ? 1 : 0);
}

bool is_in_sight(const Origin& address) { return address.is_traced() || address == Origin{.is_null = true}; }

class EffectFinder {
 public:
  EffectFinder(const Trace& trace, const Variant& variant) : trace_(trace), arguments_(trace.entry, variant) {}

  std::optional<std::string> run() {
    if (!trace_.flow.unknown_steps.empty())
      return at(trace_.flow.unknown_steps[0].line, trace_.flow.unknown_steps[0].what);
    // What a kernel does once it has panicked matters to no other, since the context is then lost.
    const auto panics = [](std::string_view name) { return name.find(kPanicVariable) != std::string_view::npos; };
    const std::vector<const Routine*> reached = reached_from(trace_.code, trace_.entry, panics);
    for (const Routine* routine : reached) {
      if (auto found = examine(*routine)) return found;
    }
    const std::set<const Routine*> counted(reached.begin(), reached.end());
    for (const Access& access : trace_.flow.accesses) {
      if (counted.contains(access.routine) && !is_in_sight(access.origin) && !is_in_shared_memory(access))
        return at(access.line, "uses an address that cannot be traced to an argument");
    }
    return std::nullopt;
  }

 private:
  std::string at(int line, std::string_view what) const {
    const std::string place = trace_.code.lines.at(line);
    return formatted("{} {}", place.empty() ? "it" : place, what);
  }

  std::optional<std::string> examine(const Routine& routine) const {
    const std::vector<bool> repeated = find_repeated(routine);
    const std::set<SlotId> used = find_used(routine);
    const bool is_entry = &routine == &trace_.entry;
    for (size_t i = 0; i < routine.steps.size(); ++i) {
      const Step& step = routine.steps[i];
      // A function may be called from a loop.
      if (((repeated[i] || !is_entry) && can_poll(step, used)) || ends_a_spin(routine, i))
        return at(step.line, "may wait for another block");
      if (can_signal(step)) return at(step.line, "may send or take a signal");
      if (reads_the_time(routine, step)) return at(step.line, "reads the time");
      if (const std::optional<Call> call = direct_call(routine, step)) {
        if (call->callee == "vprintf") return at(step.line, "prints");
        if (call->callee == "malloc" || call->callee == "free") return at(step.line, "uses the heap");
      }
      if (step.opcode == "cp" && step.has("tensor") && !(is_entry && maps_an_argument(step)))
        return at(step.line, "uses a tensor map that its contract does not show");
    }
    return std::nullopt;
  }

  bool maps_an_argument(const Step& step) const {
    return std::ranges::any_of(step.operands, [&](const Operand& operand) {
      return operand.is_address && operand.terms.size() > 1 && arguments_.mapped_by(operand.terms[0]).is_traced();
    });
  }

  const Trace& trace_;
  Arguments arguments_;
};

}  // namespace

std::optional<std::string> find_outside_effect(const Trace& trace, const Variant& variant, const Writes& writes) {
  if (variant.cooperative) return "its blocks wait for each other";
  // To read a variable is harmless, since whatever writes one keeps its own place.
  if (!variant.globals.empty() || !writes.variables.empty()) return "it writes a variable";
  return EffectFinder(trace, variant).run();
}

bool respects_a_wait(const Code& code, const Routine& entry) {
  for (const Routine* routine : reached_from(code, entry, [](std::string_view) { return false; })) {
    for (const Step& step : routine->steps) {
      const Effect effect = effect_of(step);
      const bool is_cached = step.has("nc") || step.opcode == "ldu" || step.opcode == "tex" || step.opcode == "tld4";
      if (is_cached || effect == Effect::kUnknown || (effect == Effect::kCall && !direct_call(*routine, step)))
        return false;
    }
  }
  return true;
}

bool waits_first(const Routine& entry) {
  const auto first = std::ranges::find_if(entry.steps, [](const Step& step) {
    const Effect effect = effect_of(step);
    return effect != Effect::kCompute && effect != Effect::kCompare &&
           (step.opcode != "ld" || space_of(step) != Space::kParam);
  });
  return first != entry.steps.end() && first->opcode == "griddepcontrol" && first->has("wait") && !first->guard;
}

}  // namespace crosswarp::proof
