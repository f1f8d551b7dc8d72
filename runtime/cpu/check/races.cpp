// BlockChecker's race detection: compares each access with the earlier ones in its cells' shadow
// memory, and records it.
#include <algorithm>
#include <cstring>
#include <ranges>

#include "abi/base/format.h"
#include "runtime/cpu/check/block_checker.h"

namespace crosswarp::cpu::check {
namespace {

// Whether the shadow holds a real access, and not zeros or one left by an earlier block in shared memory.
bool is_set(Epoch epoch, const Region& region) { return epoch.time() >= region.since; }

}  // namespace

// Whether the two accesses race, given that one is a write: they are unordered, and not both atomic in a scope that
// includes both threads.
inline bool BlockChecker::races(const Access& access, const Region& region, Epoch other) const {
  if (!is_set(other, region) || order.precedes(other, access.by.index)) return false;
  const Scope scope = std::min(checker.sites[access.site].scope, checker.sites[other.site()].scope);
  return scope == Scope::kNone || (scope == Scope::kBlock && !order.is_own(other));
}

// Whether the thread is ordered after the cell's write indirectly, by coming after an access that observed its value.
// That access may be an atomic read or, if this one only reads, another write of the same value.
bool BlockChecker::has_seen_write(const Access& access, Region& region, uint64_t cell) const {
  if (!region.shadow.has_readers()) return false;
  const bool reads = checker.sites[access.site].kind == Site::Kind::kRead;
  const Epoch& write = region.shadow.write_at(cell);
  if (const auto rewrites = rewrites_.find(&write); reads && rewrites != rewrites_.end()) {
    const auto is_seen = [&](const Rewrite& it) {
      return it.first == write && order.precedes(it.again, access.by.index);
    };
    if (std::ranges::any_of(std::views::reverse(rewrites->second), is_seen)) return true;
  }
  // If the cell's write is atomic, a plain write among its readers came before it (see
  // note_atomic), and proves nothing.
  const bool writes_show_it = reads && !checker.sites[write.site()].is_atomic();
  const auto shows_it = [&](Epoch reader) {
    return is_set(reader, region) && order.precedes(reader, access.by.index) &&
           (writes_show_it || checker.sites[reader.site()].kind == Site::Kind::kRead);
  };
  const Readers& readers = region.shadow.readers_at(cell);
  return shows_it(readers.latest) || shows_it(readers.earliest);
}

inline void BlockChecker::add_reader(const Access& access, Region& region, uint64_t cell) const {
  // A reader that happens before this one can be forgotten: a write that is ordered after this is ordered after it too.
  const auto matters = [&](Epoch other) {
    const bool is_same_queue = access.queue != 0 && other.agent() == access.queue && order.is_own(other);
    return is_set(other, region) && !is_same_queue && !order.precedes(other, access.by.index);
  };
  Readers& readers = region.shadow.readers_at(cell);
  // But whatever uses an mbarrier must come after its initialisation, which note_atomic has put here.
  const bool keeps = checker.sites[access.site].is_of_mbarrier && is_set(readers.earliest, region) &&
                     checker.sites[readers.earliest.site()].kind == Site::Kind::kWrite;
  if (!keeps && !matters(readers.earliest) && matters(readers.latest)) readers.earliest = readers.latest;
  readers.latest = {order.now(), access.agent(), access.site};
}

// A read races only with the cell's last write.
[[gnu::flatten]] void BlockChecker::track_read(const Access& access, Region& region, uint64_t offset) {
  Shadow& shadow = region.shadow;
  shadow.fit(offset, access.bytes);
  for (uint64_t cell = offset; cell < offset + access.bytes; cell += shadow.cell_bytes()) {
    const Epoch write = shadow.write_at(cell);
    if (!is_set(write, region)) {
      check_unwritten(access, region, cell);
    } else if (races(access, region, write) && !has_seen_write(access, region, cell)) {
      judge_read({access.agent(), access.site, &region, cell, write});
      continue;
    } else if (access.queue != 0) {
      check_proxy(access, region, cell, write);
    }
    add_reader(access, region, cell);
  }
}

// Reports a racing read, or defers it if its value can reach only predicated stores.
void BlockChecker::judge_read(const Race& race) {
  const Site& site = checker.sites[race.site];
  if (site.guards == 0) return report_race(race);
  // A value that is shuffled may be stored by any lane of the warp. But if the writer is in this warp, the reader is
  // assumed to hold a redundant copy of the writer's element, which no other lane uses.
  const bool by_own_warp = order.is_own(race.other) && (race.other.agent() ^ race.agent) < kWarpSize;
  defer(race, race.agent, race.site, site.feeds_warp && !by_own_warp);
}

// The same for a racing write, where the other access is the read.
void BlockChecker::judge_write(const Race& race) {
  const Site& site = checker.sites[race.other.site()];
  const uint32_t reader = race.other.agent();
  if (site.kind != Site::Kind::kRead || !order.is_own(race.other) || is_queue(reader) || is_queue(race.agent))
    return report_race(race);
  // A shuffle orders no memory, but a read whose value it carries is over.
  const bool by_own_warp = (reader ^ race.agent) < kWarpSize;
  if (by_own_warp && site.feeds_warp && race.other.time() < exchanges_[reader / kWarpSize]) return;
  if (site.guards == 0 || (site.feeds_warp && !by_own_warp) || (threads[reader].stored_guards & site.guards) != 0)
    return report_race(race);
  defer(race, reader, race.other.site(), false);
}

// Until `reader`, or any lane of its warp if the value `spreads`, runs a store that the read at `site` can reach.
void BlockChecker::defer(const Race& race, uint32_t reader, uint32_t site, bool spreads) {
  const uint32_t guards = checker.sites[site].guards;
  const size_t first = spreads ? reader & ~(kWarpSize - 1) : reader;
  const size_t count = spreads ? std::min<size_t>(kWarpSize, threads.size() - first) : 1;
  for (ThreadState& user : std::span(threads).subspan(first, count)) {
    if ((guards & ~user.deferred_guards) != 0) user.deferred.push_back({guards, race});
    user.deferred_guards |= guards;
  }
  has_deferred_ = true;
}

// Called at a store: reports a deferred race whose value this store may use.
void BlockChecker::check_deferred(const Access& access) {
  for (const auto& [guards, race] : access.by.deferred) {
    if ((guards & checker.sites[access.site].guards) != 0) report_race(race);
  }
}

// Records an atomic write. Atomics do not race with each other, so unlike a plain write, one is not known to come after
// all earlier accesses, and cannot simply replace them.
void BlockChecker::note_atomic(const Access& access, Region& region, uint64_t cell) const {
  Shadow& shadow = region.shadow;
  Epoch& write = shadow.write_at(cell);
  const auto is_plain_write = [&](Epoch epoch) {
    const Site& site = checker.sites[epoch.site()];
    return is_set(epoch, region) && site.kind == Site::Kind::kWrite && !site.is_atomic();
  };
  // A `red` acquires nothing, so an earlier unordered atomic is the likelier to race with a later
  // access. Keep that one.
  const bool keeps = checker.sites[access.site].kind == Site::Kind::kReduce && !is_plain_write(write) &&
                     !order.precedes(write, access.by.index) && !has_seen_write(access, region, cell);
  // Later atomics must still be ordered after the last plain write, so keep it among the readers.
  if (is_plain_write(write)) {
    shadow.readers_at(cell) = {.earliest = write};
  } else if (shadow.has_readers()) {
    Readers& readers = shadow.readers_at(cell);
    readers = {.earliest = is_plain_write(readers.earliest) ? readers.earliest : Epoch()};
  }
  if (!keeps) write = {order.now(), access.agent(), access.site};
}

// A write races with the cell's last write and with its readers. Then it replaces them all.
inline void BlockChecker::write_cell(const Access& access, Region& region, uint64_t cell, uint64_t within) {
  Shadow& shadow = region.shadow;
  Epoch& write = shadow.write_at(cell);
  const bool was_written = is_set(write, region);
  if (!was_written && access.value == nullptr) check_unwritten(access, region, cell);

  Readers* readers = shadow.has_readers() ? &shadow.readers_at(cell) : nullptr;
  const bool with_write = races(access, region, write) && !has_seen_write(access, region, cell);
  const bool with_reads =
      readers != nullptr && (races(access, region, readers->earliest) || races(access, region, readers->latest));
  if (with_write || with_reads) [[unlikely]] {
    const auto* held = reinterpret_cast<const std::byte*>(access.address - region.tag);
    // Storing the value that is already there is benign, but like a read it must be ordered before the next change.
    if (was_written && access.value != nullptr && access.queue == 0 && !is_queue(write.agent()) &&
        std::memcmp(held + within, access.value + within, shadow.cell_bytes()) == 0) {
      std::vector<Rewrite>& rewrites = rewrites_[&write];
      if (!rewrites.empty() && (rewrites.back().first != write || rewrites.size() > threads.size())) rewrites.clear();
      rewrites.push_back({write, {order.now(), access.agent(), access.site}});
      return add_reader(access, region, cell);
    }
    const auto race_with = [&](Epoch other) { return Race{access.agent(), access.site, &region, cell, other}; };
    if (with_write) report_race(race_with(write));
    const Readers earlier = with_reads ? *readers : Readers();
    for (const Epoch reader : {earlier.earliest, earlier.latest}) {
      if (races(access, region, reader)) judge_write(race_with(reader));
    }
  }
  if (was_written && checker.sites[access.site].is_atomic()) return note_atomic(access, region, cell);
  write = {checker.sites[access.site].is_copy ? kInFlight : order.now(), access.agent(), access.site};
  if (readers != nullptr && *readers != Readers()) *readers = {};
}

[[gnu::flatten]] void BlockChecker::track_write(const Access& access, Region& region, uint64_t offset) {
  region.shadow.fit(offset, access.bytes);
  for (uint64_t within = 0; within < access.bytes; within += region.shadow.cell_bytes())
    write_cell(access, region, offset + within, within);
}

// Gives each completed copy's cells the current time, unless something has overwritten them since.
void BlockChecker::land_copies(ThreadState& thread, uint64_t group) {
  std::erase_if(thread.copies, [&](const ThreadState::Copy& copy) {
    if (copy.group >= group) return false;
    const Shadow& shadow = copy.region->shadow;
    for (uint64_t within = 0; within < checker.sites[copy.site].bytes; within += shadow.cell_bytes()) {
      Epoch& write = shadow.write_at(copy.offset + within);
      if (write == Epoch(kInFlight, thread.index, copy.site)) write = {order.now(), thread.index, copy.site};
    }
    return true;
  });
}

// For a read of a cell that nothing has written. That is a finding in an `out` tensor, or in shared memory after a
// thread has missed a barrier. In other fresh memory it is one only if the value matters (run.cpp).
void BlockChecker::check_unwritten(const Access& access, Region& region, uint64_t cell) {
  const bool is_missed = region.kind == Region::Kind::kShared && divergence_.has_absentee();
  if (region.must_be_filled() || is_missed) {
    refuse(Finding::Kind::kUnwritten, access, &region, [&] {
      return std::pair(
          region.name_at(cell),
          "that has not been written: " +
              (is_missed ? divergence_.describe_absentee() : region.name + " is an `out` tensor that is not `zeroed`"));
    });
  } else if (region.is_fresh() && !checker.sites[access.site].is_of_mbarrier) {
    suspect(access, {reinterpret_cast<std::byte*>(region.buffer.address + cell), region.shadow.cell_bytes()},
            [&] { return region.name_at(cell); });
  }
}

void BlockChecker::report_race(const Race& race) {
  const auto& [agent, site, region, cell, other] = race;
  const Site& mine = checker.sites[site];
  const Site& theirs = checker.sites[other.site()];
  if (!checker.findings.is_new(Finding::Kind::kRace, mine.line, theirs.line)) return;
  const bool in_flight = other.time() == kInFlight;
  const uint64_t block = in_flight ? index_ : checker.order.block_at(other.time());
  std::string_view why = block == index_ ? "no barrier orders them" : "nothing orders the two blocks' accesses";
  if (mine.is_atomic() && theirs.is_atomic()) why = "one of them is atomic only within its block";
  if (is_queue(agent) && !is_queue(other.agent())) why = "nothing makes the one wait for the other";
  if (is_queue(other.agent())) why = "that has not been waited for";
  if (in_flight) why = "that asynchronous copy has not been waited for";
  const std::string first = checker.place(mine.line);
  checker.report(Finding::Kind::kRace,
                 formatted("data race on {}: {} {} it at {}, {} {} it at {}, and {}", region->name_at(cell),
                           checker.who(index_, agent), verb_of(mine.kind), first, checker.who(block, other.agent()),
                           verb_of(theirs.kind), checker.place(theirs.line), why),
                 region->argument());
}

}  // namespace crosswarp::cpu::check
