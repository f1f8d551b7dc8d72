// What a Rust source says about its kernels and contracts. The #[kernel], #[launch_contract] and #[device] macros leave
// it as JSON in statics, which are read back from the bitcode, so no Rust is parsed here.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "frontends/frontend.h"
#include "frontends/llvm/stage.h"
#include "frontends/rust/elements.h"

namespace crosswarp::rust {

// The prefix of those statics' names.
inline constexpr const char* kRecordPrefix = "crosswarp.record.";
// The prefix of dummy functions that take each entry's parameters, whose debugging information gives their layouts.
inline constexpr const char* kTypesPrefix = "crosswarp.types.";

// A kernel's function as it is written, for a host's launcher.
struct Header {
  std::vector<std::string> generics;    // Each with its bounds.
  std::vector<std::string> predicates;  // Of its `where`.
  std::vector<std::string> names;       // Of its parameters. Empty for a pattern.
  std::vector<std::string> types;
  bool is_unsafe = false;
  std::string module;  // "kernels::a::b"
};

struct Kernel {
  std::string name;
  Location where;
  std::vector<std::string> generics;
  std::vector<std::string> listed;  // The types that #[kernel(..)] lists for the first generic parameter.
  Header header;
};

// The index space of a DisjointSlice: who owns each element.
struct Space {
  enum class Owner : uint8_t { kThread, kWarp, kBlock };
  enum class Part : uint8_t { kElement, kChunk, kStrides, kRow, kTile };  // What each owner has.

  Owner owner = Owner::kThread;
  Part part = Part::kElement;
  bool is_matrix = false;  // Its rows are its tensor's.
  bool is_padded = false;  // Its elements are.
  int64_t width = 0;       // Of its rows, where the type fixes it.
  int64_t rows = 1;        // Of a tile.
  int64_t columns = 1;     // Of a tile or a chunk.
  int64_t threads = 1;     // That share a block's tile.
};

// An expression for how many parts of `size` it takes to cover `count`.
inline std::string parts_in(const std::string& count, int64_t size) {
  return size == 1 ? count : formatted("cdiv({}, {})", count, size);
}

// A kernel that is not generic, or an instance of one that is.
struct Entry {
  std::vector<SourceParameter> parameters;    // Without those that take no room.
  std::vector<size_t> positions;              // Of each, among the function's.
  std::map<size_t, Space> spaces;             // By position in `parameters`.
  std::map<std::string, Elements> constants;  // The #[constant] statics that it can reach.
  unsigned max_threads = 0;
  unsigned min_blocks = 0;
};

struct Contract {
  std::string function;
  size_t serial;  // In the order of expansion.
  Value keys;
  std::string instance;  // Its kernel's name, if it is for one instance of a host's.
};

// What #[cluster_launch] and #[cooperative_launch] say of a function.
struct Launch {
  std::vector<unsigned> cluster;  // Its blocks along each axis, or empty.
  bool is_cooperative = false;
};

// Kernels and contracts are in source order.
struct Records {
  std::vector<Kernel> kernels;
  std::vector<Contract> contracts;
  std::map<std::string, Entry> entries;  // By their names in the PTX.
  std::vector<ForeignFunction> functions;
  std::map<std::string, Elements> constants;  // The #[constant] statics, each as one element.
  std::map<std::string, Launch> launches;     // By function.
};

// Gives the JSON of an entry's parameter types. That costs another compile, so it is called only for a
// struct that is passed by value, or for elements that are not numbers.
using TypesOf = std::function<std::string(const std::string& entry)>;

// The records name files relative to the source's folder, which messages call `shown_folder`.
Records read_records(const LlvmStage::Pairs& statics, const std::filesystem::path& shown_folder,
                     const TypesOf& types_of);

}  // namespace crosswarp::rust
