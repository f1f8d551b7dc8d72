#include "frontends/support/cpp_spelling.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <ranges>

#include "abi/base/dtype.h"
#include "abi/base/names.h"

namespace crosswarp {
namespace {

// In the order of DType.
constexpr std::array<std::string_view, kDTypes.size()> kCppTypes{
    "bool",           "signed char",  "short",         "int",           "long",          "unsigned char",
    "unsigned short", "unsigned int", "unsigned long", "__half",        "__nv_bfloat16", "float",
    "double",         "float2",       "double2",       "__nv_fp8_e4m3", "__nv_fp8_e5m2", "__nv_fp8_e8m0",
    "__nv_fp4x2_e2m1"};

int nesting(char c) { return c == '(' || c == '<' ? 1 : c == ')' || c == '>' ? -1 : 0; }

// Where the parameter list opens; the end if there is none.
size_t parameters_begin(std::string_view text) {
  if (!text.ends_with(')')) return text.size();
  int depth = 0;
  for (size_t i = text.size(); i-- > 0;) {
    depth += text[i] == ')' ? 1 : text[i] == '(' ? -1 : 0;
    if (depth == 0) return i;
  }
  return text.size();
}

// The demangler writes "float const*".
std::string with_const_first(std::string_view type) {
  constexpr std::string_view kTail = " const*";
  if (!type.ends_with(kTail) || type.find('*') != type.size() - 1) return std::string(type);
  return formatted("const {}*", type.substr(0, type.size() - kTail.size()));
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Whether it can only be one type or expression: it has no statement, comment, string or directive, and closes no
// bracket that it has not opened.
bool is_one_term(std::string_view text) {
  std::string open;
  for (const char c : text) {
    const bool in_parentheses = !open.empty() && open.back() != '>';
    if (c == '(' || c == '[') {
      open += c == '(' ? ')' : ']';
    } else if (c == '<' && !in_parentheses) {
      open += '>';
    } else if (c == ')' || c == ']' || (c == '>' && !in_parentheses)) {
      if (!open.ends_with(c)) return false;
      open.pop_back();
    } else if (!is_word_character(c) && std::string_view(" :<>,*&+-/%.!=|^~").find(c) == std::string_view::npos) {
      return false;
    }
  }
  const auto lacks = [&](std::string_view mark) { return text.find(mark) == std::string_view::npos; };
  return !text.empty() && open.empty() && std::ranges::all_of(std::array{"//", "/*", "<%", "%>", "%:"}, lacks);
}

struct Spelling {
  std::string operator()(DType dtype) const { return std::string(cpp_type(dtype, halves)); }
  std::string operator()(double number) const { return formatted("{:#}", number); }
  std::string operator()(auto integer) const { return formatted("{}", integer); }

  std::string operator()(const std::string& text) const {
    if (!is_one_term(text))
      fail_at(request.where, "{}: \"{}\" is not a C++ name, type or constant", request.kernel, text);
    std::string spelled;
    for (auto next = text.begin(); next != text.end();) {
      const std::string_view word(next, std::max(std::find_if_not(next, text.end(), is_word_character), next + 1));
      const std::optional<DType> dtype = spelled.ends_with(':') ? std::nullopt : dtype_named(word);
      spelled += dtype ? cpp_type(*dtype, halves) : word;
      next += std::ssize(word);
    }
    return spelled;
  }

  const Request& request;
  Halves halves;
};

}  // namespace

std::set<std::string> constants_defined_in(std::string_view source) {
  std::set<std::string> names;
  for (const auto& part : std::views::split(source, '\n')) {
    std::string_view line(part.begin(), part.end());
    if (line.starts_with("#define ")) {
      line.remove_prefix(std::string_view("#define ").size());
      names.emplace(line.begin(), std::ranges::find_if_not(line, is_word_character));
    } else if (line.starts_with("const") || line.starts_with("static const") || line.starts_with("inline const")) {
      line = line.substr(0, line.find(" ="));
      names.emplace(line.substr(line.rfind(' ') + 1));
    }
  }
  return names;
}

bool is_qualified_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(std::views::split(text, std::string_view("::")), [](const auto& part) {
    return is_identifier(std::string_view(part.begin(), part.end()));
  });
}

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;  // "f" alone would be read as the type float.
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return text ? text.get() : name;
}

std::string function_name(std::string_view demangled) {
  std::string name(demangled.substr(0, parameters_begin(demangled)));
  if (name.starts_with("void ")) name.erase(0, 5);  // Only a template's name holds its return type.
  replace_all(name, "(anonymous namespace)::", "");
  return name;
}

std::vector<std::string> parameter_types(std::string_view demangled) {
  const std::string_view list = demangled.substr(parameters_begin(demangled));
  std::vector<std::string> types;
  int depth = 0;
  for (size_t i = 0, begin = 1; i < list.size(); ++i) {
    depth += nesting(list[i]);
    const bool ends = depth == 0 || (depth == 1 && list[i] == ',');
    if (!ends || i == begin) continue;
    types.push_back(with_const_first(list.substr(begin, i - begin)));
    begin = i + 2;
  }
  return types;
}

std::string_view cpp_type(DType dtype, Halves halves) {
  if (halves == Halves::kPyTorch) {
    if (dtype == DType::F16) return "c10::Half";
    if (dtype == DType::BF16) return "c10::BFloat16";
    if (dtype == DType::F8E4M3) return "c10::Float8_e4m3fn";
    if (dtype == DType::F8E5M2) return "c10::Float8_e5m2";
  }
  return kCppTypes.at(static_cast<size_t>(dtype));
}

std::string_view cpp_include(DType dtype) {
  if (dtype == DType::F16) return "#include <cuda_fp16.h>\n";
  if (dtype == DType::BF16) return "#include <cuda_bf16.h>\n";
  if (cpp_type(dtype).starts_with("__nv_fp8")) return "#include <cuda_fp8.h>\n";
  return cpp_type(dtype).starts_with("__nv_fp4") ? "#include <cuda_fp4.h>\n" : "";
}

std::string cpp_term(const Request& request, const Constant& value, Halves halves) {
  return std::visit(Spelling{request, halves}, value);
}

std::string cpp_name(const Request& request, Halves halves) {
  if (request.template_arguments.empty()) return request.function;
  const auto spell = [&](const Constant& argument) { return cpp_term(request, argument, halves); };
  return formatted("{}<{}>", request.function, joined(request.template_arguments, ", ", spell));
}

}  // namespace crosswarp
