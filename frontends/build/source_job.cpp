#include "frontends/build/source_job.h"

#include <algorithm>

#include "frontends/build/calls.h"
#include "frontends/build/configurations.h"
#include "frontends/build/pruning.h"
#include "frontends/contract/request.h"
#include "frontends/contract/scope.h"
#include "frontends/support/cpp_spelling.h"
#include "frontends/support/source_text.h"
#include "registry/work_folder.h"

namespace crosswarp {
namespace {

constexpr size_t kMaxRequests = 65536;  // Of one source.

}  // namespace

void SourceJob::add(const Listing& listing, std::vector<Overload>& results) {
  if (listing.contract) {
    plan(*listing.contract, results);
  } else {
    without_contract_.emplace_back(&listing, &results);
  }
}

SourceReport SourceJob::run() {
  const WorkFolder work;
  source_.work = work.path();
  const std::unique_ptr<Frontend> frontend = language_->make_frontend(source_);
  if (language_->answers_questions) note_hidden_constants();
  if (!without_contract_.empty()) plan_own_contracts(frontend->contracts(requests_));
  std::vector<std::vector<CompiledEntry>> compiled = compile(*frontend);
  std::vector<std::filesystem::path> linked_paths = resolve_calls(source_, *language_, *frontend, requests_, compiled);
  prune_modules(requests_, compiled);

  Linker linker(source_.shown, language_->typing);
  linker.assemble_ahead(requests_, compiled);
  size_t next = 0;
  for (Planned& planned : planned_) {
    const Contract& contract = planned.contract;
    Overload& overload = planned.results->emplace_back(contract.signature, contract.is_private, contract.backward);
    overload.hints = {{.key = "source", .value = source_.shown},
                      {.key = "language", .value = std::string(language_->name)}};
    for (std::vector<Row>& rows : planned.choices) {
      keep_those_that_build(rows, [&](const Row& row) {
        const size_t request = next++;
        if (const std::string& obstacle = compiled.at(request).front().obstacle; !obstacle.empty())
          throw BuildError(obstacle);
        const auto probe = [&] { return probed(request); };
        std::ranges::move(linker.link(contract, row, requests_[request], compiled[request], probe),
                          std::back_inserter(overload.variants));
      });
    }
  }
  notes_.merge(linker.notes());
  return {notes_, std::move(linked_paths), linker.variable_uses()};
}

void SourceJob::note_hidden_constants() {
  const std::set<std::string> constants = constants_defined_in(read_source(source_));
  for (const Planned& planned : planned_) {
    const Contract& contract = planned.contract;
    for (const Declaration& tensor : contract.signature.parameters) {
      for (const Expression& dim : tensor.dims) {
        const bool is_own = contract.signature.index_of(dim.name) ||
                            find_constant(contract.rows.front(), dim.name) != nullptr ||
                            std::ranges::count(contract.lets, dim.name, &Let::name) > 0;
        if (dim.kind != Expression::Kind::kName || is_own || !constants.contains(dim.name)) continue;
        notes_.insert(formatted("{0}: the dim {1} takes any size. For the constant {1} of {2}, write `{1} + 0`",
                                contract.signature.name, dim.name, source_.shown));
      }
    }
  }
}

void SourceJob::keep_those_that_build(std::vector<Row>& rows, const std::function<void(const Row&)>& action) {
  std::vector<Row> kept;
  std::vector<std::pair<std::string, std::string>> failures;
  for (const Row& row : rows) {
    try {
      action(row);
      kept.push_back(row);
    } catch (const BuildError& error) {
      failures.emplace_back(label_of(row), error.what());
    }
  }
  if (kept.empty()) throw BuildError(failures.front().second);
  for (const auto& [label, reason] : failures)
    notes_.insert(formatted("the config {} is left out: {}", label, reason.substr(0, reason.find('\n'))));
  rows = std::move(kept);
}

std::vector<std::vector<CompiledEntry>> SourceJob::compile(Frontend& frontend) {
  if (std::ranges::any_of(planned_, [](const Planned& it) { return it.failure != nullptr; })) configure(frontend, {});
  try {
    return frontend.compile(requests_);
  } catch (const OpenChoices& open) {
    configure(frontend, open.requests);
    return frontend.compile(requests_);
  }
}

// Crosses with its function's configurations each contract that has failed, or that has one of these requests.
void SourceJob::configure(Frontend& frontend, const std::vector<size_t>& open_requests) {
  std::set<std::string> functions;
  for (const Planned& planned : planned_) functions.insert(planned.contract.entry.function);
  auto configurations = frontend.configurations(functions);
  requests_.clear();
  for (Planned& planned : planned_) {
    Contract& contract = planned.contract;
    const std::vector<Configuration>& listed = configurations[contract.entry.function];
    if (planned.failure && listed.empty()) std::rethrow_exception(planned.failure);
    const auto is_own = [&](size_t request) { return request - planned.first_request < contract.rows.size(); };
    if (!contract.is_configured && (planned.failure || std::ranges::any_of(open_requests, is_own))) {
      contract.is_configured = true;
      for (std::vector<Row>& rows : planned.choices) {
        rows = configured_rows(contract, Row(rows.front()), listed);
        if (!planned.failure) check_grid_suits(contract, rows);
      }
      planned.failure = nullptr;
    }
    add_requests(planned);
  }
}

void SourceJob::add_requests(Planned& planned) {
  planned.first_request = requests_.size();
  const Contract& contract = planned.contract;
  for (std::vector<Row>& rows : planned.choices) {
    if (requests_.size() + rows.size() > kMaxRequests)
      fail_at(contract.signature.where, "{} has more than {} variants", source_.shown, kMaxRequests);
    keep_those_that_build(rows, [&](const Row& row) { requests_.push_back(make_request(contract, row)); });
  }
}

// Code that ignores an output may have lost it to `#if __CUDA_ARCH__ >= 900`. Compiling for later GPUs tells.
std::vector<CompiledEntry> SourceJob::probed(size_t request) {
  if (language_->tests_architecture && probes_.empty()) {
    for (const int capability : {90, 100}) {
      std::vector<Request> requests = requests_;
      for (Request& each : requests) each.targets = {{capability, Target::Scope::kExact}};
      const WorkFolder work;
      SourceFile source = source_;
      source.work = work.path();
      try {
        probes_.push_back(language_->make_frontend(source)->compile(requests));
      } catch (const BuildError&) {
        probes_.emplace_back(requests.size());  // The source does not compile for that target.
      }
    }
  }
  std::vector<CompiledEntry> entries;
  for (const auto& probe : probes_) std::ranges::copy(probe[request], std::back_inserter(entries));
  return entries;
}

void SourceJob::plan(Contract contract, std::vector<Overload>& results) {
  contract.can_ask_source = language_->answers_questions;
  Planned& planned = planned_.emplace_back(std::move(contract), &results);
  for (const Row& row : planned.contract.rows) planned.choices.push_back({row});
  try {
    add_requests(planned);
  } catch (const BuildError& error) {
    if (!language_->has_configurations || std::string_view(error.what()).find(kUnknownName) == std::string_view::npos)
      throw;
    planned.failure = std::current_exception();
  }
}

void SourceJob::plan_own_contracts(const std::vector<Value>& contracts) {
  for (const auto& [listing, results] : without_contract_) {
    if (contracts.empty()) {
      fail_at(listing->where, "{} holds no contract, so this [[kernel]] needs a `signature`", source_.shown);
    }
    for (const Value& table : contracts) plan(parse_contract(table, listing->settings), *results);
  }
}

}  // namespace crosswarp
