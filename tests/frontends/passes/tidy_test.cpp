#include "frontends/passes/tidy.h"

#include <gmock/gmock.h>

#include "abi/base/error.h"
#include "abi/ptx/writer.h"

namespace crosswarp {
namespace {

// Relative paths are the user's.
std::string tidied(std::string_view ptx) {
  const auto users = [](const std::string& path) { return path.starts_with('/') ? std::nullopt : std::optional(path); };
  return ptx::write_module(parse_and_tidy(ptx, users));
}

TEST(Tidy, KeepsOnlyTheUsersLinesOfTheDebuggingData) {
  EXPECT_EQ(tidied(R"(.target sm_80, debug
.file 7 "/lib/thread.h"
.file 8 "k.cu", 1, 2
.entry k() {
.loc 8 10 3
$L__tmp0: .loc 7 99 1, function_name $L__info_string0, inlined_at 8 10 3
$L__tmp1: .loc 7 98 1 // thread.h:98:1 @[ k.cu:11:2 ]
bra $L__tmp1;
}
.section .debug_str { $L__info_string0: .b8 0 .b64 $L__tmp0 })"),
            ".target sm_80\n\n\n.entry k() {\n\t.loc 1 10 0\n\n$L__tmp1: .loc 1 11 0\n\tbra $L__tmp1;\n}\n.file 1 "
            "\"k.cu\"\n");
}

TEST(Tidy, PassesWhatItDoesNotUnderstandThroughOnItsLine) {
  const std::string ptx = ".newer 1\n.global .later(2) .e9m9 g;\n.entry k() .tuned 4 {\n\tfuture.op a, <b> ^ c;\n}\n";
  EXPECT_EQ(tidied(ptx), ptx);
}

TEST(Tidy, RefusesAPositionThatItCannotRead) {
  EXPECT_THAT([] { tidied(".entry k() {\n.loc 1 x 3\n}"); },
              testing::ThrowsMessage<Error>(testing::StrEq("line 2: expected an integer, but found 'x'")));
}

}  // namespace
}  // namespace crosswarp
