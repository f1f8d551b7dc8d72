// A file is a magic string, a version, the length of a header, that header as a Python dict, and the elements.
#include "cli/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "abi/base/error.h"
#include "abi/base/limits.h"
#include "registry/files.h"

namespace crosswarp::cli {
namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 36;
constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kDataAlignment = 64;

// "f4" for f32. Empty if NumPy has no such type.
std::string type_code(DType dtype) {
  const DLDataType type = info(dtype).dlpack;
  for (const auto& [code, letter] :
       {std::pair{kDLBool, 'b'}, {kDLInt, 'i'}, {kDLUInt, 'u'}, {kDLFloat, 'f'}, {kDLComplex, 'c'}}) {
    if (type.code == code) return letter + std::to_string(size_of(dtype));
  }
  return "";
}

[[noreturn]] void fail_to_parse(std::string_view key) {
  fail(Code::kUsage, "its header is damaged: it has no valid '{}'", key);
}

// The rest of the header, from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::string label = formatted("'{}':", key);
  const size_t at = header.find(label);
  if (at == std::string_view::npos) fail_to_parse(key);
  return header.substr(at + label.size());
}

DType parse_dtype(std::string_view text) {
  if (text.starts_with('[')) fail(Code::kUsage, "its dtype is structured, but must be a number or bool");
  const size_t end = text.find('\'', 2);
  if (!text.starts_with('\'') || end == std::string_view::npos) fail_to_parse("descr");
  const std::string_view descr = text.substr(1, end - 1);
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (numpy_has(dtype) && descr.substr(1) == type_code(dtype)) return dtype;
  }
  fail(Code::kUsage, "its dtype is '{:.32}', but must be bool, an integer, float16 to float64, complex64 or complex128",
       descr);
}

bool parse_order(std::string_view text) {
  if (!text.starts_with("True") && !text.starts_with("False")) fail_to_parse("fortran_order");
  return text.starts_with("True");
}

std::vector<int64_t> parse_shape(std::string_view text) {
  if (!text.starts_with('(')) fail_to_parse("shape");
  text.remove_prefix(1);
  std::vector<int64_t> shape;
  while (!text.starts_with(')')) {
    if (shape.size() == kMaxRank) fail(Code::kUsage, "it has more than {} axes", kMaxRank);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0) fail_to_parse("shape");
    text = {end, text.end()};
    if (text.starts_with(',')) text.remove_prefix(1);
  }
  return shape;
}

// Leaves `file` holding the elements alone. Spaces are dropped from the header.
std::string take_header(std::string& file) {
  if (!file.starts_with(kMagic)) fail(Code::kUsage, "it is not a .npy file, as `numpy.save` writes");
  const size_t length_at = kMagic.size() + 2;
  if (file.size() < length_at + sizeof(uint32_t)) fail(Code::kUsage, "it is truncated within its header");
  const int version = static_cast<uint8_t>(file[kMagic.size()]);
  if (version < 1 || version > 3) fail(Code::kUsage, "its format is version {}, but must be 1 to 3", version);
  const size_t length_size = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
  size_t length = 0;
  std::memcpy(&length, &file[length_at], length_size);
  const size_t start = length_at + length_size;
  if (file.size() < start + length) fail(Code::kUsage, "it is truncated within its header");
  std::string header = file.substr(start, length);
  std::erase(header, ' ');
  file.erase(0, start + length);
  return header;
}

void check_size(const Array& array) {
  // As in strides, an empty axis counts as 1.
  auto span = static_cast<int64_t>(size_of(array.dtype));
  for (const int64_t extent : array.shape) {
    if (__builtin_mul_overflow(span, std::max<int64_t>(extent, 1), &span)) {
      fail(Code::kUsage, "its shape [{}] overflows 64 bits", joined(array.shape));
    }
  }
  const size_t wanted = std::ranges::count(array.shape, 0) == 0 ? span : 0;
  if (array.bytes.size() == wanted) return;
  fail(Code::kUsage, "it is {}: it has {} bytes of data, but {}[{}] takes {}",
       array.bytes.size() < wanted ? "truncated" : "too long", array.bytes.size(), name_of(array.dtype),
       joined(array.shape), wanted);
}

Array parse_npy(std::string file) {
  const std::string header = take_header(file);
  Array array{parse_dtype(value_of(header, "descr")), parse_shape(value_of(header, "shape")),
              parse_order(value_of(header, "fortran_order")), std::move(file)};
  check_size(array);
  if (value_of(header, "descr").starts_with("'>")) {
    const auto size = static_cast<ptrdiff_t>(size_of(part_of(array.dtype)));
    for (auto at = array.bytes.begin(); at != array.bytes.end(); at += size) std::reverse(at, at + size);
  }
  return array;
}

}  // namespace

bool numpy_has(DType dtype) { return !type_code(dtype).empty(); }

Array read_npy(const std::filesystem::path& path) {
  std::string file = read_file(path, kMaxFileBytes);
  return within([&] { return "cannot read " + path.native(); }, [&] { return parse_npy(std::move(file)); });
}

void write_npy(const std::filesystem::path& path, const Array& array) {
  std::string header =
      formatted("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}{}), }}", size_of(array.dtype) == 1 ? '|' : '<',
                type_code(array.dtype), array.fortran_order ? "True" : "False", joined(array.shape),
                array.shape.size() == 1 ? "," : "");
  const size_t unpadded = kMagic.size() + 4 + header.size() + 1;
  header.append(kDataAlignment - (unpadded % kDataAlignment), ' ') += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  write_output(path, std::string(kMagic) + version_and_length + header + array.bytes);
}

}  // namespace crosswarp::cli
