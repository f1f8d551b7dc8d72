#include "abi/contract/calls/generator.h"

#include <algorithm>
#include <array>
#include <bit>

namespace crosswarp::calls {
namespace {

using Role = Knob::Role;

constexpr int kFirstSteps = 2000;  // Of a search for the first call, which nothing can stand in for.
constexpr int kFirstTries = 3;
constexpr int kSteps = 400;
constexpr int kPatience = 50;  // Random aims in a row that may give nothing new.

constexpr int64_t kLargestPower = 13;
constexpr int64_t kLargestBoundary = int64_t{1} << 24;
constexpr int64_t kLargestScalar = 100;  // It may count a loop.
// A loop must go round this often to reuse each stage of a deep pipeline. With steps of 128, it needs this size.
constexpr int64_t kManyRounds = 9;
constexpr int64_t kLongSize = 1201;
// No power of two divides these, and no two sizes are equal, so that axes which are mixed up show.
constexpr std::array<int64_t, 6> kPlainSizes{5, 7, 3, 9, 11, 13};

int64_t within(const Knob& knob, int64_t value) { return std::clamp(value, knob.low, knob.high); }

void add_boundaries(std::span<const Node> program, std::vector<int64_t>& boundaries) {
  for (const Node& node : program) {
    const bool counts = node.op() == Op::Constant && node.value() > 1 && node.value() <= kLargestBoundary;
    if (counts && std::ranges::count(boundaries, node.value()) == 0) boundaries.push_back(node.value());
  }
}

}  // namespace

Generator::Generator(const Space& space, const std::vector<const Variant*>& rivals, uint64_t seed)
    : space_(space), random_(seed, 0), boundaries_{32} {
  add_boundaries(space.program, boundaries_);
  for (const Variant* rival : rivals) add_boundaries(rival->program, boundaries_);
  boundaries_.insert(boundaries_.end(), space.other_constants.begin(), space.other_constants.end());
  constexpr Dim3 kOneBlock{1, 1, 1};
  // The command that repeats a huge call's failure fixes every size, and counts on the rest being left as it is.
  const auto is_set = [](const Knob& knob) { return knob.role != Role::kSize || knob.is_fixed(); };
  const auto is_plain_within = [&](const Goal& goal) {
    return distance_to(goal, space_, plainest(), space_.realize(plainest())) == 0;
  };
  if (space.purpose == Purpose::kRun && std::ranges::all_of(space.knobs, is_set) &&
      !is_plain_within({.scale = kMaxScale}) && find_huge())
    return;
  // A matmul with no K is small at any scale, and the first call's scale is that of all the rest.
  const auto find_among = [&](const std::vector<const Variant*>& others) {
    return (space.purpose == Purpose::kRun && find_first({.rivals = others, .blocks = kOneBlock, .is_full = true})) ||
           find_first({.rivals = others, .blocks = kOneBlock});
  };
  if (!find_among(rivals)) {
    is_shadowed_ = !rivals.empty() && find_among({});
    if (!is_shadowed_ && !find_first({})) {
      if (space.purpose == Purpose::kRun) find_huge();
      return;
    }
  }
  obstacle_.clear();
  goal_.blocks = {};
  plan();
}

// At the least scale that has one.
bool Generator::find_first(Goal goal) {
  if (space_.purpose != Purpose::kRun) goal.scale = kMaxScale;  // Size is no object, so one scale will do.
  // The command that repeats a failure counts on the plainest call being left as it is.
  const Case plain = space_.realize(plainest());
  const bool plain_will_do = distance_to({goal.rivals, kMaxScale, goal.blocks}, space_, plainest(), plain) == 0;
  while (plain_will_do && distance_to(goal, space_, plainest(), plain) > 0) goal.scale *= 4;
  for (; goal.scale <= kMaxScale; goal.scale *= 4) {
    for (int attempt = 0; attempt < kFirstTries; ++attempt) {
      Point point = attempt == 0 ? plainest() : draw({});
      if (repair(point, goal, std::nullopt, kFirstSteps)) {
        first_ = std::move(point);
        goal_ = std::move(goal);
        return true;
      }
      if (attempt == 0) obstacle_ = explain_distance(goal, space_, point);
    }
  }
  return false;
}

bool Generator::find_huge() {
  Point point = plainest();
  if (!repair(point, {.is_huge = true}, std::nullopt, kFirstSteps)) return false;
  obstacle_ = explain_distance({.scale = kMaxScale}, space_, point);
  first_ = std::move(point);
  allow_huge();
  return true;
}

// The most telling come first, for a run of few cases.
void Generator::plan() {
  using Sizes = Aim::Sizes;
  const Extent& grid = space_.variant.grid;
  const std::array nodes{grid.x(), grid.y(), grid.z()};
  Dim3 several{};
  for (size_t axis = 0; axis < nodes.size(); ++axis) {
    if (space_.program[nodes[axis]].op() != Op::Constant) several[axis] = 2;
  }
  aims_.push_back({.sizes = Sizes::kOnes});
  aims_.push_back({.sizes = Sizes::kSmall, .blocks = several});
  for (size_t i = 0; i < space_.knobs.size() && space_.purpose == Purpose::kRun; ++i) {
    if (space_.knobs[i].role == Role::kSize) aims_.push_back({.sizes = Sizes::kOnes, .lengthened = i});
  }
  for (const int64_t size : {0, 1}) {
    for (size_t i = 0; i < space_.knobs.size(); ++i) {
      const Knob& knob = space_.knobs[i];
      if (knob.role != Role::kSize || !knob.holds(size)) continue;
      aims_.push_back({.sizes = Sizes::kSmall, .pinned = std::pair(i, size)});
      aims_.push_back({.blocks = size == 0 ? several : Dim3{}});
    }
  }
  for (size_t axis = 0; axis < nodes.size(); ++axis) {
    if (several[axis] != 0) aims_.emplace_back(Sizes::kSmall).blocks[axis] = 3;
  }
  const Knob& rank = space_.knobs[space_.batch_rank];
  for (int64_t axes = rank.low; axes <= rank.high; ++axes) {
    if (axes != rank.plain) aims_.push_back({.sizes = Sizes::kSmall, .pinned = std::pair(space_.batch_rank, axes)});
  }
}

std::optional<Point> Generator::next() {
  if (!first_) return std::nullopt;
  if (seen_.empty()) {
    seen_.insert(space_.settings_for(*first_));
    return first_;
  }
  for (int patience = kPatience; patience > 0;) {
    Aim aim;
    if (aims_.empty()) {
      --patience;
    } else {
      aim = aims_.front();
      aims_.pop_front();
    }
    Goal goal = goal_;
    goal.blocks = aim.blocks;
    goal.is_full &= aim.sizes != Aim::Sizes::kRandom && !aim.pinned;
    Point point = draw(aim);
    const std::optional<size_t> pinned = aim.pinned ? std::optional(aim.pinned->first) : std::nullopt;
    bool is_found = repair(point, goal, pinned, kSteps);
    // Where one tile is all the work that a case may do, several must still be tried.
    goal.is_long = true;
    if (!is_found && goal.is_full) is_found = repair(point, goal, pinned, kSteps);
    if (aim.lengthened) {
      if (!is_found) point = *first_;
      is_found = lengthen(point, *aim.lengthened);
    }
    if (is_found && seen_.insert(space_.settings_for(point)).second) return point;
  }
  return std::nullopt;
}

bool Generator::allows(const Point& point) const {
  Goal goal = goal_;
  goal.is_full = false;
  goal.is_long = true;
  return distance_to(goal, space_, point, space_.realize(point)) == 0;
}

Point Generator::grown(const Point& from, const std::vector<size_t>& knobs, int64_t most) const {
  Point best = from;
  const auto attempt = [&](auto change) {
    Point point = best;
    for (const size_t knob : knobs) {
      change(point[knob], std::max<int64_t>(from[knob], 1));
      if (point[knob] > most || !space_.knobs[knob].holds(point[knob])) return false;
    }
    if (!allows(point)) return false;
    best = std::move(point);
    return true;
  };
  int64_t factor = 0;
  const auto raise_factor = [&](int64_t step) {
    const bool is_allowed = attempt([&](int64_t& value, int64_t first) { value = first * (factor + step); });
    if (is_allowed) factor += step;
    return is_allowed;
  };
  int64_t unit = 1;
  for (const size_t knob : knobs) unit = std::max(unit, from[knob]);
  for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(most / unit)); step > 0; step /= 2) {
    // The round sizes may all be a rival's.
    if (!raise_factor(step) && factor == 0) raise_factor(step + 1);
  }
  for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(unit)); step > 0; step /= 2)
    attempt([&](int64_t& value, int64_t /*first*/) { value += step; });
  return best;
}

