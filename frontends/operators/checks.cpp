#include "frontends/operators/checks.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "abi/contract/calls/dry_run.h"
#include "abi/contract/calls/generator.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

void check_kind(const Known& given, const Parameter& wanted, std::string_view callee) {
  const bool is_number = given.kind != Passing::Tensor && given.kind != Passing::None;
  if (is_number == !is_tensor(wanted) && (given.kind != Passing::None || wanted.optional)) return;
  refuse(given.written->where, "`{}` is {}, but {} takes {} as a {}", given.written->text, given.describe(), callee,
         wanted.name, is_tensor(wanted) ? "tensor" : "scalar");
}

void check_mode(const Known& given, const Declaration& own, const Parameter& wanted, std::string_view callee) {
  if (own.mode == wanted.mode || own.mode == Mode::Out || own.mode == Mode::InOut) return;
  refuse(given.written->where, "{} is `{}`, but {} takes it as {}, which is `{}`", own.name, name_of(own.mode), callee,
         wanted.name, name_of(wanted.mode));
}

bool can_take(const Variant& variant, size_t index, const Known& given) {
  const Argument& wanted = variant.arguments[index];
  if (given.kind == Passing::Float) return is_float(wanted.dtype);
  if (given.integer) return is_float(wanted.dtype) || range_of(wanted.dtype).holds(*given.integer);
  if (given.kind != Passing::Tensor) return true;
  const size_t rank = given.dims.size();
  if (given.dtype != wanted.dtype || (rank < wanted.dims.size() && !given.batch) ||
      (rank > wanted.dims.size() && !wanted.batch))
    return false;
  for (size_t back = 1; back <= std::min(rank, wanted.dims.size()); ++back) {
    const Node& size = variant.program[wanted.dims[wanted.dims.size() - back].node];
    if (size.op() == Op::Constant && given.dims[rank - back].value_or(size.value()) != size.value()) return false;
  }
  return true;
}

void check_types(const LoweredOperator::Source& source, const Kernel& callee) {
  std::vector<const Variant*> left;
  left.reserve(callee.variants.size());
  for (const Variant& variant : callee.variants) left.push_back(&variant);
  for (size_t i = 0; i < source.arguments.size(); ++i) {
    const Known& given = source.arguments[i];
    const Variant& last = *left.front();
    std::erase_if(left, [&](const Variant* it) { return !can_take(*it, i, given); });
    if (left.empty()) {
      refuse(given.written->where, "`{}` is {}, which {} does not take as {}{}\n  {}{}", given.written->text,
             given.describe(), source.written->name, callee.parameters[i].name,
             callee.variants.size() > 1 ? " in any variant that takes the rest" : "", last.signature,
             last.label.empty() ? "" : ", with " + last.label);
    }
  }
  for (size_t i = 0; i < source.arguments.size(); ++i) {
    const Number& number = source.arguments[i].number;
    if (number.quotient != nullptr &&
        std::ranges::any_of(left, [&](const Variant* it) { return is_float(it->arguments[i].dtype); }))
      refuse_quotient(number, formatted("{} takes {} as a float", source.written->name, callee.parameters[i].name));
  }
}

// Follows which tensors some step may have written by now. A call finds the rest, element by element.
class Writes {
 public:
  Writes(const LoweredOperator& lowered, const Callees& kernels)
      : lowered_(lowered), steps_(lowered.variant.steps), kernels_(kernels) {
    for (const auto* list : {&lowered.contract->signature.parameters, &lowered.contract->temporaries}) {
      for (const Declaration& tensor : *list) {
        tensors_.push_back(&tensor);
        is_written_.push_back(tensor.mode != Mode::Out || tensor.zeroed);
      }
    }
  }

  void check() {
    walk(0, steps_.size(), 0);
    for (size_t i = 0; i < lowered_.variant.arguments.size(); ++i) {
      const Declaration& tensor = *tensors_[i];
      if (!is_written_[i] && !tensor.optional) refuse(tensor.where, "{} is `out`, but no step writes it", tensor.name);
    }
  }

