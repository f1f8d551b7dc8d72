// Implements interface.h, but for the readers in types.cpp, instances.cpp and variables.cpp. `emit_ptx` below is the
// whole pipeline from Rust's bitcode to PTX, in order.
#include "frontends/llvm/interface.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>

#include "frontends/llvm/agreement.h"
#include "frontends/llvm/assembly.h"
#include "frontends/llvm/constant_memory.h"
#include "frontends/llvm/instructions.h"
#include "frontends/llvm/lanes.h"
#include "frontends/llvm/link.h"
#include "frontends/llvm/lower.h"
#include "frontends/llvm/machine.h"
#include "frontends/llvm/session.h"
#include "frontends/llvm/shared_memory.h"
#include "frontends/llvm/tile_outline.h"
#include "frontends/llvm/tile_resources.h"
#include "frontends/llvm/unrolling.h"
#include "frontends/llvm/variables.h"

namespace crosswarp::ir {
namespace {

void put(cw_llvm_sink sink, llvm::StringRef key, llvm::StringRef bytes) {
  sink.put(sink.context, key.str().c_str(), bytes.data(), bytes.size());
}

std::span<const char* const> listed(const char* const* paths) {
  size_t count = 0;
  while (paths[count] != nullptr) ++count;
  return {paths, count};
}

void read_constants(const llvm::Module& module, llvm::StringRef prefix, cw_llvm_sink sink) {
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.getName().starts_with(prefix) || !variable.hasInitializer()) continue;
    const llvm::Constant* value = variable.getInitializer();
    // Some versions of rustc wrap the array in a struct.
    if (llvm::isa<llvm::ConstantStruct>(value)) value = value->getAggregateElement(0U);
    const auto* array = llvm::dyn_cast<llvm::ConstantDataArray>(value);
    if (array != nullptr) put(sink, variable.getName(), array->getRawDataValues());
  }
}

// Handles the marker `block.N`, by which tile code requires a block of exactly N threads.
void fix_block(llvm::Function& kernel, llvm::StringRef threads) {
  const llvm::StringRef bound = kernel.getFnAttribute("nvvm.maxntid").getValueAsString();
  if (!bound.empty() && bound != threads) {
    fail("kernel " + kernel.getName() + " has a launch bound of " + bound + " threads, but its tiles take " + threads);
  }
  kernel.removeFnAttr("nvvm.maxntid");  // ptxas refuses the two together.
  kernel.addFnAttr("nvvm.reqntid", threads);
}

// Reports each marker that the kernel can reach.
void report_markers(llvm::Function& kernel, cw_llvm_sink sink) {
  for (llvm::StringRef name : undefined_in(kernel)) {
    if (!name.consume_front(kMarkerPrefix)) continue;
    put(sink, kernel.getName(), name);
    if (name.consume_front("block.")) fix_block(kernel, name);
  }
}

// PTX's .loc gives only the innermost frame of inlined code, so replace each location with the user's own frame.
void blame_users_lines(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function))
      instruction.setDebugLoc(users_frame(instruction));
  }
}

bool needs_libdevice(const llvm::Module& module) {
  return llvm::any_of(module, [](const llvm::Function& function) {
    return function.isDeclaration() && function.getName().starts_with("__nv_");
  });
}

void check_defined(const llvm::Function& kernel) {
  for (const std::string& name : undefined_in(kernel)) {
    // The driver or a linked source may supply a function with a plain name, and the build checks that one does.
    const bool is_plain = llvm::isAlpha(name.front()) && name.find_first_of(".$") == std::string::npos;
    if ((is_plain && kernel.getParent()->getFunction(name) != nullptr) || name == kDynamicSharedName) continue;
    fail("kernel " + kernel.getName() + " uses " + shown_name(name) + ", which is not defined");
  }
}

