#include "registry/signature.h"

#include <sodium.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>

#include "abi/base/error.h"
#include "registry/digest.h"
#include "registry/files.h"

namespace crosswarp {
namespace {

constexpr std::string_view kUntrusted = "untrusted comment:";
constexpr std::string_view kTrusted = "trusted comment: ";
constexpr size_t kAlgorithmBytes = 2;
constexpr size_t kHeadBytes = kAlgorithmBytes + sizeof(KeyId);

std::string to_base64(std::string_view algorithm, std::span<const uint8_t> id, std::span<const uint8_t> rest) {
  std::vector<uint8_t> bytes(algorithm.begin(), algorithm.end());
  std::ranges::copy(id, std::back_inserter(bytes));
  std::ranges::copy(rest, std::back_inserter(bytes));
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  return sodium_bin2base64(text.data(), text.size(), bytes.data(), bytes.size(), sodium_base64_VARIANT_ORIGINAL);
}

std::optional<FileSignature> parse_signature(std::span<const std::string_view, 4> lines) {
  FileSignature signature;
  const auto head = from_base64(lines[1], kHeadBytes + signature.of_file.size());
  const auto tail = from_base64(lines[3], signature.of_comment.size());
  if (!lines[0].starts_with(kUntrusted) || !head || !lines[2].starts_with(kTrusted) || !tail) return std::nullopt;
  if (head->at(0) != 'E' || (head->at(1) != 'D' && head->at(1) != 'd')) return std::nullopt;
  signature.is_of_hash = head->at(1) == 'D';
  std::memcpy(signature.key.data(), &head->at(kAlgorithmBytes), signature.key.size());
  std::memcpy(signature.of_file.data(), &head->at(kHeadBytes), signature.of_file.size());
  signature.trusted_comment = lines[2].substr(kTrusted.size());
  std::ranges::copy(*tail, signature.of_comment.begin());
  return signature;
}

const uint8_t* as_bytes(std::string_view text) { return reinterpret_cast<const uint8_t*>(text.data()); }

}  // namespace

void start_sodium() {
  static const bool is_ready = sodium_init() >= 0;
  if (!is_ready) fail(Code::kInternal, "libsodium cannot start");
}

std::vector<std::string_view> lines_of(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string_view> lines;
  for (const auto& part : std::views::split(text, '\n')) {
    std::string_view line(part.begin(), part.end());
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

std::optional<std::vector<uint8_t>> from_base64(std::string_view text, size_t size) {
  std::vector<uint8_t> bytes(size);
  size_t found = 0;
  const int failed = sodium_base642bin(bytes.data(), size, text.data(), text.size(), " \t", &found, nullptr,
                                       sodium_base64_VARIANT_ORIGINAL);
  return failed == 0 && found == size ? std::optional(std::move(bytes)) : std::nullopt;
}

std::string name_of(const KeyId& id) { return formatted("{:016X}", std::bit_cast<uint64_t>(id)); }

std::optional<PublicKey> parse_public_key(std::string_view text) {
  PublicKey key;
  const auto bytes = from_base64(text, kHeadBytes + key.bytes.size());
  if (!bytes || bytes->at(0) != 'E' || bytes->at(1) != 'd') return std::nullopt;
  std::memcpy(key.id.data(), &bytes->at(kAlgorithmBytes), key.id.size());
  std::memcpy(key.bytes.data(), &bytes->at(kHeadBytes), key.bytes.size());
  return key;
}

std::string text_of(const PublicKey& key) { return to_base64("Ed", key.id, key.bytes); }

Signatures parse_signatures(std::string_view text, const std::string& origin) {
  const std::vector<std::string_view> lines = lines_of(text);
  if (lines.size() > 4 * kMaxSignatures)
    fail(Code::kPackage, "{} has more than {} signatures, which is the limit", origin, kMaxSignatures);
  Signatures signatures;
  for (std::span rest(lines); !rest.empty() || signatures.empty(); rest = rest.subspan(4)) {
    const auto signature = rest.size() < 4 ? std::nullopt : parse_signature(rest.first<4>());
    if (!signature) fail(Code::kPackage, "{} is damaged, or is no signature in minisign's format", origin);
    signatures.push_back(*signature);
  }
  return signatures;
}

std::string text_of(const Signatures& signatures) {
  return joined(signatures, "", [](const FileSignature& it) {
    return formatted("{} signature from key {}\n{}\n{}{}\n{}\n", kUntrusted, name_of(it.key),
                     to_base64(it.is_of_hash ? "ED" : "Ed", it.key, it.of_file), kTrusted, it.trusted_comment,
                     to_base64("", {}, it.of_comment));
  });
}

std::filesystem::path signature_file(const std::filesystem::path& package_file) {
  return package_file.native() + ".minisig";
}

Signatures read_signatures(const std::filesystem::path& package_file) {
  const std::filesystem::path file = signature_file(package_file);
  return is_missing(file) ? Signatures() : parse_signatures(read_file(file, kMaxSignatureFileBytes), file);
}

Signatures merged(const Signatures& newer, const Signatures& older) {
  Signatures all;
  for (const Signatures* list : {&newer, &older}) {
    std::ranges::copy_if(*list, std::back_inserter(all),
                         [&](const auto& it) { return std::ranges::count(all, it) == 0; });
  }
  if (all.size() > kMaxSignatures || text_of(all).size() > kMaxSignatureFileBytes) {
    fail(Code::kPackage, "a package may have at most {} signatures, in {} bytes, but this one would have {}",
         kMaxSignatures, kMaxSignatureFileBytes, all.size());
  }
  return all;
}

std::vector<uint8_t> FileSignature::comment_message() const {
  std::vector<uint8_t> message(of_file.begin(), of_file.end());
  std::ranges::copy(trusted_comment, std::back_inserter(message));
  return message;
}

std::string comment_for(std::string_view name, std::string_view version, std::string_view digest) {
  return formatted("crosswarp {} {} {}", name, version, digest);
}

bool is_for_other_bytes(const FileSignature& signature, std::string_view digest) {
  const std::string& comment = signature.trusted_comment;
  return comment.starts_with("crosswarp ") && comment.find(kDigestPrefix) != std::string::npos &&
         comment.find(digest) == std::string::npos;
}

SignedBytes::SignedBytes(std::string_view bytes) : bytes_(bytes) {
  start_sodium();
  crypto_generichash(hash_.data(), hash_.size(), as_bytes(bytes), bytes.size(), nullptr, 0);
}

bool SignedBytes::is_signed_by(const PublicKey& key, const FileSignature& signature) const {
  if (signature.key != key.id) return false;
  const auto holds = [&](const std::array<uint8_t, 64>& proof, std::span<const uint8_t> message) {
    return crypto_sign_verify_detached(proof.data(), message.data(), message.size(), key.bytes.data()) == 0;
  };
  return holds(signature.of_comment, signature.comment_message()) &&
         holds(signature.of_file,
               signature.is_of_hash ? std::span<const uint8_t>(hash_) : std::span(as_bytes(bytes_), bytes_.size()));
}

}  // namespace crosswarp
