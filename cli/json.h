// A package as `inspect --json` and `unpack` show it. Any bytes in its strings give valid JSON.
#pragma once

#include <string>
#include <vector>

#include "registry/package.h"

namespace crosswarp::cli {

// What a launch of the variant does besides running its grid, a phrase for each thing: "cluster [2, 1, 1]".
std::vector<std::string> describe_extras(const Kernel& kernel, const Variant& variant);

// A line for each, indented under its `if` or `for`.
std::vector<std::string> describe_steps(const Variant& variant);

// "m=512 n=64"
std::string describe_sizes(const Tuning& tuning, const Timing& timing);

// What `inspect` shows.
std::string summary_json(const Package& package);

// Every field, under its name in manifest.fbs.
std::string manifest_json(const Manifest& manifest);

}  // namespace crosswarp::cli
