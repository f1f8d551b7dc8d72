#include "frontends/build/tensor_use.h"

#include <algorithm>

#include "abi/contract/hints.h"
#include "frontends/contract/launch.h"
#include "frontends/passes/proof/offsets.h"
#include "frontends/passes/proof/ordering.h"

namespace crosswarp {
namespace {

std::vector<Parameter> parameters_of(const Contract& contract) {
  return {contract.signature.parameters.begin(), contract.signature.parameters.end()};
}

// The first output that this target's code cannot write, though another's does.
const Declaration* lost_output(const Contract& contract, const TargetCode& code, proof::Regions seen) {
  for (size_t i = 0; i < code.variant.arguments.size(); ++i) {
    const Declaration& tensor = contract.signature.parameters[i];
    if (is_written(tensor.mode) && seen[i] && !code.writes.possible[i]) return &tensor;
  }
  return nullptr;
}

void drop_lost_targets(const Contract& contract, const Row& row, std::vector<TargetCode>& targets, proof::Regions seen,
                       DroppedTargets& dropped) {
  for (const TargetCode& code : targets) seen |= code.writes.seen;
  const auto is_lost = [&](const TargetCode& code) { return lost_output(contract, code, seen) != nullptr; };
  const bool may_drop = contract.settings.has_default_targets && !std::ranges::all_of(targets, is_lost);
  for (const TargetCode& code : targets) {
    const Declaration* lost = lost_output(contract, code, seen);
    if (lost == nullptr) continue;
    if (!may_drop) {
      fail_at(contract.entry.where,
              "{}: its code for {} never writes {}, as if a test of the architecture left that out: give that target "
              "its code, or take it out of `targets`",
              variant_name(contract, row), name_of(code.target), lost->name);
    }
    dropped.add(contract.signature.name, code.target, "its code there never writes " + lost->name);
  }
  std::erase_if(targets, is_lost);
}

void check_output(const Contract& contract, const Row& row, uint16_t index, TargetCode& code) {
  const Declaration& tensor = contract.signature.parameters[index];
  const bool passed = is_passed(code.variant, index);
  // Any other output has a meaning as it is.
  if (tensor.mode != Mode::Out || tensor.zeroed) return;
  if (passed && (code.writes.possible[index] || !code.writes.can_end)) return;
  // An overload may serve the calls that leave an optional one out.
  if (tensor.optional) return require_absent(tensor, index, "nothing writes it", code.variant);
  if (!passed) {
    fail_at(contract.entry.where, "{}: {} is `out`, but `entry` does not pass it, so nothing would write it",
            variant_name(contract, row), tensor.name);
  }
  fail_at(contract.entry.where,
          "{}: {} is `out`, but its code for {} never writes it. If a test of the architecture leaves that out, name a "
          "target that passes it in `targets`; if a flag does, make {} optional with `?`",
          variant_name(contract, row), tensor.name, name_of(code.target), tensor.name);
}

void add_limits(std::span<const OffsetLimit> found, std::vector<OffsetLimit>& kept) {
  for (const OffsetLimit& limit : found) {
    const auto is_same = [&](const OffsetLimit& it) {
      return it.always == limit.always && it.program == limit.program;
    };
    if (std::ranges::none_of(kept, is_same)) kept.push_back(limit);
  }
}

// A proof's verdict stands only while every target has it.
void record_verdict(const Hint& hint, bool is_proved, Variant& variant) {
  const auto recorded = std::ranges::find(variant.hints, hint.key, &Hint::key);
  if (recorded == variant.hints.end()) {
    variant.hints.push_back(hint);
  } else if (!is_proved) {
    *recorded = hint;
  }
}

}  // namespace

bool is_passed(const Variant& variant, size_t tensor) {
  const auto passes = [&](const Field& field) { return field.source == Source::Address && field.index == tensor; };
  const auto names_it = [&](const StepArgument& it) { return it.kind == Passing::Tensor && it.index == tensor; };
  return std::ranges::any_of(variant.fields, passes) ||
         std::ranges::any_of(variant.steps,
                             [&](const OperatorStep& it) { return std::ranges::any_of(it.arguments, names_it); }) ||
         std::ranges::count(variant.tensor_maps, tensor, &TensorMap::parameter) > 0 ||
         std::ranges::count(variant.globals, tensor, &Global::parameter) > 0;
}

void require_absent(const Parameter& tensor, uint16_t index, std::string_view reason, Variant& variant) {
  const auto add = [&](const Node& node) {
    variant.program.push_back(node);
    return static_cast<NodeId>(variant.program.size() - 1);
  };
  const NodeId size = add({0, index, 0, 0, Op::Size});
  const NodeId zero = add({0, 0, 0, 0, Op::Constant});
  const std::string term = tensor.name + ".size";
  if (std::ranges::count(variant.names, term, &Name::name) == 0) variant.names.push_back({.name = term, .node = size});
  variant.conditions.push_back(
      {.node = add({0, size, zero, 0, Op::Equal}), .text = formatted("{} == 0 ({}, so pass None)", term, reason)});
}

void find_tensor_use(const Trace* trace, TargetCode& code) {
  if (trace != nullptr) {
    code.writes = find_writes(trace->entry, trace->flow, trace->values);
    code.outside_effect = find_outside_effect(*trace, code.variant, code.writes);
    if (!code.outside_effect && code.inputs && code.inputs->kind != ReadOnlyVerdict::Kind::kProved)
      code.outside_effect = "it may write its inputs";
    code.offset_limits = find_offset_limits(trace->code, code.variant, trace->flow, trace->values);
    return;
  }
  code.outside_effect = "it has no PTX";
  code.writes = {.possible = proof::Regions().set(), .loaded = proof::Regions().set()};
  code.offset_limits.resize(code.variant.arguments.size());
  code.offset_limits.push_back({proof::assumed_offset_limit("")});
  for (const Field& field : code.variant.fields) {
    if (field.source == Source::Address) code.offset_limits[field.index] = {proof::assumed_offset_limit("")};
  }
}

bool ignores_an_output(const Contract& contract, std::span<const TargetCode> targets) {
  for (size_t i = 0; i < contract.signature.parameters.size(); ++i) {
    const auto ignores = [&](const TargetCode& code) {
      return is_passed(code.variant, i) && !code.writes.loaded[i] && !code.writes.possible[i];
    };
    if (is_written(contract.signature.parameters[i].mode) && std::ranges::all_of(targets, ignores)) return true;
  }
  return false;
}

void check_outputs(const Contract& contract, const Row& row, std::vector<TargetCode>& targets,
                   proof::Regions written_elsewhere, DroppedTargets& dropped) {
  drop_lost_targets(contract, row, targets, written_elsewhere, dropped);
  for (TargetCode& code : targets) {
    for (size_t i = 0; i < code.variant.arguments.size(); ++i)
      check_output(contract, row, static_cast<uint16_t>(i), code);
  }
}

void record_findings(const Contract& contract, const TargetCode& code, Variant& variant) {
  if (code.inputs) {
    record_verdict(hint_for(*code.inputs, parameters_of(contract), variant),
                   code.inputs->kind == ReadOnlyVerdict::Kind::kProved, variant);
  }
  Hint place = self_contained_hint();
  if (code.outside_effect) place.value = "keeps its place: " + *code.outside_effect;
  record_verdict(place, !code.outside_effect, variant);
  for (size_t i = 0; i < variant.arguments.size(); ++i) {
    const Declaration& declared = contract.signature.parameters[i];
    if (declared.index64 || code.offset_limits[i].empty()) continue;
    Argument& argument = variant.arguments[i];
    add_limits(code.offset_limits[i], argument.offset_limits);
    argument.index32 = true;
    argument.index32_is_inferred = !declared.index32;
  }
  for (Scratch& scratch : variant.scratch) {
    if (!scratch.index64) add_limits(code.offset_limits.back(), scratch.offset_limits);
  }
}

std::optional<ReadOnlyVerdict> check_inputs(const Contract& contract, const Row& row, const proof::Code* code,
                                            const Variant& variant) {
  using Kind = ReadOnlyVerdict::Kind;
  const std::vector<Parameter> parameters = parameters_of(contract);
  if (std::ranges::count(parameters, Mode::In, &Parameter::mode) == 0) return std::nullopt;
  ReadOnlyVerdict verdict = code != nullptr ? prove_read_only(*code, parameters, variant)
                                            : ReadOnlyVerdict{Kind::kNotProved, "", "it has no PTX"};
  if (verdict.kind == Kind::kWritten) {
    fail_at({verdict.place}, "{}: this writes {}, which is `in`; make it `out`, `inout` or `atomic`\n  {}",
            variant_name(contract, row), verdict.detail, contract.signature.text);
  }
  return verdict;
}

}  // namespace crosswarp
