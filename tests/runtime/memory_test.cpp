#include "runtime/cuda/memory.h"

#include <gmock/gmock.h>

#include "abi/error.h"
#include "tests/runtime/stand_in_driver.h"

using crosswarp::Error;
using crosswarp::cuda::Memory;
using testing::HasSubstr;
using testing::ThrowsMessage;

namespace {

TEST(GpuMemory, IsAlignedAndCopiesBothWaysAndIsFreed) {
  {
    const Memory memory(1, 5, 4096);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(memory.data()) % 4096, 0);
    memory.upload(std::string_view("hello"));
    std::string back(5, ' ');
    memory.download(back);
    EXPECT_EQ(back, "hello");
    EXPECT_EQ(stand_in::state().allocations.size(), 1);
  }
  EXPECT_THAT(stand_in::state().allocations, testing::IsEmpty());
  EXPECT_EQ(stand_in::current_context(), nullptr);
}

TEST(GpuMemory, NamesTheSizeOrTheDeviceThatItCannotHave) {
  stand_in::state().failures["cuMemAlloc"] = CUDA_ERROR_OUT_OF_MEMORY;
  EXPECT_THAT([] { Memory(0, 100, 16); }, ThrowsMessage<Error>(HasSubstr("allocate 100 bytes")));
  EXPECT_THAT([] { Memory(9, 100, 16); }, ThrowsMessage<Error>(HasSubstr("no cuda:9")));
}

}  // namespace
