#include <span>

#include "tests/runtime/launch_fixture.h"

using testing::ElementsAre;

namespace {

class Tensors : public LaunchTest {
 protected:
  cw::Tensor imported(float* data, uint32_t major = DLPACK_MAJOR_VERSION) {
    const auto deleter = [](DLManagedTensorVersioned* self) {
      stand_in::state().stream_calls.emplace_back("deleter");
      delete self;
    };
    const DLTensor tensor{data, cw::cuda(), 1, cw::DType<float>::value, &size_};
    return cw::Tensor::from_dlpack(new DLManagedTensorVersioned{{major, 0}, nullptr, deleter, 0, tensor}, stream(1));
  }

  static void* stream(uintptr_t number) { return reinterpret_cast<void*>(number); }

  // What reaches the driver.
  std::vector<std::string> add_on(uintptr_t number, const cw::Tensor& x, const cw::Tensor& y) {
    driver.stream_calls.clear();
    cases["add"].launch(cw::LaunchOptions(stream(number)), x, y);
    return driver.stream_calls;
  }

  // An export waits as a launch would, but leaves no trace in the tensor's history.
  int64_t waits_to_export(uintptr_t number, const cw::Tensor& tensor) {
    driver.stream_calls.clear();
    DLManagedTensorVersioned* exported = tensor.to_dlpack(stream(number));
    exported->deleter(exported);
    return std::ranges::count(driver.stream_calls, "wait " + std::to_string(number));
  }

