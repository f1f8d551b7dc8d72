// Translates one entry, and the functions that it reaches, to an LLVM module. No other function's body is parsed.
//
// The IR holds no address of this process, so its machine code can be cached. One object serves one compilation, on one
// thread.
#pragma once

#include <llvm/IR/Module.h>

#include <deque>
#include <map>
#include <span>

#include "runtime/cpu/bounds/origin.h"
#include "runtime/cpu/engine/machine.h"
#include "runtime/cpu/ptx/program.h"

namespace crosswarp::cpu {

// The symbols that become Code::run, Code::sites and Code::shared_variables.
inline constexpr const char* kRunSymbol = "crosswarp.run";
inline constexpr const char* kSitesSymbol = "crosswarp.sites";
inline constexpr const char* kSharedSymbol = "crosswarp.shared";

class KernelTranslator {
 public:
  // Code that is not `checked` is marked for bounds::insert_checks.
  KernelTranslator(const ptx::Program& program, llvm::Module& module, bool checked)
      : program(program),
        module(module),
        checked(checked),
        has_clusters(program.mentions("cluster") || program.mentions("mapa")) {}

  // Fills `module`, and gives all of the Code but `run`, which needs compiling. Failures are Errors that name the line.
  Code translate(const ptx::Function& entry, std::span<const bounds::AddressField> addresses);

  // The rest is for the translators of functions and instructions.

  const ptx::Program& program;
  llvm::Module& module;
  const bool checked;
  const bool has_clusters;         // It may name the shared memory of other blocks.
  std::vector<check::Site> sites;  // Only checked code has any.

  struct Callee {
    // Takes the Thread*, then a pointer to each result and to each parameter.
    llvm::Function* code;
    llvm::GlobalVariable* frame_bytes;
  };

  // Declares the function, and queues it for translation if this is its first use.
  const Callee& callee(const ptx::Function& function);

  // Its offset in shared memory, which is assigned at its first use. Nothing for dynamic shared memory, which begins at
  // `static_shared`.
  std::optional<uint32_t> shared_offset(const ptx::Variable& variable);

  // An i64 constant that is known only once everything has been translated.
  llvm::GlobalVariable* static_shared() const { return static_shared_; }

  // The threads of a block may wait for each other, so they cannot run as one loop.
  void needs_fibers() { code_.threads_wait = true; }

 private:
  llvm::GlobalVariable* late_constant();
  llvm::Function* declare(std::string_view name, llvm::ArrayRef<llvm::Type*> parameters);
  void emit_run(llvm::Function* entry, uint64_t parameter_bytes, std::span<const bounds::AddressField> addresses);

  Code code_{};
  llvm::GlobalVariable* static_shared_ = nullptr;
  uint64_t dynamic_shared_alignment_ = 1;
  std::map<const ptx::Function*, Callee> callees_;
  std::vector<const ptx::Function*> pending_;
  std::deque<ptx::Body> bodies_;  // Kept, since their variables are known by address.
  std::map<const ptx::Variable*, uint32_t> shared_offsets_;
  std::vector<check::SharedVariable> shared_variables_;
};

}  // namespace crosswarp::cpu
