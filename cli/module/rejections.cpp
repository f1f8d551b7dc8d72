// What the Slice does with items that the GPU cannot have. Where one might be needed after all, something stays in its
// place that makes the build fail if it is.
#include <algorithm>
#include <ranges>
#include <sstream>

#include "bindings/stubs/interface.h"
#include "cli/module/slice.h"
#include "frontends/rust/hosted.h"
#include "frontends/support/diagnostic.h"
#include "frontends/support/leading_number.h"

namespace crosswarp::hosting {
namespace {

constexpr std::string_view kNever = "::core::convert::Infallible";

// One of rustc's errors.
struct Blame {
  std::string text;
  Location place;
  Location invocation;  // Of the macro that it is in, if it is in one.
};

std::vector<Blame> read_errors(const std::string& errors) {
  std::vector<Blame> all;
  Location shown;  // The line of source that was last quoted.
  std::istringstream lines(errors);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("error")) all.emplace_back();
    if (all.empty()) continue;
    Blame& blame = all.back();
    blame.text += line + '\n';
    const std::string_view bare = std::string_view(line).substr(std::min(line.find_first_not_of(' '), line.size()));
    if (const size_t second = bare.rfind(':'); (bare.starts_with("--> ") || bare.starts_with("::: ")) && second > 4) {
      const size_t first = std::max<size_t>(bare.rfind(':', second - 1), 4);
      shown = {std::string(bare.substr(4, first - 4)), leading_number(bare.substr(first + 1)),
               leading_number(bare.substr(second + 1))};
      if (blame.place.line == 0) blame.place = shown;
    }
    if (leading_number(line) > 0) shown = {shown.file, leading_number(line), INT32_MAX};
    if (line.ends_with("in this macro invocation")) blame.invocation = shown;
  }
  return all;
}

// Whether it says that something is defined, imported or implemented twice.
bool is_duplicate(std::string_view error) {
  return error.starts_with("error[") && stubs::is_listed(" E0119 E0201 E0252 E0255 E0428 E0592 ", error.substr(6, 5));
}

// Whether the host and the GPU would each change a copy of their own, as far as its tokens show. statics.h finds
// the rest, but later, and only where the host uses them.
bool is_variable(const Tokens& tokens, const Item& item) {
  if (!tokens.is(item.keyword, "static")) return false;
  bool can_change = tokens.is(item.keyword + 1, "mut");
  for (size_t at = item.keyword; at < item.end; ++at) {
    const std::string_view word = tokens.is_word(at) ? tokens[at].text : "";
    if (word.ends_with("SharedArray") || word.starts_with("DeviceAtomic")) return false;
    can_change |= word.starts_with("Atomic") || word.ends_with("Cell") || word.ends_with("Lock") || word == "Mutex";
  }
  return can_change;
}

}  // namespace

std::string Demands::explained(std::string error) const {
  std::set<const Rejection*> told;
  std::set<std::string, std::less<>> names;  // Those in the error, but for the ones that it shows being declared.
  const auto add_names = [&](std::string_view text) {
    const Tokens tokens(text);
    for (size_t at = 0; at < tokens.size(); ++at) {
      if (!tokens.is(at - 1, "fn")) names.emplace(tokens[at].text);
    }
  };
  const auto mentions = [&](const Rejection& it) {
    if (it.stand == Stand::kSignature) return error.find(it.place + ": ") != std::string::npos;
    return error.find(formatted("`{}`", it.name)) != std::string::npos || names.contains(it.name);
  };
  add_names(error);
  for (size_t count = 1; count != told.size();) {
    count = told.size();
    for (const Rejection& it : rejections | std::views::values) {
      if (!mentions(it) || !told.insert(&it).second) continue;
      const std::string added = formatted("\n\n`{}`, at {}, cannot be compiled for the GPU:\n{}", it.name, it.place,
                                          it.reason.substr(0, it.reason.find_last_not_of('\n') + 1));
      add_names(added);
      error += added;
    }
  }
  return error;
}

