#pragma once

#include <string>

#include "registry/package.h"

namespace crosswarp::cli {

// What `inspect` shows.
std::string summary_json(const Package& package);

// Every field, under its name in manifest.fbs.
std::string manifest_json(const Manifest& manifest);

}  // namespace crosswarp::cli
