// `crosswarp sign` and `crosswarp trust`.
#include <algorithm>
#include <iostream>

#include "abi/base/error.h"
#include "abi/base/names.h"
#include "abi/base/printable.h"
#include "cli/commands.h"
#include "cli/secret_key.h"
#include "registry/files.h"
#include "registry/home.h"
#include "registry/lock_file.h"
#include "registry/store.h"

namespace crosswarp::cli {
namespace {

FileSignature signature_for(const Package& package, const fs::path& key) {
  package.verify();
  const Manifest& manifest = package.manifest();
  return SecretKey(key).sign(package.bytes(), comment_for(manifest.name, manifest.version, package.digest()));
}

// Other keys' signatures stay, unless they are plainly of an earlier build.
void sign_file(const fs::path& file, const fs::path& key) {
  const Package package = Package::read(file);
  const FileSignature signature = signature_for(package, key);
  const ExclusiveLock turn(file.parent_path() / ".");
  Signatures others = read_signatures(file);
  std::erase_if(others, [&](const FileSignature& it) {
    return it.key == signature.key || is_for_other_bytes(it, package.digest());
  });
  write_output(signature_file(file), text_of(merged({signature}, others)));
  report("signed", package);
}

void check_name(const std::string& name) {
  if (!is_package_name(name)) fail(Code::kUsage, "'{}' is no package's name, such as demo", printable(name));
}

// `text` is the key itself, or its file.
PublicKey read_public_key(const std::string& text) {
  if (const std::optional<PublicKey> key = parse_public_key(text)) return *key;
  const std::string contents = read_file(text, kMaxSignatureFileBytes);
  const std::vector<std::string_view> lines = lines_of(contents);
  if (const auto key = lines.size() == 1 || lines.size() == 2 ? parse_public_key(lines.back()) : std::nullopt)
    return *key;
  fail(Code::kUsage, "{} is no public key of minisign's, such as the minisign.pub that `minisign -G` writes", text);
}

void print_key(std::string_view outcome, const std::string& name, const PublicKey& key, const std::string& place = "") {
  std::cout << formatted("{}{} {} {}{}\n", outcome, name, name_of(key.id), text_of(key), place);
}

// Some minisigns leave out its leading zeros.
bool has_id(const PublicKey& key, std::string id) {
  const std::string own = name_of(key.id);
  if (id.empty() || id.size() > own.size()) return false;
  std::ranges::transform(id, id.begin(), [](unsigned char c) { return std::toupper(c); });
  return std::string(own.size() - id.size(), '0') + id == own;
}

}  // namespace

void sign(const std::string& text, const fs::path& key) {
  if (is_path(text)) return sign_file(text, key);
  const Package package = find_in_stores(locally_pinned(parse_reference(text)), Signers::kIgnored).package;
  crosswarp::publish(package, {signature_for(package, key)});
  report("signed", package);
}

void list_keys(const std::optional<std::string>& only) {
  if (only) check_name(*only);
  for (const std::string& name : only ? std::vector{*only} : trusted_names()) {
    const std::optional<Trust> trust = trust_in(name);
    if (!trust) continue;
    const fs::path home = trust->file.parent_path().parent_path();
    const std::string place = home == own_home() ? "" : formatted(" (in {})", home.native());
    if (trust->keys.empty()) std::cout << formatted("{} has no key left, so no version is accepted{}\n", name, place);
    for (const PublicKey& key : trust->keys) print_key("", name, key, place);
  }
}

void add_key(const std::string& name, const std::string& text) {
  check_name(name);
  const PublicKey key = read_public_key(text);
  change_trust(name, [&](std::vector<PublicKey>& keys) {
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  });
  print_key("trusted ", name, key);
}

void withdraw_key(const std::string& name, const std::string& text) {
  check_name(name);
  const bool is_id = text.find_first_not_of("0123456789ABCDEFabcdef") == std::string::npos && is_missing(text);
  const std::optional<PublicKey> given = is_id ? std::nullopt : std::optional(read_public_key(text));
  // The same key may stand under another id.
  const auto is_it = [&](const PublicKey& key) { return given ? key.bytes == given->bytes : has_id(key, text); };
  const std::vector<PublicKey> known = trust_in(name).value_or(Trust()).keys;
  const auto found = std::ranges::find_if(known, is_it);
  if (found == known.end())
    fail(Code::kNotFound, "{1} is not trusted for {0}; `crosswarp trust {0}` lists its keys", name, printable(text));
  change_trust(name, [&](std::vector<PublicKey>& keys) { std::erase_if(keys, is_it); });
  print_key("withdrew ", name, *found);
}

void forget_keys(const std::string& name) {
  check_name(name);
  if (!forget_trust(name)) fail(Code::kNotFound, "{} has no list of keys for {}", home_directory().native(), name);
  std::cout << formatted("forgot {}\n", name);
  if (const std::optional<Trust> other = trust_in(name)) warn(other->file.native() + " now applies in its place");
}

}  // namespace crosswarp::cli