bool Slice::is_kernels(const Module& module) const {
  return &module == &kernels_ || (module.declaration != nullptr && is_kernels(*module.declaration->parent));
}

void Slice::refuse_false_alternative(const Item& item) {
  const File& file = *item.parent->file;
  const Tokens& tokens = file.tokens;
  const std::optional<size_t> key = demands_.conditions.false_alternative_in(tokens, item.keyword, item.end);
  if (!key) return;
  const std::string reason = formatted(R"({}:{}: `{} = {}` is true on the GPU too, as it is on the host. )"
                                       R"(For the host alone, write `not(target_arch = "nvptx64")`)",
                                       file.path.lexically_proximate(folder_).native(), tokens[*key].line,
                                       tokens[*key].text, tokens[*key + 2].text);
  if (is_kernels(*item.parent)) throw BuildError(reason);
  const bool has_body = item.kind == Item::Kind::kFunction && !tokens.is(item.keyword - 1, "const");
  reject(item, has_body ? Stand::kSignature : Stand::kName, reason);
}

Stand Slice::stand_of(const Item& item, const Item* owner) {
  Module& module = *item.parent;
  const Tokens& tokens = module.file->tokens;
  if (item.kind == Item::Kind::kFunction || item.kind == Item::Kind::kValue) refuse_false_alternative(item);
  if (is_kernels(module)) return Stand::kItself;
  const std::string of_host = "it uses the heap, or something else that only a host has";
  const auto is_gpus = [&](size_t at) { return tokens.is(at, "\"nvptx64\""); };
  if (is_variable(tokens, item)) {
    reject(item, Stand::kName,
           "the GPU would have a copy of its own. Pass its value to the kernel, or declare it inside the module");
  } else if (item.kind == Item::Kind::kFunction && needs_host(module, item.keyword, item.body)) {
    reject(item, Stand::kName, of_host);
  } else if (item.kind == Item::Kind::kFunction && (owner != nullptr || is_wide_) &&
             needs_host(module, item.body, item.end) &&
             std::ranges::none_of(std::views::iota(item.body, item.end), is_gpus)) {
    reject(item, tokens.is(item.keyword - 1, "const") ? Stand::kName : Stand::kSignature, of_host);
  }
  const auto found = demands_.rejections.find(&item);
  return found == demands_.rejections.end() ? Stand::kItself : found->second.stand;
}

void Slice::put_stand_in(const Item& item, const Item* owner, Stand stand) {
  Excerpt& excerpt = excerpt_of(*item.parent);
  if (stand == Stand::kSignature) {
    const std::string marker =
        formatted("crosswarp.marker.{}{}", rust::kHostOnlyMarker, demands_.rejections.at(&item).place);
    excerpt.before[item.body] = formatted(
        R"({{ unsafe extern "C" {{ #[link_name = {}] safe fn reached(); }} reached(); ::core::unreachable!() }})",
        literal(marker));
  }
  // A trait and its `impl`s lose the same members.
  if (stand != Stand::kName || (owner != nullptr && (owner->kind == Item::Kind::kTrait || owner->of_trait != 0)))
    return;
  const Tokens& tokens = item.parent->file->tokens;
  for (size_t at = item.begin; at < item.head; at = tokens.after(at + 1))
    excerpt.mark(at, tokens.after(at + 1), tokens.is(at + 2, "cfg"));
  // None of these type-checks where the item would.
  std::string& text = excerpt.before[item.head];
  if (item.kind == Item::Kind::kValue) text += formatted("pub const r#{}: [{}; 0] = [];", item.name, kNever);
  if (item.kind == Item::Kind::kType) text += formatted("pub trait r#{} {{}}", item.name);
  if (item.kind == Item::Kind::kTrait) text += formatted("pub enum r#{} {{}}", item.name);
  if (item.kind == Item::Kind::kFunction)
    text +=
        formatted("pub fn r#{0}({1}_: {2}, _: {2}, _: {2}) {{}}", item.name, owner != nullptr ? "self, " : "", kNever);
}

