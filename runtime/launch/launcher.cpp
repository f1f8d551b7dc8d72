#include "runtime/launch/launcher.h"

#include <algorithm>

#include "abi/base/fork_gate.h"
#include "abi/contract/binding/explain.h"
#include "abi/contract/binding/planner.h"
#include "abi/contract/features.h"
#include "runtime/cpu/cpu.h"
#include "runtime/launch/host_turn.h"
#include "runtime/tensor/tensor.h"

namespace crosswarp {
namespace {

Error about_kernel(const Manifest& manifest, std::string_view name, Error error) {
  error.kernel = formatted("{}.{}", manifest.name, name);
  error.message = formatted("{}: {}", error.kernel, error.message);
  return error;
}

const Kernel& find_kernel(const Manifest& manifest, std::string_view name) {
  const auto found = std::ranges::find(manifest.kernels, name, &Kernel::name);
  if (found == manifest.kernels.end()) {
    const std::string names = joined(manifest.kernels, ", ", [](const Kernel& kernel) { return kernel.name; });
    throw about_kernel(manifest, name, {Code::kNotFound, "there is no such kernel; the package has " + names});
  }
  if (const auto reason = missing_features(*found)) throw about_kernel(manifest, name, {Code::kPackage, *reason});
  return *found;
}

std::string list_signatures(const Kernel& kernel) {
  std::vector<std::string_view> lines;
  for (const Variant& variant : kernel.variants) {
    if (std::ranges::count(lines, variant.signature) == 0) lines.push_back(variant.signature);
  }
  return joined(lines, "\n");
}

bool reads_sms(const Variant& variant) { return std::ranges::count(variant.program, Op::DeviceSms, &Node::op) > 0; }

bool runs_together(const Variant& variant) { return !variant.cluster.empty() || variant.cooperative; }

bool depends_on_context(const Variant& variant) { return reads_sms(variant) || runs_together(variant); }

}  // namespace

Launcher::Launcher(std::shared_ptr<const Package> package, std::string_view name)
    : package_(std::move(package)),
      kernel_(find_kernel(package_->manifest(), name)),
      signature_(list_signatures(kernel_)),
      depends_on_context_(std::ranges::any_of(kernel_.variants, depends_on_context)),
      index_(kernel_),
      memo_(kernel_),
      loaded_(kMaxDevices * kernel_.variants.size()) {}

[[gnu::hot]] void Launcher::launch(std::span<const cw_arg> args, const cw_launch_options& options) const {
  with_context([&] {
    PreparedCall call;
    std::array<cw_arg, kMaxParameters> views;
    args = as_views(args, views, call);
    if ((options.flags & CW_LAUNCH_CHECK) == 0) [[likely]]
      call.function = memo_.recall(args, options, call.launch);
    if (call.function == nullptr) [[unlikely]] {
      check(args, options, call, nullptr);
      if (call.function == nullptr) return;
    }
    if (call.owned != 0) return launch_tracked(call, ordering_of(options));
    call.function->launch(call.launch, ordering_of(options));
  });
}

void Launcher::prepare(std::span<const cw_arg> args, const cw_launch_options& options, PreparedCall& call,
                       Effects& effects) const {
  std::array<cw_arg, kMaxParameters> views;
  with_context([&] { check(as_views(args, views, call), options, call, &effects); });
}

void Launcher::preload(Device& device) const {
  with_context([&] {
    bool can_run = false;
    for (size_t variant = 0; variant < kernel_.variants.size(); ++variant)
      can_run |= load(variant, device).function != nullptr;
    if (!can_run) throw Error(Code::kDevice, load(0, device).obstacle);
  });
}

inline std::span<const cw_arg> Launcher::as_views(std::span<const cw_arg> args,
                                                  std::array<cw_arg, kMaxParameters>& views, PreparedCall& call) const {
  if (args.size() > kernel_.parameters.size() || std::ranges::count(args, CW_ARG_TENSOR, &cw_arg::kind) == 0)
    return args;
  for (size_t i = 0; i < args.size(); ++i) {
    cw_arg& arg = views[i] = args[i];
    if (arg.kind != CW_ARG_TENSOR) continue;
    const cw_tensor* owner = call.owners[i] = arg.value.tensor;
    arg.kind = CW_ARG_VIEW;
    arg.value.view = owner != nullptr ? &owner->tensor.view() : nullptr;
    if (owner != nullptr && is_written(kernel_.parameters[i].mode) && !owner->tensor.is_writable())
      arg.flags |= CW_ARG_FLAG_READ_ONLY;
    call.owned |= uint64_t{1} << i;
  }
  return std::span(views).first(args.size());
}

inline void Launcher::launch_tracked(const PreparedCall& call, Ordering ordering) const {
  std::array<Use, kMaxParameters> uses;
  size_t count = 0;
  for (uint64_t rest = call.owned; rest != 0; rest &= rest - 1) {
    const int index = std::countr_zero(rest);
    uses[count++] = call.owners[index]->tensor.use(is_written(kernel_.parameters[index].mode));
  }
  ordering.uses = std::span(uses).first(count);
  in_host_turn(ordering.uses, [&] { call.function->launch(call.launch, ordering); });
}

void Launcher::check_context(const PreparedCall& call, void* stream) const {
  with_context([&] {
    const DeviceLimits& limits = call.device->limits_on(stream);
    if (&limits == call.limits) return;
    const Variant& variant = *call.variant;
    if (limits.sms != call.limits->sms && reads_sms(variant)) {
      fail(
          Code::kLimit,
          "it was prepared for {}, where device.sms is {}, but its stream is on {}; prepare or record it again on that "
          "stream",
          call.limits->name, call.limits->sms, limits.name);
    }
    const Geometry& geometry = call.launch.geometry;
    if (geometry.is_empty() || !runs_together(variant)) return;
    std::optional<Error> reason;
    fits_together(geometry, variant.cooperative, limits, call.function->capacity(geometry, stream), Verdict(reason));
    if (reason) throw std::move(*reason);
  });
}

void Launcher::refuse_read_only(size_t parameter) const {
  const std::string& name = kernel_.parameters[parameter].name;
  Error error(Code::kContract, name + " has been frozen, but the kernel writes it", name);
  add_context(error);
  throw error;
}

[[gnu::hot]] void Launcher::launch(const PreparedCall& call, const Ordering& ordering) const {
  if (call.function != nullptr) with_context([&] { call.function->launch(call.launch, ordering); });
}

[[gnu::hot]] void Launcher::check(std::span<const cw_arg> args, const cw_launch_options& options, PreparedCall& call,
                                  Effects* effects) const {
  Launch& launch = call.launch;
  Arguments arguments(kernel_, args, options.device);
  Device& device = find_device(arguments.device);
  const bool flagged = (options.flags & CW_LAUNCH_CHECK) != 0;
  if (flagged) require_cpu_for_checking(device);
  // The CPU device holds a kernel to its tensors' shapes, which the memo does not pass on.
  const bool on_cpu = device.place().device_type == kDLCPU;
  const Site site{device, options.stream, depends_on_context_ ? device.limits_on(options.stream) : device.limits()};
  Planner planner(kernel_, arguments, site.limits.sms, launch);
  const Function* function = choose(arguments, planner, site);
  const Variant& variant = planner.variant();
  if (arguments.omitted != 0) {
    allocate_outputs(kernel_, variant, device.place(), options, arguments, call.owners);
    for (size_t i = 0; i < arguments.count; ++i) {
      if (arguments.is_omitted(i) && call.owners[i] != nullptr) call.owned |= uint64_t{1} << i;
    }
    planner.take_addresses();
  }
  if (planner.has_setup()) {
    if (!launch.geometry.is_empty()) allocate_scratch(variant, device.place(), options, launch.setup);
  } else if (function != nullptr && !on_cpu && arguments.omitted == 0 && is_set(arguments.device)) {
    memo_.remember(args, options.device, arguments, variant, *function, launch,
                   {&device, depends_on_context_ ? &site.limits : nullptr});
  }
  if (effects != nullptr) {
    const size_t scratches = launch.geometry.is_empty() ? 0 : variant.scratch.size();
    *effects = effects_of(kernel_, variant, arguments, std::span(launch.setup.scratch).first(scratches));
  }
  if (on_cpu) call.checkable = cpu::bind_memory(function, planner.accepted());
  call.device = &device;
  call.variant = &variant;
  if (depends_on_context_ && depends_on_context(variant)) call.limits = &site.limits;
  call.function = on_cpu ? call.checkable.get() : function;
}

inline const Function* Launcher::choose(const Arguments& arguments, Planner& planner, const Site& site) const {
  const Function* function = nullptr;
  VariantIndex::Search search(index_, arguments);
  for (size_t variant = search.next(); variant < kernel_.variants.size(); variant = search.next()) {
    if (accepts(variant, planner, site, Verdict(), function)) return function;
    search.learn(variant, planner.outcomes());
  }
  refuse(planner, site);
}

[[gnu::hot]] bool Launcher::accepts(size_t variant, Planner& planner, const Site& site, Verdict verdict,
                                    const Function*& function) const {
  function = nullptr;
  const Variant& wanted = kernel_.variants[variant];
  if (!planner.plan(wanted, verdict)) return false;
  const Geometry& geometry = planner.geometry();
  if (geometry.is_empty() && std::ranges::none_of(wanted.arguments, &Argument::zeroed)) return true;
  const Loaded* known = slot_of(variant, site.device).load(std::memory_order_acquire);
  const Loaded& loaded = known != nullptr ? *known : load(variant, site.device);
  function = loaded.function.get();
  if (function == nullptr) return verdict.refuse(Code::kDevice, {}, [&] { return loaded.obstacle; });
  if (geometry.is_empty()) return true;
  if (!fits(geometry, site.limits, function->limits(), verdict)) return false;
  return !runs_together(wanted) ||
         fits_together(geometry, wanted.cooperative, site.limits, function->capacity(geometry, site.stream), verdict);
}

void Launcher::refuse(Planner& planner, const Site& site) const {
  std::vector<Error> reasons;
  for (size_t variant = 0; variant < kernel_.variants.size(); ++variant) {
    std::optional<Error> reason;
    const Function* function = nullptr;
    accepts(variant, planner, site, Verdict(reason), function);
    reasons.push_back(reason.value_or(Error(Code::kUsage, "the arguments changed during the call")));
  }
  throw combine_reasons(kernel_, reasons);
}

const Loaded& Launcher::load(size_t variant, Device& device) const {
  std::atomic<const Loaded*>& slot = slot_of(variant, device);
  if (const Loaded* loaded = slot.load(std::memory_order_acquire)) return *loaded;
  // Outside the lock, which a fork must wait for. A device loads each image once, whoever asks.
  Loaded loaded = device.load(*package_, kernel_, kernel_.variants[variant]);
  const NoFork no_fork;
  const std::scoped_lock lock(loading_);
  if (slot.load() == nullptr) slot.store(&owned_.emplace_back(std::move(loaded)));
  return *slot.load();
}

void Launcher::add_context(Error& error) const {
  if (error.code == Code::kContract && error.message.find('\n') == std::string::npos) {
    error.message += "\n  ";
    for (const char c : signature_) error.message += c == '\n' ? std::string("\n  ") : std::string(1, c);
  }
  error = about_kernel(package_->manifest(), kernel_.name, std::move(error));
}

Ordering ordering_of(const cw_launch_options& options) {
  return {options.stream,
          {options.join, options.join_count},
          (options.flags & CW_LAUNCH_BLOCKING) != 0,
          (options.flags & CW_LAUNCH_CHECK) != 0};
}

void require_cpu_for_checking(const Device& device) {
  if (device.place().device_type == kDLCPU) return;
  fail(Code::kUsage, "checking is done by the CPU device, but the call is on {}; pass tensors in CPU memory",
       describe(device.place()));
}

}  // namespace crosswarp
