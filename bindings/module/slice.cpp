#include "bindings/module/slice.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "abi/base/format.h"
#include "bindings/stubs/rust.h"

namespace crosswarp::hosting {
namespace {

using enum Item::Kind;
using stubs::is_listed;

constexpr size_t kMaxImports = 64;  // In a chain.
// What only a host has. An `impl` of a trait that names one is left out.
constexpr std::string_view kHostNames =
    " Arc Box Device Error HashMap Rc Stream String Tensor TensorRef Vec eprintln format println to_string to_vec vec ";
constexpr std::string_view kPrimitives = " bool char f32 f64 i128 i16 i32 i64 i8 isize str u128 u16 u32 u64 u8 usize ";

// Whether an import can matter though nothing names it: a glob, or a trait, of what the GPU has.
bool is_always_kept(const Import& import) {
  const Path& path = import.path;
  if (path[0] == "crosswarp") return import.name == "*" || path.back() == "Float" || path.back() == "Number";
  return path[0] == "core" ||
         (path[0] == "std" && path.size() > 1 && is_listed(" ops cmp convert iter f32 f64 ", path[1]));
}

// The path that begins at `at`, which moves to its last segment.
Path path_at(const Tokens& tokens, size_t& at) {
  Path path{tokens[at].name()};
  while (tokens.is(at + 1, "::") && tokens.is_word(at + 2)) path.push_back(tokens[at += 2].name());
  return path;
}

bool begins_path(const Tokens& tokens, size_t at) {
  return tokens.is_word(at) && !tokens.is(at - 1, ".") && !tokens.is(at - 1, "$") && !tokens.are(at - 2, {">", "::"});
}

// The names that look like those of variables, parameters or fields. They keep no function of the same name.
std::set<std::string_view> locals_in(const Tokens& tokens, size_t begin, size_t end) {
  std::set<std::string_view> locals;
  for (size_t at = begin; at < end; ++at) {
    if (tokens.is(at + 1, ":") || tokens.is(at - 1, "|")) locals.insert(tokens[at].name());
    if (!tokens.is(at, "let") && !tokens.is(at, "for")) continue;
    for (size_t in = at + 1; in < end && !is_listed(" = ; in { ", tokens[in].text); ++in)
      locals.insert(tokens[in].name());
  }
  return locals;
}

}  // namespace

Slice::Slice(CrateItems& crate, Module& kernels) : crate_(crate), kernels_(kernels) {
  for (Module& module : crate.modules()) {
    for (Item& item : module.items) {
      if (item.kind == kMacro) macros_.emplace(item.name, &item);
    }
  }
  open(kernels, true);
  keep_whole(kernels);
}

Slice::Edits& Slice::edits_of(const File& file) {
  Edits& edits = edits_[&file];
  edits.is_kept.resize(file.tokens.size());
  return edits;
}

void Slice::mark(const Module& module, size_t begin, size_t end, bool is_kept) {
  std::vector<bool>& marks = edits_of(*module.file).is_kept;
  for (size_t at = begin; at < std::min(end, marks.size()); ++at) marks[at] = is_kept;
}

void Slice::open(Module& module, bool is_present) {
  const bool is_new = opened_.insert(&module).second;
  if (const Item* item = module.declaration; item != nullptr && (is_new || is_present)) {
    Module& around = *item->parent;
    open(around, is_present);
    const Tokens& tokens = around.file->tokens;
    for (size_t at = item->begin; at < item->head; at = tokens.after(at + 1)) {
      const bool is_kept =
          is_listed(" path macro_use allow ", tokens[at + 2].text) || (!is_present && tokens.is(at + 2, "cfg"));
      mark(around, at, tokens.after(at + 1), is_kept);
    }
    mark(around, item->head, item->body + 1);
    mark(around, item->end - 1, item->end);
    // Generated code reaches into it from the kernels' module.
    if (is_present && item->head == item->keyword) edits_of(*around.file).before[item->head] = "pub(crate) ";
  }
  if (!is_new) return;
  edits_of(*module.file);
  for (Item& item : module.items) {
    if (item.kind == kInnerAttribute && is_listed(" feature recursion_limit allow ", item.name))
      mark(module, item.begin, item.end);
    if (item.kind == kCrate && item.name == "crosswarp") keep(item);
    for (const Import& import : item.imports) {
      if (is_always_kept(import) || (import.name == "*" && module_at(module, import.path) != nullptr))
        keep(item, import);
    }
  }
}

void Slice::keep_whole(Module& module) {
  for (Item& item : module.items) {
    if (item.is_for_host || item.kind == kInnerAttribute) continue;
    keep(item);
    if (item.kind == kModule) keep_whole(*item.module);
    for (const Import& import : item.imports) keep(item, import);
    for (Item& member : item.members) keep(member);
  }
}

void Slice::keep(Item& item) {
  if (item.is_for_host || item.kind == kUse || !kept_.insert(&item).second) return;
  Module& module = *item.parent;
  if (item.kind == kModule) return open(*item.module);
  open(module);
  const Tokens& tokens = module.file->tokens;
  if (item.kind == kCrate) outside_.insert(tokens[item.keyword + 2].name());
  // An inherent `impl` keeps only the members that are named.
  const auto is_for = [&](size_t at) { return tokens.is(at, "for") && !tokens.is(at + 1, "<"); };
  const bool is_inherent =
      item.kind == kImpl && std::ranges::none_of(std::views::iota(item.keyword, item.body), is_for);
  const size_t end = is_inherent ? item.body + 1 : item.end;
  mark(module, item.begin, end);
  mark(module, item.end - 1, item.end);
  waiting_.emplace_back([=, this, &module, &item] { scan(module, item.begin, end); });
}

void Slice::keep(Item& use, const Import& import) {
  if (use.is_for_host || !kept_imports_.insert(&import).second) return;
  Module& module = *use.parent;
  if (kept_.insert(&use).second) {
    // Each leaf that is kept is written with its whole path, since a prefix that is left over may not exist.
    mark(module, use.begin, use.keyword + 1);
    mark(module, use.end - 1, use.end);
    edits_of(*module.file).after[use.keyword] = " {";
    edits_of(*module.file).before[use.end - 1] = "}";
  }
  const auto raw = [](std::string_view word) {
    const bool is_keyword =
        stubs::is_reserved_in_rust(word) && !is_listed(" crate self super Self _ Err None Ok Some ", word);
    return formatted("{}{}", is_keyword ? "r#" : "", word);
  };
  const std::string name = import.name == "*"                  ? "::*"
                           : import.name == import.path.back() ? ""
                                                               : " as " + raw(import.name);
  edits_of(*module.file).before[import.begin] += formatted("{}{}, ", joined(import.path, "::", raw), name);
  open(module);
  waiting_.emplace_back([this, &module, &import] { follow(module, import.path); });
}

void Slice::scan(Module& module, size_t begin, size_t end) {
  const Tokens& tokens = module.file->tokens;
  const std::set<std::string_view> locals = locals_in(tokens, begin, end);
  for (size_t at = begin; at < end; ++at) {
    const std::string_view included = tokens[at + 3].text;
    // The copy is in another folder.
    if (tokens[at].text.starts_with("include") && tokens.is(at + 1, "!") && included.starts_with('"') &&
        !included.starts_with("\"/")) {
      const std::string folder = nlohmann::json(module.file->path.parent_path().native() + "/").dump();
      edits_of(*module.file).before[at + 3] = formatted("::core::concat!({}, ", folder);
      edits_of(*module.file).after[at + 3] = ")";
    }
    if (tokens.is(at, "use")) {
      for (const Import& import : imports_at(tokens, at)) {
        follow(module, import.path);
        if (Module* all = import.name == "*" ? module_at(module, import.path) : nullptr) {
          for (size_t in = at; in < end; ++in) want(*all, tokens[in].name(), locals.contains(tokens[in].name()));
        }
      }
    }
    if (tokens.is_word(at) && !begins_path(tokens, at)) members_.insert(tokens[at].name());
    if (!begins_path(tokens, at)) continue;
    const Path path = path_at(tokens, at);
    members_.insert(path.begin() + 1, path.end());
    follow(module, path,
           path.size() == 1 && !tokens.is(at + 1, "(") && !tokens.is(at + 1, "::") && locals.contains(path[0]));
    if (!tokens.is(at + 1, "!")) continue;
    for (auto [macro, last] = macros_.equal_range(path.back()); macro != last; ++macro) {
      Item& item = *macro->second;
      keep(item);
      // Its names mean what they do where it is called.
      const Tokens& own = item.parent->file->tokens;
      for (size_t in = item.body; item.parent != &module && in < item.end; ++in) want(module, own[in].name(), false);
    }
  }
}

void Slice::follow(Module& module, const Path& path, bool may_be_local) {
  if (!want(module, path[0], may_be_local) && (path.size() > 1 || !may_be_local)) outside_.insert(path[0]);
  for (size_t size = 1; size <= path.size(); ++size) {
    Module* inside = module_at(module, {path.begin(), path.begin() + static_cast<ptrdiff_t>(size)});
    if (inside == nullptr) return;
    open(*inside);
    if (size < path.size()) want(*inside, path[size], false);
  }
}

bool Slice::want(Module& module, std::string_view name, bool may_be_local) {
  const auto [known, is_new] = wanted_.try_emplace({&module, name, may_be_local}, false);
  bool& is_found = known->second;
  if (!is_new) return is_found;
  if (name == "_" || name == "*") return false;
  for (auto [it, last] = module.named.equal_range(name); it != last; ++it) {
    if (may_be_local && it->second->kind == kFunction) continue;
    keep(*it->second);
    is_found = true;
  }
  for (auto [it, last] = module.imported.equal_range(name); it != last && !may_be_local; ++it) {
    keep(*it->second.first, *it->second.second);
    is_found = true;
  }
  // A local may hide a function, but not a constant, which may be in a pattern.
  if (may_be_local && !is_found && module.imported.contains(name) &&
      std::isupper(static_cast<unsigned char>(name[0])) != 0)
    is_found = want(module, name, false);
  if (is_found) return true;
  for (auto [it, last] = module.imported.equal_range("*"); it != last; ++it) {
    const auto [use, glob] = it->second;
    if (Module* all = module_at(module, glob->path)) {
      is_found |= want(*all, name, may_be_local);
    } else if (const Item* variants = resolve(module, glob->path)) {
      const auto is_it = [&](size_t at) { return variants->parent->file->tokens.is(at, name); };
      if (std::ranges::any_of(std::views::iota(variants->body, variants->end), is_it)) keep(*use, *glob);
    }
  }
  return is_found;
}

Item* Slice::lookup(Module& module, std::string_view name, std::set<const Module*>& seen, size_t depth) {
  if (!seen.insert(&module).second) return nullptr;
  for (auto [it, last] = module.named.equal_range(name); it != last; ++it) {
    if (it->second->kind != kFunction && it->second->kind != kValue && it->second->kind != kMacro) return it->second;
  }
  for (auto [it, last] = module.imported.equal_range(name); it != last; ++it) {
    const Path& path = it->second.second->path;
    if (Item* item = path[0] == name ? nullptr : resolve(module, path, depth + 1)) return item;
  }
  if (module.imported.contains(name)) return nullptr;
  for (auto [it, last] = module.imported.equal_range("*"); it != last; ++it) {
    const Path& path = it->second.second->path;
    // A glob's own path is not sought through globs, which would take exponential time.
    const bool is_direct =
        is_listed(" crate self super ", path[0]) || module.named.contains(path[0]) || module.imported.contains(path[0]);
    Module* all = is_direct ? module_at(module, path, depth + 1) : nullptr;
    if (Item* item = all != nullptr ? lookup(*all, name, seen, depth) : nullptr) return item;
  }
  return nullptr;
}

// A type, a trait or a module.
Item* Slice::resolve(Module& module, const Path& path, size_t depth) {
  Module* around = module_at(module, {path.begin(), path.end() - 1}, depth);
  std::set<const Module*> seen;
  return around == nullptr || depth > kMaxImports ? nullptr : lookup(*around, path.back(), seen, depth);
}

Module* Slice::module_at(Module& module, const Path& path, size_t depth) {
  Module* at = &module;
  for (const std::string_view segment : path) {
    if (segment == "crate") {
      at = &crate_.root();
    } else if (segment == "super") {
      at = at->parent();
    } else if (segment != "self") {
      const Item* item = resolve(*at, {segment}, depth);
      at = item != nullptr ? item->module : nullptr;
    }
    if (at == nullptr) break;
  }
  return at;
}

bool Slice::is_needed_impl(Item& item) {
  Module& module = *item.parent;
  const Tokens& tokens = module.file->tokens;
  const size_t first = tokens.is(item.keyword + 1, "<") ? tokens.after_angles(item.keyword + 1) : item.keyword + 1;
  bool names_kept = false;
  bool is_of_trait = false;
  for (size_t at = first; at < item.body && !tokens.is(at, "where"); ++at) {
    is_of_trait |= tokens.is(at, "for");
    if (!begins_path(tokens, at)) continue;
    const Path path = path_at(tokens, at);
    if (const Item* named = resolve(module, path)) {
      if (!kept_.contains(named)) return false;
      names_kept = true;
      continue;
    }
    // Of a library that the kernels do not use.
    const auto import = module.imported.find(path[0]);
    const std::string_view root = import != module.imported.end() ? import->second.second->path[0] : path[0];
    const bool is_imported = path.size() > 1 || import != module.imported.end();
    if (is_imported && !is_listed(" core std crosswarp crate self super ", root) && !outside_.contains(root))
      return false;
  }
  const auto is_hosts = [&](size_t at) { return is_listed(kHostNames, tokens[at].text); };
  return names_kept && (!is_of_trait || tokens.is(first, "Drop") ||
                        std::ranges::none_of(std::views::iota(first, item.end), is_hosts));
}

// A call of one of the crate's own macros may define a name that is wanted, or implement something that is kept.
bool Slice::is_needed_call(Item& item) {
  Module& module = *item.parent;
  size_t at = item.keyword;
  const auto macro = macros_.find(path_at(module.file->tokens, at).back());
  if (macro == macros_.end()) return false;
  bool implements = false;
  bool names_kept = false;
  for (const Item* part : {macro->second, &item}) {
    const Tokens& tokens = part->parent->file->tokens;
    for (size_t in = part == &item ? at + 1 : part->body; in < part->end; ++in) {
      const std::string_view name = tokens[in].name();
      if (!tokens.is_word(in) || is_listed(kPrimitives, name)) continue;
      implements |= name == "impl";
      names_kept |= kept_.contains(resolve(module, {name}));
      const bool may_define = part == &item || is_listed(" fn const static struct enum type ", tokens[in - 1].text);
      const auto wanted = wanted_.find({&module, name, false});
      if (may_define && wanted != wanted_.end() && !wanted->second && !stubs::is_reserved_in_rust(name)) return true;
    }
  }
  return implements && names_kept;
}

bool Slice::keep_unnamed() {
  const size_t before = kept_.size() + kept_imports_.size();
  const auto is_named = [&](const Item& member) { return members_.contains(member.name); };
  for (Module& module : crate_.modules()) {
    const bool is_open = opened_.contains(&module);
    for (Item& item : module.items) {
      if (item.is_for_host || (!is_open && module.declaration->is_for_host)) continue;
      const bool is_kept = kept_.contains(&item);
      if (!is_kept && ((item.kind == kImpl && is_needed_impl(item)) || (item.kind == kCall && is_needed_call(item)) ||
                       (item.kind == kTrait && is_open && std::ranges::any_of(item.members, is_named)))) {
        keep(item);
      }
      for (Item& member : item.members) {
        if (item.kind == kImpl && is_kept && (is_named(member) || member.kind == kCall)) keep(member);
      }
      for (const Import& import : item.imports) {
        const Item* named = is_open && import.name != "*" ? resolve(module, import.path) : nullptr;
        if (named != nullptr && named->kind == kTrait && std::ranges::any_of(named->members, is_named))
          keep(item, import);
      }
    }
  }
  return kept_.size() + kept_imports_.size() > before;
}

bool Slice::keep_path(std::string_view text) {
  const Tokens tokens(paths_.emplace_back(text));
  size_t at = 0;
  const Path path = path_at(tokens, at);
  follow(kernels_, path);
  return resolve(kernels_, path) != nullptr;
}

void Slice::keep_fragment(Module& module, size_t begin, size_t end, const std::string& before,
                          const std::string& after) {
  open(module, true);
  mark(module, begin, end);
  edits_of(*module.file).before[begin] = before;
  edits_of(*module.file).after[end - 1] += after;
  scan(module, begin, end);
}

void Slice::append(const std::string& text) { edits_of(*kernels_.file).before[kernels_.declaration->end - 1] += text; }

std::string Slice::render(const File& file) {
  Edits& edits = edits_of(file);
  std::string text;
  int line = 1;
  int column = 1;
  const auto put = [&](std::string_view added) {
    text += added;
    for (const char c : added) {
      line += c == '\n' ? 1 : 0;
      column = c == '\n' ? 1 : column + ((c & 0xC0) == 0x80 ? 0 : 1);
    }
  };
  for (size_t at = 0; at < file.tokens.size(); ++at) {
    const Token& token = file.tokens[at];
    const auto before = edits.before.find(at);
    if (!edits.is_kept[at] && before == edits.before.end()) continue;
    put(std::string(std::max(token.line - line, 0), '\n'));
    const bool is_joined = at > 0 && edits.is_kept[at - 1] && file.tokens[at - 1].text.end() == token.text.begin();
    put(std::string(is_joined ? 0 : std::max(token.column - column, column > 1 ? 1 : 0), ' '));
    if (before != edits.before.end()) put(before->second);
    if (edits.is_kept[at]) put(token.text);
    if (const auto after = edits.after.find(at); after != edits.after.end()) put(after->second);
  }
  return text + '\n';
}

std::map<std::filesystem::path, std::string> Slice::files() {
  do {
    while (!waiting_.empty()) {
      for (const auto& step : std::exchange(waiting_, {})) step();
    }
  } while (keep_unnamed());
  std::map<std::filesystem::path, std::string> texts;
  for (const auto& [file, edits] : edits_) texts[file->path] = render(*file);
  return texts;
}

}  // namespace crosswarp::hosting
