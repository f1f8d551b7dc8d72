#include "frontends/llvm/session.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/raw_ostream.h>

#include <mutex>

namespace crosswarp::ir {
namespace {

// LLVM is built without exceptions, so its handlers only take notes. The first error is the cause.
void note(std::string& error, const llvm::Twine& message) {
  if (error.empty()) error = message.str();
}

void on_diagnostic(const llvm::DiagnosticInfo* diagnostic, void* error) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  note(*static_cast<std::string*>(error), "LLVM cannot compile it: " + text);
}

void on_fatal_error(void* error, const char* reason, bool /*wants_crash_report*/) {
  note(*static_cast<std::string*>(error), llvm::Twine("LLVM cannot compile it: ") + reason);
  llvm::CrashRecoveryContext::GetCurrent()->HandleExit(1);
}

}  // namespace

cw_llvm_status run_session(cw_llvm_sink sink, llvm::function_ref<cw_llvm_status(llvm::LLVMContext&)> work) {
  // LLVM has one handler of fatal errors for the whole process.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  std::string error;
  cw_llvm_status status = CW_LLVM_FAILED;
  const llvm::ScopedFatalErrorHandler handler(on_fatal_error, &error);
  llvm::CrashRecoveryContext::Enable();
  const bool survived = llvm::CrashRecoveryContext().RunSafely([&] {
    try {
      llvm::LLVMContext context;
      context.setDiagnosticHandlerCallBack(on_diagnostic, &error);
      status = work(context);
    } catch (const std::exception& exception) {
      note(error, exception.what());
    }
  });
  llvm::CrashRecoveryContext::Disable();
  if (!survived) note(error, "LLVM crashed while compiling it");
  if (error.empty()) return status;
  sink.put(sink.context, "", error.data(), error.size());
  return CW_LLVM_FAILED;
}

}  // namespace crosswarp::ir
