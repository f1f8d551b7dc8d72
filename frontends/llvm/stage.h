// The build's side of the IR-to-PTX compiler: opens libcrosswarp_llvm.so and wraps interface.h in C++ types, so that
// the command itself does not link LLVM. An LlvmStage is immutable, and threads may share it. Failures are BuildErrors.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp {

// Each file is bitcode, or an archive of it.
struct IrProgram {
  std::vector<std::filesystem::path> files;      // Linked whole.
  std::vector<std::filesystem::path> libraries;  // Linked as far as they are used.
  std::filesystem::path shown_folder;            // Of the user's sources, which alone have relative paths.
};

// How to make one function a kernel: see cw_llvm_kernel.
struct IrKernel {
  std::vector<size_t> frozen;  // The pointer parameters whose memory nothing writes while it runs.
  unsigned max_threads = 0;
  unsigned min_blocks = 0;
  std::vector<size_t> tensor_maps;
  std::string cluster;
};

using IrKernels = std::map<std::string, IrKernel>;

struct EmittedPtx {
  std::shared_ptr<const Module> module;
  std::map<std::string, std::set<std::string>> markers;  // Those that each kernel can reach: see interface.h.
};

class LlvmStage {
 public:
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  // Opens the library, which is never closed. Every error is reported at `where`.
  explicit LlvmStage(Location where);

  int major_version() const;
  // The constant byte arrays whose names begin with `prefix`, each with its name.
  Pairs read_constants(const std::filesystem::path& bitcode, const char* prefix) const;
  // See cw_llvm_read_types.
  Pairs read_types(const std::filesystem::path& bitcode, const char* prefix) const;
  // See cw_llvm_read_constant_uses.
  Pairs read_constant_uses(const std::filesystem::path& bitcode) const;
  // See cw_llvm_read_instances.
  Pairs read_instances(const std::filesystem::path& object, const char* prefix) const;
  // See cw_llvm_read_variables.
  std::vector<std::string> read_variables(const std::filesystem::path& object) const;
  // Links the program, and compiles the named functions as kernels. The result goes through the build cache.
  EmittedPtx emit_ptx(const IrProgram& program, const IrKernels& kernels, Target target) const;

 private:
  template <class Function>
  Function* find(const char* name) const;
  // Calls a function of interface.h, and gives what that put in its sink.
  template <class Function, class... Arguments>
  Pairs call(const char* name, Arguments... arguments) const;

  Location where_;
  void* library_;
};

}  // namespace crosswarp
