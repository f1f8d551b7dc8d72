// The distinct PTX that GPUs run for a variant, and what that PTX does with its data. For an operator it is that of all
// the kernels that it calls. One thread uses a Codes, which refers to its package.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "abi/contract/calls/extremes.h"
#include "abi/ptx/syntax.h"
#include "registry/package.h"

namespace crosswarp::checking {

// What one GPU runs, and perhaps others too.
struct GpuCode {
  int capability;
  std::vector<std::string> targets;  // Those that it was compiled for, each with the same result.
  std::vector<std::pair<const Variant*, uint32_t>> entries;  // With their images. None if there are only cubins.
  // If the contract reads the capability, several have one PTX, and one `identity`.
  std::string identity;
};

struct DataUse {
  bool steers = false;  // A loaded value may decide an address or a branch.
  calls::Comparands comparands;
};

class Codes {
 public:
  explicit Codes(const Package& package) : package_(package), kernels_(kernels_by_name(package.manifest())) {}

  // Of every GPU, or of one.
  std::vector<GpuCode> of(const Kernel& kernel, const Variant& variant, std::optional<int> capability);
  DataUse data_use(const GpuCode& code);

 private:
  struct Module {
    ptx::Module statements;
    size_t shared_hash = 0;  // Of all but its entries and its target.
    std::map<std::string_view, size_t> entry_hashes;
  };

  const Module& module_of(const Variant& variant, uint32_t image);

  const Package& package_;
  Callees kernels_;
  std::map<uint32_t, Module> modules_;
};

}  // namespace crosswarp::checking
