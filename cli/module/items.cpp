#include "cli/module/items.h"

#include <algorithm>

#include "abi/base/environment.h"
#include "bindings/stubs/interface.h"
#include "frontends/support/source_text.h"

namespace crosswarp::hosting {
namespace {

namespace fs = std::filesystem;
using stubs::is_listed;

constexpr size_t kMaxDepth = 128;  // Of modules, and of a `use`'s braces.
constexpr size_t kMaxModules = 65536;

void read_tree(const Tokens& tokens, size_t at, Path path, std::vector<Import>& imports, size_t depth) {
  const size_t begin = at;
  for (; tokens.is_word(at) || tokens.is(at, "::"); ++at) {
    if (tokens.is(at, "as")) break;
    if (tokens.is_word(at) && (path.empty() || !tokens.is(at, "self"))) path.push_back(tokens[at].name());
  }
  if (tokens.is(at, "{") && depth < kMaxDepth) {
    for (size_t part = at + 1; part < tokens[at].partner; ++part) {
      read_tree(tokens, part, path, imports, depth + 1);
      while (part < tokens[at].partner && !tokens.is(part, ",")) part = tokens.after(part);
    }
    return;
  }
  if (path.empty()) return;
  at += tokens.is(at, "as") ? 1 : 0;
  const std::string_view name = tokens.is_word(at) || tokens.is(at, "*") ? tokens[at].name() : path.back();
  imports.push_back({std::move(path), name, begin});
}

Item::Kind kind_at(const Tokens& tokens, size_t at) {
  using enum Item::Kind;
  const std::string_view word = tokens[at].text;
  if (tokens.are(at, {"extern", "crate"})) return kCrate;
  if (tokens.are(at, {"macro_rules", "!"})) return kMacro;
  if (is_listed(" struct enum union type ", word) && tokens.is_word(at + 1)) return kType;
  static const std::map<std::string_view, Item::Kind> kKinds{{"fn", kFunction}, {"const", kValue},   {"static", kValue},
                                                             {"trait", kTrait}, {"impl", kImpl},     {"mod", kModule},
                                                             {"use", kUse},     {"extern", kForeign}};
  return kKinds.contains(word) ? kKinds.at(word) : kCall;
}

// Past `pub`, `const`, `unsafe`, `extern "C"` and the like.
size_t keyword_from(const Tokens& tokens, size_t at) {
  if (tokens.is(at, "pub")) at = tokens.is(at + 1, "(") ? tokens.after(at + 1) : at + 1;
  while (true) {
    const size_t next = at + (tokens.is(at, "extern") && tokens[at + 1].kind == Token::Kind::kLiteral ? 2 : 1);
    if (!is_listed(" const async unsafe safe default extern ", tokens[at].text) ||
        !is_listed(" fn const async unsafe extern impl trait static mod ", tokens[next].text)) {
      return at;
    }
    at = next;
  }
}

std::string_view unquoted(std::string_view text) { return text.substr(1, text.size() - 2); }

// What each `path = ".."` in its attributes says. An empty one stands for the usual place, unless that is ruled out.
std::vector<std::string_view> written_paths(const Tokens& tokens, const Item& item) {
  std::vector<std::string_view> paths;
  bool is_certain = false;
  for (size_t at = item.begin; at < item.head; ++at) {
    if (!tokens.are(at, {"path", "="}) || !tokens[at + 2].text.starts_with('"')) continue;
    paths.push_back(unquoted(tokens[at + 2].text));
    is_certain |= tokens.is(at - 1, "[");
  }
  if (!is_certain) paths.emplace_back();
  return paths;
}

// The path in an `include!` of strings and `env!`s. Empty for any other item.
std::string included_path(const Tokens& tokens, const Item& item) {
  if (item.kind != Item::Kind::kCall || !tokens.are(item.keyword, {"include", "!"})) return "";
  std::string path;
  for (size_t at = item.keyword + 2; at < item.end; ++at) {
    const std::string_view text = tokens[at].text;
    if (tokens.is_word(at) && text != "concat" && text != "env") return "";
    if (!text.starts_with('"')) continue;
    path += tokens.is(at - 3, "env") ? environment_variable(std::string(unquoted(text)).c_str()) : unquoted(text);
  }
  return path;
}

}  // namespace

Item read_item(const Tokens& tokens, size_t at, size_t end) {
  using enum Item::Kind;
  if (tokens.are(at, {"#", "!", "["}))
    return {.kind = kInnerAttribute, .name = tokens[at + 3].text, .begin = at, .end = tokens.after(at + 2)};
  Item item{.begin = at};
  bool is_for_tests = false;
  for (; tokens.are(at, {"#", "["}); at = tokens.after(at + 1)) {
    item.is_for_host |= tokens.are(at + 2, {"cfg", "(", "not", "(", "target_arch", "=", "\"nvptx64\""}) ||
                        tokens.are(at + 2, {"test", "]"});
    item.is_conditional |= tokens[at + 2].text.starts_with("cfg");
    is_for_tests |= tokens.are(at + 2, {"cfg", "(", "test", ")"});
  }
  item.head = at;
  item.keyword = keyword_from(tokens, at);
  item.kind = kind_at(tokens, item.keyword);
  item.is_for_host |= is_for_tests && item.kind == kModule;
  const bool has_no_body = item.kind == kValue || item.kind == kUse || tokens.is(item.keyword, "type");
  for (at = item.keyword; at < end && !tokens.is(at, ";") && (has_no_body || !tokens.is(at, "{"));)
    at = !has_no_body && tokens.is(at, "<") ? tokens.after_angles(at) : tokens.after(at);
  item.body = at;
  item.end = std::min(tokens.after(at), end);
  for (size_t in = item.keyword; item.kind == kImpl && in < item.body && item.of_trait == 0; ++in)
    item.of_trait = tokens.is(in, "for") && !tokens.is(in + 1, "<") ? in : 0;
  if (item.kind == kUse) item.imports = imports_at(tokens, item.keyword);
  if (item.kind == kCrate) item.name = tokens[at - 1].name();
  if (item.kind == kMacro) item.name = tokens[item.keyword + 2].name();
  if (item.kind <= kTrait || item.kind == kModule)
    item.name = tokens[item.keyword + (tokens.is(item.keyword + 1, "mut") ? 2 : 1)].name();
  return item;
}

std::vector<Import> imports_at(const Tokens& tokens, size_t keyword) {
  std::vector<Import> imports;
  read_tree(tokens, keyword + 1, {}, imports, 0);
  return imports;
}

Item& Item::innermost_at(size_t token) {
  const auto member =
      std::ranges::find_if(members, [&](const Item& it) { return it.begin <= token && token < it.end; });
  return member != members.end() ? *member : *this;
}

std::string Module::path() const {
  return parent() == nullptr ? "crate" : formatted("{}::{}", parent()->path(), scope->declaration->name);
}

CrateItems::CrateItems(const fs::path& root) : CrateItems(root, read_file(root, kMaxSourceBytes)) {}

CrateItems::CrateItems(const fs::path& root, std::string text) {
  const File& file = files_.emplace_back(root, std::move(text));
  read_module(add_module(&file, nullptr, nullptr), 0, file.tokens.size(), root.parent_path(), 0);
}

void CrateItems::read_module(Module& module, size_t begin, size_t end, const fs::path& folder, size_t depth) {
  const File& file = *module.file;
  if (depth > kMaxDepth || modules_.size() > kMaxModules)
    fail_at({file.path}, "a crate may have {} modules, nested {} deep", kMaxModules, kMaxDepth);
  for (size_t at = begin; at < end;) {
    Item item = read_item(file.tokens, at, end);
    at = std::max(item.end, at + 1);
    add_item(module, std::move(item), folder, depth);
  }
}

Module& CrateItems::add_module(const File* file, Item* declaration, Module* scope) {
  Module& module = modules_.emplace_back(file, declaration);
  module.scope = scope != nullptr ? scope : &module;
  module.scope->parts.push_back(&module);
  return module;
}

void CrateItems::read_file_of(Module& module, const fs::path& path, const fs::path& folder, size_t depth) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return;
  // Several modules may be one file.
  const auto known = std::ranges::find(files_, path.lexically_normal(), &File::path);
  module.file =
      known != files_.end() ? &*known : &files_.emplace_back(path.lexically_normal(), read_file(path, kMaxSourceBytes));
  read_module(module, 0, module.file->tokens.size(), folder, depth + 1);
}

