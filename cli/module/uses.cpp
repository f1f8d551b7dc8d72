#include "cli/module/uses.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "abi/base/dtype.h"
#include "bindings/stubs/rust.h"
#include "cli/module/slice.h"
#include "frontends/support/cpp_spelling.h"

namespace crosswarp::hosting {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

using Span = std::pair<size_t, size_t>;  // Of tokens.

// The generic arguments in a name such as `k<f32, a::B<u8, u8>>`.
std::vector<std::string> arguments_in(const std::string& name) {
  const Tokens tokens(name);
  std::vector<std::string> arguments(1);
  for (size_t at = 2; at + 1 < tokens.size();) {
    const size_t next = tokens.is(at, "<") ? tokens.after_angles(at) : tokens.after(at);
    if (tokens.is(at, ",")) arguments.emplace_back();
    for (; at < next; ++at) arguments.back() += at + 1 == next && tokens.is(at, ",") ? "" : tokens[at].text;
  }
  return arguments;
}

// The arguments of the call whose parenthesis is at `open`.
std::vector<Span> arguments_at(const Tokens& tokens, size_t open) {
  std::vector<Span> arguments;
  const size_t close = tokens[open].partner;
  for (size_t at = open + 1; at < close; ++at) {
    const size_t begin = at;
    at += tokens.is(at, "move") ? 1 : 0;
    if (tokens.is(at, "|")) {
      for (++at; at < close && !tokens.is(at, "|");) at = tokens.after(at);
    }
    while (at < close && !tokens.is(at, ","))
      at = tokens.are(at, {"::", "<"}) ? tokens.after_angles(at + 1) : tokens.after(at);
    arguments.emplace_back(begin, std::min(at, close));
  }
  return arguments;
}

std::string function_around(const Tokens& tokens, size_t token) {
  for (size_t at = token; at-- > 0;) {
    if (tokens.is(at, "fn") && tokens.is_word(at + 1) && read_item(tokens, at, tokens.size()).end > token)
      return std::string(tokens[at + 1].name());
  }
  return "";
}

// A number's type as generated code spells it, or nothing.
std::optional<std::string> number_named(std::string_view name) {
  if (name == "usize" || name == "isize") return std::string(name);
  const std::optional<DType> dtype = dtype_named(name);
  return dtype && is_scalar(*dtype) ? std::optional(stubs::rust_type(*dtype)) : std::nullopt;
}

class Uses {
 public:
  Uses(const std::string& crate, const fs::path& folder, CrateItems& items, Module& module, Demands& demands)
      : crate_(crate), folder_(folder), items_(items), module_(module), demands_(demands) {}

  void add(OpenKernel& kernel, const std::string& name, const json& closures) {
    const std::vector<std::string> arguments = arguments_in(name);
    Row row;
    std::map<std::string, Written> written;
    for (const OpenGeneric& generic : kernel.generics) {
      const std::string& argument = arguments.at(row.size());
      if (generic.closure_bounds.empty()) {
        row.push_back({generic.name, kernel.kernel.where, constant_for(kernel, generic, argument)});
        continue;
      }
      if (!closures.contains(generic.name)) {
        fail_at(kernel.kernel.where,
                "{}: the host passes `{}` for {}, but only a closure can be passed: write `|x| f(x)`",
                kernel.kernel.name, argument, generic.name);
      }
      const Written& found = written[generic.name] = find(kernel, generic, closures.at(generic.name));
      row.push_back({generic.name, kernel.kernel.where, formatted("{}::{}", found.item->parent->path(), found.name)});
    }
    Instance& instance = add_instance(kernel, std::move(row));
    for (const OpenGeneric& generic : kernel.generics) {
      if (generic.closure_bounds.empty()) continue;
      instance.closures[generic.name] = written.at(generic.name).closure;
      emit(written.at(generic.name), bindings_of(kernel, instance), generic.closure_bounds);
    }
  }

 private:
  struct Written {
    Closure closure;
    std::string name;
    Item* item = nullptr;
    Span tokens;
  };

