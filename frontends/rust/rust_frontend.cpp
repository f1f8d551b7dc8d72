// The Rust front end. Stable rustc compiles the source to unoptimised bitcode (rustc.h), and our LLVM stage makes PTX
// of it for each target (frontends/llvm/stage.h). Kernels and their types come from the macros' records (records.h).
#include <algorithm>

#include "frontends/contract/refusal.h"
#include "frontends/frontend.h"
#include "frontends/llvm/stage.h"
#include "frontends/rust/constants.h"
#include "frontends/rust/coverage.h"
#include "frontends/rust/crate.h"
#include "frontends/rust/derive.h"
#include "frontends/rust/hosted.h"
#include "frontends/rust/tile_needs.h"
#include "frontends/rust/tile_shapes.h"
#include "frontends/support/parallel.h"

namespace crosswarp {
namespace {

constexpr unsigned kMaxBlockThreads = 1024;

// The build has read a listing's own, to choose the source.
void check_options(const SourceFile& source, const Request& request) {
  SourceFile chosen = source;
  rust::choose_features(request.options, chosen);
  for (const Value::Member& option : request.options) {
    if (option.key != "features" && option.key != "default_features") {
      fail_at(option.where, "{}: unknown option {}: Rust kernels take only features and default_features",
              request.kernel, option.key);
    }
    if (source.hosted || chosen.features != source.features ||
        chosen.has_default_features != source.has_default_features) {
      fail_at(option.where, "{}: `{}` decides what the crate holds, so it cannot be in the crate's own contract",
              request.kernel, option.key);
    }
  }
}

IrKernel ir_kernel(const rust::Kernel& kernel, const rust::Entry& entry, const rust::Launch& launch) {
  if (entry.max_threads > kMaxBlockThreads) {
    fail_at(kernel.where, "{}: #[launch_bounds] allows {} threads, but a block has at most {}", kernel.name,
            entry.max_threads, kMaxBlockThreads);
  }
  IrKernel described{
      .max_threads = entry.max_threads, .min_blocks = entry.min_blocks, .cluster = joined(launch.cluster, ",")};
  for (const SourceParameter& parameter : entry.parameters) {
    if (parameter.frozen) described.frozen.push_back(parameter.words.front().parameter);
    if (parameter.kind == SourceParameter::Kind::kTensorMap)
      described.tensor_maps.push_back(parameter.words.front().parameter);
  }
  return described;
}

// Refuses a kernel that the LLVM stage saw write through a shared reference.
void check_inputs(const rust::Kernel& kernel, const rust::Entry& entry, const std::set<std::string>& markers) {
  for (const SourceParameter& parameter : entry.parameters) {
    if (!markers.contains(formatted("writes.{}", parameter.words.front().parameter))) continue;
    fail_at(kernel.where,
            "{}: this writes through {} ({}), which is read-only. Take a slice of atomics, such as "
            "&[DeviceAtomicU32], or a DisjointSlice",
            kernel.name, parameter.name, parameter.spelling);
  }
}

// The target to compile for each of `wanted`. Those older than the code allows are raised to `oldest`, and all but one
// of the duplicates that result become nullopt.
std::vector<std::optional<Target>> compiled_targets(const std::vector<Target>& wanted, Target oldest) {
  std::vector<std::optional<Target>> targets;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool is_covered = wanted[i] < oldest && i + 1 < wanted.size() && wanted[i + 1] <= oldest;
    targets.push_back(is_covered ? std::nullopt : std::optional(std::max(wanted[i], oldest)));
  }
  return targets;
}

bool has_signature(const rust::Contract& contract) {
  return find_key(std::get<Value::Table>(contract.keys.data), "signature") != nullptr;
}

class RustFrontend final : public Frontend {
 public:
  explicit RustFrontend(SourceFile source)
      : source_(std::move(source)),
        stage_({source_.shown}),
        crate_(source_, stage_),
        written_(crate_.records().contracts),
        launches_(crate_.records().launches) {
    for (rust::Contract& contract : written_) {
      in_kernel(contract.function,
                [&] { rust::translate_oxide_keys(contract.keys, requirements_[contract.function]); });
    }
    for (const auto& [function, launch] : launches_) {
      Target& oldest = requirements_[function].oldest;
      if (!launch.cluster.empty()) oldest = std::max(oldest, Target{kFirstWithClusters});
    }
  }

