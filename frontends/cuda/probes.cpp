#include "frontends/cuda/probes.h"

#include <array>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "abi/base/dtype.h"
#include "frontends/support/cpp_spelling.h"

namespace crosswarp::cuda {
namespace {

constexpr size_t kFacts = 9;
// A struct with this many or more is not looked into.
constexpr size_t kMostMembers = 129;

std::string enums() {
  const auto enumerator = [](const DTypeInfo& dtype) { return formatted("cw_{}", dtype.name); };
  return formatted(
      "enum CwKind {{ cw_value, cw_pointer, cw_const_pointer, cw_empty, cw_function, cw_tensor_map, cw_struct, "
      "cw_array, cw_accessor }};\n"
      "enum CwDType {{ {}, cw_unknown }};\n"
      "enum {{ cw_most_members = {} }};\n",
      joined(kDTypes, ", ", enumerator), kMostMembers);
}

// A template's file need not include the types that it is instantiated for.
std::string headers_for(std::span<const Request* const> requests) {
  std::set<std::string_view> lines;
  for (const Request* request : requests) {
    std::string text = cpp_name(*request);
    for (const Question& question : request->questions) text += cpp_term(*request, question.expression);
    for (size_t code = 0; code < kDTypes.size(); ++code) {
      const auto dtype = static_cast<DType>(code);
      if (text.find(cpp_type(dtype)) != std::string::npos) lines.insert(cpp_include(dtype));
    }
  }
  return joined(lines, "");
}

void note_member_counts(std::span<const Passed> arguments, std::set<size_t>& counts) {
  for (const Passed& passed : arguments) {
    if (!passed.members.empty()) counts.insert(passed.members.size());
    note_member_counts(passed.members, counts);
  }
}

// C++ has no way to count a struct's members or bind them all generically, so code is generated for each count.
std::string write_member_readers(std::span<const Request* const> requests) {
  std::set<size_t> counts;
  for (const Request* request : requests) note_member_counts(request->arguments, counts);
  if (counts.empty()) return "";
  std::string text = formatted("#include \"{0}\"\n#line 1 \"{0}\"\n", kMembersFile);
  std::vector<std::string> names;
  while (names.size() < kMostMembers) {
    names.push_back(formatted("cw_{}", names.size()));
    text += formatted(
        "template <class CwT, class = decltype(CwT{{{1}}})> std::integral_constant<CwWord, {0}> "
        "cw_count_members(CwT*, CwRank<{0}>);\n",
        names.size(), joined(std::vector<std::string>(names.size(), "{}")));
    if (!counts.contains(names.size())) continue;
    text += formatted(
        "template <> struct CwBind<{0}> {{ static constexpr bool cw_exists = true; template <class CwT, class CwF> "
        "__host__ __device__ static constexpr auto cw_apply(CwT& cw_whole, CwF cw_visit) "
        "{{ auto& [{1}] = cw_whole; return cw_visit({1}); }} }};\n",
        names.size(), joined(names));
  }
  return text + "#line 1 \"unit.cu\"\n";
}

// Parameter lists by which to choose among overloads, in the order that they are tried. An empty string is any type.
std::vector<std::vector<std::string>> patterns_for(const Request& request, Halves halves) {
  const std::vector<std::string> any(request.arguments.size());
  std::vector<std::vector<std::string>> patterns{any};
  for (size_t i = 0; i < any.size() && request.arguments[i].keyword.empty(); ++i) {
    const Passed& passed = request.arguments[i];
    const std::string type(cpp_type(passed.dtype, halves));
    if (passed.kind == Passed::Kind::kScalar) patterns.emplace_back(any)[i] = type;
    if (passed.kind != Passed::Kind::kTensor) continue;
    if (passed.mode == Mode::In) patterns.emplace_back(any)[i] = formatted("const {}*", type);
    patterns.emplace_back(any)[i] = type + "*";
  }
  return patterns;
}

// One overload of the chooser. Given an overloaded kernel, deduction succeeds only if exactly one of its overloads fits
// `types`, and otherwise the chooser of the next lower rank is tried.
std::string write_chooser(size_t index, size_t rank, std::string_view deduced, std::string_view types) {
  return formatted(
      "template <{}> __host__ __device__ constexpr auto cw_choose_{}(void (*cw_kernel)({}), CwRank<{}>) "
      "{{ return cw_probe(cw_kernel); }}\n",
      deduced, index, types, rank);
}

// The choosers for one request, the probe of its kernel, and a probe for each of its globals.
std::string write_probe(size_t index, const Request& request, Halves halves) {
  auto patterns = patterns_for(request, halves);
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
  text += formatted("extern \"C\" {{ __device__ auto cw_probe_{0}_ = cw_choose_{0}({1}, CwRank<{2}>()); }}\n", index,
                    cpp_name(request, halves), patterns.size());
  text += formatted("#line {}\n", kFirstGlobalLine);
  for (size_t i = 0; i < request.globals.size(); ++i) {
    text += formatted("extern \"C\" {{ __device__ auto cw_probe_{}_{} = cw_probe_variable(&{}); }}\n", index, i,
                      request.globals[i]);
  }
  text += formatted("#line {}\n", kFirstQuestionLine);
  for (size_t i = 0; i < request.questions.size(); ++i) {
    text += formatted(
        "constexpr CwAnswer cw_asked_{0}_{1} = cw_ask(({2})); extern \"C\" {{ __device__ CwAnswer cw_answer_{0}_{1} = "
        "cw_asked_{0}_{1}; }}\n",
        index, i, cpp_term(request, request.questions[i].expression, halves));
  }
  return text;
}

// Reads a probe's initialiser, an array of 64-bit numbers and addresses, from first to last.
class Words {
 public:
  explicit Words(const ptx::Variable& probe) : probe_(probe), bytes_(probe.bytes(), '\0') {
    for (const auto& [offset, run] : probe.initial) bytes_.replace(offset, run.size(), run);
  }

