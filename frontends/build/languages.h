#pragma once

#include <memory>
#include <string_view>

#include "frontends/frontend.h"

namespace crosswarp {

struct Language {
  std::string_view name;
  std::string_view extension;
  std::unique_ptr<Frontend> (*make_frontend)(SourceFile);
};

// By its extension; a folder is a Cargo package. `where` is the place that names it.
const Language& language_of(const SourceFile& source, const Location& where);

}  // namespace crosswarp
