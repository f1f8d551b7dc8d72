// Everything that is built from one source. A job runs on one thread, and shares nothing with any other.
#pragma once

#include <filesystem>
#include <set>

#include "frontends/build/languages.h"
#include "frontends/build/packer.h"
#include "frontends/contract/project.h"

namespace crosswarp {

// What building a source gives, apart from its overloads.
struct SourceReport {
  std::set<std::string> notes;  // For the author.
  std::vector<std::filesystem::path> linked_paths;
  std::vector<VariableUse> variable_uses;
};

class SourceJob {
 public:
  SourceJob(SourceFile source, const Location& where)
      : source_(std::move(source)), language_(&language_of(source_, where)) {}

  const std::filesystem::path& path() const { return source_.path; }

  // run() will put the listing's overloads in `results`. A contract written in the listing is checked at once.
  void add(const Listing& listing, std::vector<Overload>& results);

  // Compiles and links the source.
  SourceReport run();

 private:
  std::vector<CompiledEntry> probed(size_t request);
  void plan(Contract contract, std::vector<Overload>& results);
  void plan_own_contracts(const std::vector<Value>& contracts);

  SourceFile source_;
  const Language* language_;
  std::vector<std::pair<const Listing*, std::vector<Overload>*>> without_contract_;
  std::vector<std::pair<Contract, std::vector<Overload>*>> planned_;
  std::vector<Request> requests_;                                // For each planned contract, for each of its rows.
  std::vector<std::vector<std::vector<CompiledEntry>>> probes_;  // What compiling gave for each further target.
};

}  // namespace crosswarp
