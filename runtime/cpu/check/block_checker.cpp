#include "runtime/cpu/check/block_checker.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "abi/base/format.h"
#include "abi/base/panic.h"
#include "runtime/cpu/engine/scheduler.h"

namespace crosswarp::cpu::check {
namespace {

using ptx::Space;

using Kind = Finding::Kind;

uint64_t number(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

std::string misaligned(uint64_t alignment) {
  return formatted("its address is misaligned: it must be a multiple of {}", alignment);
}

// The word around a narrow atomic may pass the end of its allocation, though never of its page.
[[gnu::no_sanitize_address]] uint64_t peek(uint64_t address, uint64_t bytes) {
  uint64_t value = 0;
  for (uint64_t i = 0; i < std::min(bytes, sizeof value); ++i)
    value = value << 8 | reinterpret_cast<const volatile uint8_t*>(address)[i];
  return value;
}

}  // namespace

BlockChecker::BlockChecker(Checker& checker, ClusterState& cluster, const Block& block)
    : checker(checker),
      order(checker.order, block.grid.threads_in_block()),
      threads(block.grid.threads_in_block()),
      cluster_(cluster),
      block_(block),
      divergence_(checker, threads.size()) {
  for (uint32_t i = 0; i < threads.size(); ++i) {
    threads[i].block = this;
    threads[i].index = i;
  }
  using enum Region::Kind;
  for (const SharedVariable& variable : std::span(checker.code.shared_variables, checker.code.shared_variable_count)) {
    shared_.emplace_back(kShared, formatted("the shared variable {}", variable.name.data()),
                         block.shared + variable.offset, variable.bytes);
  }
  if (block.grid.dynamic_shared > 0 || shared_.empty())
    shared_.emplace_back(kShared, "dynamic shared memory", block.shared + checker.code.static_shared,
                         block.grid.dynamic_shared);
  for (Region& region : shared_) region.is_watched = block.grid.blocks_in_cluster() > 1;
  // Memory that the device itself gives to kernels, which no contract describes.
  internal_.emplace_back(kInternal, "reserved shared memory", block.shared + kReservedShared, kPageSize);
  internal_.emplace_back(kInternal, "the panic variable", block.panic, sizeof *block.panic);
  internal_.emplace_back(kInternal, "the panic record", reinterpret_cast<void*>(*block.panic), sizeof(PanicRecord));
  if (block.grid_workspace != nullptr)
    internal_.emplace_back(kInternal, "the grid's barrier", block.grid_workspace, sizeof *block.grid_workspace);
}

void BlockChecker::begin(Time start, Time end) {
  index_ = checker.order.starts.size();
  order.begin(start, end);
  divergence_.begin(index_);
  has_ended_ = false;
  for (Region& region : shared_) {
    region.since = cluster_.start;
    std::memset(reinterpret_cast<void*>(region.begin), kPoison, region.dense_bytes);
  }
  if (!rewrites_.empty()) rewrites_.clear();
  if (!signallers_.empty()) signallers_.clear();
  barriers_.clear();
  visitors_.clear();
  for (std::vector<Time>& groups : product_groups_) groups.clear();
}

// ---- What the engine sees ----

void BlockChecker::met(uint32_t index, const Warp& warp, const Lane& last) {
  checker.step();
  divergence_.meet(index, warp, last);
  if (last.operation.only_exchanges) {
    exchanges_[index] = order.tick();
  } else {
    order.meet(index, last.operation.mask);
  }
}

void BlockChecker::passed(uint32_t index, const Barrier& barrier, std::span<const Warp> warps) {
  const auto waiting = std::popcount(barrier.waiting_warps);
  const bool whole = barrier.threads == 0 && waiting == std::ranges::count_if(warps, &Warp::alive);
  if (whole) divergence_.pass(warps);
  order.pass(index, barrier.waiting_warps, whole || waiting == std::ssize(warps));
}

// Copies that were never waited for complete when the block ends.
void BlockChecker::ended() {
  has_ended_ = true;
  if (std::exchange(has_deferred_, false)) {
    for (ThreadState& thread : threads) {
      thread.deferred.clear();
      thread.deferred_guards = 0;
    }
  }
  check_visitors();
  for (const auto& [barrier, phases] : barriers_) {
    if (phases.copied > phases.expected) check_count(barrier, phases);
  }
  if (!std::exchange(has_copies_, false)) return;
  for (ThreadState& thread : threads) land_copies(thread, UINT64_MAX);
}

// ---- Accesses ----

// The slow path of `check`: looks up the region, and remembers it for the site.
std::byte* BlockChecker::check_anywhere(Access access, uint64_t alignment) {
  Checker::SiteState& site = checker.sites[access.site];
  const Thread& thread = *access.by.thread;
  const bool on_stack = access.address >= number(thread.stack_bottom) && access.address < number(thread.stack_top);
  if (site.space == Space::kLocal || (site.space == Space::kGeneric && on_stack))
    return check_local(access, alignment) ? reinterpret_cast<std::byte*>(access.address) : nullptr;
  Region* region = find(access);
  if (region == nullptr) {
    refuse(site.from_table && access.address >> kTagShift == 0 ? Kind::kPointer : Kind::kBounds, access, nullptr, [&] {
      return std::pair(
          access.address < kPageSize ? formatted("byte {} from a null pointer", access.address) : "an address",
          "that is in no argument, variable or live allocation");
    });
    return nullptr;
  }
  if (access.address >> kTagShift == 0) access.address += region->tag;
  if ((access.address & (alignment - 1)) != 0) {
    refuse(Kind::kAlignment, access, region, [&] {
      return std::pair(formatted("{} bytes from {} on", access.bytes, region->name_near(access.address)),
                       misaligned(alignment));
    });
    return nullptr;
  }
  site.region = region;
  const bool is_allowed = region->holds(access.address, access.bytes)
                              ? check_within(access, *region, access.address - region->begin)
                              : check_elements(access, *region);
  return is_allowed ? admit(access, *region) : nullptr;
}

// For an access that has passed its checks.
std::byte* BlockChecker::admit(const Access& access, Region& region) {
  const Site& site = checker.sites[access.site];
  // In a sample, the blocks that would have written it have not run.
  if (checker.manner.sample && region.tag != 0 && region.writable && site.kind != Site::Kind::kWrite &&
      site.kind != Site::Kind::kReduce)
    checker.manner.trusts_values = false;
  if (region.is_reserved) return nullptr;
  if (region.kind == Region::Kind::kShared) note_visit(access, region);
  if (site.is_atomic()) synchronise(access, region);
  return reinterpret_cast<std::byte*>(access.address - region.tag);
}

// A GPU has few atomics narrower than a word, so compilers update the aligned word around a narrow element, and leave
// its other bytes as they are. Only the elements that it changes count as touched.
std::byte* BlockChecker::check_word(const Access& access, uint32_t changed) {
  const Checker::SiteState& site = checker.sites[access.site];
  Region* region = site.region->holds(access.address, 1) ? site.region
                   : site.space == Space::kLocal         ? nullptr
                                                         : find(access);
  const bool may_be_narrow =
      region != nullptr && access.address % access.bytes == 0 &&
      (region->tag != 0 && region->kind == Region::Kind::kTensor ? region->buffer.item_size < 4
                                                                 : !region->holds(access.address, access.bytes));
  if (!may_be_narrow) return check(access, access.bytes);
  const uint64_t word = access.address + (access.address >> kTagShift == 0 ? region->tag : 0);
  const int64_t item = region->buffer.item_size;
  std::array<std::optional<int64_t>, 4> touched;
  bool is_beside = false;
  for (int64_t within = 0; within < 4; within += item) {
    const auto offset = static_cast<int64_t>(word + within - region->begin);
    const std::optional<int64_t> element = offset < 0 ? std::nullopt : region->elements.number_at(offset / item);
    is_beside |= element.has_value();
    if ((changed >> (8 * within) & ((1U << (8 * item)) - 1)) == 0) continue;
    if (!element) return check(access, access.bytes);
    touched[within] = element;
  }
  if (!is_beside) return check(access, access.bytes);
  checker.step();
  checker.sites[access.site].region = region;
  for (int64_t within = 0; within < 4; within += item) {
    if (touched[within] && !check_within({access.by, access.site, word + within, static_cast<uint64_t>(item)}, *region,
                                         *touched[within] * item))
      return nullptr;
  }
  return admit({access.by, access.site, word, access.bytes}, *region);
}

// Kernels let sums wrap on purpose, as in a hash. It is a fault if the exact sum names an element of the same buffer.
uint64_t BlockChecker::check_offset(const Access& access, uint64_t exact) {
  Region* region = checker.tagged(exact);
  if (region == nullptr || region != checker.tagged(access.address)) return access.address;
  const auto offset = static_cast<int64_t>(exact - region->begin);
  if (offset < 0 || !region->elements.number_at(offset / region->buffer.item_size)) return access.address;
  refuse(Kind::kWrap, access, region, [&] {
    return std::pair(region->name_near(access.address),
                     "its offset has wrapped: in 64 bits it would be " + region->name_near(exact));
  });
  return exact;
}

// For a shared address this is the nearest variable, even if the address is outside it, so that the report can name it.
Region* BlockChecker::find(const Access& access) {
  const Space space = checker.sites[access.site].space;
  const bool near_window = access.address - number(block_.cluster_shared) + kPageSize < block_.cluster_shared_bytes;
  BlockChecker& owner = owner_of(access.address);
  for (Region& region : owner.internal_) {
    if (region.holds(access.address, 1)) return &region;
  }
  if (space == Space::kShared || (space == Space::kGeneric && near_window)) {
    const auto distance = [&](const Region& region) {
      return access.address < region.begin
                 ? region.begin - access.address
                 : std::max(access.address - region.begin + 1, region.dense_bytes) - region.dense_bytes;
    };
    return &*std::ranges::min_element(owner.shared_, {}, distance);
  }
  return checker.find(access.address);
}

// Local memory is private, so it has bounds and alignment but no races. It is held to the nearest variable.
bool BlockChecker::check_local(const Access& access, uint64_t alignment) {
  using Local = ThreadState::Local;
  const auto offset_in = [&](const Local& local) {
    return static_cast<int64_t>(access.address - number(local.memory.data()));
  };
  const auto overrun = [&](const Local& local) {
    const int64_t offset = offset_in(local);
    return std::max({-offset, offset + static_cast<int64_t>(access.bytes) - std::ssize(local.memory), int64_t{0}});
  };
  const auto& locals = access.by.locals;
  const auto nearest = std::ranges::min_element(locals, {}, overrun);
  if (nearest == locals.end())
    return refuse(Kind::kBounds, access, nullptr, [] { return std::pair("local memory", "it has none"); });
  const int64_t offset = offset_in(*nearest);
  const bool inside = overrun(*nearest) == 0;
  if (!inside || (access.address & (alignment - 1)) != 0) {
    return refuse(inside ? Kind::kAlignment : Kind::kBounds, access, nullptr, [&] {
      return std::pair(formatted("{} bytes from byte {} of its local memory", access.bytes, offset),
                       inside ? misaligned(alignment) : formatted("that has {} bytes", nearest->memory.size()));
    });
  }
  Trace::mix(checker.trace.addresses, offset);
  const std::span is_unwritten = std::span(access.by.is_unwritten).subspan(nearest->first + offset, access.bytes);
  const Site::Kind kind = checker.sites[access.site].kind;
  for (size_t i = 0; kind != Site::Kind::kWrite && i < access.bytes; ++i) {
    if (is_unwritten[i] != 0)
      suspect(access, nearest->memory.subspan(offset + i, 1),
              [&] { return formatted("byte {} of its local memory", offset + i); });
  }
  if (kind != Site::Kind::kRead) std::ranges::fill(is_unwritten, 0);
  return true;
}

// For a view with gaps, and for any access that is out of bounds. It goes by runs of elements.
bool BlockChecker::check_elements(const Access& access, Region& region) {
  const int64_t item = region.buffer.item_size;
  for (const bool records : {false, true}) {
    for (uint64_t done = 0; done < access.bytes;) {
      Access part = access;
      part.address += done;
      const auto offset = static_cast<int64_t>(part.address - region.begin);
      const std::optional<int64_t> element = offset < 0 ? std::nullopt : region.elements.number_at(offset / item);
      if (!element)
        return refuse(Kind::kBounds, access, &region,
                      [&] { return std::pair(region.name_near(part.address), region.describe_extent()); });
      const int64_t in_run = region.elements.run() - (*element % region.elements.run());
      part.bytes = std::min<uint64_t>(access.bytes - done, (in_run * item) - (offset % item));
      if (part.value != nullptr) part.value += done;
      if (records && !check_within(part, region, (*element * item) + (offset % item))) return false;
      done += part.bytes;
    }
  }
  return true;
}

// For an access that is known to be in bounds: checks permissions, and then races.
bool BlockChecker::check_within(const Access& access, Region& region, uint64_t offset) {
  const Site& site = checker.sites[access.site];
  if (region.kind != Region::Kind::kInternal)
    Trace::mix(checker.trace.addresses, offset + region.tag + (uint64_t{access.site} << 40));
  if (site.kind == Site::Kind::kRead) {
    if (region.tracked && !checker.manner.sample) track_read(access, region, offset);
    return true;
  }
  if ((!region.writable || region.buffer.tiled_axes != 0) && !check_write(access, region, offset)) return false;
  cluster_.has_progressed |= access.value != nullptr;
  if (!region.tracked || checker.manner.sample) return true;
  access.by.stored_guards |= site.guards;
  if (access.by.deferred_guards != 0) check_deferred(access);
  if (access.queue == 0) divergence_.note_write(access.by.index, access.site);
  if (checker.journal && region.kind != Region::Kind::kShared) checker.journal->note(region, offset, access.bytes);
  track_write(access, region, offset);
  if (site.is_copy) {
    access.by.copies.push_back({&region, offset, access.site, access.by.groups});
    has_copies_ = true;
  }
  return true;
}

// Refuses a write to read-only memory, or outside the block's tile of the `partition`.
bool BlockChecker::check_write(const Access& access, Region& region, uint64_t offset) {
  if (!region.writable) {
    return refuse(Kind::kPermission, access, &region, [&] {
      return std::pair(region.name_at(offset),
                       region.kind == Region::Kind::kTensor ? region.name + " is an `in` tensor" : "that is read-only");
    });
  }
  const int64_t item = region.buffer.item_size;
  for (auto element = static_cast<int64_t>(offset) / item; element * item < static_cast<int64_t>(offset + access.bytes);
       ++element) {
    if (region.is_in_tile(element, block_.ctaid)) continue;
    return refuse(Kind::kPermission, access, &region, [&] {
      return std::pair(region.name_at(element * item),
                       "the block's partition is " + region.describe_tile(block_.ctaid));
    });
  }
  return true;
}

// Applies an atomic's effect on happens-before: a read acquires, and a write releases.
void BlockChecker::synchronise(const Access& access, const Region& region) {
  const Site& site = checker.sites[access.site];
  if (site.is_of_mbarrier || access.queue != 0) return;
  const uint32_t thread = access.by.index;
  if (site.kind == Site::Kind::kRead || site.kind == Site::Kind::kUpdate) {
    order.acquire(thread, access.address);
    const std::pair found(access.address, peek(access.address - region.tag, access.bytes));
    cluster_.has_progressed |= std::exchange(access.by.polled, found) != found;
    access.by.polling_site = access.site;
    access.by.awaited = 0;
  }
  if (site.kind == Site::Kind::kRead) return;
  if (site.releases) order.fence(thread, site.scope);
  const bool stays_in_block = cluster_.blocks.size() == 1 && access.address - number(block_.shared) < kSharedWindow;
  order.release(thread, access.address, stays_in_block ? Scope::kBlock : site.scope, site.kind != Site::Kind::kWrite);
}

// ---- Findings ----

bool BlockChecker::is_worth_wording(Kind kind, const Access& access, Region* region) {
  const Site& site = checker.sites[access.site];
  if (kind != Kind::kUnwritten && kind != Kind::kWrap && kind != Kind::kCluster && kind != Kind::kRace) {
    checker.has_refused = true;
    if (region != nullptr && site.kind != Site::Kind::kRead) region->is_abused = true;
  }
  const bool is_wanted = !checker.manner.sample || ((kind == Kind::kBounds || kind == Kind::kWrap) &&
                                                    (checker.manner.trusts_values || !site.from_data));
  return is_wanted && checker.findings.is_new(kind, site.line);
}

std::string BlockChecker::deed_of(const Access& access, std::string_view what) const {
  return formatted("{} {} {}", checker.who(index_, access.by.index), verb_of(checker.sites[access.site].kind), what);
}

void BlockChecker::report(Kind kind, const Access& access, const Region* region, std::string_view what,
                          std::string_view why) {
  checker.report(
      kind, formatted("{} at {}, but {}", deed_of(access, what), checker.place(checker.sites[access.site].line), why),
      region != nullptr ? region->argument() : "");
}

}  // namespace crosswarp::cpu::check
