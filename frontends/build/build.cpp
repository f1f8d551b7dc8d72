#include "frontends/build/build.h"

#include <algorithm>

#include "frontends/build/operators.h"
#include "frontends/build/source_job.h"
#include "frontends/support/parallel.h"
#include "registry/eviction.h"
#include "registry/files.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;

SourceJob& job_for(std::vector<SourceJob>& jobs, SourceFile source, const Location& where) {
  const auto is_it = [&](const SourceJob& job) { return fs::equivalent(job.path(), source.path); };
  const auto found = std::ranges::find_if(jobs, is_it);
  return found != jobs.end() ? *found : jobs.emplace_back(std::move(source), where);
}

BuiltPackage build(const fs::path& project_file, const fs::path& folder, const std::optional<fs::path>& source,
                   Gatherer gathered = {}) {
  cache_limits();  // Nothing later reports a bad one.
  const Project project = parse_project(read_file(project_file, kMaxProjectBytes));
  const fs::path root = fs::canonical(fs::absolute(folder / "."));

  std::vector<SourceJob> jobs;
  std::vector<std::vector<Overload>> results(project.listings.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Listing& listing = project.listings[i];
    SourceFile file = locate_source(root, source.value_or(listing.source), listing.source, listing.where);
    job_for(jobs, std::move(file), listing.where).add(listing, results[i]);
  }

  // Jobs start in order and each runs to its end, so the failure that is reported is always that of the earliest.
  std::vector<SourceReport> reports(jobs.size());
  in_parallel(jobs.size(), [&](size_t i) { reports[i] = jobs[i].run(); });
  BuiltPackage built{.inputs = {project_file}};
  std::vector<VariableUse> variable_uses;
  for (size_t i = 0; i < jobs.size(); ++i) {
    built.inputs.push_back(jobs[i].path());
    std::ranges::copy(reports[i].linked_paths, std::back_inserter(built.inputs));
    std::ranges::copy(reports[i].notes, std::back_inserter(built.notes));
    std::ranges::copy(reports[i].variable_uses, std::back_inserter(variable_uses));
  }
  check_shared_variables(variable_uses);
  // Overloads are tried in written order, whether they are kernels or operators.
  std::multimap<int, std::vector<Overload>> by_line;
  for (size_t i = 0; i < results.size(); ++i) by_line.emplace(project.listings[i].table.line, std::move(results[i]));
  const Operators operators(project, gathered.manifest, by_line);
  Packer packer(project.name, project.version, std::move(gathered));
  for (const auto& [line, overloads] : by_line) {
    for (const Overload& overload : overloads) packer.add(overload);
  }
  operators.check(packer.manifest(), built.notes);
  built.bytes = packer.finish();
  return built;
}

}  // namespace

BuiltPackage build_package(const fs::path& folder) { return build(folder / kProjectFile, folder, std::nullopt); }

BuiltPackage build_source(const fs::path& project_file, const fs::path& source, Gatherer kernels) {
  return build(project_file, ".", source, std::move(kernels));
}

}  // namespace crosswarp
