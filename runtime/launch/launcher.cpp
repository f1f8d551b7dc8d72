#include "runtime/launch/launcher.h"

#include <algorithm>
#include <set>

#include "abi/contract/binding/explain.h"
#include "abi/contract/binding/planner.h"
#include "abi/contract/binding/tuned_order.h"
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

const Kernel& find_kernel(const Package& package, std::string_view name) {
  const Manifest& manifest = package.manifest();
  const auto named = package.kernels().find(name);
  const Kernel* found = named == package.kernels().end() ? nullptr : named->second;
  if (found == nullptr || found->is_private) {
    const std::string names = joined(package.public_kernels(), ", ", [](const Kernel* kernel) { return kernel->name; });
    const std::string problem = found == nullptr ? "there is no such kernel" : "it is private";
    throw about_kernel(manifest, name, {Code::kNotFound, problem + "; the package has " + names});
  }
  if (const auto reason = missing_features(*found)) throw about_kernel(manifest, name, {Code::kPackage, *reason});
  return *found;
}

std::string list_signatures(const Kernel& kernel) {
  std::vector<std::string_view> lines;
  std::set<std::string_view> seen;
  for (const Variant& variant : kernel.variants) {
    if (seen.insert(variant.signature).second) lines.push_back(variant.signature);
  }
  return joined(lines, "\n");
}

}  // namespace

Launcher::Launcher(std::shared_ptr<const Package> package, std::string_view name, std::span<const int64_t> tile)
    : package_(std::move(package)),
      kernel_(find_kernel(*package_, name)),
      signature_(list_signatures(kernel_)),
      depends_on_context_(std::ranges::any_of(kernel_.variants, depends_on_context)),
      code_(*package_, kernel_, tile),
      memo_(kernel_) {
  if (std::ranges::any_of(kernel_.variants, is_operator))
    plans_ = std::make_unique<OperatorPlans>(*package_, kernel_, code_);
}

std::shared_ptr<Launcher> Launcher::partitioned(std::span<const int64_t> tile) const {
  std::set<std::vector<int64_t>> built;
  for (const Variant& variant : kernel_.variants) built.insert(tile_of(variant));
  built.erase(std::vector<int64_t>{});
  if (plans_ == nullptr && built.contains({tile.begin(), tile.end()}))
    return std::make_shared<Launcher>(package_, kernel_.name, tile);
  const std::string sizes = joined(built, ", ", [](const auto& it) { return "[" + joined(it) + "]"; });
  const std::string reason = plans_ != nullptr ? "an operator's steps choose their own"
                             : built.empty()   ? "it has no `partition` of fixed sizes"
                                               : "it was built for " + sizes;
  throw about_kernel(package_->manifest(), kernel_.name,
                     {Code::kContract, formatted("the tile [{}] was chosen, but {}", joined(tile), reason)});
}

[[gnu::hot]] void Launcher::launch(std::span<const cw_arg> args, const cw_launch_options& options) const {
  with_context([&] {
    PreparedCall call;
    std::array<cw_arg, kMaxParameters> views;
    args = as_views(args, views, call);
    if (plans_ != nullptr) [[unlikely]] {
      plan(args, options, call);
    } else if ((options.flags & CW_LAUNCH_CHECK) == 0) [[likely]] {
      call.function = memo_.recall(args, options, call.launch);
    }
    if (call.function == nullptr && call.plan == nullptr) [[unlikely]] {
      check(args, options, call, nullptr);
      if (call.function == nullptr) return;
    }
    if (call.owned != 0) return launch_tracked(call, ordering_of(options));
    call.run(ordering_of(options));
  });
}

void Launcher::prepare(std::span<const cw_arg> args, const cw_launch_options& options, PreparedCall& call,
                       Effects& effects) const {
  std::array<cw_arg, kMaxParameters> views;
  with_context([&] {
    args = as_views(args, views, call);
    plans_ != nullptr ? plan(args, options, call) : check(args, options, call, &effects);
  });
}

