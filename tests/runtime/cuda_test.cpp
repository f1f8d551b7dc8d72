#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "registry/package.h"
#include "registry/package_writer.h"
#include "tests/runtime/launch_fixture.h"

using crosswarp::Manifest;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

namespace {

class Cuda : public LaunchTest {
 protected:
  std::string add_on(int device) { return call("add", view(kX, {4}, {}, device), view(kY, {4}, {}, device)); }

  // The driver is opened once, so a test of that needs a process of its own.
  [[noreturn]] void report_and_exit(int device) {
    std::fputs(add_on(device).c_str(), stderr);
    std::_Exit(0);
  }

  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(Cuda, PrefersACubinAndFallsBackToPtx) {
  for (const int device : {0, 1, 2, 3, 5, 6}) ASSERT_EQ(add_on(device), "accepted");
  const auto& launches = driver.launches;
  EXPECT_THAT(launches[0].image, AllOf(StartsWith("\177ELF"), HasSubstr("sm_90")));
  EXPECT_THAT(launches[1].image, AllOf(StartsWith("\177ELF"), HasSubstr("sm_80")));
  EXPECT_EQ(launches[2].image, launches[1].image);
  EXPECT_THAT(launches[3].image, AllOf(StartsWith("\177ELF"), HasSubstr("sm_100")));
  EXPECT_THAT(launches[4].image, AllOf(StartsWith("\177ELF"), HasSubstr("sm_75")));
  EXPECT_THAT(launches[5].image, HasSubstr(".target sm_100"));
  EXPECT_EQ(launches[5].device, 6);
}

TEST_F(Cuda, CanBeMadeToTakeAnOlderGpusPtx) {
  cases = edited([](Manifest&) {});
  ::setenv("CROSSWARP_FORCE_PTX", "ampere", 1);
  const std::string mistyped = add_on(0);
  ::setenv("CROSSWARP_FORCE_PTX", "sm_86", 1);
  const std::string forced = add_on(0);
  ::unsetenv("CROSSWARP_FORCE_PTX");
  EXPECT_THAT(mistyped, refused(CW_ERROR_USAGE, "", "CROSSWARP_FORCE_PTX is 'ampere'"));
  ASSERT_EQ(forced, "accepted");
  EXPECT_THAT(driver.launches.at(0).image, HasSubstr(".target sm_80"));
}

TEST_F(Cuda, ListsEachImagesReasonWhenNoneRuns) {
  EXPECT_THAT(add_on(4), refused(CW_ERROR_DEVICE, "", "cases.add", "cuda:4", "cubin for sm_90 needs capability 9.0",
                                 "PTX 7.0 for sm_75 needs capability 7.5 or later, not 7.0"));
}

TEST_F(Cuda, TriesTheNextImageWhenTheDriverRejectsOne) {
  cases = edited([](Manifest&) {});
  driver.failures["cuModuleLoadDataEx"] = CUDA_ERROR_NO_BINARY_FOR_GPU;
  ASSERT_EQ(add_on(0), "accepted");
  EXPECT_THAT(driver.launches.at(0).image, HasSubstr(".target sm_90"));
}

TEST_F(Cuda, LoadThatRanOutOfMemoryCanBeRetried) {
  const cw::Kernel add = edited([](Manifest&) {})["add"];
  const auto launch = [&] { add(view(kX, {4}), view(kY, {4})); };
  driver.failures["cuModuleLoadDataEx"] = CUDA_ERROR_OUT_OF_MEMORY;
  EXPECT_THAT(outcome(launch), refused(CW_ERROR_MEMORY, "", "cases.add", "load the cubin for sm_90"));
  EXPECT_EQ(outcome(launch), "accepted");
}

TEST_F(Cuda, PackagesShareNoModuleButOpeningsOfOneDo) {
  ASSERT_EQ(add_on(0), "accepted");
  const crosswarp::Package original = crosswarp::Package::read(CASES_PACKAGE);
  Manifest manifest = original.manifest();
  manifest.name = "twin";
  std::vector<std::string> images(manifest.images.size());
  for (size_t i = 0; i < images.size(); ++i) images[i] = original.image(i);
  const std::string twin = crosswarp::write_package(manifest, images);
  driver.images.clear();
  for (int opening = 0; opening < 2; ++opening) {
    cases = cw::Package::open_memory(twin.data(), twin.size());
    ASSERT_EQ(add_on(0), "accepted");
    EXPECT_THAT(driver.images, ElementsAre(driver.launches.at(0).image));
  }
}

TEST_F(Cuda, NoAlteredByteReachesTheDriver) {
  const std::string bytes = edited_bytes([](Manifest&) {});
  const crosswarp::Package intact(bytes, "intact");
  std::set<std::string> images;
  for (size_t i = 0; i < intact.manifest().images.size(); ++i) images.insert(intact.image(i));
  for (size_t at = 0; at < bytes.size(); at += 499) {
    std::string altered = bytes;
    altered[at] ^= 1;
    driver.images.clear();
    const std::string result = outcome([&] {
      const cw::Package package = cw::Package::open_memory(altered.data(), altered.size());
      const cw::Kernel add = package["add"];
      for (const int device : {0, 1, 6}) add(view(kX, {4}, {}, device), view(kY, {4}, {}, device));
      package.verify();  // For a byte of some other kernel's image.
    });
    ASSERT_THAT(result, refused(CW_ERROR_PACKAGE, "", "in memory")) << "byte " << at;
    for (const std::string& image : driver.images) {
      const auto next = images.lower_bound(image);
      ASSERT_TRUE(next != images.end() && next->starts_with(image)) << "byte " << at;
    }
  }
}

TEST_F(Cuda, RefusesManifestThatDisagreesWithTheImage) {
  cases = edited(
      [](Manifest& manifest) { kernel_named(manifest, "add").variants[0].entry_parameters.emplace_back(24, 8); });
  EXPECT_THAT(add_on(0), refused(CW_ERROR_PACKAGE, "", "parameter 4", "manifest passes 8"));
  driver.images.clear();
  EXPECT_THAT(add_on(6), refused(CW_ERROR_PACKAGE, "", "takes 4 parameters", "passes 5"));
  EXPECT_THAT(driver.images, IsEmpty());
}

TEST_F(Cuda, RefusesLaunchPastTheDevicesLimits) {
  EXPECT_THAT(call("shaped", 1, 65536, 1, 1, result_view()), refused(CW_ERROR_LIMIT, "", "grid.y is 65536", "65535"));
  EXPECT_THAT(call("shaped", int64_t{1} << 32, 1, 1, 1, result_view()),
              refused(CW_ERROR_LIMIT, "", "grid.x is 4294967296"));
  EXPECT_THAT(call("shaped", 1, 1, 64, 32, result_view()), refused(CW_ERROR_LIMIT, "", "2048 threads", "1024"));
  EXPECT_THAT(call("shaped", 1, 1, 0, 1, result_view()), refused(CW_ERROR_LIMIT, "", "block.x is 0"));
  EXPECT_THAT(call("shaped", -1, 1, 1, 1, result_view()), refused(CW_ERROR_CONTRACT, "", "grid.x is -1"));
}

TEST_F(Cuda, GridWhoseProductOverflows32BitsIsNotEmpty) {
  ASSERT_EQ(call("shaped", 1 << 17, 1 << 15, 1, 1, result_view()), "accepted");
  EXPECT_THAT(driver.launches.at(0).grid, ElementsAre(1 << 17, 1 << 15, 1));
}

TEST_F(Cuda, RefusesBlockPastTheFunctionsLimit) {
  driver.max_threads = 768;
  EXPECT_THAT(call("shaped", 1, 1, 800, 1, result_view()),
              refused(CW_ERROR_LIMIT, "", "800 threads", "80 registers", "768"));
}

TEST_F(Cuda, OptsInToSharedMemoryUpToTheLimit) {
  driver.static_shared = 16;
  const auto reverse = [&](int n) {
    return call("reverse", cw::View(reinterpret_cast<int32_t*>(kX), {n}, cw::cuda()));
  };
  ASSERT_EQ(reverse(12288), "accepted");
  EXPECT_EQ(driver.launches.at(0).shared, 49152);
  EXPECT_EQ(driver.shared_opt_in, 102400 - 16);
  EXPECT_THAT(reverse(25600), refused(CW_ERROR_LIMIT, "", "16 static and 102400 dynamic", "allows 102400"));
}

TEST_F(Cuda, JoinsOtherStreamsBeforeAndAfter) {
  void* const other = reinterpret_cast<void*>(8);
  options.stream = reinterpret_cast<void*>(7);
  options.join = &other;
  options.join_count = 1;
  options.flags = CW_LAUNCH_BLOCKING;
  ASSERT_EQ(add_on(0), "accepted");
  EXPECT_THAT(driver.stream_calls,
              ElementsAre("record 8", "wait 7", "launch 7", "record 7", "wait 8", "synchronize 7"));
}

TEST_F(Cuda, RefusesToBlockUnderCapture) {
  driver.capturing = true;
  options.flags = CW_LAUNCH_BLOCKING;
  EXPECT_THAT(add_on(0), refused(CW_ERROR_USAGE, "", "captured"));
}

TEST_F(Cuda, RefusesToCheckEvenACallThatItRemembers) {
  ASSERT_EQ(add_on(0), "accepted");
  options.flags = CW_LAUNCH_CHECK;
  EXPECT_THAT(add_on(0), refused(CW_ERROR_USAGE, "", "checking is done by the CPU device", "cuda:0"));
}

TEST_F(Cuda, FaultDoesNotBlameTheLaunchThatMetIt) {
  driver.failures["cuLaunchKernelEx"] = CUDA_ERROR_ILLEGAL_ADDRESS;
  EXPECT_THAT(add_on(0), refused(CW_ERROR_KERNEL, "", "context is lost", "earlier launch"));
}

TEST_F(Cuda, ThreadsShareAKernelAndKeepTheirOwnContext) {
  const cw::Kernel add = cases["add"];
  const auto work = [&] {
    for (int i = 0; i < 20; ++i) add(view(kX, {4}), view(kY, {4}));
    EXPECT_EQ(stand_in::current_context(), nullptr);
  };
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) thread = std::jthread(work);
  threads.clear();
  EXPECT_EQ(driver.launches.size(), 160);
}

TEST_F(Cuda, RefusesAfterTheContextIsReset) {
  ASSERT_EQ(add_on(0), "accepted");
  ++driver.resets;
  EXPECT_THAT(add_on(0), refused(CW_ERROR_DEVICE, "", "reset"));
}

TEST_F(Cuda, RefusesDeviceThatDoesNotExist) { EXPECT_THAT(add_on(1000), refused(CW_ERROR_DEVICE, "", "no cuda:1000")); }

TEST_F(Cuda, RefusesInAForkedChild) {
  ASSERT_EQ(add_on(0), "accepted");
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_EXIT(report_and_exit(0), testing::ExitedWithCode(0), "forked");
}

TEST_F(Cuda, RefusesDriverOlderThan12) {
  driver.version = 11080;
  EXPECT_EXIT(report_and_exit(0), testing::ExitedWithCode(0), "for CUDA 11.8, but 12.0 or later");
}

TEST_F(Cuda, OldestDriverGetsTheNewestPtxThatItKnows) {
  driver.version = 12000;
  const auto report_images = [&] {
    for (const int device : {5, 0, 3}) add_on(device);
    for (const auto& launch : driver.launches)
      std::fputs(launch.image.substr(launch.image.find(".target"), 13).c_str(), stderr);
    std::_Exit(0);
  };
  EXPECT_EXIT(report_images(), testing::ExitedWithCode(0), "sm_75.*sm_90.*sm_90");
}

TEST_F(Cuda, SaysWhichDriverEachImageNeeds) {
  driver.version = 12080;
  cases = edited([](Manifest& manifest) {
    for (crosswarp::Image& image : manifest.images) image.version = std::max(image.version, 90U);
  });
  EXPECT_EXIT(report_and_exit(0), testing::ExitedWithCode(0),
              "PTX 9.0 for sm_80 needs a driver for CUDA 13.0, but this one is for 12.8");
}

TEST_F(Cuda, ReportsDriverThatFailsToStart) {
  driver.failures["cuInit"] = CUDA_ERROR_NO_DEVICE;
  EXPECT_EXIT(report_and_exit(0), testing::ExitedWithCode(0), "cases.add: the CUDA driver failed to start");
}

}  // namespace
