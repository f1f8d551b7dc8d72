#include "runtime/cpu/check/checker.h"

#include <llvm/Demangle/Demangle.h>
#include <sys/mman.h>

#include "abi/base/format.h"
#include "runtime/cpu/check/block_checker.h"
#include "runtime/cpu/engine/heap.h"
#include "runtime/cpu/engine/launch.h"
#include "runtime/cpu/engine/memory.h"

namespace crosswarp::cpu::check {
namespace {

// An address this far past a variable is still taken to be meant for it.
constexpr uint64_t kNearby = 4096;
// An access this far past an allocation is blamed on it. One any farther may be in another that has been freed.
constexpr uint64_t kHeapGap = 8;

// What a kernel was refused may keep it from ever ending.
constexpr uint64_t kStepsAfterFinding = 1 << 22;

}  // namespace

Checker::Checker(const Subject& subject, Manner manner)
    : code(subject.code),
      grid(subject.grid),
      manner(std::move(manner)),
      findings(subject.program),
      buffer_count_(subject.buffers.size()),
      nowhere_(Region::Kind::kInternal, "", nullptr, 0) {
  for (const Site& site : std::span(code.sites, code.site_count)) sites.push_back({site, &nowhere_});
  for (const uint32_t site : this->manner.filled_sites) sites[site].fill = this->manner.fill;
  bool has_fresh_memory = code.static_shared + grid.dynamic_shared > 0 || subject.program.mentions(".local");
  size_t scratches = 0;
  for (const Buffer& buffer : subject.buffers) {
    Region& region = regions_.emplace_back(buffer, tag_of(regions_.size()));
    if (region.kind == Region::Kind::kScratch) region.name = formatted("scratch buffer {}", ++scratches);
    has_fresh_memory |= region.is_fresh();
    region.is_reserved = this->manner.sample && region.span_bytes() > kMaxSampledBytes;
    region.is_watched = this->manner.sample && (region.is_reserved || region.writable);
  }
  if (has_fresh_memory && !this->manner.sample && !subject.program.mentions("malloc")) journal.emplace();
  for (const auto& [offset, variable] : subject.program.variables_by_offset()) {
    const bool is_constant = variable->space == ptx::Space::kConst;
    add({is_constant ? Region::Kind::kConstant : Region::Kind::kGlobal,
         formatted("the {} {}", is_constant ? "constant" : "variable", plain_name(variable->name)),
         grid.variables + offset, variable->bytes()});
  }
}

Checker::~Checker() = default;

Region& Checker::add(Region region) {
  Region& added = regions_.emplace_back(std::move(region));
  by_address_[added.begin] = &added;
  return added;
}

BlockChecker& Checker::begin(const Block& block) {
  // Each block gets its own interval of time. Blocks that run in sequence take what they need. Those of a cluster or a
  // cooperative grid are interleaved, so they get equal shares in advance.
  Time start = blocks_.empty() ? 1 : blocks_.back()->order.now() + 1;
  Time end = kInFlight;
  if (grid.cooperative || grid.blocks_in_cluster() > 1) {
    const Time each = (kInFlight - 1) / (manner.sample ? grid.blocks_in_cluster() : grid.block_count());
    start = 1 + (ctaids_.size() * each);
    end = start + each;
  }
  ctaids_.push_back(block.ctaid);
  if (block.rank == 0 && (grid.cooperative || clusters_.empty())) clusters_.emplace_back();
  ClusterState& cluster = clusters_.back();
  if (block.rank == 0) cluster = {.blocks = std::move(cluster.blocks), .start = start};
  if (cluster.blocks.size() == block.rank)
    cluster.blocks.push_back(blocks_.emplace_back(std::make_unique<BlockChecker>(*this, cluster, block)).get());
  cluster.blocks[block.rank]->begin(start, end);
  return *cluster.blocks[block.rank];
}

void Checker::report(Finding::Kind kind, std::string message, std::string argument) {
  findings.add(kind, std::move(message), std::move(argument));
  manner.max_steps = std::min(manner.max_steps, trace.steps + kStepsAfterFinding);
}

std::byte* Checker::blank() {
  blank_ = {};
  return blank_.data();
}

Region* Checker::find(uint64_t address) {
  if (Region* buffer = tagged(address)) return buffer;
  const auto after = by_address_.upper_bound(address);
  Region* before = after == by_address_.begin() ? nullptr : std::prev(after)->second;
  if (before != nullptr && before->holds(address, 1)) return before;
  const std::span<std::byte> allocation = heap::before(address);
  if (!allocation.empty() && address - reinterpret_cast<uint64_t>(allocation.data()) < allocation.size() + kHeapGap) {
    return &add({Region::Kind::kHeap, "an allocation from malloc", allocation.data(), allocation.size()});
  }
  // An untagged pointer into a tensor may have been passed as an integer, or read from a table.
  for (size_t i = 0; i < buffer_count_; ++i) {
    Region& buffer = regions_[i];
    const auto offset = static_cast<int64_t>(address + buffer.tag - buffer.begin);
    if (offset >= 0 && buffer.elements.number_at(offset / buffer.buffer.item_size)) return &buffer;
  }
  const bool is_variable = before != nullptr && before->kind != Region::Kind::kHeap;
  return is_variable && address - before->begin < before->dense_bytes + kNearby ? before : find_foreign(address);
}

// Nothing says how much lies behind a pointer from a table, so it may reach any page of the process that is mapped.
// An address near the device's own heap is not one of those.
Region* Checker::find_foreign(uint64_t address) {
  const uint64_t page = address / kPageSize * kPageSize;
  if (const auto known = foreign_.find(page); known != foreign_.end()) return known->second;
  for (const std::span<std::byte> near : {heap::before(address), heap::after(address)}) {
    if (!near.empty() &&
        address + heap::kMargin - reinterpret_cast<uint64_t>(near.data()) < near.size() + (2 * heap::kMargin))
      return nullptr;
  }
  const auto freed = freed_.upper_bound(address);
  if (freed != freed_.begin() && address < std::prev(freed)->second) return nullptr;
  if (address >> kTagShift != 0 || msync(reinterpret_cast<void*>(page), kPageSize, MS_ASYNC) != 0) return nullptr;
  return foreign_[page] = &regions_.emplace_back(Region::Kind::kForeign, formatted("the page at {:#x}", page),
                                                 reinterpret_cast<void*>(page), kPageSize);
}

void Checker::forget_allocation(uint64_t address) {
  const std::span<std::byte> allocation = heap::before(address);
  if (reinterpret_cast<uint64_t>(allocation.data()) == address)
    freed_[address - heap::kMargin] = address + allocation.size() + heap::kMargin;
  const auto found = by_address_.find(address);
  if (found == by_address_.end() || found->second->kind != Region::Kind::kHeap) return;
  // Sites may still point to it.
  *found->second = {Region::Kind::kHeap, "", nullptr, 0};
  by_address_.erase(found);
}

void Checker::check_filled() {
  for (size_t i = 0; i < buffer_count_; ++i) {
    if (regions_[i].must_be_filled() && !regions_[i].is_abused) check_filled(regions_[i]);
  }
}

// Counts the unwritten elements. The report names a thread that wrote a neighbour, which is likely near the fault.
void Checker::check_filled(const Region& region) {
  const Shadow& shadow = region.shadow;
  const uint64_t item = region.buffer.item_size;
  const uint64_t count = region.elements.count();
  uint64_t missing = 0;
  uint64_t first = 0;
  Epoch neighbour;
  for (uint64_t offset = 0; offset < count * item; offset += item) {
    bool written = !shadow.is_untouched();
    for (uint64_t part = 0; written && part < item; part += shadow.cell_bytes())
      written = shadow.write_at(offset + part) != Epoch();
    if (!written && missing++ == 0) first = offset;
    if (written && (missing == 0 || neighbour == Epoch())) neighbour = shadow.write_at(offset);
  }
  if (missing == 0) return;
  std::string message =
      formatted("{} is never written, but {} is an `out` tensor: {} of its {} elements {} left unwritten",
                region.name_at(first), region.name, missing, count, missing == 1 ? "is" : "are");
  if (neighbour != Epoch()) {
    message += formatted(". The nearest that is written is written by {} at {}",
                         who(order.block_at(neighbour.time()), neighbour.agent()), place(sites[neighbour.site()].line));
  }
  report(Finding::Kind::kUnwritten, std::move(message), region.name);
}

std::string Checker::who(uint32_t thread) const { return "thread " + to_string(unravel(thread, grid.threads)); }

std::string Checker::who(uint64_t block, uint32_t agent) const {
  const std::string name = "block " + to_string(ctaids_[block]);
  if (!is_queue(agent)) return formatted("{}, {}", name, who(agent));
  return formatted("{} of {}", agent >= kFirstWarpgroup && agent < kFirstSignaller ? "a matrix product" : "a bulk copy",
                   name);
}

std::string plain_name(std::string_view symbol) {
  std::string name = llvm::demangle(symbol);
  // Rust ends a path with a hash.
  constexpr size_t kHash = std::string_view("::h0123456789abcdef").size();
  if (name.size() > kHash && name.rfind("::h") == name.size() - kHash) name.resize(name.size() - kHash);
  const size_t last = name.rfind("::");
  return last == std::string::npos ? name : name.substr(last + 2);
}

}  // namespace crosswarp::cpu::check
