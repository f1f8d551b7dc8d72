// Every call that one variant might be given, as a row of integers that can be drawn, repaired and shrunk alike.
//
// This folder is the one generator of calls. `crosswarp check` runs its calls, and the comparison of releases only
// holds them to contracts. A Space is constant once it has been narrowed; what uses it serves one thread.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "abi/contract/binding/geometry.h"
#include "abi/contract/calls/case.h"
#include "abi/contract/steps/callees.h"

namespace crosswarp::calls {

// No tensor is taken to have more elements, or a longer stride: no device has the memory.
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

// Of a huge call, which is run only in part. It is past 2^32, and as much as today's GPUs hold.
inline constexpr int64_t kMaxHugeElements = int64_t{1} << 34;

// NAME=VALUE, as `crosswarp check` takes it.
using Setting = std::pair<std::string, std::string>;

// The setting that gives the axes of `...`.
inline constexpr std::string_view kBatchName = "...";

// One thing that can vary between calls: a size, an integer scalar, or a choice such as a layout or a float.
struct Knob {
  // kAimed is never drawn. It is 0 unless a call is made for its sake.
  enum class Role : uint8_t { kSize, kScalar, kChoice, kAimed };

  Role role = Role::kChoice;
  int64_t low = 0;
  int64_t high = 0;                  // Included.
  std::optional<int64_t> plain = 0;  // What it is when nothing calls for another value.
  bool is_narrowed = false;

  bool holds(int64_t value) const { return value >= low && value <= high; }
  bool is_fixed() const { return low == high; }
  void narrow(int64_t least, int64_t most);
};

// A value for each knob.
using Point = std::vector<int64_t>;

enum class Purpose : uint8_t {
  kRun,      // Calls that are small and tame enough for the CPU device.
  kCompare,  // Any call: up to kMaxElements, with extreme scalars, for any number of SMs.
};

// It refers to its kernel, its variant and its device.
struct Space {
  // An integer is a node.
  struct Bound {
    std::optional<double> real;
    NodeId node = 0;
  };

  // What a tensor's elements, or a float scalar, may be.
  struct Range {
    Bound low;
    std::optional<Bound> high;
    Order order;
    std::string text;  // Empty if it is the contract's.
    std::optional<Bound> exception = {};
  };

  // A value for all of a tensor's elements, or for some among its usual ones.
  struct Fill {
    long double value;
    bool is_scattered = false;
  };

  // One parameter's knobs. Knob 0 is always 0, and stands for a choice that is not open.
  struct Slot {
    size_t value = 0;
    size_t absent = 0;
    size_t offset = 0;
    size_t padding = 0;
    size_t gap = 0;
    size_t rotation = 0;
    size_t reversed = 0;
    size_t broadcast = 0;
    size_t far_stride = 0;  // Of its outermost axis.
    size_t fill = 0;        // Which of `fills`, counting from 1.
    std::optional<std::vector<int64_t>> fixed_strides;
    std::optional<int64_t> fixed_offset;
    std::optional<Range> range;
  };

  struct Symbol {
    std::string name;
    size_t knob;
    std::vector<Node> axes;  // The Shape nodes that it is read from.
  };

  // A pair from `inplace`, whose knob makes the target the very view that the source is.
  struct Alias {
    size_t source;
    size_t target;
    size_t knob;
  };

  // The constants of `others` are worth trying too, as those of its callees are.
  Space(const Kernel& kernel, const Variant& variant, Callees callees, const DeviceLimits& device, Purpose purpose,
        std::span<const Variant* const> others = {});

  Case realize(const Point& point) const;
  // `point`, with as much of `call`'s sizes, integers and absent tensors as knobs can give.
  Point imitate(const Case& call, Point point) const;
  // The product of the sizes that are left to choose, as a matmul's work is.
  double work(const Point& point) const;
  // With these, the plainest call of a space is this very one.
  std::vector<Setting> settings_for(const Point& point) const;

  // These give the new knob's index.
  size_t add_choice(int64_t high);
  size_t add_size();

  const Kernel& kernel;
  const Variant& variant;
  Callees callees;  // All that the kernel calls.
  const DeviceLimits& device;
  Purpose purpose;
  // The variant's own, followed by those that settings add.
  std::vector<Node> program;
  std::vector<Expr> conditions;
  std::vector<std::string> followed;  // The names of the user's settings that it follows.
  std::set<int64_t> other_constants;  // The positive integers of `others`.
  std::vector<double> floats;         // What a float scalar's knob chooses among.
  std::vector<Fill> fills;

  std::vector<Knob> knobs{Knob{}};
  std::vector<Slot> slots;  // For each parameter.
  std::vector<Symbol> symbols;
  std::vector<Alias> aliases;
  size_t batch_rank = 0;
  std::vector<size_t> batch_axes;  // Any further axis has size 1.
  size_t sms = 0;                  // Without a knob, it is the device's.

 private:
  size_t add_aimed();
  void add_scalar(size_t index);
  void add_tensor(size_t index);
  void add_symbol(const Name& name);
};

}  // namespace crosswarp::calls
