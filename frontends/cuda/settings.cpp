#include "frontends/cuda/settings.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "abi/base/dtype.h"
#include "abi/base/names.h"
#include "frontends/support/cpp_spelling.h"
#include "frontends/support/options.h"

namespace crosswarp::cuda {
namespace {

namespace fs = std::filesystem;

struct RefusedFlag {
  std::string_view short_name;
  std::string_view long_name;
  std::string_view reason;
};

constexpr std::string_view kSetByTargets = "`targets` chooses the architectures";
constexpr std::string_view kNotReproducible = "its debugging data would differ from one build to the next";
constexpr std::string_view kSetByBuild = "the build chooses what nvcc writes";
constexpr std::string_view kLinkedByBuild = "name the sources that it calls in `link`";

constexpr std::array<RefusedFlag, 11> kRefusedFlags{{
    {"-arch", "--gpu-architecture", kSetByTargets},
    {"-code", "--gpu-code", kSetByTargets},
    {"-gencode", "--generate-code", kSetByTargets},
    {"-o", "--output-file", kSetByBuild},
    {"-odir", "--output-directory", kSetByBuild},
    {"-keep-dir", "--keep-dir", kSetByBuild},
    {"-I", "--include-path", "folders go in the option `include`"},
    {"-G", "--device-debug", kNotReproducible},
    {"-lineinfo", "--generate-line-info", "source lines are always kept"},
    {"-rdc", "--relocatable-device-code", kLinkedByBuild},
    {"-dc", "--device-c", kLinkedByBuild},
}};

std::string checked_flag(const Request& request, const Options::Text& flag) {
  const auto odd = std::ranges::find_if(flag.text, [](unsigned char c) {
    return std::isalnum(c) == 0 && std::string_view("_-+=,.:/").find(static_cast<char>(c)) == std::string_view::npos;
  });
  if (odd != flag.text.end()) {
    fail_at(flag.where,
            "{}: flag \"{}\" may hold only ASCII letters, digits and _-+=,.:/ because nvcc hands it to a shell. "
            "Give one word in each string, and use the options `define` and `include` for other text",
            request.kernel, flag.text);
  }
  const std::string name = flag.text.starts_with("-I") ? "-I" : flag.text.substr(0, flag.text.find('='));
  for (const RefusedFlag& refused : kRefusedFlags) {
    if (name != refused.short_name && name != refused.long_name) continue;
    fail_at(flag.where, "{}: flag {} is not allowed: {}", request.kernel, flag.text, refused.reason);
  }
  return flag.text;
}

std::string checked_define(const Request& request, const Options::Text& define) {
  if (!is_identifier(define.text.substr(0, define.text.find_first_of("=(")))) {
    fail_at(define.where, "{}: define \"{}\" must be NAME or NAME=VALUE", request.kernel, define.text);
  }
  if (std::ranges::any_of(define.text, [](unsigned char c) { return c < ' ' && c != '\t'; })) {
    fail_at(define.where, "{}: a define must be one line, without control characters", request.kernel);
  }
  return define.text;
}

std::string macro_value(const Request& request, const Options& options, const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value.data)) return *flag ? "1" : "0";
  if (const auto* integer = std::get_if<int64_t>(&value.data)) return std::to_string(*integer);
  if (const auto* number = std::get_if<double>(&value.data)) return formatted("{:#}", *number);
  const auto* text = std::get_if<std::string>(&value.data);
  if (text == nullptr) options.refuse("define", value, "a number, a boolean or a string");
  // One of the variant's `types` arrives as the dtype's name.
  for (const auto& [name, constant] : request.constants) {
    const auto* dtype = std::get_if<DType>(&constant);
    if (dtype != nullptr && name_of(*dtype) == *text) return std::string(cpp_type(*dtype));
  }
  return *text;
}

std::vector<Options::Text> written_defines(const Request& request, const Options& options) {
  const Value* value = options.find("define");
  const auto* table = value == nullptr ? nullptr : std::get_if<Value::Table>(&value->data);
  if (table == nullptr) return options.texts("define");
  std::vector<Options::Text> defines;
  for (const Value::Member& macro : *table) {
    defines.push_back({formatted("{}={}", macro.key, macro_value(request, options, macro.value)), macro.where});
  }
  return defines;
}

}  // namespace

Settings read_settings(const Request& request, const fs::path& project) {
  const Options options(request, "CUDA C++", {"include", "define", "flags"});
  Settings settings;
  for (const Options::Text& include : options.texts("include")) {
    const fs::path folder = fs::absolute(project / include.text);
    if (std::error_code ignored; !fs::is_directory(folder, ignored)) {
      fail_at(include.where, "{}: include folder {} does not exist", request.kernel, folder.native());
    }
    settings.includes.push_back(folder);
  }
  for (const Options::Text& define : written_defines(request, options)) {
    settings.defines.push_back(checked_define(request, define));
  }
  for (const Options::Text& flag : options.texts("flags")) settings.flags.push_back(checked_flag(request, flag));
  return settings;
}

}  // namespace crosswarp::cuda
