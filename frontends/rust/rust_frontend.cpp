#include <algorithm>

#include "frontends/frontend.h"
#include "frontends/llvm/stage.h"
#include "frontends/rust/records.h"
#include "frontends/rust/rustc.h"

namespace crosswarp {
namespace {

void check_request(const Request& request) {
  if (!request.template_arguments.empty()) {
    fail_at(request.where, "{}: {} is a Rust kernel, which takes no template arguments", request.kernel,
            request.function);
  }
  for (const Value::Member& option : request.options) {
    fail_at(option.where, "{}: unknown option {}: Rust kernels take none", request.kernel, option.key);
  }
}

std::vector<size_t> frozen_addresses(const rust::Kernel& kernel) {
  std::vector<size_t> addresses;
  for (const SourceParameter& parameter : kernel.parameters) {
    if (parameter.frozen) addresses.push_back(parameter.words.front().parameter);
  }
  return addresses;
}

class RustFrontend final : public Frontend {
 public:
  explicit RustFrontend(const SourceFile& source)
      : shown_(source.shown),
        stage_({shown_}),
        program_(rust::compile_to_bitcode(source, stage_.major_version())),
        records_(rust::read_records(stage_.read_constants(program_.files.front(), rust::kRecordPrefix),
                                    std::filesystem::path(shown_).parent_path())) {}

  std::vector<Value> contracts() override {
    takes_every_kernel_ = true;
    std::vector<Value> contracts;
    for (const rust::Contract& contract : records_.contracts) {
      if (find(contract.function) == nullptr) {
        fail_at(contract.keys.where, "{} has a contract, but is not marked #[kernel]", contract.function);
      }
      contracts.push_back(contract.keys);
    }
    return contracts;
  }

  std::vector<std::vector<CompiledEntry>> compile(std::span<const Request> requests) override {
    std::map<Target, IrKernels> wanted;
    for (const Request& request : requests) {
      check_request(request);
      for (const Target target : request.targets)
        wanted[target][request.function] = frozen_addresses(kernel_of(request));
    }
    if (takes_every_kernel_) check_none_is_left_out(requests);

    std::map<Target, std::map<std::string, CompiledEntry>> entries;
    for (const auto& [target, kernels] : wanted) entries[target] = emit(kernels, target);
    std::vector<std::vector<CompiledEntry>> results;
    for (const Request& request : requests) {
      auto& result = results.emplace_back();
      for (const Target target : request.targets) result.push_back(entries.at(target).at(request.function));
    }
    return results;
  }

 private:
  const rust::Kernel* find(const std::string& name) const {
    const auto found = std::ranges::find(records_.kernels, name, &rust::Kernel::name);
    return found == records_.kernels.end() ? nullptr : &*found;
  }

  const rust::Kernel& kernel_of(const Request& request) const {
    if (const rust::Kernel* kernel = find(request.function)) return *kernel;
    const std::string names = joined(records_.kernels, ", ", [](const rust::Kernel& kernel) { return kernel.name; });
    fail_at(request.where, "{}: {} has no #[kernel] named {}; it has {}", request.kernel, shown_, request.function,
            names.empty() ? "none" : names);
  }

  void check_none_is_left_out(std::span<const Request> requests) const {
    for (const rust::Kernel& kernel : records_.kernels) {
      if (std::ranges::find(requests, kernel.name, &Request::function) != requests.end()) continue;
      fail_at(kernel.where, "no contract names the kernel {}: give it one in #[launch_contract(...)] or crosswarp.toml",
              kernel.name);
    }
  }

  std::map<std::string, CompiledEntry> emit(const IrKernels& kernels, Target target) const {
    EmittedPtx emitted = stage_.emit_ptx(program_, kernels, target);
    const auto module = std::make_shared<const Module>(Module{.target = target, .ptx = std::move(emitted.ptx)});
    std::map<std::string, CompiledEntry> entries;
    for (const auto& [name, frozen] : kernels) {
      CompiledEntry& entry = entries[name] = {.module = module, .name = name, .parameters = find(name)->parameters};
      if (emitted.markers[name].contains("one_dimensional")) entry.launch_rank = 1;
    }
    return entries;
  }

  std::string shown_;
  LlvmStage stage_;
  IrProgram program_;
  rust::Records records_;
  bool takes_every_kernel_ = false;
};

}  // namespace

std::unique_ptr<Frontend> make_rust_frontend(SourceFile source) {  // NOLINT(performance-unnecessary-value-param)
  return std::make_unique<RustFrontend>(source);
}

}  // namespace crosswarp