// A size that the grid covers needs no long loop.
bool Generator::lengthen(Point& point, size_t size) const {
  const auto grid_at = [&](const Point& at) { return grid_of(space_.variant, space_.realize(at)); };
  const int64_t unit = std::clamp<int64_t>(point[size], 1, INT32_MAX);
  const int64_t many = unit * kManyRounds;
  const Point longest = grown(point, {size}, (kLongSize + unit - 1) / unit * unit);
  const bool is_looped = longest[size] > many && grid_at(longest) == grid_at(point);
  point = is_looped ? longest : grown(point, {size}, many);
  return is_looped || (unit > 1 && point[size] == many);
}

Point Generator::plainest() const {
  Point point;
  size_t sizes = 0;
  for (const Knob& knob : space_.knobs) {
    point.push_back(within(knob, knob.plain ? *knob.plain : kPlainSizes.at(sizes++ % kPlainSizes.size())));
  }
  return point;
}

Point Generator::draw(const Aim& aim) {
  const int64_t largest_scalar = space_.purpose == Purpose::kRun ? kLargestScalar : INT64_MAX;
  Point point = plainest();
  // Some cases are odd in one way, and some in many.
  const int64_t rarity = random_.between(2, 5);
  for (size_t i = 0; i < point.size(); ++i) {
    const Knob& knob = space_.knobs[i];
    if (knob.role == Role::kAimed) continue;
    if (knob.role == Role::kChoice) {
      if (random_.one_in(rarity))
        point[i] = knob.high == 1 ? within(knob, 1 - point[i]) : random_.between(knob.low, knob.high);
    } else if (knob.role == Role::kSize && aim.sizes == Aim::Sizes::kOnes) {
      point[i] = within(knob, 1);
    } else if (aim.sizes != Aim::Sizes::kRandom || (knob.plain && random_.one_in(2))) {
      continue;
    } else if (knob.is_narrowed) {
      point[i] = random_.one_in(4) ? knob.high : random_.between(knob.low, knob.high);
    } else if (knob.role == Role::kScalar) {
      point[i] = within(knob, draw_size() % largest_scalar * (random_.one_in(8) ? -1 : 1));
    } else {
      point[i] = within(knob, draw_size());
    }
  }
  if (aim.pinned) point[aim.pinned->first] = aim.pinned->second;
  return point;
}