void CrateItems::add_item(Module& module, Item read, const fs::path& folder, size_t depth) {
  using enum Item::Kind;
  const Tokens& tokens = module.file->tokens;
  Item& item = module.items.emplace_back(std::move(read));
  item.parent = &module;
  if (item.kind == kMacro) macros_.emplace(item.name, &item);
  if (item.kind == kImpl || item.kind == kTrait || item.kind == kForeign) {
    for (size_t at = item.body + 1; at + 1 < item.end; at = std::max(item.members.back().end, at + 1)) {
      item.members.push_back(read_item(tokens, at, item.end - 1));
      item.members.back().parent = &module;
      if (item.kind == kForeign) module.scope->named.emplace(item.members.back().name, &item);
    }
  }
  if (!item.name.empty() && item.kind != kInnerAttribute) module.scope->named.emplace(item.name, &item);
  for (const Import& import : item.imports) module.scope->imported.emplace(import.name, std::pair(&item, &import));
  const fs::path beside = module.file->path.parent_path();
  if (const fs::path path = beside / included_path(tokens, item); path.has_filename() && !is_missing(path))
    return read_file_of(*(item.module = &add_module(module.file, &item, module.scope)), path, path.parent_path(),
                        depth);
  if (item.kind != kModule) return;

  for (auto [other, last] = module.scope->named.equal_range(item.name); other != last && item.module == nullptr;
       ++other)
    item.module = other->second->kind == kModule ? other->second->module : nullptr;
  const bool is_inline = module.declaration != nullptr && module.declaration->parent->file == module.file;
  for (const std::string_view written : written_paths(tokens, item)) {
    Module& inner = add_module(module.file, &item, item.module);
    item.module = inner.scope;
    const fs::path own = written.empty() ? folder / item.name : (is_inline ? folder : beside) / written;
    if (tokens.is(item.body, "{")) return read_module(inner, item.body + 1, item.end - 1, own, depth + 1);
    const fs::path flat = own.native() + ".rs";
    read_file_of(inner,
                 !written.empty()   ? own
                 : is_missing(flat) ? own / "mod.rs"
                                    : flat,
                 written.empty() ? own : own.parent_path(), depth);
  }
}

