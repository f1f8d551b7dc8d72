// The table of source languages, each with its front end, and how a source's path chooses one. The table is constant.
#pragma once

#include <memory>
#include <string_view>

#include "frontends/frontend.h"

namespace crosswarp {

// Where a parameter's type comes from.
enum class Typing : uint8_t {
  kDeclared,
  kFromCall,  // Unless it is annotated, it has the type of what is passed.
  kWidth,     // The source gives only its width.
};

struct Language {
  std::string_view name;
  std::string_view extension;
  Typing typing;
  std::unique_ptr<Frontend> (*make_frontend)(SourceFile);
  // For messages about `link`: how to declare another source's function, and what others can call, if anything.
  std::string_view declaration;
  std::string_view definition;
  bool tests_architecture = false;  // Its sources can leave code out for some targets.
  bool answers_questions = false;   // A contract can read their constants.
  bool has_configurations = false;
};

// The source at `path` in `project`, with no work folder yet. `written` is what `where` calls it.
SourceFile locate_source(const std::filesystem::path& project, const std::filesystem::path& path,
                         const std::string& written, const Location& where);

// By its extension; a folder is a Cargo package. `where` is the place that names it.
const Language& language_of(const SourceFile& source, const Location& where);

}  // namespace crosswarp
