#include "runtime/check/trials.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "abi/contract/calls/shrink.h"
#include "runtime/check/runner.h"
#include "runtime/cpu/cpu.h"

namespace crosswarp::checking {
namespace {

using namespace calls;

// Between the seeds of one run's values, so that runs with neighbouring seeds share none.
constexpr uint64_t kSeedStep = 1000;

// The commonest false alarm.
std::string advice_on_indices(const Space& space, const Case& call) {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Parameter& parameter = space.kernel.parameters[i];
    const DType dtype = space.variant.arguments[i].dtype;
    const Given& given = call.arguments[i];
    if (given.present && !space.slots[i].range && parameter.mode == Mode::In && is_integer(dtype) &&
        size_of(dtype) > 1) {
      return formatted("{0} held arbitrary integers; if they are indices, give their range: {0}=LOW..HIGH",
                       parameter.name);
    }
  }
  return "";
}

// The tensor of integers that may be a table of pointers, or "".
std::string table_of(const Space& space, const Case& call) {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const DType dtype = space.variant.arguments[i].dtype;
    const bool may_hold_pointers = is_integer(dtype) && (size_of(dtype) == sizeof(uint64_t) || dtype == DType::U8);
    if (call.arguments[i].present && !space.slots[i].range && space.kernel.parameters[i].mode != Mode::Out &&
        may_hold_pointers)
      return space.kernel.parameters[i].name;
  }
  return "";
}

Space with_fills(Space space, const DataUse& use) {
  if (use.steers) add_fills(space, use.comparands);
  return space;
}

class Trials {
 public:
  Trials(const Package& package, const Kernel& kernel, size_t index, int capability, const DataUse& use,
         const Request& request)
      : device_(cpu::limits_as(capability)),
        space_(with_fills(space_of(package.manifest(), kernel, index, request, device_), use)),
        generator_(space_, rivals_of(package.manifest(), kernel, index), request.seed),
        runner_(package, space_, request),
        request_(request) {}

  Result run() {
    if (!generator_.obstacle().empty()) {
      // A contract or a setting may allow only huge calls. Those can fail, but cannot pass.
      const std::optional<Point> huge = generator_.next();
      if (huge && !attempt(*huge, Trial::kHuge, result_.huge_cases)) return result_;
      result_.text =
          (huge ? "only a few blocks were run, since " : "no call was found that it accepts: ") + generator_.obstacle();
      return result_;
    }
    result_.text = "the grid was empty in every call that was found for it";
    std::vector<Point> points;
    std::vector<Point> telling;
    for (size_t tried = 0; tried < request_.cases; ++tried) {
      if (std::optional<Point> next = points.size() == tried ? generator_.next() : std::nullopt)
        points.push_back(std::move(*next));
      // A contract that allows few shapes has them again, with other values.
      const Point& point = points[tried % points.size()];
      const size_t passed = result_.cases;
      if (!attempt(point, Trial::kOrdinary, result_.cases)) return result_;
      if (result_.cases > passed && volume(grid_of(space_.variant, space_.realize(point))) > 0)
        telling.push_back(point);
    }
    if (telling.empty()) return result_;
    const Point& first = telling.front();
    if (!attempt_some(filled_calls(space_, first), Trial::kFilled, result_.filled_cases)) return result_;
    generator_.allow_huge();
    if (request_.cases > 1 && !attempt_some(huge_calls(space_, generator_, first), Trial::kHuge, result_.huge_cases))
      return result_;
    result_.status = Result::Status::kPassed;
    result_.text = generator_.is_shadowed() ? "an earlier variant accepts each of these calls too" : "";
    return result_;
  }

 private:
  bool attempt_some(const std::vector<Point>& points, Trial trial, size_t& count) {
    return std::ranges::all_of(std::span(points).first(std::min(points.size(), request_.cases / 2)),
                               [&](const Point& point) { return attempt(point, trial, count); });
  }

  // False if the result is settled.
  bool attempt(const Point& point, Trial trial, size_t& count) {
    result_.seed = (request_.seed + (attempts_++ * kSeedStep)) & INT64_MAX;
    const Ending ending = runner_.run(point, result_.seed, trial);
    if (ending.kind == Ending::Kind::kPassed) {
      ++count;
    } else if (ending.kind <= Ending::Kind::kCannotRun) {
      result_.text = ending.message;
    } else if (const std::string table = table_of(space_, space_.realize(point));
               ending.findings[0].kind == "pointer" && !table.empty()) {
      result_.text = formatted(
          "it follows pointers that it reads from a tensor such as {}, and those cannot be made up. Check a launch of "
          "your own",
          table);
    } else {
      shrink_failure(point, trial, ending);
    }
    return ending.kind < Ending::Kind::kCannotRun;
  }

  void shrink_failure(Point point, Trial trial, Ending ending) {
    // Each further launch that never ends would cost the whole timeout.
    bool has_hung = ending.kind == Ending::Kind::kTimedOut;
    const auto still_fails = [&](const Point& simpler, uint64_t seed) {
      if (has_hung) return false;
      Ending other = runner_.run(simpler, seed, trial);
      has_hung = other.kind == Ending::Kind::kTimedOut;
      const auto is_kept = [&](const Finding& finding) {
        return std::ranges::any_of(other.findings, [&](const Finding& it) { return it.is_like(finding); });
      };
      if (other.kind != ending.kind || !std::ranges::all_of(ending.findings, is_kept)) return false;
      ending = std::move(other);
      return true;
    };
    if (result_.seed != request_.seed && still_fails(point, request_.seed)) result_.seed = request_.seed;
    point = shrink(space_, generator_, point, [&](const Point& smaller) { return still_fails(smaller, result_.seed); });
    const Case call = space_.realize(point);
    result_.status = Result::Status::kFailed;
    result_.text = ending.message;
    result_.call = describe(space_.kernel, space_.variant, call);
    result_.argument = ending.argument;
    result_.settings = space_.settings_for(point);
    if (trial != Trial::kHuge && ending.kind == Ending::Kind::kFaulted && ending.findings[0].kind != "unwritten")
      result_.advice = advice_on_indices(space_, call);
    for (size_t i = 0; i < space_.slots.size(); ++i) {
      if (point[space_.slots[i].fill] == 0) continue;
      const Setting& setting = *std::ranges::find(result_.settings, space_.kernel.parameters[i].name, &Setting::first);
      result_.advice = formatted("it was given {0}={1}; if it never will be, give the range: {0}=LOW..HIGH",
                                 setting.first, setting.second);
    }
    result_.findings = std::move(ending.findings);
  }

  DeviceLimits device_;
  Space space_;
  Generator generator_;
  Runner runner_;
  const Request& request_;
  Result result_;
  size_t attempts_ = 0;
};

}  // namespace

Space space_of(const Manifest& manifest, const Kernel& kernel, size_t variant, const Request& request,
               const DeviceLimits& device) {
  const bool calls = std::ranges::any_of(kernel.variants, is_operator);
  Space space(kernel, kernel.variants[variant], calls ? callees_of(kernel, kernels_by_name(manifest)) : Callees(),
              device, Purpose::kRun);
  request.follow(space, request.settings);
  return space;
}

Result run_trials(const Package& package, const Kernel& kernel, size_t variant, int capability, const DataUse& use,
                  const Request& request) {
  return Trials(package, kernel, variant, capability, use, request).run();
}

}  // namespace crosswarp::checking
