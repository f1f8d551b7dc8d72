#include "runtime/tune/tune.h"

#include <algorithm>
#include <set>

#include "runtime/tune/agreement.h"
#include "runtime/tune/calls.h"
#include "runtime/tune/choices.h"
#include "runtime/tune/trial.h"

namespace crosswarp::tuning {
namespace {

// Variants take turns, so that a change of the GPU's clock meets them all alike. Each has the median of its turns.
constexpr size_t kTurns = 7;
constexpr double kTurnMicroseconds = 5000;
constexpr double kHopelessRatio = 1.5;  // One that is so much slower than the best after two turns gets no more.

struct Candidate {
  uint16_t variant;
  std::unique_ptr<Contender> contender;
  std::vector<double> times;  // Ascending.

  double median() const { return times[(times.size() - 1) / 2]; }
};

void take_turns(std::vector<Candidate>& candidates, const std::function<void(double)>& progress) {
  std::vector<size_t> counts;
  counts.reserve(candidates.size());
  for (const Candidate& it : candidates) {
    const auto fitting = [&](size_t tried) {
      return 1 + static_cast<size_t>(kTurnMicroseconds / it.contender->time(tried));
    };
    counts.push_back(fitting(fitting(1)));
  }
  for (size_t turn = 0; turn < kTurns; ++turn) {
    progress(static_cast<double>(turn) / kTurns);
    const double best = turn < 2 ? INFINITY : std::ranges::min_element(candidates, {}, &Candidate::median)->median();
    for (size_t i = 0; i < candidates.size(); ++i) {
      Candidate& it = candidates[i];
      if (turn >= 2 && it.median() > kHopelessRatio * best) continue;
      it.times.push_back(it.contender->time(counts[i]));
      std::ranges::sort(it.times);
    }
  }
}

class Tuner {
 public:
  Tuner(Package package, Device& device, const Observer& observer)
      : package_(std::make_shared<Package>(std::move(package))),
        device_(device),
        observer_(observer),
        finder_(*package_, device) {}

  const Package& package() const { return *package_; }

  // Tuning one choice may lead the call to others.
  void tune(const SizedCall& sized, double before, double share) {
    const Kernel& caller = sized.space->kernel;
    std::string title = formatted("{}({})", caller.name, calls::describe(caller, sized.space->variant, sized.call));
    observer_.progress(before, title);
    Trial trial(*sized.space, sized.call, device_.place());
    for (size_t made = 0;; ++made) {
      std::vector<Choice> choices = within([&] { return title; }, [&] { return finder_.find(caller, trial.args()); });
      const auto is_done = [&](const Choice& it) {
        return std::ranges::any_of(done_, [&](const Choice& other) { return other.is_same_place(it); });
      };
      std::erase_if(choices, is_done);
      if (choices.empty()) return;
      const auto progress = [&](double part) {
        observer_.progress(
            before + (share * (static_cast<double>(made) + part) / static_cast<double>(made + choices.size())), title);
      };
      within([&] { return title; }, [&] { decide(sized, trial, done_.emplace_back(choices.front()), progress); });
    }
  }

  bool has_tuned() const { return !done_.empty(); }

 private:
  Tuning& tuning_of(const Choice& choice) {
    std::vector<Tuning>& tunings = package_->tunings_of(*choice.kernel);
    const auto found = std::ranges::find_if(
        tunings, [&](const Tuning& it) { return it.gpu == choice.group.gpu && it.variants == choice.group.variants; });
    return found != tunings.end() ? *found : tunings.emplace_back(choice.group);
  }

  void record(const Choice& choice, Timing timing) {
    std::vector<Timing>& timings = tuning_of(choice).timings;
    std::erase_if(timings, [&](const Timing& it) { return it.sizes == timing.sizes; });
    if (timings.size() == kMaxTimings)
      fail(Code::kLimit, "{} may be tuned for at most {} sizes", choice.kernel->name, kMaxTimings);
    timings.insert(std::ranges::upper_bound(timings, timing.sizes, {}, &Timing::sizes), std::move(timing));
  }

