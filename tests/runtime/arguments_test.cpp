#include <bit>
#include <limits>

#include "tests/runtime/launch_fixture.h"

using testing::ElementsAre;

namespace {

using Arguments = LaunchTest;

constexpr int64_t kHuge = std::numeric_limits<int64_t>::max();

TEST_F(Arguments, ReachTheDriverInTheEntrysOrder) {
  options.stream = reinterpret_cast<void*>(7);
  ASSERT_EQ(call("add", view(kX, {1000}), view(kY, {1000}), 2.5), "accepted");
  const stand_in::Launch& launch = driver.launches.at(0);
  EXPECT_THAT(launch.parameters, ElementsAre(0x100'0000'0000, 0x200'0000'0000, 1000, std::bit_cast<uint32_t>(2.5F)));
  EXPECT_THAT(launch.grid, ElementsAre(8, 1, 1));
  EXPECT_THAT(launch.block, ElementsAre(128, 1, 1));
  EXPECT_EQ(launch.stream, options.stream);
}

TEST_F(Arguments, AddressIncludesTheByteOffset) {
  const cw::View x = view(kX, {4});
  DLTensor shifted = x.tensor();
  shifted.byte_offset = 64;
  ASSERT_EQ(call("add", shifted, view(kY, {4})), "accepted");
  EXPECT_EQ(driver.launches.at(0).parameters[0], 0x100'0000'0040);
}

TEST_F(Arguments, RefusalNamesKernelArgumentFoundAndWanted) {
  EXPECT_EQ(call("add", view(kX, {1024}), view(kY, {1000})),
            "2 y: cases.add: y has shape [1000], but n = 1024 (from x)\n"
            "  add(x: f32[n], y: out f32[n], amount: f32 = 1.0)");
}

TEST_F(Arguments, RefusesWrongCountAndKind) {
  const cw::View x = view(kX, {4});
  const cw::View y = view(kY, {4});
  EXPECT_THAT(call("add", x, y, 1, 2), refused(CW_ERROR_CONTRACT, "", "4 arguments", "takes 3"));
  EXPECT_THAT(call("add"), refused(CW_ERROR_CONTRACT, "x", "left out"));
  EXPECT_THAT(call("add", 1.5, y), refused(CW_ERROR_CONTRACT, "x", "a float", "must be a tensor"));
  EXPECT_THAT(call("add", cw::none, y), refused(CW_ERROR_CONTRACT, "x", "None"));
  EXPECT_THAT(call("add", x, y, x), refused(CW_ERROR_CONTRACT, "amount", "a tensor", "must be a scalar"));
  EXPECT_THAT(call("add", cw_arg_view(nullptr), y), refused(CW_ERROR_CONTRACT, "x", "null"));
  EXPECT_THAT(call("add", cw_arg{.kind = 99}, y), refused(CW_ERROR_USAGE, "x", "kind 99"));
  EXPECT_THAT(call("add", x, y, cw_arg{.kind = CW_ARG_INT, .flags = 8}), refused(CW_ERROR_USAGE, "amount", "0x8"));
}

TEST_F(Arguments, RefusesNonsenseDescriptors) {
  const cw::View good = view(kX, {4, 4}, {4, 1});
  const auto with = [&](auto change) {
    DLTensor tensor = good.tensor();
    change(tensor);
    return call("copy", tensor, view(kY, {4, 4}));
  };
  const auto refused_x = [](const char* part) { return refused(CW_ERROR_CONTRACT, "x", part); };
  EXPECT_THAT(with([](DLTensor& t) { t.ndim = -1; }), refused_x("rank -1"));
  EXPECT_THAT(with([](DLTensor& t) { t.ndim = 1 << 30; }), refused_x("0 to 16"));
  EXPECT_THAT(with([](DLTensor& t) { t.shape = nullptr; }), refused_x("shape is null"));
  EXPECT_THAT(with([](DLTensor& t) { t.data = nullptr; }), refused_x("data is null"));
  EXPECT_THAT(with([](DLTensor& t) { t.dtype.lanes = 0; }), refused_x("0 lanes"));
  EXPECT_THAT(with([](DLTensor& t) { t.dtype.lanes = 2; }), refused_x("2 lanes), but must be f32"));
  EXPECT_THAT(with([](DLTensor& t) { t.byte_offset = ~uint64_t{0}; }), refused_x("address space"));
  EXPECT_THAT(with([](DLTensor& t) { t.byte_offset = 2; }), refused_x("aligned to 4"));
  EXPECT_THAT(with([](DLTensor& t) { t.device.device_type = kDLVulkan; }), refused_x("DLPack type 7"));
  EXPECT_THAT(with([](DLTensor& t) { t.device.device_id = -1; }), refused_x("cuda:-1"));
  EXPECT_THAT(call("copy", view(kX, {-4, 4})), refused_x("[-4, 4]"));
  EXPECT_THAT(call("copy", view(kX, {kHuge, 4})), refused_x("63 bits"));
  EXPECT_THAT(call("copy", view(kX, {kHuge / 2, 1})), refused_x("address space"));
  EXPECT_THAT(call("copy", view(kX, {4, 4}, {kHuge, 1})), refused_x("address space"));
  EXPECT_THAT(call("copy", view(kX, {4, 4}, {-(int64_t{1} << 50), 1})), refused_x("address space"));
}

TEST_F(Arguments, RefusesShapeThatOverflowsTheEntrysInt) {
  const int64_t n = int64_t{1} << 31;
  EXPECT_THAT(call("add", view(kX, {n}), view(kY, {n})),
              refused(CW_ERROR_CONTRACT, "", "n = 2147483648 (from x)", "i32", "-2147483648 to 2147483647"));
}

TEST_F(Arguments, Index32BoundsTheOffsetNotTheCount) {
  EXPECT_THAT(call("copy_index32", view(kX, {3, 1}, {1 << 30, 1}), view(kY, {3, 1})),
              refused(CW_ERROR_CONTRACT, "x", "offset 2147483648", "index32"));
  EXPECT_EQ(call("copy_index32", view(kX, {2, 1}, {1 << 30, 1}), view(kY, {2, 1})), "accepted");
}

TEST_F(Arguments, SizeOneAxisIsPassedItsContiguousStride) {
  ASSERT_EQ(call("copy_contiguous", view(kX, {1, 4}, {1, 1}), view(kY, {1, 4}, {0, 1})), "accepted");
  EXPECT_EQ(driver.launches.at(0).parameters[4], 4);
}

TEST_F(Arguments, EmptyTensorsLaunchNothingButAreChecked) {
  EXPECT_EQ(call("add", view(nullptr, {0}), view(nullptr, {0})), "accepted");
  EXPECT_THAT(driver.launches, testing::IsEmpty());
  EXPECT_THAT(call("add", cw::View(static_cast<double*>(nullptr), {0}, cw::cuda()), view(nullptr, {0})),
              refused(CW_ERROR_CONTRACT, "x", "f64", "f32"));
}

TEST_F(Arguments, ConstViewBindsOnlyToInputs) {
  const cw::View frozen(static_cast<const float*>(kX), {4}, cw::cuda());
  EXPECT_EQ(call("add", frozen, view(kY, {4})), "accepted");
  EXPECT_THAT(call("add", view(kY, {4}), frozen), refused(CW_ERROR_CONTRACT, "y", "read-only"));
}

TEST_F(Arguments, RefusesTensorsOnTwoDevices) {
  EXPECT_THAT(call("add", view(kX, {4}), view(kY, {4}, {}, 1)),
              refused(CW_ERROR_CONTRACT, "y", "cuda:1", "x is on cuda:0"));
  EXPECT_THAT(call("add", view(kX, {4}), cw::View(kY, {4}, {kDLCUDAHost, 0})),
              refused(CW_ERROR_CONTRACT, "y", "on cpu"));
  EXPECT_EQ(call("add", view(kX, {4}), cw::View(kY, {4}, {kDLCUDAManaged, 0})), "accepted");
  options.device = cw::cuda(1);
  EXPECT_THAT(call("add", view(kX, {4}), view(kY, {4})), refused(CW_ERROR_CONTRACT, "x", "the launch is on cuda:1"));
}

TEST_F(Arguments, RefusesWhatCannotBeProvedDisjoint) {
  const cw::View x = view(kX, {100'000, 100'000}, {1'000'003, 1'000'033});
  const cw::View y = view(kX + 500'009, {100'000, 1}, {1'000'037, 1});
  EXPECT_THAT(call("copy", x, y), refused(CW_ERROR_CONTRACT, "y", "overlap"));
}

}  // namespace
