// Bulk copies of a box of a tensor, which a tensor map describes, and the instructions that edit such a map.
#include <algorithm>
#include <cstring>

#include "runtime/cpu/bounds/guards.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/instructions/asynchronous/bulk.h"
#include "runtime/cpu/instructions/collectives/collectives.h"

namespace crosswarp::cpu {
namespace {

constexpr uint64_t kMaxBox = 256;
constexpr uint64_t kMapAlignment = 64;
constexpr uint64_t kTileAlignment = 128;
// Repeated, it is a NaN in every format.
constexpr uint16_t kNanFill = 0x7FF7;

// Why the device cannot copy by this map, or null.
const char* flaw_of(const TensorMapFields& map, uint32_t rank) {
  if (map.address == 0) return "used the tensor map of a tensor that was not given";
  if (map.last_axis + 1U != rank) return "used a tensor map whose rank is not the instruction's";
  if (map.type > TensorMapFields::Type::kBF16 || map.swizzle > 3 || map.interleave != 0)
    return "used a tensor map whose type, swizzle or interleave the CPU device does not support";
  for (uint32_t axis = 0; axis < rank; ++axis) {
    if (map.box[axis] < 1 || map.box[axis] > kMaxBox) return "used a tensor map whose box is outside 1 to 256";
    if (map.steps[axis] != 1) return "used a tensor map with element strides, which the CPU device does not support";
    if (axis > 0 && map.stride_bytes[axis - 1] % kChunk != 0)
      return "used a tensor map whose strides are not multiples of 16 bytes";
  }
  const uint64_t row = map.box[0] * size_of(map.type);
  if (row % kChunk != 0 || map.address % kChunk != 0)
    return "used a tensor map whose address or box rows are not multiples of 16 bytes";
  if (map.swizzle != 0 && row > kChunk << map.swizzle)
    return "used a tensor map whose box rows are longer than its swizzle";
  return nullptr;
}

// One box, row by row. In shared memory the rows follow each other, and are then swizzled. A row that is shorter than
// the swizzle still takes its whole span, of which the rest is neither touched nor counted in the copy's bytes.
class Box {
 public:
  Box(const TensorMapFields& map, const BulkOperands& operands)
      : map_(map),
        corner_(operands.coordinates),
        item_(static_cast<int64_t>(size_of(map.type))),
        row_(buffer_.data(), map.box[0] * item_) {
    for (uint32_t axis = 1; axis <= map.last_axis; ++axis) rows_ *= map.box[axis];
  }

  uint32_t load(Port& shared, Port& global) {
    for (uint64_t row = 0; row < rows_; ++row) {
      for (size_t at = 0; at < row_.size(); ++at)
        row_[at] = static_cast<std::byte>(map_.fills_with_nan != 0 ? kNanFill >> (at % 2 * 8) : 0);
      if (const auto [offset, inside] = part_inside(row); !inside.empty()) global.read(offset, inside, 1);
      for_each_piece(shared, row, [&](uint64_t offset, std::span<std::byte> piece, uint64_t alignment) {
        shared.write(offset, piece, alignment);
      });
    }
    return rows_ * row_.size();
  }

  uint32_t store(Port& global, Port& shared, Reduction reduction) {
    for (uint64_t row = 0; row < rows_; ++row) {
      for_each_piece(shared, row, [&](uint64_t offset, std::span<std::byte> piece, uint64_t alignment) {
        shared.read(offset, piece, alignment);
      });
      if (const auto [offset, inside] = part_inside(row); !inside.empty())
        deliver(global, offset, inside, 1, reduction, map_.type);
    }
    return rows_ * row_.size();
  }

 private:
  // The part of the row that lies in the tensor, and its offset there.
  std::pair<uint64_t, std::span<std::byte>> part_inside(uint64_t row) const {
    const int64_t first = std::max(corner_[0], 0);
    const int64_t end = std::min(int64_t{corner_[0]} + map_.box[0], static_cast<int64_t>(map_.sizes[0]));
    uint64_t offset = first * item_;
    for (uint32_t axis = 1; axis <= map_.last_axis; row /= map_.box[axis++]) {
      const uint64_t index = corner_[axis] + (row % map_.box[axis]);
      if (index >= map_.sizes[axis]) return {};
      offset += index * map_.stride_bytes[axis - 1];
    }
    if (first >= end) return {};
    return {offset, row_.subspan((first - corner_[0]) * item_, (end - first) * item_)};
  }

