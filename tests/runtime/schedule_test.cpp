#include "runtime/launch/schedule.h"

#include <bitset>
#include <random>

#include "tests/runtime/launch_fixture.h"

using testing::ElementsAre;
using testing::IsEmpty;

namespace {

using Schedule = LaunchTest;
using After = std::vector<std::vector<size_t>>;

crosswarp::Touch cell(uint64_t index, bool writes) { return {{4096 + index, 0, 0, 1}, {1}, {}, writes}; }

After scheduled(const std::vector<crosswarp::Effects>& launches) {
  std::vector<const crosswarp::Effects*> pointers(launches.size());
  std::ranges::transform(launches, pointers.begin(), [](const crosswarp::Effects& it) { return &it; });
  return crosswarp::schedule(pointers);
}

TEST_F(Schedule, OrdersEveryPairThatConflicts) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  constexpr size_t kCount = 1200;
  for (const uint64_t cells : {3, 40, 5000}) {
    std::vector<crosswarp::Effects> launches(kCount);
    for (auto& launch : launches)
      launch = {random() % 900 == 0, {cell(random() % cells, false), cell(random() % cells, true)}};
    const After after = scheduled(launches);
    std::vector<std::bitset<kCount>> follows(kCount);
    for (size_t i = 0; i < kCount; ++i) {
      for (const size_t earlier : after[i]) (follows[i] |= follows[earlier]).set(earlier);
      for (size_t k = 0; k < i; ++k) {
        const auto same = [&](size_t mine, size_t its) {
          return launches[i].touches[mine].view.address == launches[k].touches[its].view.address;
        };
        if (launches[i].keeps_place || launches[k].keeps_place || same(0, 1) || same(1, 0) || same(1, 1)) {
          ASSERT_TRUE(follows[i][k]) << i << " must follow " << k;
        }
      }
    }
  }
}

TEST_F(Schedule, PutsIndependentLaunchesInEightChainsWithFewEdges) {
  std::vector<crosswarp::Effects> launches;
  launches.reserve(4000);
  for (uint64_t i = 1; i <= 4000; ++i) launches.push_back({false, {cell(0, false), cell(i, true)}});
  const After after = scheduled(launches);
  size_t edges = 0;
  for (size_t i = 0; i < after.size(); ++i) {
    edges += after[i].size();
    if (i < 96) {
      EXPECT_EQ(after[i], i < 8 ? std::vector<size_t>() : std::vector{i - 8});
    }
  }
  EXPECT_LT(edges, 4600);
}

TEST_F(Schedule, GraphGoesByTheTensorsOfItsCalls) {
  const auto copy = [&](float* from, float* to) {
    return cases["copy"].prepare(options, view(from, {4, 4}, {8, 1}), view(to, {4, 4}, {8, 1}));
  };
  // The two halves of one matrix interleave, but share no element.
  const cw::Graph graph({copy(kX, kY), copy(kX, kY + 4), copy(kY + 2, kX + 64)});
  EXPECT_THAT(driver.captured_after, ElementsAre(IsEmpty(), IsEmpty(), ElementsAre(0, 1)));
}

TEST_F(Schedule, KernelOfAnOlderPackageKeepsItsPlace) {
  const cw::Package older = edited([](crosswarp::Manifest& it) { kernel_named(it, "add").variants[0].hints.clear(); });
  const auto add = [&](const cw::Package& package, float* to) {
    return package["add"].prepare(options, view(kX, {4}), view(to, {4}));
  };
  const cw::Graph graph({add(cases, kY), add(older, kY + 4), add(cases, kY + 8)});
  EXPECT_THAT(driver.captured_after, ElementsAre(IsEmpty(), ElementsAre(0), ElementsAre(1)));
}

TEST_F(Schedule, CallsThatShareScratchStayInOrder) {
  const cw::Kernel tickets = open_on_stand_in(STAGING_PACKAGE)["tickets"];
  const auto prepare = [&](float* result) {
    return tickets.prepare(options, 64, cw::View(reinterpret_cast<int32_t*>(result), {}, cw::cuda()));
  };
  const cw::Call pooled = prepare(kY);
  options.allocate = [](void*, const cw_allocation*, void** data) { return *data = kX, 0; };
  const cw::Graph graph({pooled, prepare(kY + 1), prepare(kY + 2)});
  EXPECT_THAT(driver.captured_after, ElementsAre(IsEmpty(), IsEmpty(), ElementsAre(1)));
}

}  // namespace
