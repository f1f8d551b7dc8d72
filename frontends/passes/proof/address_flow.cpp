// The analysis is flow-insensitive: it applies every step again and again, whatever their order, until no Origin grows.
// That fixed point holds for any path, any caller and any other thread. Compilers rarely reuse a register, so little
// precision is lost.
#include "frontends/passes/proof/address_flow.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <utility>

#include "abi/base/format.h"
#include "frontends/passes/proof/effects.h"
#include "frontends/passes/proof/entry_arguments.h"
#include "frontends/passes/proof/frame.h"

namespace crosswarp::proof {
namespace {

// Compiled code reaches its fixed point in a few passes. The limit keeps the time linear in the size of the code.
constexpr int kMaxPasses = 100;

Origin converted(const Step& step, const Origin& address) {
  const Space space = space_of(step);
  if (space == Space::kGlobal || space == Space::kParam) return is_wide(step) ? address : address.untraced();
  if (step.has("to") || space == Space::kConst) return address.untraced();
  return Origin::in(space == Space::kShared ? kSharedWindow : kLocalWindow);
}

// The result of a step whose effect is kCompute. An address keeps its base only through copies, choices, sums and
// rounding to an alignment.
Origin computed(const Step& step, const Frame& frame) {
  const std::span<const Operand> sources = std::span(step.operands).subspan(1);
  const Origin untraced = frame.all_of(sources).untraced();
  const auto is_single = [](const Operand& operand) { return operand.terms.size() == 1; };
  if (sources.empty() || !std::ranges::all_of(step.operands, is_single)) return untraced;
  const std::string_view op = step.opcode;
  const Origin a = frame.of(sources[0]);
  if (op == "cvta") return converted(step, a);
  if (op == "mapa" && is_wide(step)) return space_of(step) == Space::kShared ? untraced : a;
  if (op == "cvt" || op == "mov") return is_wide(step) && !step.has("sat") ? a : untraced;
  if (sources.size() < 2) return untraced;

  const Origin b = frame.of(sources[1]);
  const Term& second = sources[1].terms[0];
  const bool is_low_mask = !second.slot && second.constant && is_small(*second.constant);
  const bool is_high_mask = !second.slot && second.constant && is_small(~*second.constant);
  // The low bits of one address give only its alignment. Those of a distance between two may be the whole distance.
  if ((op == "and" || op == "rem") && is_low_mask && a.mixed.count() <= 1) return Origin::number();
  if (op == "mad" && sources.size() == 3 && (is_wide(step) || step.has("wide"))) {
    return sum((a | b).untraced(), frame.of(sources[2]));
  }
  if (!is_wide(step)) return untraced;
  if (op == "selp" || op == "min" || op == "max") return a | b;
  if (op == "add") return sum(a, b);
  if (op == "sub") return difference(a, b);
  const bool aligns = (op == "or" && is_low_mask) || (op == "and" && is_high_mask);
  return aligns ? sum(a, Origin::number()) : untraced;
}

class AddressFollower {
 public:
  AddressFollower(const Routines& routines, const Routine& entry, const Variant& variant, Regions inputs)
      : routines_(routines), inputs_(inputs), arguments_(entry, variant) {
    Frame& frame = frame_of(entry, std::nullopt);
    for (size_t i = 0; i < entry.parameters.size(); ++i) {
      frame.join(entry.parameters[i], 0, {.bases = only(kArguments), .mixed = arguments_.held_in(i) & inputs});
    }
  }

  Flow run() {
    for (int pass = 0; pass < kMaxPasses; ++pass) {
      changed_ = false;
      flow_ = {};
      for (size_t i = 0; i < frames_.size(); ++i) {  // NOLINT(modernize-loop-convert): calls add to it.
        for (const Step& step : frames_[i].routine().steps) apply(step, frames_[i]);
      }
      if (!changed_) return std::move(flow_);
    }
    return {.unknown_steps = {
                {frames_.front().routine().steps.front().line, "begins code that is too tangled to follow", inputs_}}};
  }

 private:
  Frame& frame_of(const Routine& routine, std::optional<int> called_at) {
    const auto [place, is_new] = places_.emplace(&routine, frames_.size());
    return is_new ? frames_.emplace_back(routine, called_at, changed_) : frames_[place->second];
  }

  bool is_entry(const Frame& frame) const { return &frame == &frames_.front(); }

  void apply(const Step& step, Frame& frame) {
    const Effect effect = effect_of(step);
    if (effect == Effect::kNone || (step.operands.empty() && effect != Effect::kUnknown)) return;
    if (effect == Effect::kCall) return call(step, frame);
    if (moves_call_parameter(step, frame)) return;
    check_parameter_address_is_not_taken(step, frame);
    if (effect == Effect::kCompare) return frame.join(step.operands[0], Origin::number());
    if (effect == Effect::kCompute) return frame.join(step.operands[0], computed(step, frame));
    note_accesses(step, frame, effect == Effect::kWrite);
    if (effect == Effect::kRead) return read(step, frame);
    if (effect == Effect::kWrite) return write(step, frame);
    treat_as_unknown(step, frame, formatted("uses `{}`, which the proof does not know", step.opcode));
  }