 private:
  int64_t size_ = 4;
};

TEST_F(Tensors, WaitOnlyForConflictsOnOtherStreams) {
  const cw::Tensor x = imported(kX);
  const cw::Tensor y = imported(kY);
  const cw::Tensor z = imported(kY + 64);
  EXPECT_THAT(add_on(1, x, y), ElementsAre("launch 1", "record 1"));
  EXPECT_THAT(add_on(2, x, z), ElementsAre("wait 2", "wait 2", "launch 2", "record 2")) << "for the imports alone";
  EXPECT_THAT(add_on(2, z, x), ElementsAre("wait 2", "launch 2", "record 2")) << "for stream 1's read";
  EXPECT_THAT(add_on(2, z, x), ElementsAre("launch 2", "record 2"));
}

TEST_F(Tensors, StreamWaitsOnceForEachWrite) {
  const cw::Tensor x = imported(kX);
  const cw::Tensor y = imported(kY);
  const cw::Tensor z = imported(kY + 64);
  add_on(2, x, z);
  EXPECT_THAT(add_on(2, x, z), ElementsAre("launch 2", "record 2"));
  for (int round = 0; round < 3; ++round) {
    add_on(1, y, x);
    EXPECT_THAT(add_on(2, x, z), ElementsAre("wait 2", "launch 2", "record 2")) << "though its event is a reused one";
  }
}

TEST_F(Tensors, RepeatedLaunchIsAwaitedAfresh) {
  const cw::Tensor x = imported(kX);
  const cw::Tensor y = imported(kY);
  for (int round = 0; round < 3; ++round) {
    add_on(1, x, y);
    EXPECT_EQ(waits_to_export(2, y), 1);
  }
}

TEST_F(Tensors, LaunchOnAnotherStreamIsNoRepeat) {
  const cw::Tensor x = imported(kX);
  const cw::Tensor y = imported(kY);
  add_on(1, x, y);
  add_on(2, x, y);
  EXPECT_EQ(waits_to_export(1, y), 1);
}

TEST_F(Tensors, WriteAfterAReadIsNoRepeat) {
  const cw::Tensor x = imported(kX);
  const cw::Tensor y = imported(kY);
  waits_to_export(2, x);
  add_on(1, x, y);
  add_on(1, y, x);
  x.freeze();  // So that its export waits for writes alone.
  EXPECT_EQ(waits_to_export(2, x), 1);
}

TEST_F(Tensors, WriteToAnotherPieceIsNoRepeat) {
  const cw::Tensor x = imported(kX).split({2, 2})[0];
  const std::vector<cw::Tensor> y = imported(kY).split({2, 2});
  waits_to_export(2, y[1]);
  add_on(1, x, y[0]);
  add_on(1, x, y[1]);
  EXPECT_EQ(waits_to_export(2, y[1]), 1);
}

TEST_F(Tensors, MixOfTwoLaunchesIsNoRepeat) {
  const cw::Tensor x = imported(kX);
  const cw::Tensor y = imported(kY);
  add_on(1, x, y);
  const cw::Tensor z = imported(kY + 64);
  waits_to_export(2, z);
  add_on(1, x, z);
  EXPECT_EQ(waits_to_export(2, z), 1);
}

TEST_F(Tensors, PiecesOfATransposeWaitForEveryPieceOfTheOriginal) {
  const cw::Tensor x = imported(kX).split({2, 2})[0];
  const cw::Tensor y = imported(kY);
  const int64_t square[] = {2, 2};
  const int64_t halves[] = {1, 1};
  cw_tensor* matrix = nullptr;
  cw_tensor* turned = nullptr;
  cw_tensor* columns[2] = {};
  cw::throw_if_error(cw_tensor_reshape(y.get(), square, 2, &matrix));
  cw::throw_if_error(cw_tensor_transpose(matrix, 0, -1, &turned));
  cw::throw_if_error(cw_tensor_split(turned, halves, 2, 0, columns));
  cw::throw_if_error(cw_tensor_order(y.get(), stream(2)));
  add_on(1, x, y.split({2, 2})[1]);
  driver.stream_calls.clear();
  cw::throw_if_error(cw_tensor_order(columns[0], stream(2)));
  EXPECT_THAT(driver.stream_calls, ElementsAre("wait 2", "record 2"));
  EXPECT_EQ(cw_tensor_is_shared(y.get()), 1);
  for (cw_tensor* made : {matrix, turned, columns[0], columns[1]}) cw_tensor_release(made);
  EXPECT_EQ(cw_tensor_is_shared(y.get()), 0);
}

TEST_F(Tensors, EventTellsOfAFaultAndIsNotCaptured) {
  cw_event* event = nullptr;
  int done = 1;
  cw::throw_if_error(cw_event_record(cw::cuda(), stream(1), &event));
  driver.busy = true;
  cw::throw_if_error(cw_event_query(event, &done));
  EXPECT_EQ(done, 0);
  driver.busy = false;
  driver.failures["cuEventQuery"] = CUDA_ERROR_ILLEGAL_ADDRESS;
  EXPECT_EQ(cw::Error(cw_event_query(event, &done)).code(), CW_ERROR_KERNEL);
  EXPECT_EQ(cw::Error(cw_event_query(event, nullptr)).code(), CW_ERROR_USAGE);
  cw_event_release(event);
  driver.capturing = true;
  EXPECT_EQ(cw::Error(cw_event_record(cw::cuda(), stream(1), &event)).code(), CW_ERROR_USAGE);
  EXPECT_EQ(event, nullptr);
}

TEST_F(Tensors, EventsAreReused) {
  const cw::Tensor x = imported(kX);
  const cw::Tensor y = imported(kY);
  for (int round = 0; round < 100; ++round) add_on(1 + (round % 2), x, y);
  const uintptr_t made = driver.events_made;
  for (int round = 0; round < 100; ++round) add_on(1 + (round % 2), x, y);
  EXPECT_EQ(driver.events_made, made);
}

TEST_F(Tensors, ImportsOfOneMemoryAreOrderedWithEachOther) {
  const cw::Tensor x = imported(kX);
  const cw::Tensor y = imported(kY);
  const cw::Tensor overlapping = imported(kY + 3);
  const cw::Tensor adjacent = imported(kY - 4);
  for (const cw::Tensor* tensor : {&y, &overlapping, &adjacent}) waits_to_export(2, *tensor);
  add_on(1, x, y);
  EXPECT_EQ(waits_to_export(2, adjacent), 0);
  EXPECT_EQ(waits_to_export(2, overlapping), 1);
  add_on(1, overlapping, x);
  EXPECT_EQ(waits_to_export(2, y), 1) << "for the read";
}

TEST_F(Tensors, ImportOfAnExportIsOrderedWithItsOrigin) {
  const cw::Tensor x = imported(kX);
  const cw::Tensor origin = cw::Tensor::allocate<float>({4}, cw::cuda());
  const cw::Tensor again = cw::Tensor::from_dlpack(origin.to_dlpack(stream(1)), stream(1));
  waits_to_export(2, again);
  add_on(1, x, origin);
  EXPECT_EQ(waits_to_export(2, again), 1);
}

TEST_F(Tensors, CapturedLaunchTakesTurnsWithOtherWorkWhileItsGraphLives) {
  const cw::Tensor x = imported(kX);
  const cw::Tensor y = imported(kY);
  driver.capturing = true;
  const std::vector<std::string> first = add_on(1, x, y);
  EXPECT_THAT(std::span(first).last(4), ElementsAre("wait node 1", "launch 1", "record node 1", "record 1"));
  EXPECT_THAT(add_on(2, x, y), ElementsAre("wait 2", "launch 2", "record node 2", "record 2")) << "another branch";
  driver.capturing = false;
  EXPECT_THAT(add_on(1, x, y), ElementsAre("wait 1", "launch 1", "record 1", "record 1"));
  stand_in::destroy_captured_graph();
  imported(kY + 64);
  EXPECT_THAT(add_on(1, x, y), ElementsAre("launch 1", "record 1"));
}

TEST_F(Tensors, CapturedGraphKeepsThemAlive) {
  {
    const cw::Tensor x = imported(kX);
    const cw::Tensor y = imported(kY);
    driver.capturing = true;
    add_on(1, x, y);
    add_on(1, x, y);
  }
  EXPECT_EQ(std::ranges::count(driver.stream_calls, "deleter"), 0);
  stand_in::destroy_captured_graph();
  EXPECT_EQ(std::ranges::count(driver.stream_calls, "deleter"), 0) << "not on the driver's thread";
  cw::Tensor::allocate<float>({4}, cw::cuda());
  EXPECT_EQ(std::ranges::count(driver.stream_calls, "deleter"), 2);
}

TEST_F(Tensors, LastReleaseWaitsAndThenRunsTheDeleterOnce) {
  DLManagedTensorVersioned* exported = imported(kX).split({1, 3})[1].to_dlpack(stream(1));
  EXPECT_EQ(exported->dl_tensor.data, kX + 1);
  EXPECT_THAT(driver.stream_calls, ElementsAre("record 1"));
  exported->deleter(exported);
  EXPECT_THAT(driver.stream_calls, ElementsAre("record 1", "await 0", "await all 0", "deleter"));
}

TEST_F(Tensors, RefusedImportRunsTheDeleter) {
  EXPECT_THAT(outcome([&] { imported(kX, 2); }), refused(CW_ERROR_CONTRACT, "", "DLPack version 2"));
  EXPECT_THAT(driver.stream_calls, ElementsAre("deleter"));
}

TEST_F(Tensors, GraphKeepsThemAliveAndIsTrackedAsOneLaunch) {
  const cw::Call add = cases["add"].prepare(options, imported(kX), imported(kY));
  const cw::Graph graph({add, add});
  driver.stream_calls.clear();
  graph.launch(cw::LaunchOptions(stream(2)));
  EXPECT_THAT(driver.stream_calls, ElementsAre("wait 2", "wait 2", "replay 2", "record 2"));
}

}  // namespace
