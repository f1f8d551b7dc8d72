#include "frontends/cuda/probes.h"

#include <algorithm>
#include <set>

#include "abi/dtype.h"
#include "abi/ptx_lexer.h"
#include "frontends/cpp_spelling.h"

namespace crosswarp::cuda {
namespace {

constexpr size_t kFactsOfParameter = 4;

std::string enums() {
  const auto enumerator = [](const DTypeInfo& dtype) { return formatted("cw_{}", dtype.name); };
  return formatted(
      "enum CwKind {{ cw_value, cw_pointer, cw_const_pointer, cw_empty, cw_function }};\n"
      "enum CwDType {{ {}, cw_unknown }};\n",
      joined(kDTypes, ", ", enumerator));
}

// A template's file need not include the types that it is instantiated for.
std::string headers_for(std::span<const Request* const> requests) {
  std::set<std::string_view> lines;
  for (const Request* request : requests) {
    for (const Constant& argument : request->template_arguments) {
      const auto* dtype = std::get_if<DType>(&argument);
      if (dtype != nullptr) lines.insert(cpp_include(*dtype));
    }
  }
  return joined(lines, "");
}

// Parameter lists that an overload may have to be the one meant, in the order that they are tried.
// An empty string stands for any type.
std::vector<std::vector<std::string>> patterns_for(const Request& request) {
  const std::vector<std::string> any(request.arguments.size());
  std::vector<std::vector<std::string>> patterns{any};
  for (size_t i = 0; i < any.size() && request.arguments[i].keyword.empty(); ++i) {
    const Passed& passed = request.arguments[i];
    const std::string type(cpp_type(passed.dtype));
    if (passed.kind == Passed::Kind::kScalar) patterns.emplace_back(any)[i] = type;
    if (passed.kind != Passed::Kind::kTensor) continue;
    if (passed.mode == Mode::In) patterns.emplace_back(any)[i] = formatted("const {}*", type);
    patterns.emplace_back(any)[i] = type + "*";
  }
  return patterns;
}

// Given an overloaded name, C++ deduces a function's type only where exactly one overload fits `types`.
std::string write_chooser(size_t index, size_t rank, std::string_view deduced, std::string_view types) {
  return formatted(
      "template <{}> __host__ __device__ constexpr auto cw_choose_{}(void (*cw_kernel)({}), CwRank<{}>) "
      "{{ return cw_probe(cw_kernel); }}\n",
      deduced, index, types, rank);
}

std::string write_probe(size_t index, const Request& request) {
  auto patterns = patterns_for(request);
  size_t rank = patterns.size();
  std::string text = formatted("#line 1 \"{}{}\"\n", kProbeFile, index);
  text += write_chooser(index, rank, "class... CwTs", "CwTs...");
  for (std::vector<std::string>& pattern : patterns) {
    std::string deduced = "class = void";
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (!pattern[i].empty()) continue;
      pattern[i] = formatted("CwT{}", i);
      deduced += ", class " + pattern[i];
    }
    text += write_chooser(index, --rank, deduced, joined(pattern));
  }
  return text + formatted("extern \"C\" {{ __device__ auto cw_probe_{0}_ = cw_choose_{0}({1}, CwRank<{2}>()); }}\n",
                          index, cpp_name(request), patterns.size());
}

// From "{symbol, count, facts...}".
Probe read_probe(std::string_view initializer) {
  ptx::Lexer lexer(initializer);
  Probe probe;
  while (!lexer.at_end() && !lexer.accept(",")) {
    if (const ptx::Token token = lexer.take(); token.kind == ptx::Token::Kind::kName) probe.symbol = token.text;
  }
  if (probe.symbol.empty()) return probe;
  const size_t count = lexer.expect_integer();
  std::vector<uint32_t> facts;
  while (lexer.accept(",")) facts.push_back(static_cast<uint32_t>(lexer.expect_integer()));
  facts.resize(count * kFactsOfParameter);
  for (size_t i = 0; i < count; ++i) {
    const auto dtype = static_cast<DType>(facts[count + i]);
    probe.parameters.push_back({.kind = static_cast<ParameterType::Kind>(facts[i]),
                                .dtype = is_known(dtype) ? std::optional(dtype) : std::nullopt,
                                .lanes = facts[(2 * count) + i],
                                .alignment = facts[(3 * count) + i]});
  }
  return probe;
}

}  // namespace

std::string write_probes(std::string_view source, std::span<const Request* const> requests) {
  std::string text = formatted("{}#include \"probe.cuh\"\n#include \"{}\"\n", enums(), source);
  text += formatted("#line 1 \"{}\"\nnamespace cw_end {{}}\n{}", kEndFile, headers_for(requests));
  for (size_t i = 0; i < requests.size(); ++i) text += write_probe(i, *requests[i]);
  return text;
}

std::vector<Probe> take_probes(std::string& ptx, size_t count) {
  std::vector<Probe> probes(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t name = ptx.find(formatted(" cw_probe_{}_[", i));
    if (name == std::string::npos) continue;
    const size_t begin = ptx.rfind('\n', name);
    const size_t end = ptx.find(';', name) + 1;
    const std::string_view statement = std::string_view(ptx).substr(begin, end - begin);
    probes[i] = read_probe(statement.substr(std::min(statement.find('{'), statement.size())));
    ptx.erase(begin, end - begin);
  }
  return probes;
}

}  // namespace crosswarp::cuda
