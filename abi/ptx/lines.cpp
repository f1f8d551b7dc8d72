#include "abi/ptx/lines.h"

#include <charconv>
#include <ranges>

#include "abi/base/format.h"
#include "abi/ptx/parser.h"

namespace crosswarp::ptx {
namespace {

// Control characters stay escaped, since the result is printed.
std::string unquote_path(std::string_view text) {
  std::string path;
  for (text = text.substr(1, text.size() - 2); !text.empty();) {
    uint8_t byte = 0;
    const bool is_escape = text.size() >= 3 && text[0] == '%' &&
                           std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2 && byte >= ' ';
    if (!is_escape) byte = text[0];
    path += byte < ' ' ? '?' : static_cast<char>(byte);
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return path;
}

}  // namespace

SourceLines::SourceLines(const Module& module) {
  for (const Statement& statement : module) add(statement);
}

void SourceLines::add(const Statement& statement) {
  if (const auto* function = statement.as<Function>()) {
    places_[statement.line] = {};
    const bool is_deferred = !function->body.empty() && function->body[0].as<DeferredBody>() != nullptr;
    const Body parsed = is_deferred ? parse_body(*function) : Body();
    for (const Statement& inner : is_deferred ? parsed : function->body) add(inner);
  } else if (const auto* loc = statement.as<Loc>()) {
    places_[statement.line].push_back(loc->position);
    has_loc_ = true;
  } else if (const auto* file = statement.as<File>(); file != nullptr && statement.error.empty()) {
    files_[file->number] = unquote_path(file->path);
  }
}

std::string SourceLines::at(int ptx_line) const {
  return source_at(ptx_line).value_or(formatted("line {} of the PTX", ptx_line));
}

std::optional<std::string> SourceLines::source_at(int ptx_line) const {
  const std::vector<std::string> sources = sources_at(ptx_line);
  return sources.empty() ? std::nullopt : std::optional(sources.front());
}

std::vector<std::string> SourceLines::chain_at(int ptx_line) const {
  const std::vector<std::string> sources = sources_at(ptx_line);
  return sources.empty() ? std::vector{at(ptx_line)} : sources;
}

std::vector<std::string> SourceLines::sources_at(int ptx_line) const {
  if (!has_loc_ && files_.size() == 1) return {formatted("{}:{}", files_.begin()->second, ptx_line)};
  const auto after = places_.upper_bound(ptx_line);
  if (after == places_.begin()) return {};
  std::vector<std::string> sources;
  for (const Position& place : std::views::reverse(std::prev(after)->second)) {
    const auto file = files_.find(place.file);
    if (place.line == 0 || file == files_.end()) break;
    sources.push_back(formatted("{}:{}", file->second, place.line));
  }
  return sources;
}

std::string quote_path(std::string_view path) {
  std::string text = "\"";
  for (const unsigned char c : path) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '%';
    text += is_plain ? std::string(1, static_cast<char>(c)) : formatted("%{:02X}", c);
  }
  return text + '"';
}

}  // namespace crosswarp::ptx
