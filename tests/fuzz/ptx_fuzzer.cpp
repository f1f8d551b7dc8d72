// Gives its input to everything that reads PTX. Each may refuse it with an Error, and in no other way. Whatever parses
// must give the same tree once it has been written and parsed again.
#include <cstdlib>
#include <random>
#include <ranges>

#include "abi/base/error.h"
#include "abi/ptx/lexer.h"
#include "abi/ptx/lines.h"
#include "abi/ptx/outline.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/contract/symbols.h"
#include "frontends/passes/early_start.h"
#include "frontends/passes/held_factors.h"
#include "frontends/passes/merge.h"
#include "frontends/passes/proof/offsets.h"
#include "frontends/passes/proof/ordering.h"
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

// An input's address, an output's and the input's size, in turn. Only the size fits a small parameter.
Field field_at(uint32_t offset, uint32_t bytes, size_t count) {
  if (bytes < 8) return {.offset = offset, .dtype = bytes < 4 ? DType::U8 : DType::I32, .source = Source::Value};
  if (count % 3 == 2) return {.offset = offset, .dtype = DType::I64, .source = Source::Value};
  return {.offset = offset, .dtype = DType::U64, .index = static_cast<uint16_t>(count % 3)};
}

void rewrite_and_prove(std::string_view text) {
  ptx::Module module = ptx::parse_module(text);
  const proof::Code code(module);
  hold_factors(module);
  find_early_entries(module, {90}, code);

  const std::vector<Parameter> parameters{{.name = "x", .mode = Mode::In}, {.name = "y", .mode = Mode::Out}};
  const ptx::Outline outline = ptx::read_outline(text);
  for (const ptx::Entry& entry : outline.entries()) {
    Variant variant{.arguments = {{.dtype = DType::F32}, {.dtype = DType::F32}},
                    .program = {{0, 0, 0, 0, Op::Size}},
                    .entry = entry.name};
    for (const ptx::EntryParameter& parameter : entry.parameters) {
      variant.entry_parameters.emplace_back(parameter.offset, parameter.size);
      for (uint32_t at = 0; at < std::min<uint32_t>(parameter.size, 256); at += 8) {
        variant.fields.push_back(field_at(parameter.offset + at, parameter.size - at, variant.fields.size()));
      }
    }
    prove_read_only(code, parameters, variant);
    const proof::Routine* routine = code.entry_of(variant);
    if (routine == nullptr) continue;
    const Trace trace(code, *routine, variant, proof::Regions(3));
    const proof::Flow& flow = trace.flow;
    const proof::Values& values = trace.values;
    proof::find_offset_limits(code, variant, flow, values);
    proof::find_outside_effect(trace, variant, proof::find_writes(*routine, flow, values));
    proof::type_uses_of_tensor(1, DType::F32, flow, values);
    for (const Field& field : variant.fields) proof::type_uses_of_scalar(field, variant, flow, values);
  }
}

// Tokens and whole operands that lie at the edges of what the passes expect.
std::vector<std::string_view> rare_words() {
  constexpr std::string_view kWords =
      "0 31 32 63 64 128 2147483647 4294967296 0x7fffffffffffffff 0x8000000000000000 0xffffffffffffffff 0f7FC00000 "
      ".b8 .s16 .u16x2 .s32 .u32 .s64 .u64 .b128 .f32 .pred .wide .hi .v4 .param .shared add sub mul mad div rem shl "
      "shr bfe and not min cvt mov selp setp ld st atom bra call _ %tid.x %nctaid.y -1 {} () [0]";
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(kWords, ' ')) words.emplace_back(word.begin(), word.end());
  return words;
}

// Changing bytes mostly makes syntax errors, which no pass after the parser sees. This changes one token or one line.
void change_token(std::string& text, std::minstd_rand& random) {
  static const std::vector<std::string_view> rare = rare_words();
  std::vector<ptx::Token> tokens;
  for (ptx::Lexer lexer(text); !lexer.at_end();) tokens.push_back(lexer.take());
  if (tokens.empty()) return;
  const auto pick = [&](const auto& items) { return items[random() % std::size(items)]; };
  const ptx::Token token = pick(tokens);
  const size_t at = token.text.data() - text.data();
  const size_t line = text.rfind('\n', at) + 1;
  const size_t end = text.find_first_of(";\n", at);
  const auto is_alike = [&](std::string_view other) { return ptx::Lexer(other).peek().kind == token.kind; };
  const bool is_rare = random() % 2 == 0;
  std::string_view other;
  for (int i = 0; i < 8 && !is_alike(other); ++i) other = is_rare ? pick(rare) : pick(tokens).text;
  switch (random() % 8) {
    case 0: text.erase(at, token.text == "," || random() % 2 == 0 ? end - at : token.text.size()); break;
    case 1: text.insert(at, std::string(other)); break;
    case 2: text.insert(text.rfind('\n', random() % text.size()) + 1, text.substr(line, end - line) + ";\n"); break;
    default: text.replace(at, token.text.size(), std::string(other));
  }
}

}  // namespace
}  // namespace crosswarp

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t most);

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(data, size);
  if (random() % 4 != 0) crosswarp::attempt([&] { crosswarp::change_token(text, random); });
  return text == std::string_view(data, size) ? LLVMFuzzerMutate(data, size, most) : text.copy(data, most);
}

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
  attempt([&] { rewrite_and_prove(text); });
  return 0;
}