  void note_accesses(const Step& step, const Frame& frame, bool writes) {
    const Space space = space_of(step);
    // The space is that of the first address, and a copy has two.
    if (step.has("tensor") || (space != Space::kGlobal && space != Space::kGeneric && step.opcode != "cp")) return;
    size_t position = 0;
    for (const Operand& operand : step.operands) {
      if (!operand.is_address || operand.terms.empty()) continue;
      flow_.accesses.push_back({&frame.routine(), &step, operand.terms[0].slot, frame.of(operand),
                                std::exchange(writes, false), frame.line_of(step), position++});
    }
  }

  // Assumes the worst: each operand, and any memory, may come to hold what any operand holds.
  void treat_as_unknown(const Step& step, Frame& frame, std::string what) {
    const Origin touched = frame.all_of(step.operands).untraced();
    flow_.unknown_steps.push_back({frame.line_of(step), std::move(what),
                                   touched.sources() | stored_inputs_[0] | stored_inputs_[1] | stored_inputs_[2]});
    for (const Operand& operand : step.operands) frame.join(operand, touched, kEveryWord);
    store_in_memory(Space::kGeneric, Origin::number(), touched);
  }

  // The .param variables of a call are followed word by word, which holds only while they are reached by name.
  bool is_call_parameter(const Term& term, const Frame& frame) const {
    if (!term.slot) return false;
    const Slot& slot = frame.routine().slots[*term.slot];
    return slot.kind == Slot::Kind::kParameter && !(slot.formal && is_entry(frame));
  }

  void check_parameter_address_is_not_taken(const Step& step, Frame& frame) {
    for (const Operand& operand : step.operands) {
      if (std::ranges::any_of(operand.terms, [&](const Term& term) { return is_call_parameter(term, frame); })) {
        return treat_as_unknown(step, frame, "takes the address of a function's parameter");
      }
    }
  }

  bool moves_call_parameter(const Step& step, Frame& frame) {
    const bool is_load = step.opcode == "ld";
    if ((!is_load && step.opcode != "st") || step.operands.size() != 2 || space_of(step) != Space::kParam) return false;
    const Operand& address = step.operands[is_load ? 1 : 0];
    if (address.terms.size() != 1 || !is_call_parameter(address.terms[0], frame)) return false;
    const std::vector<Term>& values = step.operands[is_load ? 0 : 1].terms;
    const std::optional<Lanes> lanes = lanes_of(step, values.size(), address.terms[0].constant);
    if (!lanes) return false;
    for (size_t i = 0; i < values.size(); ++i) {
      const SlotId parameter = *address.terms[0].slot;
      const int64_t word = lanes->offset(i) / 8;
      const Origin moved = is_load ? frame.word(parameter, word) : frame.of(values[i]);
      const Origin value = is_wide(step) ? moved : moved.untraced();
      if (!is_load) frame.join(parameter, word, value);
      if (is_load && values[i].slot) frame.join(*values[i].slot, 0, value);
    }
    return true;
  }

  // Memory is modelled only as the set of inputs whose addresses each space may hold. This visits the sets that an
  // access may touch.
  template <class Visit>
  void each_memory(Space space, const Origin& address, Visit visit) {
    const bool is_generic = space == Space::kGeneric;
    const bool is_anywhere = is_generic && !address.is_traced();
    if (space == Space::kShared || is_anywhere || (is_generic && address.bases[kSharedWindow]))
      visit(stored_inputs_[0]);
    if (space == Space::kLocal || is_anywhere || (is_generic && address.bases[kLocalWindow])) visit(stored_inputs_[1]);
    if (space == Space::kGlobal || is_anywhere || (is_generic && address.sources().any())) visit(stored_inputs_[2]);
  }

  void store_in_memory(Space space, const Origin& address, const Origin& value) {
    each_memory(space, address, [&](Regions& held) {
      const Regions grown = held | (value.sources() & inputs_);
      changed_ |= std::exchange(held, grown) != grown;
    });
  }

  Origin load_from_memory(const Step& step, Space space, const Origin& address) {
    if (address == Origin{}) return {};  // Nothing has reached it yet.
    if (address == Origin::in(kPanicSlot) && is_wide(step)) return panic_record_;
    Origin value{.mixed = address.mixed & inputs_, .is_number = true};
    each_memory(space, address, [&](const Regions& held) { value.mixed |= held; });
    return value;
  }

