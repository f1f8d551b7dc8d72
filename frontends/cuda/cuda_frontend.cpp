// The CUDA C++ front end. It groups requests into one nvcc run for each target and set of options, runs those in
// parallel, and describes each kernel's parameters from its probe (probes.h).
#include <algorithm>
#include <map>
#include <utility>

#include "abi/base/names.h"
#include "abi/ptx/outline.h"
#include "frontends/cuda/libraries.h"
#include "frontends/cuda/parameters.h"
#include "frontends/support/cpp_spelling.h"
#include "frontends/support/parallel.h"
#include "frontends/support/source_text.h"

namespace crosswarp {
namespace cuda {
namespace {

// An entry for each of the job's requests.
std::vector<CompiledEntry> compile_job(const SourceFile& source, const Job& job, size_t number) {
  Compiled compiled = run_with_libraries(source, job, source.work / std::to_string(number));
  const ptx::Outline outline = ptx::read_outline(compiled.ptx);
  const auto module = std::make_shared<const Module>(Module{.target = outline.target, .ptx = std::move(compiled.ptx)});
  const std::vector<Declaration> declarations = read_declarations(compiled.preprocessed);
  std::vector<CompiledEntry> entries;
  for (const Request* request : job.requests) {
    const Probe& probe = compiled.probes[entries.size()];
    if (outline.find(probe.symbol) == nullptr) {
      fail_at(request->where, "{}: {} is not a __global__ function with a body in {}", request->kernel,
              cpp_name(*request), source.shown);
    }
    entries.push_back({.module = module,
                       .name = probe.symbol,
                       .parameters = describe_parameters(*request, probe, declarations, compiled.preprocessed),
                       .globals = describe_variables(probe),
                       .host_fills_variables = true,
                       .answers = probe.answers});
  }
  return entries;
}

ForeignType foreign_type(const ParameterType& type) {
  using Form = ParameterType::Kind;
  if (type.kind == Form::kPointer || type.kind == Form::kConstPointer) {
    return {ForeignType::Kind::kPointer, type.dtype, type.kind == Form::kPointer};
  }
  return {ForeignType::Kind::kValue, type.lanes == 1 ? type.dtype : std::nullopt};
}

ForeignFunction foreign_function(const std::string& name, const Probe& probe, const SourceFile& source) {
  ForeignFunction function{.name = name, .where = {source.shown}, .symbol = probe.symbol};
  const ParameterType& result = probe.parameters.front();
  if (result.kind != ParameterType::Kind::kEmpty) function.result = foreign_type(result);
  std::transform(probe.parameters.begin() + 1, probe.parameters.end(), std::back_inserter(function.parameters),
                 foreign_type);
  return function;
}

class CudaFrontend final : public Frontend {
 public:
  explicit CudaFrontend(SourceFile source) : source_(std::move(source)) {}

  std::vector<std::vector<CompiledEntry>> compile(std::span<const Request> requests) override {
    read_source(source_);
    const std::vector<Job> jobs = plan(requests);
    std::vector<std::vector<CompiledEntry>> by_job(jobs.size());
    in_parallel(jobs.size(), [&](size_t i) {
      try {
        by_job[i] = compile_job(source_, jobs[i], i);
      } catch (const BuildError& error) {
        if (!std::ranges::all_of(jobs[i].requests, &Request::has_default_targets)) throw;
        by_job[i].assign(jobs[i].requests.size(), {.obstacle = error.what()});
      }
    });
    std::vector<std::vector<CompiledEntry>> by_request(requests.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      for (size_t k = 0; k < by_job[i].size(); ++k) {
        by_request[static_cast<size_t>(jobs[i].requests[k] - requests.data())].push_back(std::move(by_job[i][k]));
      }
    }
    return by_request;
  }

  Linkage linkage(const std::set<std::string>& names, const Request& request, Target target) override {
    Job job{.target = target, .settings = read_settings(request, source_.project)};
    std::ranges::copy_if(names, std::back_inserter(job.functions), is_identifier);
    Compiled compiled = run_with_libraries(source_, job, source_.work / formatted("linkage-{}", linkages_++));
    Linkage linkage{.module = std::make_shared<const Module>(Module{.target = target, .ptx = std::move(compiled.ptx)}),
                    .host_fills_variables = true};
    for (size_t i = 0; i < job.functions.size(); ++i) {
      const Probe& probe = compiled.functions[i];
      if (!probe.symbol.empty()) linkage.functions.push_back(foreign_function(job.functions[i], probe, source_));
    }
    return linkage;
  }

 private:
  // Jobs are in ascending order of target, so each request's results come out in the order of its own targets.
  std::vector<Job> plan(std::span<const Request> requests) const {
    std::map<std::pair<Target, Settings>, std::vector<const Request*>> groups;
    for (const Request& request : requests) {
      const Settings settings = read_settings(request, source_.project);
      for (const Target target : request.targets) groups[{target, settings}].push_back(&request);
    }
    std::vector<Job> jobs;
    jobs.reserve(groups.size());
    for (const auto& [key, members] : groups) jobs.push_back({key.first, key.second, members});
    return jobs;
  }

  SourceFile source_;
  size_t linkages_ = 0;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Frontend> make_cuda_frontend(SourceFile source) {
  return std::make_unique<cuda::CudaFrontend>(std::move(source));
}

}  // namespace crosswarp
