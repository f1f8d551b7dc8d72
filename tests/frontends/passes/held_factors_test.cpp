#include "frontends/passes/held_factors.h"

#include <gmock/gmock.h>

#include <regex>

#include "abi/base/format.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"

namespace crosswarp {
namespace {

// The body after the pass. In both, FENCE and PRODUCT stand for instructions, and <a b> for the use of a and b.
std::string held(std::string body, std::string_view kind = ".entry") {
  const std::pair<std::string, std::string> words[] = {{"FENCE", "wgmma.fence;"},
                                                       {"PRODUCT", "wgmma.mma_async {d}, {a, b}, right, 1;"}};
  for (const auto& [word, text] : words) replace_all(body, word, text);
  const std::string head = formatted("{} k() {{ ", kind);
  const std::string source = head + body + " }";
  ptx::Module module = ptx::parse_module(source);
  const bool has_added = hold_factors(module);
  std::string written = ptx::write_module(module);
  EXPECT_EQ(has_added, written != source + '\n');
  for (const auto& [word, text] : words) replace_all(written, text, word);
  written = std::regex_replace(written, std::regex(R"(\{ \.reg \.b64 %cw_clock;[^}]*? bra \$cw_past; )"), "<");
  written = std::regex_replace(written, std::regex(R"(mov\.b32 %cw_held, (\w+); nanosleep[^;]*;)"), "$1");
  replace_all(written, " $cw_past: }", ">");
  return written.substr(head.size(), written.size() - head.size() - 3);
}

TEST(HeldFactors, AreUsedOnceBeforeTheirFence) {
  EXPECT_EQ(held("L: FENCE PRODUCT PRODUCT bra L;"), "L: <a b> FENCE PRODUCT PRODUCT bra L;");
  EXPECT_EQ(held("FENCE PRODUCT", ".func"), "<a b> FENCE PRODUCT");
  EXPECT_EQ(held("L: FENCE wgmma.mma_async.sp {d}, left, right, m, 0; bra L;"),
            "L: <m> FENCE wgmma.mma_async.sp {d}, left, right, m, 0; bra L;");
  EXPECT_EQ(held("T: .branchtargets L; L: FENCE PRODUCT brx.idx i, T;"),
            "T: .branchtargets L; L: <a b> FENCE PRODUCT brx.idx i, T;");
}

TEST(HeldFactors, AreUsedInsideTheLoopAndWhereTheyHaveTheirValues) {
  EXPECT_EQ(held("FENCE L: PRODUCT bra L;"), "FENCE L: <a b> PRODUCT bra L;");
  EXPECT_EQ(held("L: FENCE mov.b32 b, c; PRODUCT bra L;"), "L: <a> FENCE mov.b32 b, c; <b> PRODUCT bra L;");
  EXPECT_EQ(held("L: FENCE { .reg .pred p; PRODUCT } bra L;"), "L: <a b> FENCE { .reg .pred p; PRODUCT } bra L;");
}

TEST(HeldFactors, IncludeThoseThatOnlyAnOuterLoopMakes) {
  EXPECT_EQ(held("O: ldmatrix {a, b}, [p]; L: FENCE PRODUCT bra L; bra O;"),
            "O: ldmatrix {a, b}, [p]; L: <a b> FENCE PRODUCT bra L; bra O;");
}

TEST(HeldFactors, AreNotThoseThatTheLoopMakes) {
  for (const char* body : {"FENCE PRODUCT", "L: bra L; FENCE PRODUCT", "L: ldmatrix {a, b}, [p]; FENCE PRODUCT bra L;",
                           "L: wgmma.mma_async {s}, left, right, 1; { W: bra W; bra E; E: } mul a, s, s; mov b, a; "
                           "FENCE PRODUCT { bra E; E: } bra L;"}) {
    EXPECT_EQ(held(body), body);
  }
}

}  // namespace
}  // namespace crosswarp
