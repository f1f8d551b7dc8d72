// Parses its input as a crosswarp.toml, and lowers each contract for an entry that takes whatever it passes.
#include "abi/base/dtype.h"
#include "abi/contract/features.h"
#include "abi/contract/steps/validate_steps.h"
#include "abi/contract/validate.h"
#include "frontends/contract/lower.h"
#include "frontends/contract/project.h"
#include "frontends/contract/request.h"
#include "frontends/operators/lowering.h"

namespace crosswarp {
namespace {

SourceParameter parameter_for(const Passed& passed, ptx::Entry& entry) {
  using Kind = SourceParameter::Kind;
  const bool is_bytes = passed.kind == Passed::Kind::kStruct || passed.kind == Passed::Kind::kTensorMap;
  const bool is_scalar = passed.kind == Passed::Kind::kScalar;
  const uint32_t size = is_bytes ? 128 : is_scalar ? size_of(passed.dtype) : 8;
  SourceParameter parameter{.name = passed.keyword, .words = {{.parameter = entry.parameters.size()}}};
  if (is_scalar) parameter.dtype = parameter.words[0].dtype = passed.dtype;
  if (is_bytes) {
    parameter.kind = Kind::kBytes;
    parameter.words[0].role = Word::Role::kZero;
    parameter.bytes = size;
    parameter.alignment = 64;
  }
  const auto offset = static_cast<uint32_t>(128 * entry.parameters.size());
  entry.parameters.push_back({.is_array = is_bytes, .offset = offset, .size = size, .alignment = parameter.alignment});
  return parameter;
}

void lower_row(const Contract& contract, const Row& row) {
  constexpr size_t kMostArguments = 250;  // At 128 bytes each, they fit an entry.
  const Request request = make_request(contract, row);
  if (request.arguments.size() > kMostArguments) return;
  ptx::Entry entry{.name = "k"};
  CompiledEntry compiled{.module = std::make_shared<Module>(Module{.target = {90}}), .name = "k"};
  for (const Passed& passed : request.arguments) compiled.parameters.push_back(parameter_for(passed, entry));
  ptx::Outline outline({entry});
  outline.target = {90};
  Variant variant = lower(contract, row, request, compiled, outline, {{"k", {.has_body = true}}});

  // The Error of a variant that a runtime would refuse is not caught.
  variant.images = {0};
  const std::vector<Declaration>& parameters = contract.signature.parameters;
  Kernel kernel{
      .name = contract.signature.name, .parameters = {parameters.begin(), parameters.end()}, .variants = {variant}};
  kernel.required_features = features_used(kernel);
  validate({.name = "fuzz", .version = "1.0.0", .kernels = {kernel}, .images = {{.target = "sm_90"}}});
}

// Its callees are the built-in steps, and itself.
void lower_steps(const Contract& contract) {
  const std::vector<Declaration>& declared = contract.signature.parameters;
  const Kernel kernel{.name = contract.signature.name, .parameters = {declared.begin(), declared.end()}};
  std::set<BuiltIn> built_ins;
  validate_steps(kernel,
                 lower_operator(contract, contract.rows.back(), {{kernel.name, kernel.parameters}}, built_ins).variant);
}

}  // namespace
}  // namespace crosswarp

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    const crosswarp::Project project = crosswarp::parse_project({data, size});
    for (const crosswarp::Listing& listing : project.listings) {
      if (listing.contract) crosswarp::lower_row(*listing.contract, listing.contract->rows.back());
    }
    for (const auto& [line, contract] : project.operators) crosswarp::lower_steps(contract);
  } catch (const crosswarp::BuildError&) {
    return 0;
  }
  return 0;
}
