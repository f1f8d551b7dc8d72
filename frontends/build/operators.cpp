#include "frontends/build/operators.h"

#include <climits>

#include "frontends/build/source_job.h"
#include "frontends/operators/checks.h"
#include "registry/files.h"
#include "registry/work_folder.h"

namespace crosswarp {
namespace {

std::vector<Overload> compile_built_ins(const std::set<BuiltIn>& built_ins, const Settings& settings) {
  const BuiltInSource source = built_in_source(built_ins);
  const WorkFolder work;
  const SourceFile file{.path = work.path() / "built-in.ptx", .shown = "built-in.ptx", .project = work.path()};
  write_file_atomically(file.path, source.ptx);
  SourceJob job(file, {});
  std::vector<Overload> overloads;
  for (const Value& table : source.contracts) job.add({.contract = parse_contract(table, settings)}, overloads);
  job.run();
  return overloads;
}

}  // namespace

Operators::Operators(const Project& project, const Manifest& gathered,
                     std::multimap<int, std::vector<Overload>>& overloads) {
  ParametersByName kernels;
  const auto declare = [&](const Signature& it) {
    kernels.try_emplace(it.name, it.parameters.begin(), it.parameters.end());
  };
  for (const Kernel& kernel : gathered.kernels) kernels.emplace(kernel.name, kernel.parameters);
  for (const auto& [line, listed] : overloads) {
    for (const Overload& overload : listed) declare(overload.signature);
  }
  for (const auto& [table, contract] : project.operators) declare(contract.signature);

  std::set<BuiltIn> built_ins;
  for (const auto& [table, contract] : project.operators) {
    Overload overload{contract.signature, contract.is_private, contract.backward};
    for (const Row& row : contract.rows)
      overload.variants.push_back({lowered_.emplace_back(lower_operator(contract, row, kernels, built_ins)).variant});
    overloads.emplace(table.line, std::vector{std::move(overload)});
  }
  std::erase_if(built_ins, [&](const BuiltIn& it) { return kernels.contains(it.kernel_name()); });
  if (!built_ins.empty()) overloads.emplace(INT_MAX, compile_built_ins(built_ins, project.settings));
}

void Operators::check(const Manifest& manifest, std::vector<std::string>& notes) const {
  const Callees kernels = kernels_by_name(manifest);
  CallDepths depths(kernels);
  std::set<std::string_view> called;
  for (const LoweredOperator& lowered : lowered_) {
    const Signature& signature = lowered.contract->signature;
    if (const auto problem = depths.problem(*kernels.at(signature.name)))
      fail_at(signature.where, "{}: {}", signature.name, *problem);
    check_steps(lowered, kernels);
  }
  const Contract* tried = nullptr;
  for (const LoweredOperator& lowered : lowered_) {
    if (std::exchange(tried, lowered.contract) == lowered.contract) continue;  // One row of each will do.
    if (const auto reason = find_constant_refusal(*kernels.at(tried->signature.name), lowered.variant, kernels))
      notes.push_back(
          formatted("{}: its steps refuse the calls that were tried, such as one {}", lowered.name, *reason));
  }
  for (const Kernel& kernel : manifest.kernels)
    for_each_call(kernel, [&](const OperatorStep& step) { called.insert(step.callee); });
  for (const Kernel& kernel : manifest.kernels) {
    if (kernel.is_private && !called.contains(kernel.name))
      notes.push_back(kernel.name + " is private, but no step calls it");
  }
}

}  // namespace crosswarp