  template <class Number = uint32_t>
  Number number() {
    Number low = 0;
    if (const size_t at = std::exchange(at_, at_ + 8); at + 8 <= bytes_.size())
      std::memcpy(&low, &bytes_[at], sizeof low);
    return low;
  }

  // It has no name if the word is null.
  ptx::Operand address() {
    const auto found = probe_.addresses.find(std::exchange(at_, at_ + 8));
    return found == probe_.addresses.end() ? ptx::Operand() : found->second;
  }

 private:
  const ptx::Variable& probe_;
  std::string bytes_;
  size_t at_ = 0;
};

// Reads one CwRow, and then the rows of its parts.
ParameterType read_type(Words& words) {
  const auto offset = static_cast<uint32_t>(words.address().bits);
  std::string shape(words.address().name);
  std::array<uint32_t, kFacts> facts{};
  for (uint32_t& fact : facts) fact = words.number();
  const auto [kind, code, lanes, alignment, bytes, count, parts, is_opaque, wraps_bits] = facts;
  const auto dtype = static_cast<DType>(code);
  ParameterType type{.kind = static_cast<ParameterType::Kind>(kind),
                     .dtype = is_known(dtype) ? std::optional(dtype) : std::nullopt,
                     .lanes = lanes,
                     .alignment = alignment,
                     .bytes = bytes,
                     .offset = offset,
                     .count = count,
                     .is_opaque = is_opaque != 0,
                     .shape = std::move(shape)};
  if (wraps_bits != 0) type.alternatives = {DType::U16};
  while (type.parts.size() < parts) type.parts.push_back(read_type(words));
  return type;
}

// Removes the arrays whose names begin with `prefix`, and reads each as {symbol, count, facts...}.
std::map<std::string, Probe> take_arrays(ptx::Module& module, std::string_view prefix) {
  std::map<std::string, Probe> probes;
  std::erase_if(module, [&](const ptx::Statement& statement) {
    const auto* declaration = statement.as<ptx::Declaration>();
    if (declaration == nullptr || declaration->variables.size() != 1) return false;
    const ptx::Variable& variable = declaration->variables[0];
    if (variable.name.find("9cw_sampleI") != std::string_view::npos) return true;  // Only probes point into these.
    if (!variable.is_array || !variable.name.starts_with(prefix)) return false;
    Words words(variable);
    Probe& probe = probes[std::string(variable.name)] = {.symbol = std::string(words.address().name)};
    if (!probe.symbol.empty()) probe.parameters.resize(words.number());
    for (ParameterType& type : probe.parameters) type = read_type(words);
    return true;
  });
  return probes;
}

// Removes each CwAnswer, and reads it.
std::map<std::string, Constant> take_answers(ptx::Module& module) {
  std::map<std::string, Constant> answers;
  std::erase_if(module, [&](const ptx::Statement& statement) {
    if (!statement.declared_name().starts_with("cw_answer_")) return false;
    Words words(statement.as<ptx::Declaration>()->variables.at(0));
    const uint32_t kind = words.number();
    const auto integer = words.number<int64_t>();
    Constant& answer = answers[std::string(statement.declared_name())];
    answer = kind == 1 ? Constant(words.number<double>()) : Constant(integer);
    if (kind == 2 && integer < 0) answer = std::to_string(static_cast<uint64_t>(integer));
    return true;
  });
  return answers;
}

}  // namespace

std::string write_probes(std::string_view source, std::span<const Request* const> requests, Halves halves) {
  std::string text =
      formatted("{}#include \"probe.cuh\"\n{}#include \"{}\"\n", enums(), write_member_readers(requests), source);
  text += formatted("#line 1 \"{}\"\nnamespace cw_end {{}}\n#include \"wrappers.cuh\"\n{}", kEndFile,
                    headers_for(requests));
  for (size_t i = 0; i < requests.size(); ++i) text += write_probe(i, *requests[i], halves);
  return text;
}

std::vector<Probe> take_probes(ptx::Module& module, std::span<const Request* const> requests) {
  std::map<std::string, Probe> found = take_arrays(module, "cw_probe_");
  const std::map<std::string, Constant> answers = take_answers(module);
  std::vector<Probe> probes;
  for (size_t i = 0; i < requests.size(); ++i) {
    Probe& probe = probes.emplace_back(found[formatted("cw_probe_{}_", i)]);
    for (size_t k = 0; k < requests[i]->questions.size(); ++k)
      probe.answers.push_back(answers.at(formatted("cw_answer_{}_{}", i, k)));
    for (size_t k = 0; k < requests[i]->globals.size(); ++k) {
      probe.globals.push_back(found[formatted("cw_probe_{}_{}", i, k)]);
    }
  }
  return probes;
}

// `::name` finds the dummy in cw_absent, through the using-directive, only if the source does not declare that name. So
// a missing function gives an empty probe, and not an error.
std::string write_function_probes(std::span<const std::string> names) {
  std::string text = names.empty() ? "" : "#include \"functions.cuh\"\n";
  for (size_t i = 0; i < names.size(); ++i) {
    text += formatted(R"cw(#line 1 "(the search for {1})"
namespace cw_absent {{ constexpr int {1} = 0; }} using namespace cw_absent;
__host__ __device__ constexpr int cw_find_{0}(...) {{ return 0; }}
template <class CwT> __host__ __device__ constexpr auto cw_find_{0}(CwT cw_tag)
    -> decltype(cw_probe_function(::{1}, cw_tag)) {{ return cw_probe_function(::{1}, cw_tag); }}
extern "C" {{ __device__ auto cw_function_{0} = cw_find_{0}(0); }}
)cw",
                      i, names[i]);
  }
  return text;
}

std::vector<Probe> take_function_probes(ptx::Module& module, size_t count) {
  std::map<std::string, Probe> found = take_arrays(module, "cw_function_");
  std::vector<Probe> probes(count);
  for (size_t i = 0; i < count; ++i) probes[i] = found[formatted("cw_function_{}", i)];
  return probes;
}

}  // namespace crosswarp::cuda
