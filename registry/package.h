// A .cwk file, opened in memory.
//
// The bytes are untrusted. Construction verifies the header and the manifest, so the manifest of any Package can be
// indexed without further checks. Images are verified when they are read, which keeps a large package quick to open.
//
// A Package is immutable, and threads may share it. The views that it returns live as long as it does.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abi/contract/model.h"

namespace crosswarp {

class Package {
 public:
  // Throws kPackage if the bytes are not a valid package. `origin`, such as a path, begins each message.
  Package(std::string bytes, std::string origin);
  static Package read(const std::filesystem::path& path);

  const Manifest& manifest() const { return manifest_; }
  // For the tuner, which tries records on launchers that it makes afterwards. It leaves `bytes` as they were.
  std::vector<Tuning>& tunings_of(const Kernel& kernel) {
    return manifest_.kernels.at(&kernel - manifest_.kernels.data()).tunings;
  }
  // Those that callers may ask for, in order.
  std::span<const Kernel* const> public_kernels() const { return public_kernels_; }
  std::string_view bytes() const { return bytes_; }

  // "sha256:...", of the whole file. It is computed when first asked for.
  const std::string& digest() const;

  // The bytes of an image, hashed on every call. Throws kPackage if they do not match its digest.
  std::string_view image(size_t index) const;

  // Like `image`, but PTX is also checked against the manifest: it must hold the variant's entry, as described.
  std::string_view image_for(const Variant& variant, size_t index) const;

  // Makes every check that `image_for` would make, for all kernels. Throws kPackage at the first that fails.
  void verify() const;

 private:
  struct LazyDigest {
    std::once_flag once;
    std::string text;
  };

  void open();
  std::string image_place(size_t index) const;

  std::string bytes_;
  std::string origin_;
  std::unique_ptr<LazyDigest> digest_ = std::make_unique<LazyDigest>();
  Manifest manifest_;
  std::vector<const Kernel*> public_kernels_;
  std::vector<size_t> image_offsets_;
};

}  // namespace crosswarp
