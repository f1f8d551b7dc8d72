// The part of a host's crate that the GPU's build compiles: one module, and the items that it needs. Every token keeps
// its file and its line, so errors and panics point at the user's own.
//
// Names are followed as Rust resolves them, but with no types and no macros expanded. In doubt an item is kept: too
// much is an error from rustc, which `#[cfg(not(target_arch = "nvptx64"))]` mends, but too little could change what the
// code means. slice.cpp follows names, and unnamed.cpp keeps what nothing names.
#pragma once

#include <functional>
#include <set>

#include "bindings/module/excerpt.h"
#include "bindings/module/names.h"

namespace crosswarp::hosting {

class Slice {
 public:
  using Words = std::set<std::string_view>;

  // Messages name files from `folder`.
  Slice(CrateItems& crate, Module& kernels, std::filesystem::path folder);

  // Keeps what a path such as "crate::a::B" names. False if it names nothing in the crate.
  bool keep_path(std::string_view text);
  // Keeps the tokens [begin, end) of an item that is otherwise left out, between the two texts, as items of its module.
  void keep_fragment(Module& module, size_t begin, size_t end, const std::string& before, const std::string& after);
  // Adds items to the end of the kernels' module.
  void append(const std::string& text);

  // Those of some tokens, and of the crate's macros that they call, directly or not.
  Words words_in(const Tokens& tokens, size_t begin, size_t end) const;

  // The text of each file that has anything kept, and of the root.
  std::map<std::filesystem::path, std::string> files();
  // The first segments of the paths that lead out of the crate. It is complete after `files`.
  const Words& outside() const { return outside_; }

 private:
  Excerpt& excerpt_of(const Module& module);
  // `is_present` says that the host compiled it, whatever its `cfg` would say on the GPU.
  void open(Module& module, bool is_present = false);
  void declare(const Module& module, bool is_present);
  void keep_whole(Module& module);
  void keep(Item& item, bool is_whole = false);
  void keep(Item& use, const Import& import);
  void keep_member(Item& member);
  void scan(Module& module, size_t begin, size_t end);
  void scan_macro(Module& module, std::string_view name);
  // Whether it led to anything in the crate.
  bool follow(Module& module, const Path& path, bool may_be_local = false);
  // Keeps whatever `name` means in the module, and says whether that is anything.
  bool want(Module& module, std::string_view name, bool may_be_local);

  // False if there was nothing more to keep.
  bool keep_unnamed();
  bool is_needed(Item& item);
  // Of the types and traits that some tokens name: whether all are kept, or nothing if none is the crate's.
  std::optional<bool> are_kept(Module& module, size_t begin, size_t end, size_t depth = 0);
  bool is_needed_impl(Item& item);
  bool holds_needed_impl(Item& item);
  bool is_needed_call(Item& item);

  CrateItems& crate_;
  Module& kernels_;
  std::filesystem::path folder_;
  std::map<const File*, Excerpt> excerpts_;
  std::set<const Item*> kept_;
  std::set<const Import*> kept_imports_;
  std::set<const Module*> opened_;
  std::vector<std::function<void()>> waiting_;  // In place of recursion, which a long chain of calls would make deep.
  std::map<std::tuple<const Module*, std::string_view, bool>, bool> wanted_;  // By scope, name and `may_be_local`.
  // Scopes that lack a name which may be a constant's. In a pattern it would become a variable, and match anything.
  std::set<const Module*> doubtful_;
  Words members_;   // What follows a `.` or a `::`.
  Words in_calls_;  // Of the macros whose calls are kept as items, and so may declare them.
  Words outside_;
  std::multimap<std::string_view, Item*> macros_;
  std::deque<std::string> paths_;  // Holds the text of those that are in no file.
};

// Whether a name begins with a capital, and is not the prelude's.
bool is_own_capital(std::string_view name);

// Whether an import can matter though nothing names it: a glob, or a trait, of what the GPU has.
bool is_always_kept(const Import& import);

}  // namespace crosswarp::hosting
