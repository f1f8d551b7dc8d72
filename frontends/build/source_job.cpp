#include "frontends/build/source_job.h"

#include <algorithm>

#include "abi/contract/hints.h"
#include "frontends/build/calls.h"
#include "frontends/build/configurations.h"
#include "frontends/build/own_libraries.h"
#include "frontends/build/reach.h"
#include "frontends/build/stand_ins.h"
#include "frontends/contract/request.h"
#include "frontends/contract/scope.h"
#include "frontends/support/cpp_spelling.h"
#include "frontends/support/source_text.h"
#include "registry/work_folder.h"

namespace crosswarp {
namespace {

constexpr size_t kMaxRequests = 65536;  // Of one source.

// Code for sm_75 has no pipelines and so needs less shared memory. A later GPU that cannot hold one row's own code
// should try the next row's before that. It is moved only if all rows have both, so that each GPU keeps their order.
void put_oldest_code_last(std::vector<LinkedVariant>& variants) {
  const auto is_modern = [](const LinkedVariant& it) {
    return target_of(it.images.front()->image).capability >= kFirstWithPipelines;
  };
  const auto is_mixed = [&](const LinkedVariant& it) {
    return !is_modern(it) && target_of(it.images.back()->image).capability >= kFirstWithPipelines;
  };
  std::set<std::string_view> modern_rows;
  for (const LinkedVariant& it : variants) {
    if (is_modern(it)) modern_rows.insert(it.variant.label);
  }
  const auto is_fit = [&](const LinkedVariant& it) { return !is_mixed(it) && modern_rows.contains(it.variant.label); };
  if (std::ranges::all_of(variants, is_fit)) std::ranges::stable_partition(variants, is_modern);
}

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
  std::vector<std::filesystem::path> linked_paths = complete(*frontend, requests_, compiled);
  serve_other_gpus(compiled);

  DroppedTargets dropped;
  Linker linker(source_.shown, dropped, language_->typing);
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
        check_targets(requests_[request], compiled.at(request), dropped);
        if (std::ranges::any_of(compiled[request], &CompiledEntry::is_unsafe)) overload.hints.push_back(unsafe_hint());
        const auto probe = [&] { return probed(request); };
        std::ranges::move(linker.link(contract, row, requests_[request], compiled[request], probe),
                          std::back_inserter(overload.variants));
      });
    }
    put_oldest_code_last(overload.variants);
  }
  notes_.merge(linker.notes());
  std::ranges::copy(dropped.notes(source_.shown), std::inserter(notes_, notes_.end()));
  return {notes_, std::move(linked_paths), linker.variable_uses()};
}

std::vector<std::filesystem::path> SourceJob::complete(Frontend& frontend, std::span<const Request> requests,
                                                       std::span<std::vector<CompiledEntry>> compiled) const {
  link_own_libraries(compiled);
  std::vector<std::filesystem::path> linked_paths = resolve_calls(source_, *language_, frontend, requests, compiled);
  std::vector<SharedModule> modules = group_by_module(requests, compiled);
  extend_reach(source_.shown, modules);
  return linked_paths;
}

std::vector<std::vector<CompiledEntry>> SourceJob::compile_apart(std::span<const Request> requests) const {
  const WorkFolder work;
  SourceFile source = source_;
  source.work = work.path();
  try {
    const std::unique_ptr<Frontend> frontend = language_->make_frontend(source);
    std::vector<std::vector<CompiledEntry>> compiled = frontend->compile(requests);
    complete(*frontend, requests, compiled);
    return compiled;
  } catch (const BuildError&) {
    return {};
  }
}

void SourceJob::serve_other_gpus(std::span<std::vector<CompiledEntry>> compiled) {
  std::vector<Request> requests;
  std::vector<size_t> origins;
  StandIns stand_ins;
  std::vector<StandIns::Stops> found(requests_.size());
  for (size_t i = 0; i < requests_.size(); ++i) {
    if (!requests_[i].has_default_targets || !gives_hope(compiled[i])) continue;
    if (language_->tests_architecture) found[i] = stand_ins.find(compiled[i], [&] { return probed(i); });
    std::vector<Target> targets = targets_for_gaps(requests_[i], compiled[i]);
    if (targets.empty()) continue;
    requests.emplace_back(requests_[i]).targets = std::move(targets);
    origins.push_back(i);
  }
  if (requests.empty()) return;
  std::vector<std::vector<CompiledEntry>> more = compile_apart(requests);
  for (size_t i = 0; i < more.size(); ++i) {
    stand_ins.drop(more[i], found[origins[i]]);
    fill_gaps(requests_[origins[i]], compiled[origins[i]], requests[i].targets, more[i]);
  }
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
      probes_.emplace_back(compile_apart(requests)).resize(requests.size());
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
