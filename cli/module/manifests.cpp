#include "cli/module/manifests.h"

#include "frontends/contract/toml.h"
#include "frontends/rust/rustc_cache.h"
#include "frontends/support/source_text.h"

namespace crosswarp::hosting {

CargoManifest::CargoManifest(const std::filesystem::path& library) {
  const std::vector<std::filesystem::path> sources = rust::sources_of(library);
  std::filesystem::path folder = sources.empty() ? "" : sources.front().parent_path();
  while (folder.has_relative_path() && is_missing(folder / "Cargo.toml")) folder = folder.parent_path();
  if (!folder.has_relative_path()) return;
  const Value manifest = parse_toml(read_file(folder / "Cargo.toml", kMaxSourceBytes), folder / "Cargo.toml");
  const auto members_of = [&](std::string_view key) {
    const Value* table = find_key(std::get<Value::Table>(manifest.data), key);
    return table != nullptr ? std::get<Value::Table>(table->data) : Value::Table{};
  };
  for (const Value::Member& member : members_of("package")) {
    const auto* text = std::get_if<std::string>(&member.value.data);
    if (text != nullptr && member.key == "name") name = *text;
    if (text != nullptr && member.key == "version") version = *text;
  }
  std::vector<Value::Table> tables{std::get<Value::Table>(manifest.data)};
  for (const Value::Member& target : members_of("target")) tables.push_back(std::get<Value::Table>(target.value.data));
  for (const Value::Table& table : tables) {
    const Value* listed = find_key(table, "dependencies");
    for (const Value::Member& it : listed != nullptr ? std::get<Value::Table>(listed->data) : Value::Table{}) {
      const auto* keys = std::get_if<Value::Table>(&it.value.data);
      if (const Value* package = keys != nullptr ? find_key(*keys, "package") : nullptr)
        renamed[it.key] = std::get<std::string>(package->data);
    }
  }
  for (const Value::Member& feature : members_of("features")) {
    std::vector<std::string>& items = features[feature.key];
    for (const Value& item : std::get<Value::List>(feature.value.data))
      items.push_back(std::get<std::string>(item.data));
  }
}

}  // namespace crosswarp::hosting
