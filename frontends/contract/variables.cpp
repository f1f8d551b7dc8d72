#include "frontends/contract/variables.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "abi/base/panic.h"
#include "frontends/contract/refusal.h"
#include "frontends/support/cpp_spelling.h"

namespace crosswarp {
namespace {

// The driver supplies these.
bool is_system_call(std::string_view name) {
  return name == "vprintf" || name == "malloc" || name == "free" || name == "__assertfail" ||
         name.starts_with("__cuda_syscall");
}

std::string variable_name(std::string_view symbol) { return function_name(demangled(std::string(symbol))); }

// For a front end that does not describe its variables: finds one by its PTX name or its demangled one.
SourceVariable find_variable(const Filling& filling, const Symbols& symbols) {
  std::vector<std::string> known;
  for (const auto& [name, symbol] : symbols) {
    if (!symbol.is_variable()) continue;
    known.push_back(variable_name(name));
    if (name == filling.variable || known.back() == filling.variable) return {.symbol = std::string(name)};
  }
  refuse(filling.where, "`globals` names {}, but the code has no such variable; it has {}", filling.variable,
         known.empty() ? "none at all" : joined(known));
}

// A complex number is also a pair of floats.
DType real_part(DType dtype) { return dtype == DType::C64 ? DType::F32 : dtype == DType::C128 ? DType::F64 : dtype; }

Global describe_global(const Filling& filling, const SourceVariable& variable, const Symbols& symbols,
                       const Declaration& source, DType dtype) {
  const auto found = symbols.find(variable.symbol);
  if (found == symbols.end() || !found->second.is_variable()) {
    refuse(filling.where, "`globals` names {}, which is no __constant__ or __device__ variable", filling.variable);
  }
  if (!variable.writable) refuse(filling.where, "{} is const, so `globals` cannot fill it", filling.variable);
  if (variable.dtype && variable.dtype != dtype && variable.dtype != real_part(dtype) &&
      std::ranges::count(variable.alternatives, dtype) == 0) {
    refuse(filling.where, "{} is {}, but the variable {} holds {}", source.name, name_of(dtype), filling.variable,
           name_of(*variable.dtype));
  }
  const uint64_t bytes = found->second.bytes;
  if (!is_tensor(source) && size_of(dtype) != bytes) {
    refuse(filling.where, "{} is {} bytes, but the variable {} holds {}", source.name, size_of(dtype), filling.variable,
           bytes);
  }
  return {.symbol = variable.symbol, .size = bytes, .parameter = filling.parameter};
}

}  // namespace

bool is_undefined_function(std::string_view name, const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::kFunction && symbol.is_extern && !symbol.has_body && !is_system_call(name);
}

bool lacks_value(std::string_view name, const Symbol& symbol) {
  const bool is_compilers = name.starts_with("__") || name.starts_with('$') || name == kPanicVariable;
  if (!symbol.is_variable() || symbol.has_body || is_compilers) return false;
  return symbol.kind == Symbol::Kind::kConstant || !symbol.may_be_written;
}

std::vector<Global> describe_globals(const Contract& contract, const CompiledEntry& compiled, const Symbols& symbols,
                                     const std::vector<Argument>& arguments) {
  std::vector<Global> globals;
  for (const Filling& filling : contract.globals) {
    const SourceVariable variable =
        compiled.globals.empty() ? find_variable(filling, symbols) : compiled.globals.at(globals.size());
    globals.push_back(describe_global(filling, variable, symbols, contract.signature.parameters[filling.parameter],
                                      arguments[filling.parameter].dtype));
  }
  return globals;
}

void check_references(const Contract& contract, const CompiledEntry& compiled, const Symbols& symbols,
                      const std::vector<Global>& globals) {
  const EntryCall& entry = contract.entry;
  for (const std::string_view name : reachable_from({compiled.name}, symbols)) {
    const Symbol& symbol = symbols.at(name);
    // A prototype need not say `.extern`.
    if (symbol.kind == Symbol::Kind::kFunction && !symbol.has_body && !is_system_call(name)) {
      refuse(entry.where, "{} calls {}, which is not defined: define it, or name its source in `link`", entry.function,
             demangled(std::string(name)));
    }
    if (symbol.kind == Symbol::Kind::kShared && symbol.is_extern && !contract.shared && !compiled.shared_bytes) {
      refuse(entry.where, "{} uses the dynamic shared memory {}, so it needs `shared`, its size in bytes",
             entry.function, variable_name(name));
    }
    if (compiled.host_fills_variables && lacks_value(name, symbol) &&
        std::ranges::count(globals, name, &Global::symbol) == 0) {
      refuse(entry.where,
             R"({0} reads the {1} variable {2}, which nothing fills: add globals = {{ "{2}" = "PARAMETER" }})",
             entry.function, symbol.kind == Symbol::Kind::kConstant ? "__constant__" : "__device__",
             variable_name(name));
    }
  }
}

}  // namespace crosswarp
