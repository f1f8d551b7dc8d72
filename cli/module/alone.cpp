#include "cli/module/alone.h"

#include <algorithm>

#include "bindings/stubs/interface.h"
#include "cli/module/names.h"

namespace crosswarp::hosting {
namespace {

// Whether a glob anywhere in the crate imports from what `is_source` accepts.
bool has_glob(CrateItems& crate, const auto& is_source) {
  for (const File& file : crate.files()) {
    for (size_t at = 0; at < file.tokens.size(); ++at) {
      const Item* item = file.tokens.is(at, "use") ? crate.item_at(file, at) : nullptr;
      if (item == nullptr || item->is_for_host) continue;
      for (const Import& import : imports_at(file.tokens, at)) {
        if (import.name == "*" && is_source(*item->parent, import.path)) return true;
      }
    }
  }
  return false;
}

bool is_inside(const Module& module, std::string_view name) {
  return module.declaration != nullptr &&
         (module.declaration->name == name || is_inside(*module.declaration->parent, name));
}

// Whether the `impl` at `at` is outside the module, and gives one of its types a `Drop`, or a member that could take
// the place of a trait's. `own` has the module's tokens.
bool changes_type(CrateItems& crate, const File& file, size_t at, const Tokens& own) {
  const Tokens& tokens = file.tokens;
  const Item* around = crate.item_at(file, at);
  if (around == nullptr || around->is_for_host || is_inside(*around->parent, own[1].name())) return false;
  const auto module_has = [&](std::string_view before, size_t word) {
    for (size_t in = 0; in < own.size(); ++in) {
      if (own.is(in, tokens[word].text) && stubs::is_listed(before, own[in - 1].text)) return true;
    }
    return false;
  };
  // A macro holds the module's own `impl`s too, but they need no path to its types.
  const bool is_in_macro = around->kind == Item::Kind::kMacro || around->kind == Item::Kind::kCall;
  const Item impl = read_item(tokens, at, around->end);
  bool is_for_own = false;
  for (size_t in = std::max(at, impl.of_trait); in < impl.body; ++in)
    is_for_own |= module_has(" enum struct union ", in) && (!is_in_macro || tokens.is(in - 1, "::"));
  if (!is_for_own || impl.of_trait != 0) return is_for_own && tokens.is(impl.of_trait - 1, "Drop");
  for (size_t in = impl.body; in < impl.end; ++in) {
    if (stubs::is_listed(" const fn ", tokens[in - 1].text) && module_has(" . :: ", in)) return true;
  }
  return false;
}

}  // namespace

bool looks_above_root(CrateItems& file) {
  for (const File& part : file.files()) {
    for (size_t at = 0; at < part.tokens.size(); ++at) {
      if (part.tokens.are(at, {"crate", "::"})) return true;
    }
  }
  return has_glob(file, [](Module& module, const Path& path) { return path[0] == "super" && !scope_at(module, path); });
}

void refuse_outside_influence(CrateItems& alone, const std::filesystem::path& root, const std::filesystem::path& folder,
                              const Location& where) {
  // Without what it imports, a constant in a pattern would become a variable.
  if (has_glob(alone, [&](Module& module, const Path& path) { return scope_at(module, path) == &alone.root(); })) {
    fail_at(where,
            "a module that a macro writes or declares sees nothing outside itself, so it cannot import `*` from "
            "there. Put what its kernels need inside it");
  }
  if (std::error_code ignored; !std::filesystem::is_regular_file(root, ignored)) return;
  CrateItems crate(root);
  for (const File& file : crate.files()) {
    for (size_t at = 0; at < file.tokens.size(); ++at) {
      const bool is_impl = file.tokens.is(at, "impl") && !stubs::is_listed(" : -> & ( < , ", file.tokens[at - 1].text);
      if (!is_impl || !changes_type(crate, file, at, alone.root().file->tokens)) continue;
      fail_at({file.path.lexically_proximate(folder), file.tokens[at].line},
              "a module that a macro writes sees nothing outside itself, so its kernels would lack this `impl`. Move "
              "it into the module at {}",
              describe(where));
    }
  }
}

}  // namespace crosswarp::hosting
