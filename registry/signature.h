// Public keys and detached signatures in minisign's format: Ed25519, over a file or its BLAKE2b-512 hash. The
// cryptography is libsodium's. These are plain values, and any thread may use them.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace crosswarp {

inline constexpr size_t kMaxSignatures = 64;  // Of one package.
inline constexpr size_t kMaxSignatureFileBytes = size_t{1} << 20;

// A key's maker chooses it at random. It tells which key to try, and proves nothing.
using KeyId = std::array<uint8_t, 8>;

// As minisign prints it.
std::string name_of(const KeyId& id);

struct PublicKey {
  KeyId id{};
  std::array<uint8_t, 32> bytes{};

  bool operator==(const PublicKey&) const = default;
};

// From the one line of base64 that stands for a key.
std::optional<PublicKey> parse_public_key(std::string_view text);
std::string text_of(const PublicKey& key);

struct FileSignature {
  bool is_of_hash = true;
  KeyId key{};
  std::array<uint8_t, 64> of_file{};
  std::string trusted_comment;
  std::array<uint8_t, 64> of_comment{};

  // What `of_comment` signs.
  std::vector<uint8_t> comment_message() const;

  bool operator==(const FileSignature&) const = default;
};

using Signatures = std::vector<FileSignature>;

// A .minisig file has one signature in four lines. Ours may have several, of which minisign reads the first.
// Throws kPackage, beginning with `origin`.
Signatures parse_signatures(std::string_view text, const std::string& origin);
std::string text_of(const Signatures& signatures);

// FILE.minisig, for the package in FILE.
std::filesystem::path signature_file(const std::filesystem::path& package_file);
// None if there is no such file.
Signatures read_signatures(const std::filesystem::path& package_file);

// `newer`, and then those of `older` that it lacks. Throws kPackage past the limit.
Signatures merged(const Signatures& newer, const Signatures& older);

// The trusted comment that we give a package's signature.
std::string comment_for(std::string_view name, std::string_view version, std::string_view digest);
// Whether its comment names a digest, as ours do, and that is another.
bool is_for_other_bytes(const FileSignature& signature, std::string_view digest);

// What is signed. It refers to the bytes.
class SignedBytes {
 public:
  explicit SignedBytes(std::string_view bytes);

  const std::array<uint8_t, 64>& hash() const { return hash_; }
  bool is_signed_by(const PublicKey& key, const FileSignature& signature) const;

 private:
  std::string_view bytes_;
  std::array<uint8_t, 64> hash_{};
};

// For key files: their lines that are not blank, whatever an editor has done to their ends.
std::vector<std::string_view> lines_of(std::string_view text);
// Nothing unless it gives just `size` bytes.
std::optional<std::vector<uint8_t>> from_base64(std::string_view text, size_t size);
// libsodium wants this before any other call.
void start_sodium();

}  // namespace crosswarp
