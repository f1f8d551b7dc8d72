#include "frontends/contract/matching.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "frontends/contract/braces.h"
#include "frontends/contract/packing.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

// An empty Match for each parameter that is not hidden.
std::vector<Match> slots_of(const Request& request, const std::vector<SourceParameter>& parameters) {
  std::vector<Match> slots;
  for (const SourceParameter& parameter : parameters) {
    if (parameter.kind == SourceParameter::Kind::kHidden) continue;
    slots.push_back(
        {parameter, formatted("parameter {} of {}", declaration_of(parameter, slots.size()), request.function)});
  }
  return slots;
}

// The parameter that argument number `position` goes to, by keyword or by position.
Match& slot_for(std::vector<Match>& slots, const Request& request, size_t position) {
  const Passed& passed = request.arguments[position];
  if (passed.keyword.empty()) {
    if (position < slots.size()) return slots[position];
    refuse(passed.where, "{} takes {} arguments, but is passed {}: no parameter is left for `{}`", request.function,
           slots.size(), request.arguments.size(), passed.text);
  }
  std::vector<std::string_view> names;
  for (Match& slot : slots) {
    if (slot.parameter.name == passed.keyword) return slot;
    if (!slot.parameter.name.empty()) names.push_back(slot.parameter.name);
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

// Holds a tensor's layout and rank to what the parameter's type can express.
void check_layout(const Match& match) {
  const auto& [parameter, name, passed, argument] = match;
  if (parameter.contiguous && passed->layout != Layout::Contiguous) {
    refuse(passed->where, "{} is `{}`, but {} is contiguous", passed->text,
           passed->layout == Layout::Rows ? "rows" : "strided", name);
  }
  if (parameter.lanes > 1 && parameter.dtype == passed->dtype && passed->layout == Layout::Strided) {
    refuse(passed->where, "{} is `strided`, but {} takes {} neighbouring elements at a time", passed->text, name,
           parameter.lanes);
  }
  if (parameter.rank && !passed->batch && parameter.rank != passed->rank)
    refuse(passed->where, "{} has rank {}, but {} has rank {}", passed->text, passed->rank, name, *parameter.rank);
  if (parameter.matrix) {
    if (const int axes = passed->rank + (passed->batch ? 1 : 0); axes < 1 || axes > 2) {
      refuse(passed->where, "{} has {} axes, but {} takes 1 or 2, where `...` counts as one", passed->text, axes, name);
    }
    if (passed->batch && passed->layout != Layout::Contiguous) {
      refuse(passed->where, "{} has `...`, which {} takes as one axis, so it must be contiguous", passed->text, name);
    }
  } else if (passed->batch && has_axes(parameter)) {
    refuse(passed->where, "{} has `...`, but {} has a fixed rank", passed->text, name);
  }
}

std::string_view kind_of(const Passed& passed) {
  switch (passed.kind) {
    case Passed::Kind::kTensor: return "a tensor";
    case Passed::Kind::kNull:
    case Passed::Kind::kScratch: return "a pointer";
    case Passed::Kind::kTensorMap: return "a tensor map";
    case Passed::Kind::kStruct: return "a struct";
    default: return "a scalar";
  }
}

[[noreturn]] void refuse_kind(const Match& match, std::string_view wanted) {
  const Passed& passed = *match.passed;
  refuse(passed.where, "`{}` is {}, but {} takes {}", passed.text, kind_of(passed), match.name, wanted);
}

// Holds a tensor's dtype, mode and presence to the parameter's type.
void check_access(const Match& match) {
  const auto& [parameter, name, passed, argument] = match;
  if (!holds_elements(parameter, passed->dtype) && !parameter.alternatives.empty()) {
    refuse(passed->where,
           "{} has {} elements, but {} takes only {} or {}, by what it points to. To read them as something else, "
           "take a void* and cast it",
           passed->text, name_of(passed->dtype), name, name_of(*parameter.dtype),
           joined(parameter.alternatives, " or ", [](DType dtype) { return name_of(dtype); }));
  }
  if (!holds_elements(parameter, passed->dtype)) {
    refuse(passed->where, "{} has {} elements, but {} has {}", passed->text, name_of(passed->dtype), name,
           name_of(*parameter.dtype));
  }
  if (is_written(passed->mode) && !parameter.writable) {
    refuse(passed->where, "{} is `{}`, but {} is read-only", passed->text, name_of(passed->mode), name);
  }
  if (parameter.exclusive && passed->mode != Mode::Out && passed->mode != Mode::InOut) {
    refuse(passed->where, "{} is `{}`, but {} is exclusive: make it `out` or `inout`", passed->text,
           name_of(passed->mode), name);
  }
  if (parameter.written && !is_written(passed->mode)) {
    refuse(passed->where, "{} is `in`, but {} can write it: make it `atomic`, `out` or `inout`", passed->text, name);
  }
  if (passed->optional && !parameter.nullable) {
    refuse(passed->where, "{} may be None, but {} cannot be null", passed->text, name);
  }
}

void check_tensor(const Match& match) {
  const auto& [parameter, name, passed, argument] = match;
  if (passed->kind == Passed::Kind::kNull) {
    if (!parameter.nullable) refuse(passed->where, "{} cannot be null", name);
    return;
  }
  if (passed->kind == Passed::Kind::kScratch && parameter.words.size() == 1) return;
  if (passed->kind == Passed::Kind::kScratch) refuse_kind(match, "a tensor with its length or shape");
  if (passed->kind != Passed::Kind::kTensor) refuse_kind(match, "a tensor");
  check_access(match);
  check_layout(match);
}

void check_tensor_map(const Match& match) {
  const auto& [parameter, name, passed, argument] = match;
  if (passed->kind != Passed::Kind::kTensorMap) refuse_kind(match, "`tensormap(..)`");
  check_access(match);
  if (parameter.swizzle && passed->swizzle && parameter.swizzle != passed->swizzle) {
    refuse(passed->where, "`swizzle` is {}, but {} was compiled for {}; leave it out", *passed->swizzle, name,
           *parameter.swizzle);
  }
}

void check_scalar(const Match& match) {
  const auto& [parameter, name, passed, argument] = match;
  const size_t width = parameter.words.empty() ? 0 : size_of(parameter.dtype.value_or(parameter.words[0].dtype));
  if (passed->kind == Passed::Kind::kStruct || passed->kind == Passed::Kind::kTensorMap) refuse_kind(match, "a scalar");
  if (passed->kind == Passed::Kind::kTensor || passed->kind == Passed::Kind::kNull ||
      passed->kind == Passed::Kind::kScratch) {
    // An untyped 64-bit parameter, such as PTX's .b64, may be a pointer.
    if (parameter.dtype || width != sizeof(uint64_t)) refuse_kind(match, "a scalar");
    return;
  }
  if (passed->kind != Passed::Kind::kScalar || parameter.words.empty()) return;
  if (parameter.dtype && parameter.dtype != passed->dtype && (is_float(*parameter.dtype) || is_float(passed->dtype))) {
    refuse(passed->where, "{} is {}, but {} is {}", passed->text, name_of(passed->dtype), name,
           name_of(*parameter.dtype));
  }
  if (size_of(passed->dtype) != width) {
    refuse(passed->where, "{} is {}, of {} bits, but {} has {} bits", passed->text, name_of(passed->dtype),
           8 * size_of(passed->dtype), name, 8 * width);
  }
}

void check_types(const Match& match) {
  const auto& [parameter, name, passed, argument] = match;
  if (passed->kind == Passed::Kind::kGlobal) {
    if (parameter.kind == SourceParameter::Kind::kCompileTime) return;
    refuse(passed->where, "`{}` names something in the source, which {} cannot take", passed->text, name);
  }
  switch (parameter.kind) {
    case SourceParameter::Kind::kTensor: return check_tensor(match);
    case SourceParameter::Kind::kScalar: return check_scalar(match);
    case SourceParameter::Kind::kTensorMap: return check_tensor_map(match);
    case SourceParameter::Kind::kCompileTime:
      if (passed->kind == Passed::Kind::kConstant || passed->kind == Passed::Kind::kNull || passed->fixed) return;
      refuse(passed->where, "`{}` is known only at launch, but {} takes a constant", passed->text, name);
    default:
      refuse(passed->where, "{} has a type that a contract cannot pass{}", name,
             parameter.obstacle.empty() ? "" : ": " + parameter.obstacle);
  }
}

// Refuses a tensor that may share memory, where the parameter's type promises that it does not.
void check_aliasing(const Contract& contract, const Match& match, const std::vector<Match>& matches) {
  const bool exclusive = match.parameter.exclusive;
  if (match.passed->kind != Passed::Kind::kTensor || !(exclusive || match.parameter.frozen)) return;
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

// If the parameter accepts several dtypes, narrows it to the one that it is passed.
Match settled(Match match) {
  SourceParameter& parameter = match.parameter;
  const DType dtype = match.passed->dtype;
  const Passed::Kind typed =
      parameter.kind == SourceParameter::Kind::kScalar ? Passed::Kind::kScalar : Passed::Kind::kTensor;
  if (match.passed->kind != typed || std::ranges::count(parameter.alternatives, dtype) == 0) return match;
  parameter.lanes = static_cast<uint32_t>(parameter.lanes * size_of(parameter.dtype.value()) / size_of(dtype));
  parameter.dtype = dtype;
  return match;
}

// Flattens a struct into its scalars and pointers, and pairs each with what it is passed.
void add_leaves(Match match, std::vector<Match>& leaves) {
  const Passed& passed = *match.passed;
  if (match.parameter.kind == SourceParameter::Kind::kBytes)
    match.parameter = pack(match.parameter, match.name, passed);
  if (match.parameter.kind != SourceParameter::Kind::kStruct)
    return leaves.push_back(settled(unwrapped(std::move(match))));
  if (match.parameter.elides_braces &&
      (passed.kind == Passed::Kind::kStruct || passed.kind == Passed::Kind::kTensorMap)) {
    for (Match& leaf : match_braces(match, [](Match it) { check_types(settled(std::move(it))); })) {
      leaves.push_back(settled(std::move(leaf)));
    }
    return;
  }
  const std::vector<SourceParameter>& members = match.parameter.members;
  if (passed.kind != Passed::Kind::kStruct) refuse_kind(match, "its members in braces");
  if (passed.members.size() != members.size()) {
    refuse(passed.where, "`{}` has {} members, but {} has {}", passed.text, passed.members.size(), match.name,
           members.size());
  }
  for (size_t i = 0; i < members.size(); ++i) {
    Match member = member_of(match, i);
    member.passed = &passed.members[i];
    member.argument = &match.argument->members[i];
    add_leaves(std::move(member), leaves);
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
    slot.argument = &contract.entry.arguments[i];
  }
  for (Match& slot : matches) {
    if (slot.passed == nullptr && slot.parameter.fallback) {
      static const EntryArgument unwritten;
      slot.passed = slot.parameter.fallback.get();
      slot.argument = &unwritten;
    }
    if (slot.passed == nullptr && !slot.parameter.has_default) {
      refuse(request.where, "{} takes {} arguments, but is passed {}: nothing is passed for {}", request.function,
             matches.size(), request.arguments.size(), slot.name);
    }
  }
  std::vector<Match> leaves;
  for (Match& slot : matches) {
    if (slot.passed != nullptr) add_leaves(std::move(slot), leaves);
  }
  for (const Match& leaf : leaves) {
    check_types(leaf);
    check_aliasing(contract, leaf, leaves);
  }
  return leaves;
}

}  // namespace crosswarp
