#include "cli/module/launchers.h"

#include "abi/base/dtype.h"
#include "bindings/stubs/rust.h"
#include "cli/module/excerpt.h"

namespace crosswarp::hosting {
namespace {

using stubs::RustLauncher;
using stubs::RustParameter;
using Form = SourceParameter::Kind;

constexpr std::string_view kOurs = "::crosswarp::__private";

// What the host passes for a kernel's parameter.
struct Passing {
  Mode mode = Mode::Scalar;  // For any value.
  std::string type;          // Of the value, or of the tensor's elements.
};

// From the type as it is written, since the launcher of a generic kernel must exist before any instance does.
Passing passing_of(const std::string& type) {
  const Tokens tokens(type);
  const auto text = [&](size_t begin, size_t end) {
    return begin >= end ? "" : std::string(tokens[begin].text.begin(), tokens[end - 1].text.end());
  };
  const auto past_lifetime = [&](size_t at) {
    return tokens[at].text.starts_with('\'') ? at + (tokens.is(at + 1, ",") ? 2 : 1) : at;
  };
  if (tokens.is(0, "*")) return {tokens.is(1, "mut") ? Mode::InOut : Mode::In, text(2, tokens.size())};
  if (const size_t open = past_lifetime(1); tokens.is(0, "&") && tokens.is(open, "[")) {
    std::string last(tokens[tokens.size() - 2].text);
    if (!last.starts_with("DeviceAtomic") && !last.starts_with("BlockAtomic") && !last.starts_with("SystemAtomic"))
      return {Mode::In, text(open + 1, tokens.size() - 1)};
    last = last.substr(last.size() - 3);
    last[0] = static_cast<char>(std::tolower(last[0]));
    return {Mode::Atomic, last};
  }
  size_t name = 0;
  while (tokens.is(name, "::") || tokens.is(name + 1, "::")) ++name;
  if (tokens.is(name, "Uniform") && tokens.is(name + 1, "<")) return {Mode::Scalar, text(name + 2, tokens.size() - 1)};
  if (!stubs::is_listed(" DisjointSlice Piece View ", tokens[name].text) || !tokens.is(name + 1, "<"))
    return {Mode::Scalar, type};
  const size_t begin = past_lifetime(name + 2);
  size_t end = begin;
  while (end < tokens.size() && !tokens.is(end, ",") && !tokens.is(end, ">"))
    end = tokens.is(end, "<") ? tokens.after_angles(end) : tokens.after(end);
  return {tokens.is(name, "View") ? Mode::In : Mode::InOut, text(begin, end)};
}

Mode mode_of(const SourceParameter& parameter) {
  if (parameter.kind != Form::kTensor) return Mode::Scalar;
  return parameter.written && !parameter.exclusive ? Mode::Atomic : parameter.writable ? Mode::InOut : Mode::In;
}

bool holds_tensor(const SourceParameter& value) {
  return std::ranges::any_of(value.members,
                             [](const auto& it) { return it.kind == Form::kTensor || holds_tensor(it); });
}

// An argument for each number in a value, in the order of its derived contract.
void add_numbers(const SourceParameter& value, const std::string& expression, std::vector<RustParameter>& arguments) {
  if (value.kind == Form::kScalar) arguments.push_back({"", formatted("::crosswarp::Arg::scalar({})", expression)});
  for (size_t i = 0; i < value.members.size(); ++i) {
    const std::string& name = value.members[i].name;
    add_numbers(value.members[i],
                value.is_array ? formatted("{}[{}]", expression, i)
                : name.empty() ? formatted("({}).{}", expression, i)
                               : formatted("{}.r#{}", expression, name),
                arguments);
  }
}

void add_captures(const Closure& closure, const std::string& name, std::vector<RustParameter>& arguments) {
  for (const Capture& capture : closure.captures) {
    // Sound, since the same compiler has told this layout of this closure, and a borrow outlives the closure.
    const std::string value = formatted("unsafe {{ {}{}::captured::<{}{}>(&{}, {}) }}", capture.is_borrowed ? "*" : "",
                                        kOurs, capture.is_borrowed ? "&" : "", capture.type(), name, capture.offset);
    for (size_t i = 0; i < capture.length.value_or(1); ++i)
      arguments.push_back(
          {"", formatted("::crosswarp::Arg::scalar(({}){})", value, capture.length ? formatted("[{}]", i) : "")});
  }
}

// The parameters of a launcher that follows its function.
class ByFunction {
 public:
  // `entry` is that of a kernel that is not generic, which says what an alias stands for.
  ByFunction(const rust::Kernel& kernel, const rust::Entry* entry) : kernel_(kernel) {
    std::vector<Parameter> parameters;
    for (size_t i = 0; i < kernel.header.types.size(); ++i) {
      passings.push_back(passing_of(kernel.header.types[i]));
      parameters.push_back({.name = kernel.header.names[i].empty() ? formatted("arg{}", i) : kernel.header.names[i]});
    }
    for (size_t i = 0; entry != nullptr && i < entry->parameters.size(); ++i) {
      const SourceParameter& parameter = entry->parameters[i];
      Passing& passing = passings[entry->positions[i]];
      if (passing.mode != mode_of(parameter)) passing = {mode_of(parameter), stubs::rust_type(parameter.dtype.value())};
    }
    std::vector<std::string> types;
    for (size_t i = 0; i < parameters.size(); ++i) {
      parameters[i].mode = passings[i].mode;
      types.push_back(passings[i].type);
    }
    names_ = stubs::Scope(stubs::is_reserved_in_rust).take_all(parameters);
    declared = stubs::rust_parameters(parameters, names_, types, {});
  }

