#include "runtime/cpu/cpu.h"

#include <pthread.h>

#include <algorithm>

#include "abi/base/cores.h"
#include "abi/base/environment.h"
#include "abi/base/fork_gate.h"
#include "abi/contract/devices.h"
#include "registry/digest.h"
#include "registry/package_header.h"
#include "runtime/cpu/buffers.h"
#include "runtime/cpu/function.h"
#include "runtime/cpu/interrupts.h"
#include "runtime/cpu/library.h"
#include "runtime/cpu/memory.h"
#include "runtime/launch/plan.h"

namespace crosswarp::cpu {
namespace {

constexpr int64_t kMaxThreads = 1024;

int64_t max_threads_of(const ptx::Entry& entry) {
  const ptx::Shape shape = entry.required_block.value_or(entry.max_block.value_or(ptx::Shape{kMaxThreads, 1, 1}));
  return std::min(kMaxThreads, shape[0] * shape[1] * shape[2]);
}

std::optional<Target> chosen_target() {
  const std::string name = environment_variable(kTargetVariable);
  const std::optional<Target> target = parse_target(name);
  if (!target && !name.empty())
    fail(crosswarp::Code::kUsage, "{} is '{}', but must be a target such as sm_90", kTargetVariable, name);
  return target;
}

// A graph on the CPU, where launches block: its steps, one after another.
class InOrder final : public Sequence {
 public:
  explicit InOrder(std::vector<Step> steps) : steps_(std::move(steps)) {}

  void launch(const Ordering& ordering) const override {
    const Interruptible interruptible;
    for (size_t i = 0; i < steps_.size(); ++i) {
      clear(steps_[i].cleared);
      if (steps_[i].function == nullptr) continue;
      within([&] { return formatted("launch {} of the graph", i); },
             [&] { steps_[i].function->launch(*steps_[i].launch, ordering); });
    }
  }

 private:
  std::vector<Step> steps_;
};

class Cpu final : public Device {
 public:
  explicit Cpu(std::optional<Target> target)
      : Device({kDLCPU, 0}, limits_as(target ? target->capability : kCpuCapability)), target_(target) {}

  std::unique_ptr<Sequence> record(std::vector<Step> steps) override {
    return std::make_unique<InOrder>(std::move(steps));
  }

  void run(const Plan& plan, Relocation& relocation, bool lacks_arena, const Ordering& ordering) override {
    const Interruptible interruptible;
    const OwnBytes arena = allocate_scratch(lacks_arena ? plan.arena_bytes : 0);
    if (lacks_arena) place_arena(plan, reinterpret_cast<uint64_t>(arena.get()), relocation);
    const auto launch = std::make_unique_for_overwrite<Launch>();
    for (const PlannedLaunch& planned : plan.launches) {
      clear({relocation(planned.cleared.address), planned.cleared.bytes});
      if (planned.function == nullptr) continue;
      planned.fill(relocation, *launch);
      try {
        planned.function->relocated(relocation)->launch(*launch, ordering);
      } catch (Error& error) {
        planned.add_places(error);
        throw;
      }
    }
  }

  // PTX for a later target is refused only if it uses an instruction that is not supported.
  Loaded load(const Package& package, const Kernel& kernel, const Variant& variant) override {
    const Interruptible interruptible;
    const NoFork no_fork;
    const std::vector<bounds::AddressField> addresses = address_fields(variant);
    // The header holds a digest that stands for the whole package.
    const std::string identity = hex(sha256({package.bytes().substr(0, sizeof(PackageHeader))}));
    std::vector<std::string> reasons;
    for (const uint32_t index : images_of(package.manifest(), kernel, variant)) {
      const Image& image = package.manifest().images[index];
      const auto& [text, outline] = package.code_for(variant, index);
      const std::string digest = hex(image.digest);
      const cw_llvm_cpu_source source{text.data(),           text.size(),      digest.c_str(),  identity.c_str(),
                                      variant.entry.c_str(), addresses.data(), addresses.size()};
      const cw_llvm_cpu_function* loaded = nullptr;
      const std::optional<Error> failure = failure_of(library().load, &source, &loaded);
      // A SIGINT during the compile must fail the launch, or it would be lost. The compiled code stays cached.
      if (interruptible.interrupts().has_come())
        fail(crosswarp::Code::kKernel, "it was stopped by SIGINT as it was compiled");
      if (!failure) return {make_function(*loaded, max_threads_of(*outline.find(variant.entry)), kernel, variant), {}};
      if (failure->code != crosswarp::Code::kPackage) throw Error(*failure);
      reasons.push_back(formatted("the CPU device cannot run its {}: {}", describe(image), failure->message));
      // No other variant may stand in for the code that was asked for.
      if (target_) throw Error(crosswarp::Code::kDevice, reasons.back());
    }
    if (!reasons.empty()) return {nullptr, joined(reasons, "; ")};
    const auto is_ptx = [&](uint32_t it) { return package.manifest().images[it].kind == ImageKind::Ptx; };
    return {nullptr, std::ranges::any_of(variant.images, is_ptx)
                         ? "its code is for another GPU than the CPU device stands for"
                         : "the CPU device runs PTX, but this has only a cubin"};
  }

 private:
  std::vector<uint32_t> images_of(const Manifest& manifest, const Kernel& kernel, const Variant& variant) const {
    if (!target_) return cpu_images(manifest, kernel, variant);
    const std::optional<uint32_t> image = ptx_for(manifest, variant, target_->capability);
    return image ? std::vector{*image} : std::vector<uint32_t>();
  }

  std::optional<Target> target_;
};

// A fork waits for a load, but not for a kernel, which may never end. So the child drops what running kernels hold.
void before_fork() {
  NoFork::before_fork();
  if (const auto* opened = library_if_open()) opened->before_fork();
}

void in_parent() {
  if (const auto* opened = library_if_open()) opened->after_fork(false);
  NoFork::in_parent();
}

void in_child() {
  if (const auto* opened = library_if_open()) opened->after_fork(true);
  unlock_globals();
  Interruptible::forget_all();
  NoFork::in_child();
}

[[maybe_unused]] const int kFollowsForks = pthread_atfork(before_fork, in_parent, in_child);

}  // namespace

// It has Hopper's shared memory whatever it stands for, so that it can run any PTX.
DeviceLimits limits_as(int capability) {
  return {.name = "the CPU device",
          .max_grid = {INT32_MAX, 65535, 65535},
          .max_block = {kMaxThreads, kMaxThreads, 64},
          .max_threads = kMaxThreads,
          .max_shared = 227 << 10,
          .sms = usable_cores(),
          .capability = capability,
          .model = "CPU"};
}

Device& device() {
  const NoFork no_fork;
  static Cpu& cpu = *new Cpu(chosen_target());
  return cpu;
}

}  // namespace crosswarp::cpu
