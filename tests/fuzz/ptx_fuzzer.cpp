// Gives its input to everything that reads PTX. Each may refuse it with an Error, and in no other way. Whatever parses
// must give the same tree once it has been written and parsed again.
#include <cstdlib>

#include "abi/base/error.h"
#include "abi/ptx/lines.h"
#include "abi/ptx/outline.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/contract/symbols.h"
#include "frontends/passes/merge.h"
#include "frontends/passes/proof/offsets.h"
#include "frontends/passes/proof/read_only.h"
#include "frontends/passes/proof/type_uses.h"
#include "frontends/passes/proof/writes.h"
#include "frontends/passes/tidy.h"
#include "runtime/cpu/ptx/program.h"
#include "tests/abi/ptx/describe_tree.h"

namespace crosswarp {
namespace {

template <class Read>
void attempt(Read read) {
  try {
    read();
  } catch (const Error&) {
    return;
  }
}

void check_round_trip(std::string_view text) {
  const ptx::Module module = ptx::parse_module(text);
  const std::string written = ptx::write_module(module);
  std::string again;
  attempt([&] { again = ptx::describe_tree(ptx::parse_module(written)); });
  if (again != ptx::describe_tree(module)) std::abort();
}

// As a kernel and as the library that it links, with every name kept.
void merge_with_itself(const ptx::Module& module) {
  PtxPart caller{module};
  for (const auto& [name, symbol] : read_symbols(module)) caller.kept.insert(name);
  PtxPart library = caller;
  for (const std::string_view name : library.kept) library.renamed[name] = formatted("$0${}", name);
  ptx::write_module(merge_ptx({caller, library}));
}

void parse_for_cpu(std::string_view text) {
  constexpr uint64_t kMostBytes = 1 << 16;
  const ptx::Program program{std::string(text)};
  for (const ptx::Function* function : program.functions()) {
    attempt([&] { ptx::supported_body(*function); });
  }
  if (program.variable_bytes() > kMostBytes) return;
  std::vector<std::byte> block(program.variable_bytes() + 1);
  program.initialise(block.data());
}

// Each eight bytes of an entry's parameters hold an input's address or an output's, in turn.
void prove(std::string_view text) {
  const std::vector<Parameter> parameters{{.name = "x", .mode = Mode::In}, {.name = "y", .mode = Mode::Out}};
  const ptx::Outline outline = ptx::read_outline(text);
  const proof::Code code(ptx::parse_module(text));
  for (const ptx::Entry& entry : outline.entries()) {
    Variant variant{.arguments = {{.dtype = DType::F32}, {.dtype = DType::F32}},
                    .program = {{0, 0, 0, 0, Op::Size}},
                    .entry = entry.name};
    for (const ptx::EntryParameter& parameter : entry.parameters) {
      variant.entry_parameters.emplace_back(parameter.offset, parameter.size);
    }
    for (uint32_t offset = 0; offset + 8 <= std::min<size_t>(entry_bytes(variant), 256); offset += 8) {
      variant.fields.push_back({.offset = offset, .dtype = DType::U64, .index = static_cast<uint16_t>(offset / 8 % 2)});
    }
    prove_read_only(code, parameters, variant);
    const proof::Routine* routine = code.entry_of(variant);
    if (routine == nullptr) continue;
    const proof::Flow flow = proof::follow_addresses(code.routines, *routine, variant, proof::Regions(3));
    const proof::Values values(code.routines, *routine, variant, flow);
    proof::find_offset_limits(code, variant, flow, values);
    proof::find_writes(*routine, flow, values);
    proof::type_uses_of_tensor(1, DType::F32, flow, values);
    for (const Field& field : variant.fields) proof::type_uses_of_scalar(field, variant, flow, values);
  }
}

}  // namespace
}  // namespace crosswarp

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace crosswarp;
  const std::string_view text(data, size);
  const auto relative = [](const std::string& path) {
    return path.starts_with('/') ? std::nullopt : std::optional(path);
  };
  attempt([&] { ptx::SourceLines(ptx::parse_module(text, ptx::Bodies::kDefer)).at(static_cast<int>(size % 64)); });
  attempt([&] { check_round_trip(text); });
  attempt([&] { merge_with_itself(parse_and_tidy(text, relative)); });
  attempt([&] { read_symbols(ptx::parse_module(text)); });
  attempt([&] { parse_for_cpu(text); });
  attempt([&] { prove(text); });
  return 0;
}
