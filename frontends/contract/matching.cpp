#include "frontends/contract/matching.h"

#include <algorithm>

#include "abi/dtype.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

using Kind = SourceParameter::Kind;

std::string declaration_of(const SourceParameter& parameter, size_t position) {
  const std::string name = parameter.name.empty() ? std::to_string(position + 1) : parameter.name;
  return parameter.spelling.empty() ? name : formatted("{} ({})", name, parameter.spelling);
}

// A slot for each parameter that a contract can see.
std::vector<Match> slots_of(const Request& request, const std::vector<SourceParameter>& parameters) {
  std::vector<Match> slots;
  for (const SourceParameter& parameter : parameters) {
    if (parameter.kind == Kind::kHidden) continue;
    slots.push_back(
        {&parameter, formatted("parameter {} of {}", declaration_of(parameter, slots.size()), request.function)});
  }
  return slots;
}

Match& slot_for(std::vector<Match>& slots, const Request& request, size_t position) {
  const Passed& passed = request.arguments[position];
  if (passed.keyword.empty()) {
    if (position < slots.size()) return slots[position];
    refuse(passed.where, "{} takes {} arguments, but is passed {}: no parameter is left for `{}`", request.function,
           slots.size(), request.arguments.size(), passed.text);
  }
  std::vector<std::string_view> names;
  for (Match& slot : slots) {
    if (slot.parameter->name == passed.keyword) return slot;
    if (!slot.parameter->name.empty()) names.push_back(slot.parameter->name);
  }
  refuse(passed.where, "{} has no parameter named {}; {}", request.function, passed.keyword,
         names.empty() ? "pass its arguments by position" : "it has " + joined(names));
}

// A complex number is also a pair of floats, as in CUDA's float2.
bool holds_elements(const SourceParameter& parameter, DType dtype) {
  if (!parameter.dtype || parameter.dtype == dtype) return true;
  return parameter.lanes == 2 && ((dtype == DType::C64 && parameter.dtype == DType::F32) ||
                                  (dtype == DType::C128 && parameter.dtype == DType::F64));
}

bool has_axes(const SourceParameter& parameter) {
  return std::ranges::any_of(parameter.words, [](const Word& word) {
    return word.role == Word::Role::kShape || word.role == Word::Role::kStride || word.role == Word::Role::kStrideBytes;
  });
}

void check_layout(const Match& match) {
  const auto& [parameter, name, passed, value] = match;
  if (parameter->contiguous && passed->layout != Layout::Contiguous) {
    refuse(passed->where, "{} is `{}`, but {} is contiguous", passed->text,
           passed->layout == Layout::Rows ? "rows" : "strided", name);
  }
  if (parameter->lanes > 1 && parameter->dtype == passed->dtype && passed->layout == Layout::Strided) {
    refuse(passed->where, "{} is `strided`, but {} takes {} neighbouring elements at a time", passed->text, name,
           parameter->lanes);
  }
  if (passed->batch && has_axes(*parameter)) {
    refuse(passed->where, "{} has `...`, but {} has a fixed rank", passed->text, name);
  }
  const uint32_t alignment = std::max<uint32_t>(passed->divisor, info(passed->dtype).alignment);
  if (alignment < parameter->alignment) {
    refuse(passed->where, "{0} is aligned to {1} bytes, but {2} needs {3}: add `align {3}`", passed->text, alignment,
           name, parameter->alignment);
  }
}

void check_tensor(const Match& match) {
  const auto& [parameter, name, passed, value] = match;
  if (passed->kind == Passed::Kind::kNull) {
    if (!parameter->nullable) refuse(passed->where, "{} cannot be null", name);
    return;
  }
  if (passed->kind != Passed::Kind::kTensor) {
    refuse(passed->where, "`{}` is a scalar, but {} takes a tensor", passed->text, name);
  }
  if (!holds_elements(*parameter, passed->dtype)) {
    refuse(passed->where, "{} has {} elements, but {} has {}", passed->text, name_of(passed->dtype), name,
           name_of(*parameter->dtype));
  }
  if (is_written(passed->mode) && !parameter->writable) {
    refuse(passed->where, "{} is `{}`, but {} is read-only", passed->text, name_of(passed->mode), name);
  }
  if (parameter->exclusive && passed->mode != Mode::Out && passed->mode != Mode::InOut) {
    refuse(passed->where, "{} is `{}`, but {} is exclusive: make it `out` or `inout`", passed->text,
           name_of(passed->mode), name);
  }
  if (passed->optional && !parameter->nullable) {
    refuse(passed->where, "{} may be None, but {} cannot be null", passed->text, name);
  }
  check_layout(match);
}

