// A loop is found from the order of the steps alone, since compilers lay each loop out in one piece.
#include "frontends/passes/proof/loop_counters.h"

#include <algorithm>

namespace crosswarp::proof {
namespace {

// Well above the copies and additions of an unrolled loop. It keeps the time linear in the size of the code.
constexpr size_t kMostMembers = 256;
constexpr int kMostHops = 4;

bool adds(const Operation& operation) {
  return (operation.is("add") || operation.is("sub")) && operation.inputs.size() == 2 &&
         result_type(*operation.step).is_integer();
}

// As `step /= 2` does.
bool shrinks(const Operation& operation) {
  return (operation.is("shr") || operation.is("div")) && !operation.inputs.empty();
}

std::span<const Input> carried_by(const Operation& operation) {
  if (operation.kind != Operation::Kind::kStep && operation.kind != Operation::Kind::kMerge) return {};
  if (shrinks(operation)) return std::span(operation.inputs).first(1);
  return adds(operation) ? std::span(operation.inputs).first(operation.is("add") ? 2 : 1) : operation.copied();
}

// The values that lead to `value`, and that it leads to, through copies and additions alone.
std::set<const Value*> cycle_through(const Value& value) {
  std::multimap<const Value*, const Value*> leads_to;
  std::vector<const Value*> earlier{&value};
  std::set<const Value*> seen{&value};
  for (size_t i = 0; i < earlier.size() && i < kMostMembers; ++i) {
    for (const Operation* definition : earlier[i]->definitions) {
      for (const Input& input : carried_by(*definition)) {
        if (input.value == nullptr) continue;
        leads_to.emplace(input.value, earlier[i]);
        if (seen.insert(input.value).second) earlier.push_back(input.value);
      }
    }
  }
  std::set<const Value*> cycle;
  for (std::vector<const Value*> pending{&value}; !pending.empty();) {
    const auto [first, last] = leads_to.equal_range(pending.back());
    pending.pop_back();
    for (auto edge = first; edge != last; ++edge) {
      if (cycle.insert(edge->second).second) pending.push_back(edge->second);
    }
  }
  return cycle;
}

bool add_definition(const Operation& definition, Counter& counter) {
  const auto is_member = [&](const Input& input) { return counter.members.contains(input.value); };
  const std::span<const Input> carried = carried_by(definition);
  if (std::ranges::none_of(carried, is_member)) {
    counter.starts.push_back({&definition, {}});
  } else if (adds(definition)) {
    const Input& added = definition.inputs[is_member(definition.inputs[0]) ? 1 : 0];
    counter.increments.push_back({&definition, added});
    return !is_member(added);
  } else {
    for (const Input& input : carried) {
      if (!is_member(input)) counter.starts.push_back({&definition, input});
    }
  }
  return true;
}

}  // namespace

const Counter* Counters::of(const Value& value) {
  if (value.definitions.size() < 2) return nullptr;
  const auto [place, is_new] = counters_.try_emplace(&value);
  std::optional<Counter>& counter = place->second;
  if (is_new) {
    Counter found{cycle_through(value)};
    std::vector<const Operation*> definitions;
    for (const Value* member : found.members) {
      definitions.insert(definitions.end(), member->definitions.begin(), member->definitions.end());
    }
    // In the order of the text, so that the same source always gives the same package.
    std::ranges::sort(definitions, {}, [](const Operation* each) { return std::pair(each->position(), each->kind); });
    const auto add = [&](const Operation* definition) { return add_definition(*definition, found); };
    if (!definitions.empty() && std::ranges::all_of(definitions, add)) counter = std::move(found);
  }
  return counter ? &*counter : nullptr;
}

const std::vector<Loop>& Counters::loops_in(const Routine& routine) {
  const auto [place, is_new] = loops_.try_emplace(&routine);
  if (!is_new) return place->second;
  std::map<size_t, size_t> last_branches;
  for (size_t i = 0; i < routine.steps.size(); ++i) {
    if (const auto target = branch_target(routine, routine.steps[i]); target && *target <= i)
      last_branches[*target] = i;
  }
  for (const auto& [first, last] : last_branches) {
    // A block that is laid out after its loop, and branches back into it, is part of that loop.
    const auto crosses = [&](const Loop& loop) { return loop.holds(first) && loop.last < last; };
    bool is_part = false;
    for (Loop& loop : place->second) {
      if (crosses(loop)) loop.last = last, is_part = true;
    }
    if (!is_part) place->second.push_back({first, last});
  }
  return place->second;
}

std::vector<Loop> Counters::loops_of(const Counter& counter, const Counter::Part& increment) {
  std::vector<Loop> loops;
  for (const Loop& loop : loops_in(*increment.operation->routine)) {
    const auto is_outside = [&](const Counter::Part& start) {
      return start.operation->routine != increment.operation->routine || !loop.holds(start.operation->position());
    };
    if (loop.holds(increment.operation->position()) && std::ranges::any_of(counter.starts, is_outside)) {
      loops.push_back(loop);
    }
  }
  return loops;
}

// A test may look at the counter plus a constant, or at a wider copy of it.
const Counter* Counters::compared(const Input& input, int depth) {
  if (input.value == nullptr || depth > kMostHops) return nullptr;
  if (input.value->definitions.size() != 1) return of(*input.value);
  const Operation& definition = *input.value->definitions[0];
  const bool converts = definition.is("cvt") && source_type(*definition.step).family != 'f';
  if (converts && !definition.inputs.empty()) return compared(definition.inputs[0], depth + 1);
  if (shrinks(definition)) return nullptr;
  for (const Input& carried : carried_by(definition)) {
    const Counter* counter = compared(carried, depth + 1);
    if (counter == nullptr) continue;
    if (!adds(definition) || definition.inputs[1].constant || counter->members.contains(input.value)) return counter;
  }
  return nullptr;
}

void Counters::add_tests(const Value* predicate, int depth, std::vector<ExitTest>& tests) {
  if (predicate == nullptr || predicate->definitions.size() != 1 || depth > kMostHops) return;
  const Operation& definition = *predicate->definitions[0];
  if (!definition.is("setp") || definition.inputs.size() < 2) {
    if (!definition.step->has("pred")) return;
    for (const Input& input : definition.inputs) add_tests(input.value, depth + 1, tests);
    return;
  }
  for (size_t side = 0; side < 2; ++side) {
    if (const Counter* counter = compared(definition.inputs[side], 0)) {
      tests.push_back({counter, definition.inputs[1 - side], source_type(*definition.step),
                       !definition.step->has("eq") && !definition.step->has("ne")});
    }
  }
}

std::vector<ExitTest> Counters::exits_of(const Routine& routine, Loop loop) {
  std::vector<ExitTest> tests;
  for (size_t i = loop.first; i <= loop.last; ++i) {
    const Step& step = routine.steps[i];
    const std::optional<size_t> target = branch_target(routine, step);
    if (!step.guard || !target) continue;
    // A branch that stays in the loop ends it too, if not taking it leads out.
    const std::optional<size_t> next = i < loop.last ? branch_target(routine, routine.steps[i + 1]) : std::nullopt;
    const bool falls_out = i == loop.last || (next && !routine.steps[i + 1].guard && !loop.holds(*next));
    if (falls_out || !loop.holds(*target)) add_tests(values_.find(routine, *step.guard), 0, tests);
  }
  std::erase_if(tests, [&](const ExitTest& test) {
    return std::ranges::none_of(test.counter->increments, [&](const Counter::Part& increment) {
      return increment.operation->routine == &routine && loop.holds(increment.operation->position());
    });
  });
  return tests;
}

}  // namespace crosswarp::proof
