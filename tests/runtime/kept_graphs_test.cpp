// When a launch goes through a kept graph. What it then does on a GPU is in tests/conformance/test_ordering.py.
#include <set>
#include <thread>

#include "tests/runtime/launch_fixture.h"

using testing::Each;
using testing::Field;
using testing::HasSubstr;

namespace {

// Graphs are kept for the life of a process, so each test runs in one of its own.
class KeptGraphs : public LaunchTest {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  template <class Body>
  void alone(Body body) {
    EXPECT_EXIT((body(), std::_Exit(HasFailure() ? 1 : 0)), testing::ExitedWithCode(0), "");
  }

  static void* stream(uintptr_t number) { return reinterpret_cast<void*>(100 + number); }

  // Gives the graph that ran the last of them, or 0.
  uint64_t repeat(int count, int64_t size = 4, void* on = stream(0)) {
    for (int i = 0; i < count; ++i) add.launch(cw::LaunchOptions(on), view(kX + i, {size}), view(kY, {size}));
    return driver.launches.back().graph;
  }

  cw::Kernel add = cases["add"];
};

TEST_F(KeptGraphs, RunACallThatRepeatsWithItsOwnParameters) {
  alone([&] {
    EXPECT_NE(repeat(100), 0);
    EXPECT_EQ(driver.launches.at(0).graph, 0);
    EXPECT_TRUE(driver.launches[0].is_early);
    for (size_t i = 0; i < 100; ++i) EXPECT_EQ(driver.launches.at(i).parameters[0], reinterpret_cast<uint64_t>(kX + i));
  });
}

TEST_F(KeptGraphs, BelongToOneStreamAndOneGrid) {
  alone([&] {
    const std::set<uint64_t> graphs{0, repeat(20), repeat(20, 4, stream(1)), repeat(20, 4, stream(32)),
                                    repeat(20, 4000)};
    EXPECT_EQ(graphs.size(), 5);
    EXPECT_TRUE(graphs.contains(repeat(1, 5)));
  });
}

TEST_F(KeptGraphs, AreNotUsedWhereAPlainLaunchIsNeededOrBetter) {
  alone([&] {
    EXPECT_EQ(repeat(40, 1 << 20), 0);
    EXPECT_EQ(repeat(40, 4, stand_in::make_stream(stand_in::make_context(stand_in::Kind::kGreen, 4))), 0);
    for (int64_t blocks = 1; blocks < 500; ++blocks) EXPECT_EQ(repeat(1, 64 * blocks), 0);
    EXPECT_NE(repeat(40), 0);
    driver.capturing = true;
    EXPECT_EQ(repeat(1), 0);
    EXPECT_FALSE(driver.launches.back().is_early);
  });
}

TEST_F(KeptGraphs, RestWhileTheGpuIsBehind) {
  alone([&] {
    EXPECT_NE(repeat(40), 0);
    driver.busy = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    EXPECT_EQ(repeat(64), 0);
    EXPECT_NE(repeat(20, 4, stream(1)), 0);
    EXPECT_EQ(repeat(400), 0);
    driver.busy = false;
    EXPECT_NE(repeat(1000), 0);
  });
}

TEST_F(KeptGraphs, AreBoundedAndReusedWithinAStream) {
  alone([&] {
    ::setenv("CROSSWARP_GRAPH_MIB", "1", 1);
    int served = 0;
    for (int64_t blocks = 1; blocks <= 300; ++blocks) served += repeat(20, 256 * blocks) != 0 ? 1 : 0;
    EXPECT_GT(served, 12);
    EXPECT_EQ(stand_in::count_kept_graphs(), 8);
  });
}

TEST_F(KeptGraphs, MoveToAnotherStreamOnlyOnceTheirLaunchesHaveFinished) {
  alone([&] {
    ::setenv("CROSSWARP_GRAPH_MIB", "1", 1);
    for (uintptr_t turn = 0; turn < 8; ++turn) EXPECT_NE(repeat(20, 4, stream(turn)), 0);
    // Too few for any graph to count as idle, however slowly they go.
    EXPECT_EQ(repeat(1800, 4, stream(8)), 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    driver.busy = true;
    for (uintptr_t turn = 9; turn < 32; ++turn) EXPECT_EQ(repeat(30, 4, stream(turn)), 0);
    EXPECT_THAT(driver.stream_calls, testing::Contains(testing::StartsWith("drain")).Times(1));
    driver.busy = false;
    EXPECT_NE(repeat(300, 4, stream(8)), 0);
  });
}

// The driver may wait for the GPU as it makes one, so that happens only as code is loaded, which waits anyway.
TEST_F(KeptGraphs, AreMadeOnlyAsCodeIsLoaded) {
  alone([&] {
    add.preload(cw::cuda());
    const int reserved = stand_in::count_kept_graphs();
    driver.images.clear();
    for (uintptr_t turn = 0; turn < 300; ++turn) repeat(20, 4, stream(turn));
    EXPECT_EQ(stand_in::count_kept_graphs(), reserved);
    EXPECT_TRUE(driver.images.empty());
    edited([](crosswarp::Manifest&) {})["add"].preload(cw::cuda());
    EXPECT_GT(stand_in::count_kept_graphs(), reserved);
  });
}

TEST_F(KeptGraphs, FallBackWhenOneCannotBeMade) {
  alone([&] {
    driver.failures["cuGraphInstantiateWithFlags"] = CUDA_ERROR_OUT_OF_MEMORY;
    EXPECT_EQ(repeat(100), 0);
    EXPECT_EQ(driver.launches.size(), 100);
  });
}

TEST_F(KeptGraphs, FallBackWhenOneCannotBeUpdated) {
  alone([&] {
    EXPECT_NE(repeat(20), 0);
    driver.failures["cuGraphExecKernelNodeSetParams"] = CUDA_ERROR_INVALID_VALUE;
    EXPECT_EQ(repeat(1), 0);
    EXPECT_EQ(driver.launches.size(), 21);
  });
}

TEST_F(KeptGraphs, ServeThreadsThatShareAStream) {
  alone([&] {
    repeat(20);
    driver.launches.clear();
    const auto launch_all = [&](float* first) {
      for (int i = 0; i < 2000; ++i) add.launch(cw::LaunchOptions(stream(0)), view(first + i, {4}), view(kY, {4}));
    };
    std::thread other(launch_all, kX + 2000);
    launch_all(kX);
    other.join();
    std::set<uint64_t> addresses;
    for (const stand_in::Launch& launch : driver.launches) addresses.insert(launch.parameters[0]);
    EXPECT_EQ(addresses.size(), 4000);
  });
}

TEST_F(KeptGraphs, GiveWayToAProfilerThatWouldLoseTheName) {
  alone([&] {
    ::setenv("NSYS_PROFILING_SESSION_ID", "10726", 1);
    EXPECT_EQ(repeat(100), 0);
  });
}

TEST_F(KeptGraphs, CanBeTurnedOffWithEarlyLaunches) {
  alone([&] {
    ::setenv("CROSSWARP_PLAIN_LAUNCHES", "1", 1);
    EXPECT_EQ(repeat(100), 0);
    EXPECT_THAT(driver.launches, Each(Field(&stand_in::Launch::is_early, false)));
  });
}

TEST_F(KeptGraphs, RefuseABoundThatIsNoNumber) {
  alone([&] {
    ::setenv("CROSSWARP_GRAPH_MIB", "16 MiB", 1);
    EXPECT_THAT(outcome([&] { repeat(1); }), HasSubstr("CROSSWARP_GRAPH_MIB is '16 MiB', but must be a whole number"));
  });
}

TEST_F(KeptGraphs, AreRefusedAfterAReset) {
  alone([&] {
    EXPECT_NE(repeat(20), 0);
    ++driver.resets;
    EXPECT_THAT(outcome([&] { repeat(1); }), HasSubstr("has been reset"));
    EXPECT_EQ(driver.launches.size(), 20);
  });
}

using Driver = LaunchTest;

TEST_F(Driver, IsAskedNothingThatFails) {
  std::thread([&] { EXPECT_EQ(call("add", view(kX, {4}), view(kY, {4})), "accepted"); }).join();
  cases["copy"].preload({});
  EXPECT_EQ(driver.refusals, 0);
}

TEST_F(Driver, StartsOnlyCodeThatWaitsEarly) {
  const auto is_early = [&](int device) {
    EXPECT_EQ(call("add", view(kX, {1 << 20}, {}, device), view(kY, {1 << 20}, {}, device)), "accepted");
    return driver.launches.back().is_early;
  };
  EXPECT_TRUE(is_early(0));
  EXPECT_FALSE(is_early(1));
  EXPECT_FALSE(is_early(6));  // Its PTX has no wait.
  cases = edited([](crosswarp::Manifest& manifest) { kernel_named(manifest, "add").variants[0].hints.clear(); });
  EXPECT_FALSE(is_early(0));
}

TEST_F(Driver, PreloadSaysWhyNothingCanRun) {
  EXPECT_THAT(outcome([&] { cases["add"].preload(cw::cuda(4)); }),
              refused(CW_ERROR_DEVICE, "", "cases.add", "no image runs"));
  EXPECT_THAT(outcome([&] { cases["add"].preload({kDLMetal, 0}); }),
              refused(CW_ERROR_USAGE, "", "must be the CPU or a CUDA"));
}

}  // namespace
