// The part of a host's crate that the GPU's build compiles: one module, and the items that it needs. Every token keeps
// its file and its line, so errors and panics point at the user's own.
//
// With no types and no macros expanded, it cannot know what is needed, and too little could change what the code means.
// So it keeps too much, and rustc says what the GPU cannot have. slice.cpp follows names, unnamed.cpp keeps what no
// path leads to, and rejections.cpp leaves out what rustc has refused.
#pragma once

#include <functional>
#include <set>

#include "cli/module/demands.h"
#include "cli/module/excerpt.h"
#include "cli/module/libraries.h"
#include "cli/module/names.h"

namespace crosswarp::hosting {

class Slice {
 public:
  // Gives null for a name that is no dependency's.
  using Libraries = std::function<const Library*(std::string_view)>;

  // Messages name files from `folder`.
  Slice(CrateItems& crate, Module& kernels, std::filesystem::path folder, Demands& demands, Libraries libraries);

  // The text of each file that has anything kept, and of the root.
  const std::map<std::filesystem::path, std::string>& files() const { return files_; }
  // The first segments of the paths that lead out of the crate.
  const Words& outside() const { return outside_; }

  // Adds to the demands' rejections each item that rustc's `errors` blame, if a slice can do without it. False if none.
  bool reject(const std::string& errors);
  // The same for the items in which a macro may test a condition of the GPU's target. Throws if one must stay.
  bool reject_doubted_conditions();

 private:
  Excerpt& excerpt_of(const Module& module);
  Excerpt add(const Fragment& fragment);
  void place(const Fragment& fragment, Excerpt own);
  // `is_present` says that the host compiled it, whatever its `cfg` would say on the GPU.
  void open(Module& module, bool is_present = false);
  void declare(const Module& module, bool is_present);
  void keep_whole(Module& module);
  // `owner` is the `impl` or the trait of a member.
  void keep(Item& item, const Item* owner = nullptr);
  void keep(Item& use, const Import& import);
  void scan(Module& module, size_t begin, size_t end, Excerpt& excerpt);
  void scan_macro(Module& module, std::string_view name);
  // Whether it led to anything in the crate.
  bool follow(Module& module, const Path& path, bool may_be_local = false);
  // Keeps whatever `name` means in the module, and says whether that is anything.
  bool want(Module& module, std::string_view name, bool may_be_local);
  void finish();

  // False if there was nothing more to keep.
  bool keep_unnamed();
  bool is_named(const Item& member) const {
    return members_.contains(member.name) || (is_wide_ && words_.contains(member.name));
  }
  bool is_needed(Item& item);
  bool is_needed(Module& module, const Import& import);
  // Of the types and traits that some tokens name: whether all are kept, or nothing if none is the crate's.
  std::optional<bool> are_kept(Module& module, size_t begin, size_t end, const Words& generics, size_t depth = 0);
  bool is_needed_impl(Item& item);
  bool holds_needed_impl(Item& item);
  bool is_needed_call(Item& item);

  bool is_kernels(const Module& module) const;
  // Also rejects what rustc is sure to refuse, or would wrongly accept.
  Stand stand_of(const Item& item, const Item* owner);
  void refuse_false_alternative(const Item& item);
  void put_stand_in(const Item& item, const Item* owner, Stand stand);
  // Whether that is further than it was.
  bool reject(const Item& item, Stand stand, const std::string& reason);
  bool reject_at(const File& file, size_t token, const std::string& reason);

  CrateItems& crate_;
  Module& kernels_;
  std::filesystem::path folder_;
  Demands& demands_;
  Libraries libraries_;
  std::map<const File*, Excerpt> excerpts_;
  std::map<std::filesystem::path, std::string> files_;
  std::map<const Item*, Stand> kept_;
  std::set<const Import*> kept_imports_;
  std::set<const Module*> opened_;
  std::vector<std::function<void()>> waiting_;  // In place of recursion, which a long chain of calls would make deep.
  std::map<std::tuple<const Module*, std::string_view, bool>, bool> wanted_;  // By scope, name and `may_be_local`.
  // Scopes that lack a name which may be a constant's. In a pattern it would become a variable, and match anything.
  std::set<const Module*> doubtful_;
  // Once paths have been followed, anything whose name is a word of kept code is kept too. That adds no dependency.
  bool is_wide_ = false;
  Words words_;
  Words members_;   // What follows a `.` or a `::`.
  Words in_calls_;  // Of the macros whose calls are kept as items, and so may declare them.
  Words outside_;
};

// Whether a name begins with a capital, and is not the prelude's.
bool is_own_capital(std::string_view name);

// Whether an import can matter though nothing names it: a glob, or a trait, of what the GPU has.
bool is_always_kept(const Import& import);

}  // namespace crosswarp::hosting
