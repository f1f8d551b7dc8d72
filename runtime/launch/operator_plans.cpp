#include "runtime/launch/operator_plans.h"

#include "abi/base/hash.h"
#include "abi/base/try_lock.h"
#include "runtime/launch/plan_maker.h"

namespace crosswarp {
namespace {

// All that a plan depends on. It lives on the stack.
class PlanKey {
 public:
  void add(uint64_t word) {
    words_[size_++] = word;
    hash_ = mix(hash_, word);
  }

  std::span<const uint64_t> words() const { return std::span(words_).first(size_); }
  uint64_t hash() const { return hash_; }

 private:
  std::array<uint64_t, 2 + (kMaxParameters * (4 + (2 * kMaxRank)))> words_;
  size_t size_ = 0;
  uint64_t hash_ = 0;
};

// The first tensor that is the very same view as this one, which may be itself.
size_t first_twin(const Arguments& arguments, size_t index) {
  for (size_t other = 0; arguments.has_identical_views && other < index; ++other) {
    const bool has_elements = arguments.values[other].kind == CW_ARG_VIEW && arguments.operands[other].value > 0 &&
                              arguments.operands[index].value > 0;
    if (has_elements && is_identical(arguments.footprint(other), arguments.footprint(index))) return other;
  }
  return index;
}

void check_reach(const Parameter& parameter, const View& view) {
  const auto reach = static_cast<uint64_t>(std::max(view.high, -view.low) * view.item_size);
  if (reach < kZoneReach) return;
  throw Error(Code::kLimit,
              formatted("{} reaches {} bytes from its address, but an operator's tensors may reach {}", parameter.name,
                        reach, kZoneReach),
              parameter.name);
}

}  // namespace

OperatorPlans::OperatorPlans(const Package& package, const Kernel& kernel, const KernelCode& own_code)
    : kernel_(kernel), own_code_(own_code), callees_(callees_of(kernel, package.kernels())) {
  const auto note = [&](const Kernel& reached) {
    for (const Variant& variant : reached.variants) {
      depends_on_context_ |= crosswarp::depends_on_context(variant);
      for (const Argument& argument : variant.arguments) alignment_ = std::max(alignment_, alignment_of(argument));
    }
  };
  note(kernel);
  for (const auto& [name, callee] : callees_) {
    code_.try_emplace(callee, package, *callee);
    note(*callee);
  }
}

[[gnu::hot]] std::shared_ptr<const Plan> OperatorPlans::find(Arguments& arguments, const Site& site, bool is_checked,
                                                             Relocation& relocation) const {
  PlanKey key;
  key.add(reinterpret_cast<uint64_t>(&site.limits));
  key.add(is_checked ? 1 : 0);
  std::array<uint64_t, kMaxParameters> imaginary;
  for (size_t i = 0; i < arguments.count; ++i) {
    const cw_arg& value = arguments.values[i];
    if (value.kind != CW_ARG_VIEW) {
      key.add(value.kind);
      if (value.kind > CW_ARG_NONE) key.add(value.value.u);
      continue;
    }
    const Operand& tensor = arguments.operands[i];
    const View& view = arguments.views[i];
    const size_t zone = first_twin(arguments, i);
    const uint64_t low_bits = view.address & (alignment_ - 1);
    imaginary[i] = zone_address(zone) + low_bits;
    relocation.place(zone, view.address - low_bits);
    key.add(value.kind | (tensor.rank << 8) | (view.contiguous ? 1 << 16 : 0) |
            (uint64_t{std::bit_cast<uint32_t>(view.dtype)} << 32));
    key.add(imaginary[i]);
    for (int32_t axis = 0; axis < tensor.rank; ++axis) key.add(tensor.shape[axis]);
    for (int32_t axis = 0; !view.contiguous && axis < tensor.rank; ++axis) key.add(tensor.strides[axis]);
  }
  if (const TryLock lock(busy_); lock) {
    const Kept* found = kept_.begin() + (std::ranges::find(hashes_, key.hash()) - hashes_.begin());
    if (found != kept_.end() && std::ranges::equal(found->key, key.words())) return found->plan;
  }

  const auto moved = std::make_unique<Arguments>(arguments);
  for (size_t i = 0; i < arguments.count; ++i) {
    if (arguments.values[i].kind != CW_ARG_VIEW) continue;
    if (arguments.operands[i].value > 0) check_reach(kernel_.parameters[i], arguments.views[i]);
    moved->views[i].address = imaginary[i];
  }
  std::shared_ptr<const Plan> plan;
  try {
    plan = make(*moved, site, is_checked);
  } catch (const Error& error) {
    if (error.code == Code::kContract) make(arguments, site, is_checked);  // So that the message has real addresses.
    throw;
  }
  if (const TryLock lock(busy_); lock) {
    kept_[oldest_] = {{key.words().begin(), key.words().end()}, plan};
    hashes_[std::exchange(oldest_, (oldest_ + 1) % kKept)] = key.hash();
  }
  return plan;
}

[[gnu::noinline]] std::shared_ptr<const Plan> OperatorPlans::make(Arguments& arguments, const Site& site,
                                                                  bool is_checked) const {
  auto plan = std::make_shared<Plan>();
  PlanMaker maker(*this, site, *plan);
  Expansion expansion(callees_, maker, is_checked ? Expansion::kCheckedEffort : Expansion::kUsualEffort);
  const auto call = std::make_unique<PlannedCall>(kernel_, arguments, site.limits.surroundings());
  if (std::optional<StepRefusal> refusal = expansion.expand(*call)) throw std::move(refusal->error);
  plan->variant = &call->planner.variant();
  for (size_t i = 0; i < arguments.count; ++i) {
    const Operand& tensor = arguments.operands[i];
    if (arguments.is_omitted(i))
      plan->outputs.push_back({i, {tensor.shape, tensor.shape + tensor.rank}, tensor.value, arguments.views[i]});
  }
  plan->arena_alignment = std::max(expansion.arena().alignment(), alignment_);
  if (expansion.arena().bytes() > 0)
    plan->arena_bytes = expansion.arena().bytes() + plan->arena_alignment - kScratchAlignment;
  maker.order_shared_writes(kernel_);
  plan->finish();
  return plan;
}

std::optional<std::string> OperatorPlans::preload(Device& device) const {
  std::map<const Kernel*, std::optional<std::string>> done;
  return preload(kernel_, device, done);
}

std::optional<std::string> OperatorPlans::preload(const Kernel& kernel, Device& device,
                                                  std::map<const Kernel*, std::optional<std::string>>& done) const {
  if (const auto known = done.find(&kernel); known != done.end()) return known->second;
  std::vector<std::optional<std::string>> obstacles(kernel.variants.size());
  for (size_t i = 0; i < obstacles.size(); ++i) {
    for_each_call(kernel.variants[i], [&](const OperatorStep& step) {
      if (const auto its = preload(*callees_.at(step.callee), device, done))
        obstacles[i] = formatted("`{}`: {}", step.text, *its);
    });
    if (is_operator(kernel.variants[i])) continue;
    if (const Loaded& loaded = code_of(kernel).load(i, device); loaded.function == nullptr)
      obstacles[i] = loaded.obstacle;
  }
  return done[&kernel] =
             std::ranges::count(obstacles, std::optional<std::string>()) > 0 ? std::nullopt : obstacles.front();
}

}  // namespace crosswarp
