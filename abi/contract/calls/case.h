// One call of one variant, down to everything but the addresses and the elements of its tensors. Plain values.
#pragma once

#include <crosswarp/crosswarp.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "abi/contract/evaluate.h"

namespace crosswarp::calls {

// Of the elements of a tensor of integers.
enum class Order : uint8_t { kAny, kSorted, kDistinct };

// From `low` up to, but without, `high`. A long double holds every 64-bit integer.
struct Interval {
  long double low = 0;
  long double high = 0;
  Order order = Order::kAny;
  std::optional<long double> exception = {};  // One more value, which some elements have.

  // With equal ends, it has just that value, which may be a NaN.
  bool is_single() const { return !(low < high); }
  bool holds(long double value) const { return is_single() ? value == low : value >= low && value < high; }
  long double at(long double fraction) const { return is_single() ? low : low + ((high - low) * fraction); }
};

// What one parameter is given.
struct Given {
  cw_arg scalar = cw_arg_omitted();
  bool present = false;  // It is a tensor, and not None. The rest is about such a one.
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  int64_t offset = 0;              // Of the first element from an aligned address, in elements.
  std::optional<size_t> same_as;   // The parameter whose very view this is.
  std::optional<Interval> values;  // What its elements may be, if a setting says.

  int64_t size() const;
  // The least and the greatest offset of an element from the first.
  std::pair<int64_t, int64_t> reach() const;
};

struct Case {
  std::vector<Given> arguments;
  std::vector<int64_t> batch;
  int64_t sms = 0;
  std::vector<Outcome> outcomes;  // Of its Space's program.
  std::string flaw;               // Why it is no call at all, if it is none.
};

// A case as a launch takes it. It refers to the case.
class Passed {
 public:
  // `addresses` has one for each parameter: of its first element, if it has memory of its own. Without them, it makes
  // up addresses that have no memory, but are as far apart and as aligned as real ones would be.
  Passed(const Kernel& kernel, const Variant& variant, const Case& call, std::span<const uint64_t> addresses = {},
         DLDevice device = {kDLCPU, 0});
  Passed(const Passed&) = delete;
  Passed& operator=(const Passed&) = delete;

  std::span<const cw_arg> args() const { return args_; }

 private:
  std::vector<DLTensor> views_;
  std::vector<cw_arg> args_;
};

// "alpha = 2, x: f32[3] with strides [2], bias = None"
std::string describe(const Kernel& kernel, const Variant& variant, const Case& call);

}  // namespace crosswarp::calls
