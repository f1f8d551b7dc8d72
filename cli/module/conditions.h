// Makes a `cfg` in the user's crate mean on the GPU what it means on the host.
//
// The GPU's compiler is given all of the host's conditions, but cannot be made to drop its own. Those that name the
// GPU, such as `target_arch = "nvptx64"`, stay true, and tell the sides apart. The others, such as `target_env = ""`,
// are hidden from the code by renaming their keys. Where a macro may put one together, there is nothing to rename, and
// the code is refused.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "cli/module/excerpt.h"
#include "cli/module/suspects.h"

namespace crosswarp::hosting {

class Conditions {
 public:
  // As rustc prints them: `unix`, or `panic="unwind"`.
  using Lines = std::set<std::string>;

  Conditions() = default;
  // `given` are those that the host's crate has besides its target's.
  Conditions(Lines given, Lines host_target, Lines gpu_target);

  const Lines& hosts() const { return hosts_; }
  const Lines& host_target() const { return host_target_; }
  const Lines& gpu_target() const { return gpu_target_; }

  // An empty excerpt, in which what the GPU's target sets without naming the GPU is false unless the host has it too.
  Excerpt excerpt_of(const Tokens& tokens) const;

  // The place in [begin, end) of a condition such as `target_arch = "x86_64"`, if another there gives that key the
  // GPU's value. Such code takes the two for alternatives, but on the GPU both are true.
  std::optional<size_t> false_alternative_in(const Tokens& tokens, size_t begin, size_t end) const;

  // These note which of a crate's macros may test such a condition. Only the user's own files have keys renamed.
  void add_macros(const Tokens& tokens, bool is_own);
  // `compiled` is the crate's shared library, which holds its helpers too.
  void add_procedural_macros(const Tokens& tokens, std::string_view compiled);

  // The calls of those macros in one of the user's files, and the keys that it gives to any macro.
  std::vector<Doubt> doubts_in(const Tokens& tokens) const;

 private:
  std::set<size_t> keys_to_rename(const Tokens& tokens) const;
  // The condition of `gpus_own_` that the word at `at` may be the key of, or null.
  const std::string* condition_begun_at(const Tokens& tokens, size_t at) const;

  Lines hosts_;
  Lines host_target_;
  Lines gpu_target_;
  Lines gpus_own_;   // But for those that name the GPU.
  Suspects macros_;  // By the condition that each may test.
};

// `key="value"`, for the key at that index.
std::string condition_at(const Tokens& tokens, size_t key);

// Whether the condition that begins at that index is one that only the GPU has, such as `target_arch = "nvptx64"`.
bool names_gpu(const Tokens& tokens, size_t key);

}  // namespace crosswarp::hosting
