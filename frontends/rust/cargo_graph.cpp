#include "frontends/rust/cargo_graph.h"

#include <sstream>

#include "frontends/contract/toml.h"
#include "frontends/support/source_text.h"

namespace crosswarp::rust {
namespace {

// A lock file writes a branch's name as a URL's query would.
std::string unescaped(std::string text) {
  for (size_t at = 0; (at = text.find('%', at)) != std::string::npos && at + 2 < text.size(); ++at)
    text.replace(at, 3, 1, static_cast<char>(std::stoi(text.substr(at + 1, 2), nullptr, 16)));
  return text;
}

// "registry+URL", "sparse+URL" or "git+URL[?branch=NAME]#COMMIT".
std::string locked_source(const PackageId& id, const std::filesystem::path& lock) {
  const Value locked = parse_toml(read_file(lock, kMaxSourceBytes), lock);
  for (const Value& package : one_or_many(*find_key(std::get<Value::Table>(locked.data), "package"))) {
    const auto text_of = [&](std::string_view key) {
      const Value* value = find_key(std::get<Value::Table>(package.data), key);
      return value != nullptr ? std::get<std::string>(value->data) : "";
    };
    if (text_of("name") == id.name && text_of("version") == id.version && !text_of("source").empty())
      return text_of("source");
  }
  fail_at({lock}, "it does not say where {} {} is from", id.name, id.version);
}

}  // namespace

std::vector<ResolvedPackage> resolved_packages(const SourceFile& source, const Command& cargo,
                                               const WorkspaceCopy& workspace) {
  // A package's line has four characters for each level, and then "= LIBRARY FEATURE,FEATURE, NAME vVERSION", and then
  // "(proc-macro)" or "(PLACE)", or both. What its script needs comes last, under a heading at the package's own level.
  std::istringstream lines(
      run_cargo(source, cargo, workspace,
                {"tree", "--edges=normal,build", "--no-dedupe", "--charset=ascii", "--format== {lib} {f}, {p}"}));
  struct Level {
    PackageId id;
    std::optional<PackageId> user;  // Of the packages below it, from here on.
  };
  std::vector<Level> levels;
  std::vector<ResolvedPackage> packages;
  std::set<std::pair<std::string, std::optional<PackageId>>> seen;
  for (std::string line; std::getline(lines, line);) {
    const size_t start = line.find_first_not_of("|`- ");
    const size_t depth = start / 4;
    if (start == std::string::npos || depth > levels.size()) continue;
    line.erase(0, start);
    if (line == "[build-dependencies]" && depth < levels.size() && !levels[depth].user)
      levels[depth].user = levels[depth].id;
    if (!line.starts_with("= ")) continue;
    line.erase(0, 1);
    levels.resize(depth);
    ResolvedPackage package{.user = depth > 0 ? levels.back().user : std::nullopt};
    std::string listed;
    std::istringstream(line) >> package.id.crate >> listed >> package.id.name >> package.id.version;
    package.id.version.erase(0, 1);
    std::istringstream features(listed);
    for (std::string feature; std::getline(features, feature, ',');) package.features.insert(feature);
    if (const size_t open = line.find(" (/"); open != std::string::npos)
      package.folder = line.substr(open + 2, line.size() - open - 3);
    const bool is_macro = line.find(" (proc-macro)") != std::string::npos;
    levels.push_back({package.id, is_macro && !package.user ? package.id : package.user});
    if (depth > 0 && seen.emplace(line, package.user).second) packages.push_back(std::move(package));
  }
  return packages;
}

std::map<std::string, std::string> dependency_on(const ResolvedPackage& package, const std::filesystem::path& lock) {
  if (!package.folder.empty()) return {{"path", package.folder}};
  const std::string source = locked_source(package.id, lock);
  const std::string url = source.substr(0, source.find('#')).substr(source.find('+') + 1);
  if (!source.starts_with("git+"))
    return {{"version", "=" + package.id.version}, {"registry-index", source.starts_with("sparse+") ? source : url}};
  const size_t query = url.find('?');
  std::map<std::string, std::string> keys{{"git", url.substr(0, query)}};
  if (const size_t equals = url.find('=', query); equals != std::string::npos)
    keys[url.substr(query + 1, equals - query - 1)] = unescaped(url.substr(equals + 1));
  return keys;
}

}  // namespace crosswarp::rust
