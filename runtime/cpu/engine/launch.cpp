#include "runtime/cpu/engine/launch.h"

#include <algorithm>

#include "abi/base/error.h"
#include "runtime/cpu/check/checker.h"

namespace crosswarp::cpu {
namespace {

// How many blocks a worker claims at once. Where threads may wait, it is one, so that every earlier block has begun.
// Otherwise it is a run, since a block can take less time than the atomic that claims it; but there are at least 512
// runs, to even out the load.
uint64_t portion_of(const Code& code, uint64_t blocks) {
  return code.threads_wait ? 1 : std::clamp<uint64_t>(blocks / 512, 1, 1024);
}

}  // namespace

Launch::Launch(const Code& code, const Grid& grid, const bounds::Objects* objects, check::Checker* checker)
    : code(code),
      grid(grid),
      clusters(grid.clusters()),
      first(checker != nullptr ? checker->manner.sample.value_or(0) : 0),
      count(checker != nullptr && checker->manner.sample ? 1 : grid.block_count() / grid.blocks_in_cluster()),
      objects(objects),
      checker(checker),
      portion_(portion_of(code, count)) {
  if (checker != nullptr && grid.cooperative && count > 1) round_robin.emplace(count);
}

Launch::Range Launch::claim() {
  const uint64_t begin = std::min(next_.fetch_add(portion_, std::memory_order_relaxed), count);
  return {first + begin, first + std::min(begin + portion_, count)};
}

Index3 unravel(uint64_t linear, const Index3& extents) {
  if (linear < extents[0]) return {static_cast<uint32_t>(linear), 0, 0};
  const uint64_t row = linear / extents[0];
  return {static_cast<uint32_t>(linear % extents[0]), static_cast<uint32_t>(row % extents[1]),
          static_cast<uint32_t>(row / extents[1])};
}

std::string Launch::place(int32_t line) const {
  return checker != nullptr ? checker->place(line) : formatted("line {} of the PTX", line);
}

void Launch::fail(const Thread& thread, std::string_view what) {
  fail(formatted("block {}, thread {} {}", to_string(thread.block->ctaid), to_string(thread.tid), what));
}

void Launch::fail(std::string message) {
  fail(std::make_exception_ptr(Error(crosswarp::Code::kKernel, std::move(message))));
}

void Launch::fail(std::exception_ptr exception) {
  if (failed_.exchange(true)) return;
  failure_ = std::move(exception);
  if (round_robin) round_robin->give_up();
}

void Launch::throw_if_failed() const {
  if (failure_) std::rethrow_exception(failure_);
}

std::string to_string(const Index3& index) { return formatted("({}, {}, {})", index[0], index[1], index[2]); }

}  // namespace crosswarp::cpu
