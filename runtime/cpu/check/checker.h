// The root of one checked run of a grid. It owns what all blocks share (the regions of global memory, the sites, the
// findings and the grid's happens-before state) and gives the engine a BlockChecker for each block.
// docs/design/race-detection.md explains it.
//
// Only one thread of a checked launch runs at a time, so nothing is locked.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "runtime/cpu/check/findings.h"
#include "runtime/cpu/check/journal.h"
#include "runtime/cpu/check/order.h"

namespace crosswarp::cpu::check {

// A launch, as it is given.
struct Subject {
  const ptx::Program& program;
  const Code& code;
  const Grid& grid;
  std::span<const Buffer> buffers;
};

// How it is run this time.
struct Manner {
  // Only this cluster runs, and only bounds and wrapped offsets are reported. Large buffers are not touched.
  std::optional<uint64_t> sample;
  bool trusts_values = true;        // Else an address that depends on data proves nothing.
  uint64_t max_steps = UINT64_MAX;  // Of accesses and branches.
  // In a repeated run, these sites find `fill` in memory that was never written, where others find kPoison.
  bool is_repeated = false;
  std::vector<uint32_t> filled_sites;
  int fill = kPoison;
};

// What a run did, besides its writes. Two runs that took the same path have equal ones.
struct Trace {
  static void mix(uint64_t& hash, uint64_t word) { hash = (std::rotl(hash, 5) ^ word) * 0x9E3779B97F4A7C15; }

  uint64_t steps = 0;
  uint64_t branches = 0;
  uint64_t addresses = 0;
};

// What the blocks of a running cluster share.
struct ClusterState {
  std::vector<BlockChecker*> blocks;  // By rank.
  Time start = 0;
  Gathering arriving;  // At its barrier.
  VectorClock passed;  // All that had arrived when that last completed.
  bool has_met = false;
  bool has_progressed = true;
  uint64_t stalls = 0;
};

class Checker {
 public:
  struct SiteState : Site {
    Region* region;  // The region of its last access, which is tried first for the next.
    int fill = kPoison;
    bool is_suspect = false;
  };

  // The first read by a site of memory that was never written.
  struct Suspect {
    uint32_t site;
    std::string deed;  // "block (0, 0, 0), thread (4, 0, 0) reads byte 16 of the shared variable partial"
  };

  Checker(const Subject& subject, Manner manner);
  ~Checker();

  // The engine calls it for each block, and for all of a cluster's before any runs. The result lasts as long as that
  // does.
  BlockChecker& begin(const Block& block);
  // What to call a line of the PTX in a finding.
  std::string place(int32_t line) { return findings.place(line); }

  // Throws Stop when the budget is spent.
  void step() {
    if (++trace.steps > manner.max_steps) [[unlikely]]
      throw Stop();
  }
  // Adds a finding, after which the run goes on for a while in search of others.
  void report(Finding::Kind kind, std::string message, std::string argument = {});
  // Memory that stands in for that of an access which is not carried out. It holds zeros.
  std::byte* blank();

  // Reports an `out` tensor with elements that were never written. Call it once all blocks have ended.
  void check_filled();

  // The region that an address in global or constant memory belongs to, though it may lie outside. Null if none.
  Region* find(uint64_t address);
  // The buffer whose tag an address has, or null.
  Region* tagged(uint64_t address) {
    return buffer_of(address) < buffer_count_ ? &regions_[buffer_of(address)] : nullptr;
  }
  // Called before `free`, so that a later access to the allocation is a finding.
  void forget_allocation(uint64_t address);

  // "block (1, 0, 0), thread (5, 0, 0)". Blocks are numbered as they began.
  std::string who(uint64_t block, uint32_t agent) const;
  std::string who(uint32_t thread) const;

  const Code& code;
  const Grid& grid;
  Manner manner;
  std::vector<SiteState> sites;
  GridOrder order;
  Findings findings;
  Trace trace;
  std::vector<Suspect> suspects;
  std::optional<Journal> journal;  // If the kernel has memory that begins unwritten.
  bool has_refused = false;        // Some access was not carried out, so what follows may be only an effect of that.

 private:
  Region& add(Region region);
  Region* find_foreign(uint64_t address);
  void check_filled(const Region& region);

  std::deque<Region> regions_;  // The buffers come first.
  size_t buffer_count_;
  Region nowhere_;                          // An empty region, which sites point to until their first access.
  std::map<uint64_t, Region*> by_address_;  // The variables and the allocations.
  std::map<uint64_t, Region*> foreign_;     // By page.
  std::map<uint64_t, uint64_t> freed_;      // The end of each allocation that this run freed, by its start.
  std::deque<ClusterState> clusters_;
  std::vector<std::unique_ptr<BlockChecker>> blocks_;
  std::vector<Index3> ctaids_;
  alignas(64) std::array<std::byte, 128> blank_{};
};

// "tile" for the mangled name of `kernel(float*)::tile`.
std::string plain_name(std::string_view symbol);

}  // namespace crosswarp::cpu::check
