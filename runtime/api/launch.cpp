#include <vector>

#include "runtime/api/boundary.h"

using namespace crosswarp;

struct cw_call {
  std::shared_ptr<const Launcher> launcher;
  PreparedCall prepared;
  std::vector<void*> join;
  Ordering ordering;
};

namespace {

const cw_launch_options& checked(const cw_launch_options* options) {
  static constexpr cw_launch_options kDefaults{};
  if (options == nullptr) return kDefaults;
  check_struct_size(*options, "cw_launch_options");
  if ((options->flags & ~uint64_t{CW_LAUNCH_BLOCKING}) != 0) {
    fail(Code::kUsage, "cw_launch_options.flags is {:#x}, which this library does not know", options->flags);
  }
  if (options->join_count > 0) required(options->join, "cw_launch_options.join");
  return *options;
}

std::span<const cw_arg> checked(const cw_arg* args, size_t count) {
  if (count > 0) required(args, "args");
  return {args, count};
}

}  // namespace

cw_error* cw_launch(const cw_kernel* kernel, const cw_arg* args, size_t count, const cw_launch_options* options) {
  return guarded([&] { required(kernel, "kernel").launcher->launch(checked(args, count), checked(options)); });
}

cw_error* cw_call_prepare(const cw_kernel* kernel, const cw_arg* args, size_t count, const cw_launch_options* options,
                          cw_call** call) {
  return guarded([&] {
    cw_call*& prepared = result(call);
    auto fresh = std::make_unique<cw_call>(required(kernel, "kernel").launcher);
    fresh->launcher->prepare(checked(args, count), checked(options), fresh->prepared);
    fresh->ordering = ordering_of(checked(options));
    fresh->join.assign(fresh->ordering.join.begin(), fresh->ordering.join.end());
    fresh->ordering.join = fresh->join;
    prepared = fresh.release();
  });
}

cw_error* cw_call_launch(const cw_call* call) {
  return guarded([&] { required(call, "call").launcher->launch(call->prepared, call->ordering); });
}

void cw_call_release(cw_call* call) { delete call; }
