#include "cli/array.h"

#include <cstring>

#include "abi/base/format.h"
#include "abi/contract/calls/arrangement.h"

namespace crosswarp::cli {
namespace {

constexpr size_t kShownElements = 8;

template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
std::string show_complex(const char* bytes) {
  return formatted("{}{:+}j", load<T>(bytes), load<T>(bytes + sizeof(T)));
}

std::string show(DType dtype, const char* bytes) {
  switch (dtype) {
    case DType::Bool: return *bytes != 0 ? "true" : "false";
    case DType::I8: return std::to_string(load<int8_t>(bytes));
    case DType::I16: return std::to_string(load<int16_t>(bytes));
    case DType::I32: return std::to_string(load<int32_t>(bytes));
    case DType::I64: return std::to_string(load<int64_t>(bytes));
    case DType::U8: return std::to_string(load<uint8_t>(bytes));
    case DType::U16: return std::to_string(load<uint16_t>(bytes));
    case DType::U32: return std::to_string(load<uint32_t>(bytes));
    case DType::U64: return std::to_string(load<uint64_t>(bytes));
    case DType::F16: return formatted("{:.5g}", decode_float(bytes, dtype));
    case DType::BF16: return formatted("{:.4g}", decode_float(bytes, dtype));
    case DType::F32: return formatted("{}", load<float>(bytes));
    case DType::F64: return formatted("{}", load<double>(bytes));
    case DType::C64: return show_complex<float>(bytes);
    case DType::C128: return show_complex<double>(bytes);
    default: return formatted("{:#04x}", load<uint8_t>(bytes));
  }
}

}  // namespace

std::vector<int64_t> strides_of(const Array& array) {
  if (!array.fortran_order) return calls::strides_for(array.shape);
  const std::vector<int64_t> transposed = calls::strides_for(std::vector(array.shape.rbegin(), array.shape.rend()));
  return {transposed.rbegin(), transposed.rend()};
}

Array in_row_major_order(const Array& array) {
  Array made{array.dtype, array.shape, false, array.bytes};
  const size_t size = size_of(array.dtype);
  const std::vector<int64_t> strides = strides_of(array);
  for (size_t i = 0; i < array.bytes.size() / size; ++i)
    array.bytes.copy(&made.bytes[i * size], size, calls::offset_at(i, array.shape, strides) * size);
  return made;
}

std::string summary_of(const Array& array) {
  const size_t count = array.bytes.size() / size_of(array.dtype);
  std::vector<std::string> shown(std::min(count, kShownElements));
  for (size_t i = 0; i < shown.size(); ++i) {
    const int64_t offset = calls::offset_at(i, array.shape, strides_of(array));
    shown[i] = show(array.dtype, &array.bytes[offset * size_of(array.dtype)]);
  }
  if (count > shown.size()) shown.emplace_back("...");
  const std::string values = array.shape.empty() ? shown.front() : formatted("[{}]", joined(shown));
  return formatted("{}[{}] = {}", name_of(array.dtype), joined(array.shape), values);
}

}  // namespace crosswarp::cli