cw_llvm_status emit_ptx(llvm::LLVMContext& context, const cw_llvm_job& job, cw_llvm_sink sink) {
  Machine machine(job.target, job.capability);
  llvm::Module module("kernels", context);
  machine.adopt(module);
  // Link, choose the kernels, and drop all that they cannot reach.
  for (const char* path : listed(job.program)) link_whole(module, path);
  link_needed(module, listed(job.libraries));

  remove_unwinding(module);
  divert_bounds_checks(module);

  std::vector<llvm::Function*> kernels;
  for (const cw_llvm_kernel& kernel : std::span(job.kernels, job.kernel_count)) {
    kernels.push_back(&make_kernel(module, kernel));
    report_markers(*kernels.back(), sink);
  }
  internalize(module);
  machine.run(module, "globaldce");
  if (llvm::StringRef(job.target) == "sm_90" && module.getFunction(kMarkerPrefix.str() + "hopper") != nullptr)
    machine = Machine("sm_90a", job.capability);
  // Resolve the crate's pseudo-functions.
  resolve_declarations(module);
  define_instructions(module, job.capability);
  define_assembly(module);
  request_unrolling(module);
  fence_atomic_updates(module);
  place_shared_memory(module);
  place_constant_memory(module);
  for (const llvm::Function* kernel : kernels) {
    for (const std::string& marker : constants_reached_from(*kernel)) put(sink, kernel->getName(), marker);
    for (const std::string& marker : variable_markers(*kernel)) put(sink, kernel->getName(), marker);
  }
  declare_warp_operations(module);
  for (const auto& [kernel, markers] : read_tile_outlines(module, machine, kernels)) {
    for (const std::string& marker : markers) put(sink, kernel, marker);
  }
  make_remainders_exact(module);
  if (needs_libdevice(module)) {
    if (job.libdevice == nullptr) return CW_LLVM_NEEDS_LIBDEVICE;
    link_needed(module, {&job.libdevice, 1});
    internalize(module);
    choose_precise_libdevice(module);
  }
  // Optimise, and then run the passes that need to see the optimised code.
  set_device_attributes(module);
  inline_tile_code(module, machine);
  machine.run(module, "verify,default<O3>");
  for (llvm::Function*& kernel : kernels) {
    for (const std::string& marker : grant_tile_requests(kernel, job.capability)) put(sink, kernel->getName(), marker);
  }
  for (llvm::Function& function : module) drop_unread_variables(function);
  number_warp_sites(module);
  for (llvm::Function* kernel : kernels) {
    fold_agreement(*kernel);
    merge_counting_barriers(*kernel);
  }
  // Sinking a select below the bounds checks that guard its uses often lets it fold. An llvm.assume would pin it above.
  drop_assumptions(module);
  machine.run(module, "function(mem2reg,sccp,adce,sink,correlated-propagation,instcombine<no-verify-fixpoint>)");
  check_shuffles(module);
  pad_for_narrow_atomics(module);
  machine.run(module, "globaldce,verify");
  for (llvm::Function* kernel : kernels) {
    check_defined(*kernel);
    bound_formatting(*kernel);
    if (!is_kernel(*kernel)) continue;
    if (const auto index = written_though_frozen(*kernel))
      put(sink, kernel->getName(), "writes." + llvm::utostr(*index));
    mark_read_only(*kernel);
  }
  ask_for_formatting_stack(module);
  blame_users_lines(module);
  put(sink, "", machine.emit_ptx(module));
  return CW_LLVM_OK;
}

}  // namespace
}  // namespace crosswarp::ir

int cw_llvm_version() { return LLVM_VERSION_MAJOR; }

cw_llvm_status cw_llvm_read_constants(const char* bitcode, const char* prefix, cw_llvm_sink sink) {
  return crosswarp::ir::run_session(sink, [&](llvm::LLVMContext& context) {
    llvm::Module module("constants", context);
    crosswarp::ir::link_whole(module, bitcode);
    crosswarp::ir::read_constants(module, prefix, sink);
    return CW_LLVM_OK;
  });
}

cw_llvm_status cw_llvm_emit_ptx(const cw_llvm_job* job, cw_llvm_sink sink) {
  return crosswarp::ir::run_session(
      sink, [&](llvm::LLVMContext& context) { return crosswarp::ir::emit_ptx(context, *job, sink); });
}
