#include "runtime/cuda/plans.h"

#include "runtime/cuda/enqueue.h"
#include "runtime/cuda/function.h"
#include "runtime/cuda/staging.h"
#include "runtime/launch/plan.h"

namespace crosswarp::cuda {
namespace {

// It lives on the launch's stack, and fills in one launch after another.
class PlanNodes final : public GraphNodes {
 public:
  PlanNodes(const Plan& plan, const Relocation& relocation, const StreamScope& scope)
      : plan_(plan), relocation_(relocation), scope_(scope) {
    count = plan.launches.size();
    topology = plan.topology;
  }

  [[gnu::hot]] GraphNode at(size_t index) override {
    const PlannedLaunch& planned = plan_.launches[index];
    if (planned.function == nullptr) return {.cleared = cleared_by(planned), .after = planned.after};
    planned.fill(relocation_, launch_);
    return {node_of(*planned.function, scope_, launch_, pointers_), launch_.parameters(), {}, planned.after};
  }

  void enqueue_each(void* stream) {
    for (const PlannedLaunch& planned : plan_.launches) {
      if (planned.function == nullptr) {
        clear(scope_, cleared_by(planned));
      } else {
        planned.fill(relocation_, launch_);
        planned.function->launch(launch_, {.stream = stream});
      }
    }
  }

 private:
  Region cleared_by(const PlannedLaunch& planned) const {
    return {relocation_(planned.cleared.address), planned.cleared.bytes};
  }

  const Plan& plan_;
  const Relocation& relocation_;
  const StreamScope& scope_;
  Launch launch_;
  ParameterPointers pointers_;
};

}  // namespace

[[gnu::hot]] void run_plan(Gpu& gpu, const Plan& plan, Relocation& relocation, bool lacks_arena,
                           const Ordering& ordering) {
  const StreamScope scope(gpu.contexts(), ordering.stream);
  enqueue_in_order(scope, gpu.tracker(), ordering, [&] {
    PoolMemory arena;
    if (lacks_arena) place_arena(plan, arena.allocate(gpu, scope, plan.arena_bytes), relocation);
    PlanNodes nodes(plan, relocation, scope);
    const bool may_keep = !plan.topology.empty() && scope.is_primary() && !is_capturing(scope.cu, scope.stream);
    if (!may_keep || !gpu.kept_graphs().launch(scope.cu, scope.stream, plan.hash, nodes))
      nodes.enqueue_each(ordering.stream);
  });
}

}  // namespace crosswarp::cuda
