#include <vector>

#include "runtime/api/boundary.h"
#include "runtime/call.h"

using namespace crosswarp;

struct cw_call {
  std::shared_ptr<const Call> call;
};

struct cw_graph {
  Graph graph;
};

namespace {

const cw_launch_options& checked_options(const cw_launch_options* options) {
  static constexpr cw_launch_options kDefaults{};
  if (options == nullptr) return kDefaults;
  check_struct_size(*options, "cw_launch_options");
  if ((options->flags & ~uint64_t{CW_LAUNCH_BLOCKING}) != 0) {
    fail(Code::kUsage, "cw_launch_options.flags is {:#x}, which this library does not know", options->flags);
  }
  checked(options->join, options->join_count, "cw_launch_options.join");
  return *options;
}

bool is_owned(const cw_arg& arg) { return arg.kind == CW_ARG_TENSOR; }

// To the checks, an owned tensor is its view. Too many arguments are left for them to refuse.
class Views {
 public:
  template <class Found>
  Views(const Launcher& launcher, std::span<const cw_arg> given, Found found) : args_(given) {
    const std::vector<Parameter>& parameters = launcher.kernel().parameters;
    if (given.size() > parameters.size()) return;
    for (size_t i = 0; i < given.size(); ++i) {
      cw_arg& arg = copies_[i] = given[i];
      if (!is_owned(arg)) continue;
      const cw_tensor* owned = arg.value.tensor;
      arg.kind = CW_ARG_VIEW;
      arg.value.view = cw_tensor_view(owned);
      if (owned == nullptr) continue;
      const bool writes = is_written(parameters[i].mode);
      if (writes && !owned->tensor.is_writable()) arg.flags |= CW_ARG_READ_ONLY;
      found(owned->tensor, i, writes);
    }
    args_ = std::span(copies_).first(given.size());
  }

  std::span<const cw_arg> args() const { return args_; }

 private:
  std::array<cw_arg, kMaxParameters> copies_;
  std::span<const cw_arg> args_;
};

[[gnu::noinline]] void launch_owned(const Launcher& launcher, std::span<const cw_arg> args,
                                    const cw_launch_options& options) {
  std::array<cuda::Use, kMaxParameters> uses;
  size_t count = 0;
  const Views views(launcher, args,
                    [&](const Tensor& tensor, size_t, bool writes) { uses[count++] = tensor.use(writes); });
  launcher.launch(views.args(), options, std::span(uses).first(count));
}

}  // namespace

cw_error* cw_launch(const cw_kernel* kernel, const cw_arg* args, size_t count, const cw_launch_options* options) {
  return guarded([&] {
    const Launcher& launcher = *required(kernel, "kernel").launcher;
    const std::span given = checked(args, count, "args");
    if (count <= kMaxParameters && std::ranges::any_of(given, is_owned))
      return launch_owned(launcher, given, checked_options(options));
    launcher.launch(given, checked_options(options), {});
  });
}

cw_error* cw_call_prepare(const cw_kernel* kernel, const cw_arg* args, size_t count, const cw_launch_options* options,
                          cw_call** call) {
  return guarded([&] {
    cw_call*& prepared = result(call);
    const auto& launcher = required(kernel, "kernel").launcher;
    std::deque<Held> held;
    const Views views(*launcher, checked(args, count, "args"),
                      [&](const Tensor& tensor, size_t parameter, bool) { held.emplace_back(tensor, parameter); });
    prepared = new cw_call{std::make_shared<Call>(launcher, views.args(), std::move(held), checked_options(options))};
  });
}

cw_error* cw_call_launch(const cw_call* call) {
  return guarded([&] { required(call, "call").call->launch(); });
}

void cw_call_release(cw_call* call) { delete call; }

cw_error* cw_graph_create(const cw_call* const* calls, size_t count, cw_graph** graph) {
  return guarded([&] {
    cw_graph*& made = result(graph);
    std::vector<std::shared_ptr<const Call>> shared;
    for (const cw_call* call : checked(calls, count, "calls")) shared.push_back(required(call, "a call").call);
    made = new cw_graph{Graph(std::move(shared))};
  });
}

cw_error* cw_graph_launch(const cw_graph* graph, const cw_launch_options* options) {
  return guarded([&] { required(graph, "graph").graph.launch(ordering_of(checked_options(options))); });
}

void cw_graph_release(cw_graph* graph) { delete graph; }
