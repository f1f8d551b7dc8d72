#include "runtime/cuda/small_tensor_maps.h"
#include "tests/runtime/launch_fixture.h"

using testing::ElementsAre;

namespace {

class Staging : public LaunchTest {
 protected:
  Staging() { cases = open_on_stand_in(STAGING_PACKAGE); }

  static cw::View integer(int device = 0) { return {reinterpret_cast<int32_t*>(kY), {}, cw::cuda(device)}; }
};

TEST_F(Staging, OwnScratchIsFreedInStreamOrder) {
  ASSERT_EQ(call("tickets", 4, integer()), "accepted");
  EXPECT_THAT(driver.stream_calls, ElementsAre("allocate 0", "set 0", "set 0", "launch 0", "free 0"));
  EXPECT_EQ(driver.launches.at(0).parameters[0], 0x300'0000'0000);
}

TEST_F(Staging, OutputIsNotClearedIfScratchCannotBeHad) {
  driver.failures["cuMemAllocFromPoolAsync"] = CUDA_ERROR_OUT_OF_MEMORY;
  EXPECT_THAT(call("tickets", 4, integer()), refused(CW_ERROR_MEMORY, "", "staging.tickets", "allocate scratch"));
  EXPECT_THAT(driver.stream_calls, testing::IsEmpty());
}

TEST_F(Staging, SmallerTensorLeavesTheRestOfItsVariableZero) {
  cases = open_on_stand_in(CONTEXTS_PACKAGE);
  for (const int taps : {4, 3, 0}) ASSERT_EQ(call("gain", view(kX, {taps}), view(kY, {1})), "accepted");
  EXPECT_THAT(driver.cleared, ElementsAre(std::pair(stand_in::kVariable + 12, 4), std::pair(stand_in::kVariable, 16)));
}

TEST_F(Staging, ReplaysAndCapturedLaunchesTakeTurnsAtVariables) {
  const cw::Call gain = open_on_stand_in(CONTEXTS_PACKAGE)["gain"].prepare(options, view(kX, {4}), view(kY, {1}));
  const cw::Graph graph({gain, gain});
  driver.stream_calls.clear();
  graph.launch(options);
  EXPECT_THAT(driver.stream_calls, ElementsAre("wait 0", "replay 0", "record 0"));
  driver.stream_calls.clear();
  driver.capturing = true;
  graph.launch(options);
  EXPECT_THAT(driver.stream_calls, ElementsAre("wait node 0", "copy 0", "launch 0", "record node 0", "record 0",  //
                                               "wait 0", "copy 0", "launch 0", "record node 0", "record 0"));
  stand_in::destroy_captured_graph();
}

TEST_F(Staging, MapOfATensorUnder128KiBIsMendedForBlackwell) {
  const auto second_word = [&](int rows) {
    EXPECT_EQ(call("take_map", view(kX, {rows, 64}, {}, 3), 16, integer(3)), "accepted");
    return driver.last_map[1];
  };
  EXPECT_EQ(second_word(511), ~(uint64_t{1} << 21));
  EXPECT_EQ(second_word(512), ~uint64_t{0});
}

TEST(SmallTensorMap, IsLeftAloneAfterCuda131) {
  const crosswarp::TensorMapLayout layout{.address = 16, .shape = {4}, .stride_bytes = {4}};
  for (const int version : {131, 132}) {
    std::array<std::byte, 128> map{};
    map.fill(std::byte{0xFF});
    crosswarp::cuda::mend_small_tensor_map(map.data(), layout, 1, version);
    EXPECT_EQ(map[10], std::byte(version == 131 ? 0xDF : 0xFF));
  }
}

TEST_F(Staging, TurnThatCannotBeRecordedIsWaitedFor) {
  cases = open_on_stand_in(CONTEXTS_PACKAGE);
  driver.cannot_record = true;
  ASSERT_EQ(call("gain", view(kX, {4}), view(kY, {1})), "accepted");
  EXPECT_THAT(driver.stream_calls, ElementsAre("wait 0", "copy 0", "launch 0", "synchronize 0"));
}

TEST_F(Staging, ClustersNeedAGpuThatHasThem) {
  EXPECT_THAT(call("cluster_ranks", 2, cw::View(reinterpret_cast<int32_t*>(kY), {4}, cw::cuda(1))),
              refused(CW_ERROR_DEVICE, "", "needs capability 9.0"));
}

TEST_F(Staging, ArchitectureSpecificCodeRunsOnItsOwnCapabilityAlone) {
  EXPECT_EQ(call("hopper_only", integer(0)), "accepted");
  EXPECT_THAT(
      call("hopper_only", integer(3)),
      refused(CW_ERROR_DEVICE, "", "cubin for sm_90a needs capability exactly 9.0, not 10.0", "PTX 8.0 for sm_90a"));
}

}  // namespace
