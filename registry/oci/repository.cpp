#include "registry/oci/repository.h"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <ranges>
#include <sstream>

#include "abi/base/error.h"
#include "abi/base/limits.h"
#include "abi/base/printable.h"
#include "registry/digest.h"
#include "registry/files.h"
#include "registry/reference.h"
#include "registry/work_folder.h"

namespace crosswarp::oci {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::string_view kMediaType = "application/vnd.crosswarp.package.v1";
constexpr std::string_view kSignaturesType = "application/vnd.crosswarp.signatures.v1";
constexpr size_t kMaxOciManifestBytes = size_t{1} << 22;
constexpr size_t kMaxMessageBytes = 2000;

// The registry has answered that it has no such thing.
struct Absent : Error {
  using Error::Error;
};

bool is_word(std::string_view text, std::string_view punctuation) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  return !text.empty() && (is_plain(text[0]) || text[0] == '[') && std::ranges::all_of(text, [&](char c) {
    return is_plain(c) || punctuation.find(c) != std::string_view::npos;
  });
}

std::string_view without_last_slash(std::string_view text) {
  return text.substr(0, text.size() - (text.ends_with('/') ? 1 : 0));
}

// Each line follows a line break.
std::string excerpt(std::string_view output) {
  output = output.substr(0, std::min(kMaxMessageBytes, output.find_last_not_of('\n') + 1));
  std::string shown;
  for (const auto& line : std::views::split(output, '\n')) shown += '\n' + printable({line.begin(), line.end()});
  return shown;
}

// oras has one exit status for every failure, and a registry may put any words in its own. So absence is only what
// begins with the registry's code for it, or oras's own words for a 404.
bool is_absence(std::string_view output, const std::string& address) {
  for (const auto& part : std::views::split(output, '\n')) {
    std::string_view line(part.begin(), part.end());
    const auto accept = [&](std::string_view words) {
      const bool is_there = line.starts_with(words);
      if (is_there) line.remove_prefix(words.size());
      return is_there;
    };
    if (!accept("Error response from registry: ") && !accept("Error: ")) continue;
    accept(formatted("failed to fetch the content of \"{}\": ", address));
    if (line == address + ": not found") return true;
    // A 404 need not have a body.
    if (accept("recognizable error message not found: "))
      return line.ends_with("\": response status code 404: Not Found");
    // The last is Harbor's.
    return accept("name unknown") || accept("manifest unknown") || accept("not found: repository ");
  }
  return false;
}

[[noreturn]] void fail_with(const OrasResult& finished, const std::string& address) {
  const auto says = [&](std::string_view words) { return finished.output.find(words) != std::string::npos; };
  std::string advice;
  // Each has a space, which no address has.
  if (says("unauthorized: ") || says(": Unauthorized") || says("denied: ") || says(" credential not found") ||
      says(" \"docker-credential-")) {
    advice = formatted("\nTo log in, run `oras login {}`.", address.substr(0, address.find('/')));
  } else if (says("HTTP response to HTTPS client")) {
    advice = "\nFor a registry without TLS, add --plain-http.";
  } else if (says("invalid repository")) {
    advice = "\nA registry's names are in lower case, and must join letters and digits with '.', '_', '__' or dashes.";
  }
  const std::string message =
      formatted("{}: oras ended with status {}:{}{}", address, finished.status, excerpt(finished.output), advice);
  if (advice.empty() && is_absence(finished.output, address)) throw Absent(Code::kNotFound, message);
  throw Error(Code::kPackage, message);
}

}  // namespace

void check_address(const Remote& remote) {
  bool is_valid = !remote.address.empty();
  std::string_view punctuation = ".-:[]";
  for (const auto& part : std::views::split(without_last_slash(remote.address), '/')) {
    is_valid &= is_word({part.begin(), part.end()}, punctuation);
    punctuation = "._-";
  }
  if (!is_valid || remote.address == "/") {
    fail(Code::kUsage,
         "'{}' is no registry's address: write HOST[:PORT][/PATH], as in registry.example.com/team, with no scheme, "
         "user or tag",
         printable(remote.address));
  }
}

Repository::Repository(const Remote& remote, const std::string& name)
    : address_(formatted("{}/{}", without_last_slash(remote.address), name)), remote_(remote) {
  check_address(remote);
}

// A tag cannot hold '+', and a version cannot hold '_'.
std::string Repository::address_of(const Version& version) const {
  std::string tag = version.text;
  std::ranges::replace(tag, '+', '_');
  return formatted("{}:{}", address_, tag);
}

