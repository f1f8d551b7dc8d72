#include "cli/module/conditions.h"

#include <algorithm>
#include <ranges>

#include "abi/base/format.h"
#include "bindings/stubs/interface.h"

namespace crosswarp::hosting {
namespace {

constexpr std::string_view kNamesOfGpu = R"( target_arch="nvptx64" target_os="cuda" target_vendor="nvidia" )";

// The indices of the keys of each `key = "value"` in the `cfg`, or its like, whose name is at `at`.
std::vector<size_t> keys_of_cfg(const Tokens& tokens, size_t at) {
  std::vector<size_t> keys;
  if (!tokens[at].text.starts_with("cfg") || !stubs::is_listed(" cfg cfg_attr cfg_select ", tokens[at].text))
    return keys;
  const size_t open = tokens.is(at + 1, "!") ? at + 2 : at + 1;
  for (size_t in = open + 1; in < tokens[open].partner; ++in) {
    if (tokens.is_word(in) && tokens.is(in + 1, "=") && tokens[in + 2].text.starts_with('"')) keys.push_back(in);
  }
  return keys;
}

// The index after the macro's definition that begins at `at`, or 0 if none does.
size_t end_of_definition(const Tokens& tokens, size_t at) {
  return tokens.are(at, {"macro_rules", "!"}) ? tokens.after(at + (tokens.is(at + 2, "$") ? 4 : 3)) : 0;
}

// Whether the token opens an attribute, or the arguments of a macro.
bool opens_arguments(const Tokens& tokens, size_t at) {
  if (tokens[at].kind != Token::Kind::kOpen) return false;
  if (!tokens.is(at - 1, "!")) return tokens.is(at - 1, "#");
  return tokens.is(at - 2, "#") ||
         (tokens.is_word(at - 2) && !stubs::is_listed(" if match return while ", tokens[at - 2].text));
}

}  // namespace

std::string condition_at(const Tokens& tokens, size_t key) {
  return formatted("{}={}", tokens[key].text, tokens[key + 2].text);
}

bool names_gpu(const Tokens& tokens, size_t key) {
  return tokens.is(key + 1, "=") && stubs::is_listed(kNamesOfGpu, condition_at(tokens, key));
}

Conditions::Conditions(Lines given, Lines host_target, Lines gpu_target)
    : hosts_(std::move(given)), host_target_(std::move(host_target)), gpu_target_(std::move(gpu_target)) {
  hosts_.insert(host_target_.begin(), host_target_.end());
  for (const std::string& line : gpu_target_) {
    if (line.ends_with('"') && !hosts_.contains(line) && !stubs::is_listed(kNamesOfGpu, line)) gpus_own_.insert(line);
  }
}

std::set<size_t> Conditions::keys_to_rename(const Tokens& tokens) const {
  std::set<size_t> keys;
  for (size_t at = 0; at < tokens.size(); ++at) {
    for (const size_t key : keys_of_cfg(tokens, at)) {
      if (gpus_own_.contains(condition_at(tokens, key))) keys.insert(key);
    }
  }
  return keys;
}

Excerpt Conditions::excerpt_of(const Tokens& tokens) const {
  Excerpt excerpt(tokens);
  for (const size_t key : keys_to_rename(tokens)) excerpt.after[key] = "_of_host";
  return excerpt;
}

const std::string* Conditions::condition_begun_at(const Tokens& tokens, size_t at) const {
  if (!tokens.is_word(at) || stubs::is_listed(" $ . :: fn let ", tokens[at - 1].text) ||
      stubs::is_listed(" ! . :: ( ", tokens[at + 1].text)) {
    return nullptr;
  }
  const std::string_view value = tokens[at + 2].text;
  const bool is_plain = tokens.is(at + 1, "=") && value.starts_with('"') && value.find('\\') == std::string_view::npos;
  const std::string start = formatted("{}={}", tokens[at].name(), is_plain ? value : "");
  const auto found = gpus_own_.lower_bound(start);
  return found != gpus_own_.end() && found->starts_with(start) ? &*found : nullptr;
}

void Conditions::add_macros(const Tokens& tokens, bool is_own) {
  const std::set<size_t> renamed = is_own ? keys_to_rename(tokens) : std::set<size_t>{};
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens.is(at, "as") && tokens.is_word(at - 1)) macros_.add_use(tokens[at + 1].name(), tokens[at - 1].name());
    const std::string_view macro = tokens[at + 2].name();
    for (size_t in = at + 3, end = end_of_definition(tokens, at); in < end; ++in) {
      if (!tokens.is_word(in) || tokens.is(in - 1, "$") || renamed.contains(in)) continue;
      macros_.add_use(macro, tokens[in].name());
      if (const std::string* condition = condition_begun_at(tokens, in)) macros_.add(macro, *condition);
    }
  }
}

