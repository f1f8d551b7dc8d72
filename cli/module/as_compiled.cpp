#include "cli/module/as_compiled.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "cli/module/items.h"

namespace crosswarp::hosting {
namespace {

constexpr int kMaxNesting = 128;

bool evaluate(const Tokens& tokens, size_t at, const Conditions::Lines& conditions, int depth = 0) {
  if (tokens.is(at + 1, "=")) return conditions.contains(condition_at(tokens, at));
  if (!tokens.is(at + 1, "(")) return tokens.is(at, "true") || conditions.contains(std::string(tokens[at].name()));
  size_t parts = 0;
  size_t true_parts = 0;
  for (size_t part = at + 2; part < tokens[at + 1].partner && depth < kMaxNesting; part = tokens.after(part)) {
    if (part != at + 2 && !tokens.is(part - 1, ",")) continue;
    ++parts;
    true_parts += evaluate(tokens, part, conditions, depth + 1) ? 1 : 0;
  }
  return tokens.is(at, "all") ? true_parts == parts : (true_parts > 0) == tokens.is(at, "any");
}

class Reader {
 public:
  Reader(const Tokens& tokens, const Conditions::Lines& conditions, const Conditions::Lines& on_gpu)
      : tokens_(tokens), conditions_(conditions), on_gpu_(on_gpu) {}

  std::string read() {
    std::string text;
    for (size_t at = 0; at < tokens_.size();) {
      if (const auto jump = jumps_.find(at); jump != jumps_.end()) {
        at = jump->second;
      } else if (tokens_.are(at, {"cfg", "!", "("})) {
        text += holds(at + 3) ? "true " : "false ";
        at = tokens_.after(at + 2);
      } else if (tokens_.are(at, {"if", "#", "[", "cfg"})) {
        at = chosen_branch(at);
      } else if (tokens_.are(at, {"cfg_select", "!"})) {
        at = chosen_arm(at + 2);
      } else if (tokens_.are(at, {"#", "["}) || tokens_.are(at, {"#", "!", "["})) {
        text += representation_in(at + 2);
        at = after_attribute(at);
      } else {
        text.append(tokens_[at++].text).push_back(' ');
      }
    }
    return text;
  }

 private:
  bool holds(size_t at) const {
    const size_t end = tokens_.is(at + 1, "(") ? tokens_.after(at + 1) : at + 1;
    const auto is_gpus = [&](size_t in) { return names_gpu(tokens_, in); };
    return evaluate(tokens_, at, std::ranges::any_of(std::views::iota(at, end), is_gpus) ? on_gpu_ : conditions_);
  }

  bool is_end(size_t at) const { return at >= tokens_.size() || tokens_[at].kind == Token::Kind::kClose; }

  // For an attribute that begins at `at`.
  std::string representation_in(size_t at) const {
    if (!tokens_.are(at, {"cfg_attr", "("}) || !holds(at + 2)) return "";
    std::string text;
    for (size_t part = at + 2; !is_end(part); part = tokens_.after(part)) {
      if (tokens_.are(part, {"repr", "("})) text += "# [ " + spelled(tokens_, part, tokens_.after(part + 1)) + "] ";
    }
    return text;
  }

  // These give the index at which to go on.
  size_t chosen_branch(size_t at) {
    size_t chosen = 0;
    for (bool has_more = true; has_more; at += has_more ? 1 : 0) {
      const size_t block = tokens_.is(at, "if") ? tokens_.after(at + 2) : at;
      if (chosen == 0 && tokens_.is(block, "{") && (block == at || holds(at + 5))) chosen = block;
      at = tokens_.after(block);
      has_more = tokens_.is(at, "else");
    }
    if (chosen == 0) return at;
    jumps_[tokens_[chosen].partner] = at;
    return chosen + 1;
  }

  size_t chosen_arm(size_t open) {
    for (size_t arm = open + 1; !is_end(arm);) {
      size_t value = arm;
      while (!is_end(value) && !tokens_.is(value - 1, "=>")) value = tokens_.after(value);
      const bool is_block = tokens_.is(value, "{");
      size_t end = is_block ? tokens_.after(value) : value;
      while (!is_block && !is_end(end) && !tokens_.is(end, ",")) end = tokens_.after(end);
      if (tokens_.is(arm, "_") || holds(arm)) {
        jumps_[is_block ? end - 1 : end] = tokens_.after(open);
        return is_block ? value + 1 : value;
      }
      arm = std::max(arm + 1, tokens_.is(end, ",") ? end + 1 : end);
    }
    return tokens_.after(open);
  }

  size_t after_attribute(size_t at) const {
    const bool is_inner = tokens_.is(at + 1, "!");
    const size_t open = at + (is_inner ? 2 : 1);
    at = tokens_.after(open);
    if (!tokens_.are(open + 1, {"cfg", "("}) || holds(open + 3)) return at;
    if (!is_inner) return after_element(at);
    while (!is_end(at)) at = tokens_.after(at);
    return at;
  }

  // An item, a statement, a field or an arm.
  size_t after_element(size_t at) const {
    const Item item = read_item(tokens_, at, at);
    if (item.kind == Item::Kind::kInnerAttribute) return at;
    if (item.kind != Item::Kind::kCall) return read_item(tokens_, at, tokens_.size()).end;
    const bool is_let = tokens_.is(item.head, "let");
    for (at = item.head; !is_end(at); at = tokens_.after(at)) {
      const size_t next = tokens_.after(at);
      const bool ends_block = tokens_.is(at, "{") && !tokens_.is(next, "else") && !tokens_.is(next, ",");
      if (tokens_.is(at, ";") || (!is_let && (tokens_.is(at, ",") || ends_block))) return next;
    }
    return at;
  }

  const Tokens& tokens_;
  const Conditions::Lines& conditions_;
  const Conditions::Lines& on_gpu_;
  std::map<size_t, size_t> jumps_;  // From the end of a chosen alternative to the end of them all.
};

}  // namespace

std::string spelled(const Tokens& tokens, size_t begin, size_t end) {
  std::string text;
  for (size_t at = begin; at < end; ++at) text.append(tokens[at].text).push_back(' ');
  return text;
}

std::string as_compiled(const Tokens& tokens, const Conditions::Lines& conditions, const Conditions::Lines& on_gpu) {
  return Reader(tokens, conditions, on_gpu).read();
}

}  // namespace crosswarp::hosting
