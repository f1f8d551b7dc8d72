// What compilers seldom or never write. test_offsets.py has the rest.
#include "frontends/passes/proof/offsets.h"

#include <gmock/gmock.h>

#include "abi/base/format.h"
#include "abi/ptx/parser.h"
#include "frontends/passes/proof/trace.h"

namespace crosswarp {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::IsEmpty;

// The offsets that are always safe in a tensor of bytes, which `body` indexes by %offset.
std::vector<int64_t> limits_of(const std::string& body) {
  const Variant variant{.arguments = {{.dtype = DType::U8}},
                        .program = {{0, 0, 0, 0, Op::Size}},
                        .entry = "k",
                        .entry_parameters = {{0, 8}, {8, 4}},
                        .fields = {{.dtype = DType::U64}, {.offset = 8, .dtype = DType::I32, .source = Source::Value}}};
  const std::string ptx = ".entry k(.param .u64 x, .param .u32 n) { ld.param.u64 %x, [x]; ld.param.u32 %n, [n];" +
                          body + "add.u64 %at, %x, %offset; st.global.u8 [%at], 1; }";
  const proof::Code code(ptx::parse_module(ptx));
  const Trace trace(code, *code.entry_of(variant), variant, proof::only(0));
  const auto limits = proof::find_offset_limits(code, variant, trace.flow, trace.values);
  std::vector<int64_t> always;
  for (const OffsetLimit& limit : limits[0]) always.push_back(limit.always);
  return always;
}

std::string loop_with(std::string_view increment) {
  return formatted("mov.u32 %i, 0; again: {}; setp.lt.s32 %p, %i, %n; @%p bra again; cvt.s64.s32 %offset, %i;",
                   increment);
}

TEST(Offsets, PackedSumIsDataAndNoCounter) {
  EXPECT_THAT(limits_of(loop_with("add.s32 %i, %i, 1")), Contains(INT32_MAX));
  EXPECT_THAT(limits_of(loop_with("add.u16x2 %i, %i, %n")), IsEmpty());
}

TEST(Offsets, HalfOfAWideLoadCannotWrap) {
  EXPECT_THAT(limits_of("ld.global.b128 %both, [%x]; mov.b128 {%offset, %other}, %both;"), IsEmpty());
}

TEST(Offsets, NumberThatIsDoubledPastEveryWidthMayWrap) {
  std::string body = "mov.u32 %r0, %ctaid.x;";
  for (int i = 0; i < 70; ++i) body += formatted("add.s32 %r{}, %r{}, %r{};", i + 1, i, i);
  EXPECT_THAT(limits_of(body + "cvt.s64.s32 %offset, %r70;"), ElementsAre(INT32_MAX));
}

TEST(Offsets, AnyInstructionOfAnyShapeGivesSaneLimits) {
  const std::string before = "mov.u32 %a, %ctaid.x;";
  for (const std::string_view opcode : {"add", "sub", "mul.wide", "mul.hi", "mad.wide", "div", "rem", "shl", "shr",
                                        "bfe", "and", "not", "min", "cvt", "selp", "ld", "prmt"}) {
    for (const std::string_view type : {"", ".s16", ".u16x2", ".s32", ".u64", ".b128"}) {
      for (const std::string_view rest : {"", ", %i", ", %i, 96", ", %i, %a, %n", ", %i, 0x8000000000000000"}) {
        const auto defining = [&](std::string_view name) { return formatted("{}{} {}{}", opcode, type, name, rest); };
        SCOPED_TRACE(defining("%i"));
        EXPECT_THAT(limits_of(before + loop_with(defining("%i"))), Each(Ge(0)));
        EXPECT_THAT(limits_of(formatted("{} mov.u32 %i, %n; {}; shr{} %offset, %j, 1;", before, defining("%j"), type)),
                    Each(Ge(0)));
      }
    }
  }
}

}  // namespace
}  // namespace crosswarp