// Any of them may write a key that the library holds.
void Conditions::add_procedural_macros(const Tokens& tokens, std::string_view compiled) {
  const auto condition = std::ranges::find_if(
      gpus_own_, [&](const std::string& it) { return compiled.find(it.substr(0, it.find('='))) != std::string::npos; });
  for (size_t at = 0; condition != gpus_own_.end() && at < tokens.size(); ++at) {
    if (!tokens.are(at, {"#", "["}) || !tokens[at + 2].text.starts_with("proc_macro")) continue;
    size_t name = at + 4;  // A derive's is in its attribute.
    while (!tokens.is(at + 3, "(") && name < tokens.size() && !tokens.is(name - 1, "fn")) ++name;
    macros_.add(tokens[name].name(), *condition);
  }
}

std::vector<Doubt> Conditions::doubts_in(const Tokens& tokens) const {
  const std::set<size_t> renamed = keys_to_rename(tokens);
  std::vector<Doubt> doubts;
  size_t end_of_arguments = 0;
  for (size_t at = 0; at < tokens.size(); at = std::max(at + 1, end_of_definition(tokens, at))) {
    if (opens_arguments(tokens, at)) end_of_arguments = std::max(end_of_arguments, tokens[at].partner);
    const bool is_argument = at < end_of_arguments;
    if (!is_argument && !tokens.is(at + 1, "!")) continue;
    const std::string* condition = macros_.cause_of(tokens[at].name());
    if (condition == nullptr && !renamed.contains(at)) condition = condition_begun_at(tokens, at);
    if (condition == nullptr) continue;
    doubts.push_back({at, formatted("through `{}`, a macro may test `{}`, which would be true on the GPU and false on "
                                    "the host. Write that condition out, in a `cfg` or `cfg!` of this crate",
                                    tokens[at].text, *condition)});
  }
  return doubts;
}

std::optional<size_t> Conditions::false_alternative_in(const Tokens& tokens, size_t begin, size_t end) const {
  std::set<std::string_view> keys_of_gpu;
  std::vector<size_t> of_host;
  for (size_t at = begin; at < end; ++at) {
    const std::vector<size_t> keys = keys_of_cfg(tokens, at);
    const auto gpus = std::ranges::find_if(keys, [&](size_t key) { return names_gpu(tokens, key); });
    if (gpus == keys.end()) {
      std::ranges::copy_if(keys, std::back_inserter(of_host),
                           [&](size_t key) { return hosts_.contains(condition_at(tokens, key)); });
    } else if (!tokens.are(*gpus - 2, {"not", "("})) {
      keys_of_gpu.insert(tokens[*gpus].text);
    } else if (tokens.are(*gpus - 4, {"cfg", "(", "not"}) && tokens.are(*gpus + 3, {")", ")", "]", "{"})) {
      at = tokens[*gpus + 6].partner;  // A block for the host alone.
    }
  }
  const auto found = std::ranges::find_if(of_host, [&](size_t key) { return keys_of_gpu.contains(tokens[key].text); });
  return found == of_host.end() ? std::nullopt : std::optional(*found);
}

}  // namespace crosswarp::hosting
