#include "runtime/cpu/check/hooks.h"

#include <algorithm>
#include <cstring>

#include "runtime/cpu/check/block_checker.h"

namespace crosswarp::cpu::check {
namespace {

template <class Action>
auto guarded(ThreadState* state, Action action) {
  return catching(state->thread, [&] { return action(*state->block); });
}

Access unwrapped(BlockChecker& block, Access access, uint64_t exact) {
  if (exact != access.address) [[unlikely]]
    access.address = block.check_offset(access, exact);
  return access;
}

std::byte* or_blank(BlockChecker& block, std::byte* memory) {
  return memory != nullptr ? memory : block.checker.blank();
}

}  // namespace

ThreadState* thread_state(Thread* thread, bool is_entry) {
  ThreadState& state = thread->block->checker->threads[thread->linear()];
  if (is_entry) {
    state.thread = thread;
    state.locals.clear();
    state.is_unwritten.clear();
    state.bulk_groups.clear();
    state.polled = {};
    state.awaited = state.product_groups = state.stored_guards = 0;
  }
  return &state;
}

void branch(ThreadState* thread, uint64_t choice) {
  guarded(thread, [&](BlockChecker& block) {
    Trace::mix(block.checker.trace.branches, (choice << kThreadBits) + thread->index);
    block.checker.step();
  });
}

[[gnu::flatten]] std::byte* touch(ThreadState* thread, uint32_t site, uint64_t address, uint64_t exact,
                                  const std::byte* value) {
  return guarded(thread, [&](BlockChecker& block) {
    const uint64_t bytes = block.checker.sites[site].bytes;
    return or_blank(block, block.check(unwrapped(block, {*thread, site, address, bytes, value}, exact), bytes));
  });
}

std::byte* touch_word(ThreadState* thread, uint32_t site, uint64_t address, uint64_t exact, uint32_t changed) {
  return guarded(thread, [&](BlockChecker& block) {
    return or_blank(block,
                    block.check_word(unwrapped(block, {*thread, site, address, sizeof changed}, exact), changed));
  });
}

std::byte* touch_row(ThreadState* thread, uint32_t site, uint64_t address, uint32_t lanes) {
  return thread->index % kWarpSize < lanes ? touch(thread, site, address, address, nullptr) : nullptr;
}

std::byte* touch_matrix(ThreadState* thread, uint32_t site, uint64_t address, uint64_t transfer, Fragment* fragment,
                        uint32_t stride) {
  return guarded(thread, [&](BlockChecker& block) {
    const auto form = std::bit_cast<Transfer>(transfer);
    const auto* registers = reinterpret_cast<const std::byte*>(fragment);
    bool is_allowed = true;
    for_each_piece(form, thread->index % kWarpSize, stride, [&](size_t in_fragment, size_t in_matrix, size_t bytes) {
      // A GPU moves whole rows, so the first piece, which starts the matrix, needs the instruction's full alignment.
      const uint64_t alignment = in_matrix == 0 ? block.checker.sites[site].bytes : bytes;
      is_allowed &=
          block.check({*thread, site, address + in_matrix, bytes, form.stores ? registers + in_fragment : nullptr},
                      alignment) != nullptr;
    });
    return is_allowed ? reinterpret_cast<std::byte*>(without_tag(address)) : nullptr;
  });
}

void start_copy(ThreadState* thread, uint32_t site, uint64_t to, uint64_t from, uint64_t exact, uint32_t available) {
  guarded(thread, [&](BlockChecker& block) {
    const uint64_t bytes = block.checker.sites[site].bytes;
    std::array<std::byte, 16> value{};
    if (const uint64_t read = std::min<uint64_t>(available, bytes); read > 0)
      std::memcpy(value.data(),
                  or_blank(block, block.check(unwrapped(block, {*thread, site, from, read}, exact), bytes)), read);
    std::memcpy(or_blank(block, block.check({*thread, site + 1, to, bytes, value.data()}, bytes)), value.data(), bytes);
  });
}

void commit_copies(ThreadState* thread) { ++thread->groups; }

void await_copies(ThreadState* thread, uint32_t groups_left) {
  if (groups_left < thread->groups) thread->block->land_copies(*thread, thread->groups - groups_left);
}

void land_copies(ThreadState* thread) { thread->block->land_copies(*thread, UINT64_MAX); }

void commit_bulk(ThreadState* thread) {
  guarded(thread, [&](BlockChecker& block) { block.commit_bulk(*thread); });
}

void await_bulk(ThreadState* thread, uint32_t groups_left, bool only_reads) {
  guarded(thread, [&](BlockChecker& block) { block.await_bulk(*thread, groups_left, only_reads); });
}

void commit_products(ThreadState* thread) {
  guarded(thread, [&](BlockChecker& block) { block.commit_products(*thread); });
}

void await_products(ThreadState* thread, uint32_t groups_left) {
  guarded(thread, [&](BlockChecker& block) { block.await_products(*thread, groups_left); });
}

void fence_proxies(ThreadState* thread) {
  guarded(thread, [&](BlockChecker& block) { block.fence_proxies(); });
}

void fence(ThreadState* thread, Scope scope) {
  guarded(thread, [&](BlockChecker& block) { block.order.fence(thread->index, scope); });
}

void before_free(ThreadState* thread, uint64_t address) {
  guarded(thread, [&](BlockChecker& block) { block.checker.forget_allocation(address); });
}

uint64_t add_local(ThreadState* thread, std::byte* address, uint64_t bytes, bool is_unwritten) {
  return guarded(thread, [&](BlockChecker& /*block*/) {
    const uint64_t mark = thread->locals.size();
    if (bytes > 0) thread->locals.push_back({{address, bytes}, thread->is_unwritten.size()});
    thread->is_unwritten.insert(thread->is_unwritten.end(), bytes, is_unwritten ? 1 : 0);
    return mark;
  });
}

void drop_locals(ThreadState* thread, uint64_t mark) {
  if (mark < thread->locals.size()) thread->is_unwritten.resize(thread->locals[mark].first);
  thread->locals.resize(mark);
}

}  // namespace crosswarp::cpu::check