bool Slice::reject(const Item& item, Stand stand, const std::string& reason) {
  const File& file = *item.parent->file;
  const std::string place =
      formatted("{}:{}", file.path.lexically_proximate(folder_).native(), file.tokens[item.keyword].line);
  Rejection& rejection = demands_.rejections.try_emplace(&item, Stand::kItself, item.name, place, reason).first->second;
  return std::exchange(rejection.stand, std::max(rejection.stand, stand)) < stand;
}

bool Slice::reject_at(const File& file, size_t token, const std::string& reason) {
  Item* item = crate_.item_at(file, token);
  if (item == nullptr || !kept_.contains(item) || is_kernels(*item->parent) || item->module != nullptr) return false;
  // One `cfg` may be true as on the host, and another because it names the GPU. Only the user can choose between them.
  if (is_duplicate(reason) && (item->is_conditional || item->innermost_at(token).is_conditional)) return false;
  const auto holds_it = [&](const Fragment& it) { return it.item == item && it.begin <= token && token < it.end; };
  if (std::ranges::any_of(demands_.fragments, holds_it)) return false;
  for (const Import& import : item->imports | std::views::reverse) {
    if (import.begin > token) continue;
    const std::string place =
        formatted("{}:{}", file.path.lexically_proximate(folder_).native(), file.tokens[token].line);
    return demands_.rejections.try_emplace(&import, Stand::kNothing, import.name, place, reason).second;
  }
  if (item->kind != Item::Kind::kForeign) item = &item->innermost_at(token);
  // What these declare, no name stands for.
  const bool is_opaque = item->kind > Item::Kind::kImpl || item->name == "_" || holds_needed_impl(*item);
  const bool is_trait_in_use =
      item->kind == Item::Kind::kTrait &&
      std::ranges::any_of(item->members, [&](const Item& it) { return members_.contains(it.name); });
  if (is_opaque || is_trait_in_use || !kept_.contains(item)) return false;
  const Stand was = kept_.at(item);
  const bool is_in_body =
      item->kind == Item::Kind::kFunction && token >= item->body && !file.tokens.is(item->keyword - 1, "const");
  if (item->kind == Item::Kind::kImpl || was == Stand::kName) return reject(*item, Stand::kNothing, reason);
  return reject(*item, is_in_body && was == Stand::kItself ? Stand::kSignature : Stand::kName, reason);
}

bool Slice::reject_doubted_conditions() {
  std::string first_reason;
  bool has_new = false;
  for (const auto& [file, excerpt] : excerpts_) {
    std::vector<Doubt> doubts = demands_.conditions.doubts_in(file->tokens);
    std::ranges::move(demands_.differences.doubts_in(file->tokens), std::back_inserter(doubts));
    for (const Doubt& doubt : doubts) {
      const auto holds_it = [&](const Fragment& it) {
        return it.item->parent->file == file && it.begin <= doubt.token && doubt.token < it.end;
      };
      if (!excerpt.is_kept(doubt.token) && std::ranges::none_of(demands_.fragments, holds_it)) continue;
      const std::string reason = formatted("{}:{}: {}", file->path.lexically_proximate(folder_).native(),
                                           file->tokens[doubt.token].line, doubt.reason);
      has_new |= reject_at(*file, doubt.token, reason);
      if (first_reason.empty()) first_reason = reason;
    }
  }
  if (!has_new && !first_reason.empty()) throw BuildError(first_reason);
  return has_new;
}

bool Slice::reject(const std::string& errors) {
  bool has_new = false;
  for (const Blame& blame : read_errors(errors)) {
    const Location& place = blame.invocation.line > 0 ? blame.invocation : blame.place;
    for (const auto& [file, excerpt] : excerpts_) {
      if (file->path != folder_ / place.file && file->path != crate_.root().file->path.parent_path() / place.file)
        continue;
      if (const std::optional<size_t> token = excerpt.token_at(place.line, place.column))
        has_new |= reject_at(*file, *token, blame.text);
    }
  }
  return has_new;
}

}  // namespace crosswarp::hosting