  // Each is made to win, by a timing that ranks it alone. Other steps that call this kernel keep their variants.
  std::vector<Candidate> find_candidates(const Kernel& caller, const Trial& trial, const Choice& choice) {
    const std::vector<Choice> others = finder_.find(caller, trial.args());
    const std::vector<Tuning> kept = choice.kernel->tunings;
    for (const Choice& other : others) {
      if (other.kernel == choice.kernel)
        record(other, {.sizes = other.sizes, .ranking = {static_cast<uint16_t>(other.variant)}});
    }
    std::vector<Candidate> candidates;
    std::set<std::string_view> labels;
    for (const uint16_t variant : choice.group.variants) {
      const std::string& label = choice.kernel->variants[variant].label;
      if (labels.contains(label)) continue;  // It is the same row, for an older GPU.
      record(choice, {.sizes = choice.sizes, .ranking = {variant}});
      const auto takes_it = [&](const Choice& it) { return it.is_same_place(choice) && it.variant == variant; };
      if (std::ranges::none_of(finder_.find(caller, trial.args()), takes_it)) continue;
      labels.insert(label);
      candidates.push_back({variant, std::make_unique<Contender>(package_, caller, trial.args(), device_.place())});
    }
    package_->tunings_of(*choice.kernel) = kept;
    return candidates;
  }

  static void check_agreement(const SizedCall& sized, Trial& trial, const Choice& choice,
                              std::span<const Candidate> candidates) {
    const auto title = [&](const Candidate& it) {
      return formatted("variant {} ({})", it.variant, choice.kernel->variants[it.variant].label);
    };
    const Variant& types = sized.space->variant;
    std::map<size_t, std::string> expected;
    for (const Candidate& it : candidates) {
      auto results = within([&] { return title(it); }, [&] { return trial.results_of(*it.contender); });
      if (&it == candidates.data()) expected = results;
      for (const auto& [index, bytes] : results) {
        if (const auto where = find_disagreement(types, types.arguments[index].dtype, expected.at(index), bytes)) {
          fail(Code::kKernel,
               "{} and {} of {} disagree on {}, {}. Variants of one contract must give the same results: mend one, or "
               "say in `requires` which calls it is right for",
               title(candidates.front()), title(it), choice.kernel->name, sized.space->kernel.parameters[index].name,
               *where);
        }
      }
    }
  }

  void decide(const SizedCall& sized, Trial& trial, const Choice& choice, const std::function<void(double)>& progress) {
    std::vector<Candidate> candidates = find_candidates(sized.space->kernel, trial, choice);
    check_agreement(sized, trial, choice, candidates);
    take_turns(candidates, progress);
    const double untuned = candidates.at(0).median();
    std::ranges::stable_sort(candidates, {}, &Candidate::median);
    Timing timing{.sizes = choice.sizes, .microseconds = static_cast<float>(candidates.front().median())};
    for (const Candidate& it : candidates) timing.ranking.push_back(it.variant);
    record(choice, timing);
    observer_.report({&sized.space->kernel, choice.kernel, &choice.group, timing, untuned});
  }

  std::shared_ptr<Package> package_;
  Device& device_;
  const Observer& observer_;
  ChoiceFinder finder_;
  std::vector<Choice> done_;
};

}  // namespace

Manifest tune(Package package, const Request& request, const Observer& observer) {
  package.verify();
  Device& device = find_device(request.device);
  Tuner tuner(std::move(package), device, observer);
  const std::vector<SizedCall> calls = make_calls(tuner.package(), request, device.limits());
  const double share = 1.0 / static_cast<double>(calls.size());
  for (size_t i = 0; i < calls.size(); ++i) tuner.tune(calls[i], static_cast<double>(i) * share, share);
  if (!tuner.has_tuned())
    fail(Code::kUsage, "calls of these sizes reach no contract that has several variants to choose among");
  return tuner.package().manifest();
}

}  // namespace crosswarp::tuning
