#include "cli/module/generics.h"

#include "abi/base/dtype.h"
#include "bindings/stubs/rust.h"
#include "cli/module/tokens.h"
#include "frontends/contract/refusal.h"
#include "frontends/rust/derive.h"

namespace crosswarp::hosting {
namespace {

const Value* first_contract(const rust::Records& records, const rust::Kernel& kernel) {
  const auto found = std::ranges::find(records.contracts, kernel.name, &rust::Contract::function);
  return found == records.contracts.end() ? nullptr : &found->keys;
}

// On one line, since generated code must not move the user's.
std::string after_colon(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text.find(':') == std::string::npos ? "" : text.substr(text.find(':') + 1);
}

OpenGeneric describe_generic(const rust::Kernel& kernel, size_t index) {
  OpenGeneric generic{kernel.generics[index], kernel.header.generics[index]};
  if (Tokens(generic.declaration).is(0, "const")) {
    generic.constant_type = after_colon(generic.declaration);
    return generic;
  }
  std::string bounds = after_colon(generic.declaration);
  for (const std::string& predicate : kernel.header.predicates) {
    if (Tokens(predicate).are(0, {generic.name, ":"})) bounds += (bounds.empty() ? "" : " + ") + after_colon(predicate);
  }
  const Tokens tokens(bounds);
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (stubs::is_listed(" Fn FnMut FnOnce ", tokens[at].text)) generic.closure_bounds = bounds;
  }
  return generic;
}

}  // namespace

std::optional<Contract> written_contract(const rust::Records& records, const rust::Kernel& kernel) {
  const Value* written = first_contract(records, kernel);
  if (written == nullptr || find_key(std::get<Value::Table>(written->data), "signature") == nullptr)
    return std::nullopt;
  Value keys = *written;
  rust::Requirements unused;
  in_kernel(kernel.name, [&] { rust::translate_oxide_keys(keys, unused); });
  return parse_contract(keys, {});
}

std::vector<OpenKernel> open_kernels(const rust::Records& records, const std::string& module) {
  std::vector<OpenKernel> all;
  for (const rust::Kernel& kernel : records.kernels) {
    if (kernel.header.module != module) continue;
    OpenKernel open{kernel, {}, written_contract(records, kernel)};
    if (const Value* keys = first_contract(records, kernel))
      open.given = in_kernel(kernel.name, [&] { return rust::rows_of({}, *keys); }).front();
    for (size_t i = open.contract ? open.contract->entry.template_arguments.size() : 0; i < kernel.generics.size();
         ++i) {
      if (find_constant(open.given, kernel.generics[i]) == nullptr)
        open.generics.push_back(describe_generic(kernel, i));
    }
    if (open.generics.empty()) continue;
    for (const OpenGeneric& generic : open.generics) {
      if (generic.closure_bounds.empty() || !open.contract) continue;
      fail_at(kernel.where, "{}: it takes a closure, whose captures no `signature` can name: leave that key out",
              kernel.name);
    }
    for (const std::string& type : kernel.listed) {
      if (open.generics.size() > 1 || open.generics[0].name != kernel.generics[0]) break;
      const std::optional<DType> dtype = dtype_named(type);
      add_instance(open, {{kernel.generics[0], kernel.where, dtype ? Constant(*dtype) : Constant(type)}});
    }
    all.push_back(std::move(open));
  }
  return all;
}

Instance& add_instance(OpenKernel& kernel, Row generics) {
  std::string name = kernel.contract ? kernel.contract->signature.name : kernel.kernel.name;
  name += '_';
  for (const NamedConstant& generic : generics) {
    const std::string text = spelled(generic.value);
    name += '_' + text.substr(text.find_first_not_of('_', text.rfind(':') + 1));
  }
  std::ranges::replace_if(name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; }, '_');
  for (;; name += '_') {
    const auto found = std::ranges::find(kernel.instances, name, &Instance::name);
    if (found == kernel.instances.end()) return kernel.instances.emplace_back(Instance{{name, std::move(generics)}});
    if (label_of(found->generics) == label_of(generics)) return *found;
  }
}

std::string spelled(const Constant& argument) {
  return std::visit(
      []<class Type>(const Type& value) {
        if constexpr (std::is_same_v<Type, DType>) {
          return stubs::rust_type(value);
        } else {
          return formatted("{}", value);
        }
      },
      argument);
}

std::string bindings_of(const OpenKernel& kernel, const Instance& instance) {
  std::string text;
  for (const OpenGeneric& generic : kernel.generics) {
    if (!generic.closure_bounds.empty()) continue;
    const std::string value = spelled(*find_constant(instance.generics, generic.name));
    text += generic.constant_type.empty()
                ? formatted("type {} = {}; ", generic.name, value)
                : formatted("const {}: {} = {}; ", generic.name, generic.constant_type, value);
  }
  return text;
}

}  // namespace crosswarp::hosting
