#include "abi/base/dtype.h"

#include <cmath>
#include <cstring>

#include "abi/base/format.h"

namespace crosswarp {
namespace {

template <class Matches>
std::optional<DType> find_dtype(Matches matches) {
  const auto* found = std::ranges::find_if(kDTypes, matches);
  if (found == kDTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kDTypes.begin());
}

// A conversion would set the quiet bit. That is set here only if no other bit of the fraction is left.
uint64_t encode_nan(double value, int bits, int fraction_bits) {
  const auto wide = std::bit_cast<uint64_t>(value);
  const uint64_t fraction = wide << 12 >> (64 - fraction_bits);
  const uint64_t sign = uint64_t{1} << (bits - 1);
  const uint64_t unit = uint64_t{1} << fraction_bits;
  return (std::signbit(value) ? sign : 0) | (sign - unit) | (fraction != 0 ? fraction : unit / 2);
}

// Encodes f16 or bf16 straight from the double, because converting through float would round twice.
std::optional<uint64_t> encode_16_bits(double value, int fraction_bits) {
  const int exponent_bits = 15 - fraction_bits;
  const int min_exponent = 2 - (1 << (exponent_bits - 1));
  const uint64_t infinity = ((uint64_t{1} << exponent_bits) - 1) << fraction_bits;
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return encode_nan(value, 16, fraction_bits);
  if (std::isinf(value)) return sign | infinity;
  if (value == 0) return sign;

  const int exponent = std::max(std::ilogb(value), min_exponent);
  const auto significand =
      static_cast<uint64_t>(std::nearbyint(std::ldexp(std::fabs(value), fraction_bits - exponent)));
  // The significand's leading one carries into the exponent field.
  const uint64_t magnitude = (static_cast<uint64_t>(exponent - min_exponent) << fraction_bits) + significand;
  if (magnitude >= infinity) return std::nullopt;
  return sign | magnitude;
}

}  // namespace

std::optional<DType> dtype_named(std::string_view name) {
  return find_dtype([&](const DTypeInfo& dtype) { return dtype.name == name; });
}

std::optional<DType> dtype_of(DLDataType dlpack) {
  return find_dtype([&](const DTypeInfo& dtype) { return dtype.dlpack == dlpack; });
}

std::string describe(DLDataType dlpack) {
  if (const auto dtype = dtype_of(dlpack)) return std::string(name_of(*dtype));
  return formatted("(code {}, {} bits, {} lanes)", dlpack.code, dlpack.bits, dlpack.lanes);
}

std::optional<uint64_t> encode_float(double value, DType dtype) {
  if (dtype == DType::F32) {
    const auto narrow = static_cast<float>(value);
    if (std::isfinite(narrow) || std::isinf(value)) return std::bit_cast<uint32_t>(narrow);
    if (std::isnan(value)) return encode_nan(value, 32, 23);
    return std::nullopt;
  }
  if (dtype == DType::F64) return std::bit_cast<uint64_t>(value);
  return encode_16_bits(value, dtype == DType::F16 ? 10 : 7);
}

double decode_float(const char* bytes, DType dtype) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, size_of(dtype));
  const auto half = [](uint64_t word) {
    return static_cast<double>(std::bit_cast<_Float16>(static_cast<uint16_t>(word)));
  };
  switch (dtype) {
    case DType::F64: return std::bit_cast<double>(bits);
    case DType::F32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case DType::BF16: return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case DType::F16: return half(bits);
    case DType::F8E5M2: return half(bits << 8);
    default: return half((bits & 0x7F) == 0x7F ? 0x7FFF : ((bits & 0x80) << 8) | ((bits & 0x7F) << 7)) * 256;
  }
}

}  // namespace crosswarp
