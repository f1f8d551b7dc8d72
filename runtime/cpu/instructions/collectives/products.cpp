// D = A * B + C, over a warp's fragments.
#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/cpu/instructions/collectives/elements.h"
#include "runtime/cpu/instructions/collectives/whole_warp.h"

namespace crosswarp::cpu {
namespace {

constexpr size_t kMaxTiles = 8;  // Of A or B; C has at most 4.

// The loops over these have constant bounds and no branches, so that they are vectorised.
template <class T>
using PerLane = std::array<T, kWarpSize>;
template <class T>
using Accumulator = std::array<T, 64>;

template <class T>
T item(const Fragment& fragment, size_t index) {
  T value;
  std::memcpy(&value, reinterpret_cast<const std::byte*>(fragment.data()) + (index * sizeof(T)), sizeof(T));
  return value;
}

template <class T>
void set_item(Fragment& fragment, size_t index, T value) {
  std::memcpy(reinterpret_cast<std::byte*>(fragment.data()) + (index * sizeof(T)), &value, sizeof(T));
}

// ---- Element `index` of each lane's part ----

void unpack(const PerLane<uint32_t>& __restrict parts, Element element, unsigned index, PerLane<float>& __restrict to) {
  if (element == Element::kF16) {
    for (size_t i = 0; i < kWarpSize; ++i) to[i] = from_half(parts[i] >> (16 * index));
    return;
  }
  if (bits_of(element) == 8) {
    for (size_t i = 0; i < kWarpSize; ++i) to[i] = float_of(element, parts[i] >> (8 * index));
    return;
  }
  const unsigned shift = element == Element::kBF16 && index == 0 ? 16 : 0;
  const uint32_t kept = element == Element::kBF16 ? 0xFFFF0000 : 0xFFFFE000;
  for (size_t i = 0; i < kWarpSize; ++i) to[i] = std::bit_cast<float>((parts[i] << shift) & kept);
}

void unpack(const PerLane<uint32_t>& __restrict parts, Element element, unsigned index,
            PerLane<int32_t>& __restrict to) {
  const unsigned bits = bits_of(element);
  const uint32_t sign = element == Element::kS8 || element == Element::kS4 ? 1U << (bits - 1) : 0;
  for (size_t i = 0; i < kWarpSize; ++i) {
    to[i] = static_cast<int32_t>((((parts[i] >> (bits * index)) & ((1U << bits) - 1)) ^ sign) - sign);
  }
}

void unpack(const PerLane<double>& parts, Element, unsigned, PerLane<double>& to) { to = parts; }

// ---- Element `index` of C or D. Integers are summed apart from C, which leaves them no way to overflow. ----

void load_sum(const Fragment& c, size_t index, const Product& product, float& sum) {
  sum = product.c == Element::kF16 ? from_half(item<uint16_t>(c, index)) : item<float>(c, index);
}

void store_sum(Fragment& d, size_t index, const Product& product, float sum) {
  if (std::isnan(sum)) sum = kGpuNan;
  product.d == Element::kF16 ? set_item(d, index, static_cast<_Float16>(sum)) : set_item(d, index, sum);
}

void load_sum(const Fragment& c, size_t index, const Product&, double& sum) { sum = item<double>(c, index); }
void store_sum(Fragment& d, size_t index, const Product&, double sum) { set_item(d, index, sum); }

void load_sum(const Fragment&, size_t, const Product&, int32_t& sum) { sum = 0; }

void store_sum(Fragment& d, size_t index, const Product& product, int32_t sum) {
  using Limits = std::numeric_limits<int32_t>;
  int64_t total = int64_t{item<int32_t>(d, index)} + sum;
  if (product.mode == Product::Mode::kSaturate) total = std::clamp<int64_t>(total, Limits::min(), Limits::max());
  d[index] = static_cast<uint32_t>(total);
}

// `a` is 8 by 4, and `b` is 4 by 8.
template <class T, class Step>
void accumulate(const PerLane<T>& __restrict a, const PerLane<T>& __restrict b, Accumulator<T>& __restrict sums,
                Step step) {
  for (size_t m = 0; m < 8; ++m) {
    const T* row = &a[4 * m];
    for (size_t n = 0; n < 8; ++n) {
      T& sum = sums[(8 * m) + n];
      sum = step(row[3], b[24 + n], step(row[2], b[16 + n], step(row[1], b[8 + n], step(row[0], b[n], sum))));
    }
  }
}

// `step(a, b, sum)` gives the next sum.
template <class T, class Step>
void multiply_tiles(Lane* lanes, const Product product, Step step) {
  using Part = std::conditional_t<std::is_same_v<T, double>, double, uint32_t>;
  const size_t m_tiles = product.m_tiles;
  const size_t n_tiles = product.n_tiles;
  const size_t k_tiles = product.k_tiles;

  PerLane<Fragments*> of;
  std::array<PerLane<Part>, kMaxTiles> a_parts;
  std::array<PerLane<Part>, kMaxTiles> b_parts;
  std::array<Accumulator<T>, 4> sums;
  for (size_t i = 0; i < kWarpSize; ++i) of[i] = &pointee_of<Fragments>(lanes[i]);
  for (size_t tile = 0; tile < m_tiles * k_tiles; ++tile) {
    for (size_t i = 0; i < kWarpSize; ++i) a_parts[tile][i] = item<Part>(of[i]->a, tile);
  }
  for (size_t tile = 0; tile < k_tiles * n_tiles; ++tile) {
    for (size_t i = 0; i < kWarpSize; ++i) b_parts[tile][i] = item<Part>(of[(i % 8 * 4) + (i / 8)]->b, tile);
  }
  for (size_t tile = 0; tile < m_tiles * n_tiles; ++tile) {
    for (size_t i = 0; i < kWarpSize; ++i) {
      load_sum(of[i]->c, 2 * tile, product, sums[tile][2 * i]);
      load_sum(of[i]->c, (2 * tile) + 1, product, sums[tile][(2 * i) + 1]);
    }
  }

  PerLane<T> a;
  std::array<PerLane<T>, 4> b;
  for (size_t k = 0; k < k_tiles; ++k) {
    for (unsigned index = 0; index < elements_in_part(product.a); ++index) {
      for (size_t n = 0; n < n_tiles; ++n) unpack(b_parts[(n * k_tiles) + k], product.b, index, b[n]);
      for (size_t m = 0; m < m_tiles; ++m) {
        unpack(a_parts[(k * m_tiles) + m], product.a, index, a);
        for (size_t n = 0; n < n_tiles; ++n) accumulate(a, b[n], sums[(n * m_tiles) + m], step);
      }
    }
  }

  for (size_t tile = 0; tile < m_tiles * n_tiles; ++tile) {
    for (size_t i = 0; i < kWarpSize; ++i) {
      store_sum(of[i]->c, 2 * tile, product, sums[tile][2 * i]);
      store_sum(of[i]->c, (2 * tile) + 1, product, sums[tile][(2 * i) + 1]);
    }
  }
}

int rounding_of(Product::Mode mode) {
  switch (mode) {
    case Product::Mode::kTowardZero: return FE_TOWARDZERO;
    case Product::Mode::kDown: return FE_DOWNWARD;
    case Product::Mode::kUp: return FE_UPWARD;
    default: return FE_TONEAREST;
  }
}

void combine_product(Lane* lanes) {
  const auto product = std::bit_cast<Product>(lanes->operation.form);
  const auto multiply_add = [](auto a, auto b, auto sum) { return (a * b) + sum; };
  if (product.c == Element::kF64) {
    const int before = std::fegetround();
    std::fesetround(rounding_of(product.mode));
    multiply_tiles<double>(lanes, product, [](double a, double b, double sum) { return std::fma(a, b, sum); });
    std::fesetround(before);
  } else if (product.mode == Product::Mode::kXor) {
    multiply_tiles<int32_t>(lanes, product, [](int32_t a, int32_t b, int32_t sum) { return (a ^ b) + sum; });
  } else if (product.c == Element::kS32) {
    multiply_tiles<int32_t>(lanes, product, multiply_add);
  } else {
    multiply_tiles<float>(lanes, product, multiply_add);
  }
}

// ---- Four products of 8 by 8 by 4. Lanes 4q to 4q + 3, and those 16 above them, make product q. ----

struct Cell {
  size_t row, column;
};

// Where element `index` of `lane` lies in its product's C or D.
Cell quad_cell(Element element, size_t lane, size_t index) {
  const size_t half = lane / 16 * 4;
  if (element == Element::kF16) return {half + (lane % 4), index};
  return {half + (lane & 1) + (index & 2), (index & 4) + (lane & 2) + (index & 1)};
}

void combine_quad_product(Lane* lanes) {
  const auto form = std::bit_cast<QuadProduct>(lanes->operation.form);
  const Product types{.c = form.c, .d = form.d};
  float a[4][8][4];  // By product, m and k.
  float b[4][8][4];  // By product, n and k.
  float c[4][8][8];
  for (size_t lane = 0; lane < kWarpSize; ++lane) {
    const auto& own = pointee_of<Fragments>(lanes[lane]);
    const size_t quad = lane / 4 % 4;
    const size_t half = lane / 16 * 4;
    const size_t t = lane % 4;
    for (size_t i = 0; i < 4; ++i) {
      (form.a_by_rows ? a[quad][half + t][i] : a[quad][half + i][t]) = from_half(item<uint16_t>(own.a, i));
      (form.b_by_rows ? b[quad][half + i][t] : b[quad][half + t][i]) = from_half(item<uint16_t>(own.b, i));
    }
    for (size_t i = 0; i < 8; ++i) {
      const auto [row, column] = quad_cell(form.c, lane, i);
      load_sum(own.c, i, types, c[quad][row][column]);
    }
  }
  for (size_t lane = 0; lane < kWarpSize; ++lane) {
    const size_t quad = lane / 4 % 4;
    for (size_t i = 0; i < 8; ++i) {
      const auto [row, column] = quad_cell(form.d, lane, i);
      float sum = c[quad][row][column];
      for (size_t k = 0; k < 4; ++k) sum += a[quad][row][k] * b[quad][column][k];
      store_sum(pointee_of<Fragments>(lanes[lane]).c, i, types, sum);
    }
  }
}

}  // namespace

uint64_t multiply(Thread* thread, int32_t line, uint64_t product, Fragments* fragments) {
  return meet_whole_warp<combine_product>(thread, line, product, fragments);
}

uint64_t multiply_in_quads(Thread* thread, int32_t line, uint64_t quad_product, Fragments* fragments) {
  return meet_whole_warp<combine_quad_product>(thread, line, quad_product, fragments);
}

}  // namespace crosswarp::cpu
