#include "runtime/tune/agreement.h"

#include <algorithm>
#include <cmath>

#include "abi/base/dtype.h"
#include "abi/base/format.h"

namespace crosswarp::tuning {
namespace {

// 0 for a dtype that holds no floats. Tensor cores keep only 10 bits of an f32's fraction.
double tolerance_of(DType dtype) {
  switch (dtype) {
    case DType::F64:
    case DType::C128: return 1e-9;
    case DType::F32:
    case DType::C64: return 2e-3;
    case DType::F16: return 1e-2;
    case DType::BF16: return 4e-2;
    case DType::F8E4M3:
    case DType::F8E5M2: return 0.25;
    default: return 0;
  }
}

}  // namespace

std::optional<std::string> find_disagreement(const Variant& variant, DType dtype, std::string_view expected,
                                             std::string_view found) {
  if (expected == found) return std::nullopt;
  const size_t size = size_of(dtype);
  if (tolerance_of(dtype) == 0)
    return formatted("at offset {}", (std::ranges::mismatch(expected, found).in1 - expected.begin()) / size);
  double tolerance = tolerance_of(dtype);
  for (const Argument& argument : variant.arguments) {
    if (argument.batch || !argument.dims.empty())
      tolerance = std::max(tolerance, std::min(tolerance_of(argument.dtype), 4e-2));
  }
  const DType part = part_of(dtype);
  const size_t step = size_of(part);
  double squares = 0;
  double count = 1e-9;
  for (size_t at = 0; at < expected.size(); at += step) {
    const double value = decode_float(&expected[at], part);
    if (std::isfinite(value)) squares += value * value, ++count;
  }
  const double typical = std::sqrt(squares / count);
  for (size_t at = 0; at < expected.size(); at += step) {
    const double a = decode_float(&expected[at], part);
    const double b = decode_float(&found[at], part);
    const bool is_near = std::isfinite(a) && std::abs(a - b) <= tolerance * (std::abs(a) + typical);
    if (!is_near && a != b && !(std::isnan(a) && std::isnan(b)))
      return formatted("at offset {}, where they give {:.6g} and {:.6g}", at / size, a, b);
  }
  return std::nullopt;
}

}  // namespace crosswarp::tuning
