#include "abi/contract/steps/frame.h"

#include <memory>

#include "abi/contract/binding/explain.h"

namespace crosswarp {
namespace {

// How a refusal leaves the walk. An Error that gets out is the sink's own, such as a damaged image.
struct Refused : std::exception {
  explicit Refused(StepRefusal refusal) : refusal(std::move(refusal)) {}
  StepRefusal refusal;
};

// Whatever `action` refuses of the operator's own expressions and views is a flaw.
void as_flaw(auto context, auto action) {
  try {
    within(context, action);
  } catch (Error& error) {
    const bool is_flaw = error.code == Code::kContract;
    throw Refused({std::move(error), is_flaw});
  }
}

uint64_t bytes_of(const Strided& tensor) {
  return tensor.is_empty() ? 0 : Integers::product(tensor.sizes()).value * size_of(tensor.dtype);
}

}  // namespace

OperatorFrame::OperatorFrame(Expansion& expansion, const PlannedCall& call)
    : expansion_(expansion),
      call_(call),
      variant_(call.planner.variant()),
      count_(call.arguments.count),
      roots_(count_ + variant_.temporaries.size()),
      outcomes_(call.planner.outcomes(), call.planner.outcomes() + variant_.program.size()) {}

std::optional<StepRefusal> OperatorFrame::run() try {
  for (size_t index = 0; index < count_; ++index) add_parameter(index);
  find_last_uses();
  walk(0, variant_.steps.size());
  end_temporaries(SIZE_MAX);
  check_outputs();
  return std::nullopt;
} catch (Refused& refused) {
  return std::move(refused.refusal);
}

void OperatorFrame::add_parameter(size_t index) {
  const Mode mode = call_.kernel.parameters[index].mode;
  const Operand& tensor = call_.arguments.operands[index];
  if (mode == Mode::Scalar || !tensor.present) return;
  Root& root = roots_[index];
  Strided& whole =
      root.whole.emplace(call_.arguments.views[index].address, variant_.arguments[index].dtype, tensor.rank);
  for (int32_t axis = 0; axis < tensor.rank; ++axis) {
    whole.shape[axis] = tensor.shape[axis];
    whole.strides[axis] = stride_of(tensor, axis).value;
  }
  if (variant_.arguments[index].zeroed) {
    expansion_.sink_.add_clear({whole.address, bytes_of(whole)});
  } else if (mode == Mode::Out) {
    root.written.emplace();
  }
  for (size_t other = 0; call_.arguments.has_identical_views && other < index && !whole.is_empty(); ++other) {
    const std::optional<Strided>& its = roots_[other].whole;
    if (!its || its->is_empty() || !conflict(mode, call_.kernel.parameters[other].mode) ||
        !is_identical(its->footprint(), whole.footprint())) {
      continue;
    }
    root.twins.push_back(other);
    roots_[other].twins.push_back(index);
  }
}

// One that is used in a loop lives until the outermost loop has ended.
void OperatorFrame::find_last_uses() {
  size_t loop_end = 0;
  for (size_t at = 0; at < variant_.steps.size(); ++at) {
    const OperatorStep& step = variant_.steps[at];
    if (step.kind == StepKind::For) loop_end = std::max(loop_end, at + step.body);
    for (const StepArgument& argument : step.arguments) {
      if (argument.kind == Passing::Tensor) roots_[argument.index].last_use = std::max(at, loop_end);
    }
  }
}

void OperatorFrame::walk(size_t begin, size_t end) {
  for (size_t at = begin; at < end; at += 1 + variant_.steps[at].body) {
    const OperatorStep& step = variant_.steps[at];
    if (++expansion_.steps_taken_ > kMaxStepsTaken)
      throw Refused({{Code::kLimit,
                      formatted("{}: one call may take at most {} steps", place_of(step).describe(), kMaxStepsTaken)}});
    end_temporaries(at);
    if (step.kind == StepKind::Call) {
      call(step);
    } else if (step.kind == StepKind::For) {
      repeat(at);
    } else {
      bool holds = false;
      as_flaw([&] { return place_of(step).describe(); }, [&] { holds = value_of(step.nodes[0], step.text) != 0; });
      if (holds) walk(at + 1, at + 1 + step.body);
    }
  }
}

void OperatorFrame::repeat(size_t at) {
  const OperatorStep& step = variant_.steps[at];
  int64_t& counter = counters_[variant_.program[step.nodes[0]].value()];
  int64_t start = 0;
  int64_t stop = 0;
  as_flaw([&] { return place_of(step).describe(); },
          [&] {
            start = value_of(step.nodes[1], "its start");
            stop = value_of(step.nodes[2], "its end");
            if (__int128{stop} - start > kMaxStepsTaken)
              fail(Code::kLimit, "it goes from {} to {}, but one call may take at most {} steps", start, stop,
                   kMaxStepsTaken);
          });
  loops_.push_back(&step);
  for (int64_t value = start; step.body > 0 && value < stop; ++value) {
    counter = value;
    run_program();
    walk(at + 1, at + 1 + step.body);
  }
  loops_.pop_back();
}

void OperatorFrame::call(const OperatorStep& step) {
  const Kernel& callee = *expansion_.callees_.at(step.callee);
  const size_t count = step.arguments.size();
  std::vector<Strided> views(count);
  std::vector<DLTensor> tensors(count);
  std::vector<cw_arg> args(count);
  const StepPlace place = place_of(step);
  const auto describe = [&] { return place.describe(); };
  as_flaw(describe, [&] {
    for (size_t i = 0; i < count; ++i) args[i] = pass(step.arguments[i], views[i], tensors[i]);
  });

  std::optional<StepRefusal> refusal;
  std::unique_ptr<Arguments> arguments;
  try {
    arguments = std::make_unique<Arguments>(callee, args, DLDevice{});
  } catch (Error& error) {
    refusal = {std::move(error), true};
  }
  if (!refusal) {
    expansion_.places_.push_back(place);
    refusal =
        expansion_.expand(*std::make_unique<PlannedCall>(callee, *arguments, call_.planner.binding().surroundings()));
    expansion_.places_.pop_back();
  }
  if (refusal) {
    Error& error = refusal->error;
    for (size_t i = 0; i < count && error.code == Code::kContract; ++i) {
      const bool is_temporary = step.arguments[i].kind == Passing::Tensor && step.arguments[i].index >= count_;
      refusal->is_flaw |= is_temporary && callee.parameters[i].name == error.argument;
    }
    place.add_to(error, callee);
    throw Refused(std::move(*refusal));
  }

  for (size_t i = 0; i < count; ++i) {
    if (args[i].kind == CW_ARG_VIEW && callee.parameters[i].mode != Mode::Out)
      as_flaw(describe, [&] { check_read(step.arguments[i], views[i]); });
  }
  for (size_t i = 0; i < count; ++i) {
    if (args[i].kind != CW_ARG_VIEW || !is_written(callee.parameters[i].mode) || views[i].is_empty()) continue;
    Root& root = roots_[step.arguments[i].index];
    if (!root.twins.empty()) root.writes.push_back(views[i]);
    if (step.arguments[i].views.empty()) root.written.reset();
    if (root.written && callee.parameters[i].mode == Mode::Out) root.written->add(views[i], expansion_.effort_);
  }
}

// A tensor is described in `view` and `tensor`, which the result refers to.
cw_arg OperatorFrame::pass(const StepArgument& argument, Strided& view, DLTensor& tensor) {
  const size_t index = argument.index;
  switch (argument.kind) {
    case Passing::Omitted: return cw_arg_omitted();
    case Passing::None: return cw_arg_none();
    case Passing::Scalar: return call_.arguments.values[index];
    case Passing::Integer: return cw_arg_int(value_of(argument.index, argument.text));
    case Passing::Float: return cw_arg_float(to_real(value_of(argument.index, argument.text)));
    case Passing::Tensor: break;
  }
  if (index >= count_ && !roots_[index].whole) within([&] { return name_of(index); }, [&] { begin_temporary(index); });
  const std::optional<Strided>& whole = roots_[index].whole;
  if (!whole) return cw_arg_none();
  view = *whole;
  try {
    for (const ViewOp& op : argument.views) {
      std::array<int64_t, kMaxRank> values{};
      std::ranges::transform(op.nodes, values.begin(), [&](NodeId node) { return value_of(node, "an expression"); });
      take_view(view, op, std::span(values).first(op.nodes.size()));
    }
  } catch (const Error& error) {
    throw Error(error.code, formatted("there is no view {}: {}", argument.text, error.message),
                index < count_ ? name_of(index) : "");
  }
  tensor = {reinterpret_cast<void*>(view.address),
            {kDLCPU, 0},
            view.rank,
            info(view.dtype).dlpack,
            view.shape.data(),
            view.strides.data()};
  const bool is_input = index < count_ && call_.kernel.parameters[index].mode == Mode::In;
  return is_input ? cw_arg_read_only(&tensor) : cw_arg_view(&tensor);
}

void OperatorFrame::begin_temporary(size_t index) {
  const Temporary& type = variant_.temporaries[index - count_];
  const auto& batch = call_.planner.binding().inputs().batch;
  if (type.batch && !batch) fail(Code::kContract, "no tensor gives its `...`");
  std::vector<int64_t> shape;
  if (type.batch && batch) shape.assign(batch->begin(), batch->end());
  for (const Expr& dim : type.dims) shape.push_back(value_of(dim.node, dim.text));
  Strided whole = row_major(type.dtype, shape);
  whole.address = expansion_.arena_.take(bytes_of(whole), type.align);
  roots_[index].whole = whole;
  if (type.zeroed) {
    expansion_.sink_.add_clear({whole.address, bytes_of(whole)});
  } else {
    roots_[index].written.emplace();
  }
}

void OperatorFrame::end_temporaries(size_t before) {
  for (Root& root : std::span(roots_).subspan(count_)) {
    if (!root.whole || root.last_use >= before) continue;
    expansion_.arena_.give_back(root.whole->address);
    root.whole.reset();
  }
}

void OperatorFrame::check_read(const StepArgument& argument, const Strided& view) {
  const Root& root = roots_[argument.index];
  const std::string& name = name_of(argument.index);
  const std::string own = argument.index < count_ ? name : "";
  const auto gap =
      root.written && root.whole ? root.written->find_gap(view, *root.whole, expansion_.effort_) : std::nullopt;
  if (gap) {
    throw Error(Code::kContract,
                formatted("it reads {}, but no earlier step has written {}; write that first, or make {} `zeroed`",
                          argument.text, *gap, name),
                own);
  }
  for (const size_t twin : root.twins) {
    const auto overwrote = [&](const Strided& it) { return overlap(it.footprint(), view.footprint()) != Overlap::kNo; };
    if (view.is_empty() || std::ranges::none_of(roots_[twin].writes, overwrote)) continue;
    throw Error(Code::kContract,
                formatted("it reads {}, but an earlier step has overwritten that as {}, which is the same tensor",
                          argument.text, name_of(twin)),
                own);
  }
}

void OperatorFrame::check_outputs() {
  for (size_t index = 0; index < count_; ++index) {
    const Root& root = roots_[index];
    if (!root.written || !root.whole) continue;
    const std::optional<std::string> gap = root.written->find_gap(*root.whole, *root.whole, expansion_.effort_);
    if (!gap) continue;
    const std::string& name = name_of(index);
    const std::string message = formatted("{} has shape [{}], but in this call no step would write {}", name,
                                          joined(root.whole->sizes()), *gap);
    throw Refused({{Code::kContract, message, name}, true});
  }
}

int64_t OperatorFrame::value_of(NodeId node, std::string_view text) const {
  if (outcomes_[node].ok()) return outcomes_[node].value;
  throw Error(Code::kContract, explain_value(promise_of(variant_), outcomes_.data(), node, text));
}

void OperatorFrame::run_program() {
  Surroundings around = call_.planner.binding().surroundings();
  around.counters = counters_.data();
  evaluate(variant_.program, call_.planner.binding().inputs(), around, outcomes_.data());
}

StepPlace OperatorFrame::place_of(const OperatorStep& step) const {
  const auto counter = [&](const OperatorStep* loop) {
    return formatted("{} = {}", loop->text.substr(0, loop->text.find(' ')), outcomes_[loop->nodes[0]].value);
  };
  return {&call_.kernel, &variant_, &step, joined(loops_, ", ", counter)};
}

const std::string& OperatorFrame::name_of(size_t root) const {
  return root < count_ ? call_.kernel.parameters[root].name : variant_.temporaries[root - count_].name;
}

}  // namespace crosswarp
