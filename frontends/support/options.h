// Typed access to a contract's `options` table, so that every front end words its errors alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp {

// Borrows the request. A getter gives nothing for an absent key, and throws a BuildError at a value of the wrong type.
class Options {
 public:
  struct Text {
    std::string text;
    Location where;
  };

  // Refuses any key but those that are `known`. `language` is for that message: "CUDA C++".
  Options(const Request& request, std::string_view language, const std::vector<std::string_view>& known);

  const Value* find(std::string_view key) const { return find_key(request_.options, key); }

  // These two take an expression too.
  std::optional<bool> boolean(std::string_view key) const;
  std::optional<int64_t> integer(std::string_view key, int64_t min, int64_t max) const;
  // One string or a list of them; empty if the key is absent.
  std::vector<Text> texts(std::string_view key) const;

  // "option KEY is <what `found` is>, but it must be WANTED"
  [[noreturn]] void refuse(std::string_view key, const Value& found, std::string_view wanted) const;

 private:
  std::optional<int64_t> computed(std::string_view key) const;

  const Request& request_;
};

}  // namespace crosswarp