void Launcher::preload(Device& device) const {
  with_context([&] {
    if (plans_ != nullptr) {
      if (const auto obstacle = plans_->preload(device)) throw Error(Code::kDevice, *obstacle);
      return;
    }
    bool can_run = false;
    for (size_t variant = 0; variant < kernel_.variants.size(); ++variant)
      can_run |= code_.load(variant, device).function != nullptr;
    if (!can_run) throw Error(Code::kDevice, code_.load(0, device).obstacle);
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

inline void Launcher::launch_tracked(PreparedCall& call, Ordering ordering) const {
  std::array<Use, kMaxParameters> uses;
  size_t count = 0;
  for (uint64_t rest = call.owned; rest != 0; rest &= rest - 1) {
    const int index = std::countr_zero(rest);
    uses[count++] = call.owners[index]->tensor.use(is_written(kernel_.parameters[index].mode));
  }
  ordering.uses = std::span(uses).first(count);
  in_host_turn(ordering.uses, [&] { call.run(ordering); });
}

void Launcher::check_context(const PreparedCall& call, void* stream) const {
  with_context([&] {
    const DeviceLimits& limits = call.device->limits_on(stream);
    if (&limits == call.limits) return;
    const Variant& variant = *call.variant;
    if (limits.sms != call.limits->sms && (call.plan != nullptr || has_op(variant, Op::DeviceSms))) {
      fail(
          Code::kLimit,
          "it was prepared for {}, where device.sms is {}, but its stream is on {}; prepare or record it again on that "
          "stream",
          call.limits->name, call.limits->sms, limits.name);
    }
    const Geometry& geometry = call.launch.geometry;
    if (call.plan != nullptr || geometry.is_empty() || !runs_together(variant)) return;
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
  with_context([&] {
    if (call.function != nullptr) return call.function->launch(call.launch, ordering);
    if (call.plan == nullptr) return;
    Relocation relocation = call.relocation;
    call.device->run(*call.plan, relocation, call.lacks_arena, ordering);
  });
}

[[gnu::hot, gnu::noinline]] void Launcher::plan(std::span<const cw_arg> args, const cw_launch_options& options,
                                                PreparedCall& call) const {
  Arguments arguments(kernel_, args, options.device);
  Device& device = find_device(arguments.device);
  const bool flagged = (options.flags & CW_LAUNCH_CHECK) != 0;
  if (flagged) require_cpu_for_checking(device);
  const Site site{device, options.stream,
                  plans_->depends_on_context() ? device.limits_on(options.stream) : device.limits()};
  call.plan = plans_->find(arguments, site, flagged, call.relocation);
  const Plan& plan = *call.plan;
  for (const auto& [index, shape, size, view] : plan.outputs) {
    arguments.operands[index] = {size, shape.data(), nullptr, static_cast<int32_t>(shape.size())};
    arguments.views[index] = view;
  }
  if (arguments.omitted != 0)
    allocate_outputs(kernel_, *plan.variant, device.place(), options, arguments, call.owners, plans_->alignment());
  for (const Plan::Output& output : plan.outputs) {
    call.relocation.place(output.parameter, arguments.views[output.parameter].address);
    if (call.owners[output.parameter] != nullptr) call.owned |= uint64_t{1} << output.parameter;
  }
  const uint64_t arena = allocate_bytes(plan.arena_bytes, device.place(), options);
  place_arena(plan, arena, call.relocation);
  call.lacks_arena = arena == 0 && plan.arena_bytes > 0;
  call.device = &device;
  call.variant = plan.variant;
  if (plans_->depends_on_context()) call.limits = &site.limits;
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
  Planner planner(kernel_, arguments, site.limits.surroundings(), launch);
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
  VariantIndex::Search search(code_.index(), arguments);
  for (size_t variant = search.next(); variant < kernel_.variants.size(); variant = search.next()) {
    if (code_.accepts(variant, planner, site, Verdict(), function))
      return kernel_.tunings.empty() ? function : choose_tuned(variant, planner, site);
    search.learn(variant, planner.outcomes());
  }
  refuse(planner, site);
}

[[gnu::noinline]] const Function* Launcher::choose_tuned(size_t first, Planner& planner, const Site& site) const {
  const Function* function = nullptr;
  TunedOrder order(kernel_, site.limits.model, first, planner.binding());
  while (const std::optional<size_t> variant = order.next()) {
    if (code_.accepts(*variant, planner, site, Verdict(), function)) return function;
  }
  if (!code_.accepts(first, planner, site, Verdict(), function)) refuse(planner, site);
  return function;
}

void Launcher::refuse(Planner& planner, const Site& site) const {
  std::vector<Error> reasons;
  std::set<std::string> blamed;  // By the variants that take the call's dtypes and ranks.
  for (size_t variant = 0; variant < kernel_.variants.size(); ++variant) {
    std::optional<Error> reason;
    const Function* function = nullptr;
    code_.accepts(variant, planner, site, Verdict(reason), function);
    reasons.push_back(reason.value_or(Error(Code::kUsage, "the arguments changed during the call")));
    if (planner.outcomes() != nullptr) blamed.insert(reasons.back().argument);
  }
  Error error = combine_reasons(kernel_, reasons);
  if (blamed.size() == 1) error.argument = *blamed.begin();
  throw std::move(error);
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
