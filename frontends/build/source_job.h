// Everything that is built from one source. A job runs on one thread, and shares nothing with any other.
#pragma once

#include <exception>
#include <filesystem>
#include <functional>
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

  const SourceFile& source() const { return source_; }

  // run() will put the listing's overloads in `results`. A contract written in the listing is checked at once.
  void add(const Listing& listing, std::vector<Overload>& results);

  // Compiles and links the source.
  SourceReport run();

 private:
  // One contract, and its variants.
  struct Planned {
    Contract contract;
    std::vector<Overload>* results;
    // The rows that stand for each of the contract's: itself, or one for each configuration. One of them must build.
    std::vector<std::vector<Row>> choices;
    std::exception_ptr failure;  // Of its requests. A configuration's names may yet mend it.
    size_t first_request = 0;
  };

  std::vector<CompiledEntry> probed(size_t request);
  void plan(Contract contract, std::vector<Overload>& results);
  void plan_own_contracts(const std::vector<Value>& contracts);
  // A bare dim is a symbol, even if the source has a constant of that name.
  void note_hidden_constants();
  void add_requests(Planned& planned);
  void configure(Frontend& frontend, const std::vector<size_t>& open_requests);
  std::vector<std::vector<CompiledEntry>> compile(Frontend& frontend);
  // Links, prunes and settles what a front end gave. It returns the sources that were linked.
  std::vector<std::filesystem::path> complete(Frontend& frontend, std::span<const Request> requests,
                                              std::span<std::vector<CompiledEntry>> compiled) const;
  // With a front end of their own. It gives nothing if they do not compile.
  std::vector<std::vector<CompiledEntry>> compile_apart(std::span<const Request> requests) const;
  void serve_other_gpus(std::span<std::vector<CompiledEntry>> compiled);
  // Runs `action` on each row, and drops those for which it throws a BuildError, with a note, unless that is all of
  // them.
  void keep_those_that_build(std::vector<Row>& rows, const std::function<void(const Row&)>& action);

  SourceFile source_;
  const Language* language_;
  std::vector<std::pair<const Listing*, std::vector<Overload>*>> without_contract_;
  std::vector<Planned> planned_;
  std::set<std::string> notes_;
  std::vector<Request> requests_;                                // For each planned contract, for each of its rows.
  std::vector<std::vector<std::vector<CompiledEntry>>> probes_;  // What compiling gave for each further target.
};

}  // namespace crosswarp
