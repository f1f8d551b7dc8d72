#include "runtime/cpu/instructions/port.h"

#include <algorithm>
#include <bit>

#include "runtime/cpu/bounds/bounds_checker.h"
#include "runtime/cpu/bounds/guards.h"
#include "runtime/cpu/check/block_checker.h"
#include "runtime/cpu/check/probes.h"

namespace crosswarp::cpu {
namespace {

void store_words(Op& op, Value* place, const std::array<Value*, 3>& words) {
  for (size_t i = 0; i < words.size(); ++i)
    op.ir.CreateStore(words[i], offset_pointer(op.ir, place, i * sizeof(uint64_t)));
}

}  // namespace

void store_place(Op& op, Value* place, const Operand& written, check::Site site) {
  check::Probes* probes = op.function.probes;
  if (probes == nullptr) return store_words(op, place, bounds::host_access(op, written, site));
  probes->offsets.describe(written, site);
  Value* address = probes->address(op, written, site.space);
  store_words(op, place,
              {op.ir.getInt64(probes->note(op, site)), address,
               probes->offsets.exact_address(op, written, site.space, address)});
}

void store_site(Op& op, Value* place, check::Site site) {
  check::Probes* probes = op.function.probes;
  const uint64_t bits = probes != nullptr ? probes->note(op, site)
                                          : std::bit_cast<uint64_t>(bounds::Site{op.line(), site.kind, site.space});
  store_words(op, place, {op.ir.getInt64(bits), op.ir.getInt64(0), op.ir.getInt64(0)});
}

check::ThreadState* checked_state(const Thread* thread) {
  check::BlockChecker* checker = thread->block->checker;
  return checker != nullptr ? &checker->threads[thread->linear()] : nullptr;
}

Port::Port(Thread* thread, const Place& place, uint32_t queue) : thread_(thread), place_(place), queue_(queue) {
  check::ThreadState* state = checked_state(thread);
  if (state != nullptr && place.origin != place.address)
    place_.address =
        state->block->check_offset({*state, static_cast<uint32_t>(place.site), place.address, 1}, place.origin);
}

std::byte* Port::reach(uint64_t offset, uint64_t bytes, uint64_t alignment, const std::byte* value) {
  const uint64_t address = place_.address + offset;
  if (check::ThreadState* state = checked_state(thread_))
    return state->block->check({*state, static_cast<uint32_t>(place_.site), address, bytes, value, queue_}, alignment);
  if (!known_.holds(address, bytes))
    known_ = bounds::checker_of(*thread_).check(
        {*thread_, std::bit_cast<bounds::Site>(place_.site), address, place_.origin, bytes});
  return reinterpret_cast<std::byte*>(address);
}

void Port::read(uint64_t offset, std::span<std::byte> to, uint64_t alignment) {
  if (const std::byte* from = reach(offset, to.size(), alignment)) {
    std::copy_n(from, to.size(), to.begin());
  } else {
    std::ranges::fill(to, std::byte{0});
  }
}

void Port::write(uint64_t offset, std::span<const std::byte> from, uint64_t alignment) {
  if (std::byte* to = reach(offset, from.size(), alignment, from.data())) std::ranges::copy(from, to);
}

}  // namespace crosswarp::cpu