  std::vector<RustParameter> arguments(const rust::Entry& entry, const std::map<std::string, Closure>& closures) const {
    std::vector<RustParameter> all;
    for (size_t i = 0; i < entry.parameters.size(); ++i) {
      const size_t at = entry.positions[i];
      const SourceParameter& parameter = entry.parameters[i];
      const auto& [mode, type] = passings[at];
      if (mode != mode_of(parameter) || holds_tensor(parameter)) {
        fail_at(kernel_.where,
                "{}: the host cannot tell how to pass `{}` to a generic kernel: write its type out, with each "
                "tensor as a parameter of its own",
                kernel_.name, kernel_.header.types[at]);
      }
      if (mode != Mode::Scalar) {
        all.push_back(declared[at]);
      } else if (closures.contains(type)) {
        add_captures(closures.at(type), names_[at], all);
      } else {
        add_numbers(parameter, formatted("(*{}::known::<{}>(&{}))", kOurs, type, names_[at]), all);
      }
    }
    return all;
  }

  std::vector<Passing> passings;
  std::vector<RustParameter> declared;

 private:
  const rust::Kernel& kernel_;
  std::vector<std::string> names_;
};

std::vector<RustParameter> by_signature(const OpenKernel& open, RustLauncher& launcher) {
  const std::vector<Declaration>& declarations = open.contract->signature.parameters;
  std::vector<std::string> elements;
  for (const Declaration& it : declarations) {
    const std::optional<DType> dtype = dtype_named(it.type);
    if (!dtype && std::ranges::count(open.generics, it.type, &OpenGeneric::name) == 0) {
      fail_at(it.type_where, "{}: `types` gives {}, so it must give {} too, or else leave them all to the host",
              open.kernel.name, it.type, open.generics[0].name);
    }
    elements.push_back(dtype ? stubs::rust_type(*dtype) : it.type);
    if (!dtype) launcher.predicates.push_back(it.type + ": ::crosswarp::Element");
  }
  const std::vector<Parameter> parameters(declarations.begin(), declarations.end());
  return stubs::rust_parameters(parameters, stubs::Scope(stubs::is_reserved_in_rust).take_all(parameters), elements,
                                open.contract->inplace);
}

// Whether the launcher has been called with this instance's arguments.
std::string condition_for(const OpenKernel& open, const Instance& instance, const std::string& crate) {
  return joined(open.generics, " && ", [&](const OpenGeneric& generic) {
    if (const auto closure = instance.closures.find(generic.name); closure != instance.closures.end()) {
      return formatted("{}::is_closure_at::<{}>({}, {}, {}, {}, {})", kOurs, generic.name, literal(crate + "::"),
                       literal(closure->second.function), literal(closure->second.file.filename()),
                       closure->second.line, closure->second.bytes);
    }
    const std::string value = spelled(*find_constant(instance.generics, generic.name));
    return generic.constant_type.empty() ? formatted("{}::same::<{}, {}>()", kOurs, generic.name, value)
                                         : formatted("{} == {}", generic.name, value);
  });
}

size_t slot_of(const Manifest& manifest, const std::string& name) {
  return std::ranges::find(manifest.kernels, name, &Kernel::name) - manifest.kernels.begin();
}

void add_generics(const OpenKernel& open, RustLauncher& launcher) {
  for (const std::string& predicate : open.kernel.header.predicates) {
    if (find_constant(open.given, Tokens(predicate)[0].text) == nullptr) launcher.predicates.push_back(predicate);
  }
  for (const OpenGeneric& generic : open.generics) {
    launcher.generics.push_back(generic.declaration);
    launcher.tracks_caller |= !generic.closure_bounds.empty();
    if (generic.constant_type.empty() && generic.closure_bounds.empty())
      launcher.predicates.push_back(generic.name + ": 'static");
  }
}

// What it does before it chooses an instance.
std::string prologue_of(const Launchers& all, const OpenKernel& open) {
  if (!all.failure.empty())
    return formatted("const {{ ::core::assert!(false, \"{{}}\", {}) }}; ", literal(all.failure));
  if (all.marker.empty()) return "";
  const auto bare = [](const OpenGeneric& it) { return it.constant_type.empty() ? it.name : it.declaration; };
  return formatted("#[inline(never)] fn {0}{1}<{2}>() {{}} {0}{1}::<{3}>(); ", all.marker, open.kernel.name,
                   joined(open.generics, ", ", bare),
                   joined(open.generics, ", ", [](const OpenGeneric& it) { return it.name; }));
}

RustLauncher open_launcher(const Launchers& all, const OpenKernel& open) {
  const rust::Kernel& kernel = open.kernel;
  RustLauncher launcher{
      .name = open.contract ? open.contract->signature.name : kernel.name,
      .docs = formatted("/// Launches `{}`, which is built for the generic arguments that this crate gives it.\n",
                        kernel.name),
      .is_unsafe = kernel.header.is_unsafe};
  add_generics(open, launcher);
  const ByFunction function(kernel, nullptr);
  const std::vector<RustParameter> declared = open.contract ? by_signature(open, launcher) : function.declared;
  for (const RustParameter& parameter : declared) launcher.parameters.push_back(parameter.declaration);
  for (const auto& [mode, type] : function.passings) {
    if (mode != Mode::Scalar && !open.contract) launcher.predicates.push_back(type + ": ::crosswarp::DeviceCopy");
  }

  std::vector<std::vector<RustParameter>> arguments;
  for (const Instance& instance : open.instances) {
    arguments.push_back(open.contract ? declared
                                      : function.arguments(*all.entries.at(instance.name), instance.closures));
    launcher.count = std::max(launcher.count, arguments.back().size());
  }
  launcher.body = prologue_of(all, open);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Instance& instance = open.instances[i];
    const size_t count = arguments[i].size();
    const size_t slot = slot_of(all.manifest, instance.name);
    if (slot < all.manifest.kernels.size() && count < all.manifest.kernels[slot].parameters.size()) {
      fail_at(kernel.where,
              "{}: its derived contract takes `{}`, which a generic kernel's launcher cannot pass: write `threads` or "
              "`grid` in its #[launch_contract(...)], and for a constant a `signature`",
              kernel.name, all.manifest.kernels[slot].parameters[count].name);
    }
    arguments[i].resize(launcher.count, {"", "::crosswarp::Arg::omitted()"});
    launcher.body += formatted("if {} {{ {}return {}::instance(&self.kernels[{}], {}, {}); }} ",
                               condition_for(open, instance, all.crate), bindings_of(open, instance), kOurs, slot,
                               stubs::rust_arguments(arguments[i]), count);
  }
  const auto shown = [](const OpenGeneric& it) {
    return it.constant_type.empty() ? formatted("&::core::any::type_name::<{}>()", it.name) : "&" + it.name;
  };
  launcher.body += formatted("{}::no_instance(\"{}.{}\", &[{}])", kOurs, all.manifest.name, launcher.name,
                             joined(open.generics, ", ", shown));
  return launcher;
}

}  // namespace