Words CrateItems::words_in(const Tokens& tokens, size_t begin, size_t end) const {
  Words words;
  std::set<const Item*> seen;
  for (std::vector<std::tuple<const Tokens*, size_t, size_t>> left{{&tokens, begin, end}}; !left.empty();) {
    const auto [own, first, last] = left.back();
    left.pop_back();
    for (size_t at = first; at < last; ++at) {
      if (!own->is_word(at) || own->is(at - 1, "$")) continue;
      words.insert((*own)[at].name());
      for (auto [it, stop] = macros_.equal_range((*own)[at].name()); it != stop && own->is(at + 1, "!"); ++it) {
        const Item& macro = *it->second;
        if (seen.insert(&macro).second) left.emplace_back(&macro.parent->file->tokens, macro.keyword + 3, macro.end);
      }
    }
  }
  return words;
}

const File* CrateItems::file_at(const fs::path& path) const {
  const auto found = std::ranges::find_if(files_, [&](const File& file) { return is_same_file(file.path, path); });
  return found == files_.end() ? nullptr : &*found;
}

Item* CrateItems::item_at(const File& file, size_t token) {
  Item* innermost = nullptr;
  for (Module& module : modules_) {
    if (module.file != &file) continue;
    for (Item& item : module.items) {
      if (item.begin <= token && token < item.end && (innermost == nullptr || item.begin > innermost->begin))
        innermost = &item;
    }
  }
  return innermost;
}

Module* CrateItems::module_named_at(const File& file, size_t token) {
  Item* item = item_at(file, token);
  if (item == nullptr || !file.tokens.is(token - 1, "mod") || !file.tokens.is(token + 1, "{")) return nullptr;
  if (item->keyword + 1 == token) return *std::ranges::find(item->module->parts, item, &Module::declaration);
  if (item->kind != Item::Kind::kFunction) return nullptr;
  // Nothing outside the function can name it.
  Item& local = item->parent->items.emplace_back(read_item(file.tokens, token - 1, item->end));
  local.parent = item->parent;
  local.module = &add_module(&file, &local, nullptr);
  read_module(*local.module, local.body + 1, local.end - 1, file.path.parent_path(), 0);
  return local.module;
}

}  // namespace crosswarp::hosting
