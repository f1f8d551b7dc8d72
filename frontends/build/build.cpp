#include "frontends/build/build.h"

#include <algorithm>

#include "frontends/build/operators.h"
#include "frontends/build/source_job.h"
#include "frontends/rust/cargo.h"
#include "frontends/support/parallel.h"
#include "registry/eviction.h"
#include "registry/files.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;

SourceJob& job_for(std::vector<SourceJob>& jobs, SourceFile source, const Location& where) {
  const auto is_it = [&](const SourceJob& job) {
    const SourceFile& own = job.source();
    return fs::equivalent(own.path, source.path) && own.features == source.features &&
           own.has_default_features == source.has_default_features;
  };
  const auto found = std::ranges::find_if(jobs, is_it);
  return found != jobs.end() ? *found : jobs.emplace_back(std::move(source), where);
}

using Locate = std::function<SourceFile(const Listing&)>;

BuiltPackage build(const Project& project, const Locate& locate, Gatherer gathered) {
  cache_limits();  // Nothing later reports a bad one.
  std::vector<SourceJob> jobs;
  std::vector<std::vector<Overload>> results(project.listings.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Listing& listing = project.listings[i];
    job_for(jobs, locate(listing), listing.where).add(listing, results[i]);
  }

  // Jobs start in order and each runs to its end, so the failure that is reported is always that of the earliest.
  std::vector<SourceReport> reports(jobs.size());
  in_parallel(jobs.size(), [&](size_t i) { reports[i] = jobs[i].run(); });
  BuiltPackage built;
  std::vector<VariableUse> variable_uses;
  for (size_t i = 0; i < jobs.size(); ++i) {
    built.inputs.push_back(jobs[i].source().path);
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

BuiltPackage build(const fs::path& project_file, const fs::path& folder, const std::optional<fs::path>& source,
                   Gatherer gathered = {}) {
  const Project project = parse_project(read_file(project_file, kMaxProjectBytes));
  const fs::path root = fs::canonical(fs::absolute(folder / "."));
  const auto locate = [&](const Listing& listing) {
    SourceFile file = locate_source(root, source.value_or(listing.source), listing.source, listing.where);
    const Settings& settings = listing.contract ? listing.contract->settings : listing.settings;
    if (fs::is_directory(file.path)) rust::choose_features(settings.options, file);
    return file;
  };
  BuiltPackage built = build(project, locate, std::move(gathered));
  built.inputs.push_back(project_file);
  return built;
}

}  // namespace

BuiltPackage build_listed(const Project& project, const SourceFile& source) {
  return build(project, [&](const Listing&) { return source; }, {});
}

BuiltPackage build_package(const fs::path& folder) { return build(folder / kProjectFile, folder, std::nullopt); }

BuiltPackage build_source(const fs::path& project_file, const fs::path& source, Gatherer kernels) {
  return build(project_file, ".", source, std::move(kernels));
}

}  // namespace crosswarp