 private:
  // Under an `if` in a loop, a read may come after what an earlier turn of the loop wrote. That ends at `loop_end`.
  void walk(size_t begin, size_t end, size_t loop_end) {
    for (size_t at = begin; at < end; at += 1 + steps_[at].body) {
      const size_t past = at + 1 + steps_[at].body;
      if (steps_[at].kind == StepKind::Call) {
        check_reads(at);
        note_writes(steps_[at]);
        continue;
      }
      for (size_t later = at; later < loop_end; ++later) note_writes(steps_[later]);
      walk(at + 1, past, steps_[at].kind == StepKind::For ? std::max(loop_end, past) : loop_end);
    }
  }

  Mode mode_of(const OperatorStep& step, size_t index) const {
    return step.arguments[index].kind == Passing::Tensor ? kernels_.at(step.callee)->parameters[index].mode
                                                         : Mode::Scalar;
  }

  void check_reads(size_t at) const {
    const OperatorStep& step = steps_[at];
    for (size_t i = 0; i < step.arguments.size(); ++i) {
      const Mode mode = mode_of(step, i);
      if (mode == Mode::Scalar || mode == Mode::Out || is_written_[step.arguments[i].index]) continue;
      refuse(lowered_.sources[at].arguments[i].written->where,
             "{0} reads {1} before any step has written it; write it first, or make {1} `zeroed`",
             lowered_.sources[at].written->name, tensors_[step.arguments[i].index]->name);
    }
  }

  void note_writes(const OperatorStep& step) {
    for (size_t i = 0; i < step.arguments.size(); ++i) {
      if (mode_of(step, i) == Mode::Out) is_written_[step.arguments[i].index] = true;
    }
  }

  const LoweredOperator& lowered_;
  const std::vector<OperatorStep>& steps_;
  const Callees& kernels_;
  std::vector<const Declaration*> tensors_;
  std::vector<bool> is_written_;
};

}  // namespace

void check_steps(const LoweredOperator& lowered, const Callees& kernels) {
  const std::vector<Declaration>& parameters = lowered.contract->signature.parameters;
  in_kernel(lowered.name, [&] {
    for (size_t at = 0; at < lowered.sources.size(); ++at) {
      const OperatorStep& step = lowered.variant.steps[at];
      if (step.kind != StepKind::Call) continue;
      const LoweredOperator::Source& source = lowered.sources[at];
      const Kernel& callee = *kernels.at(step.callee);
      for (size_t i = 0; i < step.arguments.size(); ++i) {
        const Known& given = source.arguments[i];
        if (given.written != nullptr) check_kind(given, callee.parameters[i], source.written->name);
        if (given.kind == Passing::Tensor && step.arguments[i].index < parameters.size())
          check_mode(given, parameters[step.arguments[i].index], callee.parameters[i], source.written->name);
      }
      check_types(source, callee);
    }
    Writes(lowered, kernels).check();
  });
}

std::optional<std::string> find_constant_refusal(const Kernel& kernel, const Variant& variant, const Callees& kernels) {
  constexpr int kCalls = 12;
  static const DeviceLimits kAnyGpu{"a GPU", {INT32_MAX, 65535, 65535}, {1024, 1024, 64}, 1024, 227 << 10, 132, 90};
  const calls::Space space(kernel, variant, callees_of(kernel, kernels), kAnyGpu, calls::Purpose::kRun);
  calls::Generator generator(space, {}, 0);
  std::optional<std::string> reason;
  for (int tried = 0; tried < kCalls; ++tried) {
    const std::optional<calls::Point> point = generator.next();
    if (!point) break;
    const calls::Case call = space.realize(*point);
    const calls::Passed passed(kernel, variant, call);
    const calls::DryRun run =
        calls::dry_run(kernel, std::array{&variant}, space.callees, passed.args(), kAnyGpu, call.sms, true);
    const auto has_elements = [](const calls::Given& it) { return !it.present || it.size() > 1 || it.shape.empty(); };
    if (run.accepted != nullptr && (tried == 0 || std::ranges::all_of(call.arguments, has_elements)))
      return std::nullopt;
    if (run.is_flawed && !reason)
      reason = formatted("with {}: {}", calls::describe(kernel, variant, call), run.reasons.front());
  }
  return reason;
}

}  // namespace crosswarp
