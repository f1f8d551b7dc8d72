#include "cli/module/definitions.h"

#include <utility>

#include "abi/base/format.h"
#include "bindings/stubs/interface.h"
#include "cli/module/as_compiled.h"
#include "cli/module/items.h"

namespace crosswarp::hosting {
namespace {

using stubs::is_listed;

bool begins_item(const Tokens& tokens, size_t at) { return at == 0 || is_listed(" ; { } ] ", tokens[at - 1].text); }

bool is_declared(const Tokens& tokens, size_t at) {
  if (is_listed(" const static ", tokens[at].text))
    return tokens.is(at + 2, ":") && !tokens.is(at + 1, "_") && !is_listed(" < , ", tokens[at - 1].text);
  if (is_listed(" impl trait ", tokens[at].text))
    return begins_item(tokens, at) || is_listed(" unsafe pub ) ", tokens[at - 1].text);
  return (is_listed(" fn type struct enum ", tokens[at].text) && tokens.is_word(at + 1)) ||
         tokens.are(at, {"macro_rules", "!"});
}

bool has_pub(const Tokens& tokens, size_t keyword) {
  while (is_listed(R"( const unsafe async extern "C" )", tokens[keyword - 1].text)) --keyword;
  return tokens.is(keyword - 1, "pub");
}

// Empty for a primitive type, a macro's argument, or a letter that is one of the `impl`'s parameters.
std::string_view type_of(const Tokens& tokens, const Item& block) {
  size_t at = block.of_trait != 0                 ? block.of_trait + 1
              : tokens.is(block.keyword + 1, "<") ? tokens.after_angles(block.keyword + 1)
                                                  : block.keyword + 1;
  while (at < block.body && (!tokens.is_word(at) || tokens.is(at, "mut") || tokens.is(at + 1, "::"))) ++at;
  const std::string_view name = tokens[at].name();
  const bool is_parameter = name.size() == 1 && tokens.is(block.keyword + 1, "<");
  return name >= "A" && name < "a" && !is_parameter && !tokens.is(at - 1, "$") ? name : "";
}

class DefinitionReader {
 public:
  explicit DefinitionReader(const Tokens& tokens) : tokens_(tokens) {}

  std::vector<Definition> read() && {
    for (size_t at = 0; at < tokens_.size(); ++at) {
      while (!around_.empty() && around_.back().end <= at) around_.pop_back();
      if (tokens_.are(at, {"#", "["})) {
        representation_ += spelled(tokens_, at, tokens_.after(at + 1));
      } else if (tokens_.is(at, "use")) {
        add_imports(at);
      } else if (is_declared(tokens_, at)) {
        add(read_item(tokens_, at, tokens_.size()));
      } else if (around_.empty() && begins_item(tokens_, at) && tokens_.is_word(at) && tokens_.is(at + 1, "!")) {
        add({.name = tokens_[at].name(), .keyword = at, .end = tokens_.after(at + 2)});
      }
    }
    return std::move(definitions_);
  }

 private:
  void add_imports(size_t keyword) {
    for (const Import& import : imports_at(tokens_, keyword)) {
      if (import.name == "_") continue;
      const std::string name(import.name);
      const std::string path = joined(import.path, "::");
      definitions_.push_back({Definition::Kind::kImport,
                              name,
                              name,
                              path,
                              "use",
                              path,
                              has_pub(tokens_, keyword),
                              {std::string(import.path.back())}});
    }
  }

  void add(const Item& item) {
    using enum Item::Kind;
    Definition made{.name = std::string(item.kind == kImpl ? type_of(tokens_, item) : item.name),
                    .text = spelled(tokens_, item.keyword, item.end),
                    .is_public = item.kind >= kImpl || has_pub(tokens_, item.keyword)};
    made.handle = made.name;
    if (const Item* owner = around_.empty() ? nullptr : &around_.back(); owner != nullptr) {
      if (owner->kind == kImpl && !type_of(tokens_, *owner).empty()) made.handle = type_of(tokens_, *owner);
      if (owner->kind == kMacro) made.words.emplace(owner->name);
      made.is_public = made.handle == made.name && (made.is_public || owner->kind == kTrait || owner->of_trait != 0);
    }
    around_.push_back(item);
    if (item.kind == kImpl && item.of_trait != 0 && !made.name.empty()) {
      made.kind = Definition::Kind::kTraitImpl;
      made.shape = spelled(tokens_, item.keyword, item.body);
      made.is_public = false;
    } else if (item.kind == kImpl || item.kind == kTrait) {
      return;
    } else {
      describe(item, made);
    }
    definitions_.push_back(std::move(made));
  }

  void describe(const Item& item, Definition& made) {
    using enum Item::Kind;
    const bool has_code = item.kind == kFunction || item.kind == kMacro || item.kind == kCall;
    for (size_t at = item.keyword; at < item.end; ++at) {
      const std::string_view word = tokens_[at].text;
      if (tokens_.is_word(at) || word.starts_with('"')) made.words.emplace(tokens_[at].name());
      if (tokens_.is(at + 1, "::")) made.words.insert(formatted("{}::{}", word, tokens_[at + 2].name()));
      const bool is_number = is_listed(" true false - ", word) || (word >= "0" && word < ":");
      if (has_code && !is_number) made.shape.append(word).push_back(' ');
    }
    made.value = std::exchange(representation_, {});
    const bool is_plain_alias = tokens_.is(item.keyword, "type") && item.end == item.keyword + 5;
    if (item.kind != kType || is_plain_alias) made.value += made.text;
    // The discriminants that an enum writes out.
    for (size_t at = item.body + 1; tokens_.is(item.keyword, "enum") && at < item.end; at = tokens_.after(at)) {
      if (tokens_.is(at, "=")) add_variant(made.name, at);
    }
  }

  void add_variant(const std::string& type, size_t equals) {
    size_t end = equals;
    while (end < tokens_.size() && !is_listed(" , } ", tokens_[end].text)) end = tokens_.after(end);
    const std::string text = spelled(tokens_, equals, end);
    definitions_.push_back({.name = std::string(tokens_[equals - 1].name()),
                            .handle = type,
                            .text = text,
                            .value = text,
                            .is_public = false});
  }

  const Tokens& tokens_;
  std::vector<Item> around_;    // The items that hold the present token, the innermost last.
  std::string representation_;  // Of the next item.
  std::vector<Definition> definitions_;
};

}  // namespace

std::vector<Definition> definitions_in(const Tokens& tokens) { return DefinitionReader(tokens).read(); }

}  // namespace crosswarp::hosting
