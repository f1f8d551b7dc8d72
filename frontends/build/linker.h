// Turns what a front end compiled, target by target, into a package's variants and their images. It lowers each
// contract against the code, runs the proofs, and assembles the cubins.
//
// One Linker serves one source, on one thread. It analyses each module once, and assembles each entry once for each
// target.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "abi/ptx/outline.h"
#include "frontends/build/assembler.h"
#include "frontends/build/languages.h"
#include "frontends/build/module_slices.h"
#include "frontends/build/tensor_use.h"
#include "frontends/build/variables.h"
#include "frontends/contract/contract.h"
#include "frontends/contract/symbols.h"

namespace crosswarp {

struct ImageFile {
  Image image;
  std::string bytes;
};

// A variant and its images, before the Packer gives those their indexes.
struct LinkedVariant {
  Variant variant;
  std::vector<std::shared_ptr<const ImageFile>> images;
};

class Linker {
 public:
  Linker(std::string source, DroppedTargets& dropped, Typing typing = Typing::kDeclared)
      : source_(std::move(source)), dropped_(dropped), typing_(typing) {}

  // Assembles, in parallel, what `link` will need for these. It leaves every failure for `link` to report.
  void assemble_ahead(std::span<const Request> requests, std::span<const std::vector<CompiledEntry>> compiled);

  // Gives a request's code for architectures that it may have been written for, beyond its own targets.
  using Probe = std::function<std::vector<CompiledEntry>()>;

  // `entries` has one for each of the request's targets. Targets that launch alike share one variant, and
  // the highest targets come first.
  std::vector<LinkedVariant> link(const Contract& contract, const Row& row, const Request& request,
                                  const std::vector<CompiledEntry>& entries, const Probe& probe = {});

  std::set<std::string> notes() const;
  // Of the rows that have been linked, and use any variable.
  const std::vector<VariableUse>& variable_uses() const { return variable_uses_; }

 private:
  // What is derived from one module.
  struct Products {
    ptx::Outline outline;
    Symbols symbols;
    std::unique_ptr<proof::Code> code;     // Null without PTX.
    std::shared_ptr<const ImageFile> ptx;  // Null if the module is only a cubin.
    // It is assembled whole, or else in slices. Two cubins would each have their own copy of a variable.
    std::string ptx_to_assemble;
    std::unique_ptr<ModuleSlices> slices;
    std::set<std::string> early_entries;  // In its cubins.
  };

  // What one cubin is made of.
  struct Batch {
    std::shared_ptr<const Module> module;
    Target target;
    std::string entries;  // With commas between them. Empty for all.

    auto operator<=>(const Batch&) const = default;
  };

  struct Cubin {
    std::optional<Assembled> assembled;     // Nothing where ptxas does not know the target.
    std::shared_ptr<const ImageFile> file;  // Null then too.
    std::string failure;
    bool is_made = false;
  };

  // The variant of a kernel that spills the most.
  struct Spill {
    int64_t bytes = 0;
    std::string note;
  };

  TargetCode examine(const Contract& contract, const Row& row, const Request& request, const CompiledEntry& entry);
  const Products& products_of(const std::shared_ptr<const Module>& module);
  Batch batch_of(const CompiledEntry& entry, Target wanted);
  const Assembler& assembler_of(const Module& module);
  // Threads may make different cubins at once, if their products and assemblers exist.
  void make(const Batch& batch, Cubin& cubin) const;
  const Cubin& attempt(const Batch& batch);
  void drop_unassembled(const Request& request, const std::vector<CompiledEntry>& entries,
                        std::vector<TargetCode>& targets);
  const Cubin& cubin_of(const Batch& batch);
  void record_resources(const Contract& contract, const Row& row, const Cubin& cubin, Variant& variant);

  std::string source_;
  DroppedTargets& dropped_;
  Typing typing_;
  std::map<std::filesystem::path, Assembler> assemblers_;
  std::map<std::shared_ptr<const Module>, Products> products_;
  std::map<Batch, Cubin> cubins_;
  std::map<std::string, Spill> spills_;
  std::set<std::string> notes_;
  std::vector<VariableUse> variable_uses_;
};

}  // namespace crosswarp
