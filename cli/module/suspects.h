// Names whose meaning may differ between the host and the GPU, with those of all that is written in terms of them. It
// goes by words alone, so it may suspect too much, but not too little.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace crosswarp::hosting {

// A token that the GPU's build must not depend on.
struct Doubt {
  size_t token = 0;
  std::string reason;
};

class Suspects {
 public:
  bool empty() const { return causes_.empty(); }

  void add(std::string_view name, const std::string& cause) {
    for (std::vector<std::string_view> left{name}; !left.empty();) {
      const auto [added, is_new] = causes_.emplace(left.back(), cause);
      left.pop_back();
      const auto users = users_.find(added->first);
      if (is_new && users != users_.end()) left.insert(left.end(), users->second.begin(), users->second.end());
    }
  }

  // The definition of `user` has this word.
  void add_use(std::string_view user, std::string_view word) {
    users_[std::string(word)].emplace(user);
    if (const std::string* cause = cause_of(word)) add(user, *cause);
  }

  // Null if the name is not suspected.
  const std::string* cause_of(std::string_view name) const {
    const auto found = causes_.find(name);
    return found != causes_.end() ? &found->second : nullptr;
  }

 private:
  std::map<std::string, std::string, std::less<>> causes_;
  std::map<std::string, std::set<std::string>, std::less<>> users_;
};

}  // namespace crosswarp::hosting
