#include "frontends/build/source_job.h"

#include <algorithm>

#include "frontends/build/calls.h"
#include "frontends/contract/request.h"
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
  if (!without_contract_.empty()) plan_own_contracts(frontend->contracts(requests_));
  std::vector<std::vector<CompiledEntry>> compiled = frontend->compile(requests_);
  std::vector<std::filesystem::path> linked_paths = resolve_calls(source_, *language_, *frontend, requests_, compiled);

  Linker linker(source_.shown, language_->typing);
  linker.assemble_ahead(requests_, compiled);
  size_t request = 0;
  for (const auto& [contract, results] : planned_) {
    Overload& overload = results->emplace_back(contract.signature, contract.is_private, contract.backward);
    overload.hints = {{.key = "source", .value = source_.shown},
                      {.key = "language", .value = std::string(language_->name)}};
    for (const Row& row : contract.rows) {
      const auto probe = [&] { return probed(request); };
      std::ranges::move(linker.link(contract, row, requests_[request], compiled.at(request), probe),
                        std::back_inserter(overload.variants));
      ++request;
    }
  }
  return {linker.notes(), std::move(linked_paths), linker.variable_uses()};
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
  if (requests_.size() + contract.rows.size() > kMaxRequests) {
    fail_at(contract.signature.where, "{} has more than {} variants", source_.shown, kMaxRequests);
  }
  for (const Row& row : contract.rows) requests_.push_back(make_request(contract, row));
  planned_.emplace_back(std::move(contract), &results);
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