  Constant constant_for(const OpenKernel& kernel, const OpenGeneric& generic, std::string argument) {
    int64_t number = 0;
    const char* end = std::to_address(argument.end());
    if (const auto read = std::from_chars(argument.data(), end, number); read.ptr == end && read.ec == std::errc())
      return number;
    if (argument == "true" || argument == "false") return argument == "true";
    if (argument.starts_with("crosswarp::")) {
      if (const auto dtype = dtype_named(argument.substr(argument.rfind(':') + 1))) return *dtype;
    }
    if (const auto dtype = dtype_named(argument)) return *dtype;
    const bool is_own = argument.starts_with(crate_ + "::");
    size_t at = 0;
    std::string path = is_own ? "crate" + argument.substr(crate_.size()) : argument;
    if (!generic.constant_type.empty() || !is_qualified_name(path) ||
        (is_own && resolve(module_, path_at(Tokens(path), at)) == nullptr)) {
      fail_at(
          kernel.kernel.where,
          "{}: the host gives `{}` for {}, but it must be a number, or a type that is declared outside any function "
          "and has no generic arguments. For another type, list an alias of it in #[kernel(..)]",
          kernel.kernel.name, argument, generic.name);
    }
    return demands_.paths.emplace_back(std::move(path));
  }

  Written find(const OpenKernel& kernel, const OpenGeneric& generic, const json& closure) {
    const std::string& name = kernel.kernel.name;
    const File* file = nullptr;
    std::set<int> lines;
    for (const json& place : closure.at("places")) {
      const File* own = items_.file_at(place.at(0).get<std::string>());
      if (own == nullptr) continue;
      if (file != nullptr && own != file)
        fail_at(kernel.kernel.where, "{}: two functions of one name pass it closures", name);
      file = own;
      lines.insert(place.at(1).get<int>());
    }
    const Location where =
        file == nullptr ? kernel.kernel.where : Location{file->path.lexically_proximate(folder_), *lines.rbegin()};
    if (closure.at("name").get<std::string>().find('<') != std::string::npos)
      fail_at(where, "{}: a closure for {} is written in a generic function, which the GPU's build cannot follow", name,
              generic.name);
    const std::vector<std::string>& types = kernel.kernel.header.types;
    const size_t position = std::ranges::find(types, generic.name) - types.begin();
    if (std::ranges::count(types, generic.name) != 1)
      fail_at(kernel.kernel.where, "{}: a closure must be one whole parameter, as in `f: {}`", name, generic.name);

    std::vector<Written> found;
    for (size_t at = 0; file != nullptr && at < file->tokens.size(); ++at) {
      const Tokens& tokens = file->tokens;
      const size_t open = tokens.are(at + 1, {"::", "<"}) ? tokens.after_angles(at + 2) : at + 1;
      if (!tokens.are(at - 1, {".", name}) || !tokens.is(open, "(")) continue;
      const std::vector<Span> arguments = arguments_at(tokens, open);
      if (arguments.size() != types.size()) continue;
      const size_t begin = arguments[position].first;
      if (!lines.contains(tokens[begin].line) || !(tokens.is(begin, "|") || tokens.are(begin, {"move", "|"}))) continue;
      found.push_back({{file->path, tokens[at].line, function_around(tokens, at), closure.at("bytes")},
                       "",
                       items_.item_at(*file, at),
                       arguments[position]});
    }
    if (found.empty() || found[0].item == nullptr)
      fail_at(where,
              "{0}: a closure for {1} must be written in the launcher's call, as in `module.{0}(move |x| x * k, ..)`",
              name, generic.name);
    Written& written = found[0];
    if (found.size() > 1 || !sites_.emplace(name, generic.name, file->path.filename(), written.closure.line).second)
      fail_at(where, "{}: several closures for {} come from this line: write each in a call on a line of its own", name,
              generic.name);
    written.name = formatted("__closure{}", sites_.size());
    const Words words = items_.words_in(file->tokens, written.tokens.first, written.tokens.second);
    for (size_t at = written.tokens.first; at < written.tokens.second; ++at) {
      if (file->tokens.is(at, "$") || file->tokens.is(at, "Self"))
        fail_at(where, "{}: the closure has `{}`, which means nothing outside the code around it", name,
                file->tokens[at].text);
    }
    check_scope(written, words, name, where);
    for (const json& capture : closure.at("captures"))
      written.closure.captures.push_back(read_capture(capture, words, name, where));
    return written;
  }

