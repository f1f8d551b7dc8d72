// A crate's modules and their items, read from its files without expanding any macro. It knows where each item begins
// and ends, and what it is called, and no more of Rust's grammar.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "bindings/module/tokens.h"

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
  bool is_for_host = false;   // An attribute leaves it out of the GPU's build.
  std::vector<Item> members;  // Of an `impl`, a trait or an `extern` block.
  std::vector<Import> imports;
  Module* module = nullptr;
};

struct Module {
  const File* file = nullptr;
  Item* declaration = nullptr;  // Null for the root.
  std::deque<Item> items;
  std::multimap<std::string_view, Item*> named;
  std::multimap<std::string_view, std::pair<Item*, const Import*>> imported;

  Module* parent() const { return declaration != nullptr ? declaration->parent : nullptr; }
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
  const File* file_at(const std::filesystem::path& path) const;

  // The innermost module that holds a token, and its item that does.
  Item* item_at(const File& file, size_t token);
  // The inline module whose name is this token. One in a function's body joins the module around that.
  Module* module_named_at(const File& file, size_t token);

 private:
  void read_module(Module& module, size_t begin, size_t end, const std::filesystem::path& folder, size_t depth);
  void add_item(Module& module, Item item, const std::filesystem::path& folder, size_t depth);

  std::deque<File> files_;
  std::deque<Module> modules_;
};

// The leaves of the `use` whose keyword is at `keyword`.
std::vector<Import> imports_at(const Tokens& tokens, size_t keyword);

}  // namespace crosswarp::hosting
