#include "registry/records.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "abi/base/error.h"
#include "registry/files.h"

namespace crosswarp {
namespace {

constexpr size_t kMaxBytes = size_t{1} << 26;

// A lock file has format 2 if it records a signer.
std::string_view newest_format(std::string_view kind) { return kind == "lock" ? "2" : "1"; }

std::string_view take_until(char mark, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

void split(std::string_view line, std::vector<std::string_view>& words) {
  constexpr size_t kMaxWords = 8;  // More than any record has.
  words.clear();
  if (line.ends_with('\r')) line.remove_suffix(1);
  while (!line.empty() && words.size() < kMaxWords) {
    if (const std::string_view word = take_until(' ', line); !word.empty()) words.push_back(word);
  }
}

void check_heading(const std::filesystem::path& file, std::string_view kind, Words words) {
  const std::string heading = formatted("crosswarp-{}", kind);
  const bool has_heading = words.size() >= 2 && words[0] == heading;
  const bool is_known = has_heading && (words[1] == "1" || words[1] == newest_format(kind));
  // A later format may add words to the heading, so only the first two are relied on to recognise it.
  if (has_heading && !is_known && words[1].find_first_not_of("0123456789") == std::string_view::npos) {
    fail(Code::kPackage, "{} has format {}, but Crosswarp {} reads format {}; upgrade Crosswarp", file.native(),
         words[1].substr(0, 16), CROSSWARP_VERSION, newest_format(kind));
  }
  if (!is_known || words.size() > 2) {
    fail(Code::kPackage, "{}:1: it must begin with the line '{} 1', in UTF-8", file.native(), heading);
  }
}

}  // namespace

Comments read_records(const std::filesystem::path& file, std::string_view kind, std::string_view form,
                      const std::function<bool(Words)>& take) {
  std::string contents = read_file(file, kMaxBytes);
  if (contents.find('\t') != std::string::npos) std::ranges::replace(contents, '\t', ' ');
  std::string_view text = contents;
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string_view> words;
  split(take_until('\n', text), words);
  check_heading(file, kind, words);
  Comments comments;
  for (size_t number = 2; !text.empty(); ++number) {
    const std::string_view line = take_until('\n', text);
    const size_t mark = std::min(line.find('#'), line.size());
    const std::string_view comment = line.substr(mark, line.find('\r', mark) - mark);
    split(line.substr(0, mark), words);
    if (words.empty()) {
      if (!comment.empty()) comments.last.append(comment).push_back('\n');
      continue;
    }
    if (!take(words)) fail(Code::kPackage, "{}:{}: a line must be {}", file.native(), number, form);
    if (!comment.empty() || !comments.last.empty())
      comments.of_records[std::string(words[0])] = {std::exchange(comments.last, {}), std::string(comment)};
  }
  return comments;
}

Comments comments_in(const std::filesystem::path& file, std::string_view kind) {
  return is_missing(file) ? Comments() : read_records(file, kind, "", [](Words) { return true; });
}

std::string records_text(const std::filesystem::path& file, std::string_view kind, std::span<const std::string> lines,
                         const Comments& comments, int format) {
  std::string text = formatted("crosswarp-{} {}\n", kind, format);
  for (const std::string& line : lines) {
    const auto own = comments.of_records.find(std::string_view(line).substr(0, line.find(' ')));
    const auto [above, beside] = own != comments.of_records.end() ? own->second : std::pair<std::string, std::string>();
    text.append(above).append(line).append(beside.empty() ? "" : " ").append(beside).push_back('\n');
  }
  text += comments.last;
  if (text.size() > kMaxBytes) fail(Code::kPackage, "{} would pass its limit of {} bytes", file.native(), kMaxBytes);
  return text;
}

}  // namespace crosswarp