void check_scalar(const Match& match) {
  const auto& [parameter, name, passed, value] = match;
  const size_t width = parameter->words.empty() ? 0 : size_of(parameter->dtype.value_or(parameter->words[0].dtype));
  if (passed->kind == Passed::Kind::kTensor || passed->kind == Passed::Kind::kNull) {
    if (!parameter->dtype && width == sizeof(uint64_t)) return;
    refuse(passed->where, "`{}` is {}, but {} takes a scalar", passed->text,
           passed->kind == Passed::Kind::kNull ? "a pointer" : "a tensor", name);
  }
  if (passed->kind != Passed::Kind::kScalar || parameter->words.empty()) return;
  if (parameter->dtype && parameter->dtype != passed->dtype &&
      (is_float(*parameter->dtype) || is_float(passed->dtype))) {
    refuse(passed->where, "{} is {}, but {} is {}", passed->text, name_of(passed->dtype), name,
           name_of(*parameter->dtype));
  }
  if (size_of(passed->dtype) != width) {
    refuse(passed->where, "{} is {}, of {} bits, but {} has {} bits", passed->text, name_of(passed->dtype),
           8 * size_of(passed->dtype), name, 8 * width);
  }
}

void check_types(const Match& match) {
  const auto& [parameter, name, passed, value] = match;
  switch (parameter->kind) {
    case Kind::kTensor: return check_tensor(match);
    case Kind::kScalar: return check_scalar(match);
    case Kind::kCompileTime:
      if (passed->kind == Passed::Kind::kConstant || passed->kind == Passed::Kind::kNull) return;
      refuse(passed->where, "`{}` is known only at launch, but {} takes a constant", passed->text, name);
    default: refuse(passed->where, "{} has a type that a contract cannot pass", name);
  }
}

void check_aliasing(const Contract& contract, const Match& match, const std::vector<Match>& matches) {
  const bool exclusive = match.parameter->exclusive;
  if (match.passed->kind != Passed::Kind::kTensor || !(exclusive || match.parameter->frozen)) return;
  const Passed& tensor = *match.passed;
  const auto index = contract.signature.index_of(tensor.text);
  if (std::ranges::any_of(contract.inplace,
                          [&](Pair pair) { return pair.first() == index || pair.second() == index; })) {
    refuse(tensor.where, "{} is in `inplace`, but {} {}", tensor.text, match.name,
           exclusive ? "is exclusive" : "must not change while the kernel runs");
  }
  for (const Match& other : matches) {
    if (exclusive && &other != &match && other.passed->text == tensor.text) {
      refuse(other.passed->where, "{} is passed twice, but {} is exclusive", tensor.text, match.name);
    }
  }
}

}  // namespace

std::vector<Match> match_arguments(const Contract& contract, const Request& request,
                                   const std::vector<SourceParameter>& parameters) {
  std::vector<Match> matches = slots_of(request, parameters);
  for (size_t i = 0; i < request.arguments.size(); ++i) {
    Match& slot = slot_for(matches, request, i);
    if (slot.passed != nullptr) refuse(request.arguments[i].where, "{} is passed twice", slot.name);
    slot.passed = &request.arguments[i];
    slot.value = &contract.entry.arguments[i].value;
  }
  for (const Match& slot : matches) {
    if (slot.passed == nullptr && !slot.parameter->has_default) {
      refuse(request.where, "{} takes {} arguments, but is passed {}: nothing is passed for {}", request.function,
             matches.size(), request.arguments.size(), slot.name);
    }
  }
  std::erase_if(matches, [](const Match& slot) { return slot.passed == nullptr; });
  for (const Match& match : matches) {
    check_types(match);
    check_aliasing(contract, match, matches);
  }
  return matches;
}

}  // namespace crosswarp
