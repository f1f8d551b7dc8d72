// minisign's secret keys. Only the command line ever holds one.
#pragma once

#include <filesystem>
#include <string>

#include "registry/signature.h"

namespace crosswarp::cli {

class SecretKey {
 public:
  // If the file is encrypted, it asks the terminal for the password, or else reads a line of standard input.
  explicit SecretKey(const std::filesystem::path& file);
  SecretKey(const SecretKey&) = delete;
  SecretKey& operator=(const SecretKey&) = delete;
  ~SecretKey();

  FileSignature sign(std::string_view bytes, const std::string& trusted_comment) const;

 private:
  // As it lies in the file.
  struct Fields {
    std::array<char, 2> algorithm;
    std::array<char, 2> derivation;
    std::array<char, 2> checksum_algorithm;
    std::array<uint8_t, 32> salt;
    std::array<uint8_t, 8> operations;
    std::array<uint8_t, 8> memory;
    // These three are encrypted.
    KeyId id;
    std::array<uint8_t, 64> secret;
    std::array<uint8_t, 32> checksum;
  };

  void decrypt(const std::filesystem::path& file);

  Fields fields_{};
};

}  // namespace crosswarp::cli
