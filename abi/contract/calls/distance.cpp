#include "abi/contract/calls/distance.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace crosswarp::calls {
namespace {

// Of one case, at scale 1.
constexpr double kMaxCaseElements = 0x1p18;
constexpr double kMaxWork = 0x1p18;
constexpr double kMaxLongWork = 0x1p23;
constexpr double kMaxThreads = 0x1p14;
constexpr double kMaxBlocks = 0x1p7;

// So that a search meets the contract first, and only then makes the call smaller.
constexpr double kExcessWeight = 0.01;
constexpr double kFlawed = 1000;

double cost_of(double gap) { return gap > 0 ? 1 + std::log1p(gap) : 0; }

// The branch distance of search-based testing: how far a node is from being true, and from being false.
struct Gap {
  double to_true;
  double to_false;
};

Gap gap_of(const Node& node, Outcome outcome, const Case& call, const std::vector<Gap>& gaps) {
  const auto value = static_cast<double>(outcome.value);
  const Gap as_number = outcome.ok() ? Gap{value == 0 ? 1.0 : 0, cost_of(std::abs(value))} : Gap{kFlawed, kFlawed};
  if (node_operand_count(node.op()) == 0 || !outcome.ok()) return as_number;
  const Gap a = gaps[node.a()];
  const Gap b = gaps[node.b()];
  const auto over =
      static_cast<double>(static_cast<long double>(call.outcomes[node.a()].value) - call.outcomes[node.b()].value);
  switch (node.op()) {
    case Op::Not: return {a.to_false, a.to_true};
    case Op::And: return {a.to_true + b.to_true, std::min(a.to_false, b.to_false)};
    case Op::Or: return {std::min(a.to_true, b.to_true), a.to_false + b.to_false};
    case Op::Less: return {cost_of(over + 1), cost_of(-over)};
    case Op::LessEqual: return {cost_of(over), cost_of(1 - over)};
    case Op::Equal: return {cost_of(std::abs(over)), as_number.to_false};
    case Op::NotEqual: return {as_number.to_true, cost_of(std::abs(over))};
    default: return as_number;
  }
}

Dim3 values_of(const Extent& nodes, const Case& call) {
  return {call.outcomes[nodes.x()].value, call.outcomes[nodes.y()].value, call.outcomes[nodes.z()].value};
}

double product_of(const Dim3& sizes) { return static_cast<double>(volume(sizes)); }

double from_conditions(const Goal& goal, const Space& space, const Case& call) {
  std::vector<Gap> gaps;
  gaps.reserve(call.outcomes.size());
  for (const Node& node : space.program) gaps.push_back(gap_of(node, call.outcomes[gaps.size()], call, gaps));
  double total = 0;
  for (const Expr& condition : space.conditions) total += gaps[condition.node].to_true;
  const Dim3 grid = grid_of(space.variant, call);
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    total += cost_of(static_cast<double>(goal.blocks[axis]) - static_cast<double>(grid[axis]));
  }
  return total;
}

double excess(const Goal& goal, const Space& space, const Point& point, const Case& call) {
  if (space.purpose != Purpose::kRun) return 0;
  const Variant& variant = space.variant;
  double elements = 0;
  double widest = 1;
  for (const Given& given : call.arguments) {
    if (!given.present) continue;
    const auto [low, high] = given.reach();
    elements += static_cast<double>(std::max(given.size(), given.offset + high - low + 1));
    widest = std::max({widest, static_cast<double>(given.size()), static_cast<double>(high - low)});
  }
  for (const Scratch& scratch : variant.scratch)
    elements += static_cast<double>(call.outcomes[scratch.bytes].value) / 4;
  if (goal.is_huge) return std::log(std::max({widest / kMaxHugeElements, elements / (16.0 * kMaxHugeElements), 1.0}));
  const double blocks = product_of(grid_of(variant, call));
  const double threads = blocks * product_of(values_of(variant.block, call));
  const auto over = [&](double found, double most) { return std::log(std::max(found / (most * goal.scale), 1.0)); };
  return over(elements, kMaxCaseElements) + over(space.work(point), goal.is_long ? kMaxLongWork : kMaxWork) +
         over(threads, kMaxThreads) + over(blocks, kMaxBlocks);
}

double count_empty(const Space& space, const Point& point) {
  double count = 0;
  for (size_t i = 0; i < point.size(); ++i)
    count += space.knobs[i].role == Knob::Role::kSize && point[i] == 0 && space.knobs[i].holds(1) ? 1 : 0;
  return count;
}

DryRun try_on(const Variant* variant, const Space& space, const Case& call, bool with_reason = false) {
  const Passed passed(space.kernel, space.variant, call);
  return dry_run(space.kernel, std::span(&variant, 1), space.callees, passed.args(), space.device, call.sms,
                 with_reason);
}

}  // namespace

Dim3 grid_of(const Variant& variant, const Case& call) { return values_of(variant.grid, call); }

std::string targets_of(const Manifest& manifest, const Variant& variant) {
  std::set<std::string> targets;
  for (const uint32_t image : variant.images) targets.insert(manifest.images[image].target);
  return joined(targets);
}

std::vector<const Variant*> rivals_of(const Manifest& manifest, const Kernel& kernel, size_t variant) {
  const Variant& own = kernel.variants[variant];
  const std::string targets = targets_of(manifest, own);
  std::vector<const Variant*> rivals;
  for (const Variant& earlier : std::span(kernel.variants).first(variant)) {
    if (std::ranges::equal(earlier.arguments, own.arguments, {}, &Argument::dtype, &Argument::dtype) &&
        targets_of(manifest, earlier) == targets) {
      rivals.push_back(&earlier);
    }
  }
  return rivals;
}

double distance_to(const Goal& goal, const Space& space, const Point& point, const Case& call) {
  const double unmet = from_conditions(goal, space, call) + (goal.is_full ? count_empty(space, point) : 0);
  if (!call.flaw.empty()) return unmet + kFlawed;
  const auto takes_it = [&](const Variant* rival) { return try_on(rival, space, call).accepted != nullptr; };
  // A call that shows an operator's flaw is one to run.
  const auto is_wanted = [&] {
    const DryRun run = try_on(&space.variant, space, call);
    return run.accepted != nullptr || (run.is_flawed && space.purpose == Purpose::kRun);
  };
  const auto rivals = static_cast<double>(goal.rivals.size());
  // The launch's own checks have the last word, but tell only yes or no.
  const double refusals =
      unmet > 0 || !is_wanted() ? 1 + rivals : static_cast<double>(std::ranges::count_if(goal.rivals, takes_it));
  return unmet + refusals + (kExcessWeight * excess(goal, space, point, call));
}

std::string explain_distance(const Goal& goal, const Space& space, const Point& point) {
  const Case call = space.realize(point);
  if (!call.flaw.empty()) return call.flaw;
  if (const DryRun run = try_on(&space.variant, space, call, true); run.accepted == nullptr) return run.reasons.front();
  for (const Expr& condition : space.conditions) {
    const Outcome outcome = call.outcomes[condition.node];
    if (!outcome.ok() || outcome.value == 0) return condition.text + " cannot be met";
  }
  return formatted("it is too large: a case may have {:.0f} elements, {:.0f} threads and {:.0f} blocks",
                   kMaxCaseElements * goal.scale, kMaxThreads * goal.scale, kMaxBlocks * goal.scale);
}

}  // namespace crosswarp::calls
