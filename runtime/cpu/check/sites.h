// Static facts about a kernel's memory instructions and shared variables, which the translator collects for the checks.
// They are stored in the cached object file, so they are plain data with no pointers.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "abi/ptx/type.h"

namespace crosswarp::cpu::check {

// The threads for which an access is atomic, or a fence holds.
enum class Scope : uint8_t { kNone, kBlock, kDevice };

// An instruction that touches memory, or a barrier that threads may reach from different lines.
struct Site {
  // kUpdate is `atom`. kReduce is `red`, or an `atom` whose result is unused, which acquires nothing.
  enum class Kind : uint8_t { kRead, kWrite, kUpdate, kReduce, kUnalignedBarrier };

  Kind kind;
  ptx::Space space;
  uint8_t bytes;
  Scope scope = Scope::kNone;
  bool releases = false;        // It has release semantics, so it acts as a fence first.
  bool feeds_warp = false;      // What it reads may pass to other lanes.
  bool is_of_mbarrier = false;  // What it orders is not that of an ordinary atomic.
  bool is_copy = false;         // The write of a cp.async.
  bool from_data = false;       // Its address may depend on a value that was loaded,
  bool from_table = false;      // or be a loaded pointer.
  int32_t line = 0;
  // Predicates, hashed to one bit each. For a write, its own, if it has one. For a read whose value reaches only
  // predicated writes, theirs; for any other read, 0.
  uint32_t guards = 0;

  bool is_atomic() const { return scope != Scope::kNone; }
};

constexpr std::string_view verb_of(Site::Kind kind) {
  if (kind == Site::Kind::kRead) return "reads";
  return kind == Site::Kind::kWrite ? "writes" : "atomically updates";
}

// The width of a site's index in an Epoch, which limits how many sites a kernel may have.
inline constexpr unsigned kSiteBits = 18;

struct SharedVariable {
  uint32_t offset;
  uint32_t bytes;
  std::array<char, 56> name;
};

}  // namespace crosswarp::cpu::check
