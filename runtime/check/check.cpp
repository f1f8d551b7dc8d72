#include "runtime/check/check.h"

#include <algorithm>
#include <set>

#include "abi/base/dtype.h"
#include "abi/base/error.h"
#include "abi/contract/calls/shrink.h"
#include "abi/contract/features.h"
#include "runtime/check/runner.h"
#include "runtime/cpu/cpu.h"
#include "runtime/cpu/library.h"

namespace crosswarp::checking {
namespace {

using namespace calls;
using Status = Report::Status;

// Between the seeds of one run's values, so that runs with neighbouring seeds share none.
constexpr uint64_t kSeedStep = 1000;

std::vector<const Kernel*> choose_kernels(const Package& package, const Request& request) {
  const Manifest& manifest = package.manifest();
  std::vector<const Kernel*> chosen;
  // A private kernel is checked through its operators, unless it is asked for.
  for (const Kernel& kernel : manifest.kernels) {
    if (request.kernel.empty() ? !kernel.is_private : kernel.name == request.kernel) chosen.push_back(&kernel);
  }
  if (chosen.empty()) {
    fail(Code::kNotFound, "{} has no kernel '{}'; it has {}", manifest.name, request.kernel,
         joined(package.public_kernels(), ", ", [](const Kernel* kernel) { return kernel->name; }));
  }
  if (request.variant && request.kernel.empty()) fail(Code::kUsage, "a variant was chosen, but no kernel");
  if (request.variant && *request.variant >= chosen[0]->variants.size()) {
    fail(Code::kNotFound, "{}.{} has no variant {}; its last is {}", manifest.name, request.kernel, *request.variant,
         chosen[0]->variants.size() - 1);
  }
  return chosen;
}

std::vector<size_t> choose_variants(const Kernel& kernel, const Request& request) {
  std::vector<size_t> chosen;
  for (size_t i = 0; i < kernel.variants.size() && !missing_features(kernel); ++i) {
    if (request.variant.value_or(i) == i) chosen.push_back(i);
  }
  return chosen;
}

Space space_of(const Manifest& manifest, const Kernel& kernel, size_t variant, const Request& request) {
  const Variant& own = kernel.variants[variant];
  const bool calls = std::ranges::any_of(kernel.variants, is_operator);
  Space space(kernel, own, calls ? callees_of(kernel, kernels_by_name(manifest)) : Callees(), cpu::device().limits(),
              Purpose::kRun);
  request.follow(space, request.settings);
  return space;
}

// Before anything runs, since a mistyped name would otherwise leave its tensor without a range.
void check_settings(const Manifest& manifest, const std::vector<const Kernel*>& kernels, const Request& request) {
  std::set<std::string> followed;
  for (const Kernel* kernel : kernels) {
    for (const size_t variant : choose_variants(*kernel, request)) {
      const Space space = space_of(manifest, *kernel, variant, request);
      followed.insert(space.followed.begin(), space.followed.end());
    }
  }
  for (const auto& [name, value] : request.settings) {
    if (std::ranges::count(request.settings, name, &Setting::first) > 1) fail(Code::kUsage, "{} is given twice", name);
    if (followed.contains(name)) continue;
    if (request.kernel.empty() || missing_features(*kernels[0])) {
      fail(Code::kUsage, "no kernel has a parameter or symbol '{}'", name);
    }
    fail(Code::kUsage, "{} has no parameter or symbol '{}'\n  {}", request.kernel, name,
         kernels[0]->variants[request.variant.value_or(0)].signature);
  }
}

std::string title_of(const Manifest& manifest, const Kernel& kernel, size_t index) {
  std::string name = formatted("{}.{}", manifest.name, kernel.name);
  if (kernel.variants.size() == 1) return name;
  std::string details = kernel.variants[index].label;
  const std::string targets = targets_of(manifest, kernel.variants[index]);
  if (std::ranges::any_of(kernel.variants,
                          [&](const Variant& other) { return targets_of(manifest, other) != targets; })) {
    details += (details.empty() ? "" : "; ") + targets;
  }
  return formatted("{}, variant {}{}", name, index, details.empty() ? "" : " (" + details + ")");
}

// The commonest false alarm.
std::string advice_on_indices(const Space& space, const Case& call) {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Parameter& parameter = space.kernel.parameters[i];
    const DType dtype = space.variant.arguments[i].dtype;
    const Given& given = call.arguments[i];
    if (given.present && !given.values && parameter.mode == Mode::In && is_integer(dtype) && size_of(dtype) > 1) {
      return formatted("\nnote: {0} held arbitrary integers; if they are indices, give their range: {0}=LOW..HIGH",
                       parameter.name);
    }
  }
  return "";
}

class VariantCheck {
 public:
  VariantCheck(const Package& package, const Kernel& kernel, size_t index, const Request& request)
      : space_(space_of(package.manifest(), kernel, index, request)),
        generator_(space_, rivals_of(package.manifest(), kernel, index), request.seed),
        runner_(package, space_, request),
        report_{.kernel = kernel.name, .variant = index, .title = title_of(package.manifest(), kernel, index)},
        seed_(request.seed) {}

