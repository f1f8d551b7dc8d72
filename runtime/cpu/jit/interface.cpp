// Implements runtime/cpu/interface.h, the entry points of libcrosswarp_llvm.so for the CPU device. It owns the loaded
// modules, and turns exceptions into messages. Loads are serialised; launches take no lock here.
#include "runtime/cpu/interface.h"

#include <sys/mman.h>

#include <map>
#include <memory>
#include <mutex>

#include "abi/base/align.h"
#include "abi/base/error.h"
#include "runtime/cpu/bounds/objects.h"
#include "runtime/cpu/check/run.h"
#include "runtime/cpu/engine/heap.h"
#include "runtime/cpu/engine/pool.h"
#include "runtime/cpu/jit/compiler.h"

namespace {

using namespace crosswarp;

std::mutex loading;
cw_llvm_cpu_inquiry inquiry;

struct LoadedFunction : cw_llvm_cpu_function {
  const ptx::Program* program;
  const ptx::Function* entry;
  std::string digest;
  mutable std::optional<cpu::Code> checked;  // Compiled when it is first wanted.
};

// Its kernels share its variables. Like a GPU's modules, it is never unloaded.
struct LoadedModule {
  explicit LoadedModule(std::string source) : program(std::move(source)) {
    const uint64_t alignment = program.variable_alignment();
    void* memory = ::mmap(nullptr, program.variable_bytes() + alignment, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    variables = reinterpret_cast<std::byte*>(align_up(reinterpret_cast<uint64_t>(memory), alignment));
    program.initialise(variables);
  }

  ptx::Program program;
  std::byte* variables;
  // Keyed by the entry's name and its address fields, which are compiled into the bounds checks.
  std::map<std::pair<std::string, std::vector<cpu::bounds::AddressField>>, LoadedFunction> functions;
};

// Runs `action`, and reports an exception from it through `message`, since none may leave this library.
template <class Action>
void reporting(cw_llvm_cpu_message message, Action action) noexcept {
  try {
    action();
  } catch (const Error& error) {
    message.set(message.context, static_cast<cw_code>(error.code), error.what(), error.argument.c_str());
  } catch (const std::bad_alloc&) {
    message.set(message.context, CW_ERROR_MEMORY, "out of memory", "");
  } catch (const std::exception& error) {
    message.set(message.context, CW_ERROR_INTERNAL, error.what(), "");
  }
}

void load(const cw_llvm_cpu_source* source, const cw_llvm_cpu_function** function, cw_llvm_cpu_message message) {
  reporting(message, [&] {
    static auto& modules = *new std::map<std::string, std::unique_ptr<LoadedModule>>;
    const std::scoped_lock lock(loading);
    cpu::set_up_process();
    std::unique_ptr<LoadedModule>& module = modules[std::string(source->package) + source->digest];
    if (module == nullptr) module = std::make_unique<LoadedModule>(std::string(source->ptx, source->size));
    const std::pair key(std::string(source->entry),
                        std::vector(source->addresses, source->addresses + source->address_count));
    if (!module->functions.contains(key)) {
      const ptx::Function* entry = module->program.find_function(source->entry);
      if (entry == nullptr || !entry->is_entry) fail(Code::kPackage, "there is no entry {}", source->entry);
      const cpu::Code code =
          cpu::link(cpu::compile_cached({module->program, *entry, false, key.second}, source->digest));
      module->functions[key] = {{code, module->variables}, &module->program, entry, source->digest};
    }
    *function = &module->functions[key];
  });
}

void load_checked(const cw_llvm_cpu_function* function, cw_llvm_cpu_message message) {
  reporting(message, [&] {
    const auto& loaded = static_cast<const LoadedFunction&>(*function);
    const std::scoped_lock lock(loading);
    if (!loaded.checked)
      loaded.checked = cpu::link(cpu::compile_cached({*loaded.program, *loaded.entry, true}, loaded.digest));
  });
}

size_t find_variable(const cw_llvm_cpu_function* function, const char* name, std::byte** address) {
  const ptx::Program& program = *static_cast<const LoadedFunction&>(*function).program;
  const ptx::Variable* variable = program.find_variable(name);
  if (variable == nullptr || (variable->space != ptx::Space::kGlobal && variable->space != ptx::Space::kConst))
    return 0;
  *address = function->variables + program.offset_of(*variable);
  return variable->bytes();
}

void run_plain(const cw_llvm_cpu_function* function, const cpu::Grid* grid, const cpu::check::Buffer* const* buffers,
               size_t count, cw_llvm_cpu_message message) {
  reporting(message, [&] {
    const auto& loaded = static_cast<const LoadedFunction&>(*function);
    const cpu::bounds::Objects objects(*loaded.program, loaded.code, {buffers, count});
    cpu::run_grid(loaded.code, *grid, &objects, nullptr);
  });
}

void run_checked(const cw_llvm_cpu_function* function, const cpu::Grid* grid, const cpu::check::Buffer* buffers,
                 size_t count, cw_llvm_cpu_message message) {
  reporting(message, [&] {
    const auto& loaded = static_cast<const LoadedFunction&>(*function);
    const cpu::check::Subject subject{*loaded.program, loaded.checked.value(), *grid, {buffers, count}};
    const std::vector<cpu::check::Finding> findings =
        inquiry.samples ? cpu::check::run_samples(subject, inquiry.trusts_values) : cpu::check::run_whole(subject);
    if (findings.empty()) return;
    for (const auto& [kind, argument, text, places] : findings) {
      const std::string listed = joined(places, "\n", [](const auto& chain) { return joined(chain, "\t"); });
      const cw_llvm_cpu_finding finding{name_of(kind), argument.c_str(), text.c_str(), listed.c_str()};
      if (inquiry.found != nullptr) inquiry.found(inquiry.context, &finding);
    }
    throw Error(Code::kKernel, joined(findings, "\n", [](const auto& finding) { return finding.message; }),
                findings.front().argument);
  });
}

void after_fork(bool in_child) {
  cpu::heap::unlock();
  if (in_child) cpu::abandon_pool();
}

}  // namespace

const cw_llvm_cpu_library cw_llvm_cpu{load,        load_checked,    find_variable, run_plain,
                                      run_checked, cpu::heap::lock, after_fork,    &inquiry};
