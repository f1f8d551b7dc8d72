// The element types of tensors and scalars: their names, sizes, ranges and DLPack codes. All functions are pure.
//
// A DType read from a package may be out of range. Test it with `is_known` before anything indexes kDTypes with it.
#pragma once

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "abi/base/schema.h"

namespace crosswarp {

struct DTypeInfo {
  std::string_view name;
  DLDataType dlpack;
  uint8_t size;
  uint8_t alignment;
};

// Indexed by DType.
inline constexpr std::array<DTypeInfo, 19> kDTypes{{
    {"bool", {kDLBool, 8, 1}, 1, 1},
    {"i8", {kDLInt, 8, 1}, 1, 1},
    {"i16", {kDLInt, 16, 1}, 2, 2},
    {"i32", {kDLInt, 32, 1}, 4, 4},
    {"i64", {kDLInt, 64, 1}, 8, 8},
    {"u8", {kDLUInt, 8, 1}, 1, 1},
    {"u16", {kDLUInt, 16, 1}, 2, 2},
    {"u32", {kDLUInt, 32, 1}, 4, 4},
    {"u64", {kDLUInt, 64, 1}, 8, 8},
    {"f16", {kDLFloat, 16, 1}, 2, 2},
    {"bf16", {kDLBfloat, 16, 1}, 2, 2},
    {"f32", {kDLFloat, 32, 1}, 4, 4},
    {"f64", {kDLFloat, 64, 1}, 8, 8},
    // Aligned to the whole number, not to one part, because device code loads both parts in one instruction.
    {"c64", {kDLComplex, 64, 1}, 8, 8},
    {"c128", {kDLComplex, 128, 1}, 16, 16},
    {"f8e4m3", {kDLFloat8_e4m3fn, 8, 1}, 1, 1},
    {"f8e5m2", {kDLFloat8_e5m2, 8, 1}, 1, 1},
    {"f8e8m0", {kDLFloat8_e8m0fnu, 8, 1}, 1, 1},
    {"f4e2m1x2", {kDLFloat4_e2m1fn, 4, 2}, 1, 1},
}};

inline bool is_known(DType dtype) { return static_cast<size_t>(dtype) < kDTypes.size(); }
inline const DTypeInfo& info(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }
inline std::string_view name_of(DType dtype) { return info(dtype).name; }
inline size_t size_of(DType dtype) { return info(dtype).size; }

// The alignment in bytes that a tensor's address must have: its dtype's, or the contract's `align` if that is greater.
inline size_t alignment_of(const Argument& tensor) {
  return std::max<size_t>(tensor.align, info(tensor.dtype).alignment);
}

inline bool is_integer(DType dtype) { return dtype <= DType::U64; }  // Bool too.
inline bool is_signed(DType dtype) { return dtype >= DType::I8 && dtype <= DType::I64; }
inline bool is_float(DType dtype) { return dtype >= DType::F16 && dtype <= DType::F64; }
// Whether a scalar parameter may have this type. The complex, 8-bit float and 4-bit float types are for tensors only.
inline bool is_scalar(DType dtype) { return dtype <= DType::F64; }

inline bool operator==(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

// `bytes` is 1, 2, 4 or 8.
inline DType integer_of_size(size_t bytes, bool is_signed) {
  return static_cast<DType>(static_cast<int>(is_signed ? DType::I8 : DType::U8) + std::countr_zero(bytes));
}

// Inclusive bounds. Their types differ so that one struct can describe both i64 and u64.
struct IntegerRange {
  int64_t min;
  uint64_t max;

  bool holds(int64_t value) const { return value >= min && (value < 0 || static_cast<uint64_t>(value) <= max); }
};

inline IntegerRange range_of(DType integer) {
  if (integer == DType::Bool) return {0, 1};
  const size_t unused = 64 - (8 * size_of(integer));
  if (!is_signed(integer)) return {0, std::numeric_limits<uint64_t>::max() >> unused};
  return {std::numeric_limits<int64_t>::min() >> unused, std::numeric_limits<uint64_t>::max() >> (unused + 1)};
}

std::optional<DType> dtype_named(std::string_view name);
std::optional<DType> dtype_of(DLDataType dlpack);

// "f32", or the code, bits and lanes of a DLPack type that has no DType.
std::string describe(DLDataType dlpack);

// The bits of `value` as the float type `dtype`, rounded once, to nearest even. Nothing if a
// finite value would overflow. A NaN keeps its sign and the leading bits of its fraction, so it may be signalling.
std::optional<uint64_t> encode_float(double value, DType dtype);

// A complex number is two of these.
inline DType part_of(DType dtype) {
  return dtype == DType::C64 ? DType::F32 : dtype == DType::C128 ? DType::F64 : dtype;
}

// For a float dtype, f8e4m3 or f8e5m2.
double decode_float(const char* bytes, DType dtype);

}  // namespace crosswarp