  template <class Visit>
  void for_each_piece(const Port& shared, uint64_t row, Visit visit) const {
    const uint64_t size = map_.swizzle != 0 ? kChunk : row_.size();
    const uint64_t pitch = size << map_.swizzle;
    for (uint64_t at = 0; at < row_.size(); at += size) {
      const uint64_t offset = swizzled(shared.address() + (row * pitch) + at, map_.swizzle) - shared.address();
      visit(offset, row_.subspan(at, size), offset == 0 ? kTileAlignment : kChunk);
    }
  }

  const TensorMapFields& map_;
  std::array<int32_t, kMaxTensorMapRank> corner_;
  int64_t item_;
  std::array<std::byte, kMaxBox * sizeof(uint64_t)> buffer_;
  std::span<std::byte> row_;
  uint64_t rows_ = 1;
};

void move_box(Thread* thread, int32_t line, BulkOperands* operands, uint32_t rank, bool loads, Reduction reduction) {
  TensorMapFields map{};
  catching(thread,
           [&] { Port(thread, operands->map).read(0, std::as_writable_bytes(std::span(&map, 1)), kMapAlignment); });
  if (const char* flaw = flaw_of(map, rank)) fail_thread(thread, line, flaw);
  Place& global = loads ? operands->from : operands->to;
  global = moved_to(thread, {global.site, 0, map.origin}, map.address);
  for_each_destination(thread, line, *operands, loads, [&](Port& to, Port& from) {
    Box box(map, *operands);
    return loads ? box.load(to, from) : box.store(to, from, reduction);
  });
}

void write_field(Thread* thread, const Place* map, uint32_t offset, uint32_t bytes, uint64_t value) {
  catching(thread, [&] { Port(thread, *map).write(offset, std::as_bytes(std::span(&value, 1)).first(bytes), 1); });
}

// Every lane of a warp runs it, and together they make one copy.
void copy_map(Thread* thread, const BulkOperands* operands) {
  constexpr uint64_t kPart = kTensorMapBytes / kWarpSize;
  catching(thread, [&] {
    std::array<std::byte, kPart> part{};
    Port(thread, operands->from).read(thread->linear() % kWarpSize * kPart, part, kPart);
    Port(thread, operands->to).write(thread->linear() % kWarpSize * kPart, part, kPart);
  });
}

// ---- Translation ----

struct MapField {
  uint32_t offset;
  uint32_t bytes;
  uint32_t count;  // 0 if it is not one for each axis.
};

void replace_field(Op& op) {
  using Map = TensorMapFields;
  require(op, "tile");
  require(op, "b1024");
  const std::optional<MapField> field = op.take_choice<MapField>({
      {"global_address", {offsetof(Map, address), 8, 0}},
      {"rank", {offsetof(Map, last_axis), 1, 0}},
      {"box_dim", {offsetof(Map, box), 2, kMaxTensorMapRank}},
      {"global_dim", {offsetof(Map, sizes), 8, kMaxTensorMapRank}},
      {"global_stride", {offsetof(Map, stride_bytes), 8, kMaxTensorMapRank - 1}},
      {"element_stride", {offsetof(Map, steps), 1, kMaxTensorMapRank}},
      {"elemtype", {offsetof(Map, type), 1, 0}},
      {"interleave_layout", {offsetof(Map, interleave), 1, 0}},
      {"swizzle_mode", {offsetof(Map, swizzle), 1, 0}},
      {"fill_mode", {offsetof(Map, fills_with_nan), 1, 0}},
  });
  if (!field) op.refuse();
  op.expect_operands(field->count != 0 ? 3 : 2);
  const uint64_t axis = field->count != 0 ? op.operand(1).bits : 0;
  if (field->count != 0 && (!op.operand(1).is_number() || axis >= field->count)) op.refuse("it names no axis");
  Value* map = op.function.scratchpad(sizeof(Place));
  store_place(op, map, op.operand(0), {check::Site::Kind::kWrite, op.take_space(), 1});
  const auto write = [&](uint32_t offset, Value* value) {
    op.call(write_field, {op.thread(), map, op.ir.getInt32(offset), op.ir.getInt32(field->bytes), value});
  };
  Value* value = op.read(op.operand_count() - 1, op.take_type());
  write(field->offset + (axis * field->bytes), value);
  if (field->offset == offsetof(Map, address)) write(offsetof(Map, origin), bounds::origin_of(op, value));
}

void tensor_map(Op& op) {
  if (op.take("replace")) return replace_field(op);
  for (const std::string_view modifier :
       {"cp_fenceproxy", "global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"})
    require(op, modifier);
  op.take_any({"cta", "cluster", "gpu", "sys"});
  op.expect_operands(3);
  Value* operands = op.function.scratchpad(sizeof(BulkOperands));
  store_place(op, offset_pointer(op.ir, operands, offsetof(BulkOperands, to)), op.operand(0),
              {check::Site::Kind::kWrite, Space::kGlobal, 4});
  store_place(op, offset_pointer(op.ir, operands, offsetof(BulkOperands, from)), op.operand(1),
              {check::Site::Kind::kRead, Space::kShared, 4});
  synchronize_whole_warp(op);
  op.call(copy_map, {op.thread(), operands});
  synchronize_whole_warp(op);
}

}  // namespace

void copy_tile(Op& op, Reduction reduction) {
  const std::string_view axes = op.take_any({"1d", "2d", "3d", "4d", "5d"});
  op.take("tile");
  op.take("cta_group::1");
  const Space to = op.take_space();
  const Space from = op.take_space();
  const bool loads = to == Space::kShared;
  if (axes.empty() || (loads ? from : to) != Space::kGlobal || (loads ? to : from) != Space::kShared) op.refuse();
  if (!op.take_starting("im2col").empty()) op.refuse("only tiles are");
  const Operand& box = op.operand(loads ? 1 : 0);
  const uint32_t rank = axes[0] - '0';
  if (box.kind != Operand::Kind::kAddress || box.items.size() != 2 ||
      std::max<size_t>(box.items[1].items.size(), 1) != rank)
    op.refuse("it needs a tensor map, and a coordinate for each axis");

  Value* operands = op.function.scratchpad(sizeof(BulkOperands));
  const auto field = [&](size_t offset) { return offset_pointer(op.ir, operands, offset); };
  store_place(op, field(offsetof(BulkOperands, map)), {.kind = box.kind, .items = {box.items[0]}},
              {check::Site::Kind::kRead, Space::kGeneric, 1});
  for (size_t axis = 0; axis < rank; ++axis) {
    Value* coordinate = op.read(box.items[1].items.empty() ? box.items[1] : box.items[1].items[axis], ptx::kS32);
    op.ir.CreateStore(coordinate, field(offsetof(BulkOperands, coordinates) + (axis * sizeof(int32_t))));
  }
  const check::Site read{check::Site::Kind::kRead, from, kChunk};
  if (loads) {
    store_place(op, field(offsetof(BulkOperands, to)), op.operand(0), delivery_site(to, reduction));
    store_site(op, field(offsetof(BulkOperands, from)), read);
  } else {
    store_site(op, field(offsetof(BulkOperands, to)), delivery_site(to, reduction));
    store_place(op, field(offsetof(BulkOperands, from)), op.operand(1), read);
  }
  if (store_completion(op, operands, 2) != loads) op.refuse("it cannot complete in that way");
  call_waiting(op, move_box,
               {operands, op.ir.getInt32(rank), op.ir.getInt1(loads), op.ir.getInt8(static_cast<uint8_t>(reduction))});
}

void add_tensor_maps(InstructionTable& table) { table["tensormap"] = tensor_map; }

}  // namespace crosswarp::cpu
