#include "cli/module/conditions.h"

#include <algorithm>
#include <ranges>

#include "abi/base/format.h"
#include "bindings/stubs/interface.h"

namespace crosswarp::hosting {
namespace {

constexpr std::string_view kNamesOfGpu = R"( target_arch="nvptx64" target_os="cuda" target_vendor="nvidia" )";
constexpr std::string_view kIncidentalToGpu = R"( panic="abort" target_abi="" target_env="" )";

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

std::string condition_at(const Tokens& tokens, size_t key) {
  return formatted("{}={}", tokens[key].text, tokens[key + 2].text);
}

}  // namespace

Excerpt excerpt_under(const Conditions& hosts, const Tokens& tokens) {
  Excerpt excerpt(tokens);
  for (size_t at = 0; at < tokens.size(); ++at) {
    for (const size_t key : keys_of_cfg(tokens, at)) {
      const std::string condition = condition_at(tokens, key);
      if (stubs::is_listed(kIncidentalToGpu, condition) && !hosts.contains(condition)) excerpt.after[key] = "_of_host";
    }
  }
  return excerpt;
}

std::optional<size_t> false_alternative_in(const Conditions& hosts, const Tokens& tokens, size_t begin, size_t end) {
  const auto names_gpu = [&](size_t key) { return stubs::is_listed(kNamesOfGpu, condition_at(tokens, key)); };
  std::set<std::string_view> keys_of_gpu;
  std::vector<size_t> of_host;
  for (size_t at = begin; at < end; ++at) {
    const std::vector<size_t> keys = keys_of_cfg(tokens, at);
    const auto gpus = std::ranges::find_if(keys, names_gpu);
    if (gpus == keys.end()) {
      std::ranges::copy_if(keys, std::back_inserter(of_host),
                           [&](size_t key) { return hosts.contains(condition_at(tokens, key)); });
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
