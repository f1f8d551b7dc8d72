#include "runtime/cpu/instructions/asynchronous/operands.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/cpu/instructions/asynchronous/bulk.h"
#include "runtime/cpu/instructions/collectives/elements.h"

namespace crosswarp::cpu {
namespace {

constexpr size_t kMaxDepth = 32;

// Element `k` of a row, in the low bits.
uint32_t bits_at(const FactorRow& row, unsigned bits, size_t k) {
  uint32_t word = 0;
  std::memcpy(&word, &row[k * bits / 32 * 4], sizeof word);
  return word >> (k * bits % 32);
}

void add_floats(const Summing& summing, std::span<const FactorRow> a, std::span<const FactorRow> b,
                std::span<SumRow> sums) {
  const unsigned bits = bits_of(summing.a);
  const size_t depth = 8 * sizeof(FactorRow) / bits;
  const bool is_half = summing.sum == Element::kF16;
  std::array<std::array<float, kMaxColumns>, kMaxDepth> columns;
  for (size_t n = 0; n < b.size(); ++n) {
    for (size_t k = 0; k < depth; ++k) columns[k][n] = float_of(summing.b, bits_at(b[n], bits, k));
  }
  for (size_t m = 0; m < a.size(); ++m) {
    std::array<float, kMaxColumns> row;
    for (size_t n = 0; n < b.size(); ++n)
      row[n] = !summing.accumulates ? 0 : is_half ? from_half(sums[m][n]) : std::bit_cast<float>(sums[m][n]);
    for (size_t k = 0; k < depth; ++k) {
      const float factor = float_of(summing.a, bits_at(a[m], bits, k)) * (summing.negates ? -1.0F : 1.0F);
      // The columns come in eights, which lets this be vectorised.
      for (size_t first = 0; first < b.size(); first += 8) {
        for (size_t n = first; n < first + 8; ++n) row[n] += factor * columns[k][n];
      }
    }
    for (size_t n = 0; n < b.size(); ++n) {
      const float sum = std::isnan(row[n]) ? kGpuNan : row[n];
      sums[m][n] = is_half ? std::bit_cast<uint16_t>(static_cast<_Float16>(sum)) : std::bit_cast<uint32_t>(sum);
    }
  }
}

int64_t integer_product(const Summing& summing, const FactorRow& a, const FactorRow& b) {
  const auto value = [](Element element, std::byte byte) {
    return element == Element::kS8 ? int{static_cast<int8_t>(byte)} : int{static_cast<uint8_t>(byte)};
  };
  int64_t total = 0;
  for (size_t k = 0; k < a.size(); ++k) {
    total += summing.a == Element::kB1 ? std::popcount(static_cast<uint8_t>(a[k] & b[k]))
                                       : value(summing.a, a[k]) * value(summing.b, b[k]);
  }
  return total;
}

}  // namespace

SharedMatrix::SharedMatrix(uint64_t descriptor, unsigned swizzle, bool is_transposed)
    : start((descriptor & 0x3FFF) * kChunk),
      leading((descriptor >> 16 & 0x3FFF) * kChunk),
      stride((descriptor >> 32 & 0x3FFF) * kChunk),
      swizzle(swizzle),
      first_row(descriptor >> 49 & 7),
      is_transposed(is_transposed) {}

// Eight chunks, one above another, are a core. A swizzle puts 2^swizzle cores side by side.
void SharedMatrix::read(Port& shared, Element element, size_t first, std::span<FactorRow> rows) const {
  const uint64_t span = kChunk << swizzle;
  const auto fetch = [&](uint64_t offset, std::span<std::byte> chunk) {
    shared.read(swizzled(start + offset, swizzle, first_row), chunk, kChunk);
  };
  if (!is_transposed) {
    for (size_t row = first; row < first + rows.size(); ++row) {
      for (const size_t half : {0, 1})
        fetch((row % 8 * span) + (row / 8 * stride) + (half * (swizzle != 0 ? kChunk : leading)),
              std::span(rows[row - first]).subspan(half * kChunk, kChunk));
    }
    return;
  }
  const size_t item = bits_of(element) / 8;
  for (size_t row = 0; row < rows.size(); row += kChunk / item) {
    const uint64_t along = (first + row) * item;
    for (size_t k = 0; k < sizeof(FactorRow) / item; ++k) {
      std::array<std::byte, kChunk> chunk;
      fetch((along % span) + (along / span * (swizzle != 0 ? leading : stride)) + (k % 8 * span) +
                (k / 8 * (swizzle != 0 ? stride : leading)),
            chunk);
      for (size_t i = 0; i < kChunk / item && row + i < rows.size(); ++i)
        std::memcpy(&rows[row + i][k * item], &chunk[i * item], item);
    }
  }
}

void add_products(const Summing& summing, std::span<const FactorRow> a, std::span<const FactorRow> b,
                  std::span<SumRow> sums) {
  if (summing.sum != Element::kS32) return add_floats(summing, a, b, sums);
  for (size_t m = 0; m < a.size(); ++m) {
    for (size_t n = 0; n < b.size(); ++n) {
      const int64_t total =
          (summing.accumulates ? static_cast<int32_t>(sums[m][n]) : 0) + integer_product(summing, a[m], b[n]);
      sums[m][n] = summing.saturates ? std::clamp<int64_t>(total, INT32_MIN, INT32_MAX) : total;
    }
  }
}

}  // namespace crosswarp::cpu
