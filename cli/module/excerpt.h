// Some of a file's tokens, each on its own line, with text added beside them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/module/tokens.h"

namespace crosswarp::hosting {

class Excerpt {
 public:
  explicit Excerpt(const Tokens& tokens) : tokens_(tokens), is_kept_(tokens.size()) {}

  void mark(size_t begin, size_t end, bool is_kept = true);
  bool is_kept(size_t token) const { return is_kept_[token]; }
  std::string text();
  // The token at or before a place in the last `text`, on that line.
  std::optional<size_t> token_at(int line, int column) const;

  // By token, and without line breaks. What is before a token is written even if the token is not.
  std::map<size_t, std::string> before;
  std::map<size_t, std::string> after;

 private:
  const Tokens& tokens_;
  std::vector<bool> is_kept_;
  std::map<std::pair<int, int>, size_t> places_;
};

// As a Rust string.
std::string literal(const std::string& text);

}  // namespace crosswarp::hosting
