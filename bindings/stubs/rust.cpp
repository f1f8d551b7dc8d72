#include "bindings/stubs/rust.h"

#include <algorithm>
#include <map>

#include "abi/base/dtype.h"
#include "abi/base/format.h"
#include "abi/contract/hints.h"

namespace crosswarp::stubs {
namespace {

constexpr std::string_view kReservedInRust =
    " Err None Ok Self Some _ abstract as async await become box break const continue crate do dyn else enum extern"
    " false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static"
    " struct super trait true try type typeof unsafe unsized use virtual where while yield ";

// The package's name, the kernels' names, the methods, and the other items.
constexpr std::string_view kRustModule =
    R"(/// The kernels of `{0}`, each as a method. Make one from a package with `try_from`.
#[derive(Debug)]
#[allow(dead_code)]
pub struct LoadedModule {{
    kernels: ::std::vec::Vec<::crosswarp::Kernel>,
}}

#[rustfmt::skip]
impl ::core::convert::TryFrom<&::crosswarp::Package> for LoadedModule {{
    type Error = ::crosswarp::Error;

    fn try_from(package: &::crosswarp::Package) -> ::crosswarp::Result<Self> {{
        ::crosswarp::__private::kernels(package, &[{1}]).map(|kernels| Self {{ kernels }})
    }}
}}

#[rustfmt::skip]
#[allow(warnings, private_bounds, private_interfaces, non_snake_case, dead_code, clippy::all, clippy::pedantic)]
impl LoadedModule {{{2}}}
{3})";

// Bit i says that the parameter may be left to repeat parameter i, which is written.
uint64_t partners_of(size_t index, std::span<const Parameter> parameters, std::span<const Pair> pairs) {
  uint64_t partners = 0;
  for (const Pair& pair : pairs) {
    if (pair.first() != index && pair.second() != index) continue;
    const size_t other = pair.first() + pair.second() - index;
    const Mode mode = parameters[index].mode;
    if (mode == Mode::In || (mode != Mode::Atomic && is_written(parameters[other].mode) && other < index))
      partners |= uint64_t{1} << other;
  }
  return partners;
}

RustParameter rust_parameter(const Parameter& parameter, const std::string& name, const std::string& element,
                             uint64_t partners) {
  const auto declared = [&](const std::string& type) { return formatted("{}: {}", name, type); };
  if (partners != 0) {
    const std::string source = formatted("::crosswarp::Source<'a, {}, {:#b}{}>", element, partners,
                                         is_written(parameter.mode) ? ", true" : "");
    return {declared("impl " + source), formatted("<_ as {}>::argument({})", source, name), true};
  }
  if (!is_tensor(parameter) && parameter.default_kind != Default::Missing) {
    return {declared(formatted("impl ::core::convert::Into<::core::option::Option<{}>>", element)),
            formatted("{}.into().map_or(::crosswarp::Arg::omitted(), ::crosswarp::Arg::scalar)", name)};
  }
  if (!is_tensor(parameter)) return {declared(element), formatted("::crosswarp::Arg::scalar({})", name)};
  const auto [type, maker] = parameter.mode == Mode::In       ? std::pair("&'a ::crosswarp::TensorRef<", "input")
                             : parameter.mode == Mode::Atomic ? std::pair("::crosswarp::Atomic<'a, ", "atomic")
                                                              : std::pair("&'a mut ::crosswarp::TensorRef<", "output");
  if (!parameter.optional) return {declared(type + element + ">"), formatted("::crosswarp::Arg::{}({})", maker, name)};
  return {declared(formatted("::core::option::Option<{}{}>>", type, element)),
          formatted("{}.map_or(::crosswarp::Arg::none(), ::crosswarp::Arg::{})", name, maker)};
}

// Parameters whose dtypes always agree share a generic type. A trait then lists the sets of types that were built.
std::vector<std::string> choose_elements(const Kernel& kernel, size_t slot, RustLauncher& launcher) {
  std::vector<std::string> elements;
  std::map<std::vector<DType>, std::string> generics;
  std::vector<std::vector<std::string>> rows(kernel.variants.size());
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    std::vector<DType> column;
    column.reserve(rows.size());
    for (const Variant& variant : kernel.variants) column.push_back(variant.arguments[i].dtype);
    if (dtypes_of(kernel, i).size() == 1) {
      elements.push_back(rust_type(column.front()));
      continue;
    }
    const auto [generic, is_new] =
        generics.try_emplace(column, generics.empty() ? "T" : formatted("T{}", generics.size() + 1));
    elements.push_back(generic->second);
    if (!is_new) continue;
    launcher.generics.push_back(generic->second);
    for (size_t row = 0; row < rows.size(); ++row) rows[row].push_back(rust_type(column[row]));
  }
  if (generics.empty()) return elements;
  const auto tuple = [](const auto& types) { return types.size() == 1 ? types[0] : "(" + joined(types) + ")"; };
  std::set<std::string> built;
  for (const auto& row : rows) built.insert(tuple(row));
  std::string listed = joined(built);
  replace_all(listed, "::crosswarp::", "");
  const std::string trait = formatted("Types{}", slot);
  launcher.items = formatted(
      "\n/// What `{0}` was built for.\n#[rustfmt::skip]\n#[allow(dead_code)]\n"
      "#[diagnostic::on_unimplemented(message = \"`{0}` was not built for `{{Self}}`\", label = \"it takes {1}\")]\n"
      "pub trait {2} {{}}\n",
      kernel.name, listed, trait);
  for (const std::string& row : built) launcher.items += formatted("impl {} for {} {{}}\n", trait, row);
  for (const std::string& generic : launcher.generics)
    launcher.predicates.push_back(generic + ": ::crosswarp::Element");
  launcher.predicates.push_back(formatted("{}: {}", tuple(launcher.generics), trait));
  return elements;
}

