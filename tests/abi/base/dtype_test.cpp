#include "abi/base/dtype.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

using namespace crosswarp;

namespace {

TEST(DType, EncodesEveryHalfAndRoundsTiesToEven) {
  const auto decode = [](uint16_t bits) { return static_cast<double>(std::bit_cast<_Float16>(bits)); };
  for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const double tie = (decode(bits) + decode(bits + 1)) / 2;
    ASSERT_EQ(encode_float(decode(bits), DType::F16), bits);
    ASSERT_EQ(encode_float(-tie, DType::F16), 0x8000 + bits + (bits % 2));
    // Through float, this would first round down to the tie.
    ASSERT_EQ(encode_float(std::nextafter(tie, 1e9), DType::F16), bits + 1);
  }
}

TEST(DType, EncodesBfloat) {
  EXPECT_EQ(encode_float(1.5, DType::BF16), 0x3fc0);
  EXPECT_EQ(encode_float(1e-40, DType::BF16), 0x0001);
  EXPECT_EQ(encode_float(NAN, DType::BF16), 0x7fc0);
}

TEST(DType, NanKeepsItsSignAndLeadingBitsAndStaysANan) {
  const auto signalling = std::bit_cast<double>(0xfff4'2000'2000'0000);
  EXPECT_EQ(encode_float(signalling, DType::F32), 0xffa1'0001);
  EXPECT_EQ(encode_float(signalling, DType::F16), 0xfd08);
  EXPECT_EQ(encode_float(signalling, DType::BF16), 0xffa1);
  const auto least = std::bit_cast<double>(0x7ff0'0000'0000'0001);
  EXPECT_EQ(encode_float(least, DType::F32), 0x7fc0'0000);
  EXPECT_EQ(encode_float(least, DType::F16), 0x7e00);
}

TEST(DType, FiniteValueNeverBecomesInfinite) {
  EXPECT_EQ(encode_float(65519, DType::F16), 0x7bff);
  EXPECT_EQ(encode_float(65520, DType::F16), std::nullopt);
  EXPECT_EQ(encode_float(1e39, DType::F32), std::nullopt);
  EXPECT_EQ(encode_float(-1e300, DType::BF16), std::nullopt);
  EXPECT_EQ(encode_float(-INFINITY, DType::F16), 0xfc00);
}

TEST(DType, KnowsIntegerRanges) {
  EXPECT_TRUE(range_of(DType::I8).holds(-128));
  EXPECT_FALSE(range_of(DType::I8).holds(128));
  EXPECT_FALSE(range_of(DType::U64).holds(-1));
  EXPECT_FALSE(range_of(DType::Bool).holds(2));
  EXPECT_EQ(range_of(DType::U32).max, 4294967295);
}

}  // namespace