std::vector<Version> Repository::versions() const {
  std::istringstream tags;
  try {
    tags.str(oras({"repo", "tags"}, {address_}));
  } catch (const Absent&) {
    return {};
  }
  std::vector<Version> found;
  for (std::string tag; std::getline(tags, tag);) {
    std::ranges::replace(tag, '_', '+');
    if (const auto version = parse_version(tag)) found.push_back(*version);
  }
  std::ranges::stable_sort(found, std::greater());
  return found;
}

std::string Repository::digest_of(const Version& version) const { return layer_of(address_of(version), kMediaType); }

std::string Repository::layer_of(const std::string& address, std::string_view type) const {
  const json manifest = json::parse(fetch({"manifest", "fetch"}, address, kMaxOciManifestBytes), nullptr, false);
  const auto text_at = [&](const char* pointer) {
    const json::json_pointer place(pointer);
    return manifest.contains(place) && manifest[place].is_string() ? manifest[place].get<std::string>() : "";
  };
  std::string digest = text_at("/layers/0/digest");
  if (text_at("/layers/0/mediaType") != type || !is_digest(digest)) {
    fail(Code::kPackage, "{} is no Crosswarp {}: its first layer must be an {}, with a SHA-256 digest", address,
         type == kMediaType ? "package" : "signature", type);
  }
  return digest;
}

std::optional<std::string> Repository::find_digest(const Version& version) const {
  try {
    return digest_of(version);
  } catch (const Absent&) {
    return std::nullopt;
  }
}

Package Repository::download(const std::string& digest) const {
  return {blob(digest, kMaxPackageBytes), formatted("{}@{}", address_, digest)};
}

std::string Repository::blob(const std::string& digest, size_t max_bytes) const {
  const std::string address = formatted("{}@{}", address_, digest);
  const std::string described = oras({"blob", "fetch", "--descriptor"}, {address});
  // A registry's warnings may come first.
  const json descriptor =
      json::parse(described.substr(std::min(described.rfind('{'), described.size())), nullptr, false);
  if (descriptor.is_object() && descriptor.value("size", size_t{0}) > max_bytes) {
    fail(Code::kPackage, "{} is {} bytes, but the limit is {}", address, descriptor["size"].dump(), max_bytes);
  }
  std::string bytes = fetch({"blob", "fetch"}, address, max_bytes);
  if (const std::string found = file_digest(bytes); found != digest) {
    fail(Code::kPackage, "{} is damaged: what came has the digest {}", address, found);
  }
  return bytes;
}

void Repository::upload(const Package& package, const Version& version) const {
  send(address_of(version), package.manifest().name + ".cwk", kMediaType, package.bytes());
}

// They have a tag of their own, so that signing a version later leaves its tag as it was.
std::string Repository::signatures_address(const std::string& digest) const {
  return formatted("{}:sha256-{}.minisig", address_, digest.substr(kDigestPrefix.size()));
}

Signatures Repository::signatures_of(const std::string& digest) const {
  const std::string address = signatures_address(digest);
  std::string layer;
  try {
    layer = layer_of(address, kSignaturesType);
  } catch (const Absent&) {
    return {};
  }
  return parse_signatures(blob(layer, kMaxSignatureFileBytes), address);
}

void Repository::upload_signatures(const Package& package, const Signatures& signatures) const {
  send(signatures_address(package.digest()), package.manifest().name + ".cwk.minisig", kSignaturesType,
       text_of(signatures));
}

// The very bytes that were verified. `file` is what `oras pull` would call them.
void Repository::send(const std::string& address, const std::string& file, std::string_view type,
                      std::string_view bytes) const {
  const WorkFolder work;
  write_file_atomically(work.path() / file, bytes);
  oras({"push", formatted("--artifact-type={}", type)}, {address, formatted("{}:{}", file, type)}, work.path());
}

std::string Repository::oras(std::vector<std::string> options, const std::vector<std::string>& operands,
                             const fs::path& folder) const {
  if (remote_.plain_http) options.emplace_back("--plain-http");
  options.emplace_back("--");
  options.insert(options.end(), operands.begin(), operands.end());
  OrasResult finished = remote_.run_oras(std::move(options), folder);
  if (finished.status != 0) fail_with(finished, operands.front());
  return std::move(finished.output);
}

std::string Repository::fetch(std::vector<std::string> options, const std::string& address, size_t max_bytes) const {
  const WorkFolder work;
  const fs::path file = work.path() / "download";
  options.push_back("--output=" + file.native());
  oras(std::move(options), {address});
  return read_file(file, max_bytes);
}

}  // namespace crosswarp::oci
