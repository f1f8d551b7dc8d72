// The compiler's command that is expanding a `#[cuda_module]`, and second runs of it that find which instances of
// generic kernels the host launches, and which statics it uses. Only rustc knows those, and a macro runs before it
// does.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/module/conditions.h"
#include "frontends/llvm/stage.h"

namespace crosswarp::hosting {

struct HostBuild {
  HostBuild(std::filesystem::path program, const std::vector<std::string>& arguments);

  // Whether this is such a second run.
  static bool is_discovery();

  // All that a `cfg` finds true in the host's crate, and on the GPU's target.
  Conditions conditions() const;

  // The name of the folder in which Cargo builds with the host's profile, such as "debug".
  std::string profile() const;

  // What LlvmStage::read_instances gives for the functions that begin with `prefix`. Throws a BuildError with rustc's
  // messages if the crate does not compile.
  LlvmStage::Pairs discover(const LlvmStage& stage, const std::string& prefix) const;

  // The symbols of the statics that a program can reach, with those of its dependencies. For a library, they are its
  // own that any crate can reach, even by calling a kernel as a function. Throws as `discover` does.
  std::vector<std::string> live_variables(const LlvmStage& stage) const;

  std::filesystem::path compiler;
  std::filesystem::path root;  // Empty if the source is not in a file.
  std::string crate;
  std::string edition = "2024";
  std::set<std::string> features;
  std::map<std::string, std::filesystem::path, std::less<>> externs;
  std::set<std::filesystem::path> library_folders;  // Where those and their own dependencies are.
  bool is_program = true;
  bool makes_code = true;  // It does not only check or document the crate.

 private:
  void run_again(const std::vector<std::string>& more) const;

  std::vector<std::string> meaning_;  // The arguments that decide what the crate means.
  std::vector<std::string> target_;   // Those of them that decide the target's conditions.
  std::vector<std::string> linking_;  // The others that it needs to be linked.
  Conditions::Lines given_;           // The conditions that are not the target's.
};

// The flag that gives the GPU's build the host's `panic`. It decides only that condition, since a kernel never unwinds.
std::string panic_flag(const Conditions::Lines& hosts);

}  // namespace crosswarp::hosting
