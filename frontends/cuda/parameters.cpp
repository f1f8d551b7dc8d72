#include "frontends/cuda/parameters.h"

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "frontends/support/cpp_spelling.h"

namespace crosswarp::cuda {
namespace {

using Kind = SourceParameter::Kind;
using Form = ParameterType::Kind;
using Role = Word::Role;

// Whether it has the shape of a CUtensorMap. A library may declare its own, to avoid including cuda.h.
bool may_be_tensor_map(const ParameterType& type) {
  if (!type.is_from_layout || type.bytes != kTensorMapBytes || type.parts.size() != 1) return false;
  const ParameterType& only = type.parts.front();
  return only.kind == Form::kArray && only.parts.front().kind == Form::kValue && is_integer(*only.parts.front().dtype);
}

// Describes one of the PTX entry's parameters, and all that is in it.
class Describer {
 public:
  Describer(std::string_view preprocessed, size_t index, uint32_t alignment, bool is_grid_constant)
      : preprocessed_(preprocessed), index_(index), alignment_(alignment), is_grid_constant_(is_grid_constant) {}

  // `offset` is the type's place within the entry's parameter.
  SourceParameter describe(const ParameterType& type, const DeclaredParameter& declared, uint32_t offset) const {
    SourceParameter parameter{.name = declared.name, .spelling = declared.type, .alternatives = type.alternatives};
    if (parameter.spelling.empty()) parameter.spelling = type.spelling;
    Word& word = parameter.words.emplace_back(Word{.role = Role::kZero, .parameter = index_, .offset = offset});
    if (type.kind == Form::kAccessor) return describe_accessor(type, declared, offset);
    if (type.kind == Form::kPointer || type.kind == Form::kConstPointer) {
      parameter.kind = Kind::kTensor;
      parameter.dtype = type.dtype;
      parameter.writable = type.kind == Form::kPointer;
      parameter.lanes = type.dtype ? type.lanes : 1;
      parameter.alignment = type.alignment;
      word.role = Role::kAddress;
    } else if (type.kind == Form::kTensorMap) {
      describe_tensor_map(parameter);
    } else if (type.kind == Form::kFunction || type.kind == Form::kUnsupported || !type.obstacle.empty()) {
      parameter.kind = Kind::kUnsupported;
      parameter.obstacle = type.obstacle;
      parameter.bytes = type.bytes;
    } else if (type.kind == Form::kValue && type.dtype && is_scalar(*type.dtype) && type.lanes == 1) {
      parameter.dtype = word.dtype = *type.dtype;
      word.role = Role::kValue;
    } else {
      describe_compound(type, offset, parameter);
    }
    return parameter;
  }

 private:
  SourceParameter describe_accessor(const ParameterType& type, const DeclaredParameter& declared,
                                    uint32_t offset) const {
    SourceParameter parameter = describe(type.parts.at(0), declared, offset);
    parameter.rank = static_cast<int>(type.count);
    parameter.nullable = false;
    const ParameterType& index = type.parts.at(1);
    offset += type.parts[0].bytes;
    for (const Role role : {Role::kShape, Role::kStride}) {
      for (int axis = 0; axis < parameter.rank; ++axis, offset += index.bytes)
        parameter.words.push_back({role, index.dtype.value(), axis, index_, offset});
    }
    return parameter;
  }

  void describe_tensor_map(SourceParameter& parameter) const {
    parameter.kind = is_grid_constant_ ? Kind::kTensorMap : Kind::kUnsupported;
    parameter.words.front().role = Role::kTensorMap;
    if (is_grid_constant_) return;
    parameter.obstacle =
        "the kernel would get a copy of the tensor map in local memory, where TMA cannot read it. Declare the "
        "parameter `const __grid_constant__`, in each overload";
  }