int64_t Generator::draw_size() {
  const int64_t power = int64_t{1} << random_.between(3, space_.purpose == Purpose::kRun ? kLargestPower : 40);
  const int64_t boundary = random_.among(boundaries_) * random_.between(1, 3);
  switch (random_.between(0, 4)) {
    case 0: return random_.between(1, 9);
    case 1: return boundary + random_.between(-1, 1);
    case 2: return random_.between(boundary / 2, boundary);
    case 3: return power + random_.between(-1, 1);
    default: return random_.between(power / 2, power);
  }
}

// Keeps each random change that brings the point nearer.
bool Generator::repair(Point& point, const Goal& goal, std::optional<size_t> pinned, int steps) {
  std::vector<size_t> movable;
  for (size_t i = 0; i < point.size(); ++i) {
    const Knob& knob = space_.knobs[i];
    // A size has many more values worth trying than a choice has.
    if (!knob.is_fixed() && i != pinned && knob.role != Role::kAimed)
      movable.insert(movable.end(), knob.role == Role::kChoice ? 1 : 6, i);
  }
  Case call = space_.realize(point);
  double best = distance_to(goal, space_, point, call);
  for (int step = 0; step < steps && best > 0 && !movable.empty(); ++step) {
    // A size of 0 meets most conditions and tests little, so it is a last resort. So is changing two things.
    const bool is_late = step > steps / 2;
    Point moved = point;
    for (int changes = is_late && random_.one_in(2) ? 2 : 1; changes > 0; --changes) {
      const size_t i = random_.among(movable);
      const Knob& knob = space_.knobs[i];
      const int64_t value = nudge(knob, point[i], call);
      moved[i] = within(knob, knob.role == Role::kSize && !is_late ? std::max<int64_t>(value, 1) : value);
    }
    Case other = space_.realize(moved);
    if (const double distance = distance_to(goal, space_, moved, other); distance < best) {
      best = distance;
      point = std::move(moved);
      call = std::move(other);
    }
  }
  return best == 0;
}

int64_t Generator::nudge(const Knob& knob, int64_t value, const Case& call) {
  if (knob.role == Role::kChoice) return random_.one_in(2) ? *knob.plain : random_.between(knob.low, knob.high);
  constexpr int64_t kFar = int64_t{1} << 40;
  const auto any_value = [&] { return std::clamp(random_.among(call.outcomes).value, -kFar, kFar); };
  value = std::clamp(value, -kFar, kFar);
  const int64_t other = random_.one_in(2) ? any_value() : random_.among(boundaries_);
  const int64_t unit = std::max<int64_t>(std::abs(other), 1);
  const int64_t sign = random_.one_in(2) ? 1 : -1;
  switch (random_.between(0, 7)) {
    case 0: return other + random_.between(-1, 1);
    case 1: return (value + unit - 1) / unit * unit;
    case 2: return value / unit * unit;
    case 3: return value + (sign * (other - any_value()));
    case 4: return value + (sign * (int64_t{1} << random_.between(0, 4)));
    case 5: return value / random_.between(2, 8);
    case 6: return value * random_.between(2, 4);
    default: return draw_size();
  }
}

}  // namespace crosswarp::calls
