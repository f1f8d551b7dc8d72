// A crate's modules and their items, read from its files without expanding any macro. It knows where each item begins
// and ends, and what it is called, and no more of Rust's grammar.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "cli/module/tokens.h"

namespace crosswarp::hosting {

struct File {
  File(std::filesystem::path path, std::string text)
      : path(std::move(path)), text(std::move(text)), tokens(this->text) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  std::filesystem::path path;
  std::string text;
  Tokens tokens;
};

using Path = std::vector<std::string_view>;
using Words = std::set<std::string_view>;

// One leaf of a `use`.
struct Import {
  Path path;
  std::string_view name;  // "*" for a glob.
  size_t begin = 0;       // Its first token.
};

struct Module;

struct Item {
  enum class Kind : uint8_t {
    kFunction,
    kValue,  // A constant or a static.
    kType,
    kTrait,
    kImpl,
    kForeign,  // An `extern` block.
    kModule,
    kUse,
    kCrate,  // `extern crate`
    kMacro,  // `macro_rules!`
    kCall,   // Of a macro.
    kInnerAttribute,
  };

  Kind kind = Kind::kCall;
  std::string_view name;
  Module* parent = nullptr;
  // Indices of tokens: its attributes, its visibility, its keyword, its braces if it has any, and its end.
  size_t begin = 0;
  size_t head = 0;
  size_t keyword = 0;
  size_t body = 0;
  size_t end = 0;
  size_t of_trait = 0;          // The index of the `for` of an `impl` of a trait.
  bool is_conditional = false;  // It has a `cfg`.
  bool is_for_host = false;     // An attribute leaves it out of the GPU's build.
  std::vector<Item> members;    // Of an `impl`, a trait or an `extern` block.
  std::vector<Import> imports;
  Module* module = nullptr;  // The scope that it declares, or the file that it includes.

  // The member that holds a token, or else this item.
  Item& innermost_at(size_t token);
};

// The items of one pair of braces, or of one file. Several share a scope if one includes another's file, or if they are
// alternatives that a `cfg` chooses among.
struct Module {
  const File* file = nullptr;
  Item* declaration = nullptr;  // Its `mod` or its `include!`. Null for the root.
  Module* scope = nullptr;
  std::deque<Item> items;

  // Only a scope has these.
  std::vector<Module*> parts;
  std::multimap<std::string_view, Item*> named;
  std::multimap<std::string_view, std::pair<Item*, const Import*>> imported;

  // The scope that `super` means.
  Module* parent() const { return scope->declaration != nullptr ? scope->declaration->parent->scope : nullptr; }
  // "crate::a::b"
  std::string path() const;
};

class CrateItems {
 public:
  // Reads the file, and those of its modules. One that is missing is taken as empty, since a `cfg` may leave it out.
  explicit CrateItems(const std::filesystem::path& root);
  // A crate of one file, which need not exist.
  CrateItems(const std::filesystem::path& root, std::string text);

  Module& root() { return modules_.front(); }
  std::deque<Module>& modules() { return modules_; }
  const std::deque<File>& files() const { return files_; }
  const File* file_at(const std::filesystem::path& path) const;

  const std::multimap<std::string_view, Item*>& macros() const { return macros_; }
  // Those of some tokens, and of the crate's macros that they call, directly or not.
  Words words_in(const Tokens& tokens, size_t begin, size_t end) const;

  // The innermost module that holds a token, and its item that does.
  Item* item_at(const File& file, size_t token);
  // The inline module whose name is this token. One in a function's body joins the module around that.
  Module* module_named_at(const File& file, size_t token);

 private:
  void read_module(Module& module, size_t begin, size_t end, const std::filesystem::path& folder, size_t depth);
  Module& add_module(const File* file, Item* declaration, Module* scope);
  void read_file_of(Module& module, const std::filesystem::path& path, const std::filesystem::path& folder,
                    size_t depth);
  void add_item(Module& module, Item read, const std::filesystem::path& folder, size_t depth);

  std::deque<File> files_;
  std::deque<Module> modules_;
  std::multimap<std::string_view, Item*> macros_;
};

// The item that begins at `at`, without its members.
Item read_item(const Tokens& tokens, size_t at, size_t end);

// The leaves of the `use` whose keyword is at `keyword`.
std::vector<Import> imports_at(const Tokens& tokens, size_t keyword);

}  // namespace crosswarp::hosting