  std::vector<Value> contracts(std::span<const Request> listed) override {
    takes_every_kernel_ = true;
    if (crate_.records().kernels.empty() && written_.empty()) {
      fail_at({source_.shown}, "it has no function that is marked #[kernel]");
    }
    add_empty_contracts(listed);
    for (rust::Contract& contract : written_) {
      auto& table = std::get<Value::Table>(contract.keys.data);
      if (launches_[contract.function].is_cooperative && find_key(table, "cooperative") == nullptr)
        table.push_back({"cooperative", contract.keys.where, {true, contract.keys.where}});
    }
    if (source_.hosted) add_hosted_instances();
    std::vector<std::vector<std::pair<Row, std::string>>> variants;
    variants.reserve(written_.size());
    // Collect every instance first, so that rustc runs once for them all.
    for (const rust::Contract& contract : written_) variants.push_back(variants_to_derive(contract));
    crate_.instantiate(instances_.all());

    std::vector<Value> contracts;
    for (size_t i = 0; i < written_.size(); ++i) {
      const auto& [function, serial, keys, instance] = written_[i];
      if (has_signature(written_[i])) contracts.push_back(keys);
      for (const auto& [row, entry] : variants[i]) {
        in_kernel(function, [&] {
          contracts.push_back(rust::derive_contract(instance.empty() ? function : instance, *find(function),
                                                    entry_named(entry), requirements_[function], row, keys));
        });
      }
    }
    return contracts;
  }

  std::vector<std::vector<CompiledEntry>> compile(std::span<const Request> requests) override {
    std::vector<std::string> names;
    for (const Request& request : requests) {
      check_options(source_, request);
      names.push_back(instances_.add(kernel_of(request), request));
    }
    if (takes_every_kernel_ && !source_.hosted) check_none_is_left_out(requests);
    crate_.instantiate(instances_.all());

    std::vector<std::vector<std::optional<Target>>> targets;
    std::map<Target, IrKernels> wanted;
    for (size_t i = 0; i < requests.size(); ++i) {
      targets.push_back(compiled_targets(requests[i].targets, requirements_[requests[i].function].oldest));
      for (const std::optional<Target>& target : targets[i]) {
        if (target)
          wanted[*target][names[i]] =
              ir_kernel(kernel_of(requests[i]), entry_named(names[i]), launches_[requests[i].function]);
      }
    }
    // One module for each target, which holds all the kernels that want it.
    std::map<Target, EmittedPtx> emitted;
    for (const auto& [target, kernels] : wanted) emitted.try_emplace(target);
    std::map<Target, std::string> obstacles;
    for (const auto& [target, kernels] : wanted) obstacles.try_emplace(target);
    in_parallel(emitted.size(), [&](size_t i) {
      auto& [target, result] = *std::next(emitted.begin(), static_cast<ptrdiff_t>(i));
      try {
        result = stage_.emit_ptx(crate_.program(), wanted.at(target), target);
      } catch (const BuildError& error) {
        obstacles.at(target) = error.what();
      }
    });
    std::vector<std::vector<CompiledEntry>> results(requests.size());
    for (size_t i = 0; i < requests.size(); ++i) {
      for (const std::optional<Target>& target : targets[i]) {
        CompiledEntry& entry = results[i].emplace_back();
        if (target) entry.obstacle = obstacles.at(*target);
        if (target && entry.obstacle.empty()) entry = entry_of(requests[i], names[i], emitted.at(*target));
      }
    }
    return results;
  }

  Linkage linkage(const std::set<std::string>& names, const Request& /*request*/, Target target) override {
    Linkage linkage;
    IrKernels exported;
    for (const ForeignFunction& function : crate_.records().functions) {
      if (!names.contains(function.name)) continue;
      linkage.functions.push_back(function);
      if (!function.symbol.empty()) exported.try_emplace(function.symbol);
    }
    if (!exported.empty()) linkage.module = stage_.emit_ptx(crate_.program(), exported, target).module;
    return linkage;
  }

 private:
  const rust::Entry& entry_named(const std::string& name) const { return crate_.records().entries.at(name); }

  const rust::Kernel* find(const std::string& name) const {
    const auto found = std::ranges::find(crate_.records().kernels, name, &rust::Kernel::name);
    return found == crate_.records().kernels.end() ? nullptr : &*found;
  }

  const rust::Kernel& kernel_of(const Request& request) const {
    if (const rust::Kernel* kernel = find(request.function)) return *kernel;
    const std::string names =
        joined(crate_.records().kernels, ", ", [](const rust::Kernel& kernel) { return kernel.name; });
    fail_at(request.where, "{}: {} has no #[kernel] named {}; it has {}", request.kernel, source_.shown,
            request.function, names.empty() ? "none" : names);
  }

  // Gives an empty contract, to be derived from its types, to each kernel that has none here or in crosswarp.toml.
  void add_empty_contracts(std::span<const Request> listed) {
    for (const rust::Kernel& kernel : crate_.records().kernels) {
      if (std::ranges::count(written_, kernel.name, &rust::Contract::function) == 0 &&
          std::ranges::count(listed, kernel.name, &Request::function) == 0) {
        written_.push_back({.function = kernel.name, .keys = {Value::Table{}, kernel.where}});
      }
    }
  }

