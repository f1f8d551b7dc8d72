#include "runtime/cpu/bounds/objects.h"

#include <algorithm>

#include "abi/base/error.h"
#include "runtime/cpu/check/checker.h"
#include "runtime/cpu/engine/heap.h"
#include "runtime/cpu/engine/launch.h"
#include "runtime/cpu/engine/memory.h"

namespace crosswarp::cpu::bounds {
namespace {

using ptx::Space;

constexpr std::string_view kAllocation = "an allocation from malloc";

uint64_t number(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

Extent extent_of(std::span<const std::byte> memory) { return {number(memory.data()), memory.size()}; }

// That of the block in whose shared memory the address lies, or else the thread's own.
uint64_t window_at(const Block& block, uint64_t address) {
  const uint64_t rank = (address + kPageSize - number(block.cluster_shared)) / kSharedWindow;
  return rank < block.grid.blocks_in_cluster() ? number(block.cluster_shared) + (rank * kSharedWindow)
                                               : number(block.shared);
}

}  // namespace

Extent stack_of(const Thread& thread) { return extent_of({thread.stack_bottom, thread.stack_top}); }

Extent shared_window_of(const Block& block) { return {number(block.cluster_shared), block.cluster_shared_bytes}; }

Extent Object::around(uint64_t address) const {
  if (buffer == nullptr) return extent;
  const auto item = static_cast<uint64_t>(buffer->item_size);
  const uint64_t lowest = buffer->address - (elements->below() * item);
  if (elements->is_dense()) return {lowest, elements->count() * item};
  if (address - lowest > INT64_MAX) return {};
  const auto offset = static_cast<int64_t>((address - lowest) / item);
  const std::optional<int64_t> element = elements->number_at(offset);
  if (!element) return {};
  return {lowest + ((offset - (*element % elements->run())) * item), elements->run() * item};
}

Objects::Objects(const ptx::Program& program, const Code& code, std::span<const check::Buffer* const> buffers)
    : program_(program), code_(code), buffers_(buffers), elements_(buffers.size()) {
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i] != nullptr) elements_[i].emplace(*buffers[i]);
  }
}

Object Objects::find(const Access& access) const {
  const std::optional<Object> object = find_by_origin(access);
  return object ? *object : find_by_address(access);
}

// Nothing if the origin names no object, as after arithmetic on several pointers.
std::optional<Object> Objects::find_by_origin(const Access& access) const {
  const Thread& thread = access.thread;
  const uint64_t origin = access.origin;
  const Block& block = *thread.block;
  const uint64_t place = place_of(origin);
  switch (kind_of(origin)) {
    case Kind::kBuffer: {
      const size_t index = buffer_number(origin);
      if (origin != buffer_origin(index) || index >= buffers_.size() || !elements_[index]) break;
      return Object{.writable = buffers_[index]->use != check::Buffer::Use::kReadOnly,
                    .buffer = buffers_[index],
                    .elements = &*elements_[index]};
    }
    case Kind::kVariable: {
      const Object variable = variable_near(block, place);
      if (variable.extent.begin != number(block.grid.variables) + place) break;
      return variable;
    }
    case Kind::kShared:
      if (origin == kDynamicShared)
        return Object{{window_at(block, access.address) + code_.static_shared, block.grid.dynamic_shared},
                      "dynamic shared memory"};
      for (const check::SharedVariable& variable : std::span(code_.shared_variables, code_.shared_variable_count)) {
        if (variable.offset == place)
          return Object{
              {window_at(block, access.address) + place, variable.bytes}, "the shared variable ", variable.name.data()};
      }
      break;
    case Kind::kStack: {
      const uint64_t offset = place_of(origin & ((uint64_t{1} << kSizeShift) - 1));
      const Extent extent{number(thread.stack_bottom) + offset, origin >> kSizeShift};
      if (!stack_of(thread).holds(extent.begin, extent.bytes)) break;
      return Object{extent, "its local memory"};
    }
    case Kind::kHeap: {
      if (place == 0) return Object{{}, "an allocation that malloc could not make"};
      const Extent live = extent_of(heap::before(place));
      return live.begin == place ? Object{live, kAllocation} : Object{{place, 0}, "an allocation that has been freed"};
    }
  }
  return std::nullopt;
}

