// A .cwk file, opened in memory.
//
// The bytes are untrusted. Construction verifies the header and the manifest, so the manifest of any Package can be
// indexed without further checks. Images are verified when they are read, which keeps a large package quick to open.
//
// A Package is immutable, and threads may share it. The views that it returns live as long as it does.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abi/contract/steps/callees.h"
#include "abi/ptx/outline.h"

namespace crosswarp {

inline uint64_t unpacked_size(const Image& image) {
  return image.unpacked_size != 0 ? image.unpacked_size : image.size;
}

// An image, unpacked.
struct ImageCode {
  std::string bytes;
  ptx::Outline outline;  // Of PTX.
};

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
  // All of them, by name.
  const Callees& kernels() const { return kernels_; }
  std::string_view bytes() const { return bytes_; }

  // "sha256:...", of the whole file. It is computed when first asked for.
  const std::string& digest() const;

  // The bytes of an image, hashed and unpacked on every call. Throws kPackage if they are damaged.
  std::string image(size_t index) const;

  // Like `image`, but it is kept. PTX is also checked against the manifest: it must hold the variant's entry, as
  // described.
  const ImageCode& code_for(const Variant& variant, size_t index) const;

  // Makes every check that `code_for` would make, for all kernels. Throws kPackage at the first that fails.
  void verify() const;

 private:
  struct LazyDigest {
    std::once_flag once;
    std::string text;
  };

  // It is set once, with no lock that a fork could leave held.
  struct KeptCode {
    ~KeptCode() { delete code.load(); }

    std::atomic<const ImageCode*> code = nullptr;
  };

  void open();
  ImageCode unpack(size_t index) const;
  std::string image_place(size_t index) const;

  std::string bytes_;
  std::string origin_;
  std::unique_ptr<LazyDigest> digest_ = std::make_unique<LazyDigest>();
  Manifest manifest_;
  std::vector<const Kernel*> public_kernels_;
  Callees kernels_;
  std::vector<size_t> image_offsets_;
  mutable std::vector<KeptCode> kept_;
};

}  // namespace crosswarp
