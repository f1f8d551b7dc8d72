#include "registry/compatibility/counterexample.h"

#include <algorithm>
#include <ranges>

#include "abi/contract/binding/explain.h"
#include "abi/contract/calls/arrangement.h"
#include "abi/contract/calls/shrink.h"

namespace crosswarp::compatibility {
namespace {

using calls::Case;
using calls::Knob;
using calls::Point;
using calls::Space;

constexpr size_t kFewCalls = 30;
constexpr size_t kManyCalls = 500;
constexpr size_t kMaxStarts = 4;
constexpr size_t kFewConstants = 64;

// The older release is held to all of kGpu. The newer is held to those of the block, and then told of the others,
// but for grid.x: with that, no block could ever be made smaller.
const DeviceLimits kLongGrids{
    "a GPU", {INT64_MAX, 65535, 65535}, kGpu.max_block, kGpu.max_threads, kGpu.max_shared, kGpu.sms, kGpu.capability};
const DeviceLimits kAnyGrids{
    "a GPU", {INT64_MAX, INT64_MAX, INT64_MAX}, kGpu.max_block, kGpu.max_threads, INT64_MAX, kGpu.sms, kGpu.capability};

// The older release's callers pass none of the parameters that the newer one adds.
Space space_for(const Variant& variant, const Upgrade& upgrade, bool is_older) {
  const auto& [kernel, variants, callees] = is_older ? upgrade.older : upgrade.newer;
  Space space(kernel, variant, callees, kGpu, calls::Purpose::kCompare,
              (is_older ? upgrade.newer : upgrade.older).variants);
  for (size_t i = upgrade.older.kernel.parameters.size(); i < space.slots.size(); ++i) {
    const Space::Slot& added = space.slots[i];
    const int64_t value = added.absent != 0                      ? 1
                          : is_float(variant.arguments[i].dtype) ? 0
                                                                 : kernel.parameters[i].default_int;
    space.knobs[std::max(added.absent, added.value)].narrow(value, value);
  }
  return space;
}

// Sizes at which a verdict may change: powers of two, and the neighbours of constants, among multiples too. It takes
// all of the variant's own constants, and `most` of the others'.
std::set<int64_t> edge_sizes(const Space& space, size_t most) {
  const auto others = space.other_constants | std::views::take(std::min(most, space.other_constants.size()));
  std::vector<int64_t> constants;
  std::ranges::copy(others, std::back_inserter(constants));
  std::set<int64_t> moduli{1};
  const auto is_size = [](const Node& it) {
    return it.op() == Op::Constant && it.value() > 0 && it.value() <= kMaxElements;
  };
  for (const Node& node : space.program) {
    if (is_size(node)) constants.push_back(node.value());
    if (node.op() == Op::Modulo && is_size(space.program[node.b()])) moduli.insert(space.program[node.b()].value());
  }
  std::set<int64_t> sizes{0, 3, 5, 6, 7, 9, 12, 15, 17, 100, 1025};
  for (int64_t power = 1; power <= kMaxElements; power *= 2) sizes.insert(power);
  for (const int64_t constant : constants) {
    sizes.insert({constant, 3 * constant});
    for (const int64_t step : moduli) sizes.insert({(constant - 1) / step * step, (constant / step + 1) * step});
  }
  return sizes;
}

// A variant for other dtypes says little, so its reason is given only if there is no other kind.
std::string summarise(std::vector<std::string> reasons) {
  constexpr size_t kShown = 4;
  const auto is_of_dtype = [](const std::string& reason) { return reason.find(" has dtype ") != std::string::npos; };
  if (!std::ranges::all_of(reasons, is_of_dtype)) std::erase_if(reasons, is_of_dtype);
  std::vector<std::string> shown;
  for (const std::string& reason : reasons) {
    if (shown.size() < kShown && std::ranges::count(shown, reason) == 0) shown.push_back(reason);
  }
  return joined(shown, "; ");
}

// "x=f32[8] with strides [2]", "y left out", "factor=1"
std::string describe_argument(const Space& space, const Case& call, size_t index, const cw_arg& arg) {
  const std::string& name = space.kernel.parameters[index].name;
  const calls::Given& given = call.arguments[index];
  const Argument& wanted = space.variant.arguments[index];
  if (arg.kind == CW_ARG_OMITTED) return name + " left out";
  if (arg.kind != CW_ARG_VIEW) return name + "=" + (arg.kind == CW_ARG_NONE ? "None" : describe_scalar(arg));
  if (given.same_as) return formatted("{}={} itself", name, space.kernel.parameters[*given.same_as].name);
  std::string text = formatted("{}={}[{}]", name, name_of(wanted.dtype), joined(given.shape));
  if (given.strides != calls::strides_for(given.shape)) text += formatted(" with strides [{}]", joined(given.strides));
  const uint64_t offset = given.offset * size_of(wanted.dtype);
  return offset == 0 ? text : formatted("{} aligned to only {} bytes", text, offset & -offset);
}

}  // namespace

Search::Search(const Variant& variant, const Upgrade& upgrade, bool may_differ)
    : upgrade_(upgrade),
      is_older_(std::ranges::count(upgrade.older.variants, &variant) > 0),
      may_differ_(may_differ),
      older_(upgrade.older),
      newer_(upgrade.newer),
      space_(space_for(variant, upgrade, is_older_)),
      generator_(space_, {}, 0) {
  uint64_t all = 0;
  for (size_t i = 0; i < older_.kernel.parameters.size(); ++i) {
    const Parameter& parameter = older_.kernel.parameters[i];
    if (parameter.mode != Mode::Out || parameter.default_kind == Default::None) continue;
    omissions_.insert(uint64_t{1} << i);
    all |= uint64_t{1} << i;
  }
  omissions_.insert(all);
}

bool Search::sample() {
  const Point& start = starts_.emplace_back(generator_.next().value_or(generator_.plainest()));
  attempt(start);
  vary_each(start);
  draw(kFewCalls);
  return has_break();
}

bool Search::examine(const Case& suspect) {
  const Point point = space_.imitate(suspect, generator_.plainest());
  if (attempt(point)) {
    // The proof does not choose floats, layouts and addresses.
    vary_each(point);
    if (starts_.size() < kMaxStarts && std::ranges::count(starts_, point) == 0) starts_.push_back(point);
  }
  // No knob gives its very strides, or the sizes of a long `...`.
  Case exact = space_.realize(point);
  for (size_t i = 0; i < exact.arguments.size(); ++i) {
    const calls::Given& wanted = suspect.arguments[i];
    double volume = 1;
    for (const int64_t size : wanted.shape) volume *= static_cast<double>(std::max<int64_t>(size, 1));
    if (volume > kMaxElements) return has_break();
    exact.arguments[i].shape = wanted.shape;
    exact.arguments[i].strides = wanted.strides.empty() ? calls::strides_for(wanted.shape) : wanted.strides;
  }
  attempt(exact, std::nullopt);
  return has_break();
}

void Search::sweep() {
  const std::set<int64_t> values = edge_sizes(space_, SIZE_MAX);
  for (const Point& start : starts_) {
    for (size_t knob = 0; knob < start.size(); ++knob) {
      if (space_.knobs[knob].role != Knob::Role::kChoice) sweep(start, knob, values);
    }
  }
  draw(kManyCalls);
}

// Between a value that is accepted and one that is not, it bisects for the edge.
void Search::sweep(Point at, size_t knob, const std::set<int64_t>& values) {
  const auto accepts = [&](int64_t value) { return space_.knobs[knob].holds(at[knob] = value) && attempt(at); };
  int64_t last = 0;
  bool was_accepted = accepts(last);
  for (const int64_t value : values) {
    if (has_break()) return;
    const bool is_accepted = accepts(value);
    for (int64_t high = value; is_accepted != was_accepted && high - last > 1;) {
      const int64_t middle = last + ((high - last) / 2);
      (accepts(middle) == was_accepted ? last : high) = middle;
    }
    last = value;
    was_accepted = is_accepted;
  }
}

void Search::draw(size_t count) {
  for (std::optional<Point> point; count > 0 && !has_break() && (point = generator_.next()); --count) attempt(*point);
}

void Search::vary_each(const Point& start) {
  const std::set<int64_t> sizes = edge_sizes(space_, kFewConstants);
  for (size_t i = 0; i < start.size(); ++i) {
    const Knob& knob = space_.knobs[i];
    std::vector<int64_t> values;
    if (knob.role == Knob::Role::kChoice) {
      std::ranges::copy(std::views::iota(knob.low, knob.high + 1), std::back_inserter(values));
    } else {
      // An empty tensor makes a poor example, so 0 comes late.
      values.assign(std::next(sizes.begin()), sizes.end());
      values.insert(values.end(), {0, -1, knob.low, knob.high});
    }
    Point next = start;
    for (const int64_t value : values) {
      if (gravest_ && gravest_->kind == Counterexample::Kind::kRefused) return;
      next[i] = value;
      if (value != start[i] && knob.holds(value)) attempt(next);
    }
  }
}

std::vector<cw_arg> Search::arguments(const calls::Passed& passed, uint64_t omitted) const {
  std::vector<cw_arg> args(older_.kernel.parameters.size(), cw_arg_omitted());
  for (size_t i = 0; i < args.size(); ++i) {
    if (((omitted >> i) & 1) == 0) args[i] = passed.args()[i];
  }
  return args;
}

// The gravest thing that the upgrade does to the call, with or without its outputs.
std::optional<Search::Finding> Search::judge(const Case& call, bool& is_accepted) {
  using enum Counterexample::Kind;
  std::optional<Finding> worst;
  const calls::Passed passed(space_.kernel, space_.variant, call);
  for (const uint64_t omitted : omissions_) {
    const std::vector<cw_arg> args = arguments(passed, omitted);
    const auto run = [&](const Release& release, const DeviceLimits& device) {
      return calls::dry_run(release.kernel, release.variants, release.callees, args, device, call.sms);
    };
    // The variant that accepts is tried first next time.
    const auto accepts = [&](Release& release, const DeviceLimits& device) {
      const Variant* accepted = run(release, device).accepted;
      if (accepted != nullptr) std::iter_swap(release.variants.begin(), std::ranges::find(release.variants, accepted));
      return accepted != nullptr;
    };
    if (run({space_.kernel, {&space_.variant}, space_.callees}, kGpu).accepted == nullptr) {
      if (omitted == 0) break;  // Nor will it take the call without its outputs.
      continue;
    }
    if (!is_older_ && !accepts(older_, kGpu)) continue;
    is_accepted = true;
    std::optional<Counterexample::Kind> kind;
    if (!accepts(newer_, kLongGrids)) {
      kind = accepts(newer_, kAnyGrids) ? kExceedsDevice : kRefused;
    } else if (may_differ_ && omitted != 0 &&
               run(upgrade_.older, kGpu).outputs != run(upgrade_.newer, kLongGrids).outputs) {
      kind = kOtherOutput;
    }
    if (kind && (!worst || kind > worst->kind)) worst = {*kind, call, omitted};
  }
  return worst;
}

bool Search::attempt(const Case& call, std::optional<Point> point) {
  bool is_accepted = false;
  std::optional<Finding> found = call.flaw.empty() ? judge(call, is_accepted) : std::nullopt;
  if (found && (!gravest_ || found->kind > gravest_->kind)) {
    gravest_ = std::move(found);
    gravest_point_ = std::move(point);
  }
  return is_accepted;
}

std::optional<Counterexample> Search::result() {
  if (!gravest_) return std::nullopt;
  const auto count_empty = [](const Case& call) { return std::ranges::count(call.arguments, 0, &calls::Given::size); };
  const auto shows_it = [&](const Point& point) {
    bool is_accepted = false;
    std::optional<Finding> found = judge(space_.realize(point), is_accepted);
    if (!found || found->kind != gravest_->kind || count_empty(found->call) > count_empty(gravest_->call)) return false;
    gravest_ = std::move(found);
    return true;
  };
  if (gravest_point_) calls::shrink(space_, generator_, *gravest_point_, shows_it);
  return Counterexample{gravest_->kind, explain(*gravest_)};
}

std::string Search::explain(const Finding& finding) const {
  const Case& call = finding.call;
  const calls::Passed passed(space_.kernel, space_.variant, call);
  const std::vector<cw_arg> args = arguments(passed, finding.omitted);
  const auto run = [&](const Release& release, const DeviceLimits& device) {
    return calls::dry_run(release.kernel, release.variants, release.callees, args, device, call.sms, true);
  };
  const auto describe = [&](size_t index) { return describe_argument(space_, call, index, args[index]); };
  const std::string text =
      formatted("{}({}){}", space_.kernel.name, joined(std::views::iota(size_t{0}, args.size()), ", ", describe),
                call.sms == kGpu.sms ? "" : formatted(" with device.sms = {}", call.sms));
  switch (finding.kind) {
    case Counterexample::Kind::kOtherOutput:
      return formatted("{} gave {}, and now gives {}", text, run(upgrade_.older, kGpu).outputs,
                       run(upgrade_.newer, kLongGrids).outputs);
    case Counterexample::Kind::kRefused:
      return formatted("{} is now refused: {}", text, summarise(run(upgrade_.newer, kAnyGrids).reasons));
    default:
      return formatted("{} no longer fits the device: {}", text, summarise(run(upgrade_.newer, kLongGrids).reasons));
  }
}

}  // namespace crosswarp::compatibility
