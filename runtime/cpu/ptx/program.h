// A PTX module as the CPU device loads it: its functions by name, and an address for each function and variable.
//
// Loading parses only the module's top level. A body is parsed when a kernel that reaches it is compiled, so one that
// the device cannot read stops no other kernel. A Program never changes once it is made, and any thread may use it.
// Failures are Errors that begin "line N: ".
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "abi/ptx/lines.h"
#include "abi/ptx/syntax.h"

namespace crosswarp::ptx {

class Program {
 public:
  explicit Program(std::string source);
  Program(const Program&) = delete;  // Its syntax points into its source.
  Program& operator=(const Program&) = delete;

  // In source order, and each once: a definition takes the place of its declaration.
  const std::vector<const Function*>& functions() const { return functions_; }
  // Null if there is none. An alias gives the function that it stands for.
  const Function* find_function(std::string_view name) const;
  const Variable* find_variable(std::string_view name) const;

  // Whether one of kTellingWords is anywhere in the module.
  static constexpr std::array kTellingWords{".local", "cluster", "malloc", "mapa", "tcgen05", "wgmma"};
  bool mentions(std::string_view word) const { return mentioned_.at(word); }

  // The first call of either parses every body.
  const SourceLines& lines() const;
  // "fetch.cuh:3 (inlined at scale.cu:12)", for a line of the PTX.
  std::string source_line(int ptx_line) const;

  // A function's address is made from its index, so that it means the same to each of the module's kernels, though
  // they are compiled apart.
  uint64_t address_of(const Function& function) const {
    return kFirstFunction + (16 * (std::ranges::lower_bound(functions_, &function) - functions_.begin()));
  }

  // The .const variables and then the .global ones lie in one block. A .const address is an offset into it.
  uint64_t offset_of(const Variable& variable) const { return offsets_.at(variable.name.data()); }
  const std::map<uint64_t, const Variable*>& variables_by_offset() const { return by_offset_; }
  // The last that begins at or before the offset, or null.
  const Variable* variable_before(uint64_t offset) const;
  uint64_t const_bytes() const { return const_bytes_; }
  uint64_t variable_bytes() const { return variable_bytes_; }
  uint64_t variable_alignment() const { return variable_alignment_; }

  // Writes the variables' initial values into `block`, which is zeroed and has variable_bytes().
  void initialise(std::byte* block) const;

 private:
  static constexpr uint64_t kFirstFunction = 0x1000;

  void lay_out(Space space);
  uint64_t resolve(const Operand& address, const std::byte* block, int line) const;

  std::string source_;
  Module module_;
  mutable std::once_flag lines_read_;
  mutable std::optional<SourceLines> lines_;
  std::map<std::string_view, bool> mentioned_;
  std::map<std::string_view, const Function*> by_name_;
  std::vector<const Function*> functions_;
  std::map<std::string_view, const Variable*> variables_;
  // By where the name stands in the source, since a function's body is parsed anew for each kernel.
  std::map<const char*, uint64_t> offsets_;
  std::map<uint64_t, const Variable*> by_offset_;
  uint64_t const_bytes_ = 0;
  uint64_t variable_bytes_ = 0;
  uint64_t variable_alignment_ = 16;
};

// Parses the function's body. Throws if any of it is not understood, or is past the device's limits.
Body supported_body(const Function& function);

// The bytes that `a[3]+4` lies past `a`.
inline uint64_t displacement(const Operand& name, const Variable& variable) {
  return name.bits + (name.index.value_or(0) * variable.vector * variable.type.bytes());
}

}  // namespace crosswarp::ptx