  void read(const Step& step, Frame& frame) {
    const auto address = std::ranges::find_if(step.operands, &Operand::is_address);
    if (address == step.operands.end() || address->terms.empty()) {
      return frame.join(step.operands[0], load_from_memory(step, space_of(step), Origin::number()));
    }
    const std::vector<Term>& values = step.operands[0].terms;
    const bool reaches_arguments = space_of(step) == Space::kParam || space_of(step) == Space::kGeneric;
    const bool may_be_argument =
        is_entry(frame) && step.opcode == "ld" && reaches_arguments && address->terms.size() == 1;
    const auto lanes =
        lanes_of(step, values.size(), may_be_argument ? arguments_.offset_of(address->terms[0]) : std::nullopt);
    if (!lanes) return frame.join(step.operands[0], load_from_memory(step, space_of(step), frame.of(*address)));
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].slot) frame.join(*values[i].slot, 0, arguments_.value_at(lanes->offset(i), lanes->size));
    }
  }

  void write(const Step& step, Frame& frame) {
    const auto target = std::ranges::find_if(step.operands, &Operand::is_address);
    const Space space = space_of(step);
    const Origin address = address_of(step, *target, frame);
    Origin stored;
    for (const Operand& operand : std::span(target + 1, step.operands.end())) {
      stored = stored |
               (operand.is_address ? load_from_memory(step, Space::kGeneric, frame.of(operand)) : frame.of(operand));
    }
    if (target != step.operands.begin()) frame.join(step.operands[0], load_from_memory(step, space, address));
    store_in_memory(space, address, stored);
    if (address.bases[kPanicSlot]) {
      const bool replaces = is_wide(step) && (step.opcode == "st" || step.has("exch") || step.has("cas"));
      Origin grown = panic_record_ | (replaces ? stored : stored.untraced());
      grown.is_null = false;  // Code that adds an offset to it has tested it for null, as with an absent tensor.
      changed_ |= std::exchange(panic_record_, grown) != grown;
    }
    if (space != Space::kShared && space != Space::kLocal) flow_.writes.push_back({frame.line_of(step), address});
  }

  Origin address_of(const Step& step, const Operand& target, const Frame& frame) const {
    if (step.opcode == "sust" || step.opcode == "sured") return Origin::number();
    if (step.opcode != "cp" || !step.has("tensor") || space_of(step) == Space::kShared) return frame.of(target);
    // A map that the kernel has made or edited could describe any memory.
    return is_entry(frame) && !target.terms.empty() ? arguments_.mapped_by(target.terms[0]) : Origin::number();
  }

  void call(const Step& step, Frame& caller) {
    const std::optional<Call> call = direct_call(caller.routine(), step);
    if (!call) return treat_as_unknown(step, caller, "calls through a pointer");
    const Operand results{{call->results.begin(), call->results.end()}};
    const Operand arguments{{call->arguments.begin(), call->arguments.end()}};
    const auto found = routines_.find(call->callee);
    if (found == routines_.end()) return call_driver(step, call->callee, results, arguments, caller);
    const Routine& routine = *found->second;
    Frame& frame = frame_of(routine, caller.routine().has_positions ? step.line : caller.called_at());
    if (is_entry(frame) || routine.parameters.size() != arguments.terms.size() ||
        routine.results.size() != results.terms.size()) {
      return treat_as_unknown(step, caller, formatted("calls {} with other than its parameters", call->callee));
    }
    for (size_t i = 0; i < arguments.terms.size(); ++i) frame.copy(routine.parameters[i], caller, arguments.terms[i]);
    for (size_t i = 0; i < results.terms.size(); ++i) {
      if (results.terms[i].slot) caller.copy(*results.terms[i].slot, frame, {routine.results[i]});
    }
  }

  void call_driver(const Step& step, std::string_view name, const Operand& results, const Operand& arguments,
                   Frame& caller) {
    if (name == "vprintf" || name == "__assertfail") return caller.join(results, Origin::number());
    if (name == "malloc") return caller.join(results, Origin::in(kOwn));
    if (name == "free") return flow_.writes.push_back({caller.line_of(step), caller.of(arguments)});
    treat_as_unknown(step, caller, formatted("calls {}, whose code is not in the PTX", name));
  }

  const Routines& routines_;
  Regions inputs_;
  Arguments arguments_;
  bool changed_ = false;
  std::deque<Frame> frames_;  // The entry's first, and one for each function that it reaches.
  std::map<const Routine*, size_t> places_;
  std::array<Regions, 3> stored_inputs_;  // Shared, local and global.
  Origin panic_record_ = Origin::in(kOwn);
  Flow flow_;
};

}  // namespace

Flow follow_addresses(const Routines& routines, const Routine& entry, const Variant& variant, Regions inputs) {
  return AddressFollower(routines, entry, variant, inputs).run();
}

}  // namespace crosswarp::proof
