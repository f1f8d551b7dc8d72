// Right kernels read memory that was never written, such as a tile's padding, and throw the value away. Whether a value
// matters is found by experiment: the launch is undone and run again with other bytes there. If an output, an address
// or a branch changes, it does. So nothing need be known of how an instruction treats its operands.
#include "runtime/cpu/check/run.h"

#include <algorithm>
#include <map>

#include "abi/base/error.h"
#include "runtime/cpu/check/block_checker.h"

namespace crosswarp::cpu::check {
namespace {

// kPoison is a NaN, which `max` and `min` ignore. These are large numbers of each sign, in any type, and a clear flag.
constexpr std::array kOtherFills{0x7A, 0xFA, 0};
constexpr size_t kMaxLinesTried = 16;

constexpr uint64_t kStepsInSample = 1 << 17;
constexpr uint64_t kStepsInAllSamples = 1 << 17;

// Whether it ran to its end.
bool run(Checker& checker) {
  try {
    run_grid(checker.code, checker.grid, nullptr, &checker);
    return true;
  } catch (const Stop&) {
    return false;
  } catch (const Error& error) {
    if (error.code != crosswarp::Code::kKernel || checker.grid.interrupts.has_come()) throw;
    if (!checker.has_refused) checker.findings.add(Finding::Kind::kFailure, error.message, error.argument);
    return false;
  }
}

// While it lives, memory is as it was before the first run.
class Experiment {
 public:
  Experiment(const Subject& subject, Checker& first) : subject_(subject), first_(first), journal_(*first.journal) {
    journal_.swap();
  }
  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;
  ~Experiment() { journal_.swap(); }

  // What changes when these sites read `fill`, or "".
  std::string effect_of(const std::vector<uint32_t>& sites, int fill) const {
    Checker again(subject_,
                  {.max_steps = first_.trace.steps, .is_repeated = true, .filled_sites = sites, .fill = fill});
    const std::unique_ptr<Journal, void (*)(Journal*)> undo(&*again.journal, [](Journal* journal) { journal->swap(); });
    const bool has_ended = run(again);
    if (again.has_refused != first_.has_refused) return "an address";
    if (!has_ended || again.trace.branches != first_.trace.branches) return "a branch";
    if (again.trace.addresses != first_.trace.addresses) return "an address";
    const std::optional<Journal::Difference> difference = journal_.compare();
    return difference ? difference->region->name_at(difference->offset) : "";
  }

 private:
  const Subject& subject_;
  const Checker& first_;
  Journal& journal_;
};

void check_suspects(const Subject& subject, Checker& checker) {
  // A read that races with its write has been reported as that.
  std::erase_if(checker.suspects,
                [&](const Checker::Suspect& it) { return checker.findings.names(checker.sites[it.site].line); });
  if (checker.suspects.empty() || !checker.journal || !checker.journal->is_whole) return;
  std::vector<uint32_t> all;
  all.reserve(checker.suspects.size());
  for (const Checker::Suspect& suspect : checker.suspects) all.push_back(suspect.site);
  const Experiment experiment(subject, checker);
  std::string effect;
  const auto* fill =
      std::ranges::find_if(kOtherFills, [&](int it) { return !(effect = experiment.effect_of(all, it)).empty(); });
  // A kernel that reads a clock differs from itself.
  if (effect.empty() || !experiment.effect_of({}, kPoison).empty()) return;

  const auto line_of = [&](uint32_t site) { return subject.program.source_line(checker.sites[site].line); };
  const auto blame = [&](const Checker::Suspect& suspect, std::string_view reached) {
    checker.report(Finding::Kind::kUnwritten,
                   formatted("{} at {}, but that has not been written, and its value reaches {}", suspect.deed,
                             checker.place(checker.sites[suspect.site].line), reached));
  };
  std::map<std::string, std::vector<uint32_t>> by_line;
  for (const uint32_t site : all) by_line[line_of(site)].push_back(site);
  const size_t known = checker.findings.all.size();
  size_t tried = 0;
  for (const Checker::Suspect& suspect : checker.suspects) {
    const std::vector<uint32_t>& sites = by_line[line_of(suspect.site)];
    if (by_line.size() == 1 || sites.front() != suspect.site || ++tried > kMaxLinesTried) continue;
    if (const std::string own = experiment.effect_of(sites, *fill); !own.empty()) blame(suspect, own);
  }
  if (checker.findings.all.size() == known) blame(checker.suspects.front(), effect);
}

// The last cluster has the largest offsets, so it comes first. Then come the first, the far end of each axis, and those
// at which an index of blocks or threads, or an offset in a buffer, passes a boundary of a narrow integer.
std::vector<uint64_t> choose_samples(const Subject& subject) {
  const Grid& grid = subject.grid;
  const Index3 clusters = grid.clusters();
  const uint64_t count = grid.block_count() / grid.blocks_in_cluster();
  std::vector<uint64_t> chosen;
  const auto choose = [&](uint64_t index) {
    if (index < count && std::ranges::count(chosen, index) == 0) chosen.push_back(index);
  };
  choose(count - 1);
  choose(0);
  const std::array<uint64_t, 3> steps{1, clusters[0], uint64_t{clusters[0]} * clusters[1]};
  for (size_t axis = 0; axis < 3; ++axis) choose((clusters[axis] - 1) * steps[axis]);
  for (const unsigned power : {32, 31, 16, 15}) {
    const uint64_t boundary = uint64_t{1} << power;
    for (const Buffer& buffer : subject.buffers) {
      const uint64_t items = Region(buffer, 0).span_bytes() / buffer.item_size;
      if (items > boundary) choose(static_cast<uint64_t>(static_cast<unsigned __int128>(count) * boundary / items));
    }
    for (size_t axis = 0; axis < 3; ++axis) {
      for (const uint64_t block : {boundary / grid.threads[axis], boundary}) {
        if (block < grid.blocks[axis]) choose(block / grid.cluster[axis] * steps[axis]);
      }
    }
  }
  return chosen;
}

}  // namespace

std::vector<Finding> run_whole(const Subject& subject) {
  Checker checker(subject, {});
  if (run(checker)) {
    checker.check_filled();
    check_suspects(subject, checker);
  }
  return std::move(checker.findings.all);
}

std::vector<Finding> run_samples(const Subject& subject, bool trusts_values) {
  uint64_t steps = 0;
  for (const uint64_t sample : choose_samples(subject)) {
    if (steps >= kStepsInAllSamples) break;
    Checker checker(subject, {.sample = sample, .trusts_values = trusts_values, .max_steps = kStepsInSample});
    run(checker);
    steps += checker.trace.steps;
    std::erase_if(checker.findings.all, [](const Finding& it) {
      return it.kind != Finding::Kind::kBounds && it.kind != Finding::Kind::kWrap;
    });
    if (!checker.findings.all.empty()) return std::move(checker.findings.all);
  }
  return {};
}

}  // namespace crosswarp::cpu::check