  void add_hosted_instances() {
    for (rust::Contract& contract : std::exchange(written_, {})) {
      const auto hosted = source_.hosted->instances.find(contract.function);
      if (hosted == source_.hosted->instances.end()) {
        written_.push_back(std::move(contract));
        continue;
      }
      for (const auto& [name, generics] : hosted->second) {
        for (Value& keys : in_kernel(name, [&] { return rust::instance_contracts(contract.keys, name, generics); }))
          written_.push_back({contract.function, contract.serial, std::move(keys), name});
      }
    }
  }

  // Each row of a contract without a signature, with the name of its entry.
  std::vector<std::pair<Row, std::string>> variants_to_derive(const rust::Contract& contract) {
    const rust::Kernel* kernel = find(contract.function);
    const Location& where = contract.keys.where;
    if (kernel == nullptr) fail_at(where, "{} has a contract, but is not marked #[kernel]", contract.function);
    if (has_signature(contract)) return {};
    std::vector<std::pair<Row, std::string>> variants;
    // A host's instance has its listed type in its keys.
    const auto rows = [&] {
      return rust::rows_of(contract.instance.empty() ? *kernel : rust::Kernel{}, contract.keys);
    };
    for (const Row& row : in_kernel(kernel->name, rows)) {
      Request request{.kernel = kernel->name, .function = kernel->name, .where = where};
      for (const NamedConstant& constant : row) request.constants.emplace(constant.name, constant.value);
      variants.emplace_back(row, instances_.add(*kernel, request));
    }
    return variants;
  }

  void check_none_is_left_out(std::span<const Request> requests) const {
    for (const rust::Kernel& kernel : crate_.records().kernels) {
      if (std::ranges::find(requests, kernel.name, &Request::function) != requests.end()) continue;
      fail_at(kernel.where, "no contract names the kernel {}: give it one in #[launch_contract(...)] or crosswarp.toml",
              kernel.name);
    }
  }

  // See frontends/llvm/variables.h.
  void note_statics(const Request& request, const std::set<std::string>& markers) const {
    constexpr std::string_view kPrefix = "variable.";
    constexpr std::string_view kPlace = ", at ";
    const rust::Kernel& kernel = kernel_of(request);
    for (const std::string& marker : markers) {
      if (!marker.starts_with(kPrefix)) continue;
      const size_t place = std::min(marker.find(kPlace), marker.size());
      source_.hosted->note_static(
          {marker.substr(kPrefix.size(), place - kPrefix.size()), kernel.name,
           place < marker.size() ? Location{marker.substr(place + kPlace.size())} : kernel.where});
    }
  }

  // Turns the kernel's markers into what the build must require of its launches.
  CompiledEntry entry_of(const Request& request, const std::string& name, EmittedPtx& emitted) {
    const std::set<std::string>& markers = emitted.markers[name];
    check_inputs(kernel_of(request), entry_named(name), markers);
    for (const std::string& marker : markers) {
      if (!marker.starts_with(rust::kHostOnlyMarker)) continue;
      fail_at({marker.substr(rust::kHostOnlyMarker.size())},
              "{} can reach this function, which only a host can compile", request.kernel);
    }
    if (source_.hosted) note_statics(request, markers);
    CompiledEntry entry{.module = emitted.module, .name = name, .parameters = entry_named(name).parameters};
    entry.is_unsafe = kernel_of(request).header.is_unsafe;
    if (markers.contains("two_dimensional")) entry.launch_rank = 2;
    if (markers.contains("one_dimensional")) entry.launch_rank = 1;
    entry.launch_rank = std::min(entry.launch_rank, requirements_[request.function].domain.value_or(3));
    const std::map<int64_t, rust::PassedTensor> tensors = rust::tensors_of(entry_named(name), request);
    entry.assumptions = rust::tile_assumptions(request, tensors, markers);
    std::ranges::move(rust::coverage_assumptions(request, tensors, markers), std::back_inserter(entry.assumptions));
    entry.globals = rust::filled_constants(crate_.records(), request, markers);
    rust::add_tile_needs(request, tensors, markers, entry);
    return entry;
  }

  SourceFile source_;
  LlvmStage stage_;
  rust::Crate crate_;
  rust::Instances instances_;
  std::vector<rust::Contract> written_;
  std::map<std::string, rust::Launch> launches_;            // By function.
  std::map<std::string, rust::Requirements> requirements_;  // By function.
  bool takes_every_kernel_ = false;
};

}  // namespace

std::unique_ptr<Frontend> make_rust_frontend(SourceFile source) {
  return std::make_unique<RustFrontend>(std::move(source));
}

}  // namespace crosswarp
