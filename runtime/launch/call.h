// A prepared call, which has passed its checks, and a graph of them: what cw_call and cw_graph are.
// Each keeps its kernel and its owned tensors alive, and is constant once made, so any thread may launch it.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/launch/launcher.h"
#include "runtime/tensor/tensor.h"

namespace crosswarp {

// An owned tensor among a call's arguments.
struct Held {
  Tensor tensor;
  size_t parameter;
};

class Call {
 public:
  Call(std::shared_ptr<const Launcher> launcher, std::span<const cw_arg> args, const cw_launch_options& options);

  void launch() const;

 private:
  friend class Graph;

  // A tensor may have been frozen since.
  void check_writable() const;

  std::shared_ptr<const Launcher> launcher_;
  std::deque<Held> held_;
  std::optional<Tensor> arena_;  // An operator's temporaries, if the allocator gave none. Its use comes last.
  std::vector<Use> uses_;
  std::vector<void*> join_;
  Ordering ordering_;
  PreparedCall prepared_;
  Effects effects_;
};

class Graph {
 public:
  explicit Graph(std::vector<std::shared_ptr<const Call>> calls);

  void launch(Ordering ordering) const;

 private:
  // One launch of an operator, with its real addresses.
  struct Piece {
    std::unique_ptr<Launch> launch;
    std::unique_ptr<Function> function;
    Effects effects;
  };

  Step add_piece(const PlannedLaunch& planned, const Relocation& relocation);

  std::vector<std::shared_ptr<const Call>> calls_;
  std::deque<Piece> pieces_;
  std::vector<Use> uses_;
  std::vector<const Call*> context_bound_;  // Those whose checks went by their context.
  std::unique_ptr<Sequence> sequence_;      // Null if there is nothing to do.
};

}  // namespace crosswarp
