#include "frontends/passes/tidy.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "abi/ptx/edit.h"
#include "abi/ptx/lines.h"
#include "abi/ptx/parser.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;
using ptx::Position;
using ptx::Statement;

constexpr size_t kMaxFrames = 16;

struct NamedFile {
  std::string shown;
  bool is_users = false;
};

// The contents of a quoted string, with the octal escapes that LLVM writes.
std::string unescaped(std::string_view text) {
  std::string result;
  for (text = text.substr(1, text.size() - 2); !text.empty();) {
    auto byte = static_cast<uint8_t>(text[0]);
    size_t size = 1;
    if (byte == '\\' && text.size() > 1) {
      const char* end = std::from_chars(&text[1], &text[1] + std::min<size_t>(text.size() - 1, 3), byte, 8).ptr;
      size = std::max<size_t>(end - text.data(), 2);
      if (end == &text[1]) byte = text[1];
    }
    result += static_cast<char>(byte);
    text.remove_prefix(size);
  }
  return result;
}

std::string_view name_in(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_debugging_label(std::string_view name) { return name.starts_with("$L__tmp") || name.starts_with("$L__func_"); }

bool is_source_line(const Statement& statement) {
  return statement.as<ptx::Loc>() != nullptr || statement.as<ptx::File>() != nullptr;
}

class LineReducer {
 public:
  explicit LineReducer(const UsersPath& users_path) : users_path_(users_path) {}

  void run(ptx::Module& module) {
    ptx::for_each_statement(module, [&](const Statement& statement) { collect(statement); });
    ptx::filter_statements(module, [&](Statement& statement) { return reduce(statement); });
    for (Statement& statement : module) {
      if (auto* function = statement.as<ptx::Function>()) add_callers(function->body);
    }
    for (std::string& file : declarations_) ptx::append(module, ptx::parse_statement(std::move(file)));
  }

 private:
  // A file may be declared after its use, and a label used after its definition.
  void collect(const Statement& statement) {
    if (is_source_line(statement) || statement.is_directive(".section")) {
      statement.require_understood();
      if (const auto* file = statement.as<ptx::File>()) add_file(file->number, unescaped(file->path));
      return;
    }
    for (const std::string_view name : statement.names_used()) {
      if (is_debugging_label(name)) used_labels_.insert(name);
    }
  }

  void add_file(uint64_t number, const std::string& path) {
    const std::optional<std::string> own = users_path_(path);
    files_[number] = {own.value_or(std::string(name_in(path))), own.has_value()};
    const auto named = by_name_.emplace(name_in(path), number).first;
    if (named->second && files_[*named->second].shown != files_[number].shown) named->second.reset();
  }

  // False if the statement is to be dropped.
  bool reduce(Statement& statement) {
    if (statement.as<ptx::Function>() != nullptr) current_.clear();
    if (const auto* loc = statement.as<ptx::Loc>()) {
      if (!move_to(resolve(*loc))) return false;
      statement = ptx::parse_statement(current_.back(), statement.line);
      if (current_.size() > 1) callers_[statement.owner] = {current_.begin(), current_.end() - 1};
    } else if (const auto* label = statement.as<ptx::Label>()) {
      return !is_debugging_label(label->name) || used_labels_.contains(label->name);
    } else if (statement.is_directive(".target")) {
      std::vector<std::string_view> words = statement.as<ptx::Directive>()->arguments;
      if (words.size() > 1 && std::erase(words, "debug") > 0) {  // ptxas refuses it without the sections.
        statement = ptx::parse_statement(".target " + joined(words), statement.line);
      }
    }
    return statement.as<ptx::File>() == nullptr && !statement.is_directive(".section");
  }

  bool is_users(const Position& position) const {
    const auto file = files_.find(position.file);
    return position.line != 0 && file != files_.end() && file->second.is_users;
  }

  // Outermost first. It holds the user's frames, or else the outermost of all.
  using Chain = std::vector<Position>;

  Chain extended(Chain callers, const Position& position) const {
    if (!callers.empty() && !is_users(position)) return callers;
    if (!callers.empty() && !is_users(callers.back())) callers.clear();
    if (callers.size() == kMaxFrames) callers.pop_back();
    if (callers.empty() || callers.back().file != position.file || callers.back().line != position.line)
      callers.push_back(position);
    return callers;
  }

  // LLVM names the callers only in a comment, innermost first: "// a.py:3:1 @[ b.py:9:4 ]".
  Chain callers_in(std::string_view comment) const {
    constexpr std::string_view kMark = "@[ ";
    Chain callers;
    for (size_t at = 0; (at = comment.rfind(kMark)) != std::string_view::npos; comment = comment.substr(0, at)) {
      const std::string_view frame = comment.substr(at + kMark.size());
      const size_t colon = frame.find(':');
      if (colon == std::string_view::npos) continue;
      const auto named = by_name_.find(name_in(frame.substr(0, colon)));
      uint64_t line = 0;
      std::from_chars(&frame[colon] + 1, std::to_address(frame.end()), line);
      if (named != by_name_.end() && named->second && line != 0)
        callers = extended(std::move(callers), {*named->second, line});
    }
    return callers;
  }

  // `inlined_at` names an earlier .loc, which may itself have been inlined.
  const Chain& resolve(const ptx::Loc& loc) {
    const auto caller = loc.inlined_at ? resolved_.find(*loc.inlined_at) : resolved_.end();
    Chain callers = caller != resolved_.end() ? caller->second
                    : loc.inlined_at          ? Chain{*loc.inlined_at}
                                              : callers_in(loc.comment);
    return resolved_[loc.position] = extended(std::move(callers), loc.position);
  }

  // Makes `chain` the current one. False if it already is, or is not known.
  bool move_to(const Chain& chain) {
    std::vector<std::string> locs;
    for (const Position& position : chain) {
      const auto file = files_.find(position.file);
      if (position.line == 0 || file == files_.end()) return false;
      const auto [number, is_new] = numbers_.emplace(file->second.shown, numbers_.size() + 1);
      if (is_new) declarations_.push_back(formatted(".file {} {}", number->second, ptx::quote_path(number->first)));
      locs.push_back(formatted(".loc {} {} 0", number->second, position.line));
    }
    return std::exchange(current_, locs) != locs;
  }

  // Puts those of each .loc before it, on its line.
  void add_callers(ptx::Body& body) const {
    for (Statement& statement : std::exchange(body, {})) {
      if (const auto callers = callers_.find(statement.owner); callers != callers_.end()) {
        for (const std::string& caller : callers->second) body.push_back(ptx::parse_statement(caller, statement.line));
      }
      body.push_back(std::move(statement));
    }
  }

  const UsersPath& users_path_;
  std::set<std::string_view> used_labels_;
  std::map<uint64_t, NamedFile> files_;
  std::map<std::string, std::optional<uint64_t>, std::less<>> by_name_;  // Nothing where two files share a name.

  std::map<Position, Chain> resolved_;
  std::map<std::string, size_t> numbers_;  // In the order of first use, from 1.
  std::vector<std::string> declarations_;
  std::vector<std::string> current_;
  std::map<std::shared_ptr<const std::string>, std::vector<std::string>> callers_;  // By the text of a .loc.
};

bool is_installed(const fs::path& path) {
  return std::ranges::any_of(path,
                             [](const fs::path& part) { return part == "site-packages" || part == "dist-packages"; });
}

std::optional<std::string> printable_string(const ptx::Token& token) {
  if (token.kind != ptx::Token::Kind::kString) return std::nullopt;
  std::string text(token.text);
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

}  // namespace

ptx::Module parse_and_tidy(std::string_view written, const UsersPath& users_path) {
  if (written.starts_with("\xEF\xBB\xBF")) written.remove_prefix(3);
  ptx::Module module = ptx::parse_module(written);
  LineReducer(users_path).run(module);
  for (ptx::Statement& statement : module) ptx::respell(statement, printable_string);
  return module;
}

std::optional<std::string> path_in_project(const SourceFile& source, const fs::path& path) {
  const std::pair<fs::path, fs::path> folders[] = {{source.path.parent_path(), fs::path(source.shown).parent_path()},
                                                   {source.project, ""}};
  for (const auto& [folder, shown] : folders) {
    const fs::path inside = path.lexically_normal().lexically_relative(folder);
    if (!inside.empty() && *inside.begin() != ".." && !is_installed(inside)) return shown / inside;
  }
  return std::nullopt;
}

}  // namespace crosswarp
