// Required features keep an old runtime from ignoring what it does not know.
// A kernel names each ability that it needs, and a runtime that lacks one refuses that kernel alone.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/contract/model.h"

namespace crosswarp {

inline constexpr std::string_view kPrivateFeature = "private";
inline constexpr std::string_view kZstdFeature = "zstd";

// What `kernel.required_features` must hold, in order, besides what its callees' do.
std::vector<std::string> features_used(const Kernel& kernel);

// Why this release cannot run `kernel`, naming the features that it lacks; nothing if it can.
std::optional<std::string> missing_features(const Kernel& kernel);

}  // namespace crosswarp