// An address with no origin is checked only against the memory that the device itself manages. Anything else is
// allowed, since a pointer that was read from a table may point anywhere.
Object Objects::find_by_address(const Access& access) const {
  const Block& block = *access.thread.block;
  const uint64_t address = access.address;
  const Space space = access.site.space;
  if (space == Space::kLocal || space == Space::kParam) return {stack_of(access.thread), "its stack"};

  const Extent window = shared_window_of(block);
  if (space == Space::kShared || window.holds(address)) {
    const Extent reserved{window_at(block, address) + kReservedShared, kPageSize};
    if (reserved.holds(address)) return {reserved, "reserved shared memory"};
    return {{window_at(block, address), code_.static_shared + block.grid.dynamic_shared}, "the block's shared memory"};
  }
  const Extent variables{number(block.grid.variables), program_.variable_bytes()};
  if (space == Space::kConst || variables.holds(address)) return variable_near(block, address - variables.begin);

  // Otherwise, allow the whole gap between the device's own objects on either side.
  uint64_t begin = 0;
  uint64_t end = UINT64_MAX;
  const auto exclude = [&](Extent own) {
    if (own.begin > address) end = std::min(end, own.begin);
    if (own.begin <= address) begin = std::max(begin, own.begin + own.bytes);
  };
  for (const std::span<std::byte> allocation : {heap::before(address), heap::after(address)}) {
    if (allocation.data() == nullptr) continue;
    const Extent padded{number(allocation.data()) - heap::kMargin, allocation.size() + (2 * heap::kMargin)};
    if (padded.holds(address)) return {extent_of(allocation), kAllocation};
    exclude(padded);
  }
  exclude(window);
  exclude(variables);
  return {{begin, end - begin}, "memory that is in no argument"};
}

// The last variable that starts at or before `offset`.
Object Objects::variable_near(const Block& block, uint64_t offset) const {
  const ptx::Variable* variable = program_.variable_before(offset);
  if (variable == nullptr) return {{number(block.grid.variables), 0}, "constant memory"};
  const bool is_constant = variable->space == Space::kConst;
  return {{number(block.grid.variables) + program_.offset_of(*variable), variable->bytes()},
          is_constant ? "the constant " : "the variable ",
          variable->name,
          !is_constant};
}

void Objects::refuse(const Access& access, const Object& object, uint64_t outside) const {
  check::Region region =
      object.buffer != nullptr
          ? check::Region(*object.buffer, 0)
          : check::Region(check::Region::Kind::kGlobal, std::string(object.title) + check::plain_name(object.symbol),
                          reinterpret_cast<const void*>(object.extent.begin), object.extent.bytes);
  if (region.kind == check::Region::Kind::kScratch) region.name = "its scratch";
  const bool is_tensor = region.kind == check::Region::Kind::kTensor;
  std::string why = region.describe_extent();
  if (object.around(outside).holds(outside)) why = is_tensor ? region.name + " is an `in` tensor" : "that is read-only";
  throw Error(crosswarp::Code::kKernel,
              formatted("block {}, thread {} {} {} ({} byte{} at offset {}) at {}, but {}",
                        to_string(access.thread.block->ctaid), to_string(access.thread.tid),
                        check::verb_of(access.site.kind), region.name_near(outside), access.bytes,
                        access.bytes == 1 ? "" : "s", static_cast<int64_t>(access.address - region.buffer.address),
                        program_.source_line(access.site.line), why),
              region.argument());
}

}  // namespace crosswarp::cpu::bounds
