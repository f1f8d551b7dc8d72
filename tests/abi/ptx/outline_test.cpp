#include "abi/ptx/outline.h"

#include <gmock/gmock.h>

#include "abi/base/error.h"

using namespace crosswarp;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

namespace {

const std::string kHead = ".version 8.3\n.target sm_90a, debug\n.address_size 64\n";

TEST(PtxOutline, LaysOutParameters) {
  const ptx::Outline outline = ptx::read_outline(kHead + R"(
    .visible .entry k(.param .u8 a, .param .align 16 .b8 b[0x10], .param .u64 .ptr .global .align 256 c,
                      .param .f32 d) .reqntid 128, 2 { ret; })");
  EXPECT_EQ(outline.version, 83);
  EXPECT_EQ(name_of(outline.target), "sm_90a");
  std::vector<std::pair<int, int>> layout;
  for (const auto& parameter : outline.find("k")->parameters) layout.emplace_back(parameter.offset, parameter.size);
  EXPECT_THAT(layout, ElementsAre(std::pair(0, 1), std::pair(16, 16), std::pair(32, 8), std::pair(40, 4)));
  EXPECT_THAT(*outline.find("k")->required_block, ElementsAre(128, 2, 1));
}

TEST(PtxOutline, IsNotMisledByCommentsStringsOrBodies) {
  const ptx::Outline outline = ptx::read_outline(kHead + R"(
    // .entry commented() {
    /* .entry blocked() { é */
    .file 1 "a { .entry \" quoted"
    .global .b8 table[2] = {1, 2};
    .extern .entry declared();
    .func f() { { .reg .b32 t; } ret; }
    .entry real .pragma "nounroll"; { ld.global.L1::no_allocate.v2.f32 {%f1, %f2}, [%rd1+-8]; })");
  ASSERT_EQ(outline.entries().size(), 1);
  EXPECT_EQ(outline.entries()[0].name, "real");
  EXPECT_EQ(outline.entries()[0].line, 11);
}

TEST(PtxOutline, RefusesWithTheLine) {
  for (const auto& [source, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "line 1: expected '.version'"},
           {".version 8\n", "line 1: expected a version"},
           {".version 8.0\n.target sm_80\n.address_size 32", "line 3: addresses are 32-bit"},
           {kHead + ".entry k() {\n ret;", "line 5: expected '}'"},
           {kHead + ".entry k(.param .texref t) {}", "line 4: a parameter of type .texref"},
           {kHead + ".entry k(.param .align 3 .b8 a[3]) {}", "alignment 3"},
           {kHead + ".entry k(.param .b64 a[2305843009213693952]) {}", "past the 32764 bytes"},
           {kHead + ".entry k() { a;\nb;\nc; \x01; }", "line 6: byte 0x01"},
           {kHead + "/* open", "line 4: a comment is not closed"},
           {kHead + std::string(1, '\0'), "byte 0x00"},
       }) {
    EXPECT_THAT([&] { ptx::read_outline(source); }, ThrowsMessage<Error>(HasSubstr(message)));
  }
}

}  // namespace