  Report run(size_t cases) {
    report_.text = generator_.obstacle().empty() ? "the grid was empty in every call that was found for it"
                                                 : "no call was found that it accepts: " + generator_.obstacle();
    bool has_run = false;
    std::vector<Point> points;
    for (size_t tried = 0; tried < cases; ++tried) {
      if (std::optional<Point> next = points.size() == tried ? generator_.next() : std::nullopt) {
        points.push_back(std::move(*next));
      }
      if (points.empty()) break;
      // A contract that allows few shapes has them again, with other values.
      const Point& point = points[tried % points.size()];
      report_.seed = (seed_ + (tried * kSeedStep)) & INT64_MAX;
      const Ending ending = runner_.run(point, report_.seed);
      if (ending.kind > Ending::Kind::kCannotRun) return failure(point, ending);
      if (ending.kind == Ending::Kind::kPassed) {
        ++report_.cases;
        has_run = has_run || volume(grid_of(space_.variant, space_.realize(point))) > 0;
      } else {
        report_.text = ending.message;
      }
      if (ending.kind == Ending::Kind::kCannotRun) return report_;
    }
    if (!has_run) return report_;
    report_.status = Status::kPassed;
    report_.text = generator_.is_shadowed() ? "note: an earlier variant accepts each of these calls too" : "";
    return report_;
  }

 private:
  Report failure(Point point, Ending ending) {
    // Each further launch that never ends would cost the whole timeout.
    bool has_hung = ending.kind == Ending::Kind::kTimedOut;
    const auto still_fails = [&](const Point& simpler, uint64_t seed) {
      if (has_hung) return false;
      Ending other = runner_.run(simpler, seed);
      has_hung = other.kind == Ending::Kind::kTimedOut;
      if (other.kind != ending.kind || other.argument != ending.argument) return false;
      ending = std::move(other);
      return true;
    };
    if (report_.seed != seed_ && still_fails(point, seed_)) report_.seed = seed_;
    point = shrink(space_, generator_, point, [&](const Point& smaller) { return still_fails(smaller, report_.seed); });
    const Case call = space_.realize(point);
    report_.status = Status::kFailed;
    report_.text = formatted("{}\ncall: {}{}", ending.message, describe(space_.kernel, space_.variant, call),
                             ending.kind == Ending::Kind::kFaulted ? advice_on_indices(space_, call) : "");
    report_.argument = ending.argument;
    report_.settings = space_.settings_for(point);
    return report_;
  }

  Space space_;
  Generator generator_;
  Runner runner_;
  Report report_;
  uint64_t seed_;
};

}  // namespace

void check(const Package& package, const Request& request, const std::function<void(const Report&)>& deliver) {
  package.verify();
  const std::vector<const Kernel*> kernels = choose_kernels(package, request);
  check_settings(package.manifest(), kernels, request);
  cpu::library();  // Once, for every child.
  for (const Kernel* kernel : kernels) {
    if (const auto reason = missing_features(*kernel)) {
      deliver({.kernel = kernel->name,
               .title = formatted("{}.{}", package.manifest().name, kernel->name),
               .text = *reason});
    }
    for (const size_t variant : choose_variants(*kernel, request)) {
      deliver(VariantCheck(package, *kernel, variant, request).run(request.cases));
    }
  }
}

}  // namespace crosswarp::checking
