#include "frontends/cuda/parameters.h"

#include "abi/dtype.h"
#include "frontends/cpp_spelling.h"

namespace crosswarp::cuda {
namespace {

using Kind = SourceParameter::Kind;
using Form = ParameterType::Kind;
using Role = Word::Role;

// Describes one of the PTX entry's parameters, and all that is in it.
class Describer {
 public:
  Describer(std::string_view preprocessed, size_t index) : preprocessed_(preprocessed), index_(index) {}

  SourceParameter describe(const ParameterType& type, const DeclaredParameter& declared, uint32_t offset) const {
    SourceParameter parameter{.name = declared.name, .spelling = declared.type};
    Word& word = parameter.words.emplace_back(Word{.role = Role::kZero, .parameter = index_, .offset = offset});
    if (type.kind == Form::kPointer || type.kind == Form::kConstPointer) {
      parameter.kind = Kind::kTensor;
      parameter.dtype = type.dtype;
      parameter.writable = type.kind == Form::kPointer;
      parameter.lanes = type.dtype ? type.lanes : 1;
      parameter.alignment = type.alignment;
      word.role = Role::kAddress;
    } else if (type.kind == Form::kTensorMap) {
      parameter.kind = Kind::kTensorMap;
      word.role = Role::kTensorMap;
    } else if (type.kind == Form::kFunction) {
      parameter.kind = Kind::kUnsupported;
    } else if (type.kind == Form::kValue && type.dtype && is_scalar(*type.dtype) && type.lanes == 1) {
      parameter.dtype = word.dtype = *type.dtype;
      word.role = Role::kValue;
    } else {
      describe_compound(type, offset, parameter);
    }
    return parameter;
  }

 private:
  void describe_compound(const ParameterType& type, uint32_t offset, SourceParameter& parameter) const {
    parameter.kind = Kind::kStruct;
    parameter.bytes = type.bytes;
    parameter.alignment = type.alignment;
    if (type.kind == Form::kStruct) {
      parameter.members = members_of(type, parameter.spelling, offset);
    } else if (type.kind == Form::kArray) {
      parameter.members = elements_of(type.parts.front(), type.count, parameter.spelling, offset);
    } else if (type.dtype && is_scalar(*type.dtype)) {
      const ParameterType lane{.dtype = type.dtype, .bytes = static_cast<uint32_t>(size_of(*type.dtype))};
      parameter.members = elements_of(lane, type.lanes, "", offset);
    } else if (type.kind != Form::kEmpty) {
      parameter.kind = Kind::kBytes;
    }
  }

  std::vector<SourceParameter> members_of(const ParameterType& type, std::string_view spelling, uint32_t offset) const {
    const std::vector<DeclaredParameter> declared = declared_members(preprocessed_, spelling, type.count);
    std::vector<SourceParameter> members(type.count, {.kind = Kind::kUnsupported});
    for (size_t i = 0; i < type.parts.size(); ++i) {
      members[i] = describe(type.parts[i], declared[i], offset + type.parts[i].offset);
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
    parameters[i] = Describer(preprocessed, i).describe(probe.parameters[i], declared[i], 0);
    if (probe.parameters[i].kind == Form::kEmpty) parameters[i].kind = Kind::kHidden;
  }
  return parameters;
}

}  // namespace crosswarp::cuda
