// Writes the C header of a package's typed wrappers.
#include <algorithm>
#include <cmath>

#include "abi/base/dtype.h"
#include "abi/base/format.h"
#include "bindings/stubs/interface.h"

namespace crosswarp::stubs {
namespace {

// The name, the banner, the number of kernels, their names, and their functions.
constexpr std::string_view kCHeader = R"(// {1}
#ifndef CROSSWARP_STUBS_OF_{0}_H
#define CROSSWARP_STUBS_OF_{0}_H

#include <crosswarp/stubs.h>

typedef struct {0}_kernels {{
  cw_kernel* handles[{2}];
}} {0}_kernels;

static inline void {0}_kernels_release({0}_kernels* kernels) {{
  for (size_t i = 0; i < {2}; ++i) {{
    cw_kernel_release(kernels->handles[i]);
    kernels->handles[i] = NULL;
  }}
}}

// They keep the package alive. After a failure there is nothing to release.
static inline cw_error* {0}_kernels_find(const cw_package* package, {0}_kernels* kernels) {{
  static const char* const names[] = {{{3}}};
  cw_error* error = NULL;
  for (size_t i = 0; i < {2}; ++i) {{
    kernels->handles[i] = NULL;
    if (error == NULL) error = cw_package_kernel(package, names[i], &kernels->handles[i]);
  }}
  if (error != NULL) {0}_kernels_release(kernels);
  return error;
}}
{4}
#endif
)";

struct CType {
  std::string_view name;
  std::string_view before;  // With `after`, what makes a cw_arg of it.
  std::string_view after;
};

// Scalars are as wide as can be: the launch refuses a value that does not fit, where C would cut it short.
CType c_type_of(const Kernel& kernel, size_t index) {
  const Mode mode = kernel.parameters[index].mode;
  if (mode != Mode::Scalar) return {is_written(mode) ? "cw_write" : "cw_read", "", ".arg"};
  const std::set<DType> dtypes = dtypes_of(kernel, index);
  if (dtypes == std::set{DType::Bool}) return {"bool", "cw_arg_bool(", ")"};
  if (std::ranges::all_of(dtypes, is_float)) return {"double", "cw_arg_float(", ")"};
  if (std::ranges::any_of(dtypes, is_float)) return {"cw_arg", "", ""};
  if (!dtypes.contains(DType::U64)) return {"int64_t", "cw_arg_int(", ")"};
  if (std::ranges::none_of(dtypes, is_signed)) return {"uint64_t", "cw_arg_uint(", ")"};
  return {"cw_arg", "", ""};
}

std::string default_of(const Parameter& parameter, const CType& type) {
  if (type.name == "cw_arg") return "cw_arg_omitted()";
  if (parameter.default_kind != Default::Float) {
    return parameter.default_int == INT64_MIN ? "INT64_MIN" : formatted("INT64_C({})", parameter.default_int);
  }
  if (std::isnan(parameter.default_float)) return "__builtin_nan(\"\")";
  if (std::isinf(parameter.default_float)) return parameter.default_float < 0 ? "-__builtin_inf()" : "__builtin_inf()";
  return formatted("{:#}", parameter.default_float);
}

// C has no default arguments.
std::string default_macros(const Kernel& kernel, const std::string& function, Scope& file) {
  std::string text;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    if (parameter.default_kind <= Default::None) continue;
    text += formatted("#define {} ({})\n", file.take(formatted("{}_default_{}", function, parameter.name)),
                      default_of(parameter, c_type_of(kernel, i)));
  }
  return text;
}

std::string definition(const Kernel& kernel, size_t position, const std::string& function, const std::string& name,
                       Scope scope) {
  std::string parameters = name + "_kernels* kernels";
  std::vector<std::string> arguments;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    // The underscore keeps it apart from the caller's macros, such as N.
    const std::string parameter = scope.take(kernel.parameters[i].name + "_");
    const CType type = c_type_of(kernel, i);
    parameters += formatted(", {} {}", type.name, parameter);
    arguments.push_back(formatted("{}{}{}", type.before, parameter, type.after));
  }
  return formatted(
      "static inline cw_error* {}(const {}, const cw_launch_options* options) {{\n"
      "  const cw_arg args[] = {{{}}};\n"
      "  return cw_launch(kernels->handles[{}], args, {}, options);\n}}\n",
      function, parameters, arguments.empty() ? "cw_arg_omitted()" : joined(arguments), position, arguments.size());
}

}  // namespace

std::string c_stubs(const Manifest& manifest, const std::string& name) {
  Scope file(is_reserved_in_c);
  // The last is declared by crosswarp_add_package.
  for (const char* own : {"_kernels", "_kernels_find", "_kernels_release", "_embedded_open"}) file.take(name + own);
  const std::vector<std::string> functions = file.take_all(manifest.kernels, name + "_");
  std::string text;
  for (size_t i = 0; i < functions.size(); ++i) {
    const Kernel& kernel = manifest.kernels[i];
    text += "\n" + signature_lines(kernel, "// ") + definition(kernel, i, functions[i], name, file.inner());
    text += default_macros(kernel, functions[i], file);
  }
  const std::string names = joined(manifest.kernels, ", ", [](const Kernel& it) { return '"' + it.name + '"'; });
  return formatted(kCHeader, name, banner(manifest), functions.size(), names, text);
}

}  // namespace crosswarp::stubs