std::string Launchers::text() const {
  std::vector<RustLauncher> launchers;
  std::set<std::string> instances;
  for (const OpenKernel& kernel : open) {
    launchers.push_back(open_launcher(*this, kernel));
    for (const Instance& instance : kernel.instances) instances.insert(instance.name);
  }
  std::map<std::string, const rust::Kernel*> functions;
  for (const rust::Kernel& kernel : records.kernels) functions[kernel.name] = &kernel;
  std::set<std::string> written;
  for (const rust::Contract& contract : records.contracts) {
    const Value* signature = find_key(std::get<Value::Table>(contract.keys.data), "signature");
    if (signature != nullptr) written.insert(parse_signature(*signature).name);
  }

  for (size_t slot = 0; slot < manifest.kernels.size(); ++slot) {
    const Kernel& kernel = manifest.kernels[slot];
    if (instances.contains(kernel.name)) continue;
    RustLauncher& launcher = launchers.emplace_back(stubs::rust_launcher(kernel, slot));
    if (written.contains(kernel.name)) continue;
    const rust::Kernel& function = *functions.at(kernel.name);
    if (!function.generics.empty() || function.header.module != module) continue;
    const rust::Entry& entry = records.entries.at(function.name);
    if (std::ranges::any_of(entry.parameters, holds_tensor)) continue;
    const ByFunction own(function, &entry);
    const std::vector<RustParameter> arguments = own.arguments(entry, {});
    if (arguments.size() < kernel.parameters.size()) continue;  // Its contract adds constants or a grid.
    launcher.parameters.clear();
    for (const RustParameter& parameter : own.declared) launcher.parameters.push_back(parameter.declaration);
    launcher.body = formatted("self.kernels[{}].with({})", slot, stubs::rust_arguments(arguments));
  }
  return stubs::rust_module(manifest, std::move(launchers));
}

}  // namespace crosswarp::hosting
