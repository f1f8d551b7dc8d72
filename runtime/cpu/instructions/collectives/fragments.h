// Matrices that are spread over a warp's registers, and the host functions that compiled code calls to work on them.
//
// Every shape is made of tiles of 8 rows, in which lane 4g + t holds part t of row g:
//   A: one register (a pair for f64) is a tile of 8 rows by 4 parts of k. Tiles go down m, then along k.
//   B: the same, with n for rows. Tiles go along k, then across n.
//   C and D: two elements are a tile of 8 by 8. Tiles go down m, then across n.
// That is the layout that PTX gives for mma. It leaves wmma's unspecified, so wmma has the same.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/cpu/engine/machine.h"

namespace crosswarp::cpu {

enum class Element : uint8_t { kF16, kBF16, kTf32, kF32, kF64, kS32, kS8, kU8, kS4, kU4, kB1, kE4M3, kE5M2 };

constexpr unsigned bits_of(Element element) {
  constexpr std::array<unsigned, 13> kBits{16, 16, 32, 32, 64, 32, 8, 8, 4, 4, 1, 8, 8};
  return kBits[static_cast<size_t>(element)];
}

// Of one lane's part of a tile of A or B.
constexpr unsigned elements_in_part(Element element) { return element == Element::kF64 ? 1 : 32 / bits_of(element); }

using Fragment = std::array<uint32_t, 16>;

// D replaces C.
struct Fragments {
  Fragment a, b, c;
};

// Compiled code passes each of these structs as one 64-bit integer.

struct Product {
  enum class Mode : uint8_t { kPlain, kSaturate, kXor, kTowardZero, kDown, kUp };

  uint8_t m_tiles, n_tiles, k_tiles;
  Element a, b, c, d;
  Mode mode;
};

// mma.m8n8k4 on f16, in which the warp makes four separate products, with layouts of their own.
struct alignas(8) QuadProduct {
  bool a_by_rows, b_by_rows;
  Element c, d;
  uint32_t unused = 0;
};

struct Transfer {
  enum class Matrix : uint8_t { kA, kB, kC };

  uint8_t m_tiles, n_tiles, k_tiles;
  Matrix matrix;
  Element element;
  bool by_rows;
  bool stores;
  uint8_t unused = 0;
};

// Calls `visit(offset in the fragment, offset in memory, bytes)` for each piece that a lane moves.
template <class Visit>
void for_each_piece(const Transfer& form, size_t lane, size_t stride, Visit visit) {
  const bool is_a = form.matrix == Transfer::Matrix::kA;
  const bool is_b = form.matrix == Transfer::Matrix::kB;
  // B's tiles are as those of its transpose, but in the other order.
  const size_t tiles_down = is_b ? form.n_tiles : form.m_tiles;
  const size_t tiles_across = is_a || is_b ? form.k_tiles : form.n_tiles;
  const bool by_rows = form.by_rows != is_b;
  const size_t in_part = is_a || is_b ? elements_in_part(form.element) : 2;
  // Elements of under a byte come only in the layout that keeps a part together.
  const size_t bits = bits_of(form.element);
  const size_t step = bits < 8 ? in_part : 1;
  const size_t bytes = step * bits / 8;

  size_t in_fragment = 0;
  for (size_t tile = 0; tile < tiles_down * tiles_across; ++tile) {
    const size_t row = (8 * (is_b ? tile / tiles_across : tile % tiles_down)) + (lane / 4);
    const size_t first = ((4 * (is_b ? tile % tiles_across : tile / tiles_down)) + (lane % 4)) * in_part;
    for (size_t column = first; column < first + in_part; column += step, in_fragment += bytes) {
      const size_t offset = by_rows ? (row * stride) + column : (column * stride) + row;
      visit(in_fragment, offset * bits / 8, bytes);
    }
  }
}

// ---- Called by compiled code. Each waits for the whole warp. ----

uint64_t multiply(Thread* thread, int32_t line, uint64_t product, Fragments* fragments);
uint64_t multiply_in_quads(Thread* thread, int32_t line, uint64_t quad_product, Fragments* fragments);

// wmma.load and wmma.store. `stride` is in elements. A null `matrix` is one that a checked launch has refused.
uint64_t transfer(Thread* thread, int32_t line, uint64_t transfer, Fragment* fragment, std::byte* matrix,
                  uint32_t stride);

// ldmatrix.
uint64_t load_tiles(Thread* thread, int32_t line, uint32_t count, bool transposed, Fragment* fragment,
                    const std::byte* row);

// The first half of stmatrix: gives each lane the row that it is to store, in place of its fragment.
uint64_t gather_rows(Thread* thread, int32_t line, uint32_t count, bool transposed, Fragment* fragment);

// movmatrix.
uint64_t transpose_tile(Thread* thread, int32_t line, uint32_t part);

}  // namespace crosswarp::cpu
