// Makes up calls of one variant: the plainest first, then edges, then random ones.
//
// Each is drawn without regard to the contract, and then repaired by a local search until the variant accepts it.
// The same space and seed give the same calls. One generator serves one thread.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "abi/contract/calls/distance.h"
#include "abi/contract/calls/random.h"

namespace crosswarp::calls {

// It refers to its space.
class Generator {
 public:
  Generator(const Space& space, const std::vector<const Variant*>& rivals, uint64_t seed);

  // Why it has no call that can be run whole, or "". It may still have huge ones.
  const std::string& obstacle() const { return obstacle_; }
  // Whether its calls are ones that a rival accepts too, since no others were found.
  bool is_shadowed() const { return is_shadowed_; }

  // One that is unlike all before it, while any can be found.
  std::optional<Point> next();

  // Whether it could have been one of them.
  bool allows(const Point& point) const;

  // Makes the knobs as large as it allows, up to `most`. They first grow by one factor, which keeps them in proportion,
  // and divisible by whatever they were.
  Point grown(const Point& from, const std::vector<size_t>& knobs, int64_t most) const;

  // From now on, a call may be of any size.
  void allow_huge() { goal_.is_huge = true; }

  // Every knob at its plainest, whether or not the variant accepts that.
  Point plainest() const;

 private:
  // What one case is for.
  struct Aim {
    enum class Sizes : uint8_t { kSmall, kOnes, kRandom };

    Sizes sizes = Sizes::kRandom;
    std::optional<std::pair<size_t, int64_t>> pinned;  // A knob, and its value.
    Dim3 blocks{};
    std::optional<size_t> lengthened;  // A size.
  };

  bool find_first(Goal goal);
  bool find_huge();
  void plan();
  bool lengthen(Point& point, size_t size) const;
  Point draw(const Aim& aim);
  int64_t draw_size();
  bool repair(Point& point, const Goal& goal, std::optional<size_t> pinned, int steps);
  int64_t nudge(const Knob& knob, int64_t value, const Case& call);

  const Space& space_;
  Random random_;
  Goal goal_;
  std::vector<int64_t> boundaries_;  // Sizes from the contract's constants, at which its verdict may change.
  std::optional<Point> first_;
  std::deque<Aim> aims_;
  std::set<std::vector<Setting>> seen_;
  std::string obstacle_;
  bool is_shadowed_ = false;
};

}  // namespace crosswarp::calls
