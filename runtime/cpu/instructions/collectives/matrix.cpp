// ldmatrix, stmatrix, movmatrix, mma and wmma.
#include <algorithm>
#include <bit>

#include "abi/base/format.h"
#include "runtime/cpu/bounds/guards.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/instructions/collectives/collectives.h"
#include "runtime/cpu/instructions/collectives/fragments.h"
#include "runtime/cpu/translate/function.h"
#include "runtime/cpu/translate/special_registers.h"

namespace crosswarp::cpu {
namespace {

struct Shape {
  unsigned m, n, k;
};

// ---- Modifiers ----

void take_convergence(Op& op) {
  require(op, "sync");
  op.take("aligned");
}

bool take_by_rows(Op& op) { return op.take_either("row", "col"); }

Shape take_shape(Op& op, std::initializer_list<Shape> shapes) {
  for (const Shape& shape : shapes) {
    if (op.take(formatted("m{}n{}k{}", shape.m, shape.n, shape.k))) return shape;
  }
  op.refuse("its shape is missing, or does not suit its types");
}

Shape take_mma_shape(Op& op, Element element) {
  if (element == Element::kF64) return take_shape(op, {{8, 8, 4}, {16, 8, 4}, {16, 8, 8}, {16, 8, 16}});
  const unsigned k = 4 * elements_in_part(element);
  if (bits_of(element) <= 8) return take_shape(op, {{8, 8, k}, {16, 8, k}, {16, 8, 2 * k}});
  return take_shape(op, {{16, 8, k}, {16, 8, 2 * k}});
}

Shape take_wmma_shape(Op& op) {
  return take_shape(op, {{16, 16, 16}, {8, 32, 16}, {32, 8, 16}, {16, 16, 8}, {8, 8, 4}, {8, 8, 32}, {8, 8, 128}});
}

// Refuses an element that wmma does not multiply in this shape.
uint8_t wmma_k_tiles(Op& op, const Shape& shape, Element element) {
  const unsigned bits = bits_of(element);
  const unsigned k = bits == 64 ? 4 : bits == 32 ? 8 : bits == 4 ? 32 : bits == 1 ? 128 : 16;
  if (shape.k != k) op.refuse("its shape does not suit its types");
  return k / (4 * elements_in_part(element));
}

Product::Mode take_mode(Op& op, Element factor) {
  using enum Product::Mode;
  if (factor == Element::kF64) {
    const std::string_view rounding = op.take_any({"rn", "rz", "rm", "rp"});
    return rounding == "rz" ? kTowardZero : rounding == "rm" ? kDown : rounding == "rp" ? kUp : kPlain;
  }
  if (factor == Element::kB1) {
    require(op, "popc");
    if (op.take("xor")) return kXor;
    require(op, "and");
    return kPlain;
  }
  return bits_of(factor) <= 8 && op.take("satfinite") ? kSaturate : kPlain;
}

// The tiles are left for the caller.
Product make_product(Op& op, Element d, Element a, Element b, Element c) {
  if (!can_multiply(a, b, c) || !can_multiply(a, b, d)) op.refuse("its types do not go together");
  return {.a = a, .b = b, .c = c, .d = d, .mode = take_mode(op, a)};
}

// ---- Registers, to and from a Fragment in memory ----

Type register_type(Element element) { return element == Element::kF64 ? ptx::kB64 : ptx::kB32; }

size_t sum_registers(Element element, size_t tiles) { return element == Element::kF16 ? tiles : 2 * tiles; }

// wmma's f16 factors always take 8 registers, and repeat themselves to fill them.
size_t wmma_registers(Element element, size_t tiles) { return element == Element::kF16 ? 8 : tiles; }

// Its lifetime ends with the instruction, so that the fragments of an unrolled loop can share one stack slot.
template <class Use>
void with_temporary(Op& op, size_t bytes, Use use) {
  Value* memory = op.temporary(bytes);
  op.ir.CreateLifetimeStart(memory);
  use(memory);
  op.ir.CreateLifetimeEnd(memory);
}

struct RegisterCounts {
  size_t a, b, sum_tiles;
};

void emit_product(Op& op, const Product& types, RegisterCounts counts, decltype(multiply)* callee, uint64_t form) {
  op.expect_operands(4);
  with_temporary(op, sizeof(Fragments), [&](Value* fragments) {
    Value* sums = offset_pointer(op.ir, fragments, offsetof(Fragments, c));
    spill(op, 1, register_type(types.a), counts.a, fragments);
    spill(op, 2, register_type(types.b), counts.b, offset_pointer(op.ir, fragments, offsetof(Fragments, b)));
    spill(op, 3, register_type(types.c), sum_registers(types.c, counts.sum_tiles), sums);
    call_waiting(op, callee, {op.ir.getInt64(form), fragments});
    const size_t results = sum_registers(types.d, counts.sum_tiles);
    reload(op, register_type(types.d), results, results, sums);
  });
}

RegisterCounts tile_counts(const Product& product) {
  const size_t m = product.m_tiles;
  const size_t n = product.n_tiles;
  return {m * product.k_tiles, n * product.k_tiles, m * n};
}

// ---- Instructions ----

// The bytes in a row of a tile of 8 by 8 halves. Every matrix in memory is aligned to it.
constexpr uint8_t kRowBytes = 16;

// Only the first `lanes` give a row, and the others' addresses may be anything.
Value* row_bytes(Op& op, size_t lanes) {
  Value* lane = read_special_register(op, {.kind = Operand::Kind::kName, .name = "%laneid"});
  return op.ir.CreateSelect(op.ir.CreateICmpULT(lane, op.ir.getInt32(lanes)), op.ir.getInt32(kRowBytes),
                            op.ir.getInt32(0));
}

// Of ldmatrix and stmatrix.
size_t take_tile_count(Op& op) {
  take_convergence(op);
  require(op, "m8n8");
  require(op, "b16");
  const std::string_view number = op.take_any({"x1", "x2", "x4"});
  if (number.empty()) op.refuse("it needs .x1, .x2 or .x4");
  op.expect_operands(2);
  return number[1] - '0';
}

void load_matrix(Op& op) {
  const size_t count = take_tile_count(op);
  const check::Site site{check::Site::Kind::kRead, take_shared_or_generic(op), kRowBytes};
  check::Probes* probes = op.function.probes;
  Value* row = probes != nullptr ? probes->probe(op, check::touch_row, 1, site, {op.ir.getInt32(8 * count)})
                                 : bounds::guarded_access(op, 1, site, row_bytes(op, 8 * count));
  with_temporary(op, sizeof(Fragment), [&](Value* fragment) {
    call_waiting(op, load_tiles, {op.ir.getInt32(count), op.ir.getInt1(op.take("trans")), fragment, row});
    reload(op, register_type(Element::kF16), count, count, fragment);
  });
}

void store_matrix(Op& op) {
  const size_t count = take_tile_count(op);
  const check::Site site{check::Site::Kind::kWrite, take_shared_or_generic(op), kRowBytes};
  Value* row = nullptr;
  with_temporary(op, sizeof(Fragment), [&](Value* fragment) {
    spill(op, 1, ptx::kB32, count, fragment);
    call_waiting(op, gather_rows, {op.ir.getInt32(count), op.ir.getInt1(op.take("trans")), fragment});
    row = op.ir.CreateLoad(llvm::FixedVectorType::get(op.ir.getInt32Ty(), 4), fragment);
  });
  llvm::BasicBlock* stores = add_block(op.ir);
  llvm::BasicBlock* after = add_block(op.ir);
  op.ir.CreateCondBr(op.ir.CreateIsNotNull(row_bytes(op, 8 * count)), stores, after);
  op.ir.SetInsertPoint(stores);
  op.ir.CreateAlignedStore(row, check::checked_address(op, 0, site, row), llvm::Align(1));
  op.ir.CreateBr(after);
  op.ir.SetInsertPoint(after);
  synchronize_whole_warp(op);
}

void move_matrix(Op& op) {
  take_convergence(op);
  for (const std::string_view modifier : {"m8n8", "trans", "b16"}) require(op, modifier);
  op.expect_operands(2);
  Value* result = call_waiting(op, transpose_tile, {op.read(1, ptx::kB32)});
  op.write(0, op.ir.CreateTrunc(result, op.ir.getInt32Ty()), ptx::kB32);
}

void mma(Op& op) {
  if (!op.take_any({"sp", "sp::ordered_metadata"}).empty()) op.refuse("sparse matrices are not supported");
  take_convergence(op);
  const bool a_by_rows = take_by_rows(op);
  const bool b_by_rows = take_by_rows(op);
  const Element d = take_element(op);
  const Element a = take_element(op);
  const Element b = take_element(op);
  Product product = make_product(op, d, a, b, take_element(op));

  if (a == Element::kF16 && op.take("m8n8k4")) {
    const QuadProduct form{a_by_rows, b_by_rows, product.c, d};
    return emit_product(op, product, {2, 2, 4}, multiply_in_quads, std::bit_cast<uint64_t>(form));
  }
  if (!a_by_rows || b_by_rows) op.refuse("it needs .row.col");
  const Shape shape = take_mma_shape(op, a);
  product.m_tiles = shape.m / 8;
  product.n_tiles = shape.n / 8;
  product.k_tiles = shape.k / (4 * elements_in_part(a));
  emit_product(op, product, tile_counts(product), multiply, std::bit_cast<uint64_t>(product));
}

void wmma_multiply(Op& op) {
  // Loads have put the fragments in one layout already.
  take_by_rows(op);
  take_by_rows(op);
  const Shape shape = take_wmma_shape(op);
  const Element d = take_element(op);
  const Element second = take_element(op);
  Product product;
  if (second == Element::kF16 || second == Element::kF32) {
    product = make_product(op, d, Element::kF16, Element::kF16, second);  // It names only D's and C's types.
  } else {
    const Element b = take_element(op);
    product = make_product(op, d, second, b, take_element(op));
  }
  product.m_tiles = shape.m / 8;
  product.n_tiles = shape.n / 8;
  product.k_tiles = wmma_k_tiles(op, shape, product.a);
  const RegisterCounts tiles = tile_counts(product);
  emit_product(op, product, {wmma_registers(product.a, tiles.a), wmma_registers(product.b, tiles.b), tiles.sum_tiles},
               multiply, std::bit_cast<uint64_t>(product));
}

Transfer take_transfer(Op& op, const Shape& shape, bool stores) {
  using enum Transfer::Matrix;
  const std::string_view name = stores ? op.take_any({"d"}) : op.take_any({"a", "b", "c"});
  if (name.empty()) op.refuse("it names no matrix");
  Transfer form{.m_tiles = static_cast<uint8_t>(shape.m / 8),
                .n_tiles = static_cast<uint8_t>(shape.n / 8),
                .matrix = name == "a"   ? kA
                          : name == "b" ? kB
                                        : kC,
                .element = take_element(op),
                .by_rows = take_by_rows(op),
                .stores = stores};
  const unsigned bits = bits_of(form.element);
  if (form.matrix != kC) {
    form.k_tiles = wmma_k_tiles(op, shape, form.element);
    if (bits < 8 && form.by_rows != (form.matrix == kA)) op.refuse("this type needs .row for a and .col for b");
  } else if (bits < 16 || form.element == Element::kBF16 || (bits == 64 && shape.k != 4)) {
    op.refuse("its shape does not suit its type");
  }
  return form;
}

void wmma_transfer(Op& op, bool stores) {
  const Shape shape = take_wmma_shape(op);
  const Transfer form = take_transfer(op, shape, stores);
  const bool is_a = form.matrix == Transfer::Matrix::kA;
  const bool is_b = form.matrix == Transfer::Matrix::kB;
  const RegisterCounts tiles = tile_counts({form.m_tiles, form.n_tiles, form.k_tiles});
  const size_t distinct = is_a ? tiles.a : is_b ? tiles.b : sum_registers(form.element, tiles.sum_tiles);
  const size_t count = is_a || is_b ? wmma_registers(form.element, distinct) : distinct;

  const bool strided = op.operand_count() > 2;
  op.expect_operands(strided ? 3 : 2);
  const unsigned dense = form.by_rows ? (is_a ? shape.k : shape.n) : (is_b ? shape.k : shape.m);
  Value* stride = strided ? op.read(2, ptx::kU32) : op.ir.getInt32(dense);
  const check::Site site{stores ? check::Site::Kind::kWrite : check::Site::Kind::kRead, op.take_space(), kRowBytes};
  Value* bits = op.ir.getInt64(std::bit_cast<uint64_t>(form));
  const size_t place = stores ? 0 : 1;
  check::Probes* probes = op.function.probes;
  with_temporary(op, sizeof(Fragment), [&](Value* fragment) {
    if (stores) spill(op, 1, register_type(form.element), count, fragment);
    Value* matrix = probes != nullptr ? probes->probe(op, check::touch_matrix, place, site, {bits, fragment, stride})
                                      : bounds::matrix_access(op, place, site, bits, stride);
    call_waiting(op, transfer, {bits, fragment, matrix, stride});
    if (!stores) reload(op, register_type(form.element), count, distinct, fragment);
  });
}

void wmma(Op& op) {
  take_convergence(op);
  if (op.take("mma")) return wmma_multiply(op);
  if (op.take("load")) return wmma_transfer(op, false);
  require(op, "store");
  wmma_transfer(op, true);
}

}  // namespace

Element take_element(Op& op) {
  // In the order of Element.
  const std::initializer_list<std::string_view> names{"f16", "bf16", "tf32", "f32", "f64",  "s32", "s8",
                                                      "u8",  "s4",   "u4",   "b1",  "e4m3", "e5m2"};
  const auto* found = std::ranges::find(names, op.take_any(names));
  if (found == names.end()) op.refuse("a type is missing, or is not one of sm_90's");
  return static_cast<Element>(found - names.begin());
}

bool can_multiply(Element a, Element b, Element sum) {
  const auto is_small_float = [](Element element) { return element == Element::kE4M3 || element == Element::kE5M2; };
  if (a != b && (bits_of(a) > 8 || bits_of(a) != bits_of(b) || is_small_float(a) != is_small_float(b))) return false;
  if (a == Element::kF16 || is_small_float(a)) return sum == Element::kF16 || sum == Element::kF32;
  if (a == Element::kBF16 || a == Element::kTf32) return sum == Element::kF32;
  return a == Element::kF64 ? sum == a : bits_of(a) <= 8 && sum == Element::kS32;
}

void spill(Op& op, size_t operand, Type type, size_t count, Value* memory) {
  size_t offset = 0;
  for (Value* value : op.read_each(operand, type, count)) {
    op.ir.CreateStore(value, offset_pointer(op.ir, memory, offset));
    offset += type.bytes();
  }
}

void reload(Op& op, Type type, size_t count, size_t distinct, Value* memory) {
  llvm::SmallVector<Value*, 8> values;
  for (size_t i = 0; i < count; ++i) {
    values.push_back(op.ir.CreateLoad(op.type_of(type), offset_pointer(op.ir, memory, i % distinct * type.bytes())));
  }
  op.write_each(0, values, type);
}

void add_matrices(InstructionTable& table) {
  table.insert({{"ldmatrix", load_matrix},
                {"stmatrix", store_matrix},
                {"movmatrix", move_matrix},
                {"mma", mma},
                {"wmma", wmma}});
}

}  // namespace crosswarp::cpu
