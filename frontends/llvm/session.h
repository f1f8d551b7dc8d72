#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/Twine.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/Error.h>

#include <stdexcept>
#include <string>

#include "frontends/llvm/interface.h"

namespace crosswarp::ir {

[[noreturn]] inline void fail(const llvm::Twine& message) { throw std::runtime_error(message.str()); }

template <class T>
T value_of(llvm::Expected<T> result, const llvm::Twine& doing) {
  if (!result) fail("cannot " + doing + ": " + llvm::toString(result.takeError()));
  return std::move(*result);
}

// Runs `work` in a new context. Whatever goes wrong, be it an exception, a diagnostic, a fatal error or
// a crash inside LLVM, comes back as a message. It borrows the signal handlers, so it is for the compiler only.
cw_llvm_status run_session(cw_llvm_sink sink, llvm::function_ref<cw_llvm_status(llvm::LLVMContext&)> work);

}  // namespace crosswarp::ir
