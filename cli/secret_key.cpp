#include "cli/secret_key.h"

#include <sodium.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <iostream>

#include "abi/base/error.h"
#include "registry/files.h"

namespace crosswarp::cli {
namespace {

constexpr size_t kMaxKeyFileBytes = 65536;
constexpr uint64_t kMostTimesUsualCost = 4;

std::string ask_password(const std::filesystem::path& file) {
  if (::isatty(STDIN_FILENO) != 0) {
    const char* typed = ::getpass(formatted("Password for {}: ", file.native()).c_str());
    return typed == nullptr ? "" : typed;
  }
  std::string line;
  std::getline(std::cin, line);
  return line.substr(0, line.find('\r'));
}

}  // namespace

SecretKey::SecretKey(const std::filesystem::path& file) {
  start_sodium();
  const std::string text = read_file(file, kMaxKeyFileBytes);
  const std::vector<std::string_view> lines = lines_of(text);
  const std::string_view line = lines.empty() ? "" : lines.back();
  if (parse_public_key(line)) fail(Code::kUsage, "{} is a public key, but signing takes the secret one", file.native());
  if (const auto bytes = from_base64(line, sizeof fields_)) std::memcpy(&fields_, bytes->data(), sizeof fields_);
  const bool is_encrypted = fields_.derivation == std::array{'S', 'c'};
  if (fields_.algorithm != std::array{'E', 'd'} || (!is_encrypted && fields_.derivation != std::array{'\0', '\0'}))
    fail(Code::kUsage, "{} is no secret key of minisign's; `minisign -G` makes one", file.native());
  if (is_encrypted) decrypt(file);

  // A secret key is a seed and then its public key. minisign gives an unencrypted one no checksum.
  std::array<uint8_t, 32> derived{};
  std::array<uint8_t, 64> whole{};
  crypto_sign_seed_keypair(derived.data(), whole.data(), fields_.secret.data());
  const bool is_sound = whole == fields_.secret;
  sodium_memzero(whole.data(), whole.size());
  if (!is_sound) fail(Code::kUsage, "{} is damaged{}", file.native(), is_encrypted ? ", or the password is wrong" : "");
}

SecretKey::~SecretKey() { sodium_memzero(&fields_, sizeof fields_); }

void SecretKey::decrypt(const std::filesystem::path& file) {
  const auto operations = std::bit_cast<uint64_t>(fields_.operations);
  const auto memory = std::bit_cast<uint64_t>(fields_.memory);
  if (operations > kMostTimesUsualCost * crypto_pwhash_scryptsalsa208sha256_OPSLIMIT_SENSITIVE ||
      memory > kMostTimesUsualCost * crypto_pwhash_scryptsalsa208sha256_MEMLIMIT_SENSITIVE) {
    fail(Code::kUsage, "{} is damaged: it asks for over {} times minisign's effort to decrypt", file.native(),
         kMostTimesUsualCost);
  }
  std::string password = ask_password(file);
  std::array<uint8_t, sizeof(Fields) - offsetof(Fields, id)> stream{};
  const int failed = crypto_pwhash_scryptsalsa208sha256(stream.data(), stream.size(), password.data(), password.size(),
                                                        fields_.salt.data(), operations, memory);
  sodium_memzero(password.data(), password.size());
  if (failed != 0) fail(Code::kMemory, "decrypting {} needs {} bytes of memory", file.native(), memory);
  uint8_t* encrypted = reinterpret_cast<uint8_t*>(&fields_) + offsetof(Fields, id);
  std::transform(stream.begin(), stream.end(), encrypted, encrypted, std::bit_xor());
  sodium_memzero(stream.data(), stream.size());
}

FileSignature SecretKey::sign(std::string_view bytes, const std::string& trusted_comment) const {
  FileSignature signature{.key = fields_.id, .trusted_comment = trusted_comment};
  const SignedBytes hashed(bytes);
  crypto_sign_detached(signature.of_file.data(), nullptr, hashed.hash().data(), hashed.hash().size(),
                       fields_.secret.data());
  const std::vector<uint8_t> comment = signature.comment_message();
  crypto_sign_detached(signature.of_comment.data(), nullptr, comment.data(), comment.size(), fields_.secret.data());
  return signature;
}

}  // namespace crosswarp::cli
