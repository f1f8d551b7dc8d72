// What #[kernel] and #[launch_contract] recorded about a source.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp::rust {

// Of the statics that hold the records.
inline constexpr const char* kRecordPrefix = "crosswarp.record.";

struct Kernel {
  std::string name;
  Location where;
  std::vector<SourceParameter> parameters;
};

struct Contract {
  std::string function;
  size_t serial;  // In the order of expansion.
  Value keys;
};

// In written order.
struct Records {
  std::vector<Kernel> kernels;
  std::vector<Contract> contracts;
};

// The records name files relative to the source's folder, which messages call `shown_folder`.
Records read_records(std::span<const std::string> texts, const std::filesystem::path& shown_folder);

}  // namespace crosswarp::rust
