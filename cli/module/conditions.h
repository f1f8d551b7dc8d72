// Makes a `cfg` in the user's crate mean on the GPU what it means on the host.
//
// The GPU's compiler is given all of the host's conditions, but cannot be made to drop its own. Those that name the
// GPU, such as `target_arch = "nvptx64"`, stay true, and tell the sides apart. The others are hidden from the code by
// renaming their keys. Where a macro may put one together, there is nothing to rename, and the code is refused.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "cli/module/excerpt.h"

namespace crosswarp::hosting {

class Conditions {
 public:
  // As rustc prints them: `unix`, or `panic="unwind"`.
  using Lines = std::set<std::string>;

  // A token from which a macro may make a condition that only the GPU's target sets.
  struct Doubt {
    size_t token = 0;
    std::string condition;
  };

  Conditions() = default;
  Conditions(Lines hosts, const Lines& gpus);

  const Lines& hosts() const { return hosts_; }

  // An empty excerpt, in which what the GPU's target sets without naming the GPU is false unless the host has it too.
  Excerpt excerpt_of(const Tokens& tokens) const;

  // The place in [begin, end) of a condition such as `target_arch = "x86_64"`, if another there gives that key the
  // GPU's value. Such code takes the two for alternatives, but on the GPU both are true.
  std::optional<size_t> false_alternative_in(const Tokens& tokens, size_t begin, size_t end) const;

  // These note which of a crate's macros may test such a condition. Only the user's own files have keys renamed.
  void add_macros(const Tokens& tokens, bool is_own);
  void add_procedural_macros(const Tokens& tokens);

  // The calls of those macros in one of the user's files, and the keys that it gives to any macro.
  std::vector<Doubt> doubts_in(const Tokens& tokens) const;

 private:
  std::set<size_t> keys_to_rename(const Tokens& tokens) const;
  // The condition of `gpus_own_` that the word at `at` may be the key of, or null.
  const std::string* condition_begun_at(const Tokens& tokens, size_t at) const;
  void doubt(std::string_view macro, const std::string& condition);

  Lines hosts_;
  Lines gpus_own_;                                                   // But for those that name the GPU.
  std::map<std::string, std::string, std::less<>> doubted_;          // The condition that each macro may test.
  std::map<std::string, std::set<std::string>, std::less<>> users_;  // By word, the macros and aliases that have it.
};

}  // namespace crosswarp::hosting
