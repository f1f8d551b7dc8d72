// One package's versions in an OCI registry. All traffic, and all authentication, is the `oras` program's.
// A Repository keeps nothing between calls, so it is as safe for threads as its way of running that program.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "registry/package.h"
#include "registry/signature.h"
#include "registry/version.h"

namespace crosswarp::oci {

struct OrasResult {
  int status = 0;
  std::string output;  // Standard output and standard error together.
};

struct Remote {
  std::string address;  // HOST[:PORT][/PATH]
  bool plain_http = false;
  // Runs `oras` with these arguments, in that folder unless it is empty.
  std::function<OrasResult(std::vector<std::string> arguments, const std::filesystem::path& folder)> run_oras;
};

// Refuses what is not HOST[:PORT][/PATH].
void check_address(const Remote& remote);

class Repository {
 public:
  // `name` is a package's.
  Repository(const Remote& remote, const std::string& name);

  const std::string& address() const { return address_; }
  std::string address_of(const Version& version) const;

  // Highest first. None if the repository does not exist.
  std::vector<Version> versions() const;

  // Of the package that the version's tag names.
  std::string digest_of(const Version& version) const;
  // Nothing only if the registry says that it has no such tag.
  std::optional<std::string> find_digest(const Version& version) const;

  // Refuses bytes that do not have that digest.
  Package download(const std::string& digest) const;

  void upload(const Package& package, const Version& version) const;

  // Of the package with that digest. They are not verified.
  Signatures signatures_of(const std::string& digest) const;
  // They replace those that it had.
  void upload_signatures(const Package& package, const Signatures& signatures) const;

 private:
  std::string signatures_address(const std::string& digest) const;
  // The digest of the first layer that `address` names.
  std::string layer_of(const std::string& address, std::string_view type) const;
  std::string blob(const std::string& digest, size_t max_bytes) const;
  void send(const std::string& address, const std::string& file, std::string_view type, std::string_view bytes) const;
  std::string oras(std::vector<std::string> options, const std::vector<std::string>& operands,
                   const std::filesystem::path& folder = {}) const;
  std::string fetch(std::vector<std::string> options, const std::string& address, size_t max_bytes) const;

  std::string address_;
  Remote remote_;
};

}  // namespace crosswarp::oci