// Its own, and then its parameters'.
std::string names_of(const Kernel& kernel) {
  return formatted(R"(("{}", &[{}]))", kernel.name,
                   joined(kernel.parameters, ", ", [](const Parameter& it) { return '"' + it.name + '"'; }));
}

std::string method_of(const RustLauncher& launcher, const std::string& name) {
  const auto each = [](const auto& items, std::string_view before, std::string_view after) {
    return joined(items, "", [&](const std::string& item) { return formatted("{}{}{}", before, item, after); });
  };
  return formatted(
      "\n{}    #[inline]\n{}    pub {}fn {}<'a{}>(\n        &'a self,\n{}    ) -> ::crosswarp::Launch<'a, {}>{} {{\n"
      "        {}\n    }}\n",
      launcher.docs, launcher.tracks_caller ? "    #[track_caller]\n" : "", launcher.is_unsafe ? "unsafe " : "", name,
      each(launcher.generics, ", ", ""), each(launcher.parameters, "        ", ",\n"), launcher.count,
      launcher.predicates.empty() ? "" : " where " + joined(launcher.predicates), launcher.body);
}

}  // namespace

bool is_reserved_in_rust(std::string_view name) { return is_listed(kReservedInRust, name); }

std::string rust_type(DType dtype) {
  return formatted("{}{}", dtype >= DType::C64 || dtype == DType::F16 || dtype == DType::BF16 ? "::crosswarp::" : "",
                   name_of(dtype));
}

std::vector<RustParameter> rust_parameters(std::span<const Parameter> parameters, std::span<const std::string> names,
                                           std::span<const std::string> elements, std::span<const Pair> pairs) {
  std::vector<RustParameter> all;
  all.reserve(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i)
    all.push_back(rust_parameter(parameters[i], names[i], elements[i], partners_of(i, parameters, pairs)));
  return all;
}

std::string rust_arguments(std::span<const RustParameter> parameters) {
  if (std::ranges::none_of(parameters, &RustParameter::is_paired))
    return "[" + joined(parameters, ", ", [](const RustParameter& it) { return it.argument; }) + "]";
  const auto result = [](const RustParameter& it) {
    return it.is_paired ? it.argument : formatted("::core::result::Result::Ok({})", it.argument);
  };
  return formatted("::crosswarp::__private::paired([{}])", joined(parameters, ", ", result));
}

RustLauncher rust_launcher(const Kernel& kernel, size_t slot) {
  // A signature is only text here: it cannot end the block, which rustdoc would otherwise go on to run.
  std::string signatures = signature_lines(kernel, "    /// ");
  std::erase(signatures, '`');
  RustLauncher launcher{.name = kernel.name,
                        .docs = formatted("    /// ```text\n{}    /// ```\n", signatures),
                        .is_unsafe = std::ranges::count(kernel.hints, unsafe_hint().key, &Hint::key) > 0,
                        .count = kernel.parameters.size()};
  std::vector<Pair> pairs;
  for (const Variant& variant : kernel.variants)
    pairs.insert(pairs.end(), variant.inplace.begin(), variant.inplace.end());
  const std::vector<RustParameter> parameters =
      rust_parameters(kernel.parameters, Scope(is_reserved_in_rust).take_all(kernel.parameters),
                      choose_elements(kernel, slot, launcher), pairs);
  for (const RustParameter& parameter : parameters) launcher.parameters.push_back(parameter.declaration);
  launcher.body = formatted("self.kernels[{}].with({})", slot, rust_arguments(parameters));
  return launcher;
}

std::string rust_module(const Manifest& manifest, std::vector<RustLauncher> launchers) {
  Scope scope(is_reserved_in_rust);
  scope.take("try_from");
  const std::vector<std::string> names = scope.take_all(launchers);
  std::string methods;
  for (size_t i = 0; i < launchers.size(); ++i) methods += method_of(launchers[i], names[i]);
  return formatted(kRustModule, manifest.name, joined(manifest.kernels, ", ", names_of), methods,
                   joined(launchers, "", [](const RustLauncher& launcher) { return launcher.items; }));
}

std::string rust_stubs(const Manifest& manifest) {
  std::vector<RustLauncher> launchers;
  launchers.reserve(manifest.kernels.size());
  for (const Kernel& kernel : manifest.kernels) launchers.push_back(rust_launcher(kernel, launchers.size()));
  return formatted("// {}\n\n{}", banner(manifest), rust_module(manifest, std::move(launchers)));
}

}  // namespace crosswarp::stubs