  // A struct, union, array or vector: a kStruct whose members are described in turn.
  void describe_compound(const ParameterType& type, uint32_t offset, SourceParameter& parameter) const {
    parameter.kind = Kind::kStruct;
    parameter.bytes = type.bytes;
    parameter.alignment = type.alignment;
    parameter.is_union = type.kind == Form::kUnion;
    parameter.elides_braces = type.is_from_layout;
    if (type.kind == Form::kStruct || type.kind == Form::kUnion) {
      parameter.members = members_of(type, parameter.spelling, offset);
    } else if (type.kind == Form::kArray) {
      parameter.members = elements_of(type.parts.front(), type.count, parameter.spelling, offset);
    } else if (type.kind != Form::kEmpty) {
      const ParameterType lane{.dtype = type.dtype, .bytes = static_cast<uint32_t>(size_of(type.dtype.value()))};
      parameter.members = elements_of(lane, type.lanes, "", offset);
    }
    // It may be a tensor map or just 128 bytes of integers, so accept either, as a union.
    if (may_be_tensor_map(type) && (alignment_ | offset) % kTensorMapAlignment == 0) {
      parameter.is_union = true;
      parameter.members.insert(parameter.members.begin(),
                               describe({.kind = Form::kTensorMap}, {type.parts.front().name}, offset));
    }
  }

  std::vector<SourceParameter> members_of(const ParameterType& type, std::string_view spelling, uint32_t offset) const {
    const std::vector<DeclaredParameter> declared =
        declared_members(preprocessed_, type.is_from_layout ? "" : spelling, type.count);
    std::vector<SourceParameter> members(type.count, {.kind = Kind::kUnsupported});
    for (size_t i = 0; i < type.parts.size(); ++i) {
      const ParameterType& part = type.parts[i];
      members[i] =
          describe(part, type.is_from_layout ? DeclaredParameter{part.name} : declared[i], offset + part.offset);
    }
    return members;
  }

  std::vector<SourceParameter> elements_of(const ParameterType& element, uint32_t count, std::string spelling,
                                           uint32_t offset) const {
    if (const size_t open = spelling.find('['); open != std::string::npos) {
      spelling.erase(open, spelling.find(']') + 1 - open);
    }
    std::vector<SourceParameter> elements(count);
    for (uint32_t i = 0; i < count; ++i) elements[i] = describe(element, {"", spelling}, offset + (i * element.bytes));
    return elements;
  }

  std::string_view preprocessed_;
  size_t index_;
  uint32_t alignment_;
  bool is_grid_constant_;
};

}  // namespace

std::vector<SourceParameter> describe_parameters(const Request& request, const Probe& probe,
                                                 std::span<const Declaration> declarations,
                                                 std::string_view preprocessed) {
  const size_t count = probe.parameters.size();
  std::vector<DeclaredParameter> declared = declared_parameters(declarations, request.function, count);
  // A mangled name has its typedefs and template arguments resolved.
  const std::vector<std::string> types = parameter_types(demangled(probe.symbol));
  std::vector<SourceParameter> parameters(count);
  for (size_t i = 0; i < count; ++i) {
    if (types.size() == count) declared[i].type = types[i];
    const Describer describer(preprocessed, i, probe.parameters[i].alignment, declared[i].is_grid_constant);
    parameters[i] = describer.describe(probe.parameters[i], declared[i], 0);
    if (probe.parameters[i].kind == Form::kEmpty) parameters[i].kind = Kind::kHidden;
  }
  return parameters;
}

std::vector<SourceVariable> describe_variables(const Probe& probe) {
  std::vector<SourceVariable> variables(probe.globals.size());
  for (size_t i = 0; i < variables.size(); ++i) {
    if (probe.globals[i].parameters.empty()) continue;
    const ParameterType& pointer = probe.globals[i].parameters.front();
    variables[i] = {.symbol = probe.globals[i].symbol,
                    .dtype = pointer.dtype,
                    .alternatives = pointer.alternatives,
                    .writable = pointer.kind == Form::kPointer};
  }
  return variables;
}

}  // namespace crosswarp::cuda
