// The text format shared by a store's index, a lock file and a list of keys: the heading "crosswarp-KIND FORMAT", and
// then one record a line, as words separated by spaces.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace crosswarp {

using Words = std::span<const std::string_view>;

// A comment runs from a `#` to the end of its line.
struct Comments {
  // For each record's first word: the lines above it, each with its newline, and what follows it on its own line.
  std::map<std::string, std::pair<std::string, std::string>, std::less<>> of_records;
  std::string last;  // The lines below all the records.
};

// Calls `take` with each record's words, which are valid only during that call. If it returns false, this throws
// kPackage, saying that a line must be `form`. A byte-order mark, CRLF, blank lines and extra spaces are ignored.
Comments read_records(const std::filesystem::path& file, std::string_view kind, std::string_view form,
                      const std::function<bool(Words)>& take);

// None if the file is missing.
Comments comments_in(const std::filesystem::path& file, std::string_view kind);

// The heading followed by `lines`, each with its comments. Writes nothing; `file` is only named in the error if the
// text is too large to read back.
std::string records_text(const std::filesystem::path& file, std::string_view kind, std::span<const std::string> lines,
                         const Comments& comments = {}, int format = 1);

}  // namespace crosswarp
