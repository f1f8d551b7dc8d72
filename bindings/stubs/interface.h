// What the wrappers of every language need to know of a package.
// Text from a package stays text: it reaches generated code only as a checked identifier or inside a comment.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "abi/contract/model.h"

namespace crosswarp::stubs {

// `name` is an identifier, which begins the names that they declare.
std::string c_stubs(const Manifest& manifest, const std::string& name);
std::string cpp_stubs(const Manifest& manifest, const std::string& name);
std::string python_stubs(const Manifest& manifest);
std::string rust_stubs(const Manifest& manifest);

// Those that any variant takes for the parameter.
std::set<DType> dtypes_of(const Kernel& kernel, size_t parameter);

// The number of parameters up to the last one that has no default.
size_t required_count(const Kernel& kernel);

// A line for each overload, after `before`. Nothing in them can end or continue a comment or a docstring.
std::string signature_lines(const Kernel& kernel, std::string_view before);

// One line, without a comment's mark.
std::string banner(const Manifest& manifest);

// A keyword of either language, or a macro or type that the compiler or the usual headers define.
bool is_reserved_in_c(std::string_view name);

// The names of one scope.
class Scope {
 public:
  explicit Scope(bool (*is_reserved)(std::string_view)) : is_reserved_(is_reserved) {}

  // One inside this, whose names hide none of this one's. It refers to this.
  Scope inner() const {
    Scope scope(is_reserved_);
    scope.outer_ = this;
    return scope;
  }

  // The name itself, or else with as many underscores after it as make it free.
  std::string take(std::string name);

  // The same for each item's name after `prefix`. One that must change never displaces one that need not.
  template <class Item>
  std::vector<std::string> take_all(const std::vector<Item>& items, const std::string& prefix = "") {
    std::vector<std::string> names(items.size());
    for (const bool renaming : {false, true}) {
      for (size_t i = 0; i < items.size(); ++i) {
        const std::string name = prefix + items[i].name;
        if (names[i].empty() && (renaming || is_free(name))) names[i] = take(name);
      }
    }
    return names;
  }

 private:
  bool is_free(const std::string& name) const {
    return !taken_.contains(name) && (outer_ != nullptr ? outer_->is_free(name) : !is_reserved_(name));
  }

  bool (*is_reserved_)(std::string_view);
  const Scope* outer_ = nullptr;
  std::set<std::string> taken_;
};

// Whether `name` is one of the words in `list`, which has a space before and after each.
inline bool is_listed(std::string_view list, std::string_view name) {
  return list.find(" " + std::string(name) + " ") != std::string_view::npos;
}

}  // namespace crosswarp::stubs
