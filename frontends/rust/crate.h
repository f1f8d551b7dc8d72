// A Rust source compiled to bitcode, with the records that its macros left. It is compiled once to discover its
// kernels, and again when contracts ask for instances of generic ones. It borrows its source and stage,
// and is not thread-safe.
#pragma once

#include "frontends/llvm/stage.h"
#include "frontends/rust/instances.h"
#include "frontends/rust/records.h"
#include "frontends/rust/rustc.h"

namespace crosswarp::rust {

class Crate {
 public:
  Crate(const SourceFile& source, const LlvmStage& stage);

  // Compiles it again, unless it has these instances already, which invalidates references into `program` and
  // `records`. If rustc fails, the BuildError names the contract whose instance is at fault.
  void instantiate(std::span<const Instance> instances);

  const IrProgram& program() const { return program_; }
  const Records& records() const { return records_; }

 private:
  void compile(const std::string& listing);
  [[noreturn]] void blame(std::span<const Instance> instances, std::string error) const;

  const SourceFile& source_;
  const LlvmStage& stage_;
  Plan plan_;
  std::string listing_;
  IrProgram program_;
  Records records_;
};

}  // namespace crosswarp::rust
