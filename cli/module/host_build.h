// The compiler's command that is expanding a `#[cuda_module]`, and a second run of it that finds which instances of
// generic kernels the host launches. Only rustc knows what it infers, and a macro runs before that.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontends/llvm/stage.h"

namespace crosswarp::hosting {

struct HostBuild {
  HostBuild(std::filesystem::path program, const std::vector<std::string>& arguments);

  // Whether this is such a second run.
  static bool is_discovery();

  // Those that Cargo gave a dependency, but for any that ask for the standard library.
  std::set<std::string> features_of(std::string_view dependency) const;

  // What LlvmStage::read_instances gives for the functions that begin with `prefix`. Throws a BuildError with rustc's
  // messages if the crate does not compile.
  LlvmStage::Pairs discover(const LlvmStage& stage, const std::string& prefix) const;

  std::filesystem::path compiler;
  std::filesystem::path root;  // Empty if the source is not in a file.
  std::string crate;
  std::string edition = "2024";
  std::vector<std::string> cfgs;
  std::set<std::string> features;
  std::map<std::string, std::filesystem::path, std::less<>> externs;
  bool makes_code = true;  // It does not only check or document the crate.

 private:
  std::vector<std::string> meaning_;  // The arguments that decide what the crate means.
};

}  // namespace crosswarp::hosting
