#include "cli/module/libraries.h"

#include <algorithm>

#include "bindings/stubs/interface.h"
#include "cli/module/items.h"
#include "frontends/rust/rustc_cache.h"
#include "frontends/support/source_text.h"

namespace crosswarp::hosting {

Library::Library(const std::filesystem::path& compiled) {
  bool is_root = true;
  for (const std::filesystem::path& source : rust::sources_of(compiled)) {
    if (source.extension() != ".rs" || is_missing(source)) continue;
    const std::string text = read_file(source, kMaxSourceBytes);
    if (std::exchange(is_root, false) && text.find("no_std") == std::string::npos) return;
    const Tokens tokens(text);
    for (size_t at = 0; at < tokens.size(); ++at) {
      if (!stubs::is_listed(" fn const static struct enum type trait mod ", tokens[at].text)) continue;
      if (tokens.is(at - 1, "pub") || tokens.is(at - 2, "pub")) items.emplace(tokens[at + 1].name());
      if (!tokens.is(at, "trait")) continue;
      const Item trait = read_item(tokens, at, tokens.size());
      for (size_t in = trait.body; in < trait.end; ++in) {
        if (tokens.is(in, "fn") || tokens.is(in, "const"))
          traits[std::string(trait.name)].emplace(tokens[in + 1].name());
      }
    }
  }
}

}  // namespace crosswarp::hosting
