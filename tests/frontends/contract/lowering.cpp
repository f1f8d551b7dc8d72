#include "tests/frontends/contract/lowering.h"

#include <numeric>

#include "abi/base/dtype.h"
#include "abi/contract/features.h"
#include "abi/contract/validate.h"
#include "abi/ptx/parser.h"
#include "frontends/contract/lower.h"
#include "frontends/contract/request.h"
#include "frontends/contract/toml.h"

namespace crosswarp {

Contract contract_of(const std::string& keys) {
  return parse_contract(parse_toml(keys, "k.toml"), {.targets = {Target{80}}});
}

Request request_of(const std::string& keys) {
  const Contract contract = contract_of(keys);
  return make_request(contract, contract.rows.front());
}

SourceParameter pointer(const std::string& name, std::optional<DType> dtype) {
  return {.kind = SourceParameter::Kind::kTensor, .name = name, .dtype = dtype, .words = {{Word::Role::kAddress}}};
}

SourceParameter scalar(const std::string& name, DType dtype) {
  return {.name = name, .dtype = dtype, .words = {{.dtype = dtype}}};
}

SourceParameter untyped(const std::string& name, DType word) { return {.name = name, .words = {{.dtype = word}}}; }

CompiledEntry compiled_entry(std::vector<SourceParameter> parameters, const std::string& directives, Target target) {
  std::vector<std::string> declared;
  for (SourceParameter& parameter : parameters) {
    for (Word& word : parameter.words) {
      word.parameter = declared.size();
      declared.push_back(formatted(".param .b{} p{}", 8 * size_of(word.dtype), declared.size()));
    }
  }
  const std::string header = std::string("\177ELF").append(60, '\0');  // Of a file with no sections.
  Module module{.target = target, .cubin = header + name_of(target), .cubin_toolkit = 130};
  module.ptx = formatted(".version 8.0\n.target {}\n.address_size 64\n.entry k({}) {} {{ ret; }}\n", name_of(target),
                         joined(declared), directives);
  return {.module = std::make_shared<Module>(module), .name = "k", .parameters = parameters};
}

Variant lowered(const std::string& keys, const CompiledEntry& entry) {
  const Contract contract = contract_of(keys);
  const Row& row = contract.rows.front();
  Variant variant = lower(contract, row, make_request(contract, row), entry, ptx::read_outline(entry.module->ptx),
                          read_symbols(ptx::parse_module(entry.module->ptx)));

  // Whatever lowers must also be what a runtime accepts.
  const std::vector<Declaration>& parameters = contract.signature.parameters;
  Kernel kernel{.name = "k", .parameters = {parameters.begin(), parameters.end()}, .variants = {variant}};
  kernel.required_features = features_used(kernel);
  kernel.variants[0].images = {0};
  validate({.name = "test", .version = "1.0.0", .kernels = {kernel}, .images = {{.target = "sm_80"}}});
  return variant;
}

Outcome outcome_of(const Variant& variant, NodeId node, const std::vector<Operand>& operands, int64_t batch) {
  std::vector<Outcome> outcomes(variant.program.size());
  evaluate(variant.program, {operands, std::span<const int64_t>(&batch, 1)}, {100, 90, 1 << 16}, outcomes.data());
  return outcomes.at(node);
}

Operand tensor(const std::vector<int64_t>& shape) {
  return {.value = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()),
          .shape = shape.data(),
          .rank = static_cast<int32_t>(shape.size()),
          .present = true};
}

}  // namespace crosswarp