  // The closure leaves its function, where an item of the same name as one outside would be hidden from it.
  static void check_scope(const Written& written, const std::set<std::string_view>& words, const std::string& kernel,
                          const Location& where) {
    const Tokens& tokens = written.item->parent->file->tokens;
    const Item& function = written.item->innermost_at(written.tokens.first);
    for (size_t at = function.begin; at < function.end; ++at) {
      if (at == written.tokens.first) at = written.tokens.second;
      if (tokens.is(at, "track_caller"))
        fail_at(where, "{}: a closure is known by its line, which #[track_caller] on its function would hide", kernel);
      if (at < function.keyword + 2) continue;
      std::vector<std::string_view> names;
      if (stubs::is_listed(" const static fn struct enum union type trait mod ", tokens[at].text) &&
          !tokens.is(at - 1, "*"))
        names.push_back(tokens[at + 1].name());
      if (tokens.are(at, {"macro_rules", "!"})) names.push_back(tokens[at + 2].name());
      for (const Import& import : tokens.is(at, "use") ? imports_at(tokens, at) : std::vector<Import>{}) {
        // A trait is used without being named.
        const Item* named = resolve(*written.item->parent, import.path);
        const bool may_be_trait =
            named != nullptr ? named->kind == Item::Kind::kTrait : import.name == "_" || is_always_kept(import);
        if (may_be_trait && import.name != "*")
          fail_at(where, "{}: the closure may use the trait that line {} imports inside a function: move that outside",
                  kernel, tokens[at].line);
        names.push_back(import.name);
      }
      for (const std::string_view name : names) {
        if (name != "*" && (!words.contains(name) || name == "(" || name == "{" || name == "_")) continue;
        fail_at(where, "{}: the closure may use `{}`, which line {} declares inside a function: move that outside",
                kernel, name, tokens[at].line);
      }
    }
  }

  static Capture read_capture(const json& described, const std::set<std::string_view>& words, const std::string& kernel,
                              const Location& where) {
    constexpr std::string_view kBorrowed = "_ref__";
    Capture capture{.name = described.at("name"), .offset = described.at("offset")};
    json type = described.at("type");
    const std::string whole = type.at("name");
    capture.is_borrowed = capture.name.starts_with(kBorrowed);
    if (capture.is_borrowed) capture.name.erase(0, kBorrowed.size());
    if (capture.is_borrowed && !whole.starts_with("&mut ")) type = json(type.at("element"));
    if (!words.contains(capture.name) || capture.name == "self") {
      replace_all(capture.name, "__", ".");
      fail_at(where, "{}: the closure captures `{}`, but can capture only whole variables: copy it into one first",
              kernel, capture.name);
    }
    if (type.contains("element") && type.at("name").get<std::string>().empty() && type.at("element").at("bytes") != 0) {
      capture.length = type.at("bytes").get<size_t>() / type.at("element").at("bytes").get<size_t>();
      type = json(type.at("element"));
    }
    const std::optional<std::string> number = number_named(type.at("name").get<std::string>());
    if (!number) {
      fail_at(where, "{}: the closure captures `{}` as `{}`, but can capture only numbers, and arrays of them, to read",
              kernel, capture.name, whole.empty() ? "an array" : whole);
    }
    capture.number = *number;
    return capture;
  }

  // A trait stands for the kernel's bounds, which mean something only in the kernel's module.
  void emit(const Written& written, const std::string& bindings, const std::string& bounds) {
    demands_.appended += formatted(
        "pub mod {0}_bounds {{ use super::*; {1}pub trait Bounds: {2} {{}} impl<__F: {2}> Bounds for __F {{}} }} ",
        written.name, bindings, bounds);
    const std::vector<Capture>& captures = written.closure.captures;
    const std::string names = joined(captures, "", [](const Capture& it) { return formatted("r#{}, ", it.name); });
    const std::string types = joined(captures, "", [](const Capture& it) { return it.type() + ", "; });
    Module& module = *written.item->parent;
    const bool moves = module.file->tokens.is(written.tokens.first, "move");
    demands_.fragments.push_back(
        {written.item, written.tokens.first, written.tokens.second,
         formatted("pub type {0} = ({1}); pub fn {0}(({2}): {0}) -> impl {3}::{0}_bounds::Bounds {{ {4}", written.name,
                   types, names, module_.path(), moves ? "" : "move "),
         " }"});
  }

  const std::string& crate_;
  const fs::path& folder_;
  CrateItems& items_;
  Module& module_;
  Demands& demands_;
  std::set<std::tuple<std::string, std::string, std::string, int>> sites_;
};

}  // namespace

void add_uses(const LlvmStage::Pairs& uses, const std::string& crate, const fs::path& folder, CrateItems& items,
              Module& module, Demands& demands, std::vector<OpenKernel>& kernels) {
  Uses found(crate, folder, items, module, demands);
  for (const auto& [name, closures] : std::set(uses.begin(), uses.end())) {
    const auto is_it = [&](const OpenKernel& it) { return it.kernel.name == name.substr(0, name.find('<')); };
    if (const auto kernel = std::ranges::find_if(kernels, is_it); kernel != kernels.end())
      found.add(*kernel, name, json::parse(closures));
  }
}

}  // namespace crosswarp::hosting
