#include "frontends/passes/merge.h"

#include <gmock/gmock.h>

#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/build/assembler.h"

namespace crosswarp {
namespace {

using testing::HasSubstr;
using testing::Not;

// As a front end gives them, with their positions already cut down.
constexpr std::string_view kCaller = R"(.version 7.0
.target sm_80
.address_size 64
.extern .func add();
.visible .entry k() {
  .loc 1 10 0
  .loc 2 20 0
  call.uni add, ();
  ret;
}
.file 1 "k.cu"
.file 2 "k.cuh"
)";

constexpr std::string_view kLibrary = R"(.version 7.8
.target sm_80
.address_size 64
.file 1 "lib.rs"
.file 2 "thread.rs"
.visible .func add() {
  .reg .u32 %r;
  .loc 1 30 0
  .loc 2 40 0
  add.u32 %r, 1, 2;
  ret;
}
.visible .func unused() { ret; }
)";

std::string merged() {
  const PtxPart library{ptx::parse_module(kLibrary), {"add"}, {{"add", "$0$add"}}};
  return ptx::write_module(merge_ptx({{ptx::parse_module(kCaller), {"k", "add"}, library.renamed}, library}));
}

TEST(PtxMerge, KeepsEachPositionWithItsFile) {
  for (const char* text : {R"(.file 1 "k.cu")", R"(.file 2 "k.cuh")", R"(.file 3 "lib.rs")", R"(.file 4 "thread.rs")",
                           ".loc 1 10 0", ".loc 2 20 0", ".loc 3 30 0", ".loc 4 40 0"}) {
    EXPECT_THAT(merged(), HasSubstr(text));
  }
}

TEST(PtxMerge, RenamesAFunctionButNotTheInstructionOfItsName) {
  EXPECT_THAT(merged(), HasSubstr("call.uni $0$add, ()"));
  EXPECT_THAT(merged(), HasSubstr("\tadd.u32 %r"));
}

TEST(PtxMerge, AssemblesAtTheNewestVersionWithoutWhatIsLeftOut) {
  EXPECT_THAT(merged(), testing::StartsWith(".version 7.8\n"));
  EXPECT_THAT(merged(), Not(HasSubstr("unused")));
  EXPECT_TRUE(Assembler("").assemble(merged(), {80}, "", {}, ""));
}

}  // namespace
}  // namespace crosswarp
