// Some of a file's tokens, each on its own line, with text added beside them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bindings/module/tokens.h"

namespace crosswarp::hosting {

class Excerpt {
 public:
  explicit Excerpt(const Tokens& tokens) : tokens_(tokens), is_kept_(tokens.size()) {}

  void mark(size_t begin, size_t end, bool is_kept = true);
  std::string text() const;

  // By token, and without line breaks. What is before a token is written even if the token is not.
  std::map<size_t, std::string> before;
  std::map<size_t, std::string> after;

 private:
  const Tokens& tokens_;
  std::vector<bool> is_kept_;
};

// As a Rust string.
std::string literal(const std::string& text);

}  // namespace crosswarp::hosting
