#include "frontends/support/inputs.h"

#include <glob.h>

#include <algorithm>
#include <cctype>
#include <mutex>
#include <vector>

#include "abi/base/error.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;

std::mutex mutex;
std::set<std::string> noted;
std::set<std::string> variables;

// Make takes brackets for a pattern, and keeps the name itself only if that matches nothing.
bool is_pattern_of_others(const fs::path& path) {
  if (path.native().find('[') == std::string::npos) return false;
  glob_t found{};
  const bool matches = ::glob(path.c_str(), 0, nullptr, &found) == 0;
  ::globfree(&found);
  return matches;
}

// Make and Ninja share escapes only for a space, '#', ':' and '$'. `special` is what else is syntax in this place.
std::string escaped(const fs::path& path, std::string_view special) {
  const std::string& text = path.native();
  const auto refuse = [&](std::string_view reason) {
    fail(Code::kUsage, "a depfile cannot name {}: Make or Ninja would misread {}. Rename it, or leave out --depfile",
         text, reason);
  };
  std::string written;
  for (const char c : text) {
    if (std::iscntrl(static_cast<unsigned char>(c)) != 0) refuse("a control character, such as a tab or a line break");
    if (std::string_view("\\;|*<>^`").find(c) != std::string_view::npos || special.find(c) != std::string_view::npos) {
      refuse(formatted("its '{}'", c));
    }
    if (c == ' ' || c == '#' || c == ':') written += '\\';
    if (c == '$') written += '$';
    written += c;
  }
  if (text.starts_with('~')) refuse("the '~' at its start");
  if (text.ends_with(' ') || text.ends_with(')') || text.ends_with(':'))
    refuse(formatted("the '{}' at its end", text.back()));
  if (is_pattern_of_others(path)) refuse("its brackets, as a pattern that another file matches");
  return written;
}

}  // namespace

void note_input(const fs::path& path) {
  const std::scoped_lock lock(mutex);
  noted.insert(path);
}

void note_variable(const std::string& name) {
  const std::scoped_lock lock(mutex);
  variables.insert(name);
}

std::set<std::string> noted_variables() {
  const std::scoped_lock lock(mutex);
  return variables;
}

std::set<fs::path> noted_inputs() {
  const std::scoped_lock lock(mutex);
  std::set<fs::path> files;
  for (const std::string& path : noted) {
    if (std::error_code ignored; fs::is_regular_file(path, ignored)) files.insert(fs::canonical(path));
  }
  return files;
}

std::string depfile_rule(const fs::path& output, const std::set<fs::path>& inputs) {
  // With a '=' in its target or its first input, Make takes a rule for an assignment.
  std::vector<fs::path> ordered(inputs.begin(), inputs.end());
  std::ranges::stable_partition(ordered, [](const fs::path& it) { return it.native().find('=') == std::string::npos; });
  std::string rule = escaped(output, "=%") + ":";
  for (const fs::path& input : ordered) rule += " \\\n  " + escaped(input, &input == ordered.data() ? "=" : "");
  return rule + "\n";
}

}  // namespace crosswarp
