// The part of a host's crate that the GPU's build compiles: one module, and the items that it names, directly or not.
// Every token keeps its file and its line, so errors and panics point at the user's own.
//
// Names are followed as Rust resolves them, but with no types and no macros expanded. So it may keep too much or too
// little, and rustc then says what is wrong. `#[cfg(not(target_arch = "nvptx64"))]` keeps an item out.
#pragma once

#include <functional>
#include <set>

#include "bindings/module/items.h"

namespace crosswarp::hosting {

class Slice {
 public:
  Slice(CrateItems& crate, Module& kernels);

  // Keeps what a path such as "crate::a::B" names. False if it names nothing in the crate.
  bool keep_path(std::string_view path);
  // Keeps the tokens [begin, end) of an item that is otherwise left out, between the two texts, as items of its module.
  void keep_fragment(Module& module, size_t begin, size_t end, const std::string& before, const std::string& after);
  // Adds items to the end of the kernels' module.
  void append(const std::string& text);

  // The text of each file that has anything kept, and of the root.
  std::map<std::filesystem::path, std::string> files();
  // The first segments of the paths that lead out of the crate. It is complete after `files`.
  const std::set<std::string_view>& outside() const { return outside_; }

 private:
  // What becomes of one file's tokens.
  struct Edits {
    std::vector<bool> is_kept;
    std::map<size_t, std::string> before;
    std::map<size_t, std::string> after;
  };

  Edits& edits_of(const File& file);
  void mark(const Module& module, size_t begin, size_t end, bool is_kept = true);
  // `is_present` says that the host compiled it, whatever its `cfg` would say on the GPU.
  void open(Module& module, bool is_present = false);
  void keep_whole(Module& module);
  void keep(Item& item);
  void keep(Item& use, const Import& import);
  void scan(Module& module, size_t begin, size_t end);
  void follow(Module& module, const Path& path, bool may_be_local = false);
  // Keeps whatever `name` means in the module, and says whether that is anything.
  bool want(Module& module, std::string_view name, bool may_be_local);
  Item* resolve(Module& module, const Path& path, size_t depth = 0);
  Item* lookup(Module& module, std::string_view name, std::set<const Module*>& seen, size_t depth);
  Module* module_at(Module& module, const Path& path, size_t depth = 0);
  // Keeps items that nothing names, but that kept code needs. False if there are no more.
  bool keep_unnamed();
  bool is_needed_impl(Item& item);
  bool is_needed_call(Item& item);
  std::string render(const File& file);

  CrateItems& crate_;
  Module& kernels_;
  std::map<const File*, Edits> edits_;
  std::set<const Item*> kept_;
  std::set<const Import*> kept_imports_;
  std::set<Module*> opened_;
  std::vector<std::function<void()>> waiting_;  // In place of recursion, which a long chain of calls would make deep.
  std::map<std::tuple<const Module*, std::string_view, bool>, bool> wanted_;
  std::set<std::string_view> members_;  // What follows a `.` or a `::`.
  std::set<std::string_view> outside_;
  std::multimap<std::string_view, Item*> macros_;
  std::deque<std::string> paths_;  // Holds the text of those that are in no file.
};

}  // namespace crosswarp::hosting
