// What the bulk copies of this folder share. A copy is carried out as it is issued, so only the checker ever has one to
// wait for.
#pragma once

#include <array>

#include "runtime/cpu/instructions/asynchronous/mbarrier.h"
#include "runtime/cpu/tensor_map.h"

namespace crosswarp::cpu {

inline constexpr uint64_t kChunk = 16;  // What a bulk copy's addresses and sizes are multiples of.

enum class Reduction : uint8_t { kNone, kAdd, kMin, kMax, kInc, kDec, kAnd, kOr, kXor };

// What compiled code gives a copy.
struct BulkOperands {
  Place to;
  Place from;
  Place barrier;
  Place map;
  uint32_t bytes;
  uint32_t ranks;  // A mask of the blocks that it goes to, or 0 if it is no multicast.
  std::array<int32_t, kMaxTensorMapRank> coordinates;
  std::array<uint32_t, 4> value;  // Of st.async and red.async.
};

// Takes .add, .min and the rest.
Reduction take_reduction(Op& op);
uint64_t size_of(TensorMapFields::Type type);

// Writes `bytes`, or combines each element of them atomically with the one that is there.
void deliver(Port& to, uint64_t offset, std::span<const std::byte> bytes, uint64_t alignment, Reduction reduction,
             TensorMapFields::Type type);

// The shared address of a chunk, whose bits above 128 bytes choose among the 2^swizzle chunks of its span.
constexpr uint64_t swizzled(uint64_t address, unsigned swizzle, unsigned first_row = 0) {
  return address ^ ((((address >> 7) - first_row) & ((1U << swizzle) - 1)) << 4);
}

// The same place in the shared memory of another block of the cluster.
inline uint64_t in_rank(const Block& block, uint64_t address, uint32_t rank) {
  const auto base = reinterpret_cast<uint64_t>(block.cluster_shared);
  return base + (uint64_t{rank} * kSharedWindow) + ((address - base) % kSharedWindow);
}

// Calls `move(to, from)` with a Port for each end: once, or once for each block of a multicast. If the copy `signals`,
// its bytes, which `move` gives, then complete on the mbarrier. Otherwise it joins the thread's bulk group.
void for_each_destination(Thread* thread, int32_t line, const BulkOperands& operands, bool signals,
                          llvm::function_ref<uint32_t(Port& to, Port& from)> move);

// Takes the modifiers and the operands from `next` on that say how a copy completes, and stores them. Says whether it
// signals an mbarrier.
bool store_completion(Op& op, Value* operands, size_t next);

// The site at which a copy writes.
check::Site delivery_site(Space space, Reduction reduction);

// cp.async.bulk and cp.reduce.async.bulk, once those words are taken: with .tensor, and without.
void copy_tile(Op& op, Reduction reduction);
void copy_bulk(Op& op, Reduction reduction);

}  // namespace crosswarp::cpu
