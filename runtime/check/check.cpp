#include "runtime/check/check.h"

#include <algorithm>
#include <set>

#include "abi/base/cores.h"
#include "abi/base/error.h"
#include "abi/base/target.h"
#include "abi/contract/features.h"
#include "runtime/check/process.h"
#include "runtime/check/trials.h"
#include "runtime/cpu/cpu.h"
#include "runtime/cpu/library.h"

namespace crosswarp::checking {
namespace {

using namespace calls;
using Status = Result::Status;

constexpr std::string_view kExcuseAll = "all";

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

// Before anything runs, since a mistyped name would otherwise leave its tensor without a range.
void check_settings(const Manifest& manifest, const std::vector<const Kernel*>& kernels, const Request& request) {
  const DeviceLimits device = cpu::limits_as(kCpuCapability);
  std::set<std::string> followed;
  for (const Kernel* kernel : kernels) {
    for (const size_t variant : choose_variants(*kernel, request)) {
      const Space space = space_of(manifest, *kernel, variant, request, device);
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

void check_excuses(const Manifest& manifest, const Request& request) {
  for (const std::string& excuse : request.excuses) {
    if (excuse != kExcuseAll && !parse_target(excuse) &&
        std::ranges::count(manifest.kernels, excuse, &Kernel::name) == 0)
      fail(Code::kUsage, "'{}' cannot be excused: it is no kernel of {}, no target such as sm_100, and not '{}'",
           excuse, manifest.name, kExcuseAll);
  }
}

// sm_100 excuses sm_100f too.
bool is_excused(const Request& request, const Report& report, const Result& result) {
  const auto is_named = [&](std::string_view name) { return std::ranges::count(request.excuses, name) != 0; };
  const auto is_target_named = [&](const std::string& target) {
    return is_named(target) || is_named(name_of(Target{parse_target(target).value().capability}));
  };
  return is_named(kExcuseAll) || is_named(report.kernel) ||
         (!result.targets.empty() && std::ranges::all_of(result.targets, is_target_named));
}

// Failures with the same findings are one, and so are equal reasons for not running.
void add_result(std::vector<Result>& results, Result result) {
  const auto says_the_same = [&](const Result& other) {
    if (other.status != result.status || other.status == Status::kPassed) return false;
    return result.findings.empty() ? other.text == result.text
                                   : std::ranges::is_permutation(other.findings, result.findings, &Finding::is_like);
  };
  const auto same = std::ranges::find_if(results, says_the_same);
  if (same == results.end()) return results.push_back(std::move(result));
  for (std::string& target : result.targets) {
    if (std::ranges::count(same->targets, target) == 0) same->targets.push_back(std::move(target));
  }
}

// One PTX of one variant.
struct Job {
  const Kernel* kernel;
  size_t report;
  GpuCode code;
  std::string obstacle = {};  // Why there is nothing to run.
  std::optional<Result> result = {};
};

class Check {
 public:
  Check(const Package& package, const Request& request, const Listener& listener)
      : package_(package), request_(request), listener_(listener), codes_(package) {}

  void add(const Kernel& kernel, std::optional<int> capability) {
    const Manifest& manifest = package_.manifest();
    if (const auto reason = missing_features(kernel)) {
      jobs_.push_back({&kernel, reports_.size(), {}, *reason});
      reports_.push_back({.kernel = kernel.name, .title = formatted("{}.{}", manifest.name, kernel.name)});
    }
    for (const size_t variant : choose_variants(kernel, request_)) {
      std::vector<GpuCode> codes = codes_.of(kernel, kernel.variants[variant], capability);
      if (codes.empty() && capability) continue;
      if (codes.empty()) jobs_.push_back({&kernel, reports_.size(), {}, "no one GPU has code for all of its steps"});
      for (GpuCode& code : codes) jobs_.push_back({&kernel, reports_.size(), std::move(code)});
      reports_.push_back({.kernel = kernel.name, .variant = variant, .title = title_of(manifest, kernel, variant)});
    }
  }

  void run() {
    if (jobs_.empty()) fail(Code::kNotFound, "nothing that was chosen has code for {}", request_.target);
    size_t done = 0;
    listener_.progress(done, jobs_.size());
    // A reference answers one question at a time.
    run_jobs(
        jobs_.size(), request_.compares ? 1 : usable_cores(), [&](size_t job) { return message_of(work(jobs_[job])); },
        [&](size_t job, const Message& message, const std::string& death) {
          jobs_[job].result =
              message.empty() ? Result{.text = "the process that checked it ended: " + death} : result_in(message);
          deliver_finished();
          listener_.progress(++done, jobs_.size());
        });
  }

 private:
  Result work(const Job& job) try {
    if (!job.obstacle.empty()) return {.text = job.obstacle};
    return run_trials(package_, *job.kernel, reports_[job.report].variant, job.code.capability,
                      codes_.data_use(job.code), request_);
  } catch (const std::exception& error) {
    return {.text = error.what()};
  }

  void deliver_finished() {
    while (delivered_ < jobs_.size()) {
      const std::span rest = std::span(jobs_).subspan(delivered_);
      const std::span own(rest.begin(), std::ranges::upper_bound(rest, rest[0].report, {}, &Job::report));
      if (!std::ranges::all_of(own, [](const Job& job) { return job.result.has_value(); })) return;
      delivered_ += own.size();
      listener_.report(report_of(own));
    }
  }

  Report report_of(std::span<const Job> jobs) const {
    Report report = reports_[jobs[0].report];
    for (const Job& job : jobs) {
      // A contract may turn away some of the GPUs that share a PTX. The worst of the others speaks for it.
      const auto rank = [&](const Job& other) {
        const Status status = other.result->status;
        return other.code.identity != job.code.identity ? 0
               : status == Status::kFailed              ? 3
               : status == Status::kPassed              ? 2
                                                        : 1;
      };
      if (&*std::ranges::max_element(jobs, {}, rank) != &job) continue;
      Result result = *job.result;
      result.targets = job.code.targets;
      if (jobs.size() > 1 || !request_.target.empty()) result.gpu = name_of(Target{job.code.capability});
      if (result.status == Status::kNotRun && is_excused(request_, report, result)) result.status = Status::kExcused;
      add_result(report.results, std::move(result));
    }
    return report;
  }

  const Package& package_;
  const Request& request_;
  const Listener& listener_;
  Codes codes_;
  std::vector<Report> reports_;
  std::vector<Job> jobs_;  // In the order of their reports.
  size_t delivered_ = 0;
};

}  // namespace

Result::Status Report::status() const { return std::ranges::max(results, {}, &Result::status).status; }

void check(const Package& package, const Request& request, const Listener& listener) {
  package.verify();
  const std::vector<const Kernel*> kernels = choose_kernels(package, request);
  check_settings(package.manifest(), kernels, request);
  check_excuses(package.manifest(), request);
  const std::optional<Target> target = parse_target(request.target);
  if (!target && !request.target.empty())
    fail(Code::kUsage, "the target is '{}', but must be one such as sm_90", request.target);
  cpu::library();  // Once, for every child.
  Check all(package, request, listener);
  for (const Kernel* kernel : kernels) all.add(*kernel, target ? std::optional(target->capability) : std::nullopt);
  all.run();
}

}  // namespace crosswarp::checking
